/* What all typed sources share. Such a source only has to load a segment's arrays; describing,
 * profiling and decoding are then the same for each. */
#ifndef FORMAT_TYPED_SOURCE_H
#define FORMAT_TYPED_SOURCE_H

#include "format/decode/profiler.h"
#include "format/typed/decompress.h"
#include "format/typed/header.h"
#include "format/typed/take.h"

/* One segment while it is loaded. */
struct typed_load {
    const struct typed_header *header;
    const bool *is_wanted;  /* for each of its fields */
    struct parser *scratch; /* for parser_room, and its block */
    uint64_t spare_nbytes;  /* the memory that the segment may still demand */
    struct decompressor decompressor;
    struct arena arena;
    struct buffer batches; /* of struct typed_batch */
    uint32_t nrows;
    uint64_t offset; /* in the file, that the batches' positions count from */

    /* If the loader sets it, this is called once the arrays have been used. */
    void (*release)(struct typed_load *load);
    struct buffer own;
};

void typed_load_begin(struct typed_load *load, const struct header *header, struct parser *scratch);
void typed_load_end(struct typed_load *load);

/* Stored bytes earn memory, and whatever a file claims spends it. So a few bytes can never ask for
 * much, however they are compressed or encoded. */
void typed_earn(struct typed_load *load, uint64_t stored_nbytes);
CTR_MUST_USE enum ctr_status typed_spend(struct typed_load *load, uint64_t count,
                                         size_t item_nbytes, struct ctr_error *error);

/* A value of a list in its column, in the room that the column outgrew, and while it is staged. */
enum { LIST_VALUE_NBYTES = 32 };

/* Gives the batch room for its fields. Once they are loaded, add it. */
CTR_MUST_USE enum ctr_status typed_begin_batch(struct typed_load *load, struct typed_batch *batch,
                                               struct ctr_error *error);
CTR_MUST_USE enum ctr_status
typed_add_batch(struct typed_load *load, const struct typed_batch *batch, struct ctr_error *error);

/* Whether the plan reads that field. */
bool typed_is_read(const struct plan *plan, struct span name);

/* These are the members of a struct source_type. */
CTR_MUST_USE enum ctr_status typed_decode(struct parser *parser, struct segment *segment,
                                          struct ctr_error *error);
CTR_MUST_USE enum ctr_status typed_profile(const struct parse_setup *setup, struct segment *segment,
                                           struct block *scratch, struct profiler *profiler,
                                           struct ctr_error *error);
CTR_MUST_USE enum ctr_status typed_describe(struct description *description,
                                            struct byte_reader *first, struct ctr_error *error);

/* For typed_describe: as typed_profile, for the fields that `description` needs, and until the
 * profile has `max_rows`. */
CTR_MUST_USE enum ctr_status typed_sample(const struct source_type *source,
                                          const struct description *description,
                                          struct segment *segment, uint64_t max_rows,
                                          struct profiler *profiler, struct ctr_error *error);

/* Gives the segment some of the next `nrows` rows: ones to decode, or ones to pass over. */
void typed_cut(struct file_scan *scan, uint64_t nrows, uint32_t max_decoded_nrows,
               struct segment *segment);

/* Opens a plain file again for the workers, since the scanner closes its own descriptor while they
 * may still read. */
CTR_MUST_USE enum ctr_status typed_share_file(struct plain_file plain, struct shared_input **shared,
                                              struct ctr_error *error);

#endif
