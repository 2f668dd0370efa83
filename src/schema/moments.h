/* The range, mean and deviation of a column. The sums are exact, so they do not depend on the order
 * of the values, or on how threads and machines shared them out. */
#ifndef SCHEMA_MOMENTS_H
#define SCHEMA_MOMENTS_H

#include "base/buffer.h"

/* Enough for 2^64 times the sum of 2^64 squares of doubles, counted in their smallest unit. */
enum { WIDE_NDIGITS = 140 };

/* Digits of 32 bits, lowest first, with room for carries that are still due. */
struct wide {
    uint64_t digits[WIDE_NDIGITS];
};

/* Zeroed, it holds no value. */
struct moments {
    uint64_t count;
    double least, most;
    struct wide sums[2]; /* of the positive values, and of the negative */
    struct wide squares;
};

/* NaN and infinity are left out. */
void moments_add(struct moments *moments, const double *values, size_t count);
void moments_merge(struct moments *moments, const struct moments *other);

/* "MIN:MAX", or "MEAN:DEVIATION", in digits that read back exactly. */
void moments_print_range(const struct moments *moments, struct buffer *out);
void moments_print_spread(const struct moments *moments, struct buffer *out);

/* All of it as one word, and back. */
void moments_print(const struct moments *moments, struct buffer *out);
bool moments_read(struct moments *moments, struct span word);

#endif
