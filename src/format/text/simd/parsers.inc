/* The template of the SIMD parsers, which each instruction set includes after its layer: see
 * simd.h. It has four parts: table.inc for formats with a fixed number of cells, json.inc for JSON
 * lines, tokens.inc for the rest, and profile.inc with profile_tokens.inc for inferring columns.
 *
 * Two idioms recur. `bits &= bits - 1` clears the lowest set bit, so with a count of trailing zeros
 * it loops over the set bits. And for an unsigned n, `n - 1 < 8` tests for 1 to 8, since 0
 * wraps. */
#include "format/decode/hashed.h"
#include "format/decode/row.h"
#include "schema/infer/value.h"

/* list_bits may write this far past the last position. */
enum { POSITIONS_SLACK = 64 + 32 };

/* A mask of the lowest `count` bits. */
ISA_FUNCTION uint64_t first_bits(size_t count)
{
    return count >= 64 ? UINT64_MAX : ((uint64_t)1 << count) - 1;
}

ISA_ENTRY void find_lines(struct span text, struct buffer *ends)
{
    enum { STRETCH_NBYTES = 4096 };
    for (size_t at = 0; at < text.nbytes;) {
        uint32_t *start = buffer_reserve(ends, (STRETCH_NBYTES + 1) * sizeof *start), *out = start;
        if (!start)
            return;
        for (size_t stop = MIN(at + STRETCH_NBYTES, text.nbytes); at < stop; at += 64) {
            uint64_t bits = match_byte(text.at + at, '\n');
            if (UNLIKELY(stop - at < 64))
                bits &= first_bits(stop - at);
            /* Most 64 bytes hold one line end or none, which needs no branch: a position is always
             * stored, and kept only if it is real. Bit 63 only keeps ctz defined. */
            *out = (uint32_t)at + (uint32_t)__builtin_ctzll(bits | (uint64_t)1 << 63);
            out += bits != 0;
            while (UNLIKELY(bits &= bits - 1))
                *out++ = (uint32_t)at + (uint32_t)__builtin_ctzll(bits);
        }
        ends->nbytes += (size_t)(out - start) * sizeof *start;
    }
}

ISA_FUNCTION bool read_id(const struct plan_column *column, struct span text, uint64_t *bits)
{
    return read_digits(text, bits) && *bits <= column->max_positive;
}

/* Reads a decimal with no exponent as the bits of a float32: "-12.5" is 125 / 10^1 with the sign
 * bit set. The division is in doubles, and number_to_float32 refuses the rare quotient that is too
 * near the midpoint of two floats to round safely. */
ISA_FUNCTION bool read_float(struct span text, uint64_t *bits)
{
    uint64_t digits, is_negative = text.nbytes && text.at[0] == '-';
    size_t nplaces;
    float value;
    if (!read_fraction(span_after(text, is_negative), &digits, &nplaces) || digits > INT64_MAX ||
        !number_to_float32((double)(int64_t)digits / number_powers_of_ten[nplaces], &value))
        return false;
    *bits = bits_of_float32(value) | is_negative << 31;
    return true;
}

#include "format/text/simd/table.inc"
#include "format/text/simd/tokens.inc"

#include "format/text/simd/json.inc"
#include "format/text/simd/profile.inc"
#include "format/text/simd/profile_tokens.inc"

#define ISA_PARSERS                                                                               \
    {                                                                                             \
        [SIMD_CRITEO] = parse_criteo, [SIMD_CSV] = parse_csv,                                     \
        [SIMD_SLOT_FIRST] = parse_slot_first, [SIMD_SLOT_LAST] = parse_slot_last,                 \
        [SIMD_LIBSVM] = parse_libsvm, [SIMD_LIBFFM] = parse_libffm,                               \
        [SIMD_MULTISLOT] = parse_multislot, [SIMD_CTR_CSV] = parse_ctr_csv, [SIMD_VW] = parse_vw, \
        [SIMD_JSONL] = parse_jsonl                                                                \
    }
