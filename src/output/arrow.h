/* What an encoder of the format `arrow` has planned, for reading its messages in memory. */
#ifndef OUTPUT_ARROW_H
#define OUTPUT_ARROW_H

#include "output/arrow_metadata.h"
#include "output/output.h"

const struct arrow_layout *arrow_encoder_layout(const struct encoder *encoder);
const struct arrow_template *arrow_encoder_template(const struct encoder *encoder);

#endif
