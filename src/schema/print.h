/* A resolved schema as text that gives the same columns when it is read back. */
#ifndef SCHEMA_PRINT_H
#define SCHEMA_PRINT_H

#include "schema/schema.h"

/* Only the kept columns, with nothing that depends on the sample: for an output's metadata. */
void print_rules(const struct schema *schema, struct buffer *out);

/* A whole schema file: aligned, with the format, what is skipped, and comments on mixed content. */
void print_schema_file(const struct schema *schema, const struct format_choice *format,
                       bool has_comments, struct buffer *out);

#endif
