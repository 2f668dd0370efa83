/* Decides from what an output directory holds whether to start, resume, replace or refuse, and
 * takes it through a run. */
#include "io/output_dir/output_dir.h"

#include <errno.h>
#include <unistd.h>

#include "base/system/clock.h"
#include "base/system/write.h"
#include "io/destination.h"
#include "io/output_dir/sweep.h"
#include "io/sink.h"

static const struct dataset *dataset_of(const struct output_dir *dir)
{
    return &dir->engine->dataset;
}

static bool is_sliced(const struct output_dir *dir)
{
    return dataset_of(dir)->options.nslices != 0;
}

static bool forces(const struct output_dir *dir)
{
    return dir->settings->output.force && !dir->has_joined;
}

static bool resumes(const struct output_dir *dir)
{
    return dir->settings->resumes || dir->has_joined;
}

/* Checks that the directory, or else its nearest existing ancestor, is writable. A fit may take
 * hours, so this cannot wait for the first part. */
static enum ctr_status check_path(const struct site *site, struct ctr_error *error)
{
    struct stat about;
    if (strlen(site->dir) > MAX_DIR_NBYTES)
        return destination_fail(error, site->dir, "create", ENAMETOOLONG);
    struct path path = site_path(site, "%s", "");
    int code;
    while ((code = write_inspect(path.text[0] ? path.text : ".", true, &about)) == ENOENT &&
           path.text[0]) {
        size_t nbytes = strlen(path.text) - 1;
        while (nbytes && path.text[nbytes - 1] != '/')
            nbytes--;
        path.text[nbytes] = '\0';
    }
    if (code == ENOTDIR) {
        error_set(error, CTR_BAD_USAGE, 0, "%s: a file stands where this directory must go",
                  site->dir);
        return error_remedy(error, "move it away, or choose another name");
    }
    if (!code)
        code = write_check_dir(path.text[0] ? path.text : ".");
    return code ? destination_fail(error, site->dir, "write", code) : CTR_OK;
}

static enum ctr_status refuse_if_no_dir(const struct site *site, const char *name,
                                        struct ctr_error *error)
{
    struct path path = site_path(site, "%s", name);
    enum site_thing thing;
    TRY(site_look(path.text, &thing, error));
    return thing == SITE_NOTHING || thing == SITE_DIR ? CTR_OK
                                                      : site_refuse_non_dir(path.text, error);
}

enum ctr_status output_dir_open(struct output_dir *dir, struct ctr_error *error)
{
    const struct dataset *dataset = dataset_of(dir);
    dir->site = (struct site){.dir = dir->settings->output.path,
                              .slice = dataset->options.slice,
                              .is_durable = dir->settings->output.sync == OUTPUT_SYNC_FSYNC};
    if (dir->settings->resumes && !inputs_can_be_read_again(dataset->inputs)) {
        error_set(error, CTR_BAD_USAGE, 0,
                  "--resume cannot tell whether stdin or a pipe gives the same rows as before");
        return error_remedy(error, "name the files, with --open-with if a command must read them");
    }
    TRY(check_path(&dir->site, error));
    TRY(refuse_if_no_dir(&dir->site, STATE_DIR, error));
    for (size_t i = 0; i < dir->settings->partitioning.nsplits; i++)
        TRY(refuse_if_no_dir(&dir->site, dir->settings->partitioning.splits[i].name, error));
    TRY(parts_check_count(&dir->settings->partitioning, 1, error));
    TRY(output_dir_drop_own_inputs(dir, error));
    return names_open(&dir->names, dataset, &dir->settings->partitioning, error);
}

static enum ctr_status refuse_busy(const struct output_dir *dir, const char *writer,
                                   const char *remedy, struct ctr_error *error)
{
    error_set(error, CTR_BAD_USAGE, 0, "%s is being written by %s", dir->site.dir, writer);
    return error_remedy(error, "%s", remedy);
}

/* Only a slice can say how the jobs differ: otherwise the stored job may be an old one that the
 * running job is about to replace. */
static enum ctr_status refuse_other_writer(struct output_dir *dir, struct ctr_error *error)
{
    if (is_sliced(dir)) {
        TRY(fingerprint_load(&dir->fingerprint, &dir->site, error));
        if (dir->fingerprint.stored &&
            fingerprint_compare(&dir->fingerprint, &dir->site, error) != CTR_OK)
            return error_remedy(error, "that job is still running; give all its slices the same "
                                       "inputs and options, or choose another directory");
    }
    return refuse_busy(dir, "another job, with other inputs or options",
                       "wait until it has ended, or choose another directory", error);
}

/* Two runs that read a pipe are two jobs, however alike their options. */
static uint64_t job_key(const struct output_dir *dir)
{
    uint64_t key = fingerprint_key(&dir->fingerprint);
    if (is_sliced(dir) || inputs_can_be_read_again(dataset_of(dir)->inputs))
        return key;
    const double process[] = {getpid(), clock_seconds()};
    return default_hash->of(span_at((const char *)process, sizeof process), key);
}

/* Called as soon as another process might be writing here, or else just before the first change. */
static enum ctr_status claim_dir(struct output_dir *dir, struct ctr_error *error)
{
    const struct site *site = &dir->site;
    enum site_thing thing;
    bool is_refused;
    if (dir->claim.is_taken)
        return CTR_OK;
    TRY(site_look(site->dir, &thing, error));
    dir->made_dir |= thing == SITE_NOTHING;
    TRY(claim_take(&dir->claim, site, job_key(dir), &is_refused, error));
    if (is_refused)
        return refuse_other_writer(dir, error);
    if (!is_sliced(dir) && !forces(dir) && !resumes(dir) && claim_is_shared(&dir->claim))
        return refuse_busy(dir, "another run of the same job",
                           "wait until it has ended, or add --resume to join it", error);
    return sink_check_renames(site->dir, site_path(site, STATE_DIR "/").text, RENAMING_OVER_FILE,
                              error);
}

/* What a look at the directory found, beside its job and its journal. */
struct findings {
    bool has_other_names; /* besides the state directory and temporary files */
    bool has_success, has_manifest, has_journal, has_fit;
};

static enum ctr_status look_at_names(const struct site *site, struct findings *found,
                                     struct ctr_error *error)
{
    struct buffer names = {0};
    enum ctr_status status = site_list(site->dir, &names, error);
    for (struct span rest = buffer_span(&names), name; site_next_name(&rest, &name);) {
        found->has_other_names |= !span_is(name, STATE_DIR) && !temporary_has_name(name);
        found->has_fit |= span_is(name, FITTED_DIR);
        found->has_success |= span_is(name, SUCCESS_NAME);
        found->has_manifest |= span_is(name, MANIFEST_NAME);
    }
    buffer_free(&names);
    return status;
}

/* job.json is written before anything else. So if it is still missing after the journals were read,
 * they cannot belong to another slice that is just starting. */
static enum ctr_status load(struct output_dir *dir, struct ctr_error *error)
{
    struct site *site = &dir->site;
    TRY(fingerprint_load(&dir->fingerprint, site, error));
    site->job = dir->fingerprint.stored_id;
    if (!is_sliced(dir) || !dir->fingerprint.stored) {
        TRY(journal_load_all(&dir->journal, site, error));
        if (is_sliced(dir))
            TRY(fingerprint_load(&dir->fingerprint, site, error));
    }
    if (!is_sliced(dir) || !dir->fingerprint.stored)
        return CTR_OK;
    site->job = dir->fingerprint.stored_id;
    journal_free(&dir->journal);
    return journal_load_slice(&dir->journal, site, site->slice, error);
}

static enum ctr_status check_manifest(const struct site *site, struct ctr_error *error)
{
    struct journal listed = {0};
    enum ctr_status status = journal_load_manifest(&listed, site, error);
    journal_free(&listed);
    return status;
}

static enum ctr_status refuse_taken(const struct output_dir *dir, const struct findings *found,
                                    struct ctr_error *error)
{
    bool is_unfinished =
        !found->has_success && site_glance(site_path(&dir->site, JOB_NAME).text) != SITE_NOTHING;
    error_set(error, CTR_BAD_USAGE, 0, "%s: the output already exists, and %s", dir->site.dir,
              is_unfinished ? "is unfinished" : "is not empty");
    return error_remedy(error, "add --resume to keep its finished parts, or --force to replace "
                               "what ctrbatch wrote there; other files stay");
}

static enum ctr_status advise_on_other_job(const struct output_dir *dir, struct ctr_error *error)
{
    if (error->status != CTR_BAD_USAGE)
        return error->status;
    if (is_sliced(dir))
        return error_remedy(error, "give all slices the same inputs and options; for a new job, "
                                   "remove the directory first, or choose another");
    return error_remedy(error, "give the same inputs and options, or add --force to start afresh");
}

static enum ctr_status decide_without_job(struct output_dir *dir, const struct findings *found,
                                          struct ctr_error *error)
{
    bool force = forces(dir);
    if (!force && !resumes(dir) && (found->has_other_names || found->has_journal))
        return refuse_taken(dir, found, error);
    TRY(journal_load_manifest(&dir->journal, &dir->site, error));
    dir->replaces = found->has_journal || found->has_manifest;
    if (found->has_success && !dir->replaces) {
        error_set(error, CTR_BAD_USAGE, 0, "%s" SUCCESS_NAME " is of another program's output",
                  dir->site.dir);
        return error_remedy(error, "remove that output yourself, or choose another directory");
    }
    /* Journals with no job are what a replacement leaves if it is killed. */
    if (!dir->replaces || (!is_sliced(dir) && (force || found->has_journal)))
        return CTR_OK;
    return FAIL(error, CTR_BAD_USAGE, "%s holds a job whose fingerprint, " JOB_NAME ", is missing",
                dir->site.dir);
}

static enum ctr_status decide_with_job(struct output_dir *dir, const struct findings *found,
                                       struct ctr_error *error)
{
    const struct site *site = &dir->site;
    enum ctr_status status = fingerprint_compare(&dir->fingerprint, site, error);
    dir->has_joined |= status == CTR_OK && !is_sliced(dir) && claim_is_shared(&dir->claim);
    bool force = forces(dir);
    if (status != CTR_OK && (status != CTR_BAD_USAGE || !force || is_sliced(dir)))
        return status;
    if (!force && !resumes(dir) && found->has_journal) {
        error_set(error, CTR_BAD_USAGE, 0, "%s already has parts of this slice", site->dir);
        return error_remedy(error, "add --resume to keep them, or --force to write them again");
    }
    dir->replaces = status != CTR_OK || (force && !resumes(dir));
    if (dir->replaces && !is_sliced(dir))
        return journal_load_manifest(&dir->journal, site, error);
    dir->needs_scan = dir->fingerprint.was_scanned;
    if (!dir->replaces && dir->journal.nrecords)
        TRY(journal_check_entries(&dir->journal, site, &dir->is_finished, error));
    return check_manifest(site, error);
}

static enum ctr_status inspect_fit(struct output_dir *dir, const struct findings *found,
                                   struct ctr_error *error)
{
    const struct dataset *dataset = dataset_of(dir);
    struct digest stored = dir->fingerprint.stored_fit;
    dir->owns_fit = digest_is_set(stored) || dir->journal.lists_fit;
    if (!dataset->schema.needs_fitting)
        return CTR_OK;
    if (found->has_fit && !dir->owns_fit)
        return site_refuse_foreign(site_path(&dir->site, FITTED_DIR).text, error);
    if (found->has_fit && (is_sliced(dir) || !dir->replaces))
        TRY(kept_fit_reuse(&dir->fit, &dir->site, stored, error));
    dir->is_finished &= digest_is_set(dir->fit.digest);
    return CTR_OK;
}

enum ctr_status output_dir_inspect(struct output_dir *dir, struct ctr_error *error)
{
    const struct site *site = &dir->site;
    struct findings found = {0};
    journal_free(&dir->journal);
    dir->replaces = dir->is_finished = dir->needs_scan = false;
    if (!dir->fingerprint.own)
        TRY(fingerprint_describe(&dir->fingerprint, dataset_of(dir), dir->format, dir->settings,
                                 error));
    enum site_thing state, job;
    TRY(site_look(site_path(site, STATE_DIR).text, &state, error));
    if (state == SITE_DIR)
        TRY(claim_dir(dir, error));
    TRY(look_at_names(site, &found, error));
    TRY(site_look(site_path(site, JOB_NAME).text, &job, error));
    if (!is_sliced(dir) && !forces(dir) && !resumes(dir) &&
        (found.has_other_names || job != SITE_NOTHING))
        return refuse_taken(dir, &found, error);
    TRY(load(dir, error));
    found.has_journal = dir->journal.nfiles != 0;
    enum ctr_status status =
        (dir->fingerprint.stored ? decide_with_job : decide_without_job)(dir, &found, error);
    if (status != CTR_OK)
        return error->remedy[0] ? status : advise_on_other_job(dir, error);
    if (dir->replaces && !is_sliced(dir) && claim_is_shared(&dir->claim))
        return refuse_busy(dir, "another run",
                           "wait until it has ended, or choose another directory", error);
    /* Another slice may have made the state directory since the look above. */
    if (dir->fingerprint.stored)
        TRY(claim_dir(dir, error));
    return inspect_fit(dir, &found, error);
}

enum ctr_status output_dir_fit(struct output_dir *dir, struct ctr_error *error)
{
    if (!digest_is_set(dir->fit.digest)) {
        TRY(claim_dir(dir, error));
        if (!is_sliced(dir) && !claim_is_shared(&dir->claim))
            sweep_temporaries(&dir->site, site_path(&dir->site, STATE_DIR "/").text);
        TRY(kept_fit_make(&dir->fit, &dir->site, dir->engine, &dir->settings->partitioning, error));
    }
    return dataset_use_fit(&dir->engine->dataset, &dir->fit.fitted, error);
}

static enum ctr_status guard(const struct output_dir *dir, const char *name,
                             struct ctr_error *error)
{
    return dir->guard.check(dir->guard.context, site_path(&dir->site, "%s", name).text, error);
}

/* Removes the fit first, while job.json still proves that it is ctrbatch's. */
static enum ctr_status remove_job(struct output_dir *dir, struct ctr_error *error)
{
    if (dir->owns_fit) {
        TRY(kept_fit_visit_files(&dir->site, dir->guard, error));
        TRY(sweep_success(&dir->site, error));
        TRY(kept_fit_remove(&dir->site, error));
        dir->owns_fit = false;
    }
    fingerprint_forget_stored(&dir->fingerprint);
    return sweep_job(&dir->site, &dir->journal, error);
}

static enum ctr_status remove_old(struct output_dir *dir, struct ctr_error *error)
{
    journal_close(&dir->journal);
    for (size_t i = 0; i < journal_count(&dir->journal); i++)
        TRY(guard(dir, journal_at(&dir->journal, i)->path, error));
    if (!is_sliced(dir)) {
        TRY(remove_job(dir, error));
    } else if (dir->journal.nfiles) {
        TRY(sweep_slice(&dir->site, &dir->journal, error));
    }
    journal_free(&dir->journal);
    dir->replaces = false;
    return CTR_OK;
}

static enum ctr_status prepare(struct output_dir *dir, struct ctr_error *error)
{
    struct site *site = &dir->site;
    const struct partitioning *partitioning = &dir->settings->partitioning;
    bool are_intact = true;
    TRY(site_make_work_dir(site, error));
    TRY(site_sync(site, "", error));
    if (dir->made_dir)
        TRY(site_sync(site, "..", error));
    if (fingerprint_settle(&dir->fingerprint, site, dataset_of(dir), dir->engine->has_scanned_all,
                           dir->fit.digest, error) != CTR_OK)
        return advise_on_other_job(dir, error);
    dir->made_job |= !dir->fingerprint.stored;
    TRY(claim_verify(&dir->claim, site, error));
    TRY(kept_fit_place(&dir->fit, site, dir->guard, error));
    dir->owns_fit = digest_is_set(dir->fit.digest);
    /* Remove _SUCCESS only if parts need repair. A duplicate run of a finished slice might be
     * killed before it put _SUCCESS back. */
    if (dir->journal.nrecords)
        TRY(journal_check_entries(&dir->journal, site, &are_intact, error));
    if (!are_intact) {
        TRY(sweep_success(site, error));
        TRY(site_remove(site_path(site, MANIFEST_NAME).text, error));
    }
    /* With --slice, temporary files may belong to a duplicate run of the same slice, so they
     * stay. */
    if (!is_sliced(dir) && !claim_is_shared(&dir->claim))
        sweep_temporaries(site, site_work_dir(site, site->slice).text);
    for (size_t i = 0; i < partitioning->nsplits; i++)
        TRY(site_make_own_dir(site_path(site, "%s", partitioning->splits[i].name).text, error));
    return CTR_OK;
}

enum ctr_status output_dir_begin(struct output_dir *dir, struct pass_spec *spec,
                                 struct ctr_error *error)
{
    assert(dir->fingerprint.own && !dir->parts.site);
    const struct ctr_reader_options *options = &dataset_of(dir)->options;
    const struct partitioning *partitioning = &dir->settings->partitioning;
    dir->parts = (struct parts){
        .site = &dir->site,
        .names = &dir->names,
        .journal = &dir->journal,
        .claim = &dir->claim,
        .lanes = &dir->engine->lanes,
        .guard = dir->guard,
        .options = dir->settings->output,
        .is_sliced = is_sliced(dir),
        /* Readers fail on an empty text file, or take wrong types from it. */
        .omits_empty = is_sliced(dir) && !partitioning->is_per_file && !partitioning->nshards &&
                       !output_names_its_columns(dir->format),
    };
    TRY(names_use_encoder(&dir->names, spec->encoder, error));
    TRY(parts_check_count(partitioning, dir->names.nfiles, error));
    TRY(guard(dir, MANIFEST_NAME, error));
    TRY(guard(dir, SUCCESS_NAME, error));
    TRY(parts_check_names(&dir->parts, error));
    TRY(claim_dir(dir, error));
    if (dir->replaces)
        TRY(remove_old(dir, error));
    TRY(prepare(dir, error));
    /* An error budget, --skip and --limit all count over the inputs that came before. */
    bool may_pass_inputs = !dir->needs_all_rows && options->on_error == CTR_ON_ERROR_STOP &&
                           !options->nskipped_rows && !options->has_limit;
    return parts_attach(&dir->parts, spec, may_pass_inputs, error);
}

void output_dir_drop_pass(struct output_dir *dir)
{
    parts_free(&dir->parts);
}

bool output_dir_can_start_over(const struct output_dir *dir)
{
    return !is_sliced(dir) && !dir->owns_fit && !claim_is_shared(&dir->claim);
}

enum ctr_status output_dir_start_over(struct output_dir *dir, struct ctr_error *error)
{
    TRY(claim_verify(&dir->claim, &dir->site, error));
    return remove_old(dir, error);
}

bool output_dir_was_overtaken(struct output_dir *dir, const struct ctr_error *error)
{
    const struct site *site = &dir->site;
    struct ctr_error ignored;
    if (!site_was_swept(error) || !inputs_can_be_read_again(dataset_of(dir)->inputs) ||
        site_glance(site_record(site, site->slice).text) == SITE_NOTHING)
        return false;
    if (dir->settings->resumes && is_sliced(dir))
        return true;
    dir->has_joined = site_glance(site_work_dir(site, site->slice).text) == SITE_NOTHING &&
                      claim_verify(&dir->claim, site, &ignored) == CTR_OK;
    return dir->has_joined;
}

enum ctr_status output_dir_end(struct output_dir *dir, struct ctr_error *error)
{
    assert(dir->parts.site && dir->claim.is_taken);
    struct buffer columns = {0};
    dir->counts = pass_counts(&dir->engine->pass);
    manifest_add_counts(&dir->counts, &dir->parts.kept_counts);
    buffer_clear(&dir->outputs);
    TRY(parts_list(&dir->parts, &dir->outputs, error));
    manifest_append_columns(&columns, &dataset_of(dir)->plan.table, NULL);
    struct manifest manifest = {
        .format = dataset_of(dir)->dialect.format->name,
        .counts = dir->counts,
        .columns = buffer_span(&columns),
        .outputs = BUFFER_ITEMS(&dir->outputs, struct output_entry),
        .noutputs = BUFFER_COUNT(&dir->outputs, struct output_entry),
    };
    enum ctr_status status = buffer_check(&columns, error);
    if (status == CTR_OK)
        status = claim_verify(&dir->claim, &dir->site, error);
    if (status == CTR_OK)
        status = journal_write_record(&dir->journal, &dir->site, &manifest, error);
    buffer_free(&columns);
    dir->is_finished = status == CTR_OK;
    return status;
}

/* Undoes a job that wrote no part. A slice never does, since others may have joined its job. */
static void take_back_job(struct output_dir *dir)
{
    const struct site *site = &dir->site;
    const struct partitioning *partitioning = &dir->settings->partitioning;
    struct ctr_error ignored;
    if (is_sliced(dir) || dir->is_finished || journal_count(&dir->journal) ||
        claim_is_shared(&dir->claim) || claim_verify(&dir->claim, site, &ignored) != CTR_OK ||
        remove_job(dir, &ignored) != CTR_OK)
        return;
    for (size_t i = 0; i < partitioning->nsplits; i++)
        write_remove_empty_dir(site_path(site, "%s", partitioning->splits[i].name).text);
}

static void leave(struct output_dir *dir)
{
    const struct site *site = &dir->site;
    bool is_alone = dir->claim.is_taken && !claim_is_shared(&dir->claim);
    if (dir->made_job)
        take_back_job(dir);
    if (is_alone && dir->is_complete)
        sweep_temporaries(site, site_path(site, STATE_DIR "/").text);
    if (is_alone && !is_sliced(dir))
        write_remove_empty_dir(site_work_dir(site, site->slice).text);
    claim_release(&dir->claim, site);
    if (is_alone || dir->made_dir)
        write_remove_empty_dir(site_path(site, STATE_DIR).text);
    if (dir->made_dir)
        write_remove_empty_dir(site->dir);
}

void output_dir_close(struct output_dir *dir)
{
    parts_free(&dir->parts);
    journal_close(&dir->journal);
    kept_fit_free(&dir->fit);
    leave(dir);
    journal_free(&dir->journal);
    fingerprint_free(&dir->fingerprint);
    names_free(&dir->names);
    buffer_free(&dir->outputs);
}
