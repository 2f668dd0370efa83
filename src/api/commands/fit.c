/* `ctrbatch fit`: learns vocabularies and scaling parameters from the input, or merges or extends
 * earlier fits, and stores the result in a directory for --fitted. */
#include "api/commands/commands.h"
#include "engine/consumers/fitting.h"
#include "fit/growth.h"
#include "io/destination.h"
#include "io/listing/name_list.h"

struct fit {
    struct ctr_job *job;
    struct new_fitted_dir dir;
    struct fitted fitted;
    struct joiner joiner;
    const struct fitted *parent; /* that --extend names; or NULL */
    struct fitted loaded_parent; /* for a merge, which has no dataset to hold it */
    struct buffer rules, parent_rules, parent_schema, summary;
    struct buffer parts; /* of const char *: the directories to merge */
    struct arena part_names;
    struct ctr_error *error; /* for add_part, whose signature has none */
};

static uint64_t count_ids(const struct fitted *fitted)
{
    uint64_t nids = 0;
    for (size_t i = 0; i < fitted_nvocabularies(fitted); i++)
        nids += fitted_vocabulary(fitted, i)->size;
    return nids;
}

static void warn_of_empty_fit(const struct fit *fit, const struct fitted *fitted)
{
    const struct ctr_listener *listener = job_listener(fit->job);
    if (!fitted->nrows)
        listener_tell(listener, CTR_LEVEL_WARNING,
                      "no row was fitted, so every value will be unknown");
    for (size_t i = 0; fitted->nrows && i < fitted_nscaled(fitted); i++)
        if (!fitted_moments(fitted, i)->count)
            listener_tell(listener, CTR_LEVEL_WARNING,
                          "column %s had no number to fit, and will pass unscaled",
                          name_table_at(&fitted->scaled_names, i).at);
    for (size_t i = 0; fitted->nrows && i < fitted_nbinned(fitted); i++)
        if (!fitted_quantiles(fitted, i)->counts.nbytes)
            listener_tell(listener, CTR_LEVEL_WARNING,
                          "column %s had no number to fit, and has only the bound 0",
                          name_table_at(&fitted->binned_names, i).at);
}

static void summarize(struct fit *fit, const struct fitted *fitted)
{
    const struct ctr_job *job = fit->job;
    size_t nvocabularies = fitted_nvocabularies(fitted), nscaled = fitted_nscaled(fitted);
    const struct fitted *parent = fitted->awaited_id ? NULL : fit->parent;
    uint64_t nids = count_ids(fitted), nrows = fitted->nrows - (parent ? parent->nrows : 0);
    buffer_printf(&fit->summary, ": %s row%s", text_show_count(nrows).text, text_plural(nrows));
    const struct partitioning *partitioning = &fit->job->settings.partitioning;
    if (partitioning->nsplits)
        buffer_printf(&fit->summary, " of the split %s",
                      partitioning->splits[partitioning->training].name);
    if (parent)
        buffer_printf(&fit->summary, " (%s in all)", text_show_count(fitted->nrows).text);
    if (nvocabularies)
        buffer_printf(&fit->summary, ", %zu vocabular%s of %s ids", nvocabularies,
                      nvocabularies == 1 ? "y" : "ies", text_show_count(nids).text);
    if (nvocabularies && parent)
        buffer_printf(&fit->summary, " (%s new)", text_show_count(nids - count_ids(parent)).text);
    if (nscaled)
        buffer_printf(&fit->summary, ", %zu scaled column%s", nscaled, text_plural(nscaled));
    size_t nbinned = fitted_nbinned(fitted);
    if (nbinned)
        buffer_printf(&fit->summary, ", %zu binned column%s", nbinned, text_plural(nbinned));
    if (!job->settings.reader.nslices && !fitted->awaited_id) {
        warn_of_empty_fit(fit, fitted);
        growth_warn_of_full_tables(fitted, job_listener(job));
        growth_tell(fitted, parent, job_listener(job));
    }
    if (fitted->awaited_id)
        buffer_printf(&fit->summary, ", for --merge with --extend");
    if (parent && !nvocabularies)
        listener_tell(job_listener(job), CTR_LEVEL_WARNING,
                      "%s has no vocabulary to extend, and scales and bins do not change",
                      parent->path);
    if (!nvocabularies && !nscaled && !nbinned && !fit->parent)
        listener_tell(job_listener(job), CTR_LEVEL_WARNING,
                      "no rule has vocab, quantiles, minmax or zscore, so %s holds only the schema",
                      fit->dir.path);
    listener_tell(job_listener(job), CTR_LEVEL_NOTE, "%s; %.2f s", buffer_string(&fit->summary),
                  job_seconds(job));
}

/* `rules` are those of the new counts. Unless -c has amended them, the parent's texts are kept as
 * they are, so that its `rules` can still be fitted anew. */
static enum ctr_status commit_extension(struct fit *fit, struct fitted *grown,
                                        const struct buffer *rules, struct ctr_error *error)
{
    const struct ctr_listener *listener = job_listener(fit->job);
    TRY(fitted_dir_read_rules(fit->parent, false, &fit->parent_rules, error));
    TRY(fitted_dir_read_rules(fit->parent, true, &fit->parent_schema, error));
    bool is_amended = !joiner_rules_agree(rules, &fit->parent_rules) &&
                      !joiner_rules_agree(rules, &fit->parent_schema);
    fit->dir.schema = buffer_span(is_amended ? rules : &fit->parent_schema);
    TRY(growth_add_ancestry(grown, fit->parent, fit->dir.force, listener, error));
    TRY(growth_check_tables(grown, fit->parent, fit->dir.schema, listener, error));
    TRY(job_commit_rejects(fit->job, error));
    return fitted_dir_commit(&fit->dir, grown, buffer_span(is_amended ? rules : &fit->parent_rules),
                             error);
}

static enum ctr_status commit(struct fit *fit, struct fitted *fitted, const struct buffer *rules,
                              struct ctr_error *error)
{
    if (fit->parent && !fitted->awaited_id)
        return commit_extension(fit, fitted, rules, error);
    TRY(job_commit_rejects(fit->job, error));
    return fitted_dir_commit(&fit->dir, fitted, buffer_span(rules), error);
}

/* The input is read as --fitted would read it, but its values are counted. */
static enum ctr_status open_to_extend(struct fit *fit, struct ctr_error *error)
{
    struct ctr_reader_options *options = &fit->job->settings.reader;
    struct request *request = &fit->job->engine.dataset.request;
    if (options->schema_path || options->preset || options->slots || options->labels ||
        options->has_no_label || options->modulus || options->id_type || options->fill_empty) {
        error_set(error, CTR_BAD_USAGE, 0, "with --extend, the rules come from that directory");
        return error_remedy(error, "leave out the options about columns");
    }
    options->fitted_path = fit->job->settings.extended_path;
    TRY(job_open_input(fit->job, error));
    request->fitted.is_being_extended = true;
    fit->parent = &request->fitted;
    TRY(growth_check_amendments(&request->amendments, error));
    return fitted_dir_refuse_parts(&fit->dir, &options->fitted_path, 1, error);
}

static enum ctr_status fit_input(struct fit *fit, struct ctr_error *error)
{
    struct ctr_job *job = fit->job;
    const struct ctr_reader_options *options = &job->settings.reader;
    TRY(job->settings.extended_path ? open_to_extend(fit, error) : job_open_input(job, error));
    /* A slice keeps only its own counts. The parent's come in once, when the slices are merged. */
    struct fitting fitting = {&job->engine, &fit->dir, &fit->fitted,
                              .parent = options->nslices ? NULL : fit->parent};
    TRY(fitted_dir_begin(&fit->dir, error));
    TRY(engine_sample(&job->engine, (struct column_needs){.may_lack_groups = true},
                      &job->settings.partitioning, error));
    TRY(fitting_end(&fitting, job_pass(job, fitting_consumer(&fitting), error), error));
    fit->fitted.slice = options->slice;
    fit->fitted.nslices = options->nslices;
    fit->fitted.awaited_id = fit->parent && options->nslices ? fitted_id(fit->parent) : 0;
    if (fit->parent && !options->nrules)
        TRY(fitted_dir_read_rules(fit->parent, true, &fit->rules, error));
    else
        dataset_print_schema(&job->engine.dataset, SCHEMA_TO_STORE, &fit->rules);
    TRY(buffer_check(&fit->rules, error));
    TRY(commit(fit, &fit->fitted, &fit->rules, error));
    job_describe(job, &fit->summary);
    summarize(fit, &fit->fitted);
    return CTR_OK;
}

static enum ctr_status add_part(void *context, struct span name, uint64_t line)
{
    (void)line;
    struct fit *fit = context;
    const char *path = arena_copy_string(&fit->part_names, name);
    buffer_append(&fit->parts, (const void *)&path, sizeof path);
    return path ? buffer_check(&fit->parts, fit->error) : FAIL_NO_MEMORY(fit->error);
}

/* As with input files, the names in --file-list come before those on the command line. */
static enum ctr_status list_parts(struct fit *fit, struct ctr_error *error)
{
    const struct ctr_reader_options *options = &fit->job->settings.reader;
    fit->error = error;
    for (size_t i = 0; i < options->nlists; i++) {
        const char *path = options->lists[i], *name = strcmp(path, "-") == 0 ? "stdin" : path;
        size_t nbytes = fit->parts.nbytes;
        TRY(name_list_read(path, name, options->lists_are_nul_separated, add_part, fit, error));
        if (fit->parts.nbytes == nbytes) {
            error_set(error, CTR_BAD_USAGE, 0, "%s: this list of directories is empty", name);
            return error_remedy(error, "list one path a line, or check what made the list");
        }
    }
    for (size_t i = 0; i < options->npaths; i++)
        TRY(add_part(fit, span_of(options->paths[i]), 0));
    return CTR_OK;
}

static enum ctr_status join_dirs(struct fit *fit, struct ctr_error *error)
{
    const struct settings *settings = &fit->job->settings;
    const struct ctr_reader_options *options = &settings->reader;
    struct joiner *joiner = &fit->joiner;
    if (!(options->npaths || options->nlists) || settings->says_how_to_read ||
        options->nskipped_rows || options->has_limit || settings->has_on_error ||
        settings->partitioning.nsplits) {
        error_set(error, CTR_BAD_USAGE, 0,
                  "--merge takes fitted directories, and no option about input, columns or rows");
        return error_remedy(error, "write ctrbatch fit --merge DIR... -o DIR/");
    }
    TRY(list_parts(fit, error));
    const char *const *parts = BUFFER_ITEMS(&fit->parts, const char *const);
    size_t nparts = BUFFER_COUNT(&fit->parts, const char *);
    if (settings->extended_path) {
        TRY(fitted_dir_load(&fit->loaded_parent, settings->extended_path, error));
        TRY(fitted_dir_refuse_parts(&fit->dir, &settings->extended_path, 1, error));
        joiner->parent = fit->parent = &fit->loaded_parent;
    }
    TRY(joiner_open(joiner, parts, nparts, error));
    joiner_review_slices(joiner, job_listener(fit->job));
    TRY(fitted_dir_refuse_parts(&fit->dir, parts, nparts, error));
    TRY(fitted_dir_begin(&fit->dir, error));
    TRY(fitting_join(&fit->job->engine, joiner, options, &fit->dir, error));
    TRY(commit(fit, &joiner->joined, &joiner->rules, error));
    buffer_printf(&fit->summary, "%zu director%s", nparts, nparts == 1 ? "y" : "ies");
    summarize(fit, &joiner->joined);
    return CTR_OK;
}

enum ctr_status command_fit(struct ctr_job *job, struct ctr_error *error)
{
    struct settings *settings = &job->settings;
    const struct output_options *output = &settings->output;
    if (destination_is_stdout(output->path)) {
        error_set(error, CTR_BAD_USAGE, 0, "fit writes a directory");
        return error_remedy(error, "name it with -o DIR/");
    }
    if (settings->reader.fitted_path) {
        error_set(error, CTR_BAD_USAGE, 0, "--fitted does not apply to fit");
        return error_remedy(
            error, "to add to that fit, give --extend DIR; to fit its rules anew, -S DIR/rules");
    }
    struct fit fit = {.job = job,
                      .dir = {.path = output->path,
                              .force = output->force,
                              .is_durable = output->sync == OUTPUT_SYNC_FSYNC}};
    enum ctr_status status = (settings->merges ? join_dirs : fit_input)(&fit, error);
    fitted_free(&fit.fitted);
    joiner_close(&fit.joiner);
    fitted_dir_close(&fit.dir);
    fitted_free(&fit.loaded_parent);
    buffer_free(&fit.rules);
    buffer_free(&fit.parent_rules);
    buffer_free(&fit.parent_schema);
    buffer_free(&fit.summary);
    buffer_free(&fit.parts);
    arena_free(&fit.part_names);
    return status;
}
