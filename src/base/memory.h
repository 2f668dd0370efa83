/* Every allocation passes through here, so that a test can make any one of them fail. */
#ifndef BASE_MEMORY_H
#define BASE_MEMORY_H

#include <stddef.h>

#include "base/span.h"

/* All return NULL when memory runs out, and never for a size of 0. */
void *memory_zeroed(size_t count, size_t item_nbytes);
void *memory_resize(void *memory, size_t nbytes); /* NULL starts; a failure keeps the old */
char *memory_copy_string(struct span text);
void memory_free(void *memory);

/* Zeroed, and aligned to a cache line, for a table. A large one is on huge pages where it can be,
 * and is given back to the system at once. */
void *memory_pages(size_t nbytes);
void memory_free_pages(void *memory, size_t nbytes);

/* For memory of which all is about to be written: asks for huge pages. */
void memory_expect_use(void *memory, size_t nbytes);

/* After much was freed in small pieces: gives it back to the system. */
void memory_trim(void);

/* Many small things that are freed together. A zeroed arena is empty. */
struct arena {
    struct arena_chunk *newest;
    size_t spare_nbytes;
};

void *arena_zeroed(struct arena *arena, size_t count, size_t item_nbytes);
void *arena_copy(struct arena *arena, const void *bytes, size_t nbytes);
char *arena_copy_string(struct arena *arena, struct span text);
void arena_free(struct arena *arena);

#endif
