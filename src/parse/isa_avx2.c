/* The layer under fast.inc for AVX2. Only functions marked here use it, so the program as a whole
 * still runs on any x86-64. */
#include "parse/isa.h"

#ifdef __x86_64__
#include <immintrin.h>

#include "base/cpu.h"
#include "base/swar.h"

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

#include "parse/cells_avx2.inc"
#include "parse/pieces_avx2.inc"

#include "parse/fast.inc"

const struct isa avx2_isa = {
    .name = "avx2", .is_supported = cpu_has_avx2, .find_lines = find_lines, .parse = ISA_PARSERS};
#endif
