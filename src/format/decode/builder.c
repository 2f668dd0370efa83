/* Laying out a chunk's columns and their nulls, and taking back a row that failed. */
#include "format/decode/builder.h"

struct null_items {
    uint32_t column, first, count;
};

static size_t scalar_nbytes(const struct plan_column *column, size_t max_rows)
{
    return column->is_list ? 0
                           : ROUND_UP((max_rows + BUILDER_SPARE_ROWS) * column->value_nbytes,
                                      CACHE_LINE_NBYTES);
}

/* For a list that had `count` values in the last block. A small count varies the most. */
static size_t likely_capacity(size_t count)
{
    return count ? MIN(count + count / 8 + MIN(count, 64) + 8, INT32_MAX) : 0;
}

static bool keep_list_room(struct builder *builder, size_t nbytes)
{
    if (nbytes <= builder->list_room_nbytes)
        return true;
    memory_free_pages(builder->list_room, builder->list_room_nbytes);
    /* Past a few dozen pages, a huge one is worth what it wastes. */
    nbytes = nbytes > 128 * KIB ? ROUND_UP(nbytes + nbytes / 4, 2 * MIB) : 2 * nbytes;
    builder->list_room = memory_pages(nbytes);
    builder->list_room_nbytes = builder->list_room ? nbytes : 0;
    return builder->list_room != NULL;
}

/* A long list is written in runs, so the chunk's colder memory costs it less than a copy. */
static bool is_long(const struct list *list)
{
    return list->count >= 4096;
}

static size_t likely_nbytes(const struct builder *builder, size_t column)
{
    size_t capacity = likely_capacity(builder->lists[column].count);
    return capacity ? list_room_nbytes(&builder->plan->columns[column], capacity, builder->max_rows)
                    : 0;
}

/* A scalar column's list never changes, so it may stay as an earlier chunk of this plan had it. */
static bool begin_lists(struct builder *builder, bool keeps_scalars)
{
    const struct plan *plan = builder->plan;
    (builder->chunk->keeps_memory ? arena_clear : arena_free)(&builder->outgrown);
    if (BUFFER_COUNT(&builder->list_state, struct list) != plan->ncolumns) {
        buffer_clear(&builder->list_state);
        if (!buffer_append_zeros(&builder->list_state, plan->ncolumns * sizeof(struct list)))
            return false;
    }
    struct list *lists = builder->lists = BUFFER_ITEMS(&builder->list_state, struct list);
    size_t nbytes[2] = {0}; /* of the short lists, and of the long */
    for (size_t i = 0; i < plan->ncolumns; i++)
        if (lists[i].count)
            nbytes[is_long(&lists[i])] += likely_nbytes(builder, i);
    struct buffer *long_lists = &builder->chunk->long_lists;
    if (!keep_list_room(builder, nbytes[0]) || (nbytes[1] && !buffer_extend(long_lists, nbytes[1])))
        return false;
    char *rooms[2] = {builder->list_room, long_lists->bytes};
    for (size_t i = 0; i < plan->ncolumns; i++) {
        if (keeps_scalars && !plan->columns[i].is_list)
            continue;
        char **room = &rooms[is_long(&lists[i])];
        size_t capacity = likely_capacity(lists[i].count), room_nbytes = likely_nbytes(builder, i);
        lists[i] = list_of(&plan->columns[i]);
        if (!capacity)
            continue;
        list_place(&lists[i], &plan->columns[i], *room, capacity, builder->max_rows);
        *room += room_nbytes;
    }
    return true;
}

/* Wide, sparse input has thousands of plain lists, which are absent where they are empty, and so
 * need no bitmap. */
static bool begin_validity(const struct builder *builder)
{
    const struct plan *plan = builder->plan;
    struct chunk *chunk = builder->chunk;
    size_t nwords = bitmap_nwords(builder->max_rows);
    uint32_t **bitmaps =
        buffer_append_zeros(&chunk->absences, 2 * plan->ncolumns * sizeof *bitmaps +
                                                  plan->nnullable * nwords * sizeof **bitmaps);
    if (!bitmaps)
        return false;
    chunk->absent_rows = bitmaps;
    chunk->null_values = bitmaps + plan->ncolumns;
    uint32_t *words = (uint32_t *)(void *)(bitmaps + 2 * plan->ncolumns);
    for (size_t i = 0; i < plan->nnullable; i++, words += nwords) {
        uint32_t column = plan->closed[i];
        chunk->absent_rows[column] =
            chunk->absent_rows[column + plan->columns[column].is_weighted] = words;
        chunk->null_values[column] = plan->columns[column].is_list ? NULL : words;
    }
    return true;
}

enum ctr_status builder_begin(struct builder *builder, const struct plan *plan, struct chunk *chunk,
                              size_t max_rows, struct ctr_error *error)
{
    size_t ncolumns = plan->ncolumns;
    size_t head_nbytes =
        ROUND_UP(ncolumns * (sizeof(struct ctr_array) + sizeof(bool)), CACHE_LINE_NBYTES);
    size_t nbytes = head_nbytes;
    for (size_t i = 0; i < ncolumns; i++)
        nbytes += scalar_nbytes(&plan->columns[i], max_rows);
    assert(!chunk->nrows && !chunk->scalars.nbytes);
    buffer_clear(&builder->text);
    buffer_clear(&builder->state);
    buffer_clear(&builder->null_items);
    char *at = buffer_extend(&chunk->scalars, nbytes + CACHE_LINE_NBYTES);
    /* Only a chunk of requests is sure that a plan at the same address is the same. */
    bool is_same_plan = chunk->keeps_memory && builder->plan == plan;
    builder->plan = plan;
    builder->chunk = chunk;
    builder->max_rows = max_rows;
    builder->last_list_row = 0;
    builder->lacks_memory = builder->has_too_many_values = false;
    builder->scalars =
        buffer_append_zeros(&builder->state, ncolumns * (sizeof(char *) + sizeof(uint32_t)));
    if (!at || !builder->scalars || !begin_lists(builder, is_same_plan) || !begin_validity(builder))
        return FAIL_NO_MEMORY(error);
    builder->counts = (uint32_t *)(void *)(builder->scalars + ncolumns);
    at += -(uintptr_t)at % CACHE_LINE_NBYTES;
    chunk->arrays = (struct ctr_array *)(void *)at;
    chunk->has_values = (bool *)(chunk->arrays + ncolumns);
    at += head_nbytes;
    for (size_t i = 0; i < ncolumns; i++) {
        builder->scalars[i] = at;
        chunk->arrays[i] = (struct ctr_array){at, NULL};
        at += scalar_nbytes(&plan->columns[i], max_rows);
    }
    return CTR_OK;
}

void builder_roll_back(struct builder *builder, const struct checkpoint *checkpoint)
{
    const struct plan *plan = builder->plan;
    uint32_t last_row = MAX(builder->last_list_row, checkpoint->nrows);
    assert(builder->chunk->nrows == checkpoint->nrows);
    for (size_t i = 0; i < plan->ncolumns; i++)
        if (builder->lists[i].count)
            list_roll_back(&builder->lists[i], checkpoint->nrows, last_row);
    for (size_t i = 0; i < plan->nclosed; i++) {
        /* A SIMD parser may have marked 32 rows that it has not counted yet. */
        uint32_t *absent = builder->chunk->absent_rows[plan->closed[i]] + checkpoint->nrows / 32;
        absent[0] &= (1U << checkpoint->nrows % 32) - 1;
        absent[1] = 0;
        builder->counts[plan->closed[i]] = checkpoint->nrows;
    }
    builder->last_list_row = checkpoint->nrows;
    builder->null_items.nbytes = checkpoint->null_items_nbytes;
    builder->chunk->warnings.nbytes = checkpoint->warnings_nbytes;
    builder->chunk->field_warnings.nbytes = checkpoint->field_warnings_nbytes;
    builder->chunk->faults.nbytes = checkpoint->faults_nbytes;
}

bool builder_grow_list(struct builder *builder, uint32_t column, size_t more)
{
    struct list *list = &builder->lists[column];
    builder->has_too_many_values |= list->count + more > INT32_MAX;
    if (builder->has_too_many_values || builder->lacks_memory)
        return false;
    builder->lacks_memory = !list_grow(list, &builder->plan->columns[column], more,
                                       builder->max_rows, &builder->outgrown);
    return !builder->lacks_memory;
}

uint64_t builder_add_text(struct builder *builder, struct span text)
{
    uint64_t bits = (uint64_t)builder->text.nbytes << 32 | text.nbytes;
    buffer_append_span(&builder->text, text);
    return bits;
}

void builder_append_nulls(struct builder *builder, uint32_t column, uint32_t row, uint32_t count,
                          uint64_t weight_bits)
{
    const struct plan_column *about = &builder->plan->columns[column];
    if (!builder_reserve(builder, column, count))
        return;
    /* Most lists fill with 0, and then nothing asks which items were null. */
    if (about->keeps_nulls || about->fill_bits)
        buffer_append(&builder->null_items,
                      &(struct null_items){column, builder->lists[column].count, count},
                      sizeof(struct null_items));
    for (uint32_t i = 0; i < count; i++)
        builder_append(builder, column, row, 0, weight_bits);
}

bool builder_close(struct builder *builder, uint32_t column, uint32_t row)
{
    const struct plan_column *about = &builder->plan->columns[column];
    if (about->absence == ABSENT_IS_EMPTY)
        return true;
    uint32_t length = builder_length(builder, column, row);
    if (length ? about->dim && length != about->dim : about->absence == ABSENT_IS_ERROR)
        return false;
    if (length)
        return true;
    bitmap_set_32(builder->chunk->absent_rows[column], row, 1);
    if (about->is_list)
        builder_append_nulls(builder, column, row, MAX(about->dim, 1), bits_of_float32(1));
    else
        builder_store(builder, column, row, 0);
    return true;
}

void builder_void(struct builder *builder, uint32_t column, uint32_t row)
{
    const struct plan_column *about = &builder->plan->columns[column];
    list_roll_back(&builder->lists[column], row, row);
    if (about->absence != ABSENT_IS_EMPTY)
        bitmap_set_32(builder->chunk->absent_rows[column], row, 1);
    if (about->is_list)
        builder_append_nulls(builder, column, row, about->dim, 0);
    else
        builder_store(builder, column, row, 0);
}

static size_t offsets_nbytes(size_t nrows)
{
    return ROUND_UP((nrows + 1) * sizeof(int32_t), 8);
}

/* A reader may load 8 bytes at a last value of 4. */
static size_t padded_nbytes(size_t nbytes)
{
    return ROUND_UP(nbytes + sizeof(uint32_t), 8);
}

static size_t text_nbytes(const struct builder *builder, size_t column)
{
    size_t nbytes = 0;
    for (size_t row = 0; row < builder->chunk->nrows; row++)
        nbytes += load_u32(builder->scalars[column] + row * sizeof(uint64_t));
    return nbytes;
}

/* Lays out a column's offsets and then its bytes, and returns their end. */
static char *gather_text(const struct builder *builder, size_t column, char *room)
{
    size_t nrows = builder->chunk->nrows;
    int32_t *offsets = (void *)room;
    char *values = room + offsets_nbytes(nrows);
    offsets[0] = 0;
    for (size_t row = 0; row < nrows; row++) {
        uint64_t bits = load_u64(builder->scalars[column] + row * sizeof(uint64_t));
        if ((uint32_t)bits)
            memcpy(values + offsets[row], builder->text.bytes + (bits >> 32), (uint32_t)bits);
        offsets[row + 1] = offsets[row] + (int32_t)(uint32_t)bits;
    }
    builder->chunk->arrays[column] = (struct ctr_array){values, offsets};
    return values + padded_nbytes((size_t)offsets[nrows]);
}

static bool is_in_chunk(const struct builder *builder, const struct list *list)
{
    const struct buffer *long_lists = &builder->chunk->long_lists;
    return (uintptr_t)list->values - (uintptr_t)long_lists->bytes < long_lists->nbytes;
}

/* The same for a list and its weights, which share its offsets. Every empty list shares the zeros
 * that the chunk's lists start with: wide, sparse input has many. Those with one value a row
 * share `*steps`, the first one's. */
static char *gather_list(const struct builder *builder, size_t column, int32_t **steps, char *room)
{
    const struct plan_column *about = &builder->plan->columns[column];
    struct chunk *chunk = builder->chunk;
    const struct list *list = &builder->lists[column];
    const void *sources[] = {list->values, list->weights};
    void *zeros = chunk->lists.bytes;
    int32_t *offsets = about->dim ? NULL : list->count ? (void *)room : zeros;
    bool has_steps = offsets && list_has_one_value_a_row(list, chunk->nrows);
    if (has_steps && *steps) {
        offsets = *steps;
    } else if (list->count && offsets) {
        list_write_offsets(list, chunk->nrows, offsets);
        *steps = has_steps ? offsets : *steps;
        room += offsets_nbytes(chunk->nrows);
    }
    for (size_t i = 0; i <= about->is_weighted; i++) {
        size_t nbytes = (size_t)list->count * about[i].value_nbytes;
        const void *values = nbytes ? sources[i] : zeros;
        if (nbytes && !is_in_chunk(builder, list)) {
            values = memcpy(room, values, nbytes);
            room += padded_nbytes(nbytes);
        }
        chunk->arrays[column + i] = (struct ctr_array){values, offsets};
    }
    return room;
}

static size_t gathered_nbytes(const struct builder *builder, size_t column)
{
    const struct plan_column *about = &builder->plan->columns[column];
    size_t count = builder->lists[column].count, nbytes = offsets_nbytes(builder->chunk->nrows);
    if (about->reading == READ_TEXT && !about->join)
        return nbytes + padded_nbytes(text_nbytes(builder, column));
    if (!count)
        return 0;
    if (is_in_chunk(builder, &builder->lists[column]))
        return nbytes;
    return (about->dim ? 0 : nbytes) + padded_nbytes(count * about->value_nbytes) +
           (about->is_weighted ? padded_nbytes(count * about[1].value_nbytes) : 0);
}

static bool gather(const struct builder *builder)
{
    const struct plan *plan = builder->plan;
    size_t zeros_nbytes = offsets_nbytes(builder->chunk->nrows), nbytes = zeros_nbytes;
    for (size_t i = 0; i < plan->ncolumns; i++)
        nbytes += gathered_nbytes(builder, i);
    char *room = buffer_extend(&builder->chunk->lists, nbytes);
    if (!room)
        return false;
    room = (char *)memset(room, 0, zeros_nbytes) + zeros_nbytes;
    int32_t *steps = NULL;
    for (size_t i = 0; i < plan->ncolumns; i++) {
        const struct plan_column *about = &plan->columns[i];
        if (about->join)
            continue;
        if (about->reading == READ_TEXT)
            room = gather_text(builder, i, room);
        else if (about->is_list && about->absence != ABSENT_FOLLOWS_IDS)
            room = gather_list(builder, i, &steps, room);
    }
    return true;
}

static bool has_values(const struct builder *builder, size_t column)
{
    const uint32_t *absent = builder->chunk->absent_rows[column];
    uint32_t nrows = builder->chunk->nrows, row = 0;
    while (absent && row < nrows && bitmap_get(absent, row))
        row += absent[row / 32] == UINT32_MAX ? 32 : 1;
    return absent ? row < nrows : builder->lists[column].count > 0;
}

static bool finish_validity(const struct builder *builder)
{
    struct chunk *chunk = builder->chunk;
    const struct null_items *runs = BUFFER_ITEMS(&builder->null_items, const struct null_items);
    for (size_t i = 0; i < builder->plan->ncolumns; i++)
        chunk->has_values[i] =
            has_values(builder, i - (builder->plan->columns[i].absence == ABSENT_FOLLOWS_IDS));
    for (size_t i = 0; i < BUFFER_COUNT(&builder->null_items, struct null_items); i++) {
        uint32_t **nulls = &chunk->null_values[runs[i].column];
        if (!*nulls &&
            !(*nulls = bitmap_create(&chunk->derived, builder->lists[runs[i].column].count)))
            return false;
        for (size_t item = 0; item < runs[i].count; item++)
            bitmap_set_32(*nulls, runs[i].first + item, 1);
    }
    return true;
}

static size_t count_list_values(const struct builder *builder)
{
    size_t count = 0;
    for (size_t i = 0; i < builder->plan->ncolumns; i++)
        count += (size_t)builder->lists[i].count << builder->plan->columns[i].is_weighted;
    return count;
}

enum ctr_status builder_finish(struct builder *builder, struct ctr_error *error)
{
    const struct chunk *chunk = builder->chunk;
    if (builder->lacks_memory || builder->text.failed || builder->null_items.failed ||
        chunk->faults.failed || chunk->warnings.failed || chunk->field_warnings.failed ||
        chunk->words.failed || chunk->holds.failed)
        return FAIL_NO_MEMORY(error);
    if (builder->has_too_many_values || count_list_values(builder) > INT32_MAX ||
        builder->text.nbytes > INT32_MAX)
        return chunk_fail_too_many_values(error);
    return gather(builder) && finish_validity(builder) ? CTR_OK : FAIL_NO_MEMORY(error);
}

void builder_free(struct builder *builder)
{
    buffer_free(&builder->list_state);
    memory_free_pages(builder->list_room, builder->list_room_nbytes);
    builder->list_room = NULL;
    builder->list_room_nbytes = 0;
    arena_free(&builder->outgrown);
    buffer_free(&builder->text);
    buffer_free(&builder->state);
    buffer_free(&builder->null_items);
}
