/* From a chunk's columns to narrow events, and back. Mostly this only rearranges pointers. */
#include "engine/events/narrow.h"

#include "column/gather.h"
#include "transform/events/raw.h"

static void find_needed(const struct plan *plan, bool *is_needed, bool *is_source)
{
    for (size_t i = 0; i < plan->ncolumns; i++) {
        const struct plan_column *column = &plan->columns[i];
        is_needed[i] |= i < plan->table.ncolumns || column->unfitted;
        for (size_t part = 0; column->is_late && part < column->nparts; part++)
            is_needed[column->parts[part]] = true;
        if (column->spec->history_of)
            is_source[column->parts[0]] = true;
    }
}

static struct flat_column flatten(const struct plan *plan, uint32_t index)
{
    const struct ctr_column *described = &plan->table.columns[index];
    const struct plan_column *column = &plan->columns[index];
    return (struct flat_column){index,
                                index,
                                described->dim,
                                (uint8_t)type_nbytes(described->type),
                                column_has_offsets(described),
                                .has_key_texts =
                                    column->reading == READ_KEY_TEXT && !column->lookup};
}

enum ctr_status narrow_layout_open(struct narrow_layout *layout, const struct selection *selection,
                                   bool keeps_validity, struct ctr_error *error)
{
    static const struct ctr_column word = {"", CTR_KIND_ID, .type = CTR_TYPE_UINT64};
    const struct plan *plan = selection->plan;
    *layout = (struct narrow_layout){.selection = selection};
    struct arena *arena = &layout->arena;
    struct ctr_column *columns = arena_zeroed(arena, plan->ncolumns + 4, sizeof *columns);
    struct flat_column *flats = arena_zeroed(arena, plan->ncolumns, sizeof *flats);
    bool *is_needed = arena_zeroed(arena, 2 * plan->ncolumns, sizeof *is_needed);
    layout->places = arena_zeroed(arena, plan->ncolumns, sizeof *layout->places);
    if (!columns || !flats || !is_needed || !layout->places)
        return FAIL_NO_MEMORY(error);
    bool *is_source = is_needed + plan->ncolumns;
    uint32_t count = 0;
    find_needed(plan, is_needed, is_source);
    columns[count++] = (struct ctr_column){"", CTR_KIND_TIME, .type = CTR_TYPE_INT64};
    columns[count++] = word;
    if (selection_shuffles(selection))
        columns[count++] = word;
    layout->flat.columns = flats;
    for (uint32_t i = 0; i < plan->ncolumns; i++) {
        bool travels = is_needed[i] && !plan->columns[i].is_late;
        layout->places[i] = travels && (is_source[i] || !keeps_validity) ? count++ : NO_COLUMN;
        if (layout->places[i] != NO_COLUMN)
            columns[layout->places[i]] = plan->table.columns[i];
        if (travels && keeps_validity)
            flats[layout->flat.ncolumns++] = flatten(plan, i);
    }
    if (layout->flat.ncolumns)
        columns[count++] = (struct ctr_column){"", CTR_KIND_IDS, .type = CTR_TYPE_UINT64};
    layout->table = (struct table){columns, .ncolumns = count};
    return CTR_OK;
}

void narrow_layout_free(struct narrow_layout *layout)
{
    arena_free(&layout->arena);
}

static enum ctr_status flatten_rows(const struct narrow_layout *layout, struct chunk *chunk,
                                    struct ctr_array *array, struct ctr_error *error)
{
    int32_t *offsets = arena_zeroed(&chunk->derived, chunk->nrows + (size_t)1, sizeof *offsets);
    struct buffer *words = &chunk->gathered;
    for (uint32_t row = 0; offsets && row < chunk->nrows; row++) {
        flat_append(&layout->flat, chunk, row, words);
        offsets[row + 1] = (int32_t)BUFFER_COUNT(words, uint64_t);
    }
    *array = (struct ctr_array){buffer_span(words).at, offsets};
    if (BUFFER_COUNT(words, uint64_t) > INT32_MAX)
        return chunk_fail_too_many_values(error);
    return offsets ? buffer_check(words, error) : FAIL_NO_MEMORY(error);
}

/* Slice K of N has the Kth share of the keys, so the slices in turn give the order of a single run.
 * Multiplying by N leaves K in the high half, and spreads that share over all of the low half. */
static enum ctr_status keep_own_groups(const struct narrow_layout *layout, uint64_t *keys,
                                       struct chunk *chunk, struct ctr_error *error)
{
    __extension__ typedef unsigned __int128 product;
    const struct ctr_reader_options *options = layout->selection->options;
    uint32_t *starts = arena_zeroed(&chunk->derived, chunk->nrows + (size_t)2, sizeof *starts);
    bool *has_values = chunk->has_values;
    chunk->has_values = arena_zeroed(&chunk->derived, layout->table.ncolumns, sizeof(bool));
    if (!starts || !chunk->has_values)
        return FAIL_NO_MEMORY(error);
    uint32_t *origins = starts + 2, count = 0;
    for (uint32_t row = 0; row < chunk->nrows; row++) {
        product spread = (product)keys[row] * options->nslices;
        origins[count] = row;
        keys[count] = (uint64_t)spread;
        count += (uint64_t)(spread >> 64) == options->slice;
    }
    starts[1] = count;
    chunk->split_starts = starts;
    chunk->origins = origins;
    /* The chunk may lie in `sound_rows` or `gathered` already. */
    struct buffer *into = chunk_room(chunk, 0);
    bool is_gathered = into && gather_rows(chunk, layout->table.columns, layout->table.ncolumns,
                                           origins, count, into, 0);
    chunk->has_values = has_values;
    return is_gathered ? CTR_OK : FAIL_NO_MEMORY(error);
}

enum ctr_status narrow_chunk(const struct narrow_layout *layout, size_t file_index,
                             uint64_t block_offset, struct chunk *chunk, struct ctr_error *error)
{
    const struct selection *selection = layout->selection;
    const struct plan *plan = selection->plan;
    size_t nrows = chunk->nrows;
    struct ctr_array *arrays =
        arena_zeroed(&chunk->derived, layout->table.ncolumns, sizeof *arrays);
    uint64_t *keys = arena_zeroed(
        &chunk->derived, (2 + (size_t)selection_shuffles(selection)) * nrows, sizeof *keys);
    if (!arrays || !keys)
        return FAIL_NO_MEMORY(error);
    uint64_t *times = keys + nrows,
             *shuffle_keys = selection_shuffles(selection) ? times + nrows : NULL;
    /* The chunk owns its values; they are constant only for those who read it. */
    uint64_t *marks = (void *)chunk->arrays[plan->marks].values;
    TRY(selection_draw(selection, file_index, block_offset, chunk, marks, shuffle_keys, error));
    /* XXH3 of 8 bytes can be undone, so no two groups share a key. */
    raw_load(&plan->columns[plan->group_key], chunk, plan->group_key, keys, NULL);
    hash_words(keys, nrows);
    if (plan->order_key != NO_COLUMN) {
        const struct plan_column order = plan->columns[plan->order_key];
        raw_load(&order, chunk, plan->order_key, times, NULL);
        for (size_t row = 0; row < nrows; row++)
            times[row] = raw_rank(&order, times[row]);
    }
    arrays[NARROW_TIMES].values = times;
    arrays[NARROW_MARKS].values = marks;
    if (shuffle_keys)
        arrays[NARROW_SHUFFLE_KEYS].values = shuffle_keys;
    for (size_t i = 0; i < plan->ncolumns; i++)
        if (layout->places[i] != NO_COLUMN)
            arrays[layout->places[i]] = chunk->arrays[i];
    if (layout->flat.ncolumns)
        TRY(flatten_rows(layout, chunk, &arrays[layout->table.ncolumns - 1], error));
    chunk->arrays = arrays;
    chunk->absent_rows = chunk->null_values = NULL;
    chunk->keys = keys;
    return selection->options->nslices ? keep_own_groups(layout, keys, chunk, error) : CTR_OK;
}

enum ctr_status narrow_widen(const struct narrow_layout *layout, struct chunk *chunk,
                             struct ctr_error *error)
{
    size_t ncolumns = layout->selection->plan->ncolumns, nrows = chunk->nrows;
    const struct ctr_array *narrow = chunk->arrays;
    struct arena *arena = &chunk->derived;
    /* They serve as offsets, and as a bitmap with no bit set. */
    uint32_t *zeros = arena_zeroed(arena, nrows + 4, sizeof *zeros);
    chunk->arrays = arena_zeroed(arena, ncolumns, sizeof *chunk->arrays);
    chunk->has_values = arena_zeroed(arena, ncolumns, sizeof *chunk->has_values);
    chunk->absent_rows = arena_zeroed(arena, 2 * ncolumns, sizeof *chunk->absent_rows);
    if (!zeros || !chunk->arrays || !chunk->has_values || !chunk->absent_rows)
        return FAIL_NO_MEMORY(error);
    chunk->null_values = chunk->absent_rows + ncolumns;
    for (size_t i = 0; i < ncolumns; i++) {
        uint32_t place = layout->places[i];
        chunk->arrays[i] =
            place == NO_COLUMN ? (struct ctr_array){zeros, (const int32_t *)zeros} : narrow[place];
        if (layout->selection->plan->columns[i].spec->group)
            chunk->absent_rows[i] = zeros;
    }
    if (!layout->flat.ncolumns)
        return CTR_OK;
    const struct ctr_array *lists = &narrow[layout->table.ncolumns - 1];
    const uint64_t **flats = arena_zeroed(arena, nrows, sizeof *flats);
    for (size_t row = 0; flats && row < nrows; row++)
        flats[row] = (const uint64_t *)lists->values + lists->offsets[row];
    return flats ? flat_spread(&layout->flat, flats, chunk, error) : FAIL_NO_MEMORY(error);
}
