/* Allocation: wrappers of malloc, huge pages for hash tables, and arenas. */
#include "base/memory.h"

#include <malloc.h>
#include <stdalign.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/compiler.h"

void *memory_zeroed(size_t count, size_t item_nbytes)
{
    return calloc(MAX(count, 1), MAX(item_nbytes, 1));
}

void *memory_resize(void *memory, size_t nbytes)
{
    return realloc(memory, MAX(nbytes, 1));
}

static char *fill(char *zeroed, struct span text)
{
    if (zeroed && text.nbytes)
        memcpy(zeroed, text.at, text.nbytes);
    return zeroed;
}

char *memory_copy_string(struct span text)
{
    return fill(memory_zeroed(text.nbytes + 1, 1), text);
}

void memory_free(void *memory)
{
    free(memory);
}

#define MIN_MAPPED_NBYTES (256 * KIB)

enum { LINE_NBYTES = 64, MAX_PAGE_NBYTES = 1 << 16 };

/* Aligns to a cache line. The byte before the result stores the padding, for freeing. */
static void *allocate_lines(size_t nbytes)
{
    unsigned char *start = memory_zeroed(nbytes + LINE_NBYTES, 1);
    if (!start)
        return NULL;
    size_t distance = LINE_NBYTES - (uintptr_t)start % LINE_NBYTES;
    start[distance - 1] = (unsigned char)distance;
    return start + distance;
}

void *memory_pages(size_t nbytes)
{
    if (nbytes < MIN_MAPPED_NBYTES)
        return allocate_lines(nbytes);
    /* A huge page must be aligned to its size, so map one more and trim both ends. In unsigned
     * arithmetic, -start % size is the distance up to the next multiple: for a start of 5 MiB, 1
     * MiB. */
    nbytes = ROUND_UP(nbytes, MAX_PAGE_NBYTES);
    char *start = mmap(NULL, nbytes + HUGE_PAGE_NBYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    size_t before = -(uintptr_t)start % HUGE_PAGE_NBYTES;
    if (before)
        munmap(start, before);
    munmap(start + before + nbytes, HUGE_PAGE_NBYTES - before);
    madvise(start + before, nbytes, MADV_HUGEPAGE);
#ifdef MADV_POPULATE_WRITE
    /* A hash table soon touches every page, and one call is cheaper than a fault for each. */
    madvise(start + before, nbytes, MADV_POPULATE_WRITE);
#endif
    return start + before;
}

void memory_expect_use(void *memory, size_t nbytes)
{
    size_t before = -(uintptr_t)memory % HUGE_PAGE_NBYTES;
    if (nbytes >= before + HUGE_PAGE_NBYTES)
        madvise((char *)memory + before, (nbytes - before) & -HUGE_PAGE_NBYTES, MADV_HUGEPAGE);
}

void memory_free_pages(void *memory, size_t nbytes)
{
    unsigned char *lines = memory;
    if (lines && nbytes < MIN_MAPPED_NBYTES)
        memory_free(lines - lines[-1]);
    else if (lines)
        munmap(lines, ROUND_UP(nbytes, MAX_PAGE_NBYTES));
}

void memory_trim(void)
{
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

struct arena_chunk {
    struct arena_chunk *older;
    size_t nbytes;
    alignas(max_align_t) char bytes[];
};

void *arena_zeroed(struct arena *arena, size_t count, size_t item_nbytes)
{
    if (item_nbytes && count > SIZE_MAX / 2 / item_nbytes)
        return NULL;
    size_t nbytes = ROUND_UP(MAX(count * item_nbytes, 1), alignof(max_align_t));
    if (nbytes > arena->spare_nbytes) {
        size_t chunk_nbytes = MAX(nbytes, 8 * KIB);
        struct arena_chunk *chunk = memory_zeroed(1, sizeof *chunk + chunk_nbytes);
        if (!chunk)
            return NULL;
        chunk->older = arena->newest;
        chunk->nbytes = chunk_nbytes;
        arena->newest = chunk;
        arena->spare_nbytes = chunk_nbytes;
    }
    arena->spare_nbytes -= nbytes;
    return arena->newest->bytes + arena->spare_nbytes;
}

void *arena_copy(struct arena *arena, const void *bytes, size_t nbytes)
{
    return fill(arena_zeroed(arena, nbytes, 1), span_at(bytes, nbytes));
}

char *arena_copy_string(struct arena *arena, struct span text)
{
    return fill(arena_zeroed(arena, text.nbytes + 1, 1), text);
}

void arena_free(struct arena *arena)
{
    while (arena->newest) {
        struct arena_chunk *older = arena->newest->older;
        memory_free(arena->newest);
        arena->newest = older;
    }
    arena->spare_nbytes = 0;
}

void arena_clear(struct arena *arena)
{
    struct arena_chunk *newest = arena->newest;
    if (newest && !newest->older) {
        memset(newest->bytes + arena->spare_nbytes, 0, newest->nbytes - arena->spare_nbytes);
        arena->spare_nbytes = newest->nbytes;
    } else if (newest) {
        /* Several chunks become one. If there is no memory for that, the arena is simply empty. */
        size_t nbytes = 0;
        for (const struct arena_chunk *chunk = newest; chunk; chunk = chunk->older)
            nbytes += chunk->nbytes;
        arena_free(arena);
        if (arena_zeroed(arena, nbytes + nbytes / 4, 1))
            arena->spare_nbytes = arena->newest->nbytes;
    }
}
