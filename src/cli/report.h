/* What a finished run says of itself: the JSON of --report, and the summary on stderr. */
#ifndef CLI_REPORT_H
#define CLI_REPORT_H

#include "cli/run.h"

/* Before each pass that is to be reported: with --report, counts the columns' shares by the
 * writer's tally. Unwatch when the report is written, or the run has failed. */
CTR_MUST_USE enum ctr_status report_watch(struct run *run, struct ctr_error *error);
void report_unwatch(struct run *run);

/* Does nothing without --report. With no `output`, good rows count as left out. */
CTR_MUST_USE enum ctr_status report_write(const struct run *run, const struct output *output,
                                          struct ctr_error *error);

/* `outputs` is of struct output_entry, with paths from the folder. */
CTR_MUST_USE enum ctr_status report_write_folder(const struct run *run,
                                                 const struct ctr_reader_counts *counts,
                                                 const struct buffer *outputs,
                                                 struct ctr_error *error);

void report_summary(const struct run *run);

/* With other counts than the last pass's, and what to say of the files written, or NULL. */
void report_summary_of(const struct run *run, const struct ctr_reader_counts *totals,
                       const char *files);

#endif
