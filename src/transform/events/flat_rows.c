/* Rows of a chunk to flat rows, and back. */
#include "transform/events/flat_rows.h"

#include "transform/transform.h"
#include "transform/vocab/key.h"

enum { TILE_NROWS = 32 }; /* a word of a bitmap */
enum { SIZE_BITS = 32, WORD_NBYTES = sizeof(uint64_t) };

static size_t words_for_bits(size_t nbits)
{
    return (nbits + 63) / 64;
}

static bool bit_at(const uint64_t *words, size_t index)
{
    return words[index / 64] >> index % 64 & 1;
}

static size_t head_nwords(const struct flat_layout *layout)
{
    return words_for_bits(SIZE_BITS + layout->ncolumns);
}

static bool has_items(const struct flat_column *column)
{
    return column->has_offsets || column->dim;
}

/* The row being appended. Its words are found by their place, since the buffer may move. */
struct writer {
    struct buffer *out;
    size_t start;
};

static uint64_t *word_at(const struct writer *writer, size_t place)
{
    return (uint64_t *)(void *)(writer->out->bytes + writer->start) + place;
}

/* Returns the place of that many new words of zeros, or 0 without memory. */
static size_t add_words(const struct writer *writer, size_t nwords)
{
    size_t place = (writer->out->nbytes - writer->start) / WORD_NBYTES;
    writer->out->failed |= place + nwords > UINT32_MAX;
    return !writer->out->failed && buffer_append_zeros(writer->out, nwords * WORD_NBYTES) ? place
                                                                                          : 0;
}

static size_t add_bytes(const struct writer *writer, const void *bytes, size_t nbytes)
{
    size_t place = add_words(writer, (nbytes + WORD_NBYTES - 1) / WORD_NBYTES);
    if (place && nbytes)
        memcpy(word_at(writer, place), bytes, nbytes);
    return place;
}

static uint64_t word_of(const struct writer *writer, const struct flat_column *column,
                        const char *values, size_t index)
{
    const char *at = values + index * column->value_nbytes;
    if (column->value_nbytes < WORD_NBYTES)
        return column->value_nbytes == 1 ? (unsigned char)*at : load_u32(at);
    uint64_t bits = load_u64(at);
    if (!column->has_key_texts || !bits)
        return bits;
    return add_bytes(writer, key_open(bits),
                     offsetof(struct key_text, bytes) + key_open(bits)->nbytes);
}

/* Returns the column's word. */
static uint64_t add_items(const struct writer *writer, const struct flat_column *column,
                          const struct chunk *chunk, uint32_t row)
{
    const struct ctr_array *array = chunk ? &chunk->arrays[column->from] : NULL;
    size_t first = 0, count = column->nabsent_items;
    if (array) {
        first = array->offsets ? (size_t)array->offsets[row] : (size_t)row * column->dim;
        count = array->offsets ? (size_t)array->offsets[row + 1] - first : column->dim;
    }
    if (!count)
        return 0;
    if (array && column->value_nbytes == 1)
        return (uint64_t)add_bytes(writer, (const char *)array->values + first, count) << 32 |
               count;
    const uint32_t *nulls = chunk ? chunk->null_values[column->from] : NULL;
    size_t place = add_words(writer, words_for_bits(count) + count);
    for (size_t i = 0; place && i < count; i++) {
        uint64_t word =
            array ? word_of(writer, column, array->values, first + i) : column->absent_bits;
        *word_at(writer, place + words_for_bits(count) + i) = word;
        *word_at(writer, place + i / 64) |=
            (uint64_t)(!array || (nulls && bitmap_get(nulls, first + i))) << i % 64;
    }
    return (uint64_t)place << 32 | count;
}

void flat_append(const struct flat_layout *layout, const struct chunk *chunk, uint32_t row,
                 struct buffer *out)
{
    struct writer writer = {out, out->nbytes};
    size_t head = head_nwords(layout);
    if (!buffer_append_zeros(out, (head + layout->ncolumns) * WORD_NBYTES))
        return;
    for (size_t i = 0; i < layout->ncolumns; i++) {
        const struct flat_column *column = &layout->columns[i];
        uint64_t word = has_items(column) ? add_items(&writer, column, chunk, row)
                        : chunk ? word_of(&writer, column, chunk->arrays[column->from].values, row)
                                : 0;
        *word_at(&writer, head + i) = word;
        *word_at(&writer, (SIZE_BITS + i) / 64) |=
            (uint64_t)(!chunk || chunk_is_absent(chunk, column->from, row)) << (SIZE_BITS + i) % 64;
    }
    *word_at(&writer, 0) |= (out->nbytes - writer.start) / WORD_NBYTES;
}

static ALWAYS_INLINE void store(const struct flat_column *column, const uint64_t *flat,
                                uint64_t word, char *values, size_t index)
{
    if (column->has_key_texts && word)
        word = (uintptr_t)(flat + word);
    if (column->value_nbytes == 1)
        values[index] = (char)word;
    else
        transform_store(values, index, column->value_nbytes, word);
}

/* `at` is the place of the column's word in each row. */
static enum ctr_status spread_items(const struct flat_column *column, size_t at,
                                    const uint64_t *const *flats, struct chunk *chunk,
                                    struct ctr_error *error)
{
    size_t total = 0, nrows = chunk->nrows;
    for (size_t row = 0; row < nrows; row++)
        total += (uint32_t)flats[row][at];
    if (total > INT32_MAX)
        return chunk_fail_too_many_values(error);
    /* A reader may load a whole word at the last value. */
    char *values = arena_zeroed(&chunk->derived, total + WORD_NBYTES, column->value_nbytes);
    int32_t *offsets = arena_zeroed(&chunk->derived, nrows + 1, sizeof *offsets);
    uint32_t *nulls = bitmap_create(&chunk->derived, total);
    if (!values || !offsets || !nulls)
        return FAIL_NO_MEMORY(error);
    bool has_nulls = false, is_text = column->value_nbytes == 1;
    for (size_t row = 0, used = 0; row < nrows; offsets[++row] = (int32_t)used) {
        const uint64_t *tail = flats[row] + (flats[row][at] >> 32);
        size_t count = (uint32_t)flats[row][at];
        if (is_text)
            memcpy(values + used, tail, count);
        for (size_t i = 0; !is_text && i < count; i++) {
            store(column, flats[row], tail[words_for_bits(count) + i], values, used + i);
            if (UNLIKELY(bit_at(tail, i))) {
                bitmap_set_32(nulls, used + i, 1);
                has_nulls = true;
            }
        }
        used += count;
    }
    chunk->arrays[column->to] = (struct ctr_array){values, column->has_offsets ? offsets : NULL};
    chunk->null_values[column->to] = has_nulls ? nulls : NULL;
    return CTR_OK;
}

static void spread_tile(const struct flat_layout *layout, const uint64_t *const *flats,
                        size_t first, size_t end, struct chunk *chunk)
{
    for (size_t i = 0, at = head_nwords(layout); i < layout->ncolumns; i++, at++) {
        const struct flat_column column = layout->columns[i];
        /* The chunk owns its values; they are constant only for those who read it. */
        char *values = (char *)chunk->arrays[column.to].values;
        uint32_t absent = 0;
        for (size_t row = first; row < end; row++)
            absent |= (uint32_t)bit_at(flats[row], SIZE_BITS + i) << (row - first);
        chunk->absent_rows[column.to][first / TILE_NROWS] = absent;
        if (has_items(&column))
            continue;
        if (column.value_nbytes == WORD_NBYTES && !column.has_key_texts)
            for (size_t row = first; row < end; row++)
                transform_store(values, row, WORD_NBYTES, flats[row][at]);
        else
            for (size_t row = first; row < end; row++)
                store(&column, flats[row], flats[row][at], values, row);
    }
}

/* The rows of a side table lie far apart, so each is fetched once, for all its scalars. */
enum ctr_status flat_spread(const struct flat_layout *layout, const uint64_t *const *flats,
                            struct chunk *chunk, struct ctr_error *error)
{
    size_t nrows = chunk->nrows, head = head_nwords(layout);
    for (size_t i = 0; i < layout->ncolumns; i++) {
        const struct flat_column *column = &layout->columns[i];
        uint32_t *absent = chunk->absent_rows[column->to] = bitmap_create(&chunk->derived, nrows);
        void *values =
            arena_zeroed(&chunk->derived, has_items(column) ? 0 : nrows + 1, column->value_nbytes);
        if (!absent || !values)
            return FAIL_NO_MEMORY(error);
        chunk->arrays[column->to] = (struct ctr_array){values, NULL};
        chunk->null_values[column->to] = absent;
    }
    for (size_t first = 0, end; first < nrows; first = end) {
        end = MIN(first + TILE_NROWS, nrows);
        for (size_t row = end; row < MIN(end + TILE_NROWS, nrows); row++) {
            __builtin_prefetch(flats[row]);
            __builtin_prefetch(flats[row] + head + layout->ncolumns - 1);
        }
        spread_tile(layout, flats, first, end, chunk);
    }
    for (size_t i = 0; i < layout->ncolumns; i++)
        if (has_items(&layout->columns[i]))
            TRY(spread_items(&layout->columns[i], head + i, flats, chunk, error));
    return CTR_OK;
}
