/* What a vocabulary is asked for. A key is 64 bits: a number itself, or the handle of a text that
 * lives as long as its fragment. */
#ifndef SCHEMA_KEY_H
#define SCHEMA_KEY_H

#include "base/memory.h"
#include "schema/key_absent.h"

struct key_text {
    uint64_t hash; /* xxh3 */
    uint32_t nbytes;
    char bytes[];
};

/* The handle of a copy of `text`; KEY_ABSENT without memory. */
uint64_t key_of_text(struct arena *arena, struct span text);

static inline const struct key_text *key_open(uint64_t handle)
{
    return (const struct key_text *)(uintptr_t)handle; /* NOLINT(performance-no-int-to-ptr) */
}

static inline struct span key_text(uint64_t handle)
{
    return span_at(key_open(handle)->bytes, key_open(handle)->nbytes);
}

/* Spreads numbers evenly over the top bits, and loses nothing. Stored tables depend on it. */
static inline uint64_t key_scatter(uint64_t number)
{
    number *= 0x9E3779B97F4A7C15U;
    return (number ^ number >> 32) * 0xD6E8FEB86659FD93U;
}

static inline uint64_t key_gather(uint64_t scattered)
{
    scattered *= 0xCFEE444D8B59A89BU;
    return (scattered ^ scattered >> 32) * 0xF1DE83E19937733DU;
}

#endif
