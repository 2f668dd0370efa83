/* One copy of some bytes for all of a user's processes that have made the same ones. It has no
 * name, and the system frees it with its last user, however that one ends. */
#ifndef BASE_SYSTEM_SHARED_MEMORY_H
#define BASE_SYSTEM_SHARED_MEMORY_H

#include "base/span.h"

/* A hash of the bytes, long enough to stand for them. */
struct shared_stamp {
    uint64_t words[4];
};

/* Returns the pieces joined, read-only and aligned to a cache line; or NULL, where the system has
 * no shared memory to give. */
const char *shared_memory_open(const struct span *pieces, size_t npieces,
                               const struct shared_stamp *stamp);
void shared_memory_close(const char *bytes);

#endif
