/* Encodes one column of a row group as Parquet pages: a dictionary page if that saves space, then
 * data pages of whole rows. The column's slices are joined first, so that the bytes do not depend
 * on how the input was divided among threads. */
#include "format/parquet/write/pages.h"

#include "base/memory.h"
#include "format/parquet/write/thrift.h"

/* A page ends with the row that reaches either limit. */
enum { PAGE_NENTRIES = 1 << 17 };
#define PAGE_TEXT_NBYTES MIB

/* Sizes are 32-bit. The margin is for the sixth by which snappy may expand a page. */
#define MAX_PAGE_NBYTES (1536 * MIB)

struct page_task {
    struct parquet_workspace *workspace;
    const struct parquet_column *column;
    struct parquet_values values;
    const int32_t *list_offsets; /* NULL unless it is a list */
    const uint32_t *levels;      /* for times only: the definition level of each entry */
    size_t nstored;              /* and how many of their values are in earlier pages */
    struct buffer *out;
    struct parquet_chunk *chunk;
    struct ctr_error *error;
};

struct page_rows {
    size_t first;
    size_t end;
    size_t nentries;
};

/* Dictionary indices and list levels use Parquet's hybrid of run-length encoding and bit packing. A
 * run starts with a varint: `count << 1` for one repeated value, or `ngroups << 1 | 1` for groups
 * of 8 values packed from the low bit up. Only the last group of a page may be padded. */
enum { GROUP = 8 };

/* A repeated run costs two headers and a value, and shorter ones compress better bit-packed. */
enum { MIN_REPEAT_NBITS = 256 };

static void append_repeat(struct buffer *out, uint32_t value, size_t count, unsigned width_nbits)
{
    thrift_varint(out, count << 1);
    buffer_append(out, &value, (width_nbits + 7) / 8);
}

/* Returns the room for the groups, with a word to spare after it, or NULL. */
static uint8_t *start_packed(struct buffer *out, size_t count, unsigned width_nbits)
{
    size_t ngroups = (count + GROUP - 1) / GROUP, nbytes = ngroups * width_nbits;
    thrift_varint(out, ngroups << 1 | 1);
    return buffer_reserve(out, nbytes + sizeof(uint64_t)) ? buffer_extend(out, nbytes) : NULL;
}

/* Bit-packs `step` values at a time without a branch. It stores all 8 bytes of the word each time,
 * but advances only past the bytes that are full, and keeps the other bits, at most 7, for the next
 * step. With a width of 3, the values 1, 2, 3, 4 join to the 12 bits 0x8D1: the byte 0xD1 is done,
 * and the 4 bits 0x8 are kept. So `step` values and 7 bits must fit in a word. */
static ALWAYS_INLINE void pack_in_steps(uint8_t *out, const uint32_t *values, size_t count,
                                        unsigned width_nbits, unsigned step)
{
    uint64_t word = 0;
    unsigned held_nbits = 0;
    for (size_t i = 0; i < count; i += step) {
        uint64_t joined = values[i] | (uint64_t)values[i + 1] << width_nbits;
        if (step == 4)
            joined |= (values[i + 2] | (uint64_t)values[i + 3] << width_nbits) << 2 * width_nbits;
        word |= joined << held_nbits;
        memcpy(out, &word, sizeof word);
        held_nbits += step * width_nbits;
        out += held_nbits / 8;
        word >>= held_nbits & ~7U;
        held_nbits %= 8;
    }
}

static void pack_groups(uint8_t *out, const uint32_t *values, size_t ngroups, unsigned width_nbits)
{
    if (width_nbits <= 14)
        pack_in_steps(out, values, ngroups * GROUP, width_nbits, 4);
    else
        pack_in_steps(out, values, ngroups * GROUP, width_nbits, 2);
}

static void append_packed(struct buffer *out, const uint32_t *values, size_t count,
                          unsigned width_nbits)
{
    uint8_t *room = count ? start_packed(out, count, width_nbits) : NULL;
    if (!room)
        return;
    size_t ngroups = count / GROUP;
    pack_groups(room, values, ngroups, width_nbits);
    if (count % GROUP) {
        uint32_t padded[GROUP] = {0};
        memcpy(padded, values + ngroups * GROUP, count % GROUP * sizeof *values);
        pack_groups(room + ngroups * width_nbits, padded, 1, width_nbits);
    }
}

/* True if all 8 values are equal. It compares them in pairs and ORs the differences, since a branch
 * for each value would be unpredictable. */
static inline bool group_is_uniform(const uint32_t *values)
{
    uint64_t pair = values[0] | (uint64_t)values[0] << 32;
    return ((load_u64(values) ^ pair) | (load_u64(values + 2) ^ pair) |
            (load_u64(values + 4) ^ pair) | (load_u64(values + 6) ^ pair)) == 0;
}

/* The width is 1 to 24 bits. */
static void append_runs(struct buffer *out, const uint32_t *indices, size_t count,
                        unsigned width_nbits)
{
    size_t min_repeat = MIN_REPEAT_NBITS / width_nbits, ndone = 0;
    for (size_t at = 0; at + GROUP <= count;) {
        size_t end = at;
        while (end + GROUP <= count && group_is_uniform(indices + end) &&
               indices[end] == indices[at])
            end += GROUP;
        if (end - at < min_repeat) {
            at = MAX(end, at + GROUP);
            continue;
        }
        while (end < count && indices[end] == indices[at])
            end++;
        append_packed(out, indices + ndone, at - ndone, width_nbits);
        append_repeat(out, indices[at], end - at, width_nbits);
        ndone = at = end;
    }
    append_packed(out, indices + ndone, count - ndone, width_nbits);
}

/* A block of levels starts with its size, for which the caller left room at `start`. */
static void end_level_block(struct buffer *out, size_t start)
{
    uint32_t nbytes = (uint32_t)(out->nbytes - start - sizeof nbytes);
    if (!out->failed)
        memcpy(out->bytes + start, &nbytes, sizeof nbytes);
}

/* Appends a size and then one-bit levels. They are 1, except at the first entry of each row
 * (repetition levels) or of each empty row (definition levels). There are `nzeros` such entries. */
static void append_level_block(struct buffer *out, const int32_t *offsets, size_t nrows,
                               size_t nentries, size_t nzeros, bool marks_every_row)
{
    size_t start = out->nbytes;
    buffer_append_zeros(out, sizeof(uint32_t));
    if (nzeros == 0 || nzeros == nentries) {
        append_repeat(out, nzeros == 0, nentries, 1);
    } else {
        uint8_t *bits = start_packed(out, nentries, 1);
        if (!bits)
            return;
        memset(bits, 0xFF, (nentries + GROUP - 1) / GROUP);
        for (size_t row = 0, entry = 0; row < nrows; row++) {
            size_t length = (size_t)(offsets[row + 1] - offsets[row]);
            unsigned is_marked = marks_every_row || length == 0;
            bits[entry / GROUP] ^= (uint8_t)(is_marked << entry % GROUP);
            entry += MAX(length, 1);
        }
    }
    end_level_block(out, start);
}

/* Appends the repetition and definition levels of `nrows` lists, which have an entry for each value
 * and each empty list. The lists [a b] [] [c] have the repetition levels 0 1 0 0 and the definition
 * levels 1 1 0 1. */
static void append_levels(struct buffer *out, const int32_t *offsets, size_t nrows, size_t nentries)
{
    size_t nempty = nentries - (size_t)(offsets[nrows] - offsets[0]);
    append_level_block(out, offsets, nrows, nentries, nrows, true);
    append_level_block(out, offsets, nrows, nentries, nempty, false);
}

/* Parquet stores uint8 in 32 bits. This works in place, and so from the end. */
static void widen_bytes(void *values, size_t count)
{
    const uint8_t *bytes = values;
    uint32_t *words = values;
    while (count--)
        words[count] = bytes[count];
}

static enum ctr_status join_offsets(struct page_task *task, const struct ctr_column *about)
{
    const struct batch *batch = task->column->batch;
    buffer_clear(&task->workspace->offsets);
    int32_t *offsets =
        buffer_extend(&task->workspace->offsets, (batch->nrows + 1) * sizeof *offsets);
    if (!offsets)
        return FAIL_NO_MEMORY(task->error);
    if (column_has_offsets(about))
        batch_copy_offsets(batch, task->column->index, offsets);
    else
        for (size_t row = 0; row <= batch->nrows; row++)
            offsets[row] = (int32_t)(row * about->dim);
    if (about->type == CTR_TYPE_UTF8)
        task->values.offsets = offsets;
    else
        task->list_offsets = offsets;
    return CTR_OK;
}

static enum ctr_status join_slices(struct page_task *task)
{
    const struct parquet_column *column = task->column;
    const struct ctr_column *about = &column->table->columns[column->index];
    enum ctr_type type = about->type == CTR_TYPE_UINT8 ? CTR_TYPE_UINT32 : about->type;
    size_t count;
    TRY(batch_count_values(column->batch, column->table, column->index, &count, task->error));
    buffer_clear(&task->workspace->values);
    char *bytes = buffer_extend(&task->workspace->values, count * type_nbytes(type));
    if (!bytes)
        return FAIL_NO_MEMORY(task->error);
    batch_copy_values(column->batch, column->table, column->index, bytes);
    if (type != about->type)
        widen_bytes(bytes, count);
    bool is_text = type == CTR_TYPE_UTF8;
    task->values =
        (struct parquet_values){type, bytes, NULL, is_text ? column->batch->nrows : count};
    return is_text || kind_is_list(about->kind) ? join_offsets(task, about) : CTR_OK;
}

/* Only times have nulls. Those leave the values, and show in the definition levels instead: 1 for a
 * value, and 0 for a null. In a list both are 1 higher, and 0 is for an empty list. */
static enum ctr_status take_out_absent_times(struct page_task *task)
{
    const int32_t *offsets = task->list_offsets;
    size_t nrows = task->column->batch->nrows, count = 0;
    int64_t *times = BUFFER_ITEMS(&task->workspace->values, int64_t);
    buffer_clear(&task->workspace->levels);
    uint32_t *level =
        buffer_extend(&task->workspace->levels, (task->values.count + nrows) * sizeof *level);
    if (!(task->levels = level))
        return FAIL_NO_MEMORY(task->error);
    for (size_t row = 0, at = 0; row < nrows; row++) {
        size_t end = offsets ? (size_t)offsets[row + 1] : row + 1;
        if (at == end)
            *level++ = 0;
        for (; at < end; at++) {
            uint32_t is_present = times[at] != CTR_TIME_ABSENT;
            times[count] = times[at];
            count += is_present;
            *level++ = is_present + (offsets != NULL);
        }
    }
    task->values.count = count;
    return CTR_OK;
}

static void append_plain(struct buffer *page, const struct parquet_values *values, size_t first,
                         size_t end)
{
    if (values->type != CTR_TYPE_UTF8) {
        buffer_append(page, values->bytes + parquet_plain_nbytes(values, 0, first),
                      parquet_plain_nbytes(values, first, end));
        return;
    }
    for (size_t i = first; i < end; i++) {
        struct span text = parquet_text_at(values, i);
        buffer_append(page, &(uint32_t){(uint32_t)text.nbytes}, sizeof(uint32_t));
        buffer_append_span(page, text);
    }
}

/* Compresses the workspace's page, and appends it after its header. */
static enum ctr_status store_page(struct page_task *task, enum parquet_page_kind kind,
                                  size_t nentries)
{
    const struct parquet_column *column = task->column;
    struct buffer *page = &task->workspace->page;
    TRY(buffer_check(page, task->error));
    if (page->nbytes > MAX_PAGE_NBYTES) {
        error_set(task->error, CTR_BAD_DATA, 0, "column %s has a row too large for a Parquet page",
                  column->table->columns[column->index].name);
        return error_remedy(task->error, "leave it out with --slots, or write Arrow");
    }
    /* The numbers in a dictionary never repeat, and bit-packed indices hardly do outside lists. */
    bool has_distant_matches = kind == PARQUET_DICTIONARY_PAGE
                                   ? task->values.type == CTR_TYPE_UTF8
                                   : kind == PARQUET_PLAIN_PAGE || task->list_offsets;
    struct buffer *stored = column->codec == CODEC_NONE ? page : &task->workspace->compressed;
    buffer_clear(&task->workspace->compressed);
    if (stored != page)
        TRY(compressor_add_page(column->compressor, column->codec, buffer_span(page),
                                has_distant_matches, stored, task->error));
    size_t start = task->out->nbytes;
    parquet_append_page_header(task->out, kind, nentries, page->nbytes, stored->nbytes);
    size_t header_nbytes = task->out->nbytes - start;
    buffer_append_span(task->out, buffer_span(stored));
    task->chunk->raw_nbytes += header_nbytes + page->nbytes;
    task->chunk->stored_nbytes += header_nbytes + stored->nbytes;
    return buffer_check(task->out, task->error);
}

static enum ctr_status add_dictionary_page(struct page_task *task)
{
    const struct parquet_values *entries = &task->workspace->dictionary.entries;
    /* Snappy has no entropy coder and can only remove repeated bytes, so put those close
     * together. */
    if (task->column->codec == CODEC_SNAPPY)
        TRY(parquet_dictionary_cluster(&task->workspace->dictionary, task->error));
    buffer_clear(&task->workspace->page);
    append_plain(&task->workspace->page, entries, 0, entries->count);
    TRY(store_page(task, PARQUET_DICTIONARY_PAGE, entries->count));
    task->chunk->dictionary_nbytes = task->chunk->stored_nbytes;
    return CTR_OK;
}

static struct page_rows next_page(const struct page_task *task, enum parquet_page_kind kind,
                                  size_t first)
{
    size_t limit = MIN(task->column->batch->nrows, first + PAGE_NENTRIES), end = first;
    if (task->list_offsets) {
        size_t nentries = 0;
        for (; end < limit && nentries < PAGE_NENTRIES; end++)
            nentries += (size_t)MAX(task->list_offsets[end + 1] - task->list_offsets[end], 1);
        return (struct page_rows){first, end, nentries};
    }
    if (task->values.type != CTR_TYPE_UTF8 || kind != PARQUET_PLAIN_PAGE)
        end = limit;
    while (end < limit && parquet_plain_nbytes(&task->values, first, end) < PAGE_TEXT_NBYTES)
        end++;
    return (struct page_rows){first, end, end - first};
}

/* Appends the levels of a page of times, and returns how many values it has. */
static size_t append_time_levels(const struct page_task *task, struct page_rows rows)
{
    struct buffer *page = &task->workspace->page;
    const uint32_t *levels = task->levels + task->chunk->nentries;
    uint32_t full_level = task->list_offsets ? 2 : 1; /* and also the bits that it takes */
    if (task->list_offsets)
        append_level_block(page, task->list_offsets + rows.first, rows.end - rows.first,
                           rows.nentries, rows.end - rows.first, true);
    size_t start = page->nbytes, count = 0;
    buffer_append_zeros(page, sizeof(uint32_t));
    append_runs(page, levels, rows.nentries, full_level);
    end_level_block(page, start);
    for (size_t i = 0; i < rows.nentries; i++)
        count += levels[i] == full_level;
    return count;
}

static enum ctr_status add_data_page(struct page_task *task, enum parquet_page_kind kind,
                                     struct page_rows rows)
{
    const struct parquet_dictionary *dictionary = &task->workspace->dictionary;
    struct buffer *page = &task->workspace->page;
    size_t first = rows.first, end = rows.end;
    buffer_clear(page);
    if (task->levels) {
        first = task->nstored;
        end = task->nstored += append_time_levels(task, rows);
    } else if (task->list_offsets) {
        append_levels(page, task->list_offsets + first, end - first, rows.nentries);
        first = (size_t)task->list_offsets[first];
        end = (size_t)task->list_offsets[end];
    }
    if (kind == PARQUET_INDEX_PAGE) {
        buffer_append_byte(page, (char)dictionary->index_nbits);
        append_runs(page, BUFFER_ITEMS(&dictionary->indices, const uint32_t) + first, end - first,
                    dictionary->index_nbits);
    } else {
        append_plain(page, &task->values, first, end);
    }
    task->chunk->nentries += rows.nentries;
    return store_page(task, kind, rows.nentries);
}

enum ctr_status parquet_append_pages(struct parquet_workspace *workspace,
                                     const struct parquet_column *column, struct buffer *out,
                                     struct parquet_chunk *chunk, struct ctr_error *error)
{
    struct page_task task = {
        .workspace = workspace, .column = column, .out = out, .chunk = chunk, .error = error};
    bool has_dictionary;
    TRY(join_slices(&task));
    if (kind_is_time(column->table->columns[column->index].kind))
        TRY(take_out_absent_times(&task));
    TRY(parquet_dictionary_build(&workspace->dictionary, &task.values, &has_dictionary, error));

    *chunk = (struct parquet_chunk){.nrows = column->batch->nrows, .nvalues = task.values.count};
    parquet_find_bounds(has_dictionary ? &workspace->dictionary.entries : &task.values,
                        &chunk->bounds);
    if (!chunk->bounds.are_known)
        chunk->nnans = parquet_count_nans(&task.values);

    if (has_dictionary)
        TRY(add_dictionary_page(&task));
    enum parquet_page_kind kind = has_dictionary ? PARQUET_INDEX_PAGE : PARQUET_PLAIN_PAGE;
    for (struct page_rows rows = {0}; rows.end < chunk->nrows;) {
        rows = next_page(&task, kind, rows.end);
        TRY(add_data_page(&task, kind, rows));
    }
    return CTR_OK;
}

void parquet_workspace_free(void *object)
{
    struct parquet_workspace *workspace = object;
    buffer_free(&workspace->values);
    buffer_free(&workspace->offsets);
    buffer_free(&workspace->levels);
    buffer_free(&workspace->page);
    parquet_dictionary_free(&workspace->dictionary);
    buffer_free(&workspace->compressed);
    memory_free(workspace);
}
