/* Checks an input directory that ctrbatch wrote against its manifest. Each part is a valid file by
 * itself, so nothing else would show that one is missing. */
#ifndef IO_LISTING_WRITTEN_DIR_H
#define IO_LISTING_WRITTEN_DIR_H

#include "base/text/json_read.h"
#include "io/file_list.h"

#define MANIFEST_NAME "_manifest.json"
#define SUCCESS_NAME "_SUCCESS"
#define STATE_DIR ".ctrbatch"

enum { MANIFEST_VERSION = 1 };

/* Refuses a version, in the member `name`, that is missing or newer than this program's. */
CTR_MUST_USE enum ctr_status manifest_check_version(const struct json *object, const char *name,
                                                    struct ctr_error *error);

/* Refuses a part that is missing or has another size, and a file of `list` that lies among the
 * parts but is not one. Warns if the directory is unfinished, and notes the rows of the list's
 * parts. `path` may be an output directory or a split of one; any other directory passes, as does
 * the list's `output_path`. */
CTR_MUST_USE enum ctr_status written_dir_check(const char *path, const struct file_list *list,
                                               const struct ctr_listener *listener,
                                               struct ctr_error *error);

#endif
