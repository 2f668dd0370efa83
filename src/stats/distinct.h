/* HyperLogLog: an estimate of how many different hashes were seen, from 2^nbits one-byte registers.
 */
#ifndef STATS_DISTINCT_H
#define STATS_DISTINCT_H

#include <stdint.h>

#include "base/compiler.h"

static ALWAYS_INLINE void distinct_add(uint8_t *registers, unsigned nbits, uint64_t hash)
{
    uint8_t *place = &registers[hash >> (64 - nbits)];
    uint8_t rank = (uint8_t)(__builtin_ctzll(hash | UINT64_C(1) << (64 - nbits)) + 1);
    if (UNLIKELY(rank > *place))
        *place = rank;
}

double distinct_estimate(const uint8_t *registers, unsigned nbits);

/* The relative standard error. */
double distinct_error(unsigned nbits);

#endif
