/* Legs of work that arrive in any order, on any threads, and pass through several lanes. Each lane
 * takes the legs one at a time and in order, while different lanes run at once. The threads that
 * bring legs do all the work, and none waits for another, so they may be tasks of a pool. */
#ifndef SYNC_RELAY_H
#define SYNC_RELAY_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

enum { RELAY_MAX_LANES = 64 };

/* The first leg starts at 0, and each later one where another ends. Zero the other members. */
struct leg {
    uint64_t start, end;
    struct leg *next;
    size_t nlanes_done;
    bool is_left_behind;
};

struct relay_work {
    void (*run)(void *context, size_t lane, const struct leg *leg);
    void (*discard)(void *context, struct leg *leg);
    void *context;
    size_t nlanes;
};

struct relay;

/* NULL without memory. */
struct relay *relay_create(const struct relay_work *work);

/* Takes the leg over. Once every call has returned, all legs before the first gap have been run. */
void relay_bring(struct relay *relay, struct leg *leg);

/* Discards the legs after a gap. Takes NULL. */
void relay_destroy(struct relay *relay);

#endif
