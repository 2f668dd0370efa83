/* Files in a directory that would repeat rows. Files that the user names one by one are never
 * questioned. */
#ifndef IO_LISTING_REPEATS_H
#define IO_LISTING_REPEATS_H

#include "io/file_list.h"

/* Keeps one name of each file that several links reach: the first with no symbolic link in it, or
 * else the first. So a new link changes neither the order of the files nor their names. */
CTR_MUST_USE enum ctr_status repeats_drop_links(struct file_list *list,
                                                const struct ctr_listener *listener,
                                                struct ctr_error *error);

/* Refuses `x` beside `x.gz` or `x.bak`, which may or may not hold the same rows. */
CTR_MUST_USE enum ctr_status repeats_refuse_copies(const struct file_list *list,
                                                   struct ctr_error *error);

#endif
