/* Collects a block's values into a fragment's columns. A scalar is stored in its place at once. A
 * list's values go to one log, which is dealt out at the end: that keeps the writes sequential
 * however many slots there are, sizes every column exactly, and makes a row easy to take back. */
#ifndef PARSE_BUILDER_H
#define PARSE_BUILDER_H

#include "parse/absence.h"

/* Vector code may store this many values past a scalar column's last row. */
enum { BUILDER_SPARE_ROWS = 8 };

#define ENTRY_IS_FILL 0x80000000U

struct entry {
    uint64_t bits;
    uint32_t column;
    uint32_t row; /* with ENTRY_IS_FILL */
};

/* One thread's state. Zero it to start. */
struct builder {
    const struct plan *plan;
    struct fragment *fragment;
    uint32_t *counts; /* values in each column; for a scalar, the rows that have theirs */
    uint32_t *marks;  /* a list's count when its last row was closed */
    uint32_t *nfills;
    char **scalars;
    struct buffer log;  /* of struct entry */
    struct buffer text; /* a text value is its start here, and its size, 32 bits each */
    struct buffer state;
};

struct checkpoint {
    uint32_t nrows;
    size_t log_nbytes, notes_nbytes, field_notes_nbytes, faults_nbytes;
};

CTR_MUST_USE enum ctr_status builder_begin(struct builder *builder, const struct plan *plan,
                                           struct fragment *fragment, size_t max_rows,
                                           struct ctr_error *error);

static inline struct checkpoint builder_checkpoint(const struct builder *builder)
{
    const struct fragment *fragment = builder->fragment;
    return (struct checkpoint){fragment->nrows, builder->log.nbytes, fragment->notes.nbytes,
                               fragment->field_notes.nbytes, fragment->faults.nbytes};
}

void builder_roll_back(struct builder *builder, const struct checkpoint *checkpoint);

static inline void builder_log(struct builder *builder, uint32_t column, uint32_t row,
                               uint64_t bits)
{
    struct entry *entry = buffer_extend(&builder->log, sizeof *entry);
    if (entry) {
        *entry = (struct entry){bits, column, row};
        builder->counts[column]++;
    }
}

static inline void builder_store(struct builder *builder, uint32_t column, uint32_t row,
                                 uint64_t bits)
{
    if (builder->plan->columns[column].value_nbytes == sizeof(uint64_t))
        memcpy(builder->scalars[column] + row * sizeof(uint64_t), &bits, sizeof(uint64_t));
    else
        memcpy(builder->scalars[column] + row * sizeof(uint32_t), &bits, sizeof(uint32_t));
    builder->counts[column] = row + 1;
}

uint64_t builder_add_text(struct builder *builder, struct span text);

/* The values that `row`, the column's newest, has so far. */
static inline uint32_t builder_length(const struct builder *builder, uint32_t column, uint32_t row)
{
    return builder->counts[column] -
           (builder->plan->columns[column].is_list ? builder->marks[column] : row);
}

/* Ends a column's row, filling it if it is absent. False if it may not be, or has the wrong size.
 */
bool builder_close(struct builder *builder, uint32_t column, uint32_t row);

/* Closes all columns and counts the row. Returns NO_COLUMN, or the column that refused. */
static inline uint32_t builder_end_row(struct builder *builder)
{
    const struct plan *plan = builder->plan;
    uint32_t row = builder->fragment->nrows;
    for (size_t i = 0; i < plan->nclosed; i++) {
        uint32_t column = plan->closed[i];
        bool has_its_scalar = !plan->columns[column].is_list && builder->counts[column] > row;
        if (!has_its_scalar && !builder_close(builder, column, row))
            return column;
    }
    builder->fragment->nrows++;
    return NO_COLUMN;
}

/* Deals out the log. Any memory that ran out since builder_begin is reported here. */
CTR_MUST_USE enum ctr_status builder_finish(struct builder *builder, struct ctr_error *error);
void builder_free(struct builder *builder);

#endif
