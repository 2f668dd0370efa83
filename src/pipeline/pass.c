/* The sequencer's thread, and both ends of the channel of parcels. */
#include "pipeline/pass.h"

enum { MAX_LISTED_COLUMNS = 20 };

static void empty_fragment(void *fragment)
{
    fragment_free(fragment);
}

static void recycle_fragment(void *context, struct fragment *fragment)
{
    spares_give(&((struct pass *)context)->spare_fragments, fragment);
}

static void recycle_parcel(void *context, void *parcel)
{
    parcel_clear(parcel);
    spares_give(&((struct pass *)context)->spare_parcels, parcel);
}

static enum ctr_status parse_block(void *context, struct worker *worker, struct job *job,
                                   const struct block *block, bool *stops, struct ctr_error *error)
{
    struct pass *pass = context;
    const struct setup *setup = pass->feeder->setup;
    struct fragment *fragment = spares_take(&pass->spare_fragments);
    if (!fragment)
        return FAIL_NO_MEMORY(error);
    if (parser_parse(&worker->parser, &setup->parse, job->header, block->text, fragment, error) !=
        CTR_OK) {
        recycle_fragment(pass, fragment);
        return error_prefix(error, "%s: ", setup->inputs.list.files[job->file_index].name);
    }
    atomic_store(&fragment->nholders, 1);
    *(job->last ? &job->last->next : &job->first) = fragment;
    job->last = fragment;
    job->text_nbytes += block->text.nbytes;
    *stops = worker->parser.has_stopped;
    return CTR_OK;
}

static void release_fragments(void *context, struct job *job)
{
    const struct pass *pass = context;
    while (job->first) {
        struct fragment *fragment = job->first;
        job->first = fragment->next;
        fragment_release(fragment, &pass->packing.releaser);
    }
}

static void publish_counts(struct pass *pass)
{
    uint64_t counts[NCOUNTS];
    memcpy(counts, &pass->sequencer.ledger.counts, sizeof counts);
    for (size_t i = 0; i < NCOUNTS; i++)
        atomic_store_explicit(&pass->counts[i], counts[i], memory_order_relaxed);
}

struct ctr_reader_counts pass_counts(const struct pass *pass)
{
    uint64_t counts[NCOUNTS];
    struct ctr_reader_counts copy;
    for (size_t i = 0; i < NCOUNTS; i++)
        counts[i] = atomic_load_explicit(&pass->counts[i], memory_order_relaxed);
    memcpy(&copy, counts, sizeof copy);
    /* A replayed row is read and batched once for each time that it is written. */
    uint64_t nrepeats = MAX(pass->feeder->setup->options.nreplays, 1);
    copy.rows_read += copy.rows_batched * (nrepeats - 1);
    copy.rows_batched *= nrepeats;
    copy.batches *= nrepeats;
    return copy;
}

static bool is_full(const struct pass *pass, const struct parcel *parcel)
{
    return pass->packing.group_nbytes ? parcel->nbytes >= pass->packing.group_nbytes
                                      : cuts_count(&parcel->cuts) == pass->max_parcel_batches;
}

static enum ctr_status send_parcel(struct pass *pass, struct ctr_error *error)
{
    struct parcel *parcel = pass->filling;
    TRY(ctr_pool_submit(pass->feeder->pool, parcel_pack, parcel, &parcel->future, error));
    enum ctr_status status = ctr_channel_put(pass->parcels, parcel);
    if (status != CTR_OK)
        return ctr_channel_explain(pass->parcels, status, error);
    pass->filling = NULL;
    return CTR_OK;
}

/* Batches go at once, unless they are to form a group: its size must depend on the rows alone. */
static enum ctr_status send_batches(struct pass *pass, bool is_at_end, struct ctr_error *error)
{
    while (sequencer_has_batch(&pass->sequencer, is_at_end)) {
        if (!pass->filling && !(pass->filling = spares_take(&pass->spare_parcels)))
            return FAIL_NO_MEMORY(error);
        pass->filling->packing = &pass->packing;
        TRY(parcel_add_batch(pass->filling, &pass->sequencer, error));
        if (is_full(pass, pass->filling))
            TRY(send_parcel(pass, error));
    }
    publish_counts(pass);
    return pass->filling && (is_at_end || !pass->packing.group_nbytes) ? send_parcel(pass, error)
                                                                       : CTR_OK;
}

static void strike_seen_columns(struct pass *pass, const struct fragment *fragment)
{
    uint32_t *columns = BUFFER_ITEMS(&pass->unseen, uint32_t);
    size_t nleft = 0;
    for (size_t i = 0; i < BUFFER_COUNT(&pass->unseen, uint32_t); i++)
        if (!fragment->has_values[columns[i]])
            columns[nleft++] = columns[i];
    pass->unseen.nbytes = nleft * sizeof *columns;
}

static void warn_of_unseen_columns(const struct pass *pass, bool is_cut_short)
{
    const struct setup *setup = pass->feeder->setup;
    size_t count = BUFFER_COUNT(&pass->unseen, uint32_t);
    struct buffer names = {0};
    for (size_t i = 0; i < MIN(count, MAX_LISTED_COLUMNS); i++)
        buffer_printf(&names, "%s%s", i ? ", " : "",
                      setup->plan.columns[BUFFER_ITEMS(&pass->unseen, uint32_t)[i]].spec->field);
    if (count > MAX_LISTED_COLUMNS)
        buffer_printf(&names, " and %zu more", count - MAX_LISTED_COLUMNS);
    if (count)
        listener_tell(&setup->options.listener, CTR_LEVEL_WARNING, "asked for, but never in %s: %s",
                      is_cut_short ? "the rows read" : "the input", buffer_string(&names));
    buffer_free(&names);
}

/* `failure` is the job's own, which comes after its fragments. */
static enum ctr_status take_job(struct pass *pass, struct job *job, const struct ctr_error *failure,
                                struct ctr_error *error)
{
    struct sequencer *sequencer = &pass->sequencer;
    struct ledger *ledger = &sequencer->ledger;
    ledger_enter_file(ledger, job->file_index,
                      pass->feeder->setup->inputs.list.files[job->file_index].name);
    ledger->nlines += job->nheader_lines;
    ledger->counts.text_nbytes += job->text_nbytes;
    for (struct fragment *fragment = job->first; fragment && !sequencer_is_satisfied(sequencer);
         fragment = fragment->next) {
        strike_seen_columns(pass, fragment);
        TRY(sequencer_push(sequencer, fragment, error));
    }
    if (!failure || ledger->is_file_abandoned || sequencer_is_satisfied(sequencer))
        return CTR_OK;
    *error = *failure;
    return ledger_add_failure(ledger, error);
}

static enum ctr_status take_jobs(struct pass *pass, struct ctr_error *error)
{
    struct stored_progress progress = {0};
    struct ctr_error failure;
    while (!sequencer_is_satisfied(&pass->sequencer) && !pass->is_stopped) {
        struct job *job;
        enum ctr_status status = feeder_next(pass->feeder, &job, &failure);
        if (!job && status != CTR_CLOSED)
            *error = failure;
        if (!job)
            return status == CTR_CLOSED ? CTR_OK : status;
        pass->sequencer.ledger.counts.stored_nbytes = stored_progress_after(&progress, job);
        status = take_job(pass, job, status == CTR_OK ? NULL : &failure, error);
        feeder_release(job);
        /* The whole batches before a fault go out, whatever the threads and the blocks. */
        TRY(send_batches(pass, false, error));
        TRY(status);
    }
    return CTR_OK;
}

static enum ctr_status sequence_all(struct pass *pass, struct ctr_error *error)
{
    const struct setup *setup = pass->feeder->setup;
    const struct ledger *ledger = &pass->sequencer.ledger;
    TRY(take_jobs(pass, error));
    if (pass->is_stopped)
        return CTR_CANCELLED;
    bool is_cut_short = sequencer_is_satisfied(&pass->sequencer) || ledger->nbroken_files;
    if (!ledger->counts.rows_read && !is_cut_short && !setup->allows_no_rows)
        return setup_fail_no_rows(setup, error);
    if (ledger->counts.rows_read && (!is_cut_short || setup->options.slots))
        warn_of_unseen_columns(pass, is_cut_short);
    TRY(ledger_close(ledger, error));
    return send_batches(pass, true, error);
}

static enum ctr_status sequence(void *thread_context, void *argument, struct ctr_error *error)
{
    (void)thread_context;
    struct pass *pass = argument;
    enum ctr_status status = sequence_all(pass, error);
    if (pass->filling)
        recycle_parcel(pass, pass->filling);
    pass->filling = NULL;
    publish_counts(pass);
    ctr_channel_close(pass->parcels);
    feeder_stop(pass->feeder);
    return status;
}

enum ctr_status pass_open(struct pass *pass, struct feeder *feeder, struct ctr_error *error)
{
    pass->feeder = feeder;
    pass->packing.releaser = (struct releaser){recycle_fragment, pass};
    TRY(spares_open(&pass->spare_fragments, sizeof(struct fragment), empty_fragment, error));
    TRY(spares_open(&pass->spare_parcels, sizeof(struct parcel), parcel_free, error));
    struct ctr_channel_options options = {.discard = recycle_parcel, .discard_context = pass};
    TRY(ctr_channel_create(&options, &pass->parcels, error));
    return stage_create("sequencer", &pass->thread, error);
}

/* A parcel is about what one job yields. Two more parcels than the channel holds are under way, so
 * by default every worker can have one to pack. */
static void size_channel(struct pass *pass)
{
    const struct setup *setup = pass->feeder->setup;
    const struct ctr_reader_options *options = &setup->options;
    size_t row_nbytes = MAX(MAX(setup->line_nbytes, setup->plan.row_nbytes), 16);
    size_t nbatches = MAX(2 * MIB / row_nbytes / options->batch_size, 1);
    if (options->has_capacity)
        nbatches = CLAMP(options->capacity / 2, 1, nbatches);
    pass->max_parcel_batches = nbatches;
    size_t capacity = MAX(options->nthreads - 1, 1);
    if (options->has_capacity)
        capacity = pass->packing.group_nbytes ? MIN(options->capacity, capacity)
                                              : options->capacity / nbatches;
    ctr_channel_set_capacity(pass->parcels, capacity);
    ctr_channel_set_replay(pass->parcels, options->nreplays > 0);
    pass->nreplays_left = options->nreplays;
}

static enum ctr_status list_unseen_columns(struct pass *pass, struct ctr_error *error)
{
    const struct setup *setup = pass->feeder->setup;
    buffer_clear(&pass->unseen);
    for (uint32_t i = 0; i < setup->plan.ncolumns; i++) {
        const struct plan_column *column = &setup->plan.columns[i];
        if (column->absence != ABSENT_FOLLOWS_IDS && !column->nparts &&
            name_table_find(&setup->census.names, span_of(column->spec->field)) == NO_NAME)
            buffer_append(&pass->unseen, &i, sizeof i);
    }
    return buffer_check(&pass->unseen, error);
}

enum ctr_status pass_start(struct pass *pass, enum packing_kind kind, const struct encoder *encoder,
                           struct tally tally, bool stops_for_late_field, struct ctr_error *error)
{
    const struct setup *setup = pass->feeder->setup;
    pass_end(pass);
    ctr_future_release(pass->future);
    pass->future = NULL;
    sequencer_free(&pass->sequencer, &pass->packing.releaser);
    pass->sequencer.ledger.options = &setup->options;
    pass->sequencer.ledger.stops_for_late_field = stops_for_late_field;
    pass->packing = (struct packing){kind,
                                     &setup->plan.table,
                                     encoder,
                                     encoder ? encoder_group_nbytes(encoder) : 0,
                                     pass->packing.releaser,
                                     tally};
    pass->is_stopped = false;
    publish_counts(pass);
    enum ctr_status status = ctr_channel_reopen(pass->parcels);
    if (status != CTR_OK)
        return ctr_channel_explain(pass->parcels, status, error);
    size_channel(pass);
    TRY(list_unseen_columns(pass, error));
    struct block_work work = {parse_block, release_fragments, pass,
                              setup->options.goes_past_broken_files};
    TRY(feeder_start(pass->feeder, &work, error));
    return ctr_pool_submit(pass->thread, sequence, pass, &pass->future, error);
}

static void give_back_current(struct pass *pass)
{
    if (pass->current && !pass->is_lent)
        recycle_parcel(pass, pass->current);
    pass->current = NULL;
}

enum ctr_status pass_next(struct pass *pass, const struct parcel **parcel, struct ctr_error *error)
{
    void *item = NULL;
    if (!pass->future)
        return FAIL(error, CTR_BAD_USAGE, "the reader has not been started");
    /* A parcel that failed stays current, so that its failure repeats. */
    if (pass->current)
        TRY(ctr_future_wait(pass->current->future, error));
    give_back_current(pass);
    pass->is_lent = pass->nreplays_left > 1;
    if (pass->nreplays_left && --pass->nreplays_left == 0)
        ctr_channel_set_replay(pass->parcels, false);
    enum ctr_status status = ctr_channel_get(pass->parcels, &item);
    *parcel = pass->current = item;
    if (pass->is_stopped)
        return FAIL(error, CTR_CANCELLED, "the reader was shut down");
    if (status == CTR_OK)
        return ctr_future_wait(pass->current->future, error);
    TRY(ctr_future_wait(pass->future, error));
    return CTR_CLOSED;
}

void pass_stop(struct pass *pass)
{
    if (!pass->parcels)
        return;
    pass->is_stopped = true;
    ctr_channel_close(pass->parcels);
    feeder_stop(pass->feeder);
    task_join(pass->future);
}

void pass_end(struct pass *pass)
{
    if (!pass->parcels)
        return;
    pass_stop(pass);
    give_back_current(pass);
    ctr_channel_clear(pass->parcels);
    feeder_drain(pass->feeder);
}

void pass_close(struct pass *pass)
{
    pass_end(pass);
    ctr_future_release(pass->future);
    ctr_pool_destroy(pass->thread);
    sequencer_free(&pass->sequencer, &pass->packing.releaser);
    ctr_channel_destroy(pass->parcels);
    buffer_free(&pass->unseen);
    spares_close(&pass->spare_parcels);
    spares_close(&pass->spare_fragments);
}
