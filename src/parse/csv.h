/* What the parts of the CSV reader share: records, cells, and the search for dialect and header. */
#ifndef PARSE_CSV_H
#define PARSE_CSV_H

#include "parse/format.h"

enum { CSV_MAX_TITLES = 32 };

/* Takes one record, without its line end, off `text`. False if no whole one is left. */
bool csv_next_record(struct span *text, char delimiter, struct span *record);

struct csv_cell {
    struct span text;     /* without blanks around it, and without its outer quotes */
    struct span typed;    /* with its quotes */
    bool needs_rewriting; /* it holds "", or goes on after its closing quote */
    bool is_broken;       /* its quote is not closed, or closes wrongly on a later line */
};

/* Takes one cell off `rest`, as span_next_piece does. */
bool csv_next_cell(struct span *rest, char delimiter, struct csv_cell *cell);

/* The cell's text with its quotes resolved, appended to `scratch` if need be. */
struct span csv_cell_value(const struct csv_cell *cell, struct buffer *scratch);

/* True if every cell is empty. */
bool csv_is_blank(struct span record, char delimiter);

/* A quick test that is true for the first cell of any line that repeats the header. */
static inline bool csv_may_start_header(const struct header *header, struct span cell)
{
    unsigned char first = cell.nbytes ? (unsigned char)text_lower(cell.at[0]) : 0;
    return header->typed && (header->typed_sizes[first] >> MIN(cell.nbytes, 63) & 1);
}

bool csv_fits(const struct probe *probe);
enum ctr_status csv_settle(const struct probe *probe, struct dialect *dialect,
                           struct ctr_error *error);
enum ctr_status csv_read_header(struct header_book *book, struct span *text,
                                struct header_search *search, const struct header **header,
                                struct ctr_error *error);

#endif
