/* One pass over the input: the sequencer's thread collects the feeder's jobs, cuts batches, has the
 * pool pack them, and puts the parcels in the bounded channel that the consumer drains.
 *
 * Only the feeder, the sequencer and the consumer ever wait, each for what lies upstream or for
 * room downstream. A task on the pool waits for nothing, so one worker is enough to finish any
 * pass. */
#ifndef PIPELINE_PASS_H
#define PIPELINE_PASS_H

#include "pipeline/feeder.h"
#include "pipeline/parcel.h"

enum { NCOUNTS = sizeof(struct ctr_reader_counts) / sizeof(uint64_t) };

struct pass {
    struct feeder *feeder;
    struct ctr_pool *thread;
    struct ctr_channel *parcels;
    struct spares spare_fragments, spare_parcels;
    struct packing packing;
    size_t max_parcel_batches;
    struct ctr_future *future;
    atomic_bool is_stopped;
    _Atomic uint64_t counts[NCOUNTS]; /* the ledger's, for other threads */

    /* The sequencer's, until its task has ended. */
    struct sequencer sequencer;
    struct parcel *filling;
    struct buffer unseen; /* of uint32_t: columns that the input has not yet given a value */

    /* The consumer's. */
    struct parcel *current;
    uint64_t nreplays_left;
    bool is_lent;
};

/* Starts from a zeroed pass. Close it whether or not this succeeds. */
CTR_MUST_USE enum ctr_status pass_open(struct pass *pass, struct feeder *feeder,
                                       struct ctr_error *error);

/* Ends the last pass, if there was one, and begins anew. */
CTR_MUST_USE enum ctr_status pass_start(struct pass *pass, enum packing_kind kind,
                                        const struct encoder *encoder, struct tally tally,
                                        bool stops_for_late_field, struct ctr_error *error);

/* The next parcel, packed, and valid until the next call; CTR_CLOSED at the end. */
CTR_MUST_USE enum ctr_status pass_next(struct pass *pass, const struct parcel **parcel,
                                       struct ctr_error *error);

/* From any thread. */
void pass_stop(struct pass *pass);
struct ctr_reader_counts pass_counts(const struct pass *pass);

/* Stops, and waits until nothing uses the plan or the encoder. The ledger stays readable. */
void pass_end(struct pass *pass);
void pass_close(struct pass *pass);

#endif
