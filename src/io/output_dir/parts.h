/* One pass's parts: which are kept from before, and writing the others from the writer's thread. */
#ifndef IO_OUTPUT_DIR_PARTS_H
#define IO_OUTPUT_DIR_PARTS_H

#include "engine/engine.h"
#include "io/output_dir/claim.h"
#include "io/output_dir/journal.h"
#include "io/output_dir/names.h"

/* Refuses a path that the run reads, or writes for another purpose. */
struct path_guard {
    enum ctr_status (*check)(void *context, const char *path, struct ctr_error *error);
    void *context;
};

/* Set the first group, and zero the rest. */
struct parts {
    const struct site *site;
    const struct part_names *names;
    struct journal *journal;
    struct claim *claim;
    struct write_lanes *lanes;
    struct path_guard guard;
    struct output_options options;
    bool is_sliced;
    bool omits_empty;

    /* Fixed by parts_attach, since the sequencer's thread reads them. */
    struct name_table kept_paths;
    bool *is_input_kept;
    struct ctr_reader_counts kept_counts; /* of the inputs that are not read */

    struct name_table routes;
    struct buffer states; /* of struct part, as `routes` numbers them */
    struct buffer entries;
    struct path work_dir;
    size_t nkept_files;
};

/* Refuses a file that has the name of a future part, unless the journal lists it. */
CTR_MUST_USE enum ctr_status parts_check_names(struct parts *parts, struct ctr_error *error);

/* Refuses more parts at once than files may be open. */
CTR_MUST_USE enum ctr_status parts_check_count(const struct partitioning *partitioning,
                                               size_t nfiles_each, struct ctr_error *error);

/* Makes the pass skip the parts, and with `may_pass_inputs` the inputs, that the journal shows as
 * finished. */
CTR_MUST_USE enum ctr_status parts_attach(struct parts *parts, struct pass_spec *spec,
                                          bool may_pass_inputs, struct ctr_error *error);

CTR_MUST_USE enum ctr_status parts_write(struct parts *parts, const struct encode_task *task,
                                         struct ctr_error *error);

/* After the pass: appends a struct output_entry for each file, by split and then by part. */
CTR_MUST_USE enum ctr_status parts_list(struct parts *parts, struct buffer *outputs,
                                        struct ctr_error *error);

/* Discards the unfinished parts, and zeroes `parts`. */
void parts_free(struct parts *parts);

#endif
