/* Reading numbers exactly, in any locale. The whole span must be the number. */
#ifndef BASE_TEXT_NUMBER_H
#define BASE_TEXT_NUMBER_H

#include "base/span.h"

enum number_status { NUMBER_OK, NUMBER_BAD, NUMBER_TOO_LARGE };

/* Holds every int64 and every uint64. */
struct integer {
    uint64_t magnitude;
    bool is_negative; /* never for 0 */
};

static inline uint64_t integer_bits(struct integer integer)
{
    return integer.is_negative ? 0 - integer.magnitude : integer.magnitude;
}

/* Decimal digits after an optional sign. */
enum number_status number_read_integer(struct span text, struct integer *integer);

/* Hex digits in either case, after an optional 0x. */
enum number_status number_read_hex(struct span text, uint64_t *value);

/* Decimal notation with an optional exponent, or nan, inf or infinity; correctly rounded. `point`
 * is accepted as well as '.'. A finite number that rounds to infinity is too large. */
enum number_status number_read_float32(struct span text, char point, float *value);
enum number_status number_read_float64(struct span text, char point, double *value);

/* The powers of ten that a double holds exactly. */
enum { NUMBER_MAX_EXACT_POWER = 22 };
extern const double number_powers_of_ten[NUMBER_MAX_EXACT_POWER + 1];

/* Rounds to a float a double that is within a few ulps of the true value. Returns false if the
 * result might be wrong, and the caller then needs an exact method.
 *
 * A float keeps 23 of a double's 52 fraction bits. The other 29 decide the rounding, which is in
 * doubt only if they are within 4 of the midpoint, 1 << 28. One unsigned comparison tests that
 * range, since lower values wrap around. For example, 16777217 lies halfway between two floats: its
 * dropped bits are exactly 1 << 28, so the answer is false. */
static inline bool number_to_float32(double near, float *value)
{
    const uint64_t dropped_mask = (1U << 29) - 1, midpoint = 1U << 28, doubt = 4;
    uint64_t bits;
    memcpy(&bits, &near, sizeof bits);
    *value = (float)near;
    return (bits & dropped_mask) - (midpoint - doubt) > 2 * doubt;
}

static inline uint64_t bits_of_float32(float value)
{
    return load_u32(&value);
}

static inline uint64_t bits_of_float64(double value)
{
    return load_u64(&value);
}

static inline double float64_of_bits(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Bits that rise, as an unsigned number, with the double that they are made from. A positive one
 * has its sign bit flipped. A negative one has all its bits flipped, since they rise with its size.
 */
static inline uint64_t rank_of_float64_bits(uint64_t bits)
{
    return bits >> 63 ? ~bits : bits ^ (uint64_t)1 << 63;
}

static inline uint64_t float64_bits_of_rank(uint64_t rank)
{
    return rank >> 63 ? rank ^ (uint64_t)1 << 63 : ~rank;
}

#endif
