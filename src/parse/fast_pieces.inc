/* The first two steps for the formats of tokens, over a stretch of lines at once: index every
 * separator, and read every piece between them as a number. No branch here depends on what a piece
 * is, which could not be foreseen. */

/* What these make of a stretch stays in the L1 cache. */
enum { STRETCH_MAX_LINES = 64, STRETCH_MAX_NBYTES = 2048 };

struct stretch {
    size_t nlines;
    uint32_t firsts[STRETCH_MAX_LINES + 1]; /* where each line's separators start */
    uint32_t *separators;                   /* with one before each line and one at its end */
    struct number *numbers;                 /* of the piece after each separator */
};

/* What divides pieces, beside blanks and control bytes; 0 stands for nothing. */
struct separators {
    char inner, other;
    bool are_likely_sparse;
};

ISA_FUNCTION bool index_line(struct parser *parser, struct span line, struct separators bytes)
{
    uint32_t *first =
        buffer_reserve(&parser->positions, (line.nbytes + 2 + POSITIONS_SLACK) * sizeof *first);
    if (!first)
        return false;
    uint32_t start = (uint32_t)(line.at - parser->text.at), *out = first;
    *out++ = start - 1;
    for (size_t at = 0; at < line.nbytes; at += 64) {
        uint64_t bits = match_blanks(line.at + at);
        if (bytes.inner)
            bits |= match_byte(line.at + at, bytes.inner);
        if (bytes.other)
            bits |= match_byte(line.at + at, bytes.other);
        bits &= first_bits(line.nbytes - at);
        out = bytes.are_likely_sparse ? list_sparse_bits(out, bits, start + (uint32_t)at)
                                      : list_bits(out, bits, start + (uint32_t)at);
    }
    *out++ = start + (uint32_t)line.nbytes;
    parser->positions.nbytes += (size_t)(out - first) * sizeof *out;
    return true;
}

ISA_FUNCTION void read_long_id(struct span text, struct number *number)
{
    uint64_t whole = NOT_READ;
    number->as[AS_ID] = read_digits(text, &whole) && whole != KEY_ABSENT ? whole : NOT_READ;
}

ISA_FUNCTION void read_long_number(struct span text, struct number *number)
{
    uint64_t digits, is_negative = text.at[0] == '-';
    size_t nplaces;
    float value;
    if (UNLIKELY(!read_fraction(span_after(text, is_negative), &digits, &nplaces)))
        return;
    uint64_t is_id =
        !(is_negative | nplaces) & (span_end(text)[-1] != '.') & (digits != KEY_ABSENT);
    uint64_t is_float =
        number_narrow((double)(int64_t)digits / number_powers_of_ten[nplaces], &value) &
        (digits <= INT64_MAX);
    number->as[AS_ID] = digits | (is_id - 1);
    number->as[AS_FLOAT] = bits_of_float32(value) | is_negative << 31 | (is_float - 1);
}

/* Short pieces are read many at a time, and the others are listed, to be read one by one. */
ISA_FUNCTION bool read_pieces(struct parser *parser, struct stretch *stretch, bool has_fractions)
{
    size_t count = BUFFER_COUNT(&parser->positions, uint32_t), padded = ROUND_UP(count, 64);
    size_t index_nbytes = ROUND_UP((count + 64 + 1) * sizeof(uint32_t), 64);
    if (!buffer_reserve(&parser->positions,
                        2 * index_nbytes + (padded + 8) * sizeof(struct number)))
        return false;
    const char *text = parser->text.at;
    uint32_t *at = stretch->separators = BUFFER_ITEMS(&parser->positions, uint32_t);
    char *room = parser->positions.bytes + index_nbytes;
    uint32_t *longs = (void *)room, *longs_end = longs;
    room += index_nbytes;
    struct number *numbers = stretch->numbers = (void *)(room + -(uintptr_t)room % 64);
    for (size_t i = 0; i < PIECES_AT_ONCE; i++)
        at[count + i] = at[count - 1];
    for (size_t first = 0; first < count; first += 64) {
        uint64_t bits = read_short_pieces(text, at + first, MIN(count - first, 64), has_fractions,
                                          numbers + first);
        longs_end = list_bits(longs_end, bits, (uint32_t)first);
    }
    for (; longs < longs_end; longs++) {
        uint32_t i = *longs, start = at[i] + 1;
        struct span piece = span_at(text + start, at[i + 1] - start);
        if (has_fractions)
            read_long_number(piece, &numbers[i]);
        else
            read_long_id(piece, &numbers[i]);
    }
    return true;
}
