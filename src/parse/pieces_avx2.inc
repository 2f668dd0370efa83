/* The layer under fast_pieces.inc for AVX2. */
#include "parse/piece.h"

ISA_FUNCTION uint32_t *list_sparse_bits(uint32_t *out, uint64_t bits, uint32_t base)
{
    size_t count = (size_t)_mm_popcnt_u64(bits);
    if (count > 6)
        return list_bits(out, bits, base);
#pragma GCC unroll 6
    for (size_t i = 0; i < 6; i++, bits = _blsr_u64(bits))
        out[i] = base + (uint32_t)_tzcnt_u64(bits);
    return out + count;
}

/* Moves the bytes before each word's first point up, over it. `places` gets the count of bytes
 * after the point in its low 3 bits, and is 0 only where there is no point. */
ISA_FUNCTION __m256i close_points(__m256i digits, __m256i *places)
{
    __m256i zero = _mm256_setzero_si256();
    __m256i points = _mm256_and_si256(_mm256_cmpeq_epi8(digits, _mm256_set1_epi8('.' ^ '0')),
                                      _mm256_set1_epi8((char)0x80));
    __m256i moved = _mm256_andnot_si256(
        _mm256_cmpeq_epi64(points, zero),
        _mm256_xor_si256(points, _mm256_add_epi64(points, _mm256_set1_epi64x(-1))));
    *places = _mm256_sad_epu8(moved, zero);
    return _mm256_blendv_epi8(digits, _mm256_slli_epi64(digits, 8), moved);
}

/* All ones for each of the 8 pieces whose word is 0. */
ISA_FUNCTION __m256i find_zeros(__m256i first, __m256i second)
{
    return _mm256_cmpeq_epi32(_mm256_packs_epi32(first, second), _mm256_setzero_si256());
}

/* The 8 bytes before the ends of pieces 0, 1, 4 and 5: the order that packing undoes. */
ISA_FUNCTION __m256i load_piece_ends(const char *text, const uint32_t *after)
{
    __m256i words[4];
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; i++)
        words[i] =
            _mm256_broadcastq_epi64(_mm_loadl_epi64((const void *)(text - 8 + after[i + (i & 2)])));
    return _mm256_blend_epi32(_mm256_blend_epi32(words[0], words[1], 0x0C),
                              _mm256_blend_epi32(words[2], words[3], 0xC0), 0xF0);
}

/* Widening by the sign turns 32 ones into NOT_READ. */
ISA_FUNCTION void store_numbers(struct number *out, __m256i wholes, __m256i floats)
{
    __m256i pairs[2] = {_mm256_unpacklo_epi32(wholes, floats),
                        _mm256_unpackhi_epi32(wholes, floats)};
#pragma GCC unroll 2
    for (size_t i = 0; i < 2; i++) {
        _mm256_storeu_si256((void *)(out + 2 * i),
                            _mm256_cvtepi32_epi64(_mm256_castsi256_si128(pairs[i])));
        _mm256_storeu_si256((void *)(out + 2 * i + 4),
                            _mm256_cvtepi32_epi64(_mm256_extracti128_si256(pairs[i], 1)));
    }
}

/* Eight pieces on their way. */
struct piece_group {
    __m256i digits[2], lengths;
    __m256i values, nplaces, unread;
};

ISA_FUNCTION void load_group(const char *text, const uint32_t *at, struct piece_group *group)
{
    __m256i ones = _mm256_set1_epi32(-1), zero = _mm256_setzero_si256();
    group->lengths = _mm256_add_epi32(_mm256_sub_epi32(load_vector(at + 1), load_vector(at)), ones);
    __m256i nspare = _mm256_sub_epi32(_mm256_set1_epi32(8), group->lengths);
    __m256i shifts = _mm256_slli_epi32(_mm256_max_epi32(nspare, zero), 3);
#pragma GCC unroll 2
    for (size_t i = 0; i < 2; i++) {
        __m256i kept = _mm256_sllv_epi64(ones, i ? _mm256_unpackhi_epi32(shifts, zero)
                                                 : _mm256_unpacklo_epi32(shifts, zero));
        group->digits[i] = _mm256_and_si256(
            _mm256_xor_si256(load_piece_ends(text, at + 1 + 2 * i), _mm256_set1_epi8('0')), kept);
    }
}

/* Returns the pieces that are not read, but end in no letter. */
ISA_FUNCTION uint8_t join_group(struct piece_group *group, bool has_fractions)
{
    __m256i zero = _mm256_setzero_si256(), digits[2], excess[2], places[2] = {zero, zero};
#pragma GCC unroll 2
    for (size_t i = 0; i < 2; i++) {
        digits[i] = has_fractions ? close_points(group->digits[i], &places[i]) : group->digits[i];
        excess[i] = _mm256_subs_epu8(digits[i], _mm256_set1_epi8(9));
    }
    __m256i letter = _mm256_set1_epi8(0x40);
    __m256i has_no_letter = find_zeros(_mm256_and_si256(group->digits[0], letter),
                                       _mm256_and_si256(group->digits[1], letter));
    group->nplaces = _mm256_packs_epi32(places[0], places[1]);
    group->values = join_eights(digits[0], digits[1]);
    __m256i has_point = _mm256_cmpgt_epi32(group->nplaces, zero);
    __m256i has_digit = _mm256_cmpgt_epi32(_mm256_add_epi32(group->lengths, has_point), zero);
    __m256i is_long = _mm256_cmpgt_epi32(group->lengths, _mm256_set1_epi32(8));
    group->unread = _mm256_or_si256(
        is_long,
        _mm256_cmpeq_epi32(_mm256_and_si256(find_zeros(excess[0], excess[1]), has_digit), zero));
    return (uint8_t)_mm256_movemask_ps(_mm256_castsi256_ps(
        _mm256_and_si256(_mm256_and_si256(has_no_letter, has_digit), group->unread)));
}

/* Beside a point there are at most 7 digits. They and the power of ten are exact floats, so their
 * quotient is rounded correctly. */
ISA_FUNCTION void store_group(const struct piece_group *group, bool has_fractions,
                              struct number *out)
{
    __m256 powers = _mm256_setr_ps(1, 1e1F, 1e2F, 1e3F, 1e4F, 1e5F, 1e6F, 1e7F);
    __m256 floats = _mm256_cvtepi32_ps(group->values);
    __m256i no_id = group->unread;
    if (has_fractions) {
        floats = _mm256_div_ps(floats, _mm256_permutevar8x32_ps(powers, group->nplaces));
        no_id = _mm256_or_si256(no_id, _mm256_cmpgt_epi32(group->nplaces, _mm256_setzero_si256()));
    }
    store_numbers(out, _mm256_or_si256(group->values, no_id),
                  _mm256_or_si256(_mm256_castps_si256(floats), group->unread));
}

/* Three loops, since the steps of one would wait for each other longer than the CPU looks ahead. */
ISA_FUNCTION uint64_t read_short_pieces(const char *text, const uint32_t *at, size_t count,
                                        bool has_fractions, struct number *out)
{
    struct piece_group groups[8];
    uint64_t hopeful = 0;
    for (size_t i = 0; 8 * i < count; i++)
        load_group(text, at + 8 * i, &groups[i]);
    for (size_t i = 0; 8 * i < count; i++)
        hopeful |= (uint64_t)join_group(&groups[i], has_fractions) << 8 * i;
    for (size_t i = 0; 8 * i < count; i++)
        store_group(&groups[i], has_fractions, out + 8 * i);
    return hopeful;
}
