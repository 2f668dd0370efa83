/* Writes the parts of an output directory, and skips those that an earlier run finished. A part is
 * written under temporary names, entered in the journal, and only then renamed. Two processes that
 * write the same part write the same bytes, so either may replace the other's. */
#include "io/output_dir/parts.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/system/write.h"
#include "io/temporary.h"

enum {
    SPARE_NFILES = 64, /* for inputs, spills, reports and standard streams */
    MAX_BUFFERED_NPARTS = 64,
};

struct part {
    struct route route;
    struct output *output;
    uint64_t nrows, nbatches;
    bool is_kept, has_ended, is_omitted;
};

/* Another run of this slice may have entered the file since the journals were read. */
static enum ctr_status check_name(struct parts *parts, const char *name, struct ctr_error *error)
{
    struct path path = site_path(parts->site, "%s", name);
    TRY(parts->guard.check(parts->guard.context, path.text, error));
    enum site_thing thing = SITE_NOTHING;
    if (!journal_find(parts->journal, name))
        TRY(site_look(path.text, &thing, error));
    if (thing == SITE_NOTHING)
        return CTR_OK;
    TRY(journal_load_slice(parts->journal, parts->site, parts->site->slice, error));
    return journal_find(parts->journal, name) ? CTR_OK : site_refuse_foreign(path.text, error);
}

static enum ctr_status check_route(struct parts *parts, struct route route, struct ctr_error *error)
{
    for (size_t i = 0; i < parts->names->nfiles; i++)
        TRY(check_name(parts, names_file(parts->names, route, i).text, error));
    return CTR_OK;
}

/* How many parts --rows-per-file makes is not known yet, so any number may be needed. */
static enum ctr_status check_numbered(struct parts *parts, size_t split, struct ctr_error *error)
{
    const char *dir = names_split(parts->names, split);
    struct buffer names = {0};
    struct route route = {.split = split};
    enum ctr_status status =
        site_list(site_path(parts->site, "%s", dir ? dir : "").text, &names, error);
    for (struct span rest = buffer_span(&names), name;
         status == CTR_OK && site_next_name(&rest, &name);)
        if (names_number_of(parts->names, name, &route.part))
            status = check_route(parts, route, error);
    buffer_free(&names);
    return status;
}

enum ctr_status parts_check_names(struct parts *parts, struct ctr_error *error)
{
    assert(parts->names->encoder);
    const struct partitioning *partitioning = parts->names->partitioning;
    uint64_t nparts = MAX(partitioning->nshards, 1);
    /* A slice learns which inputs are its own only as it comes to them. */
    if (partitioning->is_per_file)
        nparts = parts->is_sliced ? 0 : BUFFER_COUNT(&parts->names->stems, const char *);
    for (size_t split = 0; split < names_nsplits(parts->names); split++) {
        for (uint64_t part = 0; part < nparts; part++)
            TRY(check_route(parts, (struct route){split, part}, error));
        if (partitioning->rows_per_file)
            TRY(check_numbered(parts, split, error));
    }
    return CTR_OK;
}

static uint64_t count_open_parts(const struct partitioning *partitioning)
{
    return CLAMP(partitioning->nshards, 1, UINT32_MAX) * MAX(partitioning->nsplits, 1);
}

enum ctr_status parts_check_count(const struct partitioning *partitioning, size_t nfiles_each,
                                  struct ctr_error *error)
{
    uint64_t nparts = count_open_parts(partitioning), nfiles = nparts * nfiles_each;
    /* --per-file may have any number of inputs open, so raise the limit as far as allowed. */
    size_t limit = MIN(write_allow_open_files(MAX_TEMPORARIES), MAX_TEMPORARIES);
    if (nparts == 1 || nfiles + SPARE_NFILES <= limit)
        return CTR_OK;
    error_set(error, CTR_BAD_USAGE, 0,
              "these parts are %" PRIu64 " files at once, and the limit on open files is %zu",
              nfiles, limit);
    if (nfiles + SPARE_NFILES > MAX_TEMPORARIES)
        return error_remedy(error, "ask for fewer --shards, or use --rows-per-file");
    return error_remedy(error, "raise it with ulimit -n %" PRIu64 ", or ask for fewer --shards",
                        nfiles + SPARE_NFILES);
}

static bool is_part_kept(void *context, struct route route)
{
    const struct parts *parts = context;
    for (size_t i = 0; i < parts->names->nfiles; i++)
        if (!name_table_count(&parts->kept_paths) ||
            name_table_find(&parts->kept_paths, span_of(names_file(parts->names, route, i).text)) ==
                NO_NAME)
            return false;
    return true;
}

static bool is_input_kept(void *context, size_t file_index)
{
    const struct parts *parts = context;
    return parts->is_input_kept[file_index];
}

/* NULL without memory. */
static struct part *find_part(struct parts *parts, struct route route)
{
    const uint64_t key[] = {route.split, route.part};
    if (!buffer_reserve(&parts->states, sizeof(struct part)))
        return NULL;
    uint32_t index = name_table_add(&parts->routes, span_at((const char *)key, sizeof key));
    if (index == NO_NAME)
        return NULL;
    if (index == BUFFER_COUNT(&parts->states, struct part)) {
        struct part part = {.route = route, .is_kept = is_part_kept(parts, route)};
        buffer_append(&parts->states, &part, sizeof part);
        parts->nkept_files += part.is_kept ? parts->names->nfiles : 0;
    }
    return BUFFER_ITEMS(&parts->states, struct part) + index;
}

/* Removes a link in a part's place, or the part would be written to its target. */
static enum ctr_status clear_way(const struct parts *parts, const char *name,
                                 struct ctr_error *error)
{
    struct path path = site_path(parts->site, "%s", name);
    enum site_thing thing;
    TRY(site_look(path.text, &thing, error));
    if (thing == SITE_NOTHING || thing == SITE_FILE)
        return CTR_OK;
    return site_remove(path.text, error);
}

static enum ctr_status open_part(struct parts *parts, struct part *part, struct ctr_error *error)
{
    const struct part_names *names = parts->names;
    struct path path = site_path(parts->site, "%s", names_output(names, part->route).text);
    struct output_options options = parts->options;
    options.path = path.text;
    TRY(claim_verify(parts->claim, parts->site, error));
    TRY(check_route(parts, part->route, error));
    for (size_t i = 0; i < names->nfiles; i++)
        TRY(clear_way(parts, names_file(names, part->route, i).text, error));
    return output_open(names->encoder, &options, &part->output, error);
}

static enum ctr_status commit_part(struct parts *parts, struct part *part, struct ctr_error *error)
{
    struct output_entry entry = {.split = names_split(parts->names, part->route.split),
                                 .nrows = part->nrows,
                                 .nbatches = part->nbatches};
    TRY(output_seal(part->output, error));
    TRY(claim_verify(parts->claim, parts->site, error));
    TRY(check_route(parts, part->route, error));
    buffer_clear(&parts->entries);
    for (size_t i = 0; (entry.path = output_path_at(part->output, i, &entry.nbytes)); i++) {
        entry.path += strlen(parts->site->dir);
        buffer_append(&parts->entries, &entry, sizeof entry);
    }
    TRY(buffer_check(&parts->entries, error));
    TRY(journal_enter_outputs(parts->journal, parts->site,
                              BUFFER_ITEMS(&parts->entries, struct output_entry),
                              BUFFER_COUNT(&parts->entries, struct output_entry), error));
    TRY(output_finish(part->output, error));
    output_close(part->output);
    part->output = NULL;
    return CTR_OK;
}

/* The fingerprint cannot see what --open-with gives, or a change that keeps size and time. */
static enum ctr_status check_kept(const struct parts *parts, const struct part *part,
                                  struct ctr_error *error)
{
    const struct output_entry *entry =
        journal_find(parts->journal, names_file(parts->names, part->route, 0).text);
    if (entry->nrows == part->nrows && entry->nbatches == part->nbatches)
        return CTR_OK;
    error_set(error, CTR_BAD_USAGE, 0,
              "%s%s has %" PRIu64 " rows, and would now get %" PRIu64 ": the input has changed",
              parts->site->dir, entry->path, entry->nrows, part->nrows);
    return error_remedy(error, "start afresh, with --force in place of --resume");
}

enum ctr_status parts_write(struct parts *parts, const struct encode_task *task,
                            struct ctr_error *error)
{
    assert(parts->options.work_dir);
    if (task->ends_input)
        return journal_enter_input(parts->journal, parts->site,
                                   &(struct input_entry){task->route.part, task->input_counts},
                                   error);
    struct part *part = find_part(parts, task->route);
    if (!part)
        return FAIL_NO_MEMORY(error);
    part->nrows += task->nrows;
    part->nbatches += task->nbatches;
    part->has_ended = task->ends_part;
    if (part->is_kept)
        return part->has_ended ? check_kept(parts, part, error) : CTR_OK;
    part->is_omitted = parts->omits_empty && !part->nbatches;
    if (part->is_omitted)
        return CTR_OK;
    if (!part->output)
        TRY(open_part(parts, part, error));
    size_t number = (size_t)(part - BUFFER_ITEMS(&parts->states, struct part));
    if (task->is_encoded && !part->has_ended && parts->lanes->count > 1)
        return write_lanes_start(parts->lanes, number, part->output, error);
    TRY(write_lanes_await(parts->lanes, number, error));
    if (task->is_encoded)
        TRY(output_write(part->output, task->encoded, error));
    return part->has_ended ? commit_part(parts, part, error) : CTR_OK;
}

static enum ctr_status keep_input(struct parts *parts, const struct input_entry *input,
                                  struct ctr_error *error)
{
    for (size_t split = 0; split < names_nsplits(parts->names); split++)
        if (!is_part_kept(parts, (struct route){split, input->index}))
            return CTR_OK;
    for (size_t split = 0; split < names_nsplits(parts->names); split++) {
        struct part *part = find_part(parts, (struct route){split, input->index});
        if (!part)
            return FAIL_NO_MEMORY(error);
        part->has_ended = true;
    }
    parts->is_input_kept[input->index] = true;
    manifest_add_counts(&parts->kept_counts, &input->counts);
    return CTR_OK;
}

static enum ctr_status keep_inputs(struct parts *parts, size_t ninputs, struct ctr_error *error)
{
    const struct buffer *entries = &parts->journal->inputs;
    if (!(parts->is_input_kept = memory_zeroed(ninputs, sizeof(bool))))
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < BUFFER_COUNT(entries, struct input_entry); i++) {
        const struct input_entry *input = BUFFER_ITEMS(entries, const struct input_entry) + i;
        if (input->index < ninputs && !parts->is_input_kept[input->index])
            TRY(keep_input(parts, input, error));
    }
    return CTR_OK;
}

enum ctr_status parts_attach(struct parts *parts, struct pass_spec *spec, bool may_pass_inputs,
                             struct ctr_error *error)
{
    struct partitioning *partitioning = &spec->partitioning;
    for (size_t i = 0; i < journal_count(parts->journal); i++) {
        const struct output_entry *entry = journal_at(parts->journal, i);
        bool is_intact;
        TRY(journal_check_entry(parts->site, entry, &is_intact, error));
        if (is_intact && name_table_add(&parts->kept_paths, span_of(entry->path)) == NO_NAME)
            return FAIL_NO_MEMORY(error);
    }
    may_pass_inputs &= partitioning->is_per_file;
    if (may_pass_inputs)
        TRY(keep_inputs(parts, spec->dataset->inputs->list.nfiles, error));
    spec->allows_no_rows |= parts->kept_counts.rows_read != 0;
    partitioning->is_part_finished = is_part_kept;
    partitioning->is_input_finished = may_pass_inputs ? is_input_kept : NULL;
    partitioning->context = parts;
    spec->tells_ends = true;
    /* --speed-test writes one task again and again, so a lane cannot take it. */
    uint64_t nat_once = partitioning->is_per_file ? spec->dataset->inputs->list.nfiles
                                                  : count_open_parts(partitioning);
    parts->lanes->count = spec->options.nreplays
                              ? 0
                              : (size_t)MIN(MIN(nat_once, spec->options.nthreads), MAX_WRITE_LANES);

    parts->work_dir = site_work_dir(parts->site, parts->site->slice);
    parts->options.work_dir = parts->work_dir.text;
    parts->options.force = true;
    if (parts->options.sync == OUTPUT_SYNC_NONE &&
        count_open_parts(partitioning) > MAX_BUFFERED_NPARTS)
        parts->options.sync = OUTPUT_SYNC_FLUSH;
    return CTR_OK;
}

static int compare_parts(const void *left, const void *right)
{
    struct route a = ((const struct part *)left)->route, b = ((const struct part *)right)->route;
    if (a.split != b.split)
        return a.split < b.split ? -1 : 1;
    return (a.part > b.part) - (a.part < b.part);
}

enum ctr_status parts_list(struct parts *parts, struct buffer *outputs, struct ctr_error *error)
{
    struct part *states = BUFFER_ITEMS(&parts->states, struct part);
    size_t count = BUFFER_COUNT(&parts->states, struct part);
    if (count)
        qsort(states, count, sizeof *states, compare_parts);
    for (size_t i = 0; i < count; i++) {
        for (size_t k = 0; k < parts->names->nfiles && !states[i].is_omitted; k++) {
            struct part_name name = names_file(parts->names, states[i].route, k);
            const struct output_entry *entry = journal_find(parts->journal, name.text);
            if (!entry || !states[i].has_ended)
                return FAIL(error, CTR_SYSTEM, "%s%s was left unfinished", parts->site->dir,
                            name.text);
            buffer_append(outputs, entry, sizeof *entry);
        }
    }
    return buffer_check(outputs, error);
}

void parts_free(struct parts *parts)
{
    for (size_t i = 0; i < BUFFER_COUNT(&parts->states, struct part); i++)
        output_close(BUFFER_ITEMS(&parts->states, struct part)[i].output);
    name_table_free(&parts->kept_paths);
    name_table_free(&parts->routes);
    buffer_free(&parts->states);
    buffer_free(&parts->entries);
    memory_free(parts->is_input_kept);
    *parts = (struct parts){0};
}
