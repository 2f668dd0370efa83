/* What converting into one output and into a folder share. */
#ifndef CLI_CONVERT_H
#define CLI_CONVERT_H

#include "cli/run.h"

/* Before the sample: asks for lists of a fixed width, where the format wants them. */
void convert_prepare(struct run *run, const struct output_format *format);

/* Before each pass: warns of what the output will not show, and watches for the report. */
CTR_MUST_USE enum ctr_status convert_announce(struct run *run, const struct output_format *format,
                                              struct ctr_error *error);

/* Takes a run that is open. */
CTR_MUST_USE enum ctr_status convert_into_folder(struct run *run, struct ctr_error *error);

#endif
