/* The engine owns a dataset and the threads that go through it. Every command, and the library's
 * reader, is some passes of one engine. */
#ifndef ENGINE_ENGINE_H
#define ENGINE_ENGINE_H

#include "ctrbatch/job.h"
#include "engine/consumers/write_lanes.h"
#include "format/kept_blocks.h"

struct engine {
    struct dataset dataset;
    struct inputs inputs;
    struct header_cache headers;
    struct kept_blocks kept;
    struct ctr_pool *pool;
    struct scanner scanner;
    struct pass pass;
    struct write_lanes lanes; /* for a consumer that has several outputs */
    struct side_input *sides; /* one for each --join: see events/sides.h */
    size_t nsides;
    struct ctr_job_watcher watcher; /* for progress; may stay zeroed */
    atomic_bool is_cancelled;
    bool has_scanned_all;   /* so the columns are those of all the input, and not of a sample */
    double writing_seconds; /* of the last engine_run */
};

/* Call these in order, on a zeroed engine, and close it whether or not they succeed. It can be
 * cancelled once it is created. Opening checks the options and lists the files, but reads no
 * input. */
CTR_MUST_USE enum ctr_status engine_create(struct engine *engine, struct ctr_error *error);
CTR_MUST_USE enum ctr_status engine_open(struct engine *engine,
                                         const struct ctr_reader_options *options,
                                         const struct event_options *events,
                                         struct ctr_error *error);
/* Infers the columns from a sample, and checks that rows can be selected and split as asked. */
CTR_MUST_USE enum ctr_status engine_sample(struct engine *engine, struct column_needs needs,
                                           const struct partitioning *partitioning,
                                           struct ctr_error *error);
/* Infers the columns from all the input, in place of the sample or after it. */
CTR_MUST_USE enum ctr_status engine_scan(struct engine *engine, struct ctr_error *error);

/* Starts a pass, whose tasks the caller then takes with pass_next. */
CTR_MUST_USE enum ctr_status engine_start(struct engine *engine, const struct pass_spec *spec,
                                          struct ctr_error *error);

/* Runs a whole pass for its consumers. If a field or a value comes too late for the sample's
 * columns, and the work so far can be taken back, it scans all the input and starts over. */
CTR_MUST_USE enum ctr_status engine_run(struct engine *engine, const struct pass_spec *spec,
                                        struct ctr_error *error);

/* From any thread, or a signal handler: makes the present step fail soon, and all later ones. */
void engine_cancel(struct engine *engine);
CTR_MUST_USE enum ctr_status engine_check_cancelled(const struct engine *engine,
                                                    struct ctr_error *error);
void engine_tell_progress(const struct engine *engine, enum ctr_stage stage, uint64_t stored_nbytes,
                          uint64_t nrows);
/* Ends the threads and closes the files, for good. The dataset and the side tables stay. */
void engine_retire(struct engine *engine);

void engine_close(struct engine *engine);

/* Once the pass has ended. */
static inline const struct pass_counters *engine_counters(const struct engine *engine)
{
    return &engine->pass.sequencer.counters;
}

#endif
