/* Refusing the tables of Iceberg, Delta Lake and Hudi. They look like directories of Parquet, but
 * keep files of deleted and replaced rows, which only their metadata tells from the live ones. */
#ifndef IO_LISTING_LAKE_TABLE_H
#define IO_LISTING_LAKE_TABLE_H

#include "base/error.h"
#include "base/span.h"

/* Fails if the entry `name` shows that `dir` is a table. */
CTR_MUST_USE enum ctr_status lake_table_check_entry(const char *dir, struct span name,
                                                    struct ctr_error *error);

/* Fails if `dir` is a table's data directory, or one of its partitions. */
CTR_MUST_USE enum ctr_status lake_table_check_above(const char *dir, struct ctr_error *error);

/* Fails if a member's `name` shows a table that lies in or around the archive's directory `inner`.
 */
CTR_MUST_USE enum ctr_status lake_table_check_member(const char *archive, struct span name,
                                                     struct span inner, struct ctr_error *error);

#endif
