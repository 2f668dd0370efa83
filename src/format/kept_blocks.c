/* A list of blocks for each file. Their bytes lie in larger pieces, which are freed with their last
 * block. */
#include "format/kept_blocks.h"

#include <pthread.h>

/* The pieces of a long file are huge pages, which cost far less to map. */
#define MAX_PIECE_NBYTES (8 * MIB)

struct piece {
    struct hold hold;
    struct kept_blocks *kept;
    size_t nbytes, used_nbytes; /* with this head */
};

struct kept_file {
    struct kept_blocks *kept;
    struct kept_block *first, *last;
    bool is_whole;

    pthread_mutex_t lock; /* for the rest, which workers share */
    struct piece *piece;
    uint64_t nbytes;
    bool lacks_room;
};

static void destroy_piece(struct hold *hold)
{
    struct piece *piece = (struct piece *)hold;
    atomic_fetch_add(&piece->kept->room_nbytes, piece->nbytes);
    memory_free_pages(piece, piece->nbytes);
}

static struct piece *create_piece(struct kept_blocks *kept, size_t nbytes)
{
    size_t room_nbytes = atomic_load(&kept->room_nbytes);
    while (room_nbytes >= nbytes &&
           !atomic_compare_exchange_weak(&kept->room_nbytes, &room_nbytes, room_nbytes - nbytes))
        continue;
    if (room_nbytes < nbytes)
        return NULL;
    struct piece *piece = memory_pages(nbytes);
    if (!piece) {
        atomic_fetch_add(&kept->room_nbytes, nbytes);
        return NULL;
    }
    *piece = (struct piece){.kept = kept, .nbytes = nbytes, .used_nbytes = sizeof *piece};
    hold_begin(&piece->hold, destroy_piece);
    return piece;
}

static void close_piece(struct kept_file *file)
{
    hold_release(file->piece ? &file->piece->hold : NULL);
    file->piece = NULL;
}

/* A piece is at most an eighth of what the file has so far, so little of the last one is wasted. */
static bool has_room(struct kept_file *file, size_t nbytes)
{
    if (file->lacks_room)
        return false;
    if (file->piece && nbytes <= file->piece->nbytes - file->piece->used_nbytes)
        return true;
    size_t npages = (size_t)MIN(file->nbytes / 8, MAX_PIECE_NBYTES) / HUGE_PAGE_NBYTES;
    close_piece(file);
    file->piece =
        create_piece(file->kept, MAX(sizeof(struct piece) + nbytes, npages * HUGE_PAGE_NBYTES));
    file->lacks_room = !file->piece;
    return file->piece;
}

char *kept_block_make_room(struct kept_block *block, size_t nbytes)
{
    struct kept_file *file = block->file;
    hold_release(block->piece);
    block->piece = NULL;
    block->bytes = NULL;
    nbytes = ROUND_UP(nbytes, 8);
    pthread_mutex_lock(&file->lock);
    if (has_room(file, nbytes)) {
        block->piece = hold_share(&file->piece->hold);
        block->bytes = (char *)file->piece + file->piece->used_nbytes;
        file->piece->used_nbytes += nbytes;
        file->nbytes += nbytes;
    }
    pthread_mutex_unlock(&file->lock);
    return block->bytes;
}

bool kept_block_needs_text(const struct kept_block *block)
{
    return block->file->kept->needs_text;
}

void kept_block_keep_text(struct kept_block *block, struct span text)
{
    block->has_columns = false;
    if (kept_block_make_room(block, text.nbytes + 2 * BLOCK_PADDING))
        memcpy(block->bytes + BLOCK_PADDING, text.at, text.nbytes);
}

static void destroy_block(struct hold *hold)
{
    hold_release(((struct kept_block *)hold)->piece);
    memory_free(hold);
}

struct kept_file *kept_file_begin(struct kept_blocks *kept, size_t index, uint64_t stored_nbytes)
{
    enum { LEAST_INFLATION = 2 };
    return kept && kept->is_keeping && stored_nbytes < kept->room_nbytes / LEAST_INFLATION
               ? &kept->files[index]
               : NULL;
}

enum ctr_status kept_file_add(struct kept_file *file, struct segment *segment,
                              struct ctr_error *error)
{
    pthread_mutex_lock(&file->lock);
    bool lacks_room = file->lacks_room;
    pthread_mutex_unlock(&file->lock);
    if (lacks_room)
        return CTR_OK;
    struct kept_block *block = memory_zeroed(1, sizeof *block);
    if (!block)
        return FAIL_NO_MEMORY(error);
    *block = (struct kept_block){.file = file,
                                 .header = segment->header,
                                 .offset = segment->block.offset,
                                 .text_nbytes = segment->block.text.nbytes,
                                 .nlines_before = segment->nlines_before,
                                 .stored_end = segment->stored_end};
    hold_begin(&block->hold, destroy_block);
    *(file->last ? &file->last->next : &file->first) = block;
    file->last = segment->to_keep = block;
    return CTR_OK;
}

void kept_file_end(struct kept_file *file)
{
    file->is_whole = true;
}

struct kept_file *kept_file_take(struct kept_blocks *kept, size_t index)
{
    if (!kept || !kept->files || !kept->files[index].is_whole)
        return NULL;
    kept->files[index].is_whole = false;
    return &kept->files[index];
}

bool kept_file_next(struct kept_file *file, struct segment *segment)
{
    struct kept_block *block = file->first;
    if (!block)
        return false;
    file->first = block->next;
    segment->hold = &block->hold;
    segment->header = block->header;
    segment->nlines_before = block->nlines_before;
    segment->stored_end = block->stored_end;
    segment->block.offset = block->offset;
    segment->block.text =
        block->has_columns ? SPAN("") : span_at(block->bytes + BLOCK_PADDING, block->text_nbytes);
    segment->kept_columns = block->has_columns ? block : NULL;
    return true;
}

void kept_file_drop(struct kept_file *file)
{
    close_piece(file);
    while (file->first) {
        struct kept_block *block = file->first;
        file->first = block->next;
        hold_release(&block->hold);
    }
    file->last = NULL;
    file->nbytes = 0;
    file->is_whole = file->lacks_room = false;
}

enum ctr_status kept_blocks_begin(struct kept_blocks *kept, size_t nfiles, size_t memory_nbytes,
                                  bool needs_text, struct ctr_error *error)
{
    kept_blocks_free(kept);
    struct kept_file *files = memory_zeroed(nfiles, sizeof *files);
    if (!files)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < nfiles; i++)
        files[i] = (struct kept_file){kept, .lock = PTHREAD_MUTEX_INITIALIZER};
    *kept = (struct kept_blocks){files, nfiles, memory_nbytes, true, needs_text};
    return CTR_OK;
}

void kept_blocks_stop(struct kept_blocks *kept)
{
    kept->is_keeping = false;
    for (struct kept_file *file = kept->files; file < kept->files + kept->nfiles; file++) {
        close_piece(file);
        for (const struct kept_block *block = file->first; block; block = block->next)
            file->is_whole &= block->bytes != NULL;
        if (!file->is_whole || file->lacks_room)
            kept_file_drop(file);
    }
}

void kept_blocks_clear(struct kept_blocks *kept)
{
    for (size_t i = 0; i < kept->nfiles; i++)
        kept_file_drop(&kept->files[i]);
}

void kept_blocks_free(struct kept_blocks *kept)
{
    kept_blocks_clear(kept);
    for (size_t i = 0; i < kept->nfiles; i++)
        pthread_mutex_destroy(&kept->files[i].lock);
    memory_free(kept->files);
    *kept = (struct kept_blocks){0};
}
