/* The rows of a side table, and a hash index of their keys. A row is its raw key, and then its
 * staged values as a flat row. So the program transforms a joined column as it does any other.
 *
 * A table that outgrows its memory goes to a temporary file, which is then mapped. */
#ifndef TRANSFORM_EVENTS_SIDE_TABLE_H
#define TRANSFORM_EVENTS_SIDE_TABLE_H

#include "base/system/spill.h"
#include "transform/events/flat_rows.h"

/* Set the first two members, and zero the rest. */
struct side_table {
    size_t memory_nbytes;
    struct spill spill;

    struct buffer held; /* the rows that are not in the spill */
    uint64_t nrows;
    struct buffer absent_row; /* the flat row for a key that it lacks */

    /* Once it is sealed. */
    const uint64_t *words;
    uint64_t *slots;
    unsigned nslot_bits;
    char *mapped;
    size_t mapped_nbytes;
    const char *shared; /* see side_table_share */
};

/* Once it has its `absent_row`: asks for huge pages, since its rows will be read in no order. */
void side_table_expect(struct side_table *table, uint64_t nrows);

CTR_MUST_USE enum ctr_status side_table_add(struct side_table *table, struct span rows,
                                            uint64_t nrows, struct ctr_error *error);

/* Builds the index. If a key comes twice, it stops, and `*repeated` is that row; else NULL. */
CTR_MUST_USE enum ctr_status side_table_seal(struct side_table *table, const uint64_t **repeated,
                                             struct ctr_error *error);

/* Once it is sealed: if it is in memory, moves it to the one copy of all processes that have the
 * same rows. Each has read the table itself, so none can get yesterday's. */
void side_table_share(struct side_table *table);

/* Sets the flat row of each key, and returns how many were found. Any thread may do this. */
size_t side_table_find(const struct side_table *table, const uint64_t *keys,
                       const uint8_t *are_absent, size_t nkeys, const uint64_t **flats);

/* Leaves it zeroed. */
void side_table_free(struct side_table *table);

#endif
