/* Allocation: wrappers of malloc, huge pages for hash tables, and arenas. */
#ifndef BASE_MEMORY_H
#define BASE_MEMORY_H

#include <stddef.h>

#include "base/compiler.h"
#include "base/span.h"

/* All return NULL when memory runs out, and never for a size of 0. */
void *memory_zeroed(size_t count, size_t item_nbytes);
void *memory_resize(void *memory, size_t nbytes); /* as realloc */
char *memory_copy_string(struct span text);
void memory_free(void *memory);

#define HUGE_PAGE_NBYTES (2 * MIB)

/* Zeroed memory for a hash table, aligned to a cache line. A large table gets huge pages where the
 * system has them, and freeing unmaps it at once. */
void *memory_pages(size_t nbytes);
void memory_free_pages(void *memory, size_t nbytes);

/* Asks for huge pages, for memory that is about to be written in full. */
void memory_expect_use(void *memory, size_t nbytes);

/* Returns free heap memory to the system, which malloc does not do after many small frees. */
void memory_trim(void);

/* A bump allocator, for small objects that are freed together. A zeroed arena is empty. */
struct arena {
    struct arena_chunk *newest;
    size_t spare_nbytes;
};

void *arena_zeroed(struct arena *arena, size_t count, size_t item_nbytes);
void *arena_copy(struct arena *arena, const void *bytes, size_t nbytes);
char *arena_copy_string(struct arena *arena, struct span text);
void arena_free(struct arena *arena);

/* Forgets the objects, and keeps memory enough for as many again. */
void arena_clear(struct arena *arena);

#endif
