/* Builds the list of input files from names, file lists and directories. Files are checked without
 * being opened, since opening a FIFO would disturb its writer. Problems are collected, so that one
 * run reports them all. */
#include "io/file_list.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/name_table.h"
#include "base/system/write.h"
#include "base/text/text.h"
#include "io/listing/lake_table.h"
#include "io/listing/name_list.h"
#include "io/listing/repeats.h"
#include "io/listing/written_dir.h"
#include "io/sniff.h"

/* If none of a list's names exists so far: after how many to check whether they are really rows of
 * data, and after how many to give up. */
enum { NAMES_TO_JUDGE = 20, NAMES_TO_GIVE_UP = 1000 };

/* The endings that copying programs give to unfinished files: those of Hadoop, Flume and Flink; of
 * gsutil, rclone and WinSCP; and of browsers and scripts. */
static const char *const unfinished_endings[] = {
    "._COPYING_", ".tmp",  ".temp",       ".inprogress", ".in-progress", ".gstmp", ".partial",
    ".filepart",  ".part", ".crdownload", ".download",   ".incomplete",  NULL};

struct problem {
    const char *path;
    int code;
    const char *list_name; /* or NULL */
    uint64_t line;
};

/* The list being read; zeroed for the command line. */
struct listing {
    const char *name;
    uint64_t line;
    size_t nnames;
    size_t nabsent;
    size_t nrows; /* absent names that look like data */
};

struct list_builder {
    const struct file_list_options *options;
    const struct ctr_listener *listener;
    struct ctr_error *error;
    struct file_list *list;
    struct buffer files;           /* of struct input_file */
    struct buffer problems;        /* of struct problem */
    struct name_table linked_dirs; /* by device and inode: those walked behind a link */
    size_t named_nbytes;           /* of the path of the directory being walked */
    size_t nunfinished;
    const char *first_unfinished;
    struct listing listing;
    bool is_stdin_taken;
};

struct ancestor {
    const struct read_facts *facts;
    const struct ancestor *parent;
    bool is_behind_link;
    bool is_output; /* it has a manifest or a state directory */
};

bool file_list_is_unfinished(struct span name)
{
    return text_without_ending(name, unfinished_endings).nbytes < name.nbytes;
}

static bool is_dash(const char *path)
{
    return strcmp(path, "-") == 0;
}

static enum ctr_status claim_if_stdin(struct list_builder *builder, const char *path)
{
    if (read_named_fd(path) != STDIN_FILENO)
        return CTR_OK;
    if (!builder->is_stdin_taken) {
        builder->is_stdin_taken = true;
        return CTR_OK;
    }
    error_set(builder->error, CTR_BAD_USAGE, 0, "stdin is named twice, but can be read only once");
    return error_remedy(builder->error, "use \"-\" for one file list or for one data file");
}

static enum ctr_status add_problem(struct list_builder *builder, const char *path, int code)
{
    struct problem problem = {path, code, builder->listing.name, builder->listing.line};
    buffer_append(&builder->problems, &problem, sizeof problem);
    if (code == ENOMEM || builder->problems.failed)
        return FAIL_NO_MEMORY(builder->error);
    return CTR_OK;
}

/* The caller sets `file.path`, and the members that come from walking a directory. */
static enum ctr_status add_file(struct list_builder *builder, struct input_file file,
                                const struct read_facts *facts)
{
    const char *path = file.path;
    file.name = is_dash(path) ? "stdin" : path;
    file.named_nbytes = file.is_from_dir ? builder->named_nbytes : strlen(path);
    file.is_stream = is_dash(path) || facts->kind == READ_STREAM;
    file.is_argument = !file.is_from_dir && !builder->listing.name;
    bool is_read_directly = !file.is_stream && !builder->options->names_are_opaque;
    int code = is_read_directly ? read_check_access(input_file_on_disk(&file)) : 0;
    if (code)
        return add_problem(builder, path, code);
    if (facts->kind == READ_REGULAR) {
        file.device = facts->device;
        file.inode = facts->inode;
        file.modified = facts->modified;
    }
    file.nbytes = is_read_directly ? facts->nbytes : 0;
    buffer_append(&builder->files, &file, sizeof file);
    return buffer_check(&builder->files, builder->error);
}

static int compare_names(const void *a, const void *b)
{
    return text_compare_naturally(*(const struct span *)a, *(const struct span *)b);
}

static enum ctr_status add_dir(struct list_builder *builder, const char *path,
                               struct ancestor *self, bool may_be_split);

/* Walking a directory once for each link would take exponential time where links lead to links. */
static enum ctr_status add_inner_dir(struct list_builder *builder, const char *path,
                                     struct ancestor *self, bool is_link)
{
    const uint64_t key[] = {self->facts->device, self->facts->inode};
    for (const struct ancestor *above = self->parent; above; above = above->parent) {
        if (above->facts->device != key[0] || above->facts->inode != key[1])
            continue;
        listener_tell(builder->listener, CTR_LEVEL_WARNING,
                      "%s: left out: it leads back to a directory that holds it", path);
        return CTR_OK;
    }
    if (is_link) {
        size_t count = name_table_count(&builder->linked_dirs);
        uint32_t index =
            name_table_add(&builder->linked_dirs, span_at((const char *)key, sizeof key));
        if (index != count)
            return index == NO_NAME ? FAIL_NO_MEMORY(builder->error) : CTR_OK;
    }
    return add_dir(builder, path, self, is_link);
}

static enum ctr_status add_entry(struct list_builder *builder, struct span dir, struct span name,
                                 const struct ancestor *parent)
{
    dir.nbytes -= span_ends_with(dir, SPAN("/"));
    char *path = arena_zeroed(&builder->list->arena, dir.nbytes + name.nbytes + 2, 1);
    if (!path)
        return FAIL_NO_MEMORY(builder->error);
    memcpy(path, dir.at, dir.nbytes);
    path[dir.nbytes] = '/';
    memcpy(path + dir.nbytes + 1, name.at, name.nbytes);

    struct read_facts facts;
    struct stat entry;
    int code = read_stat(path, &facts);
    /* A split's directory may have any name. An unfinished copy may be renamed at any moment, so a
     * failed stat of it is no error. */
    bool is_split = parent->is_output && !code && facts.kind == READ_DIR;
    if (file_list_is_unfinished(name) && !is_split) {
        if (!builder->nunfinished++)
            builder->first_unfinished = path;
        return CTR_OK;
    }
    if (code || (code = write_inspect(path, false, &entry)))
        return add_problem(builder, path, code);
    bool is_link = S_ISLNK(entry.st_mode), is_behind_link = is_link || parent->is_behind_link;
    if (facts.kind == READ_REGULAR)
        return add_file(builder,
                        (struct input_file){.path = path,
                                            .is_from_dir = true,
                                            .is_behind_link = is_behind_link,
                                            .has_hard_links = entry.st_nlink > 1},
                        &facts);
    if (facts.kind == READ_DIR)
        return add_inner_dir(builder, path,
                             &(struct ancestor){&facts, parent, .is_behind_link = is_behind_link},
                             is_link);
    listener_tell(builder->listener, CTR_LEVEL_WARNING, "%s: left out: it is not a regular file",
                  path);
    return CTR_OK;
}

/* `may_be_split` is set if the walk did not come through the parent, which may be an output
 * directory with a manifest that covers this one. */
static enum ctr_status add_dir(struct list_builder *builder, const char *path,
                               struct ancestor *self, bool may_be_split)
{
    struct buffer names = {0}, visible = {0};
    int code = read_dir(path, &names);
    enum ctr_status status = code           ? add_problem(builder, path, code)
                             : may_be_split ? lake_table_check_above(path, builder->error)
                                            : CTR_OK;
    struct span rest = buffer_span(&names), name;
    while (!code && status == CTR_OK && span_next_piece(&rest, '\0', &name)) {
        status = lake_table_check_entry(path, name, builder->error);
        self->is_output |= span_is(name, MANIFEST_NAME) || span_is(name, STATE_DIR);
        if (file_list_is_visible(name))
            buffer_append(&visible, &name, sizeof name);
    }
    if (self->is_output || may_be_split)
        buffer_append(&builder->list->dirs, (const void *)&path, sizeof path);
    visible.failed |= builder->list->dirs.failed;
    if (status == CTR_OK)
        status = buffer_check(&visible, builder->error);
    size_t count = BUFFER_COUNT(&visible, struct span);
    if (count)
        qsort(visible.bytes, count, sizeof(struct span), compare_names);
    for (size_t i = 0; i < count && status == CTR_OK; i++)
        status = add_entry(builder, span_of(path), BUFFER_ITEMS(&visible, struct span)[i], self);
    buffer_free(&visible);
    buffer_free(&names);
    return status;
}

static enum ctr_status add_named_dir(struct list_builder *builder, const char *path,
                                     const struct read_facts *facts)
{
    size_t before = builder->files.nbytes + builder->problems.nbytes;
    size_t nunfinished = builder->nunfinished;
    size_t ndirs = BUFFER_COUNT(&builder->list->dirs, const char *);
    struct span bare = span_of(path);
    struct stat entry;
    bare.nbytes -= bare.nbytes > 1 && span_ends_with(bare, SPAN("/"));
    const char *bare_path = arena_copy_string(&builder->list->arena, bare);
    int code = bare_path ? write_inspect(bare_path, false, &entry) : ENOMEM;
    if (code)
        return add_problem(builder, path, code);
    name_table_free(&builder->linked_dirs);
    builder->named_nbytes = bare.nbytes;
    TRY(add_dir(builder, path, &(struct ancestor){facts, .is_behind_link = S_ISLNK(entry.st_mode)},
                true));
    if (builder->files.nbytes + builder->problems.nbytes > before)
        return CTR_OK;
    for (size_t i = ndirs; i < BUFFER_COUNT(&builder->list->dirs, const char *); i++)
        TRY(written_dir_check(BUFFER_ITEMS(&builder->list->dirs, const char *)[i],
                              &(struct file_list){0}, builder->listener, builder->error));
    error_set(builder->error, CTR_BAD_USAGE, 0, "%s: this directory holds no input file", path);
    return error_remedy(builder->error, "%s are read only if named themselves",
                        builder->nunfinished > nunfinished
                            ? "unfinished copies, with names such as x.tmp or x.part,"
                            : "names that begin with \".\" or \"_\"");
}

/* Fields and separators, or a bare number, with no extension at the end. */
static bool looks_like_row(const char *name)
{
    const char *dot = strrchr(name, '.');
    bool has_extension = dot && dot[1] && !is_digit(dot[1]) && !strpbrk(dot, "\t ,;:|");
    bool has_fields = strpbrk(name, "\t,;|\1") || (strpbrk(name, " :") && !strchr(name, '/'));
    return !has_extension && (has_fields || !name[strspn(name, "0123456789.-")]);
}

/* For a path that goes on past a regular file, which may be an archive: finds that file. */
static int find_archive(struct list_builder *builder, struct input_file *file,
                        struct read_facts *facts)
{
    char *outer = arena_copy_string(&builder->list->arena, span_of(file->path));
    int code = outer ? ENOTDIR : ENOMEM;
    for (char *slash; code == ENOTDIR && (slash = strrchr(outer, '/'));) {
        *slash = '\0';
        code = read_stat(outer, facts);
    }
    file->archive_path = outer;
    return code || facts->kind == READ_REGULAR ? code : ENOTDIR;
}

static enum ctr_status add_name(struct list_builder *builder, struct span name)
{
    const char *path = arena_copy_string(&builder->list->arena, name);
    if (!path)
        return FAIL_NO_MEMORY(builder->error);
    TRY(claim_if_stdin(builder, path));
    struct input_file file = {.path = path};
    struct read_facts facts = {.kind = READ_REGULAR};
    int code = is_dash(path) ? read_stat_fd(STDIN_FILENO, &facts) : read_stat(path, &facts);
    /* An opaque name may still be a local file, which no output must then overwrite. */
    if (builder->options->names_are_opaque)
        return add_file(builder, file, &facts);
    if (code == ENOTDIR)
        code = find_archive(builder, &file, &facts);
    if (code) {
        builder->listing.nabsent++;
        builder->listing.nrows += looks_like_row(path);
        return add_problem(builder, is_dash(path) ? "stdin" : path, code);
    }
    if (facts.kind == READ_DIR && !is_dash(path))
        return add_named_dir(builder, path, &facts);
    code = facts.kind == READ_STREAM && read_named_fd(path) < 0 ? read_check_access(path) : 0;
    return code ? add_problem(builder, path, code) : add_file(builder, file, &facts);
}

static const char *remedy_for(const struct problem *problem)
{
    struct span path = span_of(problem->path);
    if (problem->code == EACCES)
        return "check the permissions of the file and of the directories above it";
    if (strstr(problem->path, "://"))
        return "for remote files, name a command that prints one: "
               "--open-with 'hadoop fs -cat \"$1\"'";
    if (strchr(problem->path, '\n'))
        return "the name holds a line feed; a list of lines is read without -0";
    if (span_trim(path).nbytes < path.nbytes)
        return "the name begins or ends with a blank, which counts as part of it";
    if (strpbrk(problem->path, "*?~$"))
        return "ctrbatch does not expand wildcards, ~ or variables; name the files or their "
               "directory";
    if (problem->list_name && problem->path[0] != '/')
        return "paths in a list start from the current directory, not from the list's";
    return "check the name, and the current directory";
}

static enum ctr_status describe(const struct problem *problem, struct ctr_error *error)
{
    error_set(error, CTR_SYSTEM, problem->code, "%s", problem->path);
    if (problem->list_name)
        error_prefix(error, "%s:%llu: ", problem->list_name, (unsigned long long)problem->line);
    return error_remedy(error, "%s", remedy_for(problem));
}

static enum ctr_status report_problems(struct list_builder *builder)
{
    const struct problem *problems = BUFFER_ITEMS(&builder->problems, struct problem);
    size_t count = BUFFER_COUNT(&builder->problems, struct problem);
    if (count <= 1)
        return count ? describe(problems, builder->error) : CTR_OK;
    for (size_t i = 0; i < count; i++) {
        describe(&problems[i], builder->error);
        listener_tell(builder->listener, CTR_LEVEL_ERROR, "%s", builder->error->message);
    }
    error_set(builder->error, CTR_SYSTEM, problems->code,
              "%s input files are missing or unreadable; the first is %s",
              text_show_count(count).text, problems->path);
    return error_remedy(builder->error, "%s", remedy_for(problems));
}

/* Fails if the list so far is plainly not one of files that are here. */
static enum ctr_status judge_listing(struct list_builder *builder)
{
    const struct listing *listing = &builder->listing;
    if (listing->nabsent < listing->nnames)
        return CTR_OK;
    const struct problem *first = BUFFER_ITEMS(&builder->problems, struct problem) +
                                  BUFFER_COUNT(&builder->problems, struct problem) -
                                  listing->nabsent;
    if (listing->nrows * 2 > listing->nnames) {
        error_set(builder->error, CTR_BAD_USAGE, 0,
                  "%s:%llu: this looks like data, not like a list of files: \"%s\"", listing->name,
                  (unsigned long long)first->line, text_show(span_of(first->path)).text);
        return error_remedy(builder->error, REMEDY_FOR_DATA_AS_LIST);
    }
    if (listing->nnames < NAMES_TO_GIVE_UP)
        return CTR_OK;
    error_set(builder->error, CTR_SYSTEM, first->code,
              "%s: none of its first %s names is a file; the first is %s", listing->name,
              text_show_count(listing->nnames).text, first->path);
    return error_remedy(builder->error, "%s; " REMEDY_FOR_DATA_AS_LIST, remedy_for(first));
}

static enum ctr_status add_listed_name(void *context, struct span name, uint64_t line)
{
    struct list_builder *builder = context;
    builder->listing.line = line;
    builder->listing.nnames++;
    TRY(add_name(builder, name));
    return builder->listing.nnames >= NAMES_TO_JUDGE ? judge_listing(builder) : CTR_OK;
}

static enum ctr_status add_list(struct list_builder *builder, const char *path)
{
    const char *name = is_dash(path) ? "stdin" : path;
    builder->listing = (struct listing){.name = name};
    TRY(claim_if_stdin(builder, path));
    TRY(name_list_read(path, name, builder->options->nul_separated, add_listed_name, builder,
                       builder->error));
    if (builder->listing.nnames)
        return judge_listing(builder);
    error_set(builder->error, CTR_BAD_USAGE, 0, "%s: this file list is empty", name);
    return error_remedy(builder->error, "list one path a line, or check what made the list");
}

static enum ctr_status add_all(struct list_builder *builder)
{
    const struct file_list_options *options = builder->options;
    for (size_t i = 0; i < options->nlists; i++)
        TRY(add_list(builder, options->lists[i]));
    builder->listing = (struct listing){0};
    for (size_t i = 0; i < options->npaths; i++)
        TRY(add_name(builder, span_of(options->paths[i])));
    if (!options->nlists && !options->npaths) {
        if (isatty(STDIN_FILENO)) {
            error_set(builder->error, CTR_BAD_USAGE, 0, "no input: stdin is a terminal");
            return error_remedy(builder->error,
                                "name a file or a directory, give a list with -l, or "
                                "pipe data in; --help says more");
        }
        TRY(add_name(builder, SPAN("-")));
    }
    return report_problems(builder);
}

static int compare_inodes(const struct input_file *a, const struct input_file *b)
{
    if (a->device != b->device)
        return a->device < b->device ? -1 : 1;
    return (a->inode > b->inode) - (a->inode < b->inode);
}

/* Files of one inode stay in the order of the list. */
static int compare_files(const void *left, const void *right)
{
    const struct input_file *a = *(const struct input_file *const *)left;
    const struct input_file *b = *(const struct input_file *const *)right;
    int order = compare_inodes(a, b);
    return order ? order : (a > b) - (a < b);
}

static void sort_by_inode(struct file_list *list)
{
    for (size_t i = 0; i < list->nfiles; i++)
        list->by_inode[i] = &list->files[i];
    qsort((void *)list->by_inode, list->nfiles, sizeof(void *), compare_files);
}

/* ---- The interface ---- */

enum ctr_status file_list_build(struct file_list *list, const struct file_list_options *options,
                                const struct ctr_listener *listener, struct ctr_error *error)
{
    *list = (struct file_list){0};
    struct list_builder builder = {
        .options = options, .listener = listener, .error = error, .list = list};
    enum ctr_status status = add_all(&builder);
    buffer_free(&builder.problems);
    name_table_free(&builder.linked_dirs);
    if (status == CTR_OK)
        status = file_list_replace(list, &builder.files, error);
    buffer_free(&builder.files);
    TRY(status);
    if (builder.nunfinished)
        listener_tell(listener, CTR_LEVEL_NOTE,
                      "passing over unfinished copies: %s (the first is %s)",
                      text_show_count(builder.nunfinished).text, builder.first_unfinished);
    return repeats_drop_links(list, listener, error);
}

enum ctr_status file_list_check_dirs(const struct file_list *list,
                                     const struct ctr_listener *listener, struct ctr_error *error)
{
    for (size_t i = 0; i < BUFFER_COUNT(&list->dirs, const char *); i++)
        TRY(written_dir_check(BUFFER_ITEMS(&list->dirs, const char *)[i], list, listener, error));
    return repeats_refuse_copies(list, error);
}

enum ctr_status file_list_replace(struct file_list *list, struct buffer *files,
                                  struct ctr_error *error)
{
    size_t nfiles = BUFFER_COUNT(files, struct input_file);
    void *by_inode = arena_zeroed(&list->arena, nfiles, sizeof(void *));
    if (!by_inode)
        return FAIL_NO_MEMORY(error);
    memory_free(list->files);
    list->files = BUFFER_ITEMS(files, struct input_file);
    list->nfiles = nfiles;
    list->by_inode = (const struct input_file **)by_inode;
    *files = (struct buffer){0};
    bool has_stream = false;
    list->nbytes = 0;
    for (size_t i = 0; i < nfiles; i++) {
        has_stream |= list->files[i].is_stream;
        list->nbytes += list->files[i].nbytes;
    }
    list->nbytes = has_stream ? 0 : list->nbytes;
    sort_by_inode(list);
    return CTR_OK;
}

void file_list_drop(struct file_list *list, const bool *is_dropped)
{
    size_t nkept = 0;
    for (size_t i = 0; i < list->nfiles; i++) {
        if (!is_dropped[i])
            list->files[nkept++] = list->files[i];
        else if (list->nbytes)
            list->nbytes -= list->files[i].nbytes;
    }
    list->nfiles = nkept;
    sort_by_inode(list);
}

static int compare_with_file(const void *wanted, const void *file)
{
    return compare_inodes(wanted, *(const struct input_file *const *)file);
}

const struct input_file *file_list_find_same(const struct file_list *list,
                                             const struct read_facts *facts)
{
    if (facts->kind != READ_REGULAR || !facts->inode || !list->nfiles)
        return NULL;
    assert(list->by_inode);
    const struct input_file wanted = {.device = facts->device, .inode = facts->inode};
    const struct input_file *const *found = (const struct input_file *const *)bsearch(
        &wanted, (const void *)list->by_inode, list->nfiles, sizeof(void *), compare_with_file);
    return found ? *found : NULL;
}

void file_list_free(struct file_list *list)
{
    memory_free(list->files);
    buffer_free(&list->dirs);
    hold_release(list->hold);
    arena_free(&list->arena);
    *list = (struct file_list){0};
}
