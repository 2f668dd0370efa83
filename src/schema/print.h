/* A resolved schema as text that gives the same columns when it is read back. */
#ifndef SCHEMA_PRINT_H
#define SCHEMA_PRINT_H

#include "schema/schema.h"

/* Only the kept columns, with nothing that depends on the sample: for an output's metadata. */
void print_rules(const struct schema *schema, struct buffer *out);

/* --slots may ask for a name that rows of fixed positions cannot have. A schema file may not. */
bool print_leaves_out(const struct schema *schema, const struct schema_column *column);

enum schema_purpose {
    SCHEMA_TO_COMPARE, /* every column of the output */
    SCHEMA_TO_STORE,   /* those that can be read back */
    SCHEMA_TO_SHOW,    /* the same, with comments on mixed content */
};

/* A whole schema file: aligned, with the format and what is skipped. */
void print_schema_file(const struct schema *schema, const struct format_choice *format,
                       enum schema_purpose purpose, struct buffer *out);

#endif
