/* A copy in memory of what was read from a file, to be read once more. It is a list of pieces, so
 * that it never moves what it holds, and shrinks as it is read. */
#ifndef IO_RECORDING_H
#define IO_RECORDING_H

#include "base/span.h"

/* A zeroed one is empty. */
struct recording {
    struct recorded_piece *oldest; /* NULL when empty */
    struct recorded_piece *newest;
};

/* False without memory; it may then have kept some of the bytes. */
bool recording_add(struct recording *recording, struct span bytes);

/* Returns how many bytes it took: at least one, unless the recording is empty. */
size_t recording_take(struct recording *recording, char *out, size_t out_nbytes);

void recording_free(struct recording *recording);

#endif
