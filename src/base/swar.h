/* Eight bytes at a time in an ordinary register. */
#ifndef BASE_SWAR_H
#define BASE_SWAR_H

#include "base/compiler.h"
#include "base/span.h"

#define EACH_BYTE(byte) (0x0101010101010101U * (uint8_t)(byte))

/* The 1 to 8 bytes that end at `end`, in the high bytes of a word, after ASCII zeros. */
static ALWAYS_INLINE uint64_t swar_load_last(const char *end, size_t nbytes)
{
    uint64_t kept = UINT64_MAX << (64 - 8 * nbytes);
    return ((load_u64(end - 8) ^ EACH_BYTE('0')) & kept) ^ EACH_BYTE('0');
}

static ALWAYS_INLINE bool swar_read_digits(uint64_t word, uint64_t *value)
{
    uint64_t digits = word ^ EACH_BYTE('0');
    uint64_t pairs = (digits * (1 + (10 << 8)) >> 8) & 0x00FF00FF00FF00FFU;
    uint64_t fours = (pairs * (1 + (100 << 16)) >> 16) & 0x0000FFFF0000FFFFU;
    *value = fours * (1 + ((uint64_t)10000 << 32)) >> 32;
    return !(((digits + EACH_BYTE(0x7F - 9)) | digits) & EACH_BYTE(0x80));
}

/* Joins groups of at most 4, 8 and 8 digits; false past 64 bits. */
static ALWAYS_INLINE bool swar_join_digits(uint64_t high, uint64_t middle, uint64_t low,
                                           uint64_t *value)
{
    const uint64_t eight_places = 100000000, sixteen_places = eight_places * eight_places;
    bool has_overflowed =
        __builtin_add_overflow(high * sixteen_places, middle * eight_places + low, value);
    return !has_overflowed & (high <= UINT64_MAX / sixteen_places);
}

#endif
