/* The options that change a folder's bytes, for its fingerprint. A new such option belongs here. */
#ifndef FOLDER_OPTIONS_TEXT_H
#define FOLDER_OPTIONS_TEXT_H

#include "output/output.h"
#include "pipeline/setup.h"

/* As the members of a JSON object: each option's name, and its value as a user would type it. */
void options_text_append(struct buffer *json, const struct setup *setup,
                         const struct output_format *format, const struct output_options *output);

#endif
