/* The inside of a reader, and what the program does with it beyond the library's interface. */
#ifndef PIPELINE_READER_H
#define PIPELINE_READER_H

#include "pipeline/pass.h"
#include "pipeline/scan.h"

struct ctr_reader {
    struct setup setup;
    struct ctr_pool *pool;
    struct feeder feeder;
    struct pass pass;
    const struct parcel *parcel; /* that ctr_reader_next is dealing out */
    size_t next_batch;
    bool has_scanned_all, has_started;
};

/* The steps of ctr_reader_open. This one checks options and files, and reads no input. */
CTR_MUST_USE enum ctr_status reader_create(const struct ctr_reader_options *options,
                                           struct ctr_reader **reader, struct ctr_error *error);
CTR_MUST_USE enum ctr_status reader_sample(struct ctr_reader *reader, struct ctr_error *error);

/* Fixes the columns from all the input: instead of reader_sample, or after a pass that met a field
 * too late. */
CTR_MUST_USE enum ctr_status
reader_scan(struct ctr_reader *reader, const struct scan_watcher *watcher, struct ctr_error *error);

/* Whether reader_scan can still be followed by a pass. */
bool reader_can_start_over(const struct ctr_reader *reader);

/* Once the pass has ended. */
static inline const struct ledger *reader_ledger(const struct ctr_reader *reader)
{
    return &reader->pass.sequencer.ledger;
}

#endif
