/* Loading a segment within its allowance of memory, and then decoding or profiling it. */
#include "format/typed/source.h"

#include "base/system/write.h"
#include "format/decode/convert.h"
#include "format/decode/row.h"
#include "format/typed/stored_tables.h"
#include "format/typed/value.h"
#include "schema/infer/late.h"

/* Even plain booleans stay well within the ratio. */
#define BASE_ALLOWANCE_NBYTES (256 * MIB)
enum { ALLOWANCE_RATIO = 512 };

/* zstd shrinks a column of nearly all zeros far more than that, and a wide table has hundreds. This
 * holds the two ordinary pages that a segment may lie across. */
#define COLUMN_ALLOWANCE_NBYTES (4 * MIB)
enum { MAX_ALLOWED_COLUMNS = 1024 };

void typed_earn(struct typed_load *load, uint64_t stored_nbytes)
{
    load->spare_nbytes += stored_nbytes * ALLOWANCE_RATIO;
}

enum ctr_status typed_spend(struct typed_load *load, uint64_t count, size_t item_nbytes,
                            struct ctr_error *error)
{
    if (count <= load->spare_nbytes / MAX(item_nbytes, 1)) {
        load->spare_nbytes -= count * item_nbytes;
        return CTR_OK;
    }
    error_set(error, CTR_BAD_DATA, 0, "asks for memory out of all proportion to its size");
    return error_remedy(error, "if it is not damaged, write it in smaller batches or pages");
}

enum ctr_status typed_begin_batch(struct typed_load *load, struct typed_batch *batch,
                                  struct ctr_error *error)
{
    batch->fields = arena_zeroed(&load->arena, load->header->header.nfields, sizeof(void *));
    return batch->fields ? CTR_OK : FAIL_NO_MEMORY(error);
}

enum ctr_status typed_add_batch(struct typed_load *load, const struct typed_batch *batch,
                                struct ctr_error *error)
{
    const struct parse_setup *setup = load->scratch->setup;
    if (typed_spend(load, batch->nrows, setup ? setup->plan->row_nbytes : 1, error) != CTR_OK)
        return error_prefix(error, "a batch ");
    buffer_append(&load->batches, batch, sizeof *batch);
    load->nrows += batch->nrows;
    return buffer_check(&load->batches, error);
}

void typed_cut(struct file_scan *scan, uint64_t nrows, uint32_t max_decoded_nrows,
               struct segment *segment)
{
    bool is_own = !scan->turns || !scan->turns->nforeign;
    segment->nrows = (uint32_t)row_turns_take(
        scan->turns, MIN(nrows, is_own ? max_decoded_nrows : INT32_MAX), &is_own);
    segment->is_foreign = !is_own;
}

enum ctr_status typed_share_file(struct plain_file plain, struct shared_input **shared,
                                 struct ctr_error *error)
{
    if (!(*shared = shared_input_create()))
        return FAIL_NO_MEMORY(error);
    (*shared)->file = plain;
    int code = write_duplicate(plain.fd, &(*shared)->file.fd);
    (*shared)->owns_descriptor = !code;
    return code ? FAIL_SYSTEM(error, code, "%s: cannot open", plain.name) : CTR_OK;
}

void typed_load_begin(struct typed_load *load, const struct header *header, struct parser *scratch)
{
    *load = (struct typed_load){.header = typed_header_of(header),
                                .scratch = scratch,
                                .spare_nbytes = BASE_ALLOWANCE_NBYTES};
}

/* Returns `is_wanted` for the caller to fill in; NULL without memory. */
static bool *begin_load(struct typed_load *load, const struct segment *segment,
                        struct parser *scratch)
{
    typed_load_begin(load, segment->header, scratch);
    bool *is_wanted = arena_zeroed(&load->arena, segment->header->nfields, sizeof *is_wanted);
    load->is_wanted = is_wanted;
    return is_wanted;
}

static enum ctr_status run_loader(const struct source_type *source, struct typed_load *load,
                                  struct segment *segment, struct ctr_error *error)
{
    uint64_t nwanted = 0;
    for (size_t i = 0; i < segment->header->nfields; i++)
        nwanted += load->is_wanted[i];
    load->spare_nbytes += MIN(nwanted, MAX_ALLOWED_COLUMNS) * COLUMN_ALLOWANCE_NBYTES;
    return source->load(load, segment, error);
}

void typed_load_end(struct typed_load *load)
{
    if (load->release)
        load->release(load);
    decompressor_free(&load->decompressor);
    buffer_free(&load->own);
    buffer_free(&load->batches);
    arena_free(&load->arena);
}

/* ---- Decoding ---- */

bool typed_is_read(const struct plan *plan, struct span name)
{
    uint32_t field = name_table_find(&plan->fields, name);
    return field != NO_NAME && plan->first_use[field] != NO_COLUMN;
}

static enum ctr_status fail_unsupported(const struct typed_field *field, const char *title,
                                        struct ctr_error *error)
{
    struct row_error row_error;
    convert_propose(&row_error, "add", &field->stored, "skip");
    error_set(error, CTR_BAD_DATA, 0, "column %s has the %s type %s, which is not supported",
              text_show(span_of(field->stored.name)).text, title, field->unsupported);
    return error_remedy(error,
                        "write it as numbers, strings or a list of those; or, to leave it out, "
                        "use --slots or %s",
                        row_error.remedy);
}

/* A file may store a column more widely than those that the sample saw. */
static void check_types(struct parser *parser)
{
    const struct plan *plan = parser->setup->plan;
    for (size_t i = 0; !parser->has_stopped && i < parser->header->nfields; i++) {
        const struct field *field = &parser->header->fields[i];
        struct column_spec inferred;
        if (typed_header_of(parser->header)->fields[i]->leaf->shape.layout == LAYOUT_NULL)
            continue;
        for (uint32_t use = BUFFER_ITEMS(&parser->field_columns, uint32_t)[i];
             use != NO_COLUMN && !parser->has_stopped; use = plan->columns[use].next_use) {
            const struct schema_column *column = plan->columns[use].source;
            if (!column || !late_type_changes_inference(plan->schema, column, field->field_class,
                                                        field->stored, &inferred))
                continue;
            row_error_set(&parser->row_error, parser->record,
                          "has another type here than in the files that fixed its kind");
            row_propose_rule(parser, &inferred);
            row_name_column(parser, &plan->columns[use]);
            row_add_fault(parser, FAULT_LATE_FIELD);
        }
    }
}

/* What cannot be loaded is a fault after the rows before it, so that what comes out does not
 * depend on where segments were cut. */
static enum ctr_status take_batches(struct typed_load *load, const struct ctr_error *failure,
                                    struct ctr_error *error)
{
    struct parser *parser = load->scratch;
    const struct typed_batch *batches = BUFFER_ITEMS(&load->batches, const struct typed_batch);
    parser->offset = load->offset;
    TRY(parser_begin(parser, load->nrows, error));
    if (load->nrows) {
        stored_tables_check_origins(parser);
        check_types(parser);
    }
    stored_tables_check(parser, load->nrows);
    for (size_t i = 0; !parser->has_stopped && i < BUFFER_COUNT(&load->batches, struct typed_batch);
         i++)
        typed_take_rows(parser, &batches[i]);
    parser->builder.chunk->nlines = load->nrows;
    if (failure && !parser->has_stopped) {
        row_error_set(&parser->row_error, parser->record, "%s", failure->message);
        row_error_remedy(&parser->row_error, "%s", failure->remedy);
        row_add_fault(parser, FAULT_STOPS);
    }
    return CTR_OK;
}

enum ctr_status typed_decode(struct parser *parser, struct segment *segment,
                             struct ctr_error *error)
{
    struct typed_load load;
    struct ctr_error failure;
    segment->is_used_up = true;
    if (segment->is_foreign) {
        parser->builder.chunk->nlines = parser->builder.chunk->nrows = segment->nrows;
        return CTR_OK;
    }
    bool *is_wanted = begin_load(&load, segment, parser);
    enum ctr_status status = is_wanted ? CTR_OK : FAIL_NO_MEMORY(&failure);
    for (size_t i = 0; status == CTR_OK && i < segment->header->nfields; i++) {
        is_wanted[i] = typed_is_read(parser->setup->plan, segment->header->fields[i].name);
        if (is_wanted[i] && load.header->fields[i]->unsupported)
            status = fail_unsupported(load.header->fields[i], parser->setup->dialect->format->title,
                                      &failure);
    }
    if (status == CTR_OK)
        status = run_loader(parser->setup->dialect->format->source, &load, segment, &failure);
    if (status == CTR_OK || status == CTR_BAD_DATA)
        status = take_batches(&load, status == CTR_OK ? NULL : &failure, error);
    else
        *error = failure;
    typed_load_end(&load);
    return status == CTR_OK ? CTR_OK : error_prefix(error, "%s: ", segment->file_name);
}

/* ---- Profiling ---- */

static bool count_values(struct profile *profile, struct field_profile *field, bool counts_values,
                         const struct typed_column *data, size_t nrows, struct place place)
{
    for (size_t row = 0; row < nrows; row++, place.offset++) {
        struct typed_range range = typed_row(data, row);
        field->length_in_row = data->lists.length ? (uint32_t)range.count : 0;
        for (size_t i = range.first; counts_values && i < range.first + range.count; i++) {
            struct typed_value value;
            if (!typed_value_at(&data->values, i, &value) || value.cell.form != CELL_TEXT)
                continue;
            field->length_in_row += !data->lists.length;
            if (!profile_count(field, value.cell.text, '.', place, &profile->arena))
                return false;
        }
        profile_close_row(field);
    }
    return true;
}

static enum ctr_status count_batches(const struct typed_load *load, size_t file_index,
                                     uint64_t max_rows, struct profiler *profiler,
                                     struct ctr_error *error)
{
    struct profile *profile = &profiler->profile;
    const struct header *header = &load->header->header;
    for (size_t i = 0; i < BUFFER_COUNT(&load->batches, struct typed_batch); i++) {
        const struct typed_batch *batch =
            BUFFER_ITEMS(&load->batches, const struct typed_batch) + i;
        size_t nrows = (size_t)MIN(batch->nrows, max_rows - profile->nrows);
        for (size_t j = 0; j < header->nfields; j++)
            if (batch->fields[j] &&
                !count_values(profile,
                              profile_at(profile, BUFFER_ITEMS(&profiler->positions, uint32_t)[j]),
                              header->fields[j].field_class != FIELD_STORED, batch->fields[j],
                              nrows, (struct place){file_index, load->offset + batch->position}))
                return FAIL_NO_MEMORY(error);
        profile->nrows += nrows;
    }
    return CTR_OK;
}

/* Inference needs the values of strings, and some outputs need the lengths of lists. */
enum ctr_status typed_sample(const struct source_type *source,
                             const struct description *description, struct segment *segment,
                             uint64_t max_rows, struct profiler *profiler, struct ctr_error *error)
{
    struct typed_load load;
    struct parser scratch = {0};
    bool *is_wanted = begin_load(&load, segment, &scratch);
    for (size_t i = 0; is_wanted && i < segment->header->nfields; i++) {
        const struct field *field = &segment->header->fields[i];
        is_wanted[i] =
            !load.header->fields[i]->unsupported &&
            (field->field_class != FIELD_STORED || load.header->fields[i]->list) &&
            (!description || description->needs_values(description->context, field->name));
    }
    enum ctr_status status =
        is_wanted ? run_loader(source, &load, segment, error) : FAIL_NO_MEMORY(error);
    if ((status == CTR_OK || status == CTR_BAD_DATA) &&
        count_batches(&load, segment->file_index, max_rows, profiler, error) != CTR_OK)
        status = error->status;
    typed_load_end(&load);
    parser_free(&scratch);
    return status == CTR_OK ? CTR_OK : error_prefix(error, "%s: ", segment->file_name);
}

enum ctr_status typed_profile(const struct parse_setup *setup, struct segment *segment,
                              struct block *scratch, struct profiler *profiler,
                              struct ctr_error *error)
{
    (void)scratch;
    return typed_sample(setup->dialect->format->source, NULL, segment, UINT64_MAX, profiler, error);
}
