/* Reading the names out of a file list, one at a time. */
#ifndef IO_LISTING_NAME_LIST_H
#define IO_LISTING_NAME_LIST_H

#include "base/error.h"
#include "base/span.h"

/* `line` counts from 1; in a NUL-separated list it counts entries. A failure ends the reading. */
typedef enum ctr_status name_visitor(void *context, struct span name, uint64_t line);

/* `path` may be "-", and `list_name` is for messages. */
CTR_MUST_USE enum ctr_status name_list_read(const char *path, const char *list_name,
                                            bool nul_separated, name_visitor *visit, void *context,
                                            struct ctr_error *error);

#define REMEDY_FOR_DATA_AS_LIST "a list holds one path a line; to read a data file, drop the -l"

#endif
