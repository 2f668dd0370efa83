/* The text source: cutting a file into segments on the scanner's thread, and reading them on the
 * pool.
 *
 * A plain file is cut into byte ranges without being read, and each worker reads its own. That
 * takes reading off the serial path, and leaves a block in the cache of the core that parses it.
 * Compressed or piped input has to be read in order, by the scanner.
 *
 * For CSV, the scan speculates that a range starts outside quotes, as nearly all do. Decoding the
 * segment before it shows whether that was so. If not, the later segments are thrown away, and the
 * rest of the file is read in order. The same happens when a block ends too soon after a quote to
 * tell whether the quote is stray. */
#include "format/decode/kept_columns.h"
#include "format/decode/profiler.h"
#include "format/text/csv/csv.h"
#include "format/text/jsonl/jsonl.h"
#include "format/text/simd/simd.h"

#define RANGE_NBYTES MIB

struct text_scan {
    bool has_begun;
    uint64_t from, to; /* the lines that start in this range, as decoded, are wanted */
    const struct header *header;
    struct header_search search;

    /* For counting rows, in split_by_rank. */
    struct buffer line_ends;
    struct splitter splitter;

    /* Once the rest of the file goes out as ranges. */
    struct shared_input *shared;
    uint64_t first, next, step; /* where the first and the next range start, and their size */
};

/* Consecutive lines that all belong to this rank and are parsed, or all to other ranks and are only
 * counted. A segment's `parts` hold these. */
struct line_run {
    struct span text;
    uint32_t nrows, nlines;
    bool is_own;
};

/* How blocks are cut. With --slice no record may span lines, so they are cut at any line. */
static struct block_limits limits_of(const struct parse_setup *setup)
{
    const struct input_format *format = setup->dialect->format;
    struct block_limits limits = {setup->block_nbytes, setup->max_block_lines,
                                  setup->max_line_nbytes, .context = setup->dialect,
                                  .is_eager = setup->has_small_batches};
    /* Deciding where a record ends may take the lines after it. The limit leaves room for those, so
     * that reading gives up only when some line must really be too long. */
    if (format->sure_records && !setup->takes_single_lines) {
        limits.whole_records = format->sure_records;
        limits.max_line_nbytes = 2 * (limits.max_line_nbytes + 2) + CSV_LOOKAHEAD_NBYTES;
    }
    return limits;
}

/* Sets the range of the file that is wanted, which is empty if the file belongs to another
 * slice. */
static void begin_scan(const struct file_scan *scan, struct text_scan *own)
{
    const struct file_range *file_range = scan->file_range;
    struct plain_file plain;
    own->has_begun = true;
    own->header = scan->setup->dialect->has_header ? NULL : scan->setup->headers->first;
    own->from = scan->resume_offset;
    own->to = !file_range->is_part || file_range->has_middle ? UINT64_MAX : 0;
    if (!file_range->is_part || !byte_reader_as_plain_file(scan->reader.byte_reader, &plain))
        return;
    own->from = file_range->from - MIN(plain.bom_nbytes, file_range->from);
    own->to = file_range->to - MIN(plain.bom_nbytes, file_range->to);
}

/* Reads the next block, and takes the file's titles and header off it. The block's text is left
 * empty at the end of the file. */
static enum ctr_status read_rows(struct file_scan *scan, struct segment *segment,
                                 struct ctr_error *error)
{
    struct text_scan *own = scan->own;
    const struct block_limits limits = limits_of(scan->setup);
    struct block *block = &segment->block;
    for (;;) {
        TRY(block_read(&scan->reader, &limits, block, error));
        if (!block->offset &&
            jsonl_check_start(block->text, scan->setup->dialect->format, error) != CTR_OK)
            return error_prefix(error, "%s: ", scan->file_name);
        if (own->header || !scan->setup->dialect->has_header)
            return CTR_OK;
        bool is_at_end = !block->text.nbytes;
        own->search.nlines = 0;
        TRY(file_scan_read_header(scan, block, &own->search, &own->header, error));
        segment->nlines_before += own->search.nlines;
        if (is_at_end || block->text.nbytes)
            return CTR_OK;
    }
}

/* How much of a block lies before the first line that starts at `offset` or later. */
static size_t nbytes_before(const struct block *block, uint64_t offset)
{
    if (offset <= block->offset || offset - block->offset >= block->text.nbytes)
        return offset <= block->offset ? 0 : block->text.nbytes;
    return (size_t)(span_find(span_after(block->text, offset - block->offset - 1), '\n') + 1 -
                    block->text.at);
}

static void trim_to_slice(const struct file_scan *scan, struct segment *segment)
{
    const struct text_scan *own = scan->own;
    struct block *block = &segment->block;
    size_t start = nbytes_before(block, own->from), end = nbytes_before(block, own->to);
    /* A scan that resumes after wrong speculation has already counted the lines up to here. */
    segment->nlines_before =
        scan->resume_offset
            ? 0
            : segment->nlines_before + span_count(span_at(block->text.at, start), '\n');
    block->text = span_at(block->text.at + start, end - start);
    block->offset += start;
}

/* Switches from reading blocks to handing out byte ranges, if the file and the pass allow it. The
 * first block, which has the header, must have been read. */
static enum ctr_status try_ranges(struct file_scan *scan, struct ctr_error *error)
{
    const struct parse_setup *setup = scan->setup;
    struct text_scan *own = scan->own;
    struct plain_file plain;
    assert(!own->shared);
    if ((setup->max_block_lines && !own->from) || scan->resume_offset ||
        (limits_of(setup).whole_records && !scan->may_go_back) || scan->turns->batch_size ||
        scan->reader.has_ended || !byte_reader_as_plain_file(scan->reader.byte_reader, &plain))
        return CTR_OK;
    if (!(own->shared = shared_input_create()))
        return FAIL_NO_MEMORY(error);
    own->shared->byte_reader = scan->reader.byte_reader;
    own->shared->file = plain;
    scan->reader.byte_reader = NULL;
    own->first = scan->reader.offset;
    own->next = MAX(own->first, own->from);
    own->to = MIN(own->to, plain.nbytes);
    own->step = MAX(RANGE_NBYTES, setup->block_nbytes);
    /* Only a slice comes here with a limit on lines, which a range can keep only roughly. */
    if (setup->max_block_lines)
        own->step =
            CLAMP(MIN(setup->max_block_lines, own->step) * setup->line_nbytes, 1, own->step);
    return CTR_OK;
}

static enum ctr_status next_range(struct text_scan *own, struct segment *segment)
{
    uint64_t start = own->shared->file.bom_nbytes;
    if (own->next >= own->to)
        return CTR_CLOSED;
    if (own->next == own->from && own->from > own->first)
        segment->uncounted = (struct uncounted){start + own->first, start + own->from};
    segment->header = own->header;
    segment->shared = shared_input_hold(own->shared);
    segment->range = (struct block_range){own->next, MIN(own->next + own->step, own->to),
                                          own->next == own->first};
    segment->stored_end = start + segment->range.end;
    own->next = segment->range.end;
    return CTR_OK;
}

/* Whether a line's start shows that it is a row, and not a blank line, a comment or a repeated
 * header. That holds for nearly all lines, and saves splitting them. */
static bool is_surely_row(const struct splitter *splitter, struct span record)
{
    char first = record.at[0], delimiter = splitter->dialect->delimiter;
    bool is_letter = (unsigned char)((first | 0x20) - 'a') < 26;
    if (!(is_digit(first) || is_letter || first == '-' || first == '+' || first == '{') ||
        first == delimiter)
        return false;
    if (!splitter->header || !splitter->header->typed)
        return true;
    struct csv_cell cell;
    csv_next_cell(&(struct csv_cells){.rest = record, .delimiter = delimiter}, &cell);
    return !csv_may_start_header(splitter->header, cell.text);
}

/* Counts a row, and returns whether it is this rank's. The ranks take turns, a batch each. */
static bool takes_turn(struct row_turns *turns)
{
    if (turns->nforeign) {
        turns->nforeign--;
        return false;
    }
    if (++turns->nown == turns->batch_size) {
        turns->nown = 0;
        turns->nforeign = turns->round_nrows - turns->batch_size;
    }
    return true;
}

/* Divides a block into `runs` of struct line_run, so that a rank can skip the other ranks' rows
 * without parsing them. Every rank keeps a line with a fatal error, so that all of them report
 * it. */
static enum ctr_status split_by_rank(const struct file_scan *scan, struct span text,
                                     struct buffer *runs, struct ctr_error *error)
{
    struct text_scan *own = scan->own;
    const struct dialect *dialect = scan->setup->dialect;
    struct splitter *splitter = &own->splitter;
    bool has_quotes = dialect->format->whole_records && span_find(text, '"');
    splitter->dialect = dialect;
    splitter->header = own->header;
    buffer_clear(runs);
    buffer_clear(&own->line_ends);
    simd_parsers_for(scan->setup->isa)->find_lines(text, &own->line_ends);
    TRY(buffer_check(&own->line_ends, error));
    const uint32_t *ends = BUFFER_ITEMS(&own->line_ends, const uint32_t);
    struct line_run run = {.text.at = text.at};
    for (size_t line = 0, start = 0; start < text.nbytes; start = ends[line++] + (size_t)1) {
        size_t first_line = line;
        size_t nbytes = has_quotes
                            ? dialect->format->whole_records(dialect, span_after(text, start), 1)
                            : ends[line] + 1 - start;
        while (ends[line] + 1 - start < (nbytes ? nbytes : text.nbytes - start))
            line++;
        struct span record = span_at(text.at + start, ends[line] - start);
        enum split_result result =
            !nbytes || record.nbytes > scan->setup->max_line_nbytes ? SPLIT_FATAL
            : is_surely_row(splitter, record) && !(has_quotes && span_find(record, '"'))
                ? SPLIT_ROW
                : splitter_split(splitter, record_of_line(record));
        bool is_own =
            result == SPLIT_BLANK ? run.is_own : result == SPLIT_FATAL || takes_turn(scan->turns);
        if (is_own != run.is_own && run.nlines)
            buffer_append(runs, &run, sizeof run);
        if (is_own != run.is_own)
            run = (struct line_run){.text.at = record.at, .is_own = is_own};
        run.text.nbytes += record.nbytes + 1;
        run.nlines += (uint32_t)(line + 1 - first_line);
        run.nrows += result != SPLIT_BLANK;
    }
    buffer_append(runs, &run, sizeof run);
    TRY(buffer_check(&splitter->cells, error));
    TRY(buffer_check(&splitter->scratch, error));
    return buffer_check(runs, error);
}

static enum ctr_status next_kept(struct file_scan *scan, struct segment *segment,
                                 struct ctr_error *error)
{
    if (!kept_file_next(scan->kept, segment))
        return CTR_CLOSED;
    ((struct text_scan *)scan->own)->header = segment->header;
    assert(!scan->turns->batch_size || !segment->kept_columns);
    return scan->turns->batch_size
               ? split_by_rank(scan, segment->block.text, &segment->parts, error)
               : CTR_OK;
}

static enum ctr_status next_segment(struct file_scan *scan, struct segment *segment,
                                    struct ctr_error *error)
{
    struct text_scan *own = scan->own;
    if (scan->kept)
        return next_kept(scan, segment, error);
    if (!own->has_begun)
        begin_scan(scan, own);
    while (!own->shared && scan->reader.offset < own->to) {
        TRY(read_rows(scan, segment, error));
        if (!segment->block.text.nbytes)
            break;
        segment->header = own->header;
        segment->stored_end = byte_reader_stored_nbytes(scan->reader.byte_reader);
        trim_to_slice(scan, segment);
        TRY(try_ranges(scan, error));
        if (segment->block.text.nbytes)
            return scan->turns->batch_size
                       ? split_by_rank(scan, segment->block.text, &segment->parts, error)
                       : CTR_OK;
    }
    return own->shared ? next_range(own, segment) : CTR_CLOSED;
}

static void end_scan(struct file_scan *scan)
{
    struct text_scan *own = scan->own;
    buffer_free(&own->line_ends);
    splitter_free(&own->splitter);
    shared_input_release(own->shared);
}

/* Runs on the pool. Sets `*block` to the segment's own block, or to `scratch` with the next lines
 * of the segment's range. */
static enum ctr_status next_block(const struct parse_setup *setup, struct segment *segment,
                                  struct block *scratch, const struct block **block,
                                  struct ctr_error *error)
{
    *block = segment->shared ? scratch : &segment->block;
    segment->is_used_up = true;
    if (!segment->shared)
        return CTR_OK;
    /* The range's last block takes a little more, rather than leave a sliver after it. */
    struct block_limits limits = limits_of(setup);
    uint64_t left = segment->range.end - MIN(segment->range.next, segment->range.end);
    if (left < limits.target_nbytes * 3 / 2)
        limits.target_nbytes = (size_t)left + limits.target_nbytes / 4;
    TRY(block_read_range(&segment->shared->file, &segment->range, &limits, scratch, error));
    size_t nbytes = limits.whole_records ? limits.whole_records(limits.context, scratch->text, 0)
                                         : scratch->text.nbytes;
    if (nbytes < scratch->text.nbytes)
        segment->unfinished_offset = scratch->offset + nbytes;
    else
        segment->is_used_up = !nbytes || segment->range.next >= segment->range.end;
    scratch->text.nbytes = nbytes;
    return CTR_OK;
}

static enum ctr_status decode(struct parser *parser, struct segment *segment,
                              struct ctr_error *error)
{
    const struct block *block;
    TRY(next_block(parser->setup, segment, &parser->block, &block, error));
    parser->offset = block->offset;
    if (segment->kept_columns) {
        segment->decoded_nbytes = segment->kept_columns->text_nbytes;
        return kept_columns_load(parser, segment->kept_columns, error);
    }
    struct line_run run = {block->text, .is_own = block->text.nbytes > 0};
    if (segment->parts.nbytes) {
        run = BUFFER_ITEMS(&segment->parts, const struct line_run)[segment->next_part++];
        segment->is_used_up = segment->next_part == BUFFER_COUNT(&segment->parts, struct line_run);
    }
    segment->decoded_nbytes += run.text.nbytes;
    if (run.is_own)
        return text_parse(parser, run.text, error) == CTR_OK
                   ? CTR_OK
                   : error_prefix(error, "%s: ", segment->file_name);
    parser->builder.chunk->nrows = run.nrows;
    parser->builder.chunk->nlines = run.nlines;
    return CTR_OK;
}

/* Reading gives up at a line that is too long, and leaves it last in its block. */
static bool ends_in_long_line(struct span text, size_t max_line_nbytes)
{
    return text.nbytes > max_line_nbytes + 1 &&
           !span_find(span_at(span_end(text) - max_line_nbytes - 2, max_line_nbytes + 1), '\n');
}

static enum ctr_status profile(const struct parse_setup *setup, struct segment *segment,
                               struct block *scratch, struct profiler *profiler,
                               struct ctr_error *error)
{
    const struct dialect *dialect = setup->dialect;
    for (const struct block *block; !segment->is_used_up;) {
        TRY(next_block(setup, segment, scratch, &block, error));
        TRY(profiler_add_text(profiler, block->text,
                              (struct place){segment->file_index, block->offset}, UINT64_MAX,
                              error));
        bool has_open_quote =
            dialect->format->whole_records && !setup->takes_single_lines &&
            dialect->format->whole_records(dialect, block->text, 0) < block->text.nbytes;
        if (has_open_quote || ends_in_long_line(block->text, setup->max_line_nbytes)) {
            error_set(error, CTR_BAD_DATA, 0, "%s: %s", segment->file_name,
                      has_open_quote ? "a quote is not closed"
                                     : "a line is longer than --max-line");
            return error_remedy(error, "ctrbatch check shows where");
        }
    }
    return CTR_OK;
}

const struct source_type text_source = {
    .can_pass_over_rows = true,
    .can_keep_blocks = true,
    .describe = text_describe,
    .scan_nbytes = sizeof(struct text_scan),
    .next_segment = next_segment,
    .end_scan = end_scan,
    .decode = decode,
    .find_row = text_find_row,
    .profile = profile,
};
