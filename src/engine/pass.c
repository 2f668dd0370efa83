/* Starting and ending the sequencer's thread, and the consumer's end of the channel of encode
 * tasks. */
#include "engine/pass.h"

struct ctr_reader_counts pass_counts(const struct pass *pass)
{
    uint64_t counts[NCOUNTS];
    struct ctr_reader_counts copy;
    for (size_t i = 0; i < NCOUNTS; i++)
        counts[i] = atomic_load_explicit(&pass->sequencer.published[i], memory_order_relaxed);
    memcpy(&copy, counts, sizeof copy);
    /* A replayed row is read and batched once for each time that it is written. */
    uint64_t nrepeats = MAX(pass->spec.options.nreplays, 1);
    copy.rows_read += copy.rows_batched * (nrepeats - 1);
    copy.rows_batched *= nrepeats;
    copy.rows_padded *= nrepeats;
    copy.batches *= nrepeats;
    return copy;
}

static enum ctr_status sequence(void *thread_context, void *sequencer, struct ctr_error *error)
{
    (void)thread_context;
    return sequencer_run(sequencer, error);
}

enum ctr_status pass_open(struct pass *pass, struct scanner *scanner, struct ctr_error *error)
{
    struct sequencer *sequencer = &pass->sequencer;
    struct dispatch *dispatch = &sequencer->dispatch;
    sequencer->scanner = scanner;
    sequencer->spec = &pass->spec;
    dispatch->partitioning = &pass->spec.partitioning;
    dispatch->pool = scanner->pool;
    dispatch->counts = &sequencer->counters.counts;
    TRY(parsing_open(&sequencer->parsing, error));
    TRY(dispatch_open(dispatch, error));
    return stage_create("sequencer", &pass->thread, error);
}

/* An encode task holds about 2 MiB of rows. Besides those in the channel, one is being filled
 * and one written, so by default every worker has one to encode. */
static void size_channel(struct dispatch *dispatch, const struct pass_spec *spec)
{
    const struct ctr_reader_options *options = &spec->options;
    size_t row_nbytes = MAX(dataset_row_nbytes(spec->dataset), 16);
    size_t nbatches = MAX(2 * MIB / row_nbytes / options->batch_size, 1);
    if (options->has_capacity)
        nbatches = CLAMP(options->capacity / 2, 1, nbatches);
    dispatch->max_task_batches = nbatches;
    size_t capacity = MAX(options->nthreads - 1, 1);
    if (options->has_capacity)
        capacity = dispatch->packing.group_nbytes ? MIN(options->capacity, capacity)
                                                  : options->capacity / nbatches;
    ctr_channel_set_capacity(dispatch->tasks, capacity);
    /* A group that comes back from disk is in memory until it is encoded. */
    size_t ngroups = options->memory_nbytes / MAX(dispatch->packing.group_nbytes, 1);
    dispatch->parking_capacity = MIN(capacity, MAX(ngroups, 2) - 2);
}

/* Rows that wait for their row group may take a quarter of --memory. The rest is for a shuffle
 * and for the groups being encoded. */
static void prepare_parking(struct dispatch *dispatch, const struct pass_spec *spec)
{
    const struct ctr_reader_options *options = &spec->options;
    dispatch->max_held_nbytes =
        MAX(options->memory_nbytes / 4 / MAX(spec->partitioning.nsplits, 1), 64 * KIB);
    dispatch->parking = (struct parking){
        .layout = {&spec->dataset->plan.table, .has_marks = spec->keeps_validity},
        .group_nbytes = dispatch->packing.group_nbytes,
        .row_nbytes = dataset_row_nbytes(spec->dataset),
        .releaser = dispatch->packing.releaser,
        .new_chunk = parsing_new_chunk,
        .spill.dir = options->temp_dir,
    };
}

enum ctr_status pass_start(struct pass *pass, const struct pass_spec *given,
                           struct ctr_error *error)
{
    struct sequencer *sequencer = &pass->sequencer;
    struct dispatch *dispatch = &sequencer->dispatch;
    const struct pass_spec *spec = &pass->spec;
    pass->spec = *given;
    ctr_future_release(pass->future);
    pass->future = NULL;
    counters_free(&sequencer->counters);
    TRY(counters_open(&sequencer->counters, spec, error));
    for (size_t i = 0; i < NCOUNTS; i++)
        sequencer->published[i] = 0;
    dispatch->packing = (struct packing){spec, &spec->dataset->plan.table,
                                         spec->encoder ? encoder_group_nbytes(spec->encoder) : 0,
                                         parsing_releaser(&sequencer->parsing), &dispatch->parking};
    sequencer->is_stopped = false;
    sequencer->scanner->reading_seconds = 0;
    enum ctr_status status = ctr_channel_reopen(dispatch->tasks);
    if (status != CTR_OK)
        return ctr_channel_explain(dispatch->tasks, status, error);
    size_channel(dispatch, spec);
    prepare_parking(dispatch, spec);
    TRY(sequencer_prepare(sequencer, error));
    TRY(inputs_begin_pass(spec->dataset->inputs, error));
    return ctr_pool_submit(pass->thread, sequence, sequencer, &pass->future, error);
}

static void give_back_current(struct pass *pass)
{
    if (pass->current)
        dispatch_recycle(&pass->sequencer.dispatch, pass->current);
    pass->current = NULL;
}

enum ctr_status pass_next(struct pass *pass, const struct encode_task **task,
                          struct ctr_error *error)
{
    struct ctr_channel *tasks = pass->sequencer.dispatch.tasks;
    void *item = NULL;
    if (!pass->future)
        return FAIL(error, CTR_BAD_USAGE, "the reader has not been started");
    /* An encode task that failed stays current, so that its failure repeats. */
    if (pass->current)
        TRY(ctr_future_wait(pass->current->future, error));
    /* --speed-test gives its one encode task again and again. */
    if (pass->current && ++pass->nreplays < pass->spec.options.nreplays &&
        !pass->sequencer.is_stopped) {
        *task = pass->current;
        return CTR_OK;
    }
    give_back_current(pass);
    pass->nreplays = 0;
    enum ctr_status status = pass->spec.patience_seconds > 0
                                 ? ctr_channel_get_timed(tasks, &item, pass->spec.patience_seconds)
                                 : ctr_channel_get(tasks, &item);
    *task = pass->current = item;
    if (pass->sequencer.is_stopped)
        return FAIL(error, CTR_CANCELLED, "the reader was shut down");
    if (status == CTR_TIMED_OUT)
        return FAIL(error, CTR_TIMED_OUT, "no batch is ready yet");
    if (status == CTR_OK)
        return ctr_future_wait(pass->current->future, error);
    TRY(ctr_future_wait(pass->future, error));
    return CTR_CLOSED;
}

struct encode_task *pass_take_current(struct pass *pass)
{
    struct encode_task *task = pass->current;
    pass->current = NULL;
    return task;
}

void pass_stop(struct pass *pass)
{
    if (!pass->sequencer.dispatch.tasks)
        return;
    sequencer_interrupt(&pass->sequencer);
    task_join(pass->future);
}

void pass_end(struct pass *pass)
{
    if (!pass->sequencer.dispatch.tasks)
        return;
    pass_stop(pass);
    give_back_current(pass);
    ctr_channel_clear(pass->sequencer.dispatch.tasks);
    sequencer_clear(&pass->sequencer);
    parking_free(&pass->sequencer.dispatch.parking);
}

void pass_close(struct pass *pass)
{
    struct sequencer *sequencer = &pass->sequencer;
    pass_end(pass);
    ctr_future_release(pass->future);
    ctr_pool_destroy(pass->thread);
    sequencer_free(sequencer);
    dispatch_close(&sequencer->dispatch);
    parsing_close(&sequencer->parsing);
}
