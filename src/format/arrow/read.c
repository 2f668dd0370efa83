/* Arrow IPC as a source, in the stream and the file form. The footer is only checked to be there:
 * all that it says has been met on the way, so a pipe will do.
 *
 * A segment is some small record batches, or a part of a large one, so that even a file of one
 * batch is decoded on all threads. Where the file is plain, each worker reads its own part. */
#include "format/arrow/read_dictionaries.h"
#include "io/origin.h"

static enum ctr_status read_header(struct header_cache *cache, struct span *text,
                                   struct header_search *search, const struct header **header,
                                   struct ctr_error *error)
{
    (void)search;
    if (!text->nbytes)
        return CTR_OK;
    if (!arrow_starts(*text)) {
        error_set(error, CTR_BAD_DATA, 0, "it does not start as Arrow IPC does");
        return error_remedy(error, "all files of a run must have one format; check --format");
    }
    struct arrow_frame frame;
    enum frame_status status = arrow_frame_read(*text, &frame);
    if (status != FRAME_WHOLE)
        return arrow_fail_frame(status, error);
    if (frame.kind != FRAME_SCHEMA)
        return arrow_fail_damaged("it does not start with a schema", error);
    TRY(arrow_schema_read(cache, &frame, header, error));
    *text = span_after(*text, frame.nbytes);
    return CTR_OK;
}

static struct block_limits limits_of(size_t target_nbytes, size_t max_messages)
{
    return (struct block_limits){target_nbytes, max_messages, .whole_records = arrow_whole_records,
                                 .is_binary = true};
}

struct arrow_scan {
    const struct header *header;
    bool awaits_footer;
    struct shared_input *file; /* if it is plain */

    struct arrow_dictionaries *dictionaries;

    /* The large batch that is going out in parts. */
    struct shared_input *batch;
    struct block_range head; /* in a file: its message, up to the body */
    uint64_t nbytes;
    uint32_t next_row, nrows, part_nrows;
};

/* If a large batch comes next in a plain file, goes past it without reading its body. The texts of
 * a view may lie anywhere in their batch, so those are better read once, and shared. */
static enum ctr_status pass_large_batch(struct file_scan *scan, struct block *scratch,
                                        struct ctr_error *error)
{
    struct arrow_scan *own = scan->own;
    struct plain_file plain;
    struct arrow_frame frame = {0};
    uint64_t start = scan->reader.offset;
    if (!own->header || !own->file || arrow_schema_of(own->header)->total.nviews ||
        !byte_reader_as_plain_file(scan->reader.byte_reader, &plain))
        return CTR_OK;
    enum frame_status status = FRAME_CUT;
    for (uint64_t nbytes = 4 * KIB;
         status == FRAME_CUT && !frame.kind && nbytes < MIN(plain.nbytes - start, 64 * MIB);
         nbytes *= 4) {
        TRY(block_read_at(&plain, start, (size_t)nbytes, scratch, error));
        status = arrow_frame_read(scratch->text, &frame);
    }
    uint32_t nrows, part_nrows = status == FRAME_CUT ? arrow_part_nrows(&frame, &nrows) : 0;
    if (!part_nrows)
        return CTR_OK;
    /* In the file form, a record takes the next one's marker with it. */
    uint64_t body_start = start + (uint64_t)(frame.body - scratch->text.at),
             end = body_start + frame.body_nbytes;
    size_t marker_nbytes = frame.marker_nbytes_before;
    if (end + marker_nbytes > plain.nbytes)
        return CTR_OK;
    TRY(block_read_at(&plain, end, marker_nbytes, scratch, error));
    if (marker_nbytes && !span_equal(scratch->text, ARROW_MARKER))
        return CTR_OK;
    block_reader_seek(&scan->reader, end + marker_nbytes);
    *own = (struct arrow_scan){own->header,
                               marker_nbytes > 0,
                               own->file,
                               own->dictionaries,
                               shared_input_hold(own->file),
                               {start, body_start, true},
                               end + marker_nbytes - start,
                               0,
                               nrows,
                               part_nrows};
    return CTR_OK;
}

/* CTR_CLOSED at the end of the file. */
static enum ctr_status read_batches(struct file_scan *scan, struct block *block,
                                    struct ctr_error *error)
{
    struct arrow_scan *own = scan->own;
    /* The schema is read alone, so that a large batch after it is not read ahead. */
    const struct block_limits limits =
        own->header ? limits_of(scan->setup->block_nbytes, scan->setup->max_block_lines)
                    : limits_of(4 * KIB, 1);
    TRY(block_read(&scan->reader, &limits, block, error));
    if (!block->text.nbytes && own->awaits_footer) {
        error_set(error, CTR_BAD_DATA, 0, "%s: the file is cut short", scan->file_name);
        return error_remedy(error, "copy it again, or run the job that wrote it again");
    }
    if (!block->text.nbytes)
        return CTR_CLOSED;
    own->awaits_footer = arrow_awaits_footer(block->text);
    return own->header ? CTR_OK : file_scan_read_header(scan, block, NULL, &own->header, error);
}

/* If the block is a dictionary, applies it. It then counts as a segment with no rows. */
static enum ctr_status take_dictionary(struct file_scan *scan, struct span block,
                                       struct ctr_error *error)
{
    struct arrow_scan *own = scan->own;
    struct arrow_frame frame;
    if (arrow_frame_read(block, &frame) != FRAME_WHOLE || frame.kind != FRAME_DICTIONARY ||
        arrow_dictionaries_update(&own->dictionaries, own->header, &frame, error) == CTR_OK)
        return CTR_OK;
    return error_prefix(error, "%s: ", scan->file_name);
}

/* If the block is one large batch, takes it over. */
static enum ctr_status share_large_batch(struct arrow_scan *own, struct block *block,
                                         struct ctr_error *error)
{
    struct arrow_frame frame;
    if (arrow_frame_read(block->text, &frame) != FRAME_WHOLE || frame.nbytes < block->text.nbytes ||
        !(own->part_nrows = arrow_part_nrows(&frame, &own->nrows)))
        return CTR_OK;
    if (!(own->batch = shared_input_create()))
        return FAIL_NO_MEMORY(error);
    own->batch->block = *block;
    own->nbytes = frame.nbytes;
    own->next_row = 0;
    *block = (struct block){0};
    return CTR_OK;
}

static void take_part(struct arrow_scan *own, struct segment *segment)
{
    segment->shared = shared_input_hold(own->batch);
    segment->range = own->head;
    segment->first_row = own->next_row;
    segment->nrows = MIN(own->part_nrows, own->nrows - own->next_row);
    own->next_row += segment->nrows;
    /* The shares of the parts add up to the batch's size. */
    uint64_t row_nbytes = own->nbytes / own->nrows;
    segment->decoded_nbytes =
        row_nbytes * segment->nrows + (segment->first_row ? 0 : own->nbytes % own->nrows);
    if (own->batch == own->file)
        segment->stored_end -= row_nbytes * (own->nrows - own->next_row);
    if (own->next_row == own->nrows) {
        shared_input_release(own->batch);
        own->batch = NULL;
    }
}

static enum ctr_status next_segment(struct file_scan *scan, struct segment *segment,
                                    struct ctr_error *error)
{
    struct arrow_scan *own = scan->own;
    struct block *block = &segment->block;
    struct plain_file plain;
    bool is_in_file = false;
    if (!scan->file_range->has_middle)
        return CTR_CLOSED;
    if (!own->header && !own->file && byte_reader_as_plain_file(scan->reader.byte_reader, &plain))
        TRY(typed_share_file(plain, &own->file, error));
    while (!own->batch) {
        is_in_file |= own->awaits_footer;
        TRY(pass_large_batch(scan, block, error));
        if (own->batch)
            break;
        TRY(read_batches(scan, block, error));
        if (scan->setup->needs_only_header && own->header)
            return CTR_CLOSED;
        TRY(take_dictionary(scan, block->text, error));
        TRY(share_large_batch(own, block, error));
        if (block->text.nbytes)
            break;
    }
    if (is_in_file && own->file && !own->dictionaries &&
        name_table_count(arrow_schema_of(own->header)->dictionary_ids) &&
        arrow_dictionaries_read_last(&own->dictionaries, own->header, &own->file->file, error) !=
            CTR_OK)
        return error->status == CTR_BAD_DATA ? error_prefix(error, "%s: ", scan->file_name)
                                             : error->status;
    segment->header = own->header;
    segment->hold = hold_share(own->dictionaries ? &own->dictionaries->hold : NULL);
    segment->stored_end = byte_reader_stored_nbytes(scan->reader.byte_reader);
    segment->decoded_nbytes = block->text.nbytes;
    if (own->batch)
        take_part(own, segment);
    return CTR_OK;
}

static void end_scan(struct file_scan *scan)
{
    struct arrow_scan *own = scan->own;
    shared_input_release(own->batch);
    shared_input_release(own->file);
    hold_release(own->dictionaries ? &own->dictionaries->hold : NULL);
}

static enum ctr_status load_block(struct arrow_request *request, struct span block,
                                  bool allows_joins, struct ctr_error *error)
{
    struct span schema = arrow_schema_of(&request->load->header->header)->message;
    for (struct arrow_frame frame; block.nbytes;
         block = span_after(block, frame.nbytes), request->offset += frame.nbytes) {
        enum frame_status status = arrow_frame_read(block, &frame);
        if (status != FRAME_WHOLE && !(request->file && frame.kind == FRAME_BATCH))
            return arrow_fail_frame(status, error);
        if (frame.kind == FRAME_BATCH)
            TRY(arrow_load_batch(request, &frame, error));
        if (request->file)
            return origin_check_tail(request->file->fd, &request->file->tail, error);
        if (frame.kind == FRAME_SCHEMA &&
            !(allows_joins && span_equal(frame.metadata.bytes, schema))) {
            error_set(error, CTR_BAD_DATA, 0,
                      "a second Arrow stream follows, with another schema or dictionary");
            return error_remedy(error, "name the parts as separate files, and do not join them");
        }
    }
    return CTR_OK;
}

static enum ctr_status load_segment(struct typed_load *load, struct segment *segment,
                                    struct ctr_error *error)
{
    const struct shared_input *shared = segment->shared;
    const struct block *block = shared ? &shared->block : &segment->block;
    const struct arrow_dictionaries *set = (const struct arrow_dictionaries *)segment->hold;
    struct arrow_request request = {load, set ? set->items : NULL, segment->first_row,
                                    .max_rows = segment->nrows};
    if (shared && shared->owns_descriptor) {
        TRY(block_read_at(&shared->file, segment->range.next,
                          (size_t)(segment->range.end - segment->range.next), &load->scratch->block,
                          error));
        block = &load->scratch->block;
        request.file = &shared->file;
        request.body_offset = segment->range.end;
    }
    load->offset = block->offset;
    typed_earn(load, block->text.nbytes);
    return load_block(&request, block->text, !set || !set->is_from_footer, error);
}

static const struct source_type source = {
    .describe = typed_describe,
    .scan_nbytes = sizeof(struct arrow_scan),
    .next_segment = next_segment,
    .end_scan = end_scan,
    .decode = typed_decode,
    .find_row = typed_find_row,
    .profile = typed_profile,
    .load = load_segment,
};

const struct input_format arrow_input_format = {
    .name = "arrow",
    .title = "Arrow",
    .field_noun = "column",
    .source = &source,
    .sniff = arrow_starts,
    .is_unmistakable = true,
    .has_loose_cells = true,
    .unseen_class = FIELD_CELL,
    .read_header = read_header,
};
