/* The vector parsers' direct way from texts to the ids of a hashed column, or to text keys. As
 * ever, it declines what convert.c would have to remark on. */
#ifndef PARSE_HASHED_H
#define PARSE_HASHED_H

#include "parse/builder.h"

/* Whether the column is its field's only use, and takes each text whole. */
static inline bool hashed_is_direct(const struct plan_column *column)
{
    return (column->reading == READ_HASHED_ID || column->reading == READ_KEY_TEXT) &&
           column->next_use == NO_COLUMN && !column->is_weighted && !column->spec->split &&
           (column->transform || !column->spec->modulus);
}

/* The staged bits of a text that is not empty, and has 16 readable bytes after it. */
bool hashed_read(struct builder *builder, const struct plan_column *column, struct span text,
                 uint64_t *bits);

/* Up to 32 cells of a scalar column, each between the offsets of its two separators. */
struct hashed_cells {
    const char *text;
    const uint32_t *before, *after;
    uint32_t first_row;
    size_t nrows;
};

/* Stores their ids and fills. Returns a bit for each row that it declines. */
uint32_t hashed_put_cells(struct builder *builder, uint32_t index,
                          const struct hashed_cells *cells);

#endif
