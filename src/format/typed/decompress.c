/* One call of each codec's library, where this build has it. */
#include "format/typed/decompress.h"

#include <limits.h>

#ifdef HAVE_LZ4
#include <lz4.h>
#include <lz4frame.h>
#endif
#ifdef HAVE_ZSTD
#include <zstd.h>
#include <zstd_errors.h>
#endif

#include "base/compiler.h"
#include "io/codec/inflater.h"
#include "io/codec/snappy.h"

enum outcome { INFLATED, DAMAGED, OUT_OF_MEMORY, NOT_LOADED, NOT_BUILT };

/* A page may hold several gzip members. */
static enum outcome inflate_gzip(struct span packed, char *out, size_t nbytes)
{
    enum inflate_result result = gzip_inflate_whole(packed, out, nbytes);
    return result == INFLATE_FINISHED    ? INFLATED
           : result == INFLATE_NO_MEMORY ? OUT_OF_MEMORY
                                         : DAMAGED;
}

#ifdef HAVE_SNAPPY
static enum outcome inflate_snappy(struct span packed, char *out, size_t nbytes,
                                   struct ctr_error *error)
{
    bool is_sound;
    return snappy_inflate(packed, out, nbytes, &is_sound, error) != CTR_OK ? NOT_LOADED
           : is_sound                                                      ? INFLATED
                                                                           : DAMAGED;
}
#endif

#ifdef HAVE_ZSTD
/* An Arrow buffer's length may count its padding, and zstd wants the exact size of the frames. */
static struct span without_padding(struct span packed)
{
    for (struct span rest = packed;;) {
        size_t nbytes = ZSTD_findFrameCompressedSize(rest.at, rest.nbytes);
        if (ZSTD_isError(nbytes))
            return span_between(packed.at, rest.at);
        rest = span_after(rest, nbytes);
    }
}

static enum outcome inflate_zstd(struct decompressor *state, struct span packed, char *out,
                                 size_t nbytes)
{
    if (!state->zstd && !(state->zstd = ZSTD_createDCtx()))
        return OUT_OF_MEMORY;
    packed = without_padding(packed);
    size_t made = ZSTD_decompressDCtx(state->zstd, out, nbytes, packed.at, packed.nbytes);
    if (ZSTD_getErrorCode(made) == ZSTD_error_memory_allocation)
        return OUT_OF_MEMORY;
    return made == nbytes ? INFLATED : DAMAGED;
}
#endif

#ifdef HAVE_LZ4
static enum outcome inflate_lz4_frame(struct decompressor *state, struct span packed, char *out,
                                      size_t nbytes)
{
    if (!state->lz4 && LZ4F_isError(LZ4F_createDecompressionContext(&state->lz4, LZ4F_VERSION)))
        return OUT_OF_MEMORY;
    size_t made = nbytes, used = packed.nbytes;
    LZ4F_resetDecompressionContext(state->lz4);
    size_t result = LZ4F_decompress(state->lz4, out, &made, packed.at, &used,
                                    &(LZ4F_decompressOptions_t){.stableDst = 1});
    if (LZ4F_isError(result) && strstr(LZ4F_getErrorName(result), "allocation"))
        return OUT_OF_MEMORY;
    return !result && made == nbytes ? INFLATED : DAMAGED;
}

/* Returns how many bytes it made, or a negative number. */
static int run_lz4(struct span packed, char *out, size_t nbytes)
{
    return LZ4_decompress_safe(packed.at, out, (int)MIN(packed.nbytes, INT_MAX),
                               (int)MIN(nbytes, INT_MAX));
}

static bool take_size(struct span *rest, size_t *size)
{
    if (rest->nbytes < sizeof(uint32_t))
        return false;
    *size = __builtin_bswap32(load_u32(rest->at));
    *rest = span_after(*rest, sizeof(uint32_t));
    return true;
}

/* Hadoop writes a block's size, and then pieces that each start with their stored size. */
static bool inflate_hadoop_blocks(struct span packed, char *out, size_t nbytes)
{
    for (size_t nleft, piece_nbytes; packed.nbytes;) {
        if (!take_size(&packed, &nleft) || nleft > nbytes)
            return false;
        for (nbytes -= nleft; nleft; packed = span_after(packed, piece_nbytes)) {
            if (!take_size(&packed, &piece_nbytes) || piece_nbytes > packed.nbytes)
                return false;
            int made = run_lz4(span_at(packed.at, piece_nbytes), out, nleft);
            if (made <= 0)
                return false;
            out += made;
            nleft -= (size_t)made;
        }
    }
    return !nbytes;
}

/* Parquet's old name LZ4 means Hadoop's blocks to Java, and meant one bare block to C++. */
static enum outcome inflate_lz4(enum page_codec codec, struct span packed, char *out, size_t nbytes)
{
    if (codec == PAGE_LZ4_HADOOP && inflate_hadoop_blocks(packed, out, nbytes))
        return INFLATED;
    int made = run_lz4(packed, out, nbytes);
    return made >= 0 && (size_t)made == nbytes ? INFLATED : DAMAGED;
}
#endif

static enum outcome run(struct decompressor *state, enum page_codec codec, struct span packed,
                        char *out, size_t nbytes, struct ctr_error *error)
{
    (void)state, (void)error;
    switch (codec) {
    case PAGE_GZIP:
        return inflate_gzip(packed, out, nbytes);
#ifdef HAVE_SNAPPY
    case PAGE_SNAPPY:
        return inflate_snappy(packed, out, nbytes, error);
#endif
#ifdef HAVE_ZSTD
    case PAGE_ZSTD:
        return inflate_zstd(state, packed, out, nbytes);
#endif
#ifdef HAVE_LZ4
    case PAGE_LZ4_FRAME:
        return inflate_lz4_frame(state, packed, out, nbytes);
    case PAGE_LZ4_BLOCK:
    case PAGE_LZ4_HADOOP:
        return inflate_lz4(codec, packed, out, nbytes);
#endif
    default:
        return NOT_BUILT;
    }
}

enum ctr_status decompress(struct decompressor *decompressor, enum page_codec codec,
                           struct span packed, char *out, size_t nbytes, struct ctr_error *error)
{
    const char *name = codec == PAGE_SNAPPY ? "snappy"
                       : codec == PAGE_GZIP ? "gzip"
                       : codec == PAGE_ZSTD ? "zstd"
                                            : "lz4";
    switch (run(decompressor, codec, packed, out, nbytes, error)) {
    case NOT_LOADED:
        return error->status;
    case INFLATED:
        return CTR_OK;
    case OUT_OF_MEMORY:
        return FAIL_NO_MEMORY(error);
    case DAMAGED:
        error_set(error, CTR_BAD_DATA, 0, "has %s data that does not inflate to its size", name);
        return error_remedy(error, "the file is damaged; write or copy it again");
    default:
        error_set(error, CTR_BAD_DATA, 0, "is compressed with %s, which this build lacks", name);
        return error_remedy(error, "install lib%s-dev, and build ctrbatch again", name);
    }
}

void decompressor_free(struct decompressor *decompressor)
{
#ifdef HAVE_ZSTD
    ZSTD_freeDCtx(decompressor->zstd);
#endif
#ifdef HAVE_LZ4
    LZ4F_freeDecompressionContext(decompressor->lz4);
#endif
    *decompressor = (struct decompressor){0};
}
