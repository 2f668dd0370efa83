/* A list column while its block is parsed. The thread keeps short lists in memory of its own, which
 * is then in its cache, and on few pages however many slots a row writes to. A list's room is a
 * little more than it needed in the last block, so it rarely has to move. */
#ifndef FORMAT_DECODE_LIST_H
#define FORMAT_DECODE_LIST_H

#include "base/memory.h"
#include "transform/plan.h"

enum { CACHE_LINE_NBYTES = 64 };

/* At 64 bytes, a shift finds a list and one cache line holds it. */
struct list {
    char *values;
    uint32_t *weights; /* the values of the next column, if this one is weighted; else NULL */
    uint32_t *lengths; /* for each row; NULL while it has no room */
    uint32_t count, capacity;
    uint32_t value_nbytes;
    /* For the SIMD parsers: a number as typed, of this kind and below the bound, is a value. The
     * first bound is 0 unless the column is a plain list, and the second unless it is weighted. */
    uint32_t is_of_floats;
    uint64_t bound, weighted_bound;
    uint64_t stamp; /* for those too: 1 + a row in which they have met it */
};

/* An empty list with no room. A scalar column has one too, which takes nothing. */
struct list list_of(const struct plan_column *column);

/* The memory that list_place needs. */
size_t list_room_nbytes(const struct plan_column *column, size_t capacity, size_t max_rows);

/* Gives an empty list its room, which is aligned to 8 bytes. */
void list_place(struct list *list, const struct plan_column *column, char *room, size_t capacity,
                size_t max_rows);

/* Makes room for `more` values, so long as that is no more than INT32_MAX in all. */
bool list_grow(struct list *list, const struct plan_column *column, size_t more, size_t max_rows,
               struct arena *arena);

/* It must have room. A value of 4 bytes is stored as 8 too, which needs no branch. */
static ALWAYS_INLINE void list_append(struct list *list, size_t row, uint64_t bits)
{
    size_t count = list->count;
    char *at = list->values + count * list->value_nbytes;
    uint32_t *length = &list->lengths[row];
    list->count = (uint32_t)count + 1;
    ++*length;
    memcpy(at, &bits, sizeof bits);
}

/* Counts values that the caller has stored in the list's room. */
static ALWAYS_INLINE void list_count(struct list *list, uint32_t row, uint32_t count)
{
    list->count += count;
    list->lengths[row] += count;
}

/* Forgets the values of the rows from `first_row` to `last_row`. */
void list_roll_back(struct list *list, uint32_t first_row, uint32_t last_row);

bool list_has_one_value_a_row(const struct list *list, uint32_t nrows);
void list_write_offsets(const struct list *list, uint32_t nrows, int32_t *offsets);

#endif
