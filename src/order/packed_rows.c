/* Columns to records and back, a tile of rows at a time, so that the records stay in the L1 cache.
 */
#include "order/packed_rows.h"

#include "order/gather.h"

enum { HEAD_NBYTES = sizeof(uint64_t) + sizeof(uint32_t), TILE_NROWS = 32 };

static size_t fixed_nbytes_of(const struct ctr_column *column)
{
    return column_has_offsets(column) ? sizeof(uint32_t) : column_row_nbytes(column);
}

struct row_layout row_layout_of(const struct table *table, bool has_marks)
{
    size_t nbytes = HEAD_NBYTES;
    for (size_t i = 0; i < table->ncolumns; i++)
        nbytes += fixed_nbytes_of(&table->columns[i]);
    return (struct row_layout){table, has_marks, nbytes,
                               nbytes + (has_marks ? (table->ncolumns + 7) / 8 : 0)};
}

/* Turns each bucket's size, which `starts` holds one place on, into where it starts. */
static char *lay_out(struct pack *pack, size_t next[static NBUCKETS])
{
    for (size_t bucket = 0; bucket < NBUCKETS; bucket++) {
        next[bucket] = pack->starts[bucket];
        pack->starts[bucket + 1] += pack->starts[bucket];
    }
    buffer_clear(&pack->bytes);
    return buffer_extend(&pack->bytes, pack->starts[NBUCKETS]);
}

static void empty_buckets(struct pack *pack)
{
    memset(pack->starts, 0, sizeof pack->starts);
    memset(pack->nrows, 0, sizeof pack->nrows);
}

static void measure(const struct row_layout *layout, const struct slice *slice, size_t *sizes)
{
    for (size_t row = 0; row < slice->nrows; row++)
        sizes[row] = layout->fixed_nbytes;
    for (size_t i = 0; i < layout->table->ncolumns; i++) {
        const int32_t *offsets = slice->arrays[i].offsets;
        size_t nbytes = offsets ? type_nbytes(layout->table->columns[i].type) : 0;
        for (size_t row = 0, at = slice->first_row; offsets && row < slice->nrows; row++, at++)
            sizes[row] += (size_t)(offsets[at + 1] - offsets[at]) * nbytes;
    }
}

static ALWAYS_INLINE void scatter(char *const *records, size_t nrows, size_t place,
                                  const char *values, size_t nbytes)
{
    for (size_t row = 0; row < nrows; row++)
        memcpy(records[row] + place, values + row * nbytes, nbytes);
}

static void pack_tile(const struct row_layout *layout, const struct fragment *fragment,
                      size_t first, size_t nrows, char *const *records)
{
    char *ends[TILE_NROWS];
    for (size_t row = 0; row < nrows; row++) {
        ends[row] = records[row] + layout->fixed_nbytes;
        if (layout->has_marks)
            memset(records[row] + layout->marks_start, 0,
                   layout->fixed_nbytes - layout->marks_start);
    }
    for (size_t i = 0, place = HEAD_NBYTES; i < layout->table->ncolumns; i++) {
        const struct ctr_array *array = &fragment->arrays[i];
        size_t nbytes = column_row_nbytes(&layout->table->columns[i]);
        const char *values = array->values;
        for (size_t row = 0; array->offsets && row < nrows; row++) {
            size_t start = (size_t)array->offsets[first + row];
            uint32_t count = (uint32_t)((size_t)array->offsets[first + row + 1] - start);
            memcpy(records[row] + place, &count, sizeof count);
            copy_value(ends[row], values + start * nbytes, count * nbytes);
            ends[row] += count * nbytes;
        }
        if (!array->offsets && nbytes == sizeof(uint64_t))
            scatter(records, nrows, place, values + first * nbytes, sizeof(uint64_t));
        else if (!array->offsets && nbytes == sizeof(uint32_t))
            scatter(records, nrows, place, values + first * nbytes, sizeof(uint32_t));
        else if (!array->offsets)
            scatter(records, nrows, place, values + first * nbytes, nbytes);
        place += array->offsets ? sizeof(uint32_t) : nbytes;
        for (size_t row = 0; layout->has_marks && row < nrows; row++)
            ((unsigned char *)records[row])[layout->marks_start + i / 8] |=
                (unsigned char)(fragment_is_absent(fragment, i, first + row) << i % 8);
    }
}

enum ctr_status pack_rows(struct pack *pack, const struct row_layout *layout,
                          const struct cuts *rows, const uint64_t *keys, size_t nrows,
                          struct ctr_error *error)
{
    size_t next[NBUCKETS], *sizes = buffer_reserve(&pack->scratch, nrows * sizeof *sizes);
    if (!sizes)
        return FAIL_NO_MEMORY(error);
    empty_buckets(pack);
    for (size_t i = 0, row = 0; i < cuts_nslices(rows); row += cuts_slice(rows, i++)->nrows)
        measure(layout, cuts_slice(rows, i), sizes + row);
    for (size_t row = 0; row < nrows; row++) {
        if (sizes[row] > INT32_MAX)
            return FAIL(error, CTR_BAD_DATA, "a row of more than 2 GiB cannot be shuffled");
        pack->starts[(keys[row] >> (64 - BUCKET_BITS)) + 1] += sizes[row];
        pack->nrows[keys[row] >> (64 - BUCKET_BITS)]++;
    }
    char *bytes = lay_out(pack, next), *records[TILE_NROWS];
    for (size_t i = 0; bytes && i < cuts_nslices(rows); i++) {
        const struct slice *slice = cuts_slice(rows, i);
        for (size_t done = 0, count; done < slice->nrows; done += count) {
            count = MIN(slice->nrows - done, TILE_NROWS);
            for (size_t row = 0; row < count; row++, keys++, sizes++) {
                records[row] = bytes + next[*keys >> (64 - BUCKET_BITS)];
                next[*keys >> (64 - BUCKET_BITS)] += *sizes;
                for (size_t at = 64; at < MIN(*sizes, 512); at += 64)
                    __builtin_prefetch(records[row] + at, 1);
                memcpy(records[row], keys, sizeof *keys);
                memcpy(records[row] + sizeof *keys, sizes, sizeof(uint32_t));
            }
            pack_tile(layout, cuts_fragment(rows, i), slice->first_row + done, count, records);
        }
    }
    return bytes ? CTR_OK : FAIL_NO_MEMORY(error);
}

enum ctr_status pack_again(struct pack *pack, struct span records, unsigned shift,
                           struct ctr_error *error)
{
    size_t next[NBUCKETS];
    empty_buckets(pack);
    for (const char *at = records.at; at < span_end(records); at += packed_nbytes(at)) {
        pack->starts[(packed_key(at) >> shift) % NBUCKETS + 1] += packed_nbytes(at);
        pack->nrows[(packed_key(at) >> shift) % NBUCKETS]++;
    }
    char *bytes = lay_out(pack, next);
    for (const char *at = records.at; bytes && at < span_end(records); at += packed_nbytes(at)) {
        size_t *place = &next[(packed_key(at) >> shift) % NBUCKETS];
        memcpy(bytes + *place, at, packed_nbytes(at));
        *place += packed_nbytes(at);
    }
    return bytes ? CTR_OK : FAIL_NO_MEMORY(error);
}

void pack_free(struct pack *pack)
{
    buffer_free(&pack->bytes);
    buffer_free(&pack->scratch);
}

/* Sets the offsets, and gives each column its room. */
static bool size_columns(const struct row_layout *layout, const struct keyed_record *records,
                         uint32_t nrows, struct fragment *fragment)
{
    const struct table *table = layout->table;
    size_t nbytes = table->ncolumns * (sizeof(struct ctr_array) + sizeof(uint32_t *));
    size_t marks_nbytes = layout->has_marks ? ROUND_UP(nrows / 8 + 8, 8) : 0;
    for (uint32_t row = 0; row < nrows; row++)
        nbytes += packed_nbytes(records[row].record);
    char *room =
        buffer_reserve(&fragment->gathered, nbytes + table->ncolumns * (marks_nbytes + 96));
    if (!room)
        return false;
    fragment->arrays = (struct ctr_array *)(void *)room;
    uint32_t **marks = (uint32_t **)(void *)(fragment->arrays + table->ncolumns);
    fragment->absent_rows = layout->has_marks ? marks : NULL;
    room = (char *)(marks + table->ncolumns);
    for (size_t i = 0, place = HEAD_NBYTES; i < table->ncolumns; i++) {
        const struct ctr_column *column = &table->columns[i];
        marks[i] = memset(room, 0, marks_nbytes);
        room += marks_nbytes;
        int32_t *offsets = column_has_offsets(column) ? (int32_t *)(void *)room : NULL;
        size_t count = nrows;
        if (offsets) {
            offsets[0] = 0;
            for (uint32_t row = 0; row < nrows; row++)
                offsets[row + 1] = offsets[row] + (int32_t)load_u32(records[row].record + place);
            count = (size_t)offsets[nrows];
            room += ROUND_UP((nrows + (size_t)1) * sizeof *offsets, 8);
        }
        fragment->arrays[i] = (struct ctr_array){room, offsets};
        /* The gap keeps columns of 2^n bytes from sharing their cache sets. */
        room += ROUND_UP(count * column_row_nbytes(column), 8) + 64;
        place += fixed_nbytes_of(column);
    }
    return true;
}

static ALWAYS_INLINE void collect(char *values, const struct keyed_record *records, size_t nrows,
                                  size_t place, size_t nbytes)
{
    for (size_t row = 0; row < nrows; row++)
        memcpy(values + row * nbytes, records[row].record + place, nbytes);
}

static void unpack_tile(const struct row_layout *layout, const struct keyed_record *records,
                        size_t first, size_t nrows, struct fragment *fragment)
{
    const char *ends[TILE_NROWS];
    for (size_t row = 0; row < nrows; row++)
        ends[row] = records[row].record + layout->fixed_nbytes;
    for (size_t i = 0, place = HEAD_NBYTES; i < layout->table->ncolumns; i++) {
        const int32_t *offsets = fragment->arrays[i].offsets;
        size_t nbytes = column_row_nbytes(&layout->table->columns[i]);
        char *values = (char *)fragment->arrays[i].values;
        for (size_t row = 0; offsets && row < nrows; row++) {
            size_t start = (size_t)offsets[first + row], end = (size_t)offsets[first + row + 1];
            copy_value(values + start * nbytes, ends[row], (end - start) * nbytes);
            ends[row] += (end - start) * nbytes;
        }
        if (!offsets && nbytes == sizeof(uint64_t))
            collect(values + first * nbytes, records, nrows, place, sizeof(uint64_t));
        else if (!offsets && nbytes == sizeof(uint32_t))
            collect(values + first * nbytes, records, nrows, place, sizeof(uint32_t));
        else if (!offsets)
            collect(values + first * nbytes, records, nrows, place, nbytes);
        place += offsets ? sizeof(uint32_t) : nbytes;
        for (size_t row = 0; layout->has_marks && row < nrows; row++)
            fragment->absent_rows[i][first / 32] |=
                ((uint32_t)(unsigned char)records[row].record[layout->marks_start + i / 8] >>
                     i % 8 &
                 1)
                << row;
    }
}

enum ctr_status unpack_rows(const struct row_layout *layout, const struct keyed_record *records,
                            uint32_t nrows, struct fragment *fragment, struct ctr_error *error)
{
    fragment_clear(fragment);
    if (!size_columns(layout, records, nrows, fragment))
        return FAIL_NO_MEMORY(error);
    for (size_t first = 0; first < nrows; first += TILE_NROWS) {
        for (size_t row = first + TILE_NROWS; row < MIN(first + 2 * TILE_NROWS, nrows); row++)
            for (size_t at = 0; at < MIN(layout->fixed_nbytes, 512) + 63; at += 64)
                __builtin_prefetch(records[row].record + at);
        unpack_tile(layout, records + first, first, MIN(nrows - first, TILE_NROWS), fragment);
    }
    fragment->nrows = nrows;
    return CTR_OK;
}
