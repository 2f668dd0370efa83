/* Lines whose pieces have no fixed pattern: multislot, ctr-csv and vw (see tokens.inc). Each piece
 * is read both as an id and as a float, and a walk along the line takes the reading that its column
 * needs. */

/* Lists a line's separators. For multislot it fails on a control byte or on two blanks in a row,
 * which `bits & 2 * bits` finds. */
ISA_FUNCTION bool index_loose_line(const char *text, struct buffer *positions, struct span line,
                                   enum simd_kind kind)
{
    uint32_t *out = reserve_separators(positions, line), start = (uint32_t)(line.at - text);
    if (!out)
        return false;
    uint64_t misplaced = 0;
    *out++ = start - 1;
    for (size_t at = 0; at < line.nbytes; at += 64) {
        uint64_t inside = first_bits(line.nbytes - at), bits = match_blanks(line.at + at) & inside;
        if (kind == SIMD_MULTISLOT)
            misplaced |= bits & (2 * bits | ~match_divider(line.at + at, ' ', bits));
        if (kind == SIMD_CTR_CSV)
            bits |= match_byte(line.at + at, ',') & inside;
        if (kind == SIMD_VW)
            bits |= (match_byte(line.at + at, ':') | match_byte(line.at + at, '|')) & inside;
        out = kind == SIMD_MULTISLOT ? list_spaced_bits(out, bits, start + (uint32_t)at)
                                     : list_bits(out, bits, start + (uint32_t)at);
    }
    *out++ = start + (uint32_t)line.nbytes;
    if (!misplaced)
        keep_separators(positions, out);
    return !misplaced;
}

/* A cursor over the pieces of one line. */
struct walk {
    struct row_place place;
    const char *text;
    const uint32_t *separators, *reals;
    const uint64_t *ids;
    size_t piece, end;
};

ISA_FUNCTION struct walk walk_of(struct row_place place, const struct stretch *stretch, size_t line)
{
    return (struct walk){.place = place,
                         .text = place.parser->text.at,
                         .separators = stretch->separators,
                         .reals = stretch->reals,
                         .ids = stretch->ids,
                         .piece = stretch->firsts[line],
                         .end = stretch->firsts[line + 1] - 1};
}

ISA_FUNCTION struct span next_piece(const struct walk *walk)
{
    return piece_after(walk->place.parser, walk->separators + walk->piece);
}

ISA_FUNCTION char byte_before(const struct walk *walk)
{
    return walk->text[walk->separators[walk->piece]];
}

ISA_FUNCTION char byte_after(const struct walk *walk)
{
    return walk->text[walk->separators[walk->piece + 1]];
}

ISA_FUNCTION bool put_next_piece(const struct walk *walk, uint32_t column)
{
    struct number number = {walk->ids[walk->piece], walk->reals[walk->piece]};
    return put_piece(&walk->place, column, number, walk->separators + walk->piece);
}

/* Takes as many of `count` values as are plain numbers, and returns how many are left. */
ISA_FUNCTION size_t walk_plain_values(struct walk *walk, uint32_t column, size_t count)
{
    if (UNLIKELY(column >= REFUSED_FIELD))
        return count;
    struct list *list = &walk->place.lists[column];
    if (UNLIKELY(count > list->capacity - list->count || !count))
        return count;
    const uint64_t bound = list->bound;
    size_t taken = 0, nbytes = list->value_nbytes;
    char *out = list->values + list->count * nbytes;
    const uint32_t *reals = walk->reals + walk->piece;
    const uint64_t *ids = walk->ids + walk->piece;
    if (list->is_of_floats)
        for (; taken < count && LIKELY(reals[taken] < bound); taken++)
            memcpy(out + taken * sizeof *reals, &reals[taken], sizeof *reals);
    else
        for (; taken < count && LIKELY(ids[taken] < bound); taken++, out += nbytes)
            memcpy(out, &ids[taken], sizeof *ids);
    list_count(list, walk->place.row, (uint32_t)taken);
    walk->piece += taken;
    return count - taken;
}

/* Takes a group of a few plain ids, with no branch on their count. */
ISA_FUNCTION bool walk_few_ids(struct walk *walk, uint32_t column, size_t count)
{
    if (UNLIKELY(column >= REFUSED_FIELD || count > FEW_IDS))
        return false;
    struct list *list = &walk->place.lists[column];
    size_t first = list->count;
    if (UNLIKELY(list->value_nbytes != sizeof(uint64_t) || first + FEW_IDS > list->capacity ||
                 !copy_few_ids(list->values + first * sizeof(uint64_t), walk->ids + walk->piece,
                               count, list->bound)))
        return false;
    __builtin_prefetch(list->values + first * sizeof(uint64_t) + CACHE_LINE_NBYTES, 1);
    list_count(list, walk->place.row, (uint32_t)count);
    walk->piece += count;
    return true;
}

ISA_FUNCTION bool walk_group(struct walk *walk, uint32_t column)
{
    uint64_t count = walk->ids[walk->piece];
    if (UNLIKELY(count >= walk->end - walk->piece))
        return false;
    walk->piece++;
    if (LIKELY(walk_few_ids(walk, column, count)))
        return true;
    if (count != 1)
        count = walk_plain_values(walk, column, count);
    for (; count; count--, walk->piece++)
        if (!put_next_piece(walk, column))
            return false;
    return true;
}

ISA_FUNCTION bool walk_multislot(struct walk *walk)
{
    const struct parser *parser = walk->place.parser;
    const uint32_t *column = BUFFER_ITEMS(&parser->field_columns, const uint32_t);
    for (const uint32_t *end = column + parser->header->nfields; column < end; column++)
        if (!walk_group(walk, *column))
            return false;
    return walk->piece == walk->end;
}

ISA_FUNCTION bool walk_ctr_csv(struct walk *walk)
{
    const struct parser *parser = walk->place.parser;
    const uint32_t *columns = BUFFER_ITEMS(&parser->field_columns, const uint32_t);
    size_t field = 0, nfields = parser->header->nfields;
    for (bool is_first = true; walk->piece < walk->end && field < nfields; walk->piece++) {
        bool is_last = byte_after(walk) == ' ' || walk->piece + 1 == walk->end;
        if (!is_last && byte_after(walk) != ',')
            return false;
        if (!(is_first && is_last && !next_piece(walk).nbytes) &&
            !put_next_piece(walk, columns[field]))
            return false;
        field += is_last;
        is_first = is_last;
    }
    /* Blanks may end the line. */
    while (walk->piece < walk->end && byte_before(walk) == ' ' && !next_piece(walk).nbytes)
        walk->piece++;
    return walk->piece == walk->end && field == nfields;
}
