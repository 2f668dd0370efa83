/* Writes to several outputs at once, so that the writer thread only hands the work out. A lane has
 * one write under way, and an output always takes the same lane, which keeps its bytes in order.
 *
 * The lanes have threads of their own, since a worker that waited for a disk would parse nothing.
 */
#ifndef ENGINE_CONSUMERS_WRITE_LANES_H
#define ENGINE_CONSUMERS_WRITE_LANES_H

#include "engine/pass.h"

enum { MAX_WRITE_LANES = 16 };

struct write_lane {
    struct output *output;
    struct encode_task *task; /* NULL while it is idle */
    struct ctr_future *future;
};

/* Set `pass`, and zero the rest. While the writer thread runs, no other uses it. */
struct write_lanes {
    struct pass *pass;
    size_t count; /* at most MAX_WRITE_LANES; set it before the first write of a pass */
    struct ctr_pool *threads;
    struct write_lane lanes[MAX_WRITE_LANES];
};

/* Takes over the pass's current task, and starts to write it. `number` is the output's own. A
 * failure may be that of an earlier write. */
CTR_MUST_USE enum ctr_status write_lanes_start(struct write_lanes *lanes, size_t number,
                                               struct output *output, struct ctr_error *error);

/* Before any other use of that output. */
CTR_MUST_USE enum ctr_status write_lanes_await(struct write_lanes *lanes, size_t number,
                                               struct ctr_error *error);

/* Waits for all writes, and ends the threads. It returns `status` if that is a failure. */
CTR_MUST_USE enum ctr_status write_lanes_end(struct write_lanes *lanes, enum ctr_status status,
                                             struct ctr_error *error);

#endif
