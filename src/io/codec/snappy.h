/* Snappy's raw blocks, as in a Parquet page. A build without the library lacks these. */
#ifndef IO_CODEC_SNAPPY_H
#define IO_CODEC_SNAPPY_H

#include "base/buffer.h"

/* `*is_sound` says whether the block made exactly `nbytes`. */
CTR_MUST_USE enum ctr_status snappy_inflate(struct span packed, char *out, size_t nbytes,
                                            bool *is_sound, struct ctr_error *error);
CTR_MUST_USE enum ctr_status snappy_append(struct buffer *out, struct span plain,
                                           struct ctr_error *error);

#endif
