/* The last step of every slice: if all have ended, the folder gets its manifest and _SUCCESS. */
#ifndef FOLDER_PUBLISH_H
#define FOLDER_PUBLISH_H

#include "folder/site.h"
#include "output/output.h"
#include "pipeline/setup.h"

/* After this slice's record is in place. It leaves a folder that is complete untouched. */
CTR_MUST_USE enum ctr_status publish(const struct site *site, const struct setup *setup,
                                     const struct output_format *format, bool *is_complete,
                                     struct ctr_error *error);

#endif
