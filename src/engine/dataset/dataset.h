/* The dataset is all that is settled before a pass: the files, their format, the columns and the
 * plan that makes them. A pass cannot change it. Only the engine gives it new columns, and only
 * between passes. */
#ifndef ENGINE_DATASET_DATASET_H
#define ENGINE_DATASET_DATASET_H

#include "engine/dataset/request.h"
#include "format/source_type.h"
#include "schema/print.h"

/* Set `inputs` and `headers`, which must outlive it, and zero the rest. */
struct dataset {
    /* These three do change during a pass, as it opens files and meets new headers. Each is safe
     * to use from several threads. */
    struct inputs *inputs;
    struct header_cache *headers;
    struct kept_blocks *kept; /* may be NULL */

    struct ctr_reader_options options; /* with the defaults filled in */
    struct request request;
    struct dialect dialect;
    struct format_choice recorded_choice; /* for a schema file */
    struct profile profile;
    struct schema schema;
    struct plan plan;
    size_t line_nbytes; /* on average in the sample */
    bool allows_no_rows, has_given_memory, needs_only_dialect, has_plan;
    bool has_no_input;  /* it is opened only for the columns of its schema */
    bool has_side_rows; /* the side tables have been loaded for this plan */
};

/* Checks options, and copies them with the defaults filled in. */
CTR_MUST_USE enum ctr_status dataset_complete_options(struct ctr_reader_options *own,
                                                      const struct ctr_reader_options *options,
                                                      struct ctr_error *error);

/* Reads the options; `events` may be NULL. Free the dataset whether or not any of these succeeds.
 */
CTR_MUST_USE enum ctr_status dataset_read_options(struct dataset *dataset,
                                                  const struct ctr_reader_options *options,
                                                  const struct event_options *events,
                                                  struct ctr_error *error);

/* Once the inputs are open: samples them for the dialect and, unless `needs` is NULL, the columns.
 */
CTR_MUST_USE enum ctr_status dataset_sample(struct dataset *dataset, struct ctr_pool *pool,
                                            const struct column_needs *needs,
                                            struct ctr_error *error);

/* Infers the columns again from a profile, which it takes over. */
CTR_MUST_USE enum ctr_status dataset_use_profile(struct dataset *dataset, struct profile *profile,
                                                 struct ctr_error *error);

/* Compiles the same columns again with fitted vocabularies and constants, which it takes over. */
CTR_MUST_USE enum ctr_status dataset_use_fit(struct dataset *dataset, struct fitted *fitted,
                                             struct ctr_error *error);

/* Appends a schema file that gives the same columns. */
void dataset_print_schema(const struct dataset *dataset, enum schema_purpose purpose,
                          struct buffer *out);

/* Warns of inferred columns that will convert, but probably not as the user means. */
void dataset_warn(const struct dataset *dataset);

/* About what a row takes in memory, with its histories. */
static inline size_t dataset_row_nbytes(const struct dataset *dataset)
{
    return MAX(dataset->line_nbytes, dataset->plan.row_nbytes) + dataset->plan.history_nbytes;
}

/* What a source needs to scan and decode the dataset. The pass then sets its own flags in it. */
struct parse_setup dataset_for_parsing(const struct dataset *dataset);
void dataset_free(struct dataset *dataset);

#endif
