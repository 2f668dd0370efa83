/* The JSON of --report and of _manifest.json. It holds nothing that varies between runs, such as
 * times, so that both can be compared. */
#ifndef IO_OUTPUT_DIR_MANIFEST_H
#define IO_OUTPUT_DIR_MANIFEST_H

#include "base/text/json.h"
#include "base/text/json_read.h"
#include "engine/consumers/rates.h"
#include "io/listing/written_dir.h"

/* One file. The files of an npy part each have the part's rows. */
struct output_entry {
    const char *path;
    const char *split; /* or NULL */
    uint64_t nrows, nbatches, nbytes;
};

struct manifest {
    const char *format;
    const char *output_format; /* NULL for a report */
    uint64_t nslices;
    bool keeps_fit;
    struct ctr_reader_counts counts;
    struct span columns; /* as manifest_append_columns gives them */
    const struct file_list *inputs;
    const struct output_entry *outputs;
    size_t noutputs;
    const char *dir; /* goes before each output's path; or NULL */
};

void manifest_append(struct buffer *out, const struct manifest *manifest);

/* Pieces of a manifest that journals use too. `rates` may be NULL. */
void manifest_append_columns(struct buffer *out, const struct table *table,
                             const struct missing_rates *rates);
void manifest_put_output(struct json_writer *json, const struct output_entry *entry);
void manifest_put_counts(struct json_writer *json, const struct ctr_reader_counts *counts,
                         bool starts_lines);

/* The entry points into `object`. A path that no part could have is bad data. */
CTR_MUST_USE enum ctr_status manifest_read_output(const struct json *object,
                                                  struct output_entry *entry,
                                                  struct ctr_error *error);
CTR_MUST_USE enum ctr_status manifest_read_counts(const struct json *object,
                                                  struct ctr_reader_counts *counts,
                                                  struct ctr_error *error);

/* Adds only the counts that a manifest holds. */
void manifest_add_counts(struct ctr_reader_counts *sum, const struct ctr_reader_counts *counts);

/* Adds the file's path, and a remedy if there is none, to an error from parsing it. */
enum ctr_status manifest_blame(const char *path, struct ctr_error *error);

#endif
