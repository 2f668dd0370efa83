/* A growable byte buffer, also used as a dynamic array of any type. A zeroed buffer is empty.
 *
 * Running out of memory sets `failed`, which stays set until buffer_clear, so a caller can append
 * many times and check once. */
#ifndef BASE_BUFFER_H
#define BASE_BUFFER_H

#include "base/error.h"
#include "base/span.h"

struct buffer {
    char *bytes;
    size_t nbytes;
    size_t capacity;
    bool failed;
};

#define BUFFER_ITEMS(buffer, type) ((type *)(void *)(buffer)->bytes)
#define BUFFER_COUNT(buffer, type) ((buffer)->nbytes / sizeof(type))

bool buffer_grow(struct buffer *buffer, size_t more_nbytes);

/* Makes room past the end, which may move the bytes. Returns that room, or NULL. */
static inline void *buffer_reserve(struct buffer *buffer, size_t more_nbytes)
{
    if (UNLIKELY(buffer->capacity - buffer->nbytes <= more_nbytes) &&
        !buffer_grow(buffer, more_nbytes))
        return NULL;
    return buffer->bytes + buffer->nbytes;
}

/* As buffer_reserve, and counts the room as used. */
static inline void *buffer_extend(struct buffer *buffer, size_t more_nbytes)
{
    void *room = buffer_reserve(buffer, more_nbytes);
    if (room)
        buffer->nbytes += more_nbytes;
    return room;
}

static inline void buffer_append(struct buffer *buffer, const void *bytes, size_t nbytes)
{
    void *room = buffer_extend(buffer, nbytes);
    if (room && nbytes)
        memcpy(room, bytes, nbytes);
}

static inline void buffer_append_byte(struct buffer *buffer, char byte)
{
    buffer_append(buffer, &byte, 1);
}

static inline void buffer_append_span(struct buffer *buffer, struct span text)
{
    buffer_append(buffer, text.at, text.nbytes);
}

static inline struct span buffer_span(const struct buffer *buffer)
{
    return span_at(buffer->bytes ? buffer->bytes : "", buffer->nbytes);
}

/* Keeps the memory. */
static inline void buffer_clear(struct buffer *buffer)
{
    buffer->nbytes = 0;
    buffer->failed = false;
}

CTR_MUST_USE static inline enum ctr_status buffer_check(const struct buffer *buffer,
                                                        struct ctr_error *error)
{
    return buffer->failed ? FAIL_NO_MEMORY(error) : CTR_OK;
}

/* Appends zeros and returns them, or NULL. */
void *buffer_append_zeros(struct buffer *buffer, size_t nbytes);

/* Appends zeros until it has at least `nbytes`; false without memory. */
static inline bool buffer_pad_to(struct buffer *buffer, size_t nbytes)
{
    return buffer->nbytes >= nbytes || buffer_append_zeros(buffer, nbytes - buffer->nbytes);
}

PRINTF_LIKE(2) void buffer_printf(struct buffer *buffer, const char *format, ...);

/* Appends `text` as text_escape writes it. */
void buffer_append_escaped(struct buffer *buffer, struct span text);

/* For text that is stored, and not shown: it is escaped only if it is not printable. */
void buffer_append_printable(struct buffer *buffer, struct span text);

/* Appends an error's message, excerpt and remedy, as the program prints them. */
void buffer_append_error(struct buffer *out, const struct ctr_error *error, const char *indent);

/* The bytes with a NUL after them, until the next change; "" after a failure. */
const char *buffer_string(struct buffer *buffer);
void buffer_free(struct buffer *buffer);

#endif
