/* Opening, profiling and loading side tables. A bad row in one always stops the run: skipping it
 * would silently change every row of the log that has its key. */
#include "engine/events/sides.h"

#include "engine/profile_pass.h"
#include "format/decode/path_columns.h"
#include "format/decode/row.h"
#include "schema/events/joined_fields.h"
#include "transform/events/raw.h"
#include "transform/events/side_table.h"

struct side_input {
    struct inputs inputs;
    struct header_cache headers;
    struct dataset dataset; /* for its dialect and its profile; it has no schema */
    struct scanner scanner;
    struct side_table table;
};

static struct join *join_at(const struct engine *engine, size_t index)
{
    return &engine->dataset.request.schema.events.joins[index];
}

/* The options about format and columns are the log's. Those about how to get at a file apply. */
static enum ctr_status open_side(struct engine *engine, struct side_input *side, struct join *join,
                                 struct ctr_error *error)
{
    const struct ctr_reader_options *log = &engine->dataset.options;
    struct ctr_reader_options options = {.paths = &join->path,
                                         .npaths = 1,
                                         .open_with = log->open_with,
                                         .nthreads = log->nthreads,
                                         .timeout_seconds = log->timeout_seconds,
                                         .max_line_nbytes = log->max_line_nbytes,
                                         .listener = log->listener,
                                         .memory_nbytes = log->memory_nbytes};
    side->dataset = (struct dataset){.inputs = &side->inputs, .headers = &side->headers};
    TRY(wakeup_open(&side->inputs.wakeup, error));
    TRY(dataset_read_options(&side->dataset, &options, NULL, error));
    side->dataset.options.temp_dir = log->temp_dir;
    /* A table of texts shows its header only by the key's name. */
    side->dataset.request.choice.header_if_in_doubt = log->header;
    if (name_table_add(&side->dataset.request.file_fields, span_of(join->key)) == NO_NAME)
        return FAIL_NO_MEMORY(error);
    TRY(inputs_open(&side->inputs, &side->dataset.options, engine->pool, input_format_sniff,
                    error));
    if (!inputs_can_be_read_again(&side->inputs)) {
        error_set(error, CTR_BAD_USAGE, 0, "%s: a table is read twice, and a pipe cannot be",
                  join->origin);
        return error_remedy(error, "write it to a file first");
    }
    join->files = &side->inputs.list;
    join->profile = &side->dataset.profile;
    join->table = &side->table;
    return scanner_open(&side->scanner, &side->inputs, engine->pool, error);
}

enum ctr_status sides_open(struct engine *engine, struct ctr_error *error)
{
    size_t njoins = engine->dataset.request.schema.events.njoins;
    if (njoins && !(engine->sides = memory_zeroed(njoins, sizeof *engine->sides)))
        return FAIL_NO_MEMORY(error);
    while (engine->nsides < njoins) {
        size_t index = engine->nsides++;
        TRY(open_side(engine, &engine->sides[index], join_at(engine, index), error));
    }
    return CTR_OK;
}

enum ctr_status sides_profile(struct engine *engine, struct ctr_error *error)
{
    for (size_t i = 0; i < engine->nsides; i++) {
        struct side_input *side = &engine->sides[i];
        struct dataset *dataset = &side->dataset;
        TRY(file_list_check_dirs(&side->inputs.list, &dataset->options.listener, error));
        TRY(dataset_sample(dataset, engine->pool, NULL, error));
        TRY(header_cache_rewind(&side->headers, error));
        TRY(scan_all(engine, dataset, &side->scanner, false, &dataset->profile, error));
        profile_conclude(&dataset->profile);
        TRY(path_columns_profile(&side->inputs.list, dataset->dialect.format->shows_partitions,
                                 &dataset->profile, error));
        TRY(joined_fields_find_key(join_at(engine, i), error));
    }
    return CTR_OK;
}

/* ---- Loading ---- */

struct loading {
    struct engine *engine;
    struct side_input *side;
    const struct flat_layout *layout;
    struct plan plan;
    struct parse_setup parse;

    /* Only the index shows that a key is repeated. A second scan then finds its lines. */
    bool seeks_key;
    uint64_t sought_key;
    const char *first_file;
    uint64_t first_line;
};

static void mark_sought_row(struct parser *parser, uint32_t row)
{
    const struct plan_column *key = &parser->setup->plan->columns[0];
    parser->setup->dialect->format->source->find_row(parser, row);
    row_error_set(&parser->row_error, span_at(parser->record.at, 0), "this key is repeated");
    row_error_remedy(&parser->row_error,
                     "a join multiplies no row, so keep one row for each key in the table");
    row_name_column(parser, key);
    row_add_fault_at(parser, row, FAULT_DROPS_VALUE);
}

/* Puts the chunk's rows in its `gathered`, and leaves their number in `nrows`. One with no key can
 * match nothing. */
static enum ctr_status flatten(const struct loading *loading, struct worker *worker,
                               struct chunk *chunk, struct ctr_error *error)
{
    uint32_t nrows = chunk->nrows, nkept = 0;
    buffer_clear(&worker->reusable.scratch);
    uint64_t *keys = buffer_reserve(&worker->reusable.scratch, nrows * (sizeof *keys + 1));
    if (!keys)
        return FAIL_NO_MEMORY(error);
    uint8_t *are_absent = (uint8_t *)(keys + nrows);
    raw_load(&loading->plan.columns[0], chunk, 0, keys, are_absent);
    for (uint32_t row = 0; row < nrows; row++) {
        if (are_absent[row])
            continue;
        if (loading->seeks_key && keys[row] == loading->sought_key)
            mark_sought_row(&worker->parser, row);
        buffer_append(&chunk->gathered, &keys[row], sizeof *keys);
        flat_append(loading->layout, chunk, row, &chunk->gathered);
        nkept++;
    }
    chunk->nrows = nkept;
    TRY(buffer_check(&chunk->faults, error));
    TRY(buffer_check(&chunk->words, error));
    return buffer_check(&chunk->gathered, error);
}

static struct parsing *parsing_of(const struct loading *loading)
{
    return &loading->engine->pass.sequencer.parsing;
}

static enum ctr_status decode_segment(void *context, struct worker *worker,
                                      struct decode_task *task, struct ctr_error *error)
{
    const struct loading *loading = context;
    do {
        struct chunk *chunk = parsing_add_chunk(parsing_of(loading), task);
        if (!chunk)
            return FAIL_NO_MEMORY(error);
        TRY(parser_decode(&worker->parser, &loading->parse, &task->segment, chunk, error));
        if (chunk->has_values)
            TRY(flatten(loading, worker, chunk, error));
    } while (!task->segment.is_used_up && !worker->parser.has_stopped);
    return CTR_OK;
}

static void release_chunks(void *loading, struct decode_task *task)
{
    parsing_release_chunks(parsing_of(loading), task);
}

static enum ctr_status take_chunk(struct loading *loading, const struct chunk *chunk,
                                  const char *file, uint64_t nlines, struct ctr_error *error)
{
    for (size_t i = 0; i < BUFFER_COUNT(&chunk->faults, struct fault); i++) {
        const struct fault *fault = BUFFER_ITEMS(&chunk->faults, const struct fault) + i;
        if (loading->seeks_key && !loading->first_file) {
            loading->first_file = file;
            loading->first_line = nlines + fault->line + 1;
            continue;
        }
        chunk_explain(chunk, fault, file, nlines, error);
        if (loading->seeks_key)
            error_remedy(error, "it is first at %s:%llu; %s", loading->first_file,
                         (unsigned long long)loading->first_line, chunk_word(chunk, fault->remedy));
        return CTR_BAD_DATA;
    }
    return loading->seeks_key ? CTR_OK
                              : side_table_add(&loading->side->table, buffer_span(&chunk->gathered),
                                               chunk->nrows, error);
}

static enum ctr_status collect(struct loading *loading, struct ctr_error *error)
{
    size_t file_index = 0;
    for (uint64_t nlines = 0;;) {
        struct decode_task *task;
        enum ctr_status status = scanner_next(&loading->side->scanner, &task, error);
        if (!task)
            return status == CTR_CLOSED ? CTR_OK : status;
        const struct segment *segment = &task->segment;
        nlines = (segment->file_index == file_index ? nlines : 0) + segment->nlines_before;
        file_index = segment->file_index;
        for (const struct chunk *at = task->first; at && status == CTR_OK; at = at->next) {
            status = take_chunk(loading, at, segment->file_name, nlines, error);
            nlines += at->nlines;
        }
        scanner_release(task);
        TRY(status);
        TRY(engine_check_cancelled(loading->engine, error));
    }
}

static enum ctr_status scan_rows(struct loading *loading, struct ctr_error *error)
{
    struct side_input *side = loading->side;
    struct buffer ranges = {0};
    enum ctr_status status = file_ranges_list(&side->inputs.list, NULL, true, 0, &ranges, error);
    if (status == CTR_OK)
        status = inputs_begin_pass(&side->inputs, error);
    if (status == CTR_OK)
        status =
            scanner_start(&side->scanner,
                          &(struct scan_spec){{decode_segment, release_chunks, .context = loading},
                                              &loading->parse,
                                              BUFFER_ITEMS(&ranges, struct file_range),
                                              .nranges = side->inputs.list.nfiles},
                          error);
    if (status == CTR_OK)
        status = collect(loading, error);
    scanner_stop(&side->scanner);
    scanner_drain(&side->scanner);
    buffer_free(&ranges);
    return status;
}

static enum ctr_status load(struct loading *loading, size_t index, struct ctr_error *error)
{
    const struct dataset *log = &loading->engine->dataset;
    struct side_table *table = &loading->side->table;
    const uint64_t *repeated;
    table->memory_nbytes = log->options.memory_nbytes / 2 / loading->engine->nsides;
    table->spill.dir = log->options.temp_dir;
    TRY(plan_compile_side(&loading->plan, &log->plan, index, error));
    loading->parse = dataset_for_parsing(&loading->side->dataset);
    loading->parse.plan = &loading->plan;
    loading->parse.keeps_validity = true;
    flat_append(loading->layout, NULL, 0, &table->absent_row);
    TRY(buffer_check(&table->absent_row, error));
    side_table_expect(table, loading->side->dataset.profile.nrows);
    TRY(scan_rows(loading, error));
    TRY(side_table_seal(table, &repeated, error));
    if (!repeated)
        return CTR_OK;
    loading->seeks_key = loading->parse.locates_rows = true;
    loading->sought_key = *repeated;
    TRY(scan_rows(loading, error));
    return FAIL(error, CTR_BAD_DATA, "%s changed while it was read",
                join_at(loading->engine, index)->path);
}

enum ctr_status sides_load(struct engine *engine, struct ctr_error *error)
{
    for (size_t i = 0; !engine->dataset.has_side_rows && i < engine->nsides; i++) {
        struct loading loading = {engine, &engine->sides[i],
                                  .layout = &engine->dataset.plan.joins[i].layout};
        side_table_free(&loading.side->table);
        enum ctr_status status = loading.layout->ncolumns ? load(&loading, i, error) : CTR_OK;
        plan_free(&loading.plan);
        TRY(status);
    }
    engine->dataset.has_side_rows = true;
    return CTR_OK;
}

void sides_retire(struct engine *engine)
{
    for (size_t i = 0; i < engine->nsides; i++) {
        struct side_input *side = &engine->sides[i];
        side_table_share(&side->table);
        scanner_close(&side->scanner);
        inputs_free(&side->inputs);
        side->scanner = (struct scanner){0};
        side->inputs = (struct inputs){0};
    }
}

void sides_close(struct engine *engine)
{
    for (struct side_input *side = engine->sides; engine->nsides; engine->nsides--, side++) {
        scanner_close(&side->scanner);
        side_table_free(&side->table);
        dataset_free(&side->dataset);
        header_cache_free(&side->headers);
        inputs_free(&side->inputs);
    }
    memory_free(engine->sides);
}
