/* A reader's batches through the Arrow C stream interface, with the fields and metadata of the
 * program's Arrow output.
 *
 * Ownership: a stream keeps its reader alive, so ctr_reader_close may come before or after its
 * release. Each schema and array, and each child moved out of one, needs neither of them, and stays
 * valid until its own release.
 *
 * Threads: get_next drives the reader, as ctr_reader_next does. Any release may be on any thread.
 *
 * Errors: EINVAL for bad data or usage, ECANCELED after a shutdown or once a later pass has begun,
 * EBUSY while another thread is in a stream of this reader, and else the system's code or EIO.
 * get_last_error then gives the message, the excerpt and the remedy, on lines of their own. */
#ifndef CTRBATCH_ARROW_H
#define CTRBATCH_ARROW_H

#include <stdint.h>

#include "ctrbatch/reader.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Arrow's specification fixes these structs, and the guards that let other headers have them too.
 */
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format;
    const char *name;
    const char *metadata;
    int64_t flags;
    int64_t n_children;
    struct ArrowSchema **children;
    struct ArrowSchema *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length;
    int64_t null_count;
    int64_t offset;
    int64_t n_buffers;
    int64_t n_children;
    const void **buffers;
    struct ArrowArray **children;
    struct ArrowArray *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};

#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *out);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *out);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};

#endif

/* Makes a stream of one whole pass, in place of ctr_reader_start or ctr_reader_restart. A pass from
 * which no stream has read yet is kept, so a stream may be made for its schema alone, even of a
 * pipe. A failure sets `stream->release` to NULL. */
CTR_MUST_USE enum ctr_status ctr_reader_export_stream(struct ctr_reader *reader,
                                                      struct ArrowArrayStream *stream,
                                                      struct ctr_error *error);

#ifdef __cplusplus
}
#endif
#endif
