/* Parquet as a source. The scanner reads only the footer. A segment is some thousands of rows of
 * one row group, and its worker reads the pages that it needs. */
#include <stdlib.h>

#include "format/parquet/read/column.h"
#include "format/parquet/read/prune.h"
#include "io/origin.h"

/* A segment's values should stay in the cache while they are decoded. */
#define SEGMENT_NBYTES MIB
enum { MAX_SEGMENT_NROWS = 16384, THRIFT_FIRST_I32 = 0x15 };

struct row_group {
    struct hold hold; /* by the scanner, and by each segment */
    struct shared_input *file;
    size_t index;
    uint64_t first_row, nrows;
    uint32_t segment_nrows;
    size_t nchunks;
    struct column_chunk chunks[]; /* for each leaf */
};

struct parquet_scan {
    struct shared_input *file;
    struct parquet_footer footer;
    const struct header *header;
    size_t next_group;
    struct row_group *group;             /* that is being cut */
    uint64_t next_row;                   /* of that group */
    uint64_t last_end;                   /* the row of the file after the last segment's */
    uint64_t nrows_taken, stored_nbytes; /* for progress */
    bool has_given_header;
};

/* The first page's header starts with a field of 32 bits, and so does the footer. */
static bool sniff(struct span head)
{
    return span_starts_with(head, PARQUET_MAGIC) && head.nbytes > PARQUET_MAGIC.nbytes &&
           (head.at[PARQUET_MAGIC.nbytes] == THRIFT_FIRST_I32 || span_find(head, '\0'));
}

static enum ctr_status fail_not_parquet(struct ctr_error *error)
{
    error_set(error, CTR_BAD_DATA, 0, "it does not start as Parquet does");
    return error_remedy(
        error, "all files of a run must have one format, and none may be empty; check --format");
}

/* Text comes here if --format says that it is Parquet. */
static enum ctr_status read_header(struct header_cache *cache, struct span *text,
                                   struct header_search *search, const struct header **header,
                                   struct ctr_error *error)
{
    (void)cache, (void)search, (void)header;
    return text->nbytes ? fail_not_parquet(error) : CTR_OK;
}

/* ---- Choosing row groups ---- */

/* Where a row would be, if the file's bytes were spread evenly over its rows. */
static uint64_t place_of_row(const struct parquet_scan *own, uint64_t nbytes, uint64_t row)
{
    return row == own->footer.nrows
               ? nbytes
               : (uint64_t)((double)row / (double)own->footer.nrows * (double)nbytes);
}

static bool is_in_range(const struct file_scan *scan, const struct parquet_group *group,
                        bool is_plain)
{
    const struct parquet_scan *own = scan->own;
    const struct file_range *range = scan->file_range;
    if (!range->is_part || !is_plain)
        return range->has_middle;
    uint64_t nbytes = own->file->file.nbytes;
    uint64_t middle =
        MIN(place_of_row(own, nbytes, group->first_row + group->nrows / 2), nbytes - 1);
    return range->from <= middle && middle < range->to;
}

static int compare_groups(const void *left, const void *right)
{
    const struct parquet_group *a = left, *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key)
                            : (a->index > b->index) - (a->index < b->index);
}

static void choose_groups(const struct file_scan *scan, bool is_plain)
{
    struct parquet_scan *own = scan->own;
    struct parquet_group *groups = BUFFER_ITEMS(&own->footer.groups, struct parquet_group);
    size_t count = 0;
    for (size_t i = 0; i < BUFFER_COUNT(&own->footer.groups, struct parquet_group); i++) {
        const uint64_t draw[] = {scan->file_range->key, i};
        groups[i].key = default_hash->of(span_at((const char *)draw, sizeof draw), 0);
        if (groups[i].nrows && is_in_range(scan, &groups[i], is_plain))
            groups[count++] = groups[i];
    }
    own->footer.groups.nbytes = count * sizeof *groups;
    if (count && scan->file_range->shuffles_parts)
        qsort(groups, count, sizeof *groups, compare_groups);
}

static enum ctr_status open_file(struct file_scan *scan, struct ctr_error *error)
{
    struct parquet_scan *own = scan->own;
    struct byte_reader *reader = scan->reader.byte_reader;
    struct plain_file plain;
    if (!byte_reader_binary_format(reader)) {
        fail_not_parquet(error);
        return error_prefix(error, "%s: ", scan->file_name);
    }
    bool is_plain = byte_reader_as_plain_file(reader, &plain);
    if (!is_plain && !scan->file_range->has_middle)
        return CTR_CLOSED;
    TRY(byte_reader_spool(reader, scan->setup->temp_dir, &plain, error));
    TRY(typed_share_file(plain, &own->file, error));
    TRY(parquet_footer_read(&plain, &own->footer, error));
    if (parquet_schema_read(scan->setup->headers, &own->footer, &own->header, error) != CTR_OK)
        return error_prefix(error, "%s: ", scan->file_name);
    own->stored_nbytes = is_plain ? plain.nbytes : byte_reader_stored_nbytes(reader);
    choose_groups(scan, is_plain);
    return scan->setup->needs_only_header ? CTR_CLOSED : CTR_OK;
}

/* ---- Cutting a row group ---- */

static void destroy_group(struct hold *hold)
{
    struct row_group *group = (struct row_group *)hold;
    for (size_t i = 0; i < group->nchunks; i++)
        column_chunk_free(&group->chunks[i]);
    shared_input_release(group->file);
    memory_free(group);
}

static struct column_chunk *chunk_of(struct row_group *group, const struct typed_field *field)
{
    return &group->chunks[((const struct parquet_leaf *)field->leaf->own)->index];
}

/* Returns the bytes that an average row of the field takes, besides its scalar. */
static uint64_t prepare_field(struct row_group *group, const struct typed_field *field)
{
    struct column_chunk *chunk = chunk_of(group, field);
    chunk->source.leaf = field->leaf->own;
    chunk->shape = field->leaf->shape;
    uint64_t nitems = field->list ? MIN(chunk->place.nentries / group->nrows, MIB) : 0;
    uint64_t nbytes = typed_has_bytes(chunk->shape)
                          ? MIN(chunk->place.raw_nbytes / group->nrows, SEGMENT_NBYTES)
                          : 0;
    return nitems * 2 * sizeof(uint64_t) + nbytes +
           (field->weights ? prepare_field(group, field->weights) : 0);
}

static void prepare_fields(const struct file_scan *scan, struct row_group *group)
{
    const struct typed_header *header =
        typed_header_of(((const struct parquet_scan *)scan->own)->header);
    const struct plan *plan =
        scan->setup->plan && scan->setup->plan->ncolumns ? scan->setup->plan : NULL;
    uint64_t row_nbytes = plan ? plan->row_nbytes : header->header.nfields * sizeof(uint64_t);
    for (size_t i = 0; i < header->header.nfields; i++) {
        uint64_t nbytes =
            header->fields[i]->unsupported ? 0 : prepare_field(group, header->fields[i]);
        row_nbytes += !plan || typed_is_read(plan, header->header.fields[i].name) ? nbytes : 0;
    }
    uint64_t nrows = CLAMP(SEGMENT_NBYTES / MAX(row_nbytes, 1), 1, MAX_SEGMENT_NROWS);
    nrows = nrows > 64 ? nrows - nrows % 64 : nrows;
    group->segment_nrows =
        (uint32_t)(scan->setup->max_block_lines ? MIN(nrows, scan->setup->max_block_lines) : nrows);
}

static int compare_starts(const void *left, const void *right)
{
    const struct column_chunk *a = *(struct column_chunk *const *)left,
                              *b = *(struct column_chunk *const *)right;
    return a->place.start != b->place.start
               ? (a->place.start > b->place.start) - (a->place.start < b->place.start)
               : (a > b) - (a < b);
}

/* A column that lacks a page must not go on into its neighbour's, and columns that overlap would
 * let a few bytes stand for any number of them. The size in the footer is no bound, since old
 * versions of parquet-mr left the dictionary's header out of it. */
static enum ctr_status end_each_chunk_at_the_next(struct row_group *group, struct ctr_error *error)
{
    struct column_chunk **sorted = memory_zeroed(group->nchunks, sizeof(void *));
    size_t count = 0;
    if (!sorted)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < group->nchunks; i++)
        if (!group->chunks[i].place.obstacle)
            sorted[count++] = &group->chunks[i];
    qsort((void *)sorted, count, sizeof(void *), compare_starts);
    for (size_t i = 1; i < count; i++)
        sorted[i - 1]->source.end = MIN(sorted[i - 1]->source.end, sorted[i]->place.start);
    memory_free((void *)sorted);
    return CTR_OK;
}

static enum ctr_status open_group(struct file_scan *scan, const struct parquet_group *entry,
                                  struct ctr_error *error)
{
    struct parquet_scan *own = scan->own;
    size_t nleaves = ((const struct parquet_schema *)typed_header_of(own->header)->own)->nleaves,
           count;
    struct thrift_reader in = {.rest = entry->chunks};
    struct thrift_field item =
        thrift_items((struct thrift_field){&in, .type = THRIFT_LIST}, &count);
    struct row_group *group = own->group =
        memory_zeroed(1, sizeof *group + nleaves * sizeof *group->chunks);
    if (!group)
        return FAIL_NO_MEMORY(error);
    hold_begin(&group->hold, destroy_group);
    group->file = shared_input_hold(own->file);
    group->index = entry->index;
    group->first_row = entry->first_row;
    group->nrows = entry->nrows;
    for (in.is_damaged |= count != nleaves; group->nchunks < nleaves && !in.is_damaged;
         group->nchunks++) {
        struct parquet_chunk_place place = parquet_read_chunk_place(item);
        group->chunks[group->nchunks] =
            (struct column_chunk){{&own->file->file, own->footer.start, NULL, place.compression},
                                  place,
                                  group->nrows,
                                  .turns = scan->turns ? *scan->turns : (struct row_turns){0},
                                  .lock = PTHREAD_MUTEX_INITIALIZER};
    }
    if (in.is_damaged) {
        parquet_fail_damaged("its columns are not those of the schema", error);
        return error_prefix(error, "%s: row group %zu: ", scan->file_name, group->index);
    }
    prepare_fields(scan, group);
    own->next_row = 0;
    return end_each_chunk_at_the_next(group, error);
}

static void close_group(struct parquet_scan *own)
{
    hold_release(own->group ? &own->group->hold : NULL);
    own->group = NULL;
}

static bool is_pruned(const struct file_scan *scan)
{
    const struct parquet_scan *own = scan->own;
    const struct typed_header *header = typed_header_of(own->header);
    for (size_t i = 0; scan->setup->prunes && i < header->header.nfields; i++)
        if (!header->fields[i]->unsupported &&
            parquet_can_prune(scan->setup, header->fields[i], header->header.fields[i].name,
                              chunk_of(own->group, header->fields[i])->place.statistics))
            return true;
    return false;
}

static void cut(struct file_scan *scan, struct segment *segment)
{
    struct parquet_scan *own = scan->own;
    struct row_group *group = own->group;
    uint64_t first_row = group->first_row + own->next_row, nbytes = own->file->file.nbytes;
    segment->hold = hold_share(&group->hold);
    segment->range.next = own->next_row;
    typed_cut(scan, group->nrows - own->next_row, group->segment_nrows, segment);
    /* In a shuffle this may be a step back, which wraps round to the right row. */
    segment->nlines_before = first_row - own->last_end;
    own->last_end = first_row + segment->nrows;
    segment->decoded_nbytes =
        place_of_row(own, nbytes, own->last_end) - place_of_row(own, nbytes, first_row);
    own->nrows_taken += segment->nrows;
    if ((own->next_row += segment->nrows) == group->nrows)
        close_group(own);
}

/* A file with no rows gives one empty segment, which still shows its columns. */
static enum ctr_status next_segment(struct file_scan *scan, struct segment *segment,
                                    struct ctr_error *error)
{
    struct parquet_scan *own = scan->own;
    if (!own->header)
        TRY(open_file(scan, error));
    const struct parquet_group *groups =
        BUFFER_ITEMS(&own->footer.groups, const struct parquet_group);
    while (!own->group &&
           own->next_group < BUFFER_COUNT(&own->footer.groups, struct parquet_group)) {
        TRY(open_group(scan, &groups[own->next_group++], error));
        if (is_pruned(scan))
            close_group(own);
    }
    if (!own->group && (own->has_given_header || own->footer.nrows))
        return CTR_CLOSED;
    own->has_given_header = true;
    segment->header = own->header;
    if (own->group)
        cut(scan, segment);
    segment->stored_end = place_of_row(own, own->stored_nbytes, own->nrows_taken);
    return CTR_OK;
}

static void end_scan(struct file_scan *scan)
{
    struct parquet_scan *own = scan->own;
    close_group(own);
    parquet_footer_free(&own->footer);
    shared_input_release(own->file);
}

/* ---- Loading a segment ---- */

static enum ctr_status load_field(struct typed_load *load, const struct segment *segment,
                                  const struct typed_field *field,
                                  const struct typed_column **loaded, struct ctr_error *error)
{
    struct row_group *group = (struct row_group *)segment->hold;
    struct column_chunk *chunk = chunk_of(group, field);
    struct typed_column *data = arena_zeroed(&load->arena, 1, sizeof *data);
    enum ctr_status status;
    if (!(*loaded = data))
        return FAIL_NO_MEMORY(error);
    if (chunk->place.obstacle) {
        error_set(error, CTR_BAD_DATA, 0, "%s", chunk->place.obstacle);
        status = error_remedy(
            error, "leave it out with --slots, or write the file again as plain Parquet");
    } else {
        status = parquet_load_column(load, chunk, segment->range.next, segment->nrows, data, error);
    }
    if (status == CTR_BAD_DATA)
        return error_prefix(error, "row group %zu: column %s ", group->index,
                            text_show(span_of(field->stored.name)).text);
    return status == CTR_OK && field->weights
               ? load_field(load, segment, field->weights, &data->weights, error)
               : status;
}

/* Neighbouring segments need the same pages. So each starts at another column, and they load
 * different pages side by side rather than wait for one. */
static enum ctr_status load_segment(struct typed_load *load, struct segment *segment,
                                    struct ctr_error *error)
{
    enum { STRIDE = 7 };
    struct row_group *group = (struct row_group *)segment->hold;
    if (!group)
        return CTR_OK;
    size_t nfields = load->header->header.nfields,
           first = (size_t)(segment->range.next / group->segment_nrows) * STRIDE;
    struct typed_batch batch = {segment->nrows, .position = group->first_row + segment->range.next};
    enum ctr_status status = typed_begin_batch(load, &batch, error);
    for (size_t i = first; status == CTR_OK && i < first + nfields; i++)
        if (load->is_wanted[i % nfields])
            status = load_field(load, segment, load->header->fields[i % nfields],
                                &batch.fields[i % nfields], error);
    /* Pages of a file that was written again would only look damaged. */
    TRY(origin_check_tail(group->file->file.fd, &group->file->file.tail, error));
    return status == CTR_OK ? typed_add_batch(load, &batch, error) : status;
}

static enum ctr_status count_rows(struct byte_reader *file, uint64_t *nrows,
                                  struct ctr_error *error)
{
    struct plain_file plain;
    struct parquet_footer footer = {0};
    if (!byte_reader_as_plain_file(file, &plain))
        return CTR_OK;
    enum ctr_status status = parquet_footer_read(&plain, &footer, error);
    *nrows = footer.nrows;
    parquet_footer_free(&footer);
    return status;
}

static const struct source_type source = {
    .can_pass_over_rows = true,
    .can_seek_rows = true,
    .count_rows = count_rows,
    .describe = typed_describe,
    .scan_nbytes = sizeof(struct parquet_scan),
    .next_segment = next_segment,
    .end_scan = end_scan,
    .decode = typed_decode,
    .find_row = typed_find_row,
    .profile = typed_profile,
    .load = load_segment,
};

const struct input_format parquet_input_format = {
    .name = "parquet",
    .title = "Parquet",
    .field_noun = "column",
    .source = &source,
    .sniff = sniff,
    .unseen_class = FIELD_CELL,
    .has_loose_cells = true,
    .shows_partitions = true,
    .is_unmistakable = true,
    .read_header = read_header,
};
