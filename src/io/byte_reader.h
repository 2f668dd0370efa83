/* One input file as a stream of decoded bytes: decompressed and, unless it is of a binary format,
 * UTF-8 with no BOM and with a line feed in every line end. A byte reader belongs to one thread at
 * a time. */
#ifndef IO_BYTE_READER_H
#define IO_BYTE_READER_H

#include <stdatomic.h>

#include "base/executor.h"
#include "io/file_list.h"

struct byte_reader;
struct input_format;

/* Must outlive the byte readers that are opened with it. */
struct byte_reader_options {
    const char *open_with;  /* a shell command that gets the name as $1, or NULL */
    double timeout_seconds; /* fail when the input yields nothing for this long; 0 for never */
    int cancel_fd;          /* once readable, waits end with CTR_CANCELLED; or -1 */
    const struct executor *executor; /* inflates BGZF in parallel; or NULL */
    /* The binary format of a file that starts with `head`, or NULL. May itself be NULL. */
    const struct input_format *(*find_binary_format)(struct span head);
};

/* Reads enough to know the compression and encoding. A binary file of no known format is bad data,
 * named for what it is. Every error of a byte reader starts with the file's name. */
CTR_MUST_USE enum ctr_status byte_reader_open(const struct input_file *file,
                                              const struct byte_reader_options *options,
                                              struct byte_reader **byte_reader,
                                              struct ctr_error *error);

/* Waits for at least one byte; 0 bytes is the end. All bytes before a failure are delivered first,
 * and the failure repeats on every later call. At the end, or a failure, a byte reader gives up its
 * descriptor, command and decoder. */
CTR_MUST_USE enum ctr_status byte_reader_read(struct byte_reader *byte_reader, char *out,
                                              size_t out_nbytes, size_t *nbytes,
                                              struct ctr_error *error);

/* As byte_reader_read, but if a pipe has yielded nothing by `deadline`, a time by clock_seconds(),
 * it gives CTR_TIMED_OUT and leaves `error` alone. Nothing is lost. */
CTR_MUST_USE enum ctr_status byte_reader_read_until(struct byte_reader *byte_reader,
                                                    double deadline, char *out, size_t out_nbytes,
                                                    size_t *nbytes, struct ctr_error *error);

/* NULL for text. */
const struct input_format *byte_reader_binary_format(const struct byte_reader *byte_reader);

/* NULL for a file. An input in memory has a format, and no bytes. */
struct memory_input *byte_reader_memory_input(const struct byte_reader *byte_reader);

/* How much of the file, as stored, has been used: the measure of progress. */
uint64_t byte_reader_stored_nbytes(const struct byte_reader *byte_reader);

/* For input that cannot be opened again. After byte_reader_record, which comes before the first
 * read, all that is read is kept. byte_reader_replay starts again at the first byte and stops
 * recording; the copy is freed piece by piece as it is read. */
void byte_reader_record(struct byte_reader *byte_reader);
void byte_reader_replay(struct byte_reader *byte_reader);

/* The last bytes of a file when it was opened. Appending leaves them in place, so a change shows
 * that the file was rewritten. */
struct file_tail {
    uint64_t offset;
    size_t nbytes;
    char bytes[256];
};

/* A regular file, or a member of an uncompressed tar, whose decoded bytes are its stored bytes. So
 * any thread can read any part. */
struct plain_file {
    const char *name;
    int fd;
    uint64_t start;  /* where in `fd` decoded byte 0 is: past other members, and a BOM */
    uint64_t nbytes; /* decoded, when the file was opened */
    size_t bom_nbytes;
    struct file_tail tail;
};

/* False if the byte reader is not such a file, is recording, or has been read to its end. The
 * descriptor is good until the next byte_reader_read or byte_reader_close. */
bool byte_reader_as_plain_file(struct byte_reader *byte_reader, struct plain_file *plain);

/* For a format that must be read by position, before the first read. Whatever is not such a file
 * is copied whole to a spill file in `dir`, once. The descriptor lasts as long as the reader. */
CTR_MUST_USE enum ctr_status byte_reader_spool(struct byte_reader *byte_reader, const char *dir,
                                               struct plain_file *plain, struct ctr_error *error);

/* A reader of what `spooler`, which must outlive it, has spooled. It reads in order, as from a
 * pipe. */
CTR_MUST_USE enum ctr_status byte_reader_open_spooled(const struct byte_reader *spooler,
                                                      const struct plain_file *spooled,
                                                      struct byte_reader **byte_reader,
                                                      struct ctr_error *error);

/* For a plain file: the next read starts at this decoded offset. */
void byte_reader_seek(struct byte_reader *byte_reader, uint64_t offset);

/* Takes NULL. Ends the command, if it still runs. */
void byte_reader_close(struct byte_reader *byte_reader);

/* The decompressors of this build with their versions, as "zlib 1.2.13, ISA-L 2.30, zstd 1.5.4". */
const char *codec_libraries(char *out, size_t out_nbytes);

#endif
