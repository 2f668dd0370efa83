/* A run's files, and opening them. What the sample read from a pipe is kept for the first pass,
 * and a pipe can be copied for later ones. */
#ifndef IO_INPUTS_H
#define IO_INPUTS_H

#include "base/system/read.h"
#include "ctrbatch/reader.h"
#include "io/archive/members.h"
#include "io/byte_reader.h"

struct inputs {
    struct file_list list;
    struct archives archives;
    struct byte_reader_options byte_reader_options;
    struct executor executor;
    struct wakeup wakeup;
    struct kept_reader *kept; /* one for each file; NULL unless the sample has kept any */
    struct kept_reader *last_kept;
    struct input_copy *copies; /* one for each file, after inputs_copy_pipes; else NULL */
    bool has_begun;            /* a pass has been started */
};

/* Open `wakeup` first, and fill `list` if the inputs are in memory. `pool` decompresses BGZF in
 * parallel. Free the inputs even after a failure. */
CTR_MUST_USE enum ctr_status
inputs_open(struct inputs *inputs, const struct ctr_reader_options *options, struct ctr_pool *pool,
            const struct input_format *(*find_binary_format)(struct span head),
            struct ctr_error *error);

bool inputs_can_be_read_again(const struct inputs *inputs);

/* Between the sample and a pass that another will follow: copies each pipe whole. */
CTR_MUST_USE enum ctr_status inputs_copy_pipes(struct inputs *inputs, const char *temp_dir,
                                               struct ctr_error *error);

/* Whether the input can be read again, itself or from those copies. */
bool inputs_can_start_over(const struct inputs *inputs);

CTR_MUST_USE enum ctr_status inputs_fail_no_rows(const struct inputs *inputs,
                                                 struct ctr_error *error);

/* For the sample, in the order of the files. Give the byte reader back with inputs_end_sampling. */
CTR_MUST_USE enum ctr_status inputs_open_for_sample(struct inputs *inputs, size_t index,
                                                    struct byte_reader **byte_reader,
                                                    struct ctr_error *error);
void inputs_end_sampling(struct inputs *inputs, struct byte_reader *byte_reader);

/* For a pass; several threads may open different files. The caller closes the byte reader. */
CTR_MUST_USE enum ctr_status inputs_open_file(struct inputs *inputs, size_t index,
                                              struct byte_reader **byte_reader,
                                              struct ctr_error *error);

/* From any thread: ends every wait for input, until the next pass begins. */
void inputs_cancel(const struct inputs *inputs);
CTR_MUST_USE enum ctr_status inputs_begin_pass(struct inputs *inputs, struct ctr_error *error);

void inputs_free(struct inputs *inputs);

#endif
