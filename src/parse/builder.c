/* Fills, taking rows back, and turning the log into columns. */
#include "parse/builder.h"

/* Where a list column's next value goes, and where its rows' lengths are counted. */
struct cursor {
    char *at;
    int32_t *lengths;
    size_t value_nbytes;
};

static size_t scalar_nbytes(const struct plan_column *column, size_t max_rows)
{
    return column->is_list ? 0
                           : ROUND_UP((max_rows + BUILDER_SPARE_ROWS) * column->value_nbytes, 32);
}

enum ctr_status builder_begin(struct builder *builder, const struct plan *plan,
                              struct fragment *fragment, size_t max_rows, struct ctr_error *error)
{
    size_t ncolumns = plan->ncolumns;
    size_t head_nbytes = ROUND_UP(ncolumns * (sizeof(struct ctr_array) + sizeof(bool)), 32);
    size_t nbytes = head_nbytes;
    for (size_t i = 0; i < ncolumns; i++)
        nbytes += scalar_nbytes(&plan->columns[i], max_rows);
    fragment_clear(fragment);
    buffer_clear(&builder->log);
    buffer_clear(&builder->text);
    buffer_clear(&builder->state);
    char *at = buffer_extend(&fragment->scalars, nbytes + 32);
    void *state =
        buffer_append_zeros(&builder->state, ncolumns * (sizeof(struct cursor) + sizeof(char *) +
                                                         3 * sizeof(uint32_t)));
    if (!at || !state)
        return FAIL_NO_MEMORY(error);
    builder->plan = plan;
    builder->fragment = fragment;
    builder->scalars = (char **)(void *)((struct cursor *)state + ncolumns);
    builder->counts = (uint32_t *)(void *)(builder->scalars + ncolumns);
    builder->marks = builder->counts + ncolumns;
    builder->nfills = builder->marks + ncolumns;
    at += -(uintptr_t)at % 32;
    fragment->arrays = (struct ctr_array *)(void *)at;
    fragment->has_values = (bool *)(fragment->arrays + ncolumns);
    memset(fragment->has_values, 0, ncolumns);
    at += head_nbytes;
    for (size_t i = 0; i < ncolumns; i++) {
        builder->scalars[i] = at;
        fragment->arrays[i] = (struct ctr_array){at, NULL};
        at += scalar_nbytes(&plan->columns[i], max_rows);
    }
    return CTR_OK;
}

void builder_roll_back(struct builder *builder, const struct checkpoint *checkpoint)
{
    const struct plan *plan = builder->plan;
    while (builder->log.nbytes > checkpoint->log_nbytes) {
        builder->log.nbytes -= sizeof(struct entry);
        const struct entry *entry = (const void *)(builder->log.bytes + builder->log.nbytes);
        builder->counts[entry->column]--;
        builder->nfills[entry->column] -= (entry->row & ENTRY_IS_FILL) != 0;
    }
    for (size_t i = 0; i < plan->nclosed; i++) {
        uint32_t column = plan->closed[i];
        if (plan->columns[column].is_list)
            builder->marks[column] = builder->counts[column];
        else
            builder->counts[column] = checkpoint->nrows;
    }
    absence_roll_back(plan, builder->fragment, checkpoint->nrows);
    builder->fragment->nrows = checkpoint->nrows;
    builder->fragment->notes.nbytes = checkpoint->notes_nbytes;
    builder->fragment->field_notes.nbytes = checkpoint->field_notes_nbytes;
    builder->fragment->faults.nbytes = checkpoint->faults_nbytes;
}

uint64_t builder_add_text(struct builder *builder, struct span text)
{
    uint64_t bits = (uint64_t)builder->text.nbytes << 32 | text.nbytes;
    buffer_append_span(&builder->text, text);
    return bits;
}

static void fill_list(struct builder *builder, uint32_t column, uint32_t row)
{
    const struct plan_column *about = &builder->plan->columns[column];
    for (uint32_t i = 0; i < MAX(about->dim, 1); i++)
        builder_log(builder, column, row | ENTRY_IS_FILL, about->fill_bits);
    builder->nfills[column] += MAX(about->dim, 1);
}

bool builder_close(struct builder *builder, uint32_t column, uint32_t row)
{
    const struct plan_column *about = &builder->plan->columns[column];
    if (about->absence == ABSENT_IS_EMPTY)
        return true;
    uint32_t length = builder_length(builder, column, row);
    if (length ? about->dim && length != about->dim : about->absence == ABSENT_IS_ERROR)
        return false;
    if (!length)
        absence_mark(builder->fragment, column, row, 1);
    if (!about->is_list) {
        if (!length)
            builder_store(builder, column, row, about->fill_bits);
        return true;
    }
    if (!length)
        fill_list(builder, column, row);
    if (!length && about->is_weighted)
        fill_list(builder, column + 1, row);
    builder->marks[column] = builder->counts[column];
    return true;
}

static size_t text_nbytes(const struct builder *builder, size_t column)
{
    size_t nbytes = 0;
    for (size_t row = 0; row < builder->fragment->nrows; row++)
        nbytes += (uint32_t)load_u64(builder->scalars[column] + row * sizeof(uint64_t));
    return nbytes;
}

/* The room for a column's values. Dealing stores 8 bytes even for a value of 4. */
static size_t values_nbytes(const struct builder *builder, size_t column)
{
    const struct plan_column *about = &builder->plan->columns[column];
    size_t nbytes = about->is_list ? (size_t)builder->counts[column] * about->value_nbytes
                                   : text_nbytes(builder, column);
    return ROUND_UP(nbytes + sizeof(uint32_t), 8);
}

static void gather_text(const struct builder *builder, size_t column, char *values,
                        int32_t *offsets)
{
    for (size_t row = 0; row < builder->fragment->nrows; row++) {
        uint64_t bits = load_u64(builder->scalars[column] + row * sizeof(uint64_t));
        if ((uint32_t)bits)
            memcpy(values + offsets[row], builder->text.bytes + (bits >> 32), (uint32_t)bits);
        offsets[row + 1] = offsets[row] + (int32_t)(uint32_t)bits;
    }
}

static bool is_dealt(const struct builder *builder, size_t column)
{
    const struct plan_column *about = &builder->plan->columns[column];
    return about->is_list ? builder->counts[column] > 0 : about->reading == READ_TEXT;
}

/* Every empty list shares the first offsets, which stay zero: wide, sparse input has many. */
static bool lay_out_lists(struct builder *builder, struct cursor *cursors)
{
    struct fragment *fragment = builder->fragment;
    size_t ncolumns = builder->plan->ncolumns, all_values_nbytes = 0, nsets = 1;
    size_t noffsets = ROUND_UP((size_t)fragment->nrows + 1, 2);
    for (size_t i = 0; i < ncolumns; i++) {
        nsets += is_dealt(builder, i);
        all_values_nbytes += is_dealt(builder, i) ? values_nbytes(builder, i) : 0;
    }
    size_t offsets_nbytes = nsets * noffsets * sizeof(int32_t);
    char *start = buffer_extend(&fragment->lists, offsets_nbytes + all_values_nbytes);
    if (!start)
        return false;
    int32_t *zeros = memset(start, 0, offsets_nbytes), *offsets = zeros;
    char *values = start + offsets_nbytes;
    for (size_t i = 0; i < ncolumns; i++) {
        const struct plan_column *about = &builder->plan->columns[i];
        if (about->is_list) {
            fragment->arrays[i] = (struct ctr_array){start, about->dim ? NULL : zeros};
            fragment->has_values[i] = builder->counts[i] > builder->nfills[i];
        }
        if (!is_dealt(builder, i))
            continue;
        offsets += noffsets;
        cursors[i] = (struct cursor){values, offsets + 1, about->value_nbytes};
        fragment->arrays[i] = (struct ctr_array){values, about->dim ? NULL : offsets};
        if (about->reading == READ_TEXT)
            gather_text(builder, i, values, offsets);
        values += values_nbytes(builder, i);
    }
    return true;
}

static void deal(const struct builder *builder, struct cursor *cursors)
{
    const struct entry *entries = BUFFER_ITEMS(&builder->log, const struct entry);
    for (size_t i = 0, count = BUFFER_COUNT(&builder->log, struct entry); i < count; i++) {
        struct entry entry = entries[i];
        struct cursor cursor = cursors[entry.column];
        cursors[entry.column].at = cursor.at + cursor.value_nbytes;
        __builtin_prefetch(cursor.at + 128, 1);
        cursor.lengths[entry.row & ~ENTRY_IS_FILL]++;
        memcpy(cursor.at, &entry.bits, sizeof entry.bits);
    }
    for (size_t i = 0; i < builder->plan->ncolumns; i++) {
        if (!builder->plan->columns[i].is_list || !builder->counts[i])
            continue;
        int32_t *lengths = cursors[i].lengths, sum = 0;
        for (size_t row = 0, nrows = builder->fragment->nrows; row < nrows; row++)
            lengths[row] = sum += lengths[row];
    }
}

enum ctr_status builder_finish(struct builder *builder, struct ctr_error *error)
{
    const struct fragment *fragment = builder->fragment;
    struct cursor *cursors = BUFFER_ITEMS(&builder->state, struct cursor);
    if (builder->log.failed || builder->text.failed || fragment->faults.failed ||
        fragment->notes.failed || fragment->field_notes.failed || fragment->words.failed)
        return FAIL_NO_MEMORY(error);
    if (BUFFER_COUNT(&builder->log, struct entry) > INT32_MAX || builder->text.nbytes > INT32_MAX) {
        error_set(error, CTR_BAD_DATA, 0, "one block of lines holds more than 2^31-1 values");
        return error_remedy(error, "use a smaller --block-size");
    }
    if (!lay_out_lists(builder, cursors))
        return FAIL_NO_MEMORY(error);
    deal(builder, cursors);
    absence_mark_padded(builder->plan, builder->fragment);
    return CTR_OK;
}

void builder_free(struct builder *builder)
{
    buffer_free(&builder->log);
    buffer_free(&builder->text);
    buffer_free(&builder->state);
}
