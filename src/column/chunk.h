/* A chunk is some thousands of decoded rows, held as columns, with the faults and warnings that
 * decoding found among them. Lines and rows count from the chunk's start, since only the sequencer
 * knows how many came before.
 *
 * Values and offsets are laid out as in Arrow. A null is a set bit in a bitmap beside the values;
 * no value is reserved for it. Its slot holds 0 until the program fills it. */
#ifndef COLUMN_CHUNK_H
#define COLUMN_CHUNK_H

#include <stdatomic.h>

#include "base/buffer.h"
#include "base/hold.h"
#include "base/memory.h"
#include "column/batch.h"
#include "column/bitmap.h"
#include "column/tally.h"
#include "column/warning.h"

enum fault_effect {
    FAULT_NONE,
    FAULT_DROPS_VALUE,
    FAULT_DROPS_ROW,
    FAULT_STOPS,
    FAULT_LATE_FIELD, /* stops too; a scan of all input would have avoided it */
};

/* A string in the chunk's `words`. It is an offset, since that buffer moves as it grows. */
struct word {
    size_t start;
    size_t nbytes;
};

/* Something wrong with a record, with all that chunk_explain needs for a message. */
struct fault {
    enum fault_effect effect;
    uint32_t row;  /* the rows that came before it */
    uint32_t line; /* of the record's start */
    size_t offset; /* where to point in the record */
    size_t nbytes; /* and at how much */
    struct word record, subject, token, cause, remedy;
};

struct warning {
    enum warning_kind kind;
    uint32_t row, line, count;
};

struct field_warning {
    struct warning warning;
    struct word name;
};

/* A zeroed chunk is empty; parsing into a used one reuses its memory. */
struct chunk {
    uint32_t nrows;
    uint32_t nlines;
    struct ctr_array *arrays; /* for each column of the plan */
    bool *has_values;         /* for each column: the input gave some value, not only fills */
    /* A bitmap for each column, or NULL for one that needs none. Once the program has run, these
     * two are themselves NULL, unless the pass keeps its validity. */
    uint32_t **absent_rows; /* rows with no value; for a list, NULL means the empty rows */
    uint32_t **null_values; /* the same bitmap for a scalar; for a list, a bit for each item */
    struct buffer faults;   /* of struct fault */
    struct buffer warnings; /* of struct warning, in no order */
    struct buffer field_warnings; /* of struct field_warning */
    struct buffer tallies;        /* of struct tally: for each condition, and then each join */
    struct buffer words;
    struct buffer scalars, lists, long_lists, absences;
    struct arena derived;     /* holds the columns that the program made anew */
    struct buffer rooms;      /* of struct buffer: see chunk_room */
    struct buffer holds;      /* of struct hold *: the dictionaries that its keys point into */
    struct buffer sound_rows; /* the columns, once rows that failed have been taken out */

    struct buffer row_offsets; /* of uint64_t, in the block; if the setup locates rows */

    /* For ordering. Once rows are chosen, the arrays hold only those, split after split. */
    const uint32_t *origins; /* for each of those, the row that it was; or NULL */
    const uint32_t *split_starts;
    const uint64_t *keys; /* to sort by */
    struct buffer gathered;
    bool is_padding;
    bool
        keeps_memory; /* also that of its arenas, so that parsing into it again allocates nothing */

    /* For the engine: its lists of chunks, and the users of this one. */
    struct chunk *next;
    atomic_size_t nrefs;
};

static inline const char *chunk_word(const struct chunk *chunk, struct word word)
{
    return chunk->words.bytes + word.start;
}

/* The chunk must have kept its validity bitmaps. A cross is absent where a list that it crosses is
 * empty, and a group where all its members are absent. */
static inline const uint32_t *chunk_absent_rows(const struct chunk *chunk, size_t column)
{
    return chunk->absent_rows[column];
}

static inline bool chunk_is_absent(const struct chunk *chunk, size_t column, size_t row)
{
    const uint32_t *rows = chunk_absent_rows(chunk, column);
    const int32_t *offsets = chunk->arrays[column].offsets;
    return rows ? bitmap_get(rows, row) : offsets && offsets[row] == offsets[row + 1];
}

static inline const uint32_t *chunk_null_values(const struct chunk *chunk, size_t column)
{
    return chunk->null_values ? chunk->null_values[column] : NULL;
}

uint64_t chunk_count_absent(const struct chunk *chunk, const struct slice *slice, size_t column);

/* Zeroed when it is first asked for; NULL without memory. */
struct tally *chunk_tally(struct chunk *chunk, size_t index);

/* Memory for a large column. Unlike `derived`, it is not zeroed, and it serves the chunk's next
 * rows too, so that its pages stay mapped. NULL without memory. */
struct buffer *chunk_room(struct chunk *chunk, size_t index);

struct word chunk_add_word(struct chunk *chunk, struct span text);

/* For a list whose offsets would pass 32 bits. */
enum ctr_status chunk_fail_too_many_values(struct ctr_error *error);

/* The error for a fault, in a file where `nlines_before` lines precede the block. */
void chunk_explain(const struct chunk *chunk, const struct fault *fault, const char *file_name,
                   uint64_t nlines_before, struct ctr_error *error);

enum { NPARSE_BUFFERS = 5 };

/* The parse buffers of a chunk that no longer needs them. A worker keeps these for its next chunk,
 * which spares allocating and faulting in new memory. */
struct chunk_scratch {
    struct buffer buffers[NPARSE_BUFFERS];
    struct buffer scratch; /* never passed to a chunk */
};

void chunk_give_scratch(struct chunk *chunk, struct chunk_scratch *reusable);
void chunk_take_scratch(struct chunk *chunk, struct chunk_scratch *reusable);
void chunk_scratch_free(struct chunk_scratch *reusable);

/* Without memory, this sets `failed` in `holds`. */
void chunk_hold(struct chunk *chunk, struct hold *hold);
void chunk_release_holds(struct chunk *chunk);

void chunk_clear(struct chunk *chunk);
void chunk_free(struct chunk *chunk);

#endif
