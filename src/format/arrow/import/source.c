/* An Arrow C stream as a source. The scanner pulls its batches, and a segment is some thousands of
 * rows of one. The sample's stream stays open, and its batches are kept, for the first pass: a
 * second stream may be impossible, or may run a query again. */
#include "format/arrow/import/source.h"

#include <errno.h>

#include "format/arrow/import/batch.h"

/* A segment's values should stay in the cache while they are decoded. */
#define SEGMENT_NBYTES MIB
enum { MAX_SEGMENT_NROWS = 16384 };

struct open_stream {
    struct ArrowArrayStream stream; /* zeroed if there is none */
    struct ArrowSchema schema;
    struct buffer kept;      /* of struct imported_batch *: those that the sample took */
    struct ctr_error ending; /* CTR_CLOSED or the failure, once it has ended */
};

struct import {
    struct memory_input input;
    struct ctr_source source;
    struct open_stream sampled;
    bool has_been_opened;
};

struct imports {
    struct hold hold;
    size_t count;
    struct import items[];
};

struct import_scan {
    struct import *import;
    struct open_stream open;
    const struct header *header;
    size_t next_kept;
    struct imported_batch *batch; /* that is being cut */
    uint64_t next_row;
    bool has_given_segment;
};

static size_t count_kept(const struct open_stream *open)
{
    return BUFFER_COUNT(&open->kept, struct imported_batch *);
}

static struct imported_batch **kept_at(const struct open_stream *open, size_t index)
{
    return BUFFER_ITEMS(&open->kept, struct imported_batch *) + index;
}

static void release_batch(struct imported_batch *batch)
{
    hold_release(batch ? &batch->hold : NULL);
}

static void close_stream(struct open_stream *open)
{
    for (size_t i = 0; i < count_kept(open); i++)
        release_batch(*kept_at(open, i));
    buffer_free(&open->kept);
    if (open->schema.release)
        open->schema.release(&open->schema);
    if (open->stream.release)
        open->stream.release(&open->stream);
    *open = (struct open_stream){0};
}

static enum ctr_status fail_stream(struct ArrowArrayStream *stream, int code,
                                   struct ctr_error *error)
{
    const char *cause = stream->get_last_error(stream);
    enum ctr_status status = code == EINVAL ? CTR_BAD_DATA : CTR_SYSTEM;
    error_set(error, status, cause ? 0 : code, "the Arrow stream failed%s%.*s", cause ? ": " : "",
              cause ? (int)strcspn(cause, "\n") : 0, cause ? cause : "");
    error->system_code = status == CTR_SYSTEM ? code : 0;
    return status;
}

static enum ctr_status open_stream(struct import *import, struct open_stream *open,
                                   struct ctr_error *error)
{
    if (import->sampled.schema.release) {
        *open = import->sampled;
        import->sampled = (struct open_stream){0};
        return CTR_OK;
    }
    if (import->has_been_opened && import->source.is_one_shot)
        return FAIL(error, CTR_BAD_USAGE, "this Arrow stream can be read only once");
    import->has_been_opened = true;
    int code = import->source.open(import->source.context, &open->stream);
    if (code || !open->stream.release) {
        open->stream.release = NULL;
        return FAIL_SYSTEM(error, code, "cannot open the Arrow stream");
    }
    if (!(code = open->stream.get_schema(&open->stream, &open->schema)))
        return CTR_OK;
    open->schema.release = NULL;
    return fail_stream(&open->stream, code, error);
}

static bool is_sampling(const struct file_scan *scan)
{
    return !scan->setup->plan;
}

static enum ctr_status pull_batch(struct file_scan *scan, struct imported_batch **batch,
                                  struct ctr_error *error)
{
    struct import_scan *own = scan->own;
    struct open_stream *open = &own->open;
    struct ArrowArray array = {0};
    if (is_sampling(scan) && !buffer_reserve(&open->kept, sizeof(void *)))
        return FAIL_NO_MEMORY(error);
    int code = open->stream.get_next(&open->stream, &array);
    if (code || !array.release)
        return code ? fail_stream(&open->stream, code, error) : FAIL(error, CTR_CLOSED, "it ended");
    TRY(import_batch(own->header, &array, own->batch, batch, error));
    if (is_sampling(scan)) {
        hold_share(&(*batch)->hold);
        buffer_append(&open->kept, (const void *)batch, sizeof(void *));
        own->next_kept++;
    }
    return CTR_OK;
}

/* CTR_CLOSED at the end. A stream may not be asked again after that, or after a failure. */
static enum ctr_status next_batch(struct file_scan *scan, struct ctr_error *error)
{
    struct import_scan *own = scan->own;
    struct open_stream *open = &own->open;
    struct imported_batch *batch = NULL;
    if (own->next_kept < count_kept(open)) {
        struct imported_batch **kept = kept_at(open, own->next_kept++);
        batch = *kept;
        if (is_sampling(scan))
            hold_share(&batch->hold);
        else
            *kept = NULL;
    } else if (open->ending.status != CTR_OK || pull_batch(scan, &batch, &open->ending) != CTR_OK) {
        *error = open->ending;
        return error->status;
    }
    release_batch(own->batch);
    own->batch = batch;
    own->next_row = 0;
    return CTR_OK;
}

/* A guess at an array's bytes, which counts 8 for each value. */
static uint64_t weigh(const struct ArrowArray *array)
{
    uint64_t nbytes = (uint64_t)array->length * sizeof(uint64_t);
    for (int64_t i = 0; i < array->n_children; i++)
        nbytes += weigh(array->children[i]);
    return nbytes;
}

static uint32_t choose_segment_nrows(const struct parse_setup *setup,
                                     const struct ArrowArray *batch)
{
    uint64_t row_nbytes =
        MAX(weigh(batch) / (uint64_t)batch->length, setup->plan ? setup->plan->row_nbytes : 0);
    uint64_t nrows = CLAMP(SEGMENT_NBYTES / MAX(row_nbytes, 1), 1, MAX_SEGMENT_NROWS);
    nrows = nrows > 64 ? nrows - nrows % 64 : nrows;
    return (uint32_t)(setup->max_block_lines ? MIN(nrows, setup->max_block_lines) : nrows);
}

/* A stream with no rows gives one empty segment, which still shows its columns. */
static enum ctr_status cut(struct file_scan *scan, struct segment *segment, struct ctr_error *error)
{
    struct import_scan *own = scan->own;
    if (!own->import) {
        own->import = (struct import *)byte_reader_memory_input(scan->reader.byte_reader);
        TRY(open_stream(own->import, &own->open, error));
        TRY(import_schema(scan->setup->headers, &own->open.schema, &own->header, error));
    }
    bool is_first = !own->has_given_segment;
    own->has_given_segment = true;
    segment->header = own->header;
    while (!own->batch || own->next_row == (uint64_t)own->batch->array.length) {
        enum ctr_status status = next_batch(scan, error);
        if (status != CTR_OK)
            return status == CTR_CLOSED && is_first ? CTR_OK : status;
    }
    const struct ArrowArray *array = &own->batch->array;
    segment->hold = hold_share(&own->batch->hold);
    segment->range.next = own->next_row;
    typed_cut(scan, (uint64_t)array->length - own->next_row,
              choose_segment_nrows(scan->setup, array), segment);
    own->next_row += segment->nrows;
    return CTR_OK;
}

static enum ctr_status next_segment(struct file_scan *scan, struct segment *segment,
                                    struct ctr_error *error)
{
    enum ctr_status status = scan->file_range->has_middle ? cut(scan, segment, error) : CTR_CLOSED;
    return status == CTR_OK || status == CTR_CLOSED ? status
                                                    : error_prefix(error, "%s: ", scan->file_name);
}

static void end_scan(struct file_scan *scan)
{
    struct import_scan *own = scan->own;
    release_batch(own->batch);
    if (is_sampling(scan) && own->open.schema.release)
        own->import->sampled = own->open;
    else
        close_stream(&own->open);
}

static enum ctr_status count_rows(struct byte_reader *file, uint64_t *nrows,
                                  struct ctr_error *error)
{
    (void)error;
    const struct ctr_source *source = &((struct import *)byte_reader_memory_input(file))->source;
    int64_t count = source->count_rows ? source->count_rows(source->context) : -1;
    if (count >= 0)
        *nrows = (uint64_t)count;
    return CTR_OK;
}

static const struct source_type stream_source = {
    .can_pass_over_rows = true,
    .can_seek_rows = true,
    .count_rows = count_rows,
    .describe = typed_describe,
    .scan_nbytes = sizeof(struct import_scan),
    .next_segment = next_segment,
    .end_scan = end_scan,
    .decode = typed_decode,
    .find_row = typed_find_row,
    .profile = typed_profile,
    .load = import_load_segment,
};

/* It is in no table of formats, since no file can have it. */
static const struct input_format stream_format = {
    .name = "arrow-stream",
    .title = "Arrow",
    .field_noun = "column",
    .source = &stream_source,
    .is_unmistakable = true,
    .has_loose_cells = true,
    .unseen_class = FIELD_CELL,
};

static void destroy(struct hold *hold)
{
    struct imports *imports = (struct imports *)hold;
    for (size_t i = 0; i < imports->count; i++)
        close_stream(&imports->items[i].sampled);
    memory_free(imports);
}

enum ctr_status import_list_sources(const struct ctr_source *sources, size_t nsources,
                                    struct file_list *list, struct ctr_error *error)
{
    struct imports *imports = memory_zeroed(1, sizeof *imports + nsources * sizeof *imports->items);
    struct buffer files = {0};
    if (!imports)
        return FAIL_NO_MEMORY(error);
    hold_begin(&imports->hold, destroy);
    imports->count = nsources;
    for (size_t i = 0; i < nsources; i++) {
        const char *name =
            arena_copy_string(&list->arena, span_of(sources[i].name ? sources[i].name : "stream"));
        struct input_file file = {name, name, sources[i].is_one_shot,
                                  .named_nbytes = name ? strlen(name) : 0,
                                  .memory = &imports->items[i].input};
        imports->items[i].input.format = &stream_format;
        imports->items[i].source = sources[i];
        buffer_append(&files, &file, sizeof file);
        files.failed |= !name;
    }
    enum ctr_status status = buffer_check(&files, error);
    if (status == CTR_OK)
        status = file_list_replace(list, &files, error);
    buffer_free(&files);
    if (status == CTR_OK)
        list->hold = &imports->hold;
    else
        hold_release(&imports->hold);
    return status;
}
