/* The calls into the compression libraries. Deflate always comes from zlib, even where ISA-L is
 * present, because ISA-L's output depends on the CPU. */
#include "format/encode/compressor.h"

#define ZLIB_CONST
#include <zlib.h>
#ifdef HAVE_ZSTD
#include <zstd.h>
#endif

#include "base/memory.h"
#include "io/codec/snappy.h"

/* Pages of bit-packed indices hold few matches for a higher level to find. */
enum { ZSTD_LEVEL = 1, PAGE_DEFLATE_LEVEL = 1, STREAM_DEFLATE_LEVEL = 2 };

static const bool is_built[CODEC_SNAPPY + 1] = {
    [CODEC_DEFAULT] = true, [CODEC_NONE] = true, [CODEC_GZIP] = true,
#ifdef HAVE_ZSTD
    [CODEC_ZSTD] = true,
#endif
#ifdef HAVE_SNAPPY
    [CODEC_SNAPPY] = true,
#endif
};

bool compressor_has_codec(enum output_codec codec)
{
    return is_built[codec];
}

static void *allocate_for_zlib(void *context, unsigned count, unsigned item_nbytes)
{
    (void)context;
    return memory_zeroed(count, item_nbytes);
}

static void free_for_zlib(void *context, void *memory)
{
    (void)context;
    memory_free(memory);
}

static z_stream *create_deflater(bool is_page)
{
    enum { WITH_GZIP_WRAPPER = MAX_WBITS + 16, RAW = -MAX_WBITS, MEMORY_LEVEL = 8 };
    z_stream *deflater = memory_zeroed(1, sizeof *deflater);
    if (!deflater)
        return NULL;
    *deflater = (z_stream){.zalloc = allocate_for_zlib, .zfree = free_for_zlib};
    if (deflateInit2(deflater, is_page ? PAGE_DEFLATE_LEVEL : STREAM_DEFLATE_LEVEL, Z_DEFLATED,
                     is_page ? WITH_GZIP_WRAPPER : RAW, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK)
        return deflater;
    memory_free(deflater);
    return NULL;
}

/* A page is a complete gzip member. A piece of a stream ends in a sync flush, which stops on a byte
 * boundary and marks no block as the last, so any other piece can follow it. */
static enum ctr_status add_deflate(struct compressor *compressor, struct span plain, bool is_page,
                                   struct buffer *out, struct ctr_error *error)
{
    enum { FLUSH_NBYTES = 16 };
    if (!compressor->deflater && !(compressor->deflater = create_deflater(is_page)))
        return FAIL_NO_MEMORY(error);
    z_stream *deflater = compressor->deflater;
    deflateReset(deflater);
    size_t room_nbytes = deflateBound(deflater, plain.nbytes) + FLUSH_NBYTES;
    deflater->next_in = (const Bytef *)plain.at;
    deflater->avail_in = (uInt)plain.nbytes;
    deflater->next_out = buffer_reserve(out, room_nbytes);
    deflater->avail_out = (uInt)room_nbytes;
    if (!deflater->next_out)
        return FAIL_NO_MEMORY(error);
    int result = deflate(deflater, is_page ? Z_FINISH : Z_SYNC_FLUSH);
    if (result != (is_page ? Z_STREAM_END : Z_OK) || !deflater->avail_out)
        return FAIL(error, CTR_SYSTEM, "zlib could not compress the output");
    out->nbytes += room_nbytes - deflater->avail_out;
    return CTR_OK;
}

#ifdef HAVE_ZSTD
/* A `hash_nbits` of 0 is the level's default. */
static enum ctr_status add_zstd(struct compressor *compressor, struct span plain, int hash_nbits,
                                bool has_checksum, struct buffer *out, struct ctr_error *error)
{
    if (!compressor->zstd)
        compressor->zstd = ZSTD_createCCtx();
    size_t room_nbytes = ZSTD_compressBound(plain.nbytes);
    char *room = buffer_reserve(out, room_nbytes);
    if (!compressor->zstd || !room)
        return FAIL_NO_MEMORY(error);
    ZSTD_CCtx_reset(compressor->zstd, ZSTD_reset_session_only);
    ZSTD_CCtx_setParameter(compressor->zstd, ZSTD_c_compressionLevel, ZSTD_LEVEL);
    ZSTD_CCtx_setParameter(compressor->zstd, ZSTD_c_hashLog, hash_nbits);
    ZSTD_CCtx_setParameter(compressor->zstd, ZSTD_c_checksumFlag, has_checksum);
    size_t nbytes = ZSTD_compress2(compressor->zstd, room, room_nbytes, plain.at, plain.nbytes);
    /* Given room for the worst case, it can only fail for lack of memory. */
    if (ZSTD_isError(nbytes))
        return FAIL_NO_MEMORY(error);
    out->nbytes += nbytes;
    return CTR_OK;
}
#endif

enum ctr_status compressor_add_page(struct compressor *compressor, enum output_codec codec,
                                    struct span page, bool has_distant_matches, struct buffer *out,
                                    struct ctr_error *error)
{
#ifdef HAVE_ZSTD
    enum { SMALL_HASH_NBITS = 8 };
    if (codec == CODEC_ZSTD)
        return add_zstd(compressor, page, has_distant_matches ? 0 : SMALL_HASH_NBITS, false, out,
                        error);
#endif
#ifdef HAVE_SNAPPY
    if (codec == CODEC_SNAPPY)
        return snappy_append(out, page, error);
#endif
    (void)codec, (void)has_distant_matches; /* unused in a build with zlib alone */
    return add_deflate(compressor, page, true, out, error);
}

enum ctr_status compressor_add_piece(struct compressor *compressor, enum output_codec codec,
                                     struct span piece, struct buffer *out, struct ctr_error *error)
{
#ifdef HAVE_ZSTD
    if (codec == CODEC_ZSTD)
        return add_zstd(compressor, piece, 0, true, out, error);
#endif
    (void)codec; /* unused in a build without zstd */
    return add_deflate(compressor, piece, false, out, error);
}

void compressor_free(struct compressor *compressor)
{
#ifdef HAVE_ZSTD
    ZSTD_freeCCtx(compressor->zstd);
#endif
    if (compressor->deflater)
        deflateEnd(compressor->deflater);
    memory_free(compressor->deflater);
}
