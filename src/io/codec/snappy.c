/* Snappy is loaded at its first use. It brings the C++ library, which would take a fifth of the
 * time of a short run. */
#include "io/codec/snappy.h"

#ifdef HAVE_SNAPPY
#include <snappy-c.h>

#include "base/system/library.h"

#define FUNCTIONS(F) F(snappy_uncompress) F(snappy_compress) F(snappy_max_compressed_length)
LAZY_LIBRARY(libsnappy, FUNCTIONS, "libsnappy.so.1", "libsnappy1v5")

enum ctr_status snappy_inflate(struct span packed, char *out, size_t nbytes, bool *is_sound,
                               struct ctr_error *error)
{
    size_t made = nbytes;
    TRY(load_libsnappy(error));
    *is_sound = libsnappy.snappy_uncompress(packed.at, packed.nbytes, out, &made) == SNAPPY_OK &&
                made == nbytes;
    return CTR_OK;
}

enum ctr_status snappy_append(struct buffer *out, struct span plain, struct ctr_error *error)
{
    TRY(load_libsnappy(error));
    size_t nbytes = libsnappy.snappy_max_compressed_length(plain.nbytes);
    char *room = buffer_reserve(out, nbytes);
    if (!room || libsnappy.snappy_compress(plain.at, plain.nbytes, room, &nbytes) != SNAPPY_OK)
        return FAIL_NO_MEMORY(error);
    out->nbytes += nbytes;
    return CTR_OK;
}
#endif
