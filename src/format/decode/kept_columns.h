/* A block's columns as they were decoded, before the program, in as few bytes as their values need.
 * They take less memory than the text, and spare parsing it again. */
#ifndef FORMAT_DECODE_KEPT_COLUMNS_H
#define FORMAT_DECODE_KEPT_COLUMNS_H

#include "format/decode/parser.h"
#include "format/kept_blocks.h"

/* Once a block is decoded. It leaves `has_columns` false where the text must be kept instead. */
void kept_columns_store(struct parser *parser, struct kept_block *block);

/* In place of decoding, with the plan that the fit has completed. */
CTR_MUST_USE enum ctr_status
kept_columns_load(struct parser *parser, const struct kept_block *block, struct ctr_error *error);

#endif
