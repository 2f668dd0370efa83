/* `max-len=` and `pad`: cutting each list to a length, and padding it to that length at either end,
 * with zeros or with absent times. */
#include "transform/operations/operation.h"

/* A padded list no longer shows that it was empty. */
static enum ctr_status mark_empty_lists(const struct operand *operand, struct ctr_error *error)
{
    struct chunk *chunk = operand->chunk;
    uint32_t *absent = chunk->absent_rows[operand->index] =
        bitmap_create(&chunk->derived, chunk->nrows);
    for (size_t row = 0; absent && row < chunk->nrows; row++)
        bitmap_set_32(absent, row, operand_start(operand, row) == operand_start(operand, row + 1));
    return absent ? CTR_OK : FAIL_NO_MEMORY(error);
}

enum ctr_status operand_keep_offsets(const struct operand *operand, const int32_t *offsets,
                                     struct ctr_error *error)
{
    struct buffer *kept = &operand->run->unpadded_offsets;
    size_t nbytes = operand->plan->ncolumns * sizeof(const int32_t *);
    if (!buffer_pad_to(kept, nbytes))
        return FAIL_NO_MEMORY(error);
    BUFFER_ITEMS(kept, const int32_t *)
    [operand->index] = offsets;
    return CTR_OK;
}

enum ctr_status cut_operation(const struct operand *operand, struct ctr_error *error)
{
    const struct plan_column *column = operand->column;
    const struct column_spec *spec = column->spec;
    struct chunk *chunk = operand->chunk;
    size_t nrows = chunk->nrows, width = type_nbytes(column->final_type), used = 0;
    size_t count = spec->pads ? nrows * spec->max_length : operand_count(operand);
    bool pads_times = spec->pads && kind_is_time(spec_final_kind(spec));
    /* Only keys still have nulls that await a fill; their padding is null too. */
    const uint32_t *old_nulls = chunk->null_values[operand->index];
    bool has_nulls = column->has_keys && !column->lookup && (old_nulls || spec->pads);
    uint32_t *nulls = has_nulls ? bitmap_create(&chunk->derived, count) : NULL;
    char *values = arena_zeroed(&chunk->derived, count, width);
    int32_t *offsets =
        spec->pads ? NULL : arena_zeroed(&chunk->derived, nrows + 1, sizeof *offsets);
    if (!values || (!spec->pads && !offsets) || (has_nulls && !nulls))
        return FAIL_NO_MEMORY(error);
    if (spec->pads)
        TRY(operand_keep_offsets(operand, chunk->arrays[operand->index].offsets, error));
    if (spec->pads && !chunk->absent_rows[operand->index])
        TRY(mark_empty_lists(operand, error));
    for (size_t row = 0; row < nrows; row++) {
        size_t start = operand_start(operand, row),
               length = operand_start(operand, row + 1) - start;
        size_t nkept = MIN(length, spec->max_length);
        start += spec->keeps_last ? length - nkept : 0;
        size_t npadding = spec->pads ? spec->max_length - nkept : 0;
        size_t kept = used + (spec->pads_left ? npadding : 0);
        size_t padding = used + (spec->pads_left ? 0 : nkept);
        memcpy(values + kept * width, (const char *)operand_values(operand) + start * width,
               nkept * width);
        if (nulls && old_nulls)
            bitmap_copy(old_nulls, start, nkept, nulls, kept);
        for (size_t i = 0; nulls && i < npadding; i++)
            bitmap_set_32(nulls, padding + i, 1);
        for (size_t i = 0; pads_times && i < npadding; i++)
            transform_store(values, padding + i, sizeof(int64_t), (uint64_t)CTR_TIME_ABSENT);
        used += nkept + npadding;
        if (offsets)
            offsets[row + 1] = (int32_t)used;
    }
    chunk->arrays[operand->index] = (struct ctr_array){values, offsets};
    chunk->null_values[operand->index] = nulls;
    return CTR_OK;
}
