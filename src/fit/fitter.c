/* Counting the values of batches for a fit. Each worker counts a column at a time, so that one hash
 * table stays in the cache. When its tables outgrow its memory, it spills the largest to disk. */
#include "fit/fitter.h"

#include <pthread.h>

#include "base/system/isa.h"
#include "fit/count/counter.h"
#include "fit/quantiles.h"

#define MIN_WORKER_NBYTES (256 * KIB)

struct fitted_column {
    uint32_t column;   /* in the plan */
    uint32_t entry;    /* among the vocabularies, or among the moments */
    uint32_t previous; /* the last fitted column before it with the same vocabulary, or NO_COLUMN */
    bool has_keys;     /* it feeds a vocabulary, and not moments */
    uint32_t histogram; /* NO_NAME, unless it feeds one; `entry` is then its vocabulary, if any */
};

/* All workers fill one, so that the memory does not grow with their number. */
struct shared_histogram {
    pthread_mutex_t lock;
    struct histogram histogram;
};

struct vocabulary_counts {
    struct u32_counter u32;
    struct counter counter; /* for the other keys */
    struct buffer runs;
    uint64_t nmissing_rows;
};

struct worker_counts {
    struct vocabulary_counts *vocabularies;
    struct moments *moments;
    size_t held_nbytes;
    struct spill spill;
    struct buffer places, keys; /* of the slice being counted */
    struct ctr_error failure;   /* after which the tables are only fit to be freed */
};

static enum ctr_status join_vocabulary(struct fitter *fitter, const struct column_spec *spec,
                                       struct fitted_column *column, struct ctr_error *error)
{
    size_t nknown = fitted_nvocabularies(fitter->fitted);
    column->entry = fitted_add_vocabulary(fitter->fitted, span_of(spec_vocabulary_name(spec)));
    if (column->entry == NO_NAME)
        return FAIL_NO_MEMORY(error);
    struct vocabulary *vocabulary = fitted_vocabulary(fitter->fitted, column->entry);
    if (column->entry == nknown) {
        vocabulary->options = spec->vocabulary.options;
        vocabulary->is_hex = spec->is_hex && !spec->modulus;
        return CTR_OK;
    }
    for (uint32_t i = 0; i < fitter->ncolumns; i++)
        if (fitter->columns[i].has_keys && fitter->columns[i].entry == column->entry)
            column->previous = i;
    if (vocabulary_options_agree(&vocabulary->options, &spec->vocabulary.options))
        return CTR_OK;
    error_set(error, CTR_BAD_USAGE, 0, "%s: column %s shares the vocabulary %s, but not its %s",
              spec->origin, spec->name, vocabulary->name,
              vocabulary->options.keys == spec->vocabulary.options.keys ? "options"
                                                                        : "kind of keys");
    return error_remedy(
        error, "give them all the same keys=, min-count=, max-size=, capacity= and order=; "
               "keys=text suits any");
}

static enum ctr_status add_entries(struct fitter *fitter, const struct column_spec *spec,
                                   struct fitted_column *column, struct ctr_error *error)
{
    struct fitted *fitted = fitter->fitted;
    if (spec->nquantiles) {
        if ((column->histogram = fitted_add_binned(fitted, span_of(spec->name))) == NO_NAME)
            return FAIL_NO_MEMORY(error);
        fitted_quantiles(fitted, column->histogram)->nbins = spec->nquantiles;
    }
    if (spec->vocabulary.is_used)
        return join_vocabulary(fitter, spec, column, error);
    if (!spec->nquantiles &&
        (column->entry = fitted_add_scaled(fitted, span_of(spec->name))) == NO_NAME)
        return FAIL_NO_MEMORY(error);
    return CTR_OK;
}

/* A directory gets a copy of each given vocabulary, so that it needs no other file. */
static enum ctr_status add_given(struct fitter *fitter, const struct vocabulary *given,
                                 struct ctr_error *error)
{
    uint32_t index = fitted_add_vocabulary(fitter->fitted, span_of(given->name));
    if (index == NO_NAME)
        return FAIL_NO_MEMORY(error);
    struct vocabulary *copy = fitted_vocabulary(fitter->fitted, index);
    *copy = (struct vocabulary){copy->name,
                                given->options,
                                .is_hex = given->is_hex,
                                .is_given = true,
                                .given_path = given->given_path,
                                .given_text = given->given_text};
    return CTR_OK;
}

static bool feeds_vocabulary(const struct fitted_column *column)
{
    return column->has_keys || (column->histogram != NO_NAME && column->entry != NO_NAME);
}

static enum ctr_status list_columns(struct fitter *fitter, struct ctr_error *error)
{
    const struct plan *plan = fitter->plan;
    if (!(fitter->columns = memory_zeroed(plan->ncolumns, sizeof *fitter->columns)))
        return FAIL_NO_MEMORY(error);
    for (uint32_t i = 0; i < plan->ncolumns; i++) {
        const struct column_spec *spec = plan->columns[i].unfitted;
        struct fitted_column column = {i, NO_NAME, NO_COLUMN, plan->columns[i].has_keys, NO_NAME};
        const struct lookup *lookup = plan->columns[i].lookup;
        if (lookup && lookup->vocabulary->is_given && fitter->room.dir)
            TRY(add_given(fitter, lookup->vocabulary, error));
        if (!spec)
            continue;
        TRY(add_entries(fitter, spec, &column, error));
        fitter->columns[fitter->ncolumns++] = column;
    }
    for (size_t i = 0; i < fitter->ncolumns; i++)
        if (fitter->columns[i].has_keys &&
            fitted_quantiles_behind(fitter->fitted, fitter->columns[i].entry) != NO_NAME)
            return FAIL(error, CTR_BAD_USAGE, "shared=%s names a column of quantiles",
                        fitted_vocabulary(fitter->fitted, fitter->columns[i].entry)->name);
    size_t nbinned = fitted_nbinned(fitter->fitted);
    if (!(fitter->histograms = memory_zeroed(nbinned, sizeof *fitter->histograms)))
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < nbinned; i++)
        fitter->histograms[i].lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    return CTR_OK;
}

enum ctr_status fitter_open(struct fitter *fitter, const struct plan *plan, size_t nworkers,
                            const struct spill_options *room, struct fitted *fitted,
                            struct ctr_error *error)
{
    *fitter = (struct fitter){.plan = plan, .fitted = fitted, .room = *room};
    bool uses_avx2 = isa_chosen() >= ISA_AVX2;
    TRY(list_columns(fitter, error));
    if (!(fitter->workers = memory_zeroed(nworkers, sizeof *fitter->workers)))
        return FAIL_NO_MEMORY(error);
    for (fitter->nworkers = 0; fitter->nworkers < nworkers;) {
        struct worker_counts *worker = &fitter->workers[fitter->nworkers++];
        worker->spill.dir = room->temp_dir;
        worker->moments = memory_zeroed(fitted_nscaled(fitted), sizeof *worker->moments);
        worker->vocabularies =
            memory_zeroed(fitted_nvocabularies(fitted), sizeof *worker->vocabularies);
        if (!worker->moments || !worker->vocabularies)
            return FAIL_NO_MEMORY(error);
        for (size_t i = 0; i < fitted_nvocabularies(fitted); i++) {
            const struct vocabulary_options *options = &fitted_vocabulary(fitted, i)->options;
            worker->vocabularies[i].counter = (struct counter){
                .has_texts = options->keys == KEYS_TEXT, .has_places = options->is_first_seen};
            worker->vocabularies[i].u32.uses_avx2 = uses_avx2;
        }
    }
    return CTR_OK;
}

static size_t held_by(const struct vocabulary_counts *own)
{
    return u32_nbytes(&own->u32) + counter_nbytes(&own->counter);
}

static enum ctr_status spill_counts(struct worker_counts *worker, struct vocabulary_counts *own,
                                    struct ctr_error *error)
{
    worker->held_nbytes -= held_by(own);
    TRY(u32_empty(&own->u32, &worker->spill, &own->runs, error));
    return counter_empty(&own->counter, &worker->spill, &own->runs, error);
}

/* With many vocabularies the limit is raised, or spills would be frequent and free very little. */
static bool can_hold(const struct fitter *fitter, const struct worker_counts *worker,
                     size_t more_nbytes)
{
    size_t limit = MAX(fitter->room.memory_nbytes / fitter->nworkers, MIN_WORKER_NBYTES);
    return worker->held_nbytes + more_nbytes <=
           MAX(limit, fitted_nvocabularies(fitter->fitted) * 16 * KIB);
}

static enum ctr_status spill_largest(const struct fitter *fitter, struct worker_counts *worker,
                                     struct ctr_error *error)
{
    struct vocabulary_counts *largest = worker->vocabularies;
    for (size_t i = 1; i < fitted_nvocabularies(fitter->fitted); i++)
        if (held_by(&worker->vocabularies[i]) > held_by(largest))
            largest = &worker->vocabularies[i];
    return spill_counts(worker, largest, error);
}

static enum ctr_status count_keys(const struct fitter *fitter, struct worker_counts *worker,
                                  struct counter *counter, const uint64_t *keys, size_t nkeys,
                                  struct ctr_error *error)
{
    const uint64_t *places = BUFFER_ITEMS(&worker->places, const uint64_t);
    for (size_t first = 0, count; first < nkeys; first += count) {
        while (!can_hold(fitter, worker,
                         counter_has_room(counter) ? 0 : counter_grown_nbytes(counter)))
            TRY(spill_largest(fitter, worker, error));
        worker->held_nbytes -= counter_nbytes(counter);
        if (!counter_has_room(counter))
            TRY(counter_grow(counter, error));
        count = nkeys - first;
        TRY(counter_add(counter, keys + first, counter->has_places ? places + first : NULL, &count,
                        error));
        worker->held_nbytes += counter_nbytes(counter);
    }
    return CTR_OK;
}

static enum ctr_status grow_u32(const struct fitter *fitter, struct worker_counts *worker,
                                struct u32_counter *u32, struct ctr_error *error)
{
    while (!can_hold(fitter, worker, u32_grown_nbytes(u32)))
        TRY(spill_largest(fitter, worker, error));
    worker->held_nbytes -= u32_nbytes(u32);
    TRY(u32_grow(u32, error));
    worker->held_nbytes += u32_nbytes(u32);
    return CTR_OK;
}

/* Counts in the u32 counter, and passes the keys that it cannot hold to the general one. */
static enum ctr_status count_numbers(const struct fitter *fitter, struct worker_counts *worker,
                                     struct vocabulary_counts *own, const uint64_t *keys,
                                     size_t nkeys, struct ctr_error *error)
{
    struct leftovers left;
    for (size_t first = 0; first < nkeys; first += U32_STRETCH) {
        if (u32_is_spent(&own->u32))
            TRY(spill_counts(worker, own, error));
        u32_count_known(&own->u32, keys + first, MIN(nkeys - first, U32_STRETCH), &left);
        while (left.nhashes) {
            if (!u32_has_room(&own->u32))
                TRY(grow_u32(fitter, worker, &own->u32, error));
            u32_count_rest(&own->u32, &left);
        }
        TRY(count_keys(fitter, worker, &own->counter, left.wide, left.nwide, error));
    }
    return CTR_OK;
}

static size_t start_of(const struct fitter *fitter, const struct slice *slice, uint32_t column,
                       size_t row)
{
    return array_value_index(&slice->arrays[column], &fitter->plan->table.columns[column],
                             slice->first_row + row);
}

static size_t length_of(const struct fitter *fitter, const struct slice *slice, uint32_t column,
                        size_t row)
{
    return start_of(fitter, slice, column, row + 1) - start_of(fitter, slice, column, row);
}

/* For order=first-seen: lists each value's place, as PLACE_ROW_SHIFT describes it. The values of
 * earlier columns that share the vocabulary come before it in the row. */
static enum ctr_status list_places(const struct fitter *fitter, const struct fitted_column *column,
                                   const struct slice *slice, uint64_t first_row,
                                   struct buffer *places, struct ctr_error *error)
{
    buffer_clear(places);
    if (column->previous == NO_COLUMN && !slice->arrays[column->column].offsets &&
        fitter->plan->columns[column->column].dim <= 1) {
        uint64_t *each = buffer_extend(places, slice->nrows * sizeof *each);
        for (size_t row = 0; each && row < slice->nrows; row++)
            each[row] = (first_row + row) << PLACE_ROW_SHIFT;
        return buffer_check(places, error);
    }
    for (size_t row = 0; row < slice->nrows; row++) {
        size_t before = 0, length = length_of(fitter, slice, column->column, row);
        for (uint32_t i = column->previous; i != NO_COLUMN; i = fitter->columns[i].previous)
            before += length_of(fitter, slice, fitter->columns[i].column, row);
        for (size_t i = 0; i < length; i++) {
            uint64_t place = (first_row + row) << PLACE_ROW_SHIFT |
                             MIN(before + i, ((size_t)1 << PLACE_ROW_SHIFT) - 1);
            buffer_append(places, &place, sizeof place);
        }
    }
    return buffer_check(places, error);
}

static enum ctr_status add_to_histogram(struct shared_histogram *shared, const double *numbers,
                                        size_t count, struct ctr_error *error)
{
    pthread_mutex_lock(&shared->lock);
    enum ctr_status status = histogram_add(&shared->histogram, numbers, count, error);
    pthread_mutex_unlock(&shared->lock);
    return status;
}

static enum ctr_status count_slice(const struct fitter *fitter, struct worker_counts *worker,
                                   const struct fitted_column *column, const struct slice *slice,
                                   const struct chunk *chunk, uint64_t first_row,
                                   struct ctr_error *error)
{
    size_t start = start_of(fitter, slice, column->column, 0);
    size_t count = start_of(fitter, slice, column->column, slice->nrows) - start;
    const void *values = slice->arrays[column->column].values;
    uint64_t nabsent =
        feeds_vocabulary(column) ? chunk_count_absent(chunk, slice, column->column) : 0;
    if (nabsent)
        worker->vocabularies[column->entry].nmissing_rows += nabsent;
    if (column->histogram != NO_NAME)
        return add_to_histogram(&fitter->histograms[column->histogram],
                                (const double *)values + start, count, error);
    if (!column->has_keys) {
        moments_add(&worker->moments[column->entry], (const double *)values + start, count);
        return CTR_OK;
    }
    struct vocabulary_counts *own = &worker->vocabularies[column->entry];
    const uint64_t *keys = (const uint64_t *)values + start;
    const uint32_t *nulls = chunk_null_values(chunk, column->column);
    if (own->counter.has_places)
        TRY(list_places(fitter, column, slice, first_row, &worker->places, error));
    if (nulls && fitter->plan->columns[column->column].keeps_nulls &&
        (nulls == chunk_absent_rows(chunk, column->column) ? nabsent
                                                           : bitmap_count(nulls, start, count))) {
        uint64_t *places = BUFFER_ITEMS(&worker->places, uint64_t);
        uint64_t *given = buffer_reserve(&worker->keys, count * sizeof *given);
        if (!given)
            return FAIL_NO_MEMORY(error);
        if (own->counter.has_places)
            bitmap_drop_set(nulls, start, count, places, places);
        count = bitmap_drop_set(nulls, start, count, keys, given);
        keys = given;
    }
    return own->counter.has_places || own->counter.has_texts
               ? count_keys(fitter, worker, &own->counter, keys, count, error)
               : count_numbers(fitter, worker, own, keys, count, error);
}

enum ctr_status fitter_count(struct fitter *fitter, size_t worker_index, const struct slice *slices,
                             struct chunk *const *chunks, size_t nslices, uint64_t first_row,
                             struct ctr_error *error)
{
    assert(worker_index < fitter->nworkers);
    struct worker_counts *worker = &fitter->workers[worker_index];
    enum ctr_status status = worker->failure.status;
    for (size_t column = 0; status == CTR_OK && column < fitter->ncolumns; column++) {
        uint64_t row = first_row;
        for (size_t i = 0; status == CTR_OK && i < nslices; row += slices[i++].nrows)
            status = count_slice(fitter, worker, &fitter->columns[column], &slices[i], chunks[i],
                                 row, &worker->failure);
    }
    if (status != CTR_OK)
        *error = worker->failure;
    return status;
}

void fitter_total(struct fitter *fitter, uint64_t nrows)
{
    struct fitted *fitted = fitter->fitted;
    size_t held_nbytes = 0;
    fitted->nrows = nrows;
    for (size_t i = 0; i < fitter->ncolumns; i++)
        if (feeds_vocabulary(&fitter->columns[i]))
            fitted_vocabulary(fitted, fitter->columns[i].entry)->nrows += nrows;
    for (struct worker_counts *worker = fitter->workers;
         worker < fitter->workers + fitter->nworkers; worker++) {
        held_nbytes += worker->held_nbytes;
        for (size_t i = 0; i < fitted_nscaled(fitted); i++)
            moments_merge(fitted_moments(fitted, i), &worker->moments[i]);
        for (size_t i = 0; i < fitted_nvocabularies(fitted); i++) {
            fitted_vocabulary(fitted, i)->nmissing_rows += worker->vocabularies[i].nmissing_rows;
            fitted_vocabulary(fitted, i)->has_words |= worker->vocabularies[i].counter.has_words;
        }
    }
    /* Tables may stay in memory if they take at most a third of it, since turning them into runs
     * takes as much again. The rest is divided among the vocabularies that are numbered at once. */
    fitter->is_tight = held_nbytes > fitter->room.memory_nbytes / 3;
    fitter->room.memory_nbytes -= fitter->is_tight ? 0 : 2 * held_nbytes;
    fitter->room.memory_nbytes /= CLAMP(fitted_nvocabularies(fitted), 1, fitter->nworkers);
}

enum ctr_status fitter_find_bounds(struct fitter *fitter, struct ctr_error *error)
{
    for (size_t i = 0; i < fitted_nbinned(fitter->fitted); i++)
        TRY(quantiles_conclude(fitter->fitted, i, &fitter->histograms[i].histogram, &fitter->room,
                               error));
    return CTR_OK;
}

enum ctr_status fitter_make_room(void *context, size_t worker_index, struct ctr_error *error)
{
    const struct fitter *fitter = context;
    struct worker_counts *worker = &fitter->workers[worker_index];
    for (size_t i = 0; fitter->is_tight && i < fitted_nvocabularies(fitter->fitted); i++)
        TRY(spill_counts(worker, &worker->vocabularies[i], error));
    return CTR_OK;
}

static enum ctr_status collect_runs(const struct fitter *fitter, size_t vocabulary,
                                    struct buffer *runs, struct ctr_error *error)
{
    uint32_t binned = fitted_quantiles_behind(fitter->fitted, vocabulary);
    if (binned != NO_NAME)
        return quantiles_count_bins(fitted_quantiles(fitter->fitted, binned),
                                    &fitter->histograms[binned].histogram, runs, error);
    for (size_t i = 0; i < fitter->nworkers; i++) {
        struct vocabulary_counts *own = &fitter->workers[i].vocabularies[vocabulary];
        /* Spilled runs own no memory, so they can simply be copied. */
        buffer_append_span(runs, buffer_span(&own->runs));
        TRY(buffer_check(runs, error));
        TRY(u32_empty(&own->u32, NULL, runs, error));
        TRY(counter_empty(&own->counter, NULL, runs, error));
    }
    return CTR_OK;
}

enum ctr_status fitter_number(void *context, size_t vocabulary, struct ctr_error *error)
{
    const struct fitter *fitter = context;
    struct u32_totals totals = {0};
    struct buffer runs = {0};
    struct vocabulary *numbered = fitted_vocabulary(fitter->fitted, vocabulary);
    /* A given one that this run has not read is that of the directory which gave the rules. */
    const struct fitted *parent = !numbered->is_given    ? fitter->parent
                                  : numbered->given_path ? NULL
                                                         : fitter->plan->schema->request.fitted;
    bool has_others = parent || numbered->is_given ||
                      fitted_quantiles_behind(fitter->fitted, vocabulary) != NO_NAME;
    for (size_t i = 0; i < fitter->nworkers; i++) {
        const struct vocabulary_counts *own = &fitter->workers[i].vocabularies[vocabulary];
        u32_totals_add(&totals, &own->u32);
        has_others |= own->runs.nbytes || own->counter.nused;
    }
    /* If the u32 counters hold everything, reading them directly is faster than merging runs. */
    bool needs_runs = has_others || !u32_totals_fit(&totals);
    enum ctr_status status = needs_runs ? collect_runs(fitter, vocabulary, &runs, error) : CTR_OK;
    if (status == CTR_OK)
        status = numbering_run(numbered, vocabulary, &runs, needs_runs ? NULL : &totals, parent,
                               &fitter->room, error);
    runs_free(&runs);
    u32_totals_free(&totals);
    for (size_t i = 0; i < fitter->nworkers; i++)
        u32_free(&fitter->workers[i].vocabularies[vocabulary].u32);
    return status;
}

void fitter_close(struct fitter *fitter)
{
    for (size_t worker_index = 0; worker_index < fitter->nworkers; worker_index++) {
        struct worker_counts *worker = &fitter->workers[worker_index];
        for (size_t i = 0; worker->vocabularies && i < fitted_nvocabularies(fitter->fitted); i++) {
            u32_free(&worker->vocabularies[i].u32);
            counter_free(&worker->vocabularies[i].counter);
            runs_free(&worker->vocabularies[i].runs);
        }
        memory_free(worker->vocabularies);
        memory_free(worker->moments);
        spill_close(&worker->spill);
        buffer_free(&worker->places);
        buffer_free(&worker->keys);
    }
    for (size_t i = 0; fitter->histograms && i < fitted_nbinned(fitter->fitted); i++) {
        pthread_mutex_destroy(&fitter->histograms[i].lock);
        histogram_free(&fitter->histograms[i].histogram);
    }
    memory_free(fitter->histograms);
    memory_free(fitter->workers);
    memory_free(fitter->columns);
    *fitter = (struct fitter){0};
}
