/* Reusing and freeing a chunk's memory, and turning its faults into error messages. */
#include "column/chunk.h"

static void *item_at(struct buffer *items, size_t index, size_t item_nbytes)
{
    return buffer_pad_to(items, (index + 1) * item_nbytes) ? items->bytes + index * item_nbytes
                                                           : NULL;
}

struct tally *chunk_tally(struct chunk *chunk, size_t index)
{
    return item_at(&chunk->tallies, index, sizeof(struct tally));
}

struct buffer *chunk_room(struct chunk *chunk, size_t index)
{
    return item_at(&chunk->rooms, index, sizeof(struct buffer));
}

struct word chunk_add_word(struct chunk *chunk, struct span text)
{
    struct word word = {chunk->words.nbytes, text.nbytes};
    buffer_append_span(&chunk->words, text);
    buffer_append_byte(&chunk->words, '\0');
    return word;
}

enum ctr_status chunk_fail_too_many_values(struct ctr_error *error)
{
    error_set(error, CTR_BAD_DATA, 0, "one block of lines holds more than 2^31-1 values");
    return error_remedy(error, "use a smaller --block-size");
}

void chunk_explain(const struct chunk *chunk, const struct fault *fault, const char *file_name,
                   uint64_t nlines_before, struct ctr_error *error)
{
    /* A quoted cell may have made the record several lines. */
    struct span rest = span_at(chunk_word(chunk, fault->record), fault->record.nbytes), line;
    const char *place = rest.at + fault->offset;
    uint64_t number = nlines_before + fault->line + 1;
    while (span_next_piece(&rest, '\n', &line) && rest.at && rest.at <= place)
        number++;
    size_t offset = (size_t)(place - line.at);
    const char *subject = chunk_word(chunk, fault->subject);
    bool has_token = fault->token.nbytes > 0;
    error_set(error, CTR_BAD_DATA, 0, "%s:%llu:%zu: %s%s%s%s%s%s", file_name,
              (unsigned long long)number, offset + 1, subject, *subject ? ": " : "",
              has_token ? "\"" : "", chunk_word(chunk, fault->token), has_token ? "\" " : "",
              chunk_word(chunk, fault->cause));
    if (line.nbytes)
        error_excerpt(error, line.at, line.nbytes, offset, fault->nbytes);
    error_remedy(error, "%s", chunk_word(chunk, fault->remedy));
}

uint64_t chunk_count_absent(const struct chunk *chunk, const struct slice *slice, size_t column)
{
    const uint32_t *absent = chunk_absent_rows(chunk, column);
    const int32_t *offsets = slice->arrays[column].offsets;
    size_t row = slice->first_row, end = row + slice->nrows;
    uint64_t count = 0;
    if (absent || !offsets)
        return absent ? bitmap_count(absent, row, slice->nrows) : 0;
    if (offsets[row] == offsets[end])
        return slice->nrows;
    for (; row < end; row++)
        count += offsets[row] == offsets[row + 1];
    return count;
}

/* The buffers that a chunk is parsed into, which it can pass on once its rows are gathered. */
static struct buffer *parse_buffer(struct chunk *chunk, size_t index)
{
    struct buffer *buffers[NPARSE_BUFFERS] = {&chunk->scalars, &chunk->lists, &chunk->long_lists,
                                              &chunk->absences, &chunk->row_offsets};
    return buffers[index];
}

static void move_buffer(struct buffer *from, struct buffer *to)
{
    if (!from->bytes)
        return;
    buffer_free(to);
    *to = *from;
    *from = (struct buffer){0};
}

void chunk_give_scratch(struct chunk *chunk, struct chunk_scratch *reusable)
{
    for (size_t i = 0; i < NPARSE_BUFFERS; i++)
        move_buffer(parse_buffer(chunk, i), &reusable->buffers[i]);
}

void chunk_take_scratch(struct chunk *chunk, struct chunk_scratch *reusable)
{
    for (size_t i = 0; i < NPARSE_BUFFERS; i++)
        move_buffer(&reusable->buffers[i], parse_buffer(chunk, i));
}

void chunk_scratch_free(struct chunk_scratch *reusable)
{
    for (size_t i = 0; i < NPARSE_BUFFERS; i++)
        buffer_free(&reusable->buffers[i]);
    buffer_free(&reusable->scratch);
}

void chunk_hold(struct chunk *chunk, struct hold *hold)
{
    if (buffer_reserve(&chunk->holds, sizeof(void *)))
        buffer_append(&chunk->holds, (const void *)&(struct hold *){hold_share(hold)},
                      sizeof(void *));
}

void chunk_release_holds(struct chunk *chunk)
{
    for (size_t i = 0; i < BUFFER_COUNT(&chunk->holds, struct hold *); i++)
        hold_release(BUFFER_ITEMS(&chunk->holds, struct hold *)[i]);
    buffer_clear(&chunk->holds);
}

void chunk_clear(struct chunk *chunk)
{
    chunk_release_holds(chunk);
    chunk->nrows = chunk->nlines = 0;
    chunk->next = NULL;
    chunk->absent_rows = chunk->null_values = NULL;
    chunk->has_values = NULL;
    chunk->origins = NULL;
    buffer_clear(&chunk->gathered);
    buffer_clear(&chunk->faults);
    buffer_clear(&chunk->warnings);
    buffer_clear(&chunk->field_warnings);
    buffer_clear(&chunk->words);
    buffer_clear(&chunk->tallies);
    for (size_t i = 0; i < NPARSE_BUFFERS; i++)
        buffer_clear(parse_buffer(chunk, i));
    (chunk->keeps_memory ? arena_clear : arena_free)(&chunk->derived);
}

void chunk_free(struct chunk *chunk)
{
    chunk_release_holds(chunk);
    buffer_free(&chunk->holds);
    buffer_free(&chunk->faults);
    buffer_free(&chunk->warnings);
    buffer_free(&chunk->field_warnings);
    buffer_free(&chunk->words);
    buffer_free(&chunk->tallies);
    for (size_t i = 0; i < BUFFER_COUNT(&chunk->rooms, struct buffer); i++)
        buffer_free(BUFFER_ITEMS(&chunk->rooms, struct buffer) + i);
    buffer_free(&chunk->rooms);
    for (size_t i = 0; i < NPARSE_BUFFERS; i++)
        buffer_free(parse_buffer(chunk, i));
    buffer_free(&chunk->gathered);
    buffer_free(&chunk->sound_rows);
    arena_free(&chunk->derived);
}
