/* One pass over the input. The sequencer's thread collects the decoded chunks in input order,
 * cuts them into batches, has the pool encode those, and puts the encode tasks in a bounded
 * channel. The consumer drains that channel.
 *
 * Only the scanners, the sequencer and the consumer ever wait: for input from the stage before,
 * or for room in the stage after. A task on the pool never waits, so one worker is enough to
 * finish any pass. */
#ifndef ENGINE_PASS_H
#define ENGINE_PASS_H

#include "engine/sequencer.h"

struct pass {
    struct pass_spec spec;
    struct ctr_pool *thread;
    struct ctr_future *future;
    struct sequencer sequencer; /* its own thread's, until its task has ended */

    /* Only the consumer's thread uses these. */
    struct encode_task *current;
    uint64_t nreplays; /* how often it has been given */
};

/* Starts from a zeroed pass. Close it whether or not this succeeds. */
CTR_MUST_USE enum ctr_status pass_open(struct pass *pass, struct scanner *scanner,
                                       struct ctr_error *error);

/* The pass before, if there was one, must have been ended. */
CTR_MUST_USE enum ctr_status pass_start(struct pass *pass, const struct pass_spec *spec,
                                        struct ctr_error *error);

/* Waits for the next encode task to be done. It stays valid until the next call. CTR_CLOSED at
 * the end. */
CTR_MUST_USE enum ctr_status pass_next(struct pass *pass, const struct encode_task **task,
                                       struct ctr_error *error);

/* Keeps that task valid beyond the next call. The caller gives it to dispatch_recycle, before the
 * pass ends. */
struct encode_task *pass_take_current(struct pass *pass);

/* From any thread. */
void pass_stop(struct pass *pass);
struct ctr_reader_counts pass_counts(const struct pass *pass);

/* Stops the pass, and waits until no thread uses the plan or the encoder. The counters stay
 * readable. */
void pass_end(struct pass *pass);
void pass_close(struct pass *pass);

#endif
