/* Finding links by their inodes, and copies by their names. */
#include "io/listing/repeats.h"

#include "base/name_table.h"
#include "base/text/text.h"
#include "io/sniff.h"

static const char *const copy_endings[] = {
    ".gz",  ".gzip",    ".bgz",    ".zst", ".zstd", ".bz2", ".xz",           ".lzma",
    ".lz4", ".deflate", ".snappy", ".bak", ".orig", "~",    ARCHIVE_ENDINGS, NULL};

/* Some mounts give many files one inode number, so there must also be evidence of a link. An equal
 * path means that the user named a directory twice. */
static bool is_link_to(const struct input_file *file, const struct input_file *kept)
{
    return file->is_from_dir && file->inode && file->nbytes == kept->nbytes &&
           (file->is_behind_link || file->has_hard_links) && strcmp(file->path, kept->path) != 0;
}

/* `same` holds the files of one inode, in the order of the list. */
static void mark_links(const struct file_list *list, const struct input_file *const *same,
                       size_t count, bool *is_dropped)
{
    const struct input_file *kept = NULL;
    for (size_t i = 0; i < count; i++)
        if (same[i]->is_from_dir && (!kept || (kept->is_behind_link && !same[i]->is_behind_link)))
            kept = same[i];
    for (size_t i = 0; kept && i < count; i++)
        is_dropped[same[i] - list->files] = is_link_to(same[i], kept);
}

enum ctr_status repeats_drop_links(struct file_list *list, const struct ctr_listener *listener,
                                   struct ctr_error *error)
{
    bool *is_dropped = memory_zeroed(list->nfiles, sizeof *is_dropped);
    if (!is_dropped)
        return FAIL_NO_MEMORY(error);
    for (size_t first = 0, end = 0; first < list->nfiles; first = end) {
        while (end < list->nfiles && list->by_inode[first]->device == list->by_inode[end]->device &&
               list->by_inode[first]->inode == list->by_inode[end]->inode)
            end++;
        mark_links(list, list->by_inode + first, end - first, is_dropped);
    }
    const char *first_path = NULL;
    size_t ndropped = 0;
    for (size_t i = 0; i < list->nfiles; i++)
        if (is_dropped[i] && !ndropped++)
            first_path = list->files[i].path;
    if (ndropped) {
        listener_tell(
            listener, CTR_LEVEL_NOTE,
            "passing over links to files that are read under another name: %s (the first is %s)",
            text_show_count(ndropped).text, first_path);
        file_list_drop(list, is_dropped);
    }
    memory_free(is_dropped);
    return CTR_OK;
}

/* The paths that walks have found, without their endings. */
struct stems {
    struct name_table table;
    struct buffer paths; /* of const char *: for each stem, the first file that has it */
    struct buffer text;
};

static struct span stem_of(struct span path)
{
    static const char *const tar_ending[] = {".tar", NULL};
    return text_without_ending(text_without_ending(path, copy_endings), tar_ending);
}

static const char *path_at(const struct stems *stems, uint32_t index)
{
    assert(stems->paths.bytes);
    return BUFFER_ITEMS(&stems->paths, const char *)[index];
}

static enum ctr_status refuse_other(const struct stems *stems, uint32_t index, const char *path,
                                    struct ctr_error *error)
{
    const char *other = index == NO_NAME ? path : path_at(stems, index);
    if (strcmp(other, path) == 0)
        return CTR_OK;
    error_set(error, CTR_BAD_USAGE, 0, "%s and %s may hold the same rows", other, path);
    return error_remedy(error, "if one is a copy of the other, remove it; to read both, or only "
                               "some of a directory, name the files themselves");
}

static enum ctr_status add_stem(struct stems *stems, const char *path, struct ctr_error *error)
{
    uint32_t index = name_table_add(&stems->table, stem_of(span_of(path)));
    if (index == BUFFER_COUNT(&stems->paths, const char *))
        buffer_append(&stems->paths, (const void *)&path, sizeof path);
    if (index == NO_NAME || stems->paths.failed)
        return FAIL_NO_MEMORY(error);
    return refuse_other(stems, index, path, error);
}

/* An archive is unpacked beside itself, or into a directory of its own name. */
static enum ctr_status refuse_unpacked(struct stems *stems, const struct input_file *file,
                                       struct ctr_error *error)
{
    struct span archive = span_of(file->archive_path);
    struct span places[] = {span_between(archive.at, strrchr(archive.at, '/')), stem_of(archive)};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        buffer_clear(&stems->text);
        buffer_append_span(&stems->text, places[i]);
        buffer_append_span(&stems->text, span_of(file->path + archive.nbytes));
        TRY(buffer_check(&stems->text, error));
        uint32_t index = name_table_find(&stems->table, stem_of(buffer_span(&stems->text)));
        /* x.csv.zip has the stem of its own member x.csv. */
        if (index != NO_NAME && !span_is(archive, path_at(stems, index)))
            TRY(refuse_other(stems, index, file->path, error));
    }
    return CTR_OK;
}

static enum ctr_status compare_stems(struct stems *stems, const struct file_list *list,
                                     struct ctr_error *error)
{
    const struct input_file *end = list->files + list->nfiles;
    for (const struct input_file *file = list->files; file < end; file++) {
        if (file->is_from_dir)
            TRY(add_stem(stems, input_file_on_disk(file), error));
        if (file->is_from_archive_walk)
            TRY(add_stem(stems, file->path, error));
    }
    for (const struct input_file *file = list->files; file < end; file++)
        if (file->is_from_dir && file->member)
            TRY(refuse_unpacked(stems, file, error));
    return CTR_OK;
}

enum ctr_status repeats_refuse_copies(const struct file_list *list, struct ctr_error *error)
{
    struct stems stems = {0};
    enum ctr_status status = compare_stems(&stems, list, error);
    name_table_free(&stems.table);
    buffer_free(&stems.paths);
    buffer_free(&stems.text);
    return status;
}
