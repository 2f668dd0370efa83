/* Putting the stages together, and the one loop that starts a pass over. */
#include "engine/engine.h"

#include "base/system/clock.h"
#include "engine/events/grouping.h"
#include "engine/events/sides.h"
#include "engine/profile_pass.h"
#include "options/conflicts.h"

#define TICK_SECONDS 0.1

enum ctr_status engine_create(struct engine *engine, struct ctr_error *error)
{
    engine->dataset = (struct dataset){
        .inputs = &engine->inputs, .headers = &engine->headers, .kept = &engine->kept};
    engine->lanes.pass = &engine->pass;
    return wakeup_open(&engine->inputs.wakeup, error);
}

enum ctr_status engine_open(struct engine *engine, const struct ctr_reader_options *options,
                            const struct event_options *events, struct ctr_error *error)
{
    TRY(dataset_read_options(&engine->dataset, options, events, error));
    TRY(worker_pool_create(engine->dataset.options.nthreads, &engine->pool, error));
    TRY(inputs_open(&engine->inputs, &engine->dataset.options, engine->pool, input_format_sniff,
                    error));
    TRY(scanner_open(&engine->scanner, &engine->inputs, engine->pool, error));
    TRY(sides_open(engine, error));
    return pass_open(&engine->pass, &engine->scanner, error);
}

enum ctr_status engine_sample(struct engine *engine, struct column_needs needs,
                              const struct partitioning *partitioning, struct ctr_error *error)
{
    struct dataset *dataset = &engine->dataset;
    struct selection selection;
    needs.split_by = partitioning->split_by;
    needs.split_conditions = partitioning->conditions;
    needs.nsplit_conditions = partitioning->has_conditions ? partitioning->nsplits : 0;
    TRY(conflicts_check(&dataset->options, partitioning, inputs_can_be_read_again(&engine->inputs),
                        error));
    TRY(file_list_check_dirs(&engine->inputs.list, &dataset->options.listener, error));
    TRY(sides_profile(engine, error));
    TRY(dataset_sample(dataset, engine->pool, &needs, error));
    if (!needs.may_lack_groups)
        TRY(grouping_check(&dataset->plan, error));
    TRY(selection_open(&selection, &dataset->options, partitioning, &dataset->plan, error));
    dataset_warn(dataset);
    return CTR_OK;
}

enum ctr_status engine_scan(struct engine *engine, struct ctr_error *error)
{
    bool starts_over = engine->dataset.dialect.format != NULL;
    struct profile profile = {0};
    pass_end(&engine->pass);
    kept_blocks_clear(&engine->kept);
    if (!starts_over) {
        TRY(sides_profile(engine, error));
        TRY(dataset_sample(&engine->dataset, engine->pool, NULL, error));
    }
    TRY(header_cache_rewind(&engine->headers, error));
    engine->has_scanned_all = true;
    enum ctr_status status =
        scan_all(engine, &engine->dataset, &engine->scanner, starts_over, &profile, error);
    if (status == CTR_OK)
        status = dataset_use_profile(&engine->dataset, &profile, error);
    if (status == CTR_OK && starts_over)
        dataset_warn(&engine->dataset);
    profile_free(&profile);
    return status;
}

enum ctr_status engine_start(struct engine *engine, const struct pass_spec *spec,
                             struct ctr_error *error)
{
    pass_end(&engine->pass);
    TRY(sides_load(engine, error));
    return pass_start(&engine->pass, spec, error);
}

/* The writer thread. It is not the caller's, so that the caller stays free to show progress while a
 * slow reader of the output blocks it. */
static enum ctr_status drain(void *thread_context, void *argument, struct ctr_error *error)
{
    (void)thread_context;
    struct engine *engine = argument;
    const struct consumer *consumers = engine->pass.spec.consumers;
    const struct encode_task *task;
    enum ctr_status status;
    while ((status = pass_next(&engine->pass, &task, error)) == CTR_OK) {
        double start = clock_seconds();
        for (const struct consumer *at = consumers; at < consumers + MAX_CONSUMERS; at++)
            if (at->write)
                TRY(at->write(at->context, task, error));
        engine->writing_seconds += clock_seconds() - start;
    }
    return status == CTR_CLOSED ? CTR_OK : status;
}

static enum ctr_status await_writer(struct engine *engine, struct ctr_future *writing,
                                    struct ctr_error *error)
{
    for (bool is_done = false; !is_done;) {
        is_done = ctr_future_wait_timed(writing, TICK_SECONDS, NULL) != CTR_TIMED_OUT ||
                  ctr_future_is_done(writing);
        struct ctr_reader_counts counts = pass_counts(&engine->pass);
        if (!is_done || ctr_future_wait(writing, NULL) == CTR_OK)
            engine_tell_progress(engine, CTR_STAGE_READING, counts.stored_nbytes, counts.rows_read);
        if (engine->is_cancelled)
            pass_stop(&engine->pass);
    }
    TRY(ctr_future_wait(writing, error));
    return engine_check_cancelled(engine, error);
}

static bool can_take_back(const struct pass_spec *spec)
{
    for (const struct consumer *at = spec->consumers; at < spec->consumers + MAX_CONSUMERS; at++)
        if (at->can_take_back && !at->can_take_back(at->context))
            return false;
    return true;
}

static enum ctr_status try_pass(struct engine *engine, struct pass_spec spec,
                                bool *should_start_over, struct ctr_error *error)
{
    struct ctr_pool *thread = NULL;
    struct ctr_future *future = NULL;
    *should_start_over = false;
    TRY(engine_check_cancelled(engine, error));
    for (const struct consumer *at = spec.consumers; at < spec.consumers + MAX_CONSUMERS; at++)
        if (at->begin)
            TRY(at->begin(at->context, &spec, error));
    /* A slice that started over would have other columns than the rest. */
    spec.stops_for_late_field =
        !engine->has_scanned_all && !spec.options.nslices && inputs_can_start_over(&engine->inputs);
    spec.may_start_over = spec.stops_for_late_field && can_take_back(&spec);
    engine->writing_seconds = 0;
    enum ctr_status status = engine_start(engine, &spec, error);
    if (status == CTR_OK)
        status = stage_create("writer", &thread, error);
    if (status == CTR_OK)
        status = ctr_pool_submit(thread, drain, engine, &future, error);
    if (status == CTR_OK)
        status = await_writer(engine, future, error);
    ctr_future_release(future);
    ctr_pool_destroy(thread);
    status = write_lanes_end(&engine->lanes, status, error);
    pass_end(&engine->pass);
    /* The consumers are asked again, since another process may have joined the output directory
     * meanwhile. */
    *should_start_over = status == CTR_BAD_DATA && engine_counters(engine)->has_late_field &&
                         spec.may_start_over && can_take_back(&spec);
    return status;
}

enum ctr_status engine_run(struct engine *engine, const struct pass_spec *spec,
                           struct ctr_error *error)
{
    assert(spec->dataset == &engine->dataset);
    for (bool should_start_over;;) {
        enum ctr_status status = try_pass(engine, *spec, &should_start_over, error);
        if (!should_start_over)
            return status;
        listener_tell(&spec->options.listener, CTR_LEVEL_WARNING,
                      "%s; scanning all input, then starting over", error->message);
        for (const struct consumer *at = spec->consumers; at < spec->consumers + MAX_CONSUMERS;
             at++)
            if (at->take_back)
                TRY(at->take_back(at->context, error));
        engine->pass.sequencer.counters.has_late_field = false;
        TRY(engine_scan(engine, error));
    }
}

void engine_cancel(struct engine *engine)
{
    engine->is_cancelled = true;
    wakeup_signal(&engine->inputs.wakeup);
}

enum ctr_status engine_check_cancelled(const struct engine *engine, struct ctr_error *error)
{
    return engine->is_cancelled ? FAIL(error, CTR_CANCELLED, "the job was cancelled") : CTR_OK;
}

void engine_tell_progress(const struct engine *engine, enum ctr_stage stage, uint64_t stored_nbytes,
                          uint64_t nrows)
{
    if (engine->watcher.on_progress)
        engine->watcher.on_progress(
            engine->watcher.context,
            &(struct ctr_progress){stage, stored_nbytes, engine->inputs.list.nbytes, nrows});
}

void engine_retire(struct engine *engine)
{
    pass_close(&engine->pass);
    scanner_close(&engine->scanner);
    sides_retire(engine);
    inputs_free(&engine->inputs);
    ctr_pool_destroy(engine->pool);
    engine->pass = (struct pass){0};
    engine->scanner = (struct scanner){0};
    engine->inputs = (struct inputs){0};
    engine->pool = NULL;
}

void engine_close(struct engine *engine)
{
    pass_close(&engine->pass);
    scanner_close(&engine->scanner);
    kept_blocks_free(&engine->kept);
    dataset_free(&engine->dataset);
    sides_close(engine);
    header_cache_free(&engine->headers);
    inputs_free(&engine->inputs);
    ctr_pool_destroy(engine->pool);
}
