/* Counts the values of one column in bounded memory: all of them exactly while they are few, and
 * after that the commonest, with bounds that always hold. The result depends on the order of the
 * values, but not on how they are divided among calls. */
#ifndef STATS_SKETCH_H
#define STATS_SKETCH_H

#include "stats/summary.h"

struct counted {
    uint64_t key, count, npositives, doubt;
    char *text;
};

struct sketch_slot {
    uint64_t key, count, npositives; /* free while the count is 0 */
};

/* Set `nbucket_bits`, from 6 up, and zero the rest. Four values for each bucket stay exact. */
struct sketch {
    unsigned nbucket_bits;
    bool failed; /* for lack of memory */

    /* While exact. */
    struct sketch_slot *slots;
    char **texts;
    size_t nslots, nused;

    /* Afterwards. */
    struct sketch_bucket *buckets;
    struct sketch_history *histories;
    uint8_t *registers;
    void *bucket_memory;
};

struct sightings {
    const uint64_t *keys;
    const uint8_t *are_positive;
    const struct span *texts; /* of which the keys are hashes; or NULL */
    size_t count;
};

uint64_t sketch_key_of_text(struct span text);

/* Returns how many it took. The rest are for sketch_add_roughly, whose first call frees the slots.
 */
size_t sketch_add_exactly(struct sketch *sketch, const struct sightings *sightings);
void sketch_add_roughly(struct sketch *sketch, const struct sightings *sightings, size_t first);

/* Fills `column`'s distinct count, hashed bins, `ncommon` and `others_at_most`; and `common`, by
 * falling count, whose texts stay the sketch's. */
void sketch_conclude(const struct sketch *sketch, struct column_summary *column,
                     struct counted common[static MAX_COMMON_VALUES]);
void sketch_free(struct sketch *sketch);

#endif
