/* Reading the pieces of a stretch of lines as numbers (see tokens.inc). Pieces are converted before
 * their columns are known, so that no branch depends on what a piece holds, which the CPU could not
 * predict. */
#include "format/text/text_source.h"

/* A stretch is small enough that its index and its numbers stay in the L1 cache. */
enum { STRETCH_MAX_LINES = 64, STRETCH_MAX_NBYTES = 8192, MAX_TOKEN_PIECES = 3 };

/* Consecutive lines that are indexed and read together. A format's tokens all have the same number
 * of pieces, its stride. The text between the tokens of two lines counts as one more token, which
 * is never used, so that all tokens form one array. */
struct stretch {
    size_t nlines, ntokens;
    uint32_t firsts[STRETCH_MAX_LINES + 1]; /* each line's first token */
    uint32_t leading[STRETCH_MAX_LINES]
                    [PAIRS_MAX_LEADING + 1]; /* the separators of its bare tokens */
    uint32_t *separators;                    /* one before each piece */
    uint64_t *ids;                           /* for each token, as are the next three */
    uint32_t *reals, *names, *columns;
    uint32_t *retries; /* tokens whose piece must be read on its own */
};

/* A piece read both as an id and as the bits of a float32; NO_ID and NO_WORD where it is not
 * one. */
struct number {
    uint64_t id;
    uint32_t real;
};

ISA_FUNCTION size_t pieces_in_token(enum simd_kind kind)
{
    if (kind == SIMD_MULTISLOT || kind == SIMD_CTR_CSV || kind == SIMD_VW)
        return 1;
    return kind == SIMD_LIBFFM ? 3 : 2;
}

ISA_FUNCTION struct span piece_after(const struct parser *parser, const uint32_t *separator)
{
    uint32_t start = separator[0] + 1;
    return span_at(parser->text.at + start, separator[1] - start);
}

/* A mask of the bytes among 64 that end a token. `blanks` is the mask of bytes up to 0x20. A tab
 * may stand for a space, but is looked for only if some blank is not the divider. */
ISA_FUNCTION uint64_t match_divider(const char *at, char divider, uint64_t blanks)
{
    uint64_t bits = match_byte(at, divider);
    return UNLIKELY(blanks & ~bits) && divider == ' ' ? bits | match_byte(at, '\t') : bits;
}

ISA_FUNCTION uint32_t *reserve_separators(struct buffer *positions, struct span line)
{
    return buffer_reserve(positions, (line.nbytes + 1 + MAX_TOKEN_PIECES + POSITIONS_SLACK) *
                                         sizeof(uint32_t));
}

ISA_FUNCTION void keep_separators(struct buffer *positions, const uint32_t *end)
{
    positions->nbytes = (size_t)((const char *)end - positions->bytes);
}

ISA_FUNCTION uint64_t read_long_id(struct span text)
{
    uint64_t id = NO_ID;
    return read_digits(text, &id) ? id : NO_ID;
}

/* Reads one piece in both ways. A flag minus 1 is 0 if it is set and all ones if not, so OR-ing
 * that in turns a failed reading into NO_ID or NO_WORD without a branch: "2.5" gives the id 25 |
 * ~0. */
ISA_FUNCTION struct number read_number(struct span text)
{
    uint64_t digits, is_negative = text.nbytes && text.at[0] == '-';
    size_t nplaces;
    float value;
    if (UNLIKELY(!read_fraction(span_after(text, is_negative), &digits, &nplaces)))
        return (struct number){NO_ID, NO_WORD};
    uint64_t is_id = !(is_negative | nplaces) & (span_end(text)[-1] != '.');
    uint64_t is_float =
        number_to_float32((double)(int64_t)digits / number_powers_of_ten[nplaces], &value) &
        (digits <= INT64_MAX);
    return (struct number){digits | (is_id - 1),
                           (uint32_t)(bits_of_float32(value) | is_negative << 31 | (is_float - 1))};
}

/* Lays out the stretch's arrays behind its separators, aligned to a cache line. The separators are
 * padded with empty pieces, so that the last vector can be read in full. */
ISA_FUNCTION bool place_readings(struct parser *parser, struct stretch *stretch, size_t stride)
{
    size_t count = stretch->ntokens * stride, npadding = (PIECES_AT_ONCE + 1) * stride;
    size_t room = ROUND_UP(stretch->ntokens + POSITIONS_SLACK, 16);
    char *end = buffer_reserve(&parser->positions, (npadding + 6 * room) * sizeof(uint32_t) + 64);
    if (!end)
        return false;
    uint32_t *at = stretch->separators = BUFFER_ITEMS(&parser->positions, uint32_t);
    for (size_t i = 0, last = at[count - 1]; i < npadding; i++)
        at[count + i] = (uint32_t)last;
    end += npadding * sizeof *at;
    stretch->ids = (void *)(end + -(uintptr_t)end % 64);
    stretch->reals = (void *)(stretch->ids + room);
    stretch->names = stretch->reals + room;
    stretch->columns = stretch->names + room;
    stretch->retries = stretch->columns + room;
    return true;
}

/* Reads piece `nth` of each token. The usual ones go many at a time, and the others are listed, to
 * be read one by one. */
ISA_FUNCTION void read_pieces(const struct parser *parser, const struct stretch *stretch,
                              size_t stride, size_t nth, unsigned ways)
{
    const uint32_t *at = stretch->separators + nth;
    uint32_t *words = ways == AS_NAME ? stretch->names : stretch->reals;
    uint32_t *retry = stretch->retries, *end = retry;
    uint64_t *ids = stretch->ids;
    for (size_t first = 0, count = stretch->ntokens; first < count; first += 64) {
        struct pieces pieces = {parser->text.at, at + first * stride, stride, ids + first,
                                words + first};
        uint64_t bits = read_usual_pieces(pieces, MIN(count - first, 64), ways);
        if ((ways & AS_FLOAT) || bits)
            end = list_bits(end, bits, (uint32_t)first);
    }
    for (; retry < end; retry++) {
        size_t token = *retry;
        struct span piece = piece_after(parser, at + token * stride);
        if (!(ways & AS_FLOAT)) {
            ids[token] = read_long_id(piece);
            continue;
        }
        struct number number = read_number(piece);
        words[token] = number.real;
        if (ways & AS_ID)
            ids[token] = number.id;
    }
}
