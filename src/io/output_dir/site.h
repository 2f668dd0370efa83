/* The layout of an output directory (a "site"), and simple file operations in it. */
#ifndef IO_OUTPUT_DIR_SITE_H
#define IO_OUTPUT_DIR_SITE_H

#include <limits.h>

#include "base/name_table.h"
#include "io/listing/written_dir.h"
#include "io/output_dir/digest.h"

#define FITTED_DIR "_fitted"
#define JOB_NAME STATE_DIR "/job.json"
#define WORK_PREFIX "work-"
#define LOCK_NAME STATE_DIR "/" WORK_PREFIX "lock"
#define RECORD_PREFIX "slice-"
#define RECORD_SUFFIX ".record" /* not .jsonl, which a reader's glob would take for a part */

/* If the directory's path is at most MAX_DIR_NBYTES, every path in it fits a `struct path`. */
enum { MAX_INNER_NBYTES = 640, MAX_DIR_NBYTES = PATH_MAX - MAX_INNER_NBYTES - 1 };

struct path {
    char text[PATH_MAX];
};

struct site {
    const char *dir; /* ends in a slash */
    uint64_t slice;  /* 0 without --slice */
    bool is_durable;
    struct digest job; /* the id of the job that the directory holds, once that is known */
};

PRINTF_LIKE(2) struct path site_path(const struct site *site, const char *format, ...);

/* A slice's directory for journals and temporary files, and the record that it leaves at its
 * end. */
struct path site_work_dir(const struct site *site, uint64_t slice);
struct path site_record(const struct site *site, uint64_t slice);

/* A link is not followed, even if the path ends in a slash. Only an outage is an error. */
enum site_thing { SITE_NOTHING, SITE_FILE, SITE_DIR, SITE_OTHER };
CTR_MUST_USE enum ctr_status site_look(const char *path, enum site_thing *thing,
                                       struct ctr_error *error);

/* As site_look, but a failure gives SITE_NOTHING. For cleanup, where that does no harm. */
enum site_thing site_glance(const char *path);
CTR_MUST_USE enum ctr_status site_make_own_dir(const char *path, struct ctr_error *error);
CTR_MUST_USE enum ctr_status site_make_work_dir(const struct site *site, struct ctr_error *error);

enum ctr_status site_refuse_non_dir(const char *path, struct ctr_error *error);

/* Refuses a file that is in the way, and that no journal or manifest lists. */
enum ctr_status site_refuse_foreign(const char *path, struct ctr_error *error);

/* Sets `names` to those in a directory, each with its NUL. One that is not there has none. */
CTR_MUST_USE enum ctr_status site_list(const char *path, struct buffer *names,
                                       struct ctr_error *error);
bool site_next_name(struct span *rest, struct span *name);

/* Adds each slice that has a work directory or a record to a set, whose keys are their 8 bytes. */
CTR_MUST_USE enum ctr_status site_list_slices(const struct site *site, struct name_table *slices,
                                              struct ctr_error *error);

/* Sets `text`. Another process may remove the file at any moment, which is no failure. */
CTR_MUST_USE enum ctr_status site_read(const char *path, struct buffer *text, bool *exists,
                                       struct ctr_error *error);

/* Atomically, by way of the work directory. With `replaces`, a file that already holds this text is
 * left untouched. */
CTR_MUST_USE enum ctr_status site_write(const struct site *site, const char *path,
                                        const struct buffer *text, bool replaces,
                                        struct ctr_error *error);

/* Removes a file or a link, never its target. A missing file is no failure. */
CTR_MUST_USE enum ctr_status site_remove(const char *path, struct ctr_error *error);

/* Syncs a directory, named from the site's, if the site is durable and it exists. */
CTR_MUST_USE enum ctr_status site_sync(const struct site *site, const char *name,
                                       struct ctr_error *error);

/* Whether a failure is what a process sees when another has removed its work directory. */
bool site_was_swept(const struct ctr_error *error);

#endif
