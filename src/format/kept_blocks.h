/* What a fit on the way keeps of compressed text, so that the conversion need not decompress it
 * again. Each block stays in memory as its decoded columns (see decode/kept_columns.h), or else as
 * its text. It is freed as the next pass reads it. */
#ifndef FORMAT_KEPT_BLOCKS_H
#define FORMAT_KEPT_BLOCKS_H

#include "format/source_type.h"

/* Zeroed, it keeps nothing. */
struct kept_blocks {
    struct kept_file *files;
    size_t nfiles;
    atomic_size_t room_nbytes; /* that are still free */
    bool is_keeping;
    bool needs_text; /* for the next pass, so no columns are kept */
};

struct kept_block {
    struct hold hold;
    struct kept_block *next;
    struct kept_file *file;
    const struct header *header;
    uint64_t offset, text_nbytes, nlines_before, stored_end;

    /* Set by the worker that decodes it. */
    struct hold *piece; /* of the memory that `bytes` is in; NULL if there was no room */
    char *bytes;
    bool has_columns;
};

/* ---- Between passes ---- */

CTR_MUST_USE enum ctr_status kept_blocks_begin(struct kept_blocks *kept, size_t nfiles,
                                               size_t memory_nbytes, bool needs_text,
                                               struct ctr_error *error);
/* Drops the files that did not fit, and keeps no more. */
void kept_blocks_stop(struct kept_blocks *kept);
/* Drops all files, as when the columns change. */
void kept_blocks_clear(struct kept_blocks *kept);
void kept_blocks_free(struct kept_blocks *kept);

/* ---- On the thread that scans the file. `kept` may be NULL. ---- */

/* NULL if it is not to be kept, as when it is sure to outgrow the room. */
struct kept_file *kept_file_begin(struct kept_blocks *kept, size_t index, uint64_t stored_nbytes);
/* For each segment, before it is decoded; and after the last. */
CTR_MUST_USE enum ctr_status kept_file_add(struct kept_file *file, struct segment *segment,
                                           struct ctr_error *error);
void kept_file_end(struct kept_file *file);

/* In a later pass: the file, if it was kept whole and has not been read since; else NULL. */
struct kept_file *kept_file_take(struct kept_blocks *kept, size_t index);
/* Makes a segment of its next block; false at its end. */
bool kept_file_next(struct kept_file *file, struct segment *segment);
/* Frees the blocks that are left, as when a pass ends early. */
void kept_file_drop(struct kept_file *file);

/* ---- On a worker ---- */

bool kept_block_needs_text(const struct kept_block *block);
/* Gives the block zeroed `bytes`, aligned to 8, in place of any before. NULL without room. */
char *kept_block_make_room(struct kept_block *block, size_t nbytes);
void kept_block_keep_text(struct kept_block *block, struct span text);

#endif
