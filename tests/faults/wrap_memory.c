/* Allocations, mappings and threads: each can fail, and those that are held are counted. zlib and
 * zstd are given this allocator too. ISA-L allocates nothing. Snappy cannot be given one. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <zlib.h>

#ifdef HAVE_ZSTD
#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>
#endif

#include "fault.h"
#include "wrap.h"

static void *count(void *memory)
{
    if (account && memory)
        account->nallocations++;
    return memory;
}

WRAP(void *, malloc, size_t nbytes)
{
    return fault_strikes(CALL_ALLOCATE) ? NULL : count(REAL(malloc)(nbytes));
}

WRAP(void *, calloc, size_t nitems, size_t item_nbytes)
{
    return fault_strikes(CALL_ALLOCATE) ? NULL : count(REAL(calloc)(nitems, item_nbytes));
}

WRAP(void *, realloc, void *old, size_t nbytes)
{
    if (fault_strikes(CALL_ALLOCATE))
        return NULL;
    return old ? REAL(realloc)(old, nbytes) : count(REAL(realloc)(NULL, nbytes));
}

WRAP(void, free, void *memory)
{
    if (account && memory)
        account->nallocations--;
    REAL(free)(memory);
}

WRAP(void *, mmap64, void *place, size_t nbytes, int protection, int flags, int fd, off_t offset)
{
    if (fault_strikes(CALL_MAP))
        return MAP_FAILED;
    void *memory = REAL(mmap64)(place, nbytes, protection, flags, fd, offset);
    if (account && memory != MAP_FAILED)
        account->mapped_nbytes += (long)nbytes;
    return memory;
}

WRAP(int, munmap, void *memory, size_t nbytes)
{
    if (account)
        account->mapped_nbytes -= (long)nbytes;
    return REAL(munmap)(memory, nbytes);
}

WRAP(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
     void *argument)
{
    int code = fault_strikes(CALL_THREAD) ? errno
                                          : REAL(pthread_create)(thread, attributes, run, argument);
    if (account && !code)
        account->nthreads++;
    return code;
}

WRAP(int, pthread_join, pthread_t thread, void **result)
{
    if (account)
        account->nthreads--;
    return REAL(pthread_join)(thread, result);
}

static void *allocate_for_library(void *context, size_t nbytes)
{
    (void)context;
    return __wrap_malloc(nbytes);
}

static void free_for_library(void *context, void *memory)
{
    (void)context;
    __wrap_free(memory);
}

static void *allocate_for_zlib(void *context, unsigned nitems, unsigned item_nbytes)
{
    return allocate_for_library(context, (size_t)nitems * item_nbytes);
}

static z_stream *lend_allocator(z_stream *stream)
{
    stream->zalloc = allocate_for_zlib;
    stream->zfree = free_for_library;
    return stream;
}

WRAP(int, inflateInit2_, z_stream *stream, int bits, const char *version, int nbytes)
{
    return REAL(inflateInit2_)(lend_allocator(stream), bits, version, nbytes);
}

WRAP(int, deflateInit2_, z_stream *stream, int level, int method, int bits, int memory_level,
     int strategy, const char *version, int nbytes)
{
    return REAL(deflateInit2_)(lend_allocator(stream), level, method, bits, memory_level, strategy,
                               version, nbytes);
}

#ifdef HAVE_ZSTD
static const ZSTD_customMem zstd_allocator = {allocate_for_library, free_for_library, NULL};

WRAP(ZSTD_CCtx *, ZSTD_createCCtx, void)
{
    return ZSTD_createCCtx_advanced(zstd_allocator);
}

WRAP(ZSTD_DCtx *, ZSTD_createDCtx, void)
{
    return ZSTD_createDCtx_advanced(zstd_allocator);
}
#endif
