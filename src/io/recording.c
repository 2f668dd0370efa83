/* The pieces of a recording. */
#include "io/recording.h"

#include "base/compiler.h"
#include "base/memory.h"

/* Just large enough to go back to the system when it is freed. */
#define PIECE_NBYTES (256 * KIB)

struct recorded_piece {
    struct recorded_piece *newer;
    char *start, *end;
};

static bool add_piece(struct recording *recording)
{
    struct recorded_piece *fresh = memory_resize(NULL, PIECE_NBYTES);
    if (!fresh)
        return false;
    *fresh = (struct recorded_piece){NULL, (char *)(fresh + 1), (char *)(fresh + 1)};
    *(recording->oldest ? &recording->newest->newer : &recording->oldest) = fresh;
    recording->newest = fresh;
    return true;
}

static void drop_piece(struct recording *recording)
{
    struct recorded_piece *piece = recording->oldest;
    recording->oldest = piece->newer;
    memory_free(piece);
}

static size_t spare_nbytes(const struct recorded_piece *piece)
{
    return PIECE_NBYTES - (size_t)(piece->end - (const char *)piece);
}

bool recording_add(struct recording *recording, struct span bytes)
{
    while (bytes.nbytes) {
        if ((!recording->oldest || !spare_nbytes(recording->newest)) && !add_piece(recording))
            return false;
        struct recorded_piece *piece = recording->newest;
        size_t nbytes = MIN(bytes.nbytes, spare_nbytes(piece));
        memcpy(piece->end, bytes.at, nbytes);
        piece->end += nbytes;
        bytes = span_after(bytes, nbytes);
    }
    return true;
}

size_t recording_take(struct recording *recording, char *out, size_t out_nbytes)
{
    struct recorded_piece *piece = recording->oldest;
    if (!piece)
        return 0;
    size_t nbytes = MIN(out_nbytes, (size_t)(piece->end - piece->start));
    memcpy(out, piece->start, nbytes);
    piece->start += nbytes;
    if (piece->start == piece->end)
        drop_piece(recording);
    return nbytes;
}

void recording_free(struct recording *recording)
{
    while (recording->oldest)
        drop_piece(recording);
    *recording = (struct recording){0};
}
