/* Reads one input file as decoded bytes: stacks the decoders that it needs (decompressors, UTF-16,
 * line ends) on its stored bytes, and reads from the top one. */
#include "io/byte_reader.h"

#include <stdio.h>

#include "base/system/spill.h"
#include "base/system/write.h"
#include "io/archive/members.h"
#include "io/archive/tar.h"
#include "io/codec/inflater.h"
#include "io/origin.h"
#include "io/recording.h"
#include "io/unwrap.h"

#define SPOOL_PIECE_NBYTES (256 * KIB)

struct byte_reader {
    const char *name;
    struct decoder *top;    /* NULL once it has ended */
    struct decoder *stored; /* the one that gives the bytes of the file or member */
    struct origin *origin;  /* the same, if that needs no decoding; else NULL */
    enum ctr_status ending; /* CTR_CLOSED or the failure, once `top` is NULL */
    const struct input_format *binary_format;
    struct memory_input *memory;
    size_t bom_nbytes;
    _Atomic uint64_t stored_nbytes;
    bool is_recording;
    struct recording recording;
    struct spill spool;
    struct plain_file spooled; /* see byte_reader_open_spooled; its name is NULL otherwise */
    /* With no decoder to ask, progress is the share of the decoded bytes that has been read. */
    struct {
        uint64_t position, stored_nbytes;
    } replay;
    struct ctr_error failure;
};

static enum ctr_status refuse_foreign(const struct input_file *file, const struct unwrapped *found,
                                      struct ctr_error *error)
{
    const struct content *content = &found->content;
    const char *wrapper = found->compression;
    error_set(error, CTR_BAD_DATA, 0, "this is %s%s%s, which ctrbatch does not read",
              content->description, wrapper ? " inside " : "", wrapper ? wrapper : "");
    if (!content->command)
        return error_remedy(error, "%s", content->remedy);
    const char *first_step = file->member      ? "unpack the archive, and "
                             : wrapper         ? "decompress it, and "
                             : file->is_stream ? "give the file by name, and "
                                               : "";
    return error_remedy(error, "%sread it with --open-with '%s'", first_step, content->command);
}

/* An archive gets here only if it could not be replaced by its members when the files were listed.
 * To read them as one file would join the last line of each to the first of the next. */
static enum ctr_status refuse_archive(const struct input_file *file, const struct unwrapped *found,
                                      bool is_piped, struct ctr_error *error)
{
    bool is_zip = found->content.kind == CONTENT_ZIP;
    const char *kind = is_zip ? "zip" : "tar";
    if (file->member) {
        error_set(error, CTR_BAD_DATA, 0, "this is a %s archive inside another archive", kind);
        return error_remedy(error, "unpack the outer one");
    }
    if (is_piped) {
        error_set(error, CTR_BAD_DATA, 0,
                  "this is a %s archive, whose members cannot be read from a pipe or a command",
                  kind);
        return error_remedy(error, "save it as a file, and name that; or pass on one member, %s",
                            is_zip ? "as `unzip -p ARCHIVE MEMBER` does"
                                   : "as `tar -xOf ARCHIVE MEMBER` does");
    }
    if (is_zip && found->compression) {
        error_set(error, CTR_BAD_DATA, 0, "this is a zip archive inside %s", found->compression);
        return error_remedy(error, "decompress it first");
    }
    error_set(error, CTR_BAD_DATA, 0, "this is a %s archive, and its name does not say so", kind);
    return error_remedy(error, "name it on the command line, or end its name in .%s", kind);
}

static enum ctr_status open_stored(struct byte_reader *byte_reader, const struct input_file *file,
                                   const struct byte_reader_options *options)
{
    struct ctr_error *error = &byte_reader->failure;
    if (file->failure) {
        *error = *file->failure;
        return error->status;
    }
    TRY(file->member ? member_open(&byte_reader->top, file->member, error)
                     : origin_open(&byte_reader->top, file, options, error));
    byte_reader->stored = byte_reader->top;
    if (!file->member || file->member->catalog->kind == ARCHIVE_TAR)
        byte_reader->origin = (struct origin *)byte_reader->top;
    return CTR_OK;
}

static enum ctr_status build_stack(struct byte_reader *byte_reader, const struct input_file *file,
                                   const struct byte_reader_options *options)
{
    struct unwrapped found;
    if ((byte_reader->memory = file->memory)) {
        byte_reader->binary_format = file->memory->format;
        byte_reader->ending = CTR_CLOSED;
        return CTR_OK;
    }
    TRY(open_stored(byte_reader, file, options));
    bool can_pause = !file->member && byte_reader->origin->can_pause;
    TRY(unwrap(&byte_reader->top, file->path, can_pause, options, &found));
    enum content_kind kind = found.content.kind;
    if ((byte_reader->binary_format = found.binary_format))
        return CTR_OK;
    if (kind == CONTENT_FOREIGN)
        return refuse_foreign(file, &found, &byte_reader->failure);
    if (kind == CONTENT_TAR || kind == CONTENT_ZIP)
        return refuse_archive(file, &found, can_pause || file->is_stream, &byte_reader->failure);
    byte_reader->bom_nbytes = found.content.bom_nbytes;
    decoder_take(byte_reader->top, byte_reader->bom_nbytes);
    if (kind != CONTENT_TEXT)
        TRY(utf16_push(&byte_reader->top, kind == CONTENT_UTF16_BE));
    return line_ends_push_if_needed(&byte_reader->top);
}

static void update_progress(struct byte_reader *byte_reader)
{
    if (byte_reader->stored)
        atomic_store_explicit(&byte_reader->stored_nbytes, byte_reader->stored->position,
                              memory_order_relaxed);
}

static void finish(struct byte_reader *byte_reader, enum ctr_status ending)
{
    update_progress(byte_reader);
    decoder_close(byte_reader->top);
    byte_reader->top = byte_reader->stored = NULL;
    byte_reader->origin = NULL;
    byte_reader->ending = ending;
    if (ending != CTR_CLOSED)
        error_prefix(&byte_reader->failure, "%s: ", byte_reader->name);
}

enum ctr_status byte_reader_open(const struct input_file *file,
                                 const struct byte_reader_options *options,
                                 struct byte_reader **opened, struct ctr_error *error)
{
    struct byte_reader *byte_reader = memory_zeroed(1, sizeof *byte_reader);
    *opened = NULL;
    if (!byte_reader) {
        error_set_no_memory(error);
        error_prefix(error, "%s: ", file->name);
        return CTR_SYSTEM;
    }
    byte_reader->name = file->name;
    enum ctr_status status = build_stack(byte_reader, file, options);
    if (status == CTR_OK) {
        *opened = byte_reader;
        return CTR_OK;
    }
    finish(byte_reader, status);
    *error = byte_reader->failure;
    byte_reader_close(byte_reader);
    return status;
}

enum ctr_status byte_reader_open_spooled(const struct byte_reader *spooler,
                                         const struct plain_file *spooled,
                                         struct byte_reader **opened, struct ctr_error *error)
{
    if (!(*opened = memory_zeroed(1, sizeof **opened)))
        return FAIL_NO_MEMORY(error);
    **opened = (struct byte_reader){
        .name = spooler->name,
        .ending = CTR_CLOSED,
        .binary_format = spooler->binary_format,
        .spooled = *spooled,
        .replay = {0, spooler->top ? spooled->nbytes : spooler->stored_nbytes}};
    return CTR_OK;
}

static void advance_replay(struct byte_reader *byte_reader, size_t nbytes)
{
    uint64_t position = byte_reader->replay.position += nbytes;
    uint64_t stored = byte_reader->replay.stored_nbytes;
    if (position < byte_reader->spooled.nbytes)
        stored =
            (uint64_t)((double)position / (double)byte_reader->spooled.nbytes * (double)stored);
    atomic_store_explicit(&byte_reader->stored_nbytes, stored, memory_order_relaxed);
}

static enum ctr_status read_spooled(struct byte_reader *byte_reader, char *out, size_t out_nbytes,
                                    size_t *nbytes, struct ctr_error *error)
{
    const struct plain_file *file = &byte_reader->spooled;
    uint64_t position = byte_reader->replay.position;
    size_t wanted = (size_t)MIN(out_nbytes, file->nbytes - position);
    int code = wanted ? write_read_back(file->fd, file->start + position, out, wanted) : 0;
    *nbytes = code ? 0 : wanted;
    if (*nbytes)
        advance_replay(byte_reader, *nbytes);
    return code ? FAIL_SYSTEM(error, code, "%s: cannot read its temporary copy", file->name)
                : CTR_OK;
}

enum ctr_status byte_reader_read_until(struct byte_reader *byte_reader, double deadline, char *out,
                                       size_t out_nbytes, size_t *nbytes, struct ctr_error *error)
{
    if (byte_reader->spooled.name)
        return read_spooled(byte_reader, out, out_nbytes, nbytes, error);
    *nbytes =
        byte_reader->is_recording ? 0 : recording_take(&byte_reader->recording, out, out_nbytes);
    if (*nbytes)
        return CTR_OK;
    if (byte_reader->top) {
        enum ctr_status status = decoder_read(byte_reader->top, out, out_nbytes, deadline, nbytes);
        update_progress(byte_reader);
        if (byte_reader->is_recording &&
            !recording_add(&byte_reader->recording, span_at(out, *nbytes))) {
            *nbytes = 0;
            status = FAIL_NO_MEMORY(&byte_reader->failure);
        }
        if (status == CTR_OK || status == CTR_TIMED_OUT)
            return status;
        finish(byte_reader, status);
    }
    if (byte_reader->ending == CTR_CLOSED)
        return CTR_OK;
    *error = byte_reader->failure;
    return byte_reader->ending;
}

enum ctr_status byte_reader_read(struct byte_reader *byte_reader, char *out, size_t out_nbytes,
                                 size_t *nbytes, struct ctr_error *error)
{
    return byte_reader_read_until(byte_reader, NO_DEADLINE, out, out_nbytes, nbytes, error);
}

const struct input_format *byte_reader_binary_format(const struct byte_reader *byte_reader)
{
    return byte_reader->binary_format;
}

struct memory_input *byte_reader_memory_input(const struct byte_reader *byte_reader)
{
    return byte_reader->memory;
}

uint64_t byte_reader_stored_nbytes(const struct byte_reader *byte_reader)
{
    return atomic_load_explicit(&byte_reader->stored_nbytes, memory_order_relaxed);
}

void byte_reader_record(struct byte_reader *byte_reader)
{
    assert(!byte_reader->recording.oldest);
    byte_reader->is_recording = true;
}

void byte_reader_replay(struct byte_reader *byte_reader)
{
    byte_reader->is_recording = false;
}

bool byte_reader_as_plain_file(struct byte_reader *byte_reader, struct plain_file *plain)
{
    const struct origin *origin = byte_reader->origin;
    if (!origin || byte_reader->top->below || origin->end == origin->start ||
        byte_reader->is_recording || byte_reader->recording.oldest)
        return false;
    uint64_t start = origin->start + byte_reader->bom_nbytes;
    *plain = (struct plain_file){.name = byte_reader->name,
                                 .fd = origin->fd,
                                 .start = start,
                                 .nbytes = origin->end - start,
                                 .bom_nbytes = byte_reader->bom_nbytes,
                                 .tail = origin->tail};
    return true;
}

enum ctr_status byte_reader_spool(struct byte_reader *byte_reader, const char *dir,
                                  struct plain_file *plain, struct ctr_error *error)
{
    struct spill *spool = &byte_reader->spool;
    byte_reader->is_recording = false;
    *plain = byte_reader->spooled;
    if (plain->name || byte_reader_as_plain_file(byte_reader, plain))
        return CTR_OK;
    char *piece = memory_resize(NULL, SPOOL_PIECE_NBYTES);
    enum ctr_status status = piece ? CTR_OK : FAIL_NO_MEMORY(error);
    spool->dir = dir;
    for (size_t nbytes = 1; status == CTR_OK && nbytes;) {
        status = byte_reader_read(byte_reader, piece, SPOOL_PIECE_NBYTES, &nbytes, error);
        if (status == CTR_OK && nbytes &&
            (status = spill_append(spool, span_at(piece, nbytes), &byte_reader->failure)) !=
                CTR_OK) {
            finish(byte_reader, status);
            *error = byte_reader->failure;
        }
    }
    memory_free(piece);
    *plain = (struct plain_file){
        .name = byte_reader->name, .fd = spool->descriptor, .nbytes = spool->nbytes};
    return status;
}

void byte_reader_seek(struct byte_reader *byte_reader, uint64_t offset)
{
    assert(byte_reader->top == &byte_reader->origin->decoder && !byte_reader->is_recording);
    origin_seek(byte_reader->origin, byte_reader->bom_nbytes + offset);
    update_progress(byte_reader);
}

void byte_reader_close(struct byte_reader *byte_reader)
{
    if (!byte_reader)
        return;
    decoder_close(byte_reader->top);
    spill_close(&byte_reader->spool);
    recording_free(&byte_reader->recording);
    memory_free(byte_reader);
}

const char *codec_libraries(char *out, size_t out_nbytes)
{
    const char *const optional[][2] = {{"zstd", zstd_library_version()},
                                       {"xz", xz_library_version()},
                                       {"bzip2", bzip2_library_version()},
                                       {"lz4", lz4_library_version()},
                                       {"libarchive", tar_library_version()}};
    inflater_libraries(out, out_nbytes);
    for (size_t i = 0; i < COUNT_OF(optional); i++) {
        size_t used = strlen(out);
        if (optional[i][1])
            snprintf(out + used, out_nbytes - used, ", %s %s", optional[i][0], optional[i][1]);
    }
    return out;
}
