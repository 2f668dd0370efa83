/* The layer under fast.inc in plain C, for every CPU. */
#include "parse/isa.h"
#include "parse/swar.h"

#define ISA_FUNCTION static ALWAYS_INLINE
#define ISA_ENTRY static

/* Gathers the top bit of each byte. */
ISA_FUNCTION uint64_t top_bits(uint64_t word)
{
    return (word & EACH_BYTE(0x80)) * 0x0002040810204081U >> 56;
}

ISA_FUNCTION uint64_t bytes_above(uint64_t word, uint8_t limit)
{
    return ((word & EACH_BYTE(0x7F)) + EACH_BYTE(0x7F - limit)) | word;
}

ISA_FUNCTION uint64_t match_near(const char *at, char byte, uint8_t limit)
{
    uint64_t others = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < 64; i += 8)
        others |= top_bits(bytes_above(load_u64(at + i) ^ EACH_BYTE(byte), limit)) << i;
    return ~others;
}

ISA_FUNCTION uint64_t match_byte(const char *at, char byte)
{
    return match_near(at, byte, 0);
}

ISA_FUNCTION uint64_t match_blanks(const char *at)
{
    return match_near(at, 0, ' ');
}

ISA_FUNCTION uint32_t *list_bits(uint32_t *out, uint64_t bits, uint32_t base)
{
    for (; bits; bits &= bits - 1)
        *out++ = base + (uint32_t)__builtin_ctzll(bits);
    return out;
}

ISA_FUNCTION bool read_digits(struct span text, uint64_t *value)
{
    const char *end = span_end(text);
    if (text.nbytes - 1 < 8)
        return swar_read_digits(swar_load_last(end, text.nbytes), value);
    uint64_t high = 0, middle, low;
    return text.nbytes - 1 < 20 && swar_read_digits(load_u64(end - 8), &low) &&
           swar_read_digits(swar_load_last(end - 8, MIN(text.nbytes - 8, 8)), &middle) &&
           (text.nbytes <= 16 ||
            swar_read_digits(swar_load_last(end - 16, text.nbytes - 16), &high)) &&
           swar_join_digits(high, middle, low, value);
}

ISA_FUNCTION bool read_fraction(struct span text, uint64_t *digits, size_t *nplaces)
{
    size_t nwhole = 0;
    uint64_t fraction;
    if (text.nbytes - 1 >= 19)
        return false;
    for (*digits = *nplaces = 0; nwhole < text.nbytes && is_digit(text.at[nwhole]); nwhole++)
        *digits = *digits * 10 + (uint64_t)(text.at[nwhole] - '0');
    if (nwhole == text.nbytes)
        return true;
    *nplaces = text.nbytes - nwhole - 1;
    if (text.at[nwhole] != '.' || !read_digits(span_after(text, nwhole + 1), &fraction))
        return false;
    *digits = *digits * (uint64_t)number_powers_of_ten[*nplaces] + fraction;
    return true;
}

ISA_FUNCTION void transpose(const uint32_t *in, size_t stride, uint32_t *out, size_t ncolumns)
{
    for (size_t column = 0; column < ncolumns; column++)
#pragma GCC unroll 8
        for (size_t row = 0; row < GROUP_ROWS; row++)
            out[column * TILE_ROWS + row] = in[row * stride + column];
}

ISA_FUNCTION bool read_hex_word(uint64_t word, uint64_t *value)
{
    uint64_t is_digit_byte = ~bytes_above(word ^ EACH_BYTE('0'), 9);
    uint64_t letter = (word | EACH_BYTE(0x20)) ^ EACH_BYTE(0x60);
    uint64_t is_letter_byte = ~bytes_above(letter, 6) & bytes_above(letter, 0) & EACH_BYTE(0x80);
    uint64_t nibbles = (word & EACH_BYTE(0x0F)) + (is_letter_byte >> 7) * 9;
    uint64_t bytes = (nibbles << 4 | nibbles >> 8) & 0x00FF00FF00FF00FFU;
    uint64_t halves = (bytes << 8 | bytes >> 16) & 0x0000FFFF0000FFFFU;
    *value = (halves << 16 | halves >> 32) & UINT32_MAX;
    return !(~(is_digit_byte | is_letter_byte) & EACH_BYTE(0x80));
}

ISA_FUNCTION bool read_cells(struct cell_group *cells, void *out)
{
    bool are_all_read = true;
    cells->empty = cells->negative = 0;
    for (unsigned row = 0; row < GROUP_ROWS; row++) {
        const char *end = cells->text + cells->after[row];
        uint32_t nbytes = cells->after[row] - cells->before[row] - 1;
        bool is_negative =
            cells->reading != CELLS_OF_HEX && ((nbytes > 1) & (end[-(ptrdiff_t)nbytes] == '-'));
        /* Two shifts, because one of 64 would be undefined. */
        unsigned half_shift = (32 - 4 * (nbytes - is_negative)) & 63;
        uint64_t kept = UINT64_MAX << half_shift << half_shift, value;
        uint64_t word = ((load_u64(end - 8) ^ EACH_BYTE('0')) & kept) ^ EACH_BYTE('0');
        are_all_read &=
            (nbytes <= 8) & (cells->reading == CELLS_OF_HEX ? read_hex_word(word, &value)
                                                            : swar_read_digits(word, &value));
        cells->empty |= (unsigned)(nbytes == 0) << row;
        cells->negative |= (unsigned)is_negative << row;
        if (cells->reading == CELLS_OF_FLOATS)
            ((uint32_t *)out)[row] =
                (uint32_t)bits_of_float32((float)(int64_t)value) | (uint32_t)is_negative << 31;
        else if (cells->reading == CELLS_OF_DOUBLES)
            ((uint64_t *)out)[row] = bits_of_float64((double)(int64_t)value) | (uint64_t)is_negative
                                                                                   << 63;
        else
            ((uint64_t *)out)[row] = is_negative ? 0 - value : value;
    }
    return are_all_read;
}

ISA_FUNCTION void fill_cells(char *out, size_t nbytes, uint32_t rows, uint64_t fill)
{
    for (rows &= 0xFF; rows; rows &= rows - 1)
        memcpy(out + (size_t)__builtin_ctz(rows) * nbytes, &fill, nbytes);
}

ISA_FUNCTION void narrow_cells(const uint64_t *wide, char *out)
{
    for (size_t row = 0; row < GROUP_ROWS; row++)
        memcpy(out + row * sizeof(uint32_t), &wide[row], sizeof(uint32_t));
}

#include "parse/fast.inc"

const struct isa portable_isa = {.name = "portable", ISA_PARSERS};
