/* The layer under fast.inc for AVX2. Only functions marked here use it, so the program as a whole
 * still runs on any x86-64. */
#include "parse/isa.h"

#ifdef __x86_64__
#include <immintrin.h>

#include "base/cpu.h"
#include "parse/swar.h"

#define ISA_TARGET __attribute__((target("avx2,bmi,bmi2,popcnt")))
#define ISA_FUNCTION ISA_TARGET static ALWAYS_INLINE
#define ISA_ENTRY ISA_TARGET static

ISA_FUNCTION __m256i load_vector(const void *at)
{
    return _mm256_loadu_si256(at);
}

ISA_FUNCTION uint64_t join_masks(__m256i low, __m256i high)
{
    return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)(uint32_t)_mm256_movemask_epi8(high)
                                                     << 32;
}

ISA_FUNCTION uint64_t match_byte(const char *at, char byte)
{
    __m256i wanted = _mm256_set1_epi8(byte);
    return join_masks(_mm256_cmpeq_epi8(load_vector(at), wanted),
                      _mm256_cmpeq_epi8(load_vector(at + 32), wanted));
}

ISA_FUNCTION uint64_t match_blanks(const char *at)
{
    __m256i to_top_bit = _mm256_set1_epi8(0x7F - ' ');
    return ~join_masks(_mm256_adds_epu8(load_vector(at), to_top_bit),
                       _mm256_adds_epu8(load_vector(at + 32), to_top_bit));
}

/* For each byte, the numbers of its set bits, one to a byte: the set bits below n say where n goes.
 */
#define BIT_PLACE(byte, n) \
    ((uint64_t)(((byte) >> (n)&1) * (n)) << 8 * __builtin_popcount((byte) & ((1 << (n)) - 1)))
#define BITS_1(b)                                                                              \
    (BIT_PLACE(b, 1) | BIT_PLACE(b, 2) | BIT_PLACE(b, 3) | BIT_PLACE(b, 4) | BIT_PLACE(b, 5) | \
     BIT_PLACE(b, 6) | BIT_PLACE(b, 7))
#define BITS_4(b) BITS_1(b), BITS_1((b) + 1), BITS_1((b) + 2), BITS_1((b) + 3)
#define BITS_16(b) BITS_4(b), BITS_4((b) + 4), BITS_4((b) + 8), BITS_4((b) + 12)
#define BITS_64(b) BITS_16(b), BITS_16((b) + 16), BITS_16((b) + 32), BITS_16((b) + 48)
static const uint64_t set_bits_of[256] = {BITS_64(0), BITS_64(64), BITS_64(128), BITS_64(192)};

/* By table, so that no branch depends on how many bits there are. */
ISA_FUNCTION uint32_t *list_bits(uint32_t *out, uint64_t bits, uint32_t base)
{
    __m256i bases = _mm256_set1_epi32((int)base);
#pragma GCC unroll 8
    for (int i = 0; i < 8; i++, bits >>= 8) {
        __m256i places =
            _mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)&set_bits_of[bits & 0xFF]));
        _mm256_storeu_si256((void *)out, _mm256_add_epi32(places, bases));
        out += _mm_popcnt_u64(bits & 0xFF);
        bases = _mm256_add_epi32(bases, _mm256_set1_epi32(8));
    }
    return out;
}

/* All ones in the last `nbytes` bytes. */
ISA_FUNCTION __m256i last_bytes(size_t nbytes)
{
    static const int64_t window[8] __attribute__((aligned(64))) = {0, 0, 0, 0, -1, -1, -1, -1};
    return load_vector((const char *)window + nbytes);
}

/* Each 4 digit values, in bytes, as one number. */
ISA_FUNCTION __m256i join_fours(__m256i digits)
{
    return _mm256_madd_epi16(_mm256_maddubs_epi16(digits, _mm256_set1_epi16(10 | 1 << 8)),
                             _mm256_set1_epi32(100 | 1 << 16));
}

ISA_FUNCTION __m256i join_eights(__m256i a, __m256i b)
{
    return _mm256_madd_epi16(_mm256_packus_epi32(join_fours(a), join_fours(b)),
                             _mm256_set1_epi32(10000 | 1 << 16));
}

ISA_FUNCTION bool are_at_most(__m256i bytes, char limit)
{
    __m256i excess = _mm256_subs_epu8(bytes, _mm256_set1_epi8(limit));
    return _mm256_testz_si256(excess, excess);
}

ISA_FUNCTION bool read_last_digits(__m256i bytes, size_t ndigits, uint64_t *value)
{
    __m256i digits =
        _mm256_and_si256(_mm256_sub_epi8(bytes, _mm256_set1_epi8('0')), last_bytes(ndigits));
    __m256i eights = join_eights(digits, digits);
    uint64_t high = (uint64_t)_mm_cvtsi128_si64(_mm256_castsi256_si128(eights)) >> 32;
    uint64_t rest = (uint64_t)_mm_cvtsi128_si64(_mm256_extracti128_si256(eights, 1));
    return swar_join_digits(high, (uint32_t)rest, rest >> 32, value) && are_at_most(digits, 9);
}

ISA_FUNCTION bool read_digits(struct span text, uint64_t *value)
{
    if (text.nbytes - 1 < 8)
        return swar_read_digits(swar_load_last(span_end(text), text.nbytes), value);
    return text.nbytes - 1 < 20 &&
           read_last_digits(load_vector(span_end(text) - 32), text.nbytes, value);
}

/* The bytes before the point are taken from one place earlier, which closes the gap. */
ISA_FUNCTION bool read_fraction(struct span text, uint64_t *digits, size_t *nplaces)
{
    if (text.nbytes - 1 >= 20)
        return false;
    __m256i bytes = load_vector(span_end(text) - 32);
    uint32_t points =
        (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('.'))) >>
        (32 - text.nbytes);
    size_t has_point = points != 0, nafter = has_point ? text.nbytes - 1 - _tzcnt_u32(points) : 32;
    *nplaces = nafter & 31;
    bytes = _mm256_blendv_epi8(load_vector(span_end(text) - 33), bytes, last_bytes(nafter));
    return read_last_digits(bytes, text.nbytes - has_point, digits) & (text.nbytes > has_point);
}

ISA_FUNCTION __m256i load_halves(const uint32_t *low, const uint32_t *high)
{
    return _mm256_inserti128_si256(_mm256_castsi128_si256(_mm_loadu_si128((const void *)low)),
                                   _mm_loadu_si128((const void *)high), 1);
}

/* Four columns a step; it reads and writes up to three past the last. */
ISA_FUNCTION void transpose(const uint32_t *in, size_t stride, uint32_t *out, size_t ncolumns)
{
    for (size_t column = 0; column < ncolumns; column += 4, in += 4, out += 4 * TILE_ROWS) {
        __m256i rows[4];
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++)
            rows[i] = load_halves(in + i * stride, in + (i + 4) * stride);
        __m256i low01 = _mm256_unpacklo_epi32(rows[0], rows[1]),
                low23 = _mm256_unpacklo_epi32(rows[2], rows[3]);
        __m256i high01 = _mm256_unpackhi_epi32(rows[0], rows[1]),
                high23 = _mm256_unpackhi_epi32(rows[2], rows[3]);
        _mm256_storeu_si256((void *)out, _mm256_unpacklo_epi64(low01, low23));
        _mm256_storeu_si256((void *)(out + TILE_ROWS), _mm256_unpackhi_epi64(low01, low23));
        _mm256_storeu_si256((void *)(out + 2 * TILE_ROWS), _mm256_unpacklo_epi64(high01, high23));
        _mm256_storeu_si256((void *)(out + 3 * TILE_ROWS), _mm256_unpackhi_epi64(high01, high23));
    }
}

/* The 8 bytes before the ends of rows 0, 1, 4 and 5: the order that packing undoes. */
ISA_FUNCTION __m256i load_cell_ends(const char *text, const uint32_t *after)
{
    __m256i words[4];
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; i++)
        words[i] =
            _mm256_broadcastq_epi64(_mm_loadl_epi64((const void *)(text - 8 + after[i + (i & 2)])));
    return _mm256_blend_epi32(_mm256_blend_epi32(words[0], words[1], 0x0C),
                              _mm256_blend_epi32(words[2], words[3], 0xC0), 0xF0);
}

/* A hex digit's value; more than 15 for any other byte. */
ISA_FUNCTION __m256i hex_values(__m256i bytes)
{
    /* Only 0 to 9 wrap to the top, from where they alone come back below 16. */
    __m256i top = _mm256_add_epi8(bytes, _mm256_set1_epi8((char)(0xFF - '9')));
    __m256i digit =
        _mm256_sub_epi8(_mm256_subs_epu8(top, _mm256_set1_epi8(6)), _mm256_set1_epi8((char)0xF0));
    __m256i letter =
        _mm256_sub_epi8(_mm256_or_si256(bytes, _mm256_set1_epi8(0x20)), _mm256_set1_epi8('a'));
    return _mm256_min_epu8(digit, _mm256_adds_epu8(letter, _mm256_set1_epi8(10)));
}

ISA_FUNCTION __m256i join_hex_fours(__m256i nibbles)
{
    return _mm256_madd_epi16(_mm256_maddubs_epi16(nibbles, _mm256_set1_epi16(16 | 1 << 8)),
                             _mm256_set1_epi32(256 | 1 << 16));
}

ISA_FUNCTION unsigned row_bits(__m256i lanes)
{
    return (unsigned)_mm256_movemask_ps(_mm256_castsi256_ps(lanes));
}

ISA_FUNCTION bool read_hex_cells(const __m256i words[2], const __m256i kept[2], void *out)
{
    __m256i a = _mm256_and_si256(hex_values(words[0]), kept[0]),
            b = _mm256_and_si256(hex_values(words[1]), kept[1]);
    /* Each cell's two halves of 16 bits change places and lose their padding. */
    __m256i order = _mm256_setr_epi8(4, 5, 0, 1, -1, -1, -1, -1, 12, 13, 8, 9, -1, -1, -1, -1, 4, 5,
                                     0, 1, -1, -1, -1, -1, 12, 13, 8, 9, -1, -1, -1, -1);
    __m256i first = _mm256_shuffle_epi8(join_hex_fours(a), order),
            second = _mm256_shuffle_epi8(join_hex_fours(b), order);
    _mm256_storeu_si256(out, _mm256_inserti128_si256(first, _mm256_castsi256_si128(second), 1));
    _mm256_storeu_si256((__m256i *)out + 1, _mm256_permute2x128_si256(first, second, 0x31));
    return are_at_most(_mm256_or_si256(a, b), 15);
}

/* The sign is set apart, so that -0 keeps it. */
ISA_FUNCTION void store_doubles(double *out, __m128i sizes, __m128i negative)
{
    __m256i signs = _mm256_slli_epi64(_mm256_cvtepu32_epi64(negative), 63);
    _mm256_storeu_pd(out, _mm256_or_pd(_mm256_cvtepi32_pd(sizes), _mm256_castsi256_pd(signs)));
}

ISA_FUNCTION bool read_decimal_cells(struct cell_group *cells, const __m256i words[2],
                                     const __m256i kept[2], __m256i lengths, void *out)
{
    __m256i digits[2], has_no_minus[2], zero = _mm256_setzero_si256();
#pragma GCC unroll 2
    for (int i = 0; i < 2; i++) {
        __m256i first_byte = _mm256_andnot_si256(_mm256_slli_epi64(kept[i], 8), kept[i]);
        __m256i minus =
            _mm256_and_si256(_mm256_cmpeq_epi8(words[i], _mm256_set1_epi8('-')), first_byte);
        digits[i] = _mm256_and_si256(_mm256_sub_epi8(words[i], _mm256_set1_epi8('0')),
                                     _mm256_xor_si256(kept[i], minus));
        has_no_minus[i] = _mm256_cmpeq_epi64(minus, zero);
    }
    __m256i negative =
        _mm256_cmpeq_epi32(_mm256_packs_epi32(has_no_minus[0], has_no_minus[1]), zero);
    __m256i values = join_eights(digits[0], digits[1]);
    if (cells->reading == CELLS_OF_FLOATS) {
        __m256i floats = _mm256_castps_si256(_mm256_cvtepi32_ps(values));
        _mm256_storeu_si256(out, _mm256_or_si256(floats, _mm256_slli_epi32(negative, 31)));
    } else if (cells->reading == CELLS_OF_DOUBLES) {
        store_doubles(out, _mm256_castsi256_si128(values), _mm256_castsi256_si128(negative));
        store_doubles((double *)out + 4, _mm256_extracti128_si256(values, 1),
                      _mm256_extracti128_si256(negative, 1));
    } else {
        values = _mm256_sub_epi32(_mm256_xor_si256(values, negative), negative);
        _mm256_storeu_si256(out, _mm256_cvtepi32_epi64(_mm256_castsi256_si128(values)));
        _mm256_storeu_si256((__m256i *)out + 1,
                            _mm256_cvtepi32_epi64(_mm256_extracti128_si256(values, 1)));
    }
    cells->negative = row_bits(negative);
    bool has_lone_minus =
        !_mm256_testz_si256(negative, _mm256_cmpeq_epi32(lengths, _mm256_set1_epi32(1)));
    return are_at_most(_mm256_max_epu8(digits[0], digits[1]), 9) & !has_lone_minus;
}

ISA_FUNCTION bool read_cells(struct cell_group *cells, void *out)
{
    __m256i ones = _mm256_set1_epi32(-1), zero = _mm256_setzero_si256();
    __m256i lengths = _mm256_add_epi32(
        _mm256_sub_epi32(load_vector(cells->after), load_vector(cells->before)), ones);
    __m256i nspare = _mm256_sub_epi32(_mm256_set1_epi32(8), lengths),
            shifts = _mm256_slli_epi32(nspare, 3);
    __m256i words[2] = {load_cell_ends(cells->text, cells->after),
                        load_cell_ends(cells->text, cells->after + 2)};
    __m256i kept[2] = {_mm256_sllv_epi64(ones, _mm256_unpacklo_epi32(shifts, zero)),
                       _mm256_sllv_epi64(ones, _mm256_unpackhi_epi32(shifts, zero))};
    cells->empty = row_bits(_mm256_cmpeq_epi32(lengths, zero));
    cells->negative = 0;
    bool are_read = cells->reading == CELLS_OF_HEX
                        ? read_hex_cells(words, kept, out)
                        : read_decimal_cells(cells, words, kept, lengths, out);
    return are_read & !row_bits(nspare);
}

ISA_FUNCTION void fill_lanes(char *out, __m256i lane_bits, uint32_t rows, __m256i fills)
{
    __m256i is_chosen =
        _mm256_cmpeq_epi32(_mm256_and_si256(_mm256_set1_epi32((int)rows), lane_bits), lane_bits);
    _mm256_storeu_si256((void *)out,
                        _mm256_or_si256(load_vector(out), _mm256_and_si256(is_chosen, fills)));
}

ISA_FUNCTION void fill_cells(char *out, size_t nbytes, uint32_t rows, uint64_t fill)
{
    if (nbytes == sizeof(uint32_t)) {
        fill_lanes(out, _mm256_setr_epi32(1, 2, 4, 8, 16, 32, 64, 128), rows,
                   _mm256_set1_epi32((int)fill));
        return;
    }
    __m256i fills = _mm256_set1_epi64x((long long)fill);
    fill_lanes(out, _mm256_setr_epi32(1, 1, 2, 2, 4, 4, 8, 8), rows, fills);
    fill_lanes(out + 32, _mm256_setr_epi32(16, 16, 32, 32, 64, 64, 128, 128), rows, fills);
}

ISA_FUNCTION void narrow_cells(const uint64_t *wide, char *out)
{
    __m256 mixed = _mm256_shuffle_ps(_mm256_castsi256_ps(load_vector(wide)),
                                     _mm256_castsi256_ps(load_vector(wide + 4)), 0x88);
    _mm256_storeu_si256((void *)out, _mm256_permute4x64_epi64(_mm256_castps_si256(mixed), 0xD8));
}

#include "parse/fast.inc"

const struct isa avx2_isa = {.name = "avx2", .is_supported = cpu_has_avx2, ISA_PARSERS};
#endif
