/* Parsing a block of text into a chunk. A SIMD parser takes lines until it declines one. That
 * record goes down the plain path, the scalar code that splits it with its format's `split`,
 * converts it and reports any error. Then the SIMD parser resumes. */
#include "format/decode/row.h"
#include "format/text/csv/csv.h"
#include "format/text/simd/simd.h"

static size_t line_start(const struct parser *parser, size_t line)
{
    return line ? BUFFER_ITEMS(&parser->line_ends, const uint32_t)[line - 1] + (size_t)1 : 0;
}

/* The number of lines before the first that is longer than --max-line. */
static size_t count_short_lines(const struct parser *parser)
{
    size_t nlines = BUFFER_COUNT(&parser->line_ends, uint32_t),
           limit = parser->setup->max_line_nbytes;
    for (size_t i = 0; parser->text.nbytes > limit && i < nlines; i++)
        if (line_start(parser, i + 1) - line_start(parser, i) - 1 > limit)
            return i;
    return nlines;
}

static void refuse_long_record(struct parser *parser, bool is_in_quotes)
{
    const char *start = parser->text.at + line_start(parser, parser->line);
    size_t limit = parser->setup->max_line_nbytes;
    parser->record = span_at(start, MIN(limit, 256));
    parser->kept_record = (struct word){0};
    row_error_set(&parser->row_error, span_at(start, 0), "the %s is longer than %s bytes",
                  is_in_quotes ? "row, with the lines inside its quotes," : "line",
                  text_show_count(limit).text);
    row_error_remedy(&parser->row_error, "%s; if it is right, raise --max-line",
                     is_in_quotes ? "look for a quote that is not closed"
                                  : "check that its line ends were kept");
    row_add_fault(parser, FAULT_STOPS);
}

/* Records the offsets of the rows that a SIMD parser made, which are one for each line. */
static void locate_lines(struct parser *parser, size_t first, size_t end)
{
    struct buffer *located = &parser->builder.chunk->row_offsets;
    uint64_t *offsets =
        parser->locates_rows ? buffer_extend(located, (end - first) * sizeof *offsets) : NULL;
    for (size_t line = first; offsets && line < end; line++)
        *offsets++ = line_start(parser, line);
}

static void refuse_spanning_record(struct parser *parser)
{
    parser->record = parser_line(parser, parser->line);
    parser->kept_record = (struct word){0};
    bool is_request = parser->setup->rows_fail_alone;
    row_error_set(&parser->row_error, span_at(parser->record.at, 0),
                  "a quoted cell goes on past this line, and %s",
                  is_request ? "a request has one row a line" : "a slice may start at any line");
    row_error_remedy(&parser->row_error, "close the quote, or %s",
                     is_request ? "send such text as JSON" : "convert this file without --slice");
    row_add_fault(parser, FAULT_STOPS);
}

/* Parses the record that starts at the parser's line, and returns the line after it. */
static size_t parse_plainly(struct parser *parser)
{
    const struct dialect *dialect = parser->setup->dialect;
    size_t start = line_start(parser, parser->line), next = parser->line + 1;
    if (dialect->format->whole_records && parser->setup->takes_single_lines) {
        if (csv_may_span_lines(dialect, parser_line(parser, parser->line))) {
            refuse_spanning_record(parser);
            return next;
        }
    } else if (dialect->format->whole_records) {
        struct span rest = span_after(parser->text, start);
        size_t nbytes = dialect->format->whole_records(dialect, rest, 1);
        while (line_start(parser, next) - start < (nbytes ? nbytes : rest.nbytes))
            next++;
    }
    struct span lines = span_at(parser->text.at + start, line_start(parser, next) - start - 1);
    if (lines.nbytes > parser->setup->max_line_nbytes) {
        refuse_long_record(parser, true);
        return next;
    }
    parser->record = record_of_line(lines);
    enum split_result result = splitter_split(&parser->splitter, parser->record);
    parser->has_stopped |= parser->splitter.cells.failed || parser->splitter.scratch.failed;
    if (!parser->has_stopped)
        row_take(parser, result);
    parser_locate_rows(parser, start);
    return next;
}

enum ctr_status text_parse(struct parser *parser, struct span text, struct ctr_error *error)
{
    const struct simd_parsers *simd = simd_parsers_for(parser->setup->isa);
    assert(!text.nbytes || span_end(text)[-1] == '\n');
    parser->text = text;
    buffer_clear(&parser->line_ends);
    simd->find_lines(parser->text, &parser->line_ends);
    TRY(buffer_check(&parser->line_ends, error));
    parser->nlines = count_short_lines(parser);
    TRY(parser_begin(parser, parser->nlines, error));
    parser->builder.chunk->nlines = (uint32_t)BUFFER_COUNT(&parser->line_ends, uint32_t);

    size_t (*parse_simd)(struct parser *, size_t) =
        simd->parse[parser->setup->dialect->format->simd_kind];
    size_t line = 0;
    while (!parser->has_stopped && line < parser->nlines) {
        size_t first = line;
        if (parse_simd && line >= parser->plain_until)
            line = parse_simd(parser, line);
        locate_lines(parser, first, line);
        parser->line = line;
        if (line < parser->nlines)
            line = parse_plainly(parser);
    }
    parser->line = line;
    if (!parser->has_stopped && line < BUFFER_COUNT(&parser->line_ends, uint32_t))
        refuse_long_record(parser, false);
    return CTR_OK;
}

void text_find_row(struct parser *parser, uint32_t row)
{
    const struct dialect *dialect = parser->setup->dialect;
    assert(parser->text.nbytes); /* no row of kept columns can fail */
    size_t start = (size_t)BUFFER_ITEMS(&parser->builder.chunk->row_offsets, const uint64_t)[row];
    struct span rest = span_after(parser->text, start);
    size_t low = 0, high = parser->nlines;
    while (low + 1 < high) {
        size_t middle = (low + high) / 2;
        if (line_start(parser, middle) <= start)
            low = middle;
        else
            high = middle;
    }
    size_t nbytes = dialect->format->whole_records && !parser->setup->takes_single_lines
                        ? dialect->format->whole_records(dialect, rest, 1)
                        : line_start(parser, low + 1) - start;
    parser->line = low;
    parser->record = record_of_line(span_at(rest.at, (nbytes ? nbytes : rest.nbytes) - 1));
    parser->kept_record = (struct word){0};
    splitter_split(&parser->splitter, parser->record);
}
