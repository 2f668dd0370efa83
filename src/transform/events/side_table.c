/* The index is open addressing with linear probing. A slot is 0, or has 1 + the place of a row in
 * its low 40 bits and more of the key's hash in the rest. So a lookup seldom reads a wrong row. */
#include "transform/events/side_table.h"

#include "base/system/read.h"
#include "base/system/shared_memory.h"
#include "transform/hash/hash.h"

enum { PLACE_BITS = 40, TILE_NKEYS = 64, WORD_NBYTES = sizeof(uint64_t) };

#define PLACE_MASK (((uint64_t)1 << PLACE_BITS) - 1)

/* Two rounds, since ids often differ only in a few low or high bits. */
static uint64_t hash_of(uint64_t key)
{
    key = (key ^ key >> 32) * 0x9E3779B97F4A7C15U;
    return (key ^ key >> 29) * 0xBF58476D1CE4E5B9U;
}

static size_t home_of(const struct side_table *table, uint64_t hash)
{
    return hash >> (64 - table->nslot_bits);
}

static const uint64_t *row_in(const struct side_table *table, uint64_t slot)
{
    return table->words + (slot & PLACE_MASK) - 1;
}

static bool may_hold(uint64_t slot, uint64_t hash)
{
    return (slot & ~PLACE_MASK) == hash << PLACE_BITS;
}

/* The slot that has the key, or else the empty one where it belongs. */
static ALWAYS_INLINE uint64_t *find_slot(const struct side_table *table, uint64_t key,
                                         uint64_t hash)
{
    size_t mask = ((size_t)1 << table->nslot_bits) - 1, at = home_of(table, hash);
    while (table->slots[at] &&
           !(may_hold(table->slots[at], hash) && *row_in(table, table->slots[at]) == key))
        at = (at + 1) & mask;
    return &table->slots[at];
}

/* At most half the slots are used. */
static unsigned count_slot_bits(uint64_t nrows)
{
    unsigned nbits = 4;
    while ((uint64_t)1 << nbits < 2 * nrows)
        nbits++;
    return nbits;
}

static enum ctr_status spill_held(struct side_table *table, struct ctr_error *error)
{
    TRY(spill_append(&table->spill, buffer_span(&table->held), error));
    buffer_free(&table->held);
    return CTR_OK;
}

void side_table_expect(struct side_table *table, uint64_t nrows)
{
    uint64_t nbytes = nrows * (WORD_NBYTES + table->absent_row.nbytes);
    if (nbytes <= table->memory_nbytes && buffer_reserve(&table->held, nbytes))
        memory_expect_use(table->held.bytes, nbytes);
}

enum ctr_status side_table_add(struct side_table *table, struct span rows, uint64_t nrows,
                               struct ctr_error *error)
{
    table->nrows += nrows;
    if (table->spill.nbytes + rows.nbytes >= PLACE_MASK * WORD_NBYTES)
        return FAIL(error, CTR_BAD_DATA, "a side table takes at most 8 TiB");
    size_t index_nbytes = (size_t)WORD_NBYTES << count_slot_bits(table->nrows);
    if (!table->spill.is_open &&
        table->held.nbytes + rows.nbytes + index_nbytes > table->memory_nbytes)
        TRY(spill_held(table, error));
    if (table->spill.is_open)
        return spill_append(&table->spill, rows, error);
    buffer_append_span(&table->held, rows);
    return buffer_check(&table->held, error);
}

/* The slots are written as zeros first. A hole would take its disk only when it is stored to, and a
 * full disk would then end the process. */
static enum ctr_status map_spill(struct side_table *table, size_t index_nbytes,
                                 struct ctr_error *error)
{
    static const char zeros[64 * KIB];
    size_t rows_nbytes = table->spill.nbytes;
    for (size_t done = 0; done < index_nbytes; done += sizeof zeros)
        TRY(spill_append(&table->spill, span_at(zeros, MIN(index_nbytes - done, sizeof zeros)),
                         error));
    TRY(spill_map(&table->spill, &table->mapped, error));
    table->mapped_nbytes = table->spill.nbytes;
    table->words = (const uint64_t *)(void *)table->mapped;
    table->slots = (uint64_t *)(void *)(table->mapped + rows_nbytes);
    return CTR_OK;
}

enum ctr_status side_table_seal(struct side_table *table, const uint64_t **repeated,
                                struct ctr_error *error)
{
    table->nslot_bits = count_slot_bits(table->nrows);
    size_t index_nbytes = (size_t)WORD_NBYTES << table->nslot_bits;
    *repeated = NULL;
    if (table->spill.is_open) {
        TRY(map_spill(table, index_nbytes, error));
    } else {
        table->words = BUFFER_ITEMS(&table->held, const uint64_t);
        if (!(table->slots = memory_pages(index_nbytes)))
            return FAIL_NO_MEMORY(error);
    }
    const uint64_t *next = table->words, *rows[TILE_NKEYS];
    for (uint64_t done = 0; done < table->nrows; done += TILE_NKEYS) {
        size_t count = MIN(table->nrows - done, TILE_NKEYS);
        for (size_t i = 0; i < count; next += 1 + flat_nwords(next + 1)) {
            rows[i++] = next;
            __builtin_prefetch(&table->slots[home_of(table, hash_of(*next))], 1);
        }
        for (size_t i = 0; i < count; i++) {
            uint64_t hash = hash_of(*rows[i]), *slot = find_slot(table, *rows[i], hash);
            if (*slot) {
                *repeated = rows[i];
                return CTR_OK;
            }
            *slot = hash << PLACE_BITS | (uint64_t)(rows[i] - table->words + 1);
        }
    }
    return CTR_OK;
}

void side_table_share(struct side_table *table)
{
    if (!table->slots || table->mapped)
        return;
    const struct span pieces[] = {
        span_at((const char *)table->slots, (size_t)WORD_NBYTES << table->nslot_bits),
        buffer_span(&table->held)};
    struct shared_stamp stamp;
    for (size_t i = 0; i < COUNT_OF(stamp.words); i++)
        stamp.words[i] = default_hash->of(pieces[i % COUNT_OF(pieces)], i);
    if (!(table->shared = shared_memory_open(pieces, COUNT_OF(pieces), &stamp)))
        return;
    memory_free_pages(table->slots, pieces[0].nbytes);
    buffer_free(&table->held);
    table->slots = (void *)table->shared;
    table->words = (const void *)(table->shared + pieces[0].nbytes);
}

/* A key costs two cache misses, its slot and its row. Each is started for a whole tile of keys
 * before any is waited for. */
size_t side_table_find(const struct side_table *table, const uint64_t *keys,
                       const uint8_t *are_absent, size_t nkeys, const uint64_t **flats)
{
    const uint64_t *absent_row = BUFFER_ITEMS(&table->absent_row, const uint64_t);
    size_t nfound = 0, mask = ((size_t)1 << table->nslot_bits) - 1;
    for (size_t first = 0; first < nkeys; first += TILE_NKEYS) {
        size_t count = MIN(nkeys - first, TILE_NKEYS);
        uint64_t hashes[TILE_NKEYS];
        for (size_t i = 0; i < count; i++) {
            hashes[i] = hash_of(keys[first + i]);
            __builtin_prefetch(&table->slots[home_of(table, hashes[i])]);
        }
        for (size_t i = 0; i < count; i++) {
            size_t at = home_of(table, hashes[i]);
            while (table->slots[at] && !may_hold(table->slots[at], hashes[i]))
                at = (at + 1) & mask;
            if (table->slots[at]) {
                __builtin_prefetch(row_in(table, table->slots[at]));
                __builtin_prefetch(row_in(table, table->slots[at]) + 4);
            }
        }
        for (size_t i = 0; i < count; i++) {
            uint64_t slot =
                are_absent[first + i] ? 0 : *find_slot(table, keys[first + i], hashes[i]);
            flats[first + i] = slot ? row_in(table, slot) + 1 : absent_row;
            nfound += slot != 0;
        }
    }
    return nfound;
}

void side_table_free(struct side_table *table)
{
    if (table->shared)
        shared_memory_close(table->shared);
    else if (table->mapped)
        read_unmap(table->mapped, table->mapped_nbytes);
    else
        memory_free_pages(table->slots, (size_t)WORD_NBYTES << table->nslot_bits);
    spill_close(&table->spill);
    buffer_free(&table->held);
    buffer_free(&table->absent_row);
    *table = (struct side_table){0};
}
