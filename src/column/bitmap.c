/* Counting and copying ranges of a bitmap, up to a word at a time. */
#include "column/bitmap.h"

/* Returns the bits from `first` up to the end of its word, or up to `end` if that is sooner, and
 * sets `*count` to how many they are. With first = 30 and end = 40, that is bits 30 and 31, shifted
 * down to bits 0 and 1; the caller then goes on from 32. */
static inline uint32_t take_bits(const uint32_t *bits, size_t first, size_t end, size_t *count)
{
    *count = MIN(32 - first % 32, end - first);
    return bits[first / 32] >> first % 32 & (uint32_t)(((uint64_t)1 << *count) - 1);
}

size_t bitmap_count(const uint32_t *bits, size_t first, size_t count)
{
    size_t nset = 0;
    for (size_t at = first, step; at < first + count; at += step)
        nset += (size_t)__builtin_popcount(take_bits(bits, at, first + count, &step));
    return nset;
}

void bitmap_copy(const uint32_t *bits, size_t first, size_t count, uint32_t *zeroed, size_t place)
{
    for (size_t at = first, step; at < first + count; at += step)
        bitmap_set_32(zeroed, place + at - first, take_bits(bits, at, first + count, &step));
}

size_t bitmap_drop_set(const uint32_t *bits, size_t first, size_t count, const uint64_t *values,
                       uint64_t *out)
{
    size_t nkept = 0;
    for (size_t at = first, step; at < first + count; at += step) {
        uint32_t clear = ~take_bits(bits, at, first + count, &step);
        /* Each value is stored, and only then kept or not, since the bits cannot be predicted. */
#pragma GCC unroll 4
        for (size_t i = 0; i < step; i++, clear >>= 1) {
            out[nkept] = values[at - first + i];
            nkept += clear & 1;
        }
    }
    return nkept;
}
