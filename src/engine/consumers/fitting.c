/* The passes and the tasks of a fit. */
#include "engine/consumers/fitting.h"

#include "base/system/write.h"
#include "fit/growth.h"
#include "options/options.h"

enum { FITTING_BATCH_SIZE = 4096, SPARE_DESCRIPTORS = 16 };

/* A fit on the way gives one part in this many of --memory to what it keeps of compressed text. */
enum { KEPT_SHARE = 4 };

static struct spill_options room_for(const struct engine *engine,
                                     const struct ctr_reader_options *options,
                                     const struct new_fitted_dir *dir)
{
    return (struct spill_options){options->memory_nbytes, options->temp_dir,
                                  dir ? dir->temporary.path.bytes : NULL, dir ? dir->path : NULL,
                                  &engine->is_cancelled};
}

static enum ctr_status count_task(void *fitting, size_t worker, const struct batch_slices *batched,
                                  uint64_t first_row, struct ctr_error *error)
{
    return fitter_count(&((struct fitting *)fitting)->fitter, worker,
                        BUFFER_ITEMS(&batched->slices, const struct slice),
                        BUFFER_ITEMS(&batched->chunks, struct chunk *const),
                        batch_slices_count(batched), first_row, error);
}

static enum ctr_status begin(void *context, struct pass_spec *spec, struct ctr_error *error)
{
    struct fitting *fitting = context;
    struct spill_options room = room_for(fitting->engine, &spec->options, fitting->dir);
    fitter_close(&fitting->fitter);
    fitted_free(fitting->fitted);
    spec->keeps_validity = spec->is_fitting = true;
    return fitter_open(&fitting->fitter, &spec->dataset->plan, spec->options.nthreads, &room,
                       fitting->fitted, error);
}

struct consumer fitting_consumer(struct fitting *fitting)
{
    return (struct consumer){begin, count_task, .context = fitting};
}

enum ctr_status fitting_end(struct fitting *fitting, enum ctr_status status,
                            struct ctr_error *error)
{
    struct fitter *fitter = &fitting->fitter;
    struct ctr_pool *pool = fitting->engine->pool;
    fitter->parent = fitting->parent;
    if (status == CTR_OK) {
        fitter_total(fitter, pass_counts(&fitting->engine->pass).rows_batched);
        status = fitter_find_bounds(fitter, error);
    }
    if (status == CTR_OK)
        status = pool_for_each(pool, fitter->nworkers, fitter_make_room, fitter, error);
    if (status == CTR_OK)
        status =
            pool_for_each(pool, fitted_nvocabularies(fitter->fitted), fitter_number, fitter, error);
    fitter_close(fitter);
    return status;
}

/* If not, the fit may take rows from several files in turn, which are then decompressed at once. */
static bool depends_on_order(const struct plan *plan)
{
    for (const struct plan_column *at = plan->columns; at < plan->columns + plan->ncolumns; at++)
        if (at->unfitted && at->unfitted->vocabulary.options.is_first_seen)
            return true;
    return plan->group_key != NO_COLUMN;
}

enum ctr_status fitting_count_input(struct fitting *fitting,
                                    const struct partitioning *partitioning,
                                    struct ctr_error *error)
{
    struct pass_spec spec = pass_spec_of(&fitting->engine->dataset);
    struct inputs *inputs = &fitting->engine->inputs;
    size_t kept_nbytes = spec.options.memory_nbytes / KEPT_SHARE;
    TRY(inputs_copy_pipes(inputs, spec.options.temp_dir, error));
    if (!inputs_can_start_over(inputs)) {
        error_set(error, CTR_BAD_USAGE, 0,
                  "vocab, quantiles, minmax and zscore need a pass of their own, and this stream "
                  "cannot be read twice");
        return error_remedy(error, "fit these rules first, and then give the result as fitted");
    }
    /* A slice reads few of the files again, and a rank passes over lines without parsing them. */
    if (!spec.options.nslices)
        TRY(kept_blocks_begin(&fitting->engine->kept, inputs->list.nfiles, kept_nbytes,
                              spec.options.nranks > 1, error));
    spec.options.memory_nbytes -= kept_nbytes;
    /* Every rank, and a run that resumes, must find the same ids; so the fit sees all training
     * rows. What is wrong with them is told by the pass that follows. */
    spec.partitioning = *partitioning;
    options_select_all_rows(&spec.options, &spec.partitioning);
    if (!depends_on_order(&spec.dataset->plan))
        spec.options.interleave = spec.dataset->options.interleave;
    spec.options.batch_size = FITTING_BATCH_SIZE;
    spec.options.on_skipped = NULL;
    spec.options.listener.hear = NULL;
    spec.consumers[0] = fitting_consumer(fitting);
    enum ctr_status status = engine_run(fitting->engine, &spec, error);
    kept_blocks_stop(&fitting->engine->kept);
    TRY(fitting_end(fitting, status, error));
    growth_warn_of_full_tables(fitting->fitted, &spec.dataset->options.listener);
    return CTR_OK;
}

enum ctr_status fitting_if_needed(struct engine *engine, struct ctr_error *error)
{
    struct fitted fitted = {0};
    if (!engine->dataset.schema.needs_fitting)
        return CTR_OK;
    enum ctr_status status = fitting_count_input(&(struct fitting){engine, .fitted = &fitted},
                                                 &(struct partitioning){0}, error);
    if (status == CTR_OK)
        status = dataset_use_fit(&engine->dataset, &fitted, error);
    fitted_free(&fitted);
    return status;
}

enum ctr_status fitting_join(const struct engine *engine, struct joiner *joiner,
                             const struct ctr_reader_options *given,
                             const struct new_fitted_dir *dir, struct ctr_error *error)
{
    struct ctr_reader_options options;
    struct ctr_pool *pool;
    TRY(dataset_complete_options(&options, given, error));
    size_t nvocabularies = fitted_nvocabularies(&joiner->joined);
    size_t ndescriptors = joiner->nparts + SPARE_DESCRIPTORS;
    size_t nthreads = CLAMP(nvocabularies, 1, options.nthreads);
    size_t nallowed = write_allow_open_files(nthreads * ndescriptors);
    nthreads = CLAMP(nallowed / ndescriptors, 1, nthreads);
    joiner->room = room_for(engine, &options, dir);
    joiner->room.memory_nbytes /= nthreads;
    TRY(joiner_find_bounds(joiner, error));
    TRY(worker_pool_create(nthreads, &pool, error));
    enum ctr_status status = pool_for_each(pool, nvocabularies, joiner_number, joiner, error);
    ctr_pool_destroy(pool);
    return status;
}
