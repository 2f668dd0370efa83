/* How the engine reads input, whatever its format. A source describes the input once. In each pass
 * it then cuts a file into segments, on one thread and with little work, and decodes the segments
 * into chunks, on the pool. */
#ifndef FORMAT_SOURCE_TYPE_H
#define FORMAT_SOURCE_TYPE_H

#include <stdatomic.h>

#include "base/hold.h"
#include "base/system/isa.h"
#include "format/header_cache.h"
#include "io/block.h"
#include "io/inputs.h"
#include "transform/plan.h"

struct kept_block;
struct kept_blocks;
struct kept_file;
struct parser;
struct profiler;
struct typed_load;

/* A few rows settle the format, and a schema waits for no more. */
enum { FIRST_ROUND_ROWS = 100 };

/* What describing the input needs, and what it finds. */
struct description {
    struct inputs *inputs;
    struct ctr_pool *pool; /* may be NULL */
    const struct ctr_reader_options *options;
    struct format_choice choice;           /* the options', over the schema file's */
    const struct name_table *schema_names; /* the fields that a schema file names */
    bool are_names_plain;                  /* none of them is a glob */
    size_t nfirst_rows;                    /* are read before the first try at the columns */
    bool allows_no_rows;
    /* Gets the profile of the rows so far, and may take it over. Sets `*is_enough` if more rows
     * could not change the columns; it may otherwise be called again. */
    enum ctr_status (*use_profile)(void *context, struct profile *profile, bool *is_enough,
                                   struct ctr_error *error);
    /* After use_profile: false if no value of that field could change the columns. */
    bool (*needs_values)(void *context, struct span field);
    void *context;
    size_t file_index; /* of `first`: see struct source_type */

    struct dialect *dialect;
    struct header_cache *headers;
    struct format_choice *recorded; /* what a schema file must say, to find this dialect again */
    size_t line_nbytes;             /* of a row on average; 0 if that is not known */
    bool has_only_broken_files;     /* then the error is of the first */
};

/* What scanning and decoding need. It stays the same through a pass. */
struct parse_setup {
    const struct plan *plan;
    const struct dialect *dialect;
    struct header_cache *headers;
    struct kept_blocks *kept; /* or NULL */
    enum isa isa;
    enum ctr_on_error on_error;
    size_t max_line_nbytes, line_nbytes;
    size_t block_nbytes, max_block_lines; /* the size of a chunk's input; 0 lines is any number */
    bool keeps_validity;                  /* the chunks' bitmaps of nulls, after the program */
    bool is_fitting;        /* so only the columns with `unfitted` need their final values */
    bool needs_only_header; /* so a scan may end once the cache has it */
    const char *temp_dir;
    bool prunes;             /* input that cannot pass --where need not be read */
    bool locates_rows;       /* in each chunk's `row_offsets` */
    bool takes_single_lines; /* a slice may start at any line, so no record may span two */
    bool has_small_batches;  /* so whoever writes to a pipe may be waiting for their answer */

    /* For requests. No fault stops the parser; and this, if set, runs in place of the program. */
    bool rows_fail_alone;
    enum ctr_status (*run_program)(struct parser *parser, struct ctr_error *error);
};

/* What several segments read: an open file, or a large block. The last to let go frees it. */
struct shared_input {
    atomic_size_t nrefs;
    struct byte_reader *byte_reader;
    struct plain_file file;
    bool owns_descriptor; /* of `file`; else the source does */
    struct block block;
};

struct shared_input *shared_input_create(void);         /* with one hold; NULL without memory */
void shared_input_release(struct shared_input *shared); /* takes NULL */

static inline struct shared_input *shared_input_hold(struct shared_input *shared)
{
    atomic_fetch_add(&shared->nrefs, 1);
    return shared;
}

/* The start of a file that a slice passed over: its lines are counted only if a message needs them.
 */
struct uncounted {
    uint64_t start, end; /* as stored; `end` is 0 for none */
};

/* A piece of a file, which one task decodes. It starts zeroed, but for the memory of its buffers.
 */
struct segment {
    const char *file_name;
    size_t file_index;
    const struct header *header;
    struct uncounted uncounted;
    uint64_t nlines_before; /* that come before it, and after the last segment's */
    uint64_t stored_end;    /* how much of the file, as stored, is used up after it */

    /* Where its data is: the source's own affair. */
    struct block block;
    struct shared_input *shared;
    struct hold *hold; /* released with the segment; or NULL */
    struct block_range range;
    uint32_t first_row, nrows;
    bool is_foreign; /* its `nrows` are skipped or another rank's, and are only counted */
    struct buffer parts;
    size_t next_part;
    struct kept_block *to_keep;            /* for decoding to fill; or NULL */
    const struct kept_block *kept_columns; /* in place of the block's text; or NULL */

    /* Set by decoding. */
    bool is_used_up;
    uint64_t decoded_nbytes;
    uint64_t
        unfinished_offset; /* of a record that goes on past it, so the scan must go back; or 0 */
};

/* For a rank, which needs only the count of the other ranks' rows. First come `nforeign` of those,
 * then `batch_size` of its own, and so on in rounds. Zeroed, it takes all rows. */
struct row_turns {
    uint64_t nforeign, batch_size, round_nrows;
    uint64_t nown; /* of the present turn, so far */
};

/* Counts the next run of rows that are all the rank's own, or all foreign, and returns its length,
 * which is at most `nrows`. `turns` may be NULL. */
uint64_t row_turns_take(struct row_turns *turns, uint64_t nrows, bool *is_own);

/* One file while it is cut. */
struct file_scan {
    const struct parse_setup *setup;
    const char *file_name;
    const struct file_range *file_range;
    struct block_reader
        reader; /* its source is open; a scan that takes that over sets it to NULL */
    struct row_turns *turns;
    struct kept_file *kept; /* in place of the reader, for text; or NULL */
    bool may_go_back;       /* so segments may rest on a guess at where a record starts */
    uint64_t resume_offset; /* after going back: an earlier scan's `unfinished_offset`; else 0 */
    void *own;              /* zeroed, and of the source's `scan_nbytes` */
};

struct source_type {
    bool can_pass_over_rows; /* it honours `turns` */
    bool can_seek_rows;      /* and need not read what it passes over, so --skip uses them too */
    bool can_keep_blocks;    /* see kept_blocks.h */

    /* Sets `*nrows` to the rows of a file if it states them, or else leaves it. May be NULL. */
    enum ctr_status (*count_rows)(struct byte_reader *file, uint64_t *nrows,
                                  struct ctr_error *error);

    /* Gives `use_profile` the input's columns, from the file `first`, once the dialect is settled.
     * It gives that reader back with inputs_end_sampling, and may then sample later files.
     * The source of text gets NULL: it opens the files itself, finds the dialect, and hands over to
     * a binary format if it meets one before any row. */
    enum ctr_status (*describe)(struct description *description, struct byte_reader *first,
                                struct ctr_error *error);

    /* Fills in the next segment; CTR_CLOSED at the end of the file. An error names the file. */
    size_t scan_nbytes;
    enum ctr_status (*next_segment)(struct file_scan *scan, struct segment *segment,
                                    struct ctr_error *error);
    void (*end_scan)(struct file_scan *scan);

    /* Decodes the segment's next chunk, and sets `is_used_up` at the last. It calls parser_begin,
     * gives its rows to the builder, and leaves the rest to parser_decode. */
    enum ctr_status (*decode)(struct parser *parser, struct segment *segment,
                              struct ctr_error *error);
    /* For a message about a row of that chunk: sets the parser's line, record and cells. */
    void (*find_row)(struct parser *parser, uint32_t row);
    /* Counts the segment's values, for inference. NULL if its header says all. */
    enum ctr_status (*profile)(const struct parse_setup *setup, struct segment *segment,
                               struct block *scratch, struct profiler *profiler,
                               struct ctr_error *error);

    /* For a source that is made of typed/source.h: adds the segment's batches. An error does not
     * name the file. After bad data, the batches that were added are still used. */
    enum ctr_status (*load)(struct typed_load *load, struct segment *segment,
                            struct ctr_error *error);
};

/* Finds the format and the dialect, and gives the first rows' profile to `use_profile`. */
CTR_MUST_USE enum ctr_status source_describe(struct description *description,
                                             struct ctr_error *error);

/* Before a binary format's `describe`: holds it against the user's choice, and opens the headers.
 */
CTR_MUST_USE enum ctr_status description_settle_binary(struct description *description,
                                                       const struct input_format *format,
                                                       struct ctr_error *error);

/* For a scan of a file that has a header: takes records off the block, up to and with the header.
 * `*header` stays NULL if it needs another block. An empty block is the end of the file. */
CTR_MUST_USE enum ctr_status file_scan_read_header(const struct file_scan *scan,
                                                   struct block *block,
                                                   struct header_search *search,
                                                   const struct header **header,
                                                   struct ctr_error *error);

#endif
