/* A table describes the output's columns. A batch is some of its rows, given as slices of decoded
 * chunks, so that cutting rows into batches copies nothing. */
#ifndef COLUMN_BATCH_H
#define COLUMN_BATCH_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "ctrbatch/column.h"

enum { MAX_COLUMNS = 65536 };

#define LAST_KIND CTR_KIND_TIMES

struct table {
    const struct ctr_column *columns; /* labels first */
    size_t ncolumns;
    const char *schema_text;  /* the rules that made the columns, for an output's metadata */
    const char *shares_json;  /* likewise, the fit's missing and out-of-vocabulary rates; or NULL */
    const char *origins_json; /* likewise, see schema/id_origin.h; or NULL */
};

struct slice {
    const struct ctr_array *arrays; /* one for each column; offsets need not start at 0 */
    uint32_t first_row;
    uint32_t nrows;
};

struct batch {
    const struct slice *slices;
    size_t nslices;
    size_t nrows;
};

const char *kind_name(enum ctr_kind kind);
const char *type_name(enum ctr_type type);
size_t type_nbytes(enum ctr_type type); /* 1 for text */

static inline bool kind_is_list(enum ctr_kind kind)
{
    return kind == CTR_KIND_IDS || kind == CTR_KIND_FLOATS || kind == CTR_KIND_TIMES;
}

static inline bool kind_is_id(enum ctr_kind kind)
{
    return kind == CTR_KIND_ID || kind == CTR_KIND_IDS;
}

static inline bool kind_is_time(enum ctr_kind kind)
{
    return kind == CTR_KIND_TIME || kind == CTR_KIND_TIMES;
}

/* The kind of a list of such values. */
static inline enum ctr_kind kind_as_list(enum ctr_kind kind)
{
    return kind_is_id(kind) ? CTR_KIND_IDS : kind_is_time(kind) ? CTR_KIND_TIMES : CTR_KIND_FLOATS;
}

static inline bool column_has_offsets(const struct ctr_column *column)
{
    return column->kind == CTR_KIND_TEXT || (kind_is_list(column->kind) && !column->dim);
}

/* The index of the first value of `row`; the row after the last gives the end. */
static inline size_t array_value_index(const struct ctr_array *array,
                                       const struct ctr_column *column, size_t row)
{
    return array->offsets ? (size_t)array->offsets[row] : row * MAX(column->dim, 1);
}

struct value_run {
    const void *values;
    size_t count;
};

struct value_run slice_values(const struct slice *slice, const struct table *table, size_t column);

/* Fails, as bad data, past the 2^31-1 values that 32-bit offsets can count. */
CTR_MUST_USE enum ctr_status batch_count_values(const struct batch *batch,
                                                const struct table *table, size_t column,
                                                size_t *count, struct ctr_error *error);

/* These join a column's slices, once batch_count_values has passed it. Offsets start at 0. */
void batch_copy_offsets(const struct batch *batch, size_t column, int32_t *out);
void batch_copy_values(const struct batch *batch, const struct table *table, size_t column,
                       void *out);

#endif
