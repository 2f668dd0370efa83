/* Copying rows, a column at a time. */
#include "order/gather.h"

static size_t offsets_nbytes(const struct ctr_array *array, uint32_t nrows)
{
    return array->offsets ? ROUND_UP((nrows + (size_t)1) * sizeof(int32_t), 8) : 0;
}

static size_t values_nbytes(const struct ctr_column *column, const struct ctr_array *array,
                            const uint32_t *rows, uint32_t nrows)
{
    size_t count = array->offsets ? 0 : nrows;
    for (uint32_t i = 0; array->offsets && i < nrows; i++)
        count += (size_t)(array->offsets[rows[i] + 1] - array->offsets[rows[i]]);
    return ROUND_UP(count * column_row_nbytes(column), 8);
}

static ALWAYS_INLINE void copy_fixed(char *to, const char *from, const uint32_t *rows,
                                     uint32_t nrows, size_t nbytes)
{
    for (size_t i = 0; i < nrows; i++)
        memcpy(to + i * nbytes, from + rows[i] * nbytes, nbytes);
}

/* Returns the end of what it wrote at `room`. */
static char *gather_column(const struct ctr_column *column, struct ctr_array *array,
                           const uint32_t *rows, uint32_t nrows, char *room)
{
    size_t nbytes = column_row_nbytes(column), count = nrows;
    char *values = room + offsets_nbytes(array, nrows);
    const char *old = array->values;
    int32_t *offsets = array->offsets ? (int32_t *)(void *)room : NULL;
    if (offsets) {
        offsets[0] = 0;
        for (uint32_t i = 0; i < nrows; i++) {
            int32_t start = array->offsets[rows[i]], length = array->offsets[rows[i] + 1] - start;
            copy_value(values + (size_t)offsets[i] * nbytes, old + (size_t)start * nbytes,
                       (size_t)length * nbytes);
            offsets[i + 1] = offsets[i] + length;
        }
        count = (size_t)offsets[nrows];
    } else if (nbytes == sizeof(uint64_t)) {
        copy_fixed(values, old, rows, nrows, sizeof(uint64_t));
    } else if (nbytes == sizeof(uint32_t)) {
        copy_fixed(values, old, rows, nrows, sizeof(uint32_t));
    } else {
        copy_fixed(values, old, rows, nrows, nbytes);
    }
    *array = (struct ctr_array){values, offsets};
    return values + ROUND_UP(count * nbytes, 8);
}

static uint32_t *gather_marks(const uint32_t *marks, const uint32_t *rows, uint32_t nrows,
                              uint32_t *gathered)
{
    for (uint32_t i = 0; marks && i < nrows; i++)
        gathered[i / 32] |= (marks[rows[i] / 32] >> rows[i] % 32 & 1) << i % 32;
    return marks ? gathered : NULL;
}

void *gather_rows(const struct plan *plan, struct fragment *fragment, const uint32_t *rows,
                  uint32_t nrows, size_t extra_nbytes)
{
    const struct ctr_column *columns = plan->table.columns;
    size_t ncolumns = plan->ncolumns,
           marks_nbytes = fragment->absent_rows ? ROUND_UP(nrows / 8 + 8, 8) : 0;
    size_t head_nbytes =
        ROUND_UP(ncolumns * (sizeof(struct ctr_array) + sizeof(uint32_t *) + sizeof(bool)), 8);
    size_t nbytes = head_nbytes + ncolumns * marks_nbytes + extra_nbytes;
    for (size_t i = 0; i < ncolumns; i++)
        nbytes += offsets_nbytes(&fragment->arrays[i], nrows) +
                  values_nbytes(&columns[i], &fragment->arrays[i], rows, nrows);
    char *room = buffer_reserve(&fragment->gathered, nbytes);
    if (!room)
        return NULL;
    struct ctr_array *arrays = memcpy(room, fragment->arrays, ncolumns * sizeof *arrays);
    uint32_t **marks = (uint32_t **)(void *)(arrays + ncolumns);
    fragment->arrays = arrays;
    fragment->has_values = memcpy((void *)(marks + ncolumns), fragment->has_values, ncolumns);
    room += head_nbytes;
    for (size_t i = 0; i < ncolumns; i++) {
        if (fragment->absent_rows)
            marks[i] =
                gather_marks(fragment->absent_rows[i], rows, nrows, memset(room, 0, marks_nbytes));
        room = gather_column(&columns[i], &arrays[i], rows, nrows, room + marks_nbytes);
    }
    fragment->absent_rows = fragment->absent_rows ? marks : NULL;
    return room;
}

enum ctr_status gather_padding(const struct table *table, struct fragment *fragment, uint32_t nrows,
                               struct ctr_error *error)
{
    size_t widest = sizeof(uint64_t);
    for (size_t i = 0; i < table->ncolumns; i++)
        widest = MAX(widest, column_row_nbytes(&table->columns[i]));
    const void *zeros = arena_zeroed(&fragment->derived, nrows + (size_t)1, widest);
    fragment->arrays = arena_zeroed(&fragment->derived, table->ncolumns, sizeof *fragment->arrays);
    if (!zeros || !fragment->arrays)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < table->ncolumns; i++)
        fragment->arrays[i] =
            (struct ctr_array){zeros, column_has_offsets(&table->columns[i]) ? zeros : NULL};
    fragment->nrows = nrows;
    fragment->is_padding = true;
    return CTR_OK;
}
