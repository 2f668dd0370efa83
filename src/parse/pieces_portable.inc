/* The layer under fast_pieces.inc in plain C. */
#include "parse/piece.h"

ISA_FUNCTION uint32_t *list_sparse_bits(uint32_t *out, uint64_t bits, uint32_t base)
{
    return list_bits(out, bits, base);
}

ISA_FUNCTION uint64_t read_short_pieces(const char *text, const uint32_t *at, size_t count,
                                        bool has_fractions, struct number *out)
{
    uint64_t hopeful = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t start = at[i] + 1;
        struct span piece = span_at(text + start, (uint32_t)(at[i + 1] - start));
        uint64_t whole;
        out[i] = (struct number){{NOT_READ, NOT_READ}};
        if (piece.nbytes - 1 >= MAX_NUMBER_NBYTES || piece.at[0] > '9')
            continue;
        if (!read_digits(piece, &whole) || whole == KEY_ABSENT) {
            hopeful |= (uint64_t)has_fractions << i;
            continue;
        }
        out[i].as[AS_ID] = whole;
        if (piece.nbytes <= 8)
            out[i].as[AS_FLOAT] = bits_of_float32((float)(int32_t)whole);
    }
    return hopeful;
}
