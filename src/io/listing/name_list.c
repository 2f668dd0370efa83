/* Reads file lists (-l). A list of lines is read like any text input, so BOMs, UTF-16 and gzip all
 * work, and a huge data file given by mistake is never read far. */
#include "io/listing/name_list.h"

#include "base/system/read.h"
#include "io/block.h"

#define MAX_NAME_NBYTES (16 * KIB) /* a signed URL is longer than any path */
#define MAX_NUL_LIST_NBYTES (256 * MIB)

struct walk {
    const char *list_name;
    name_visitor *visit;
    void *context;
    uint64_t line;
    struct ctr_error *error;
};

static enum ctr_status fail_binary(const struct walk *walk)
{
    error_set(walk->error, CTR_BAD_USAGE, 0, "%s: this file list is not text", walk->list_name);
    return error_remedy(
        walk->error, "for names separated by NUL bytes add -0; to read a data file, drop the -l");
}

static enum ctr_status offer(const struct walk *walk, struct span name)
{
    if (name.nbytes <= MAX_NAME_NBYTES)
        return walk->visit(walk->context, name, walk->line);
    error_set(walk->error, CTR_BAD_USAGE, 0, "%s:%llu: too long to be a file name", walk->list_name,
              (unsigned long long)walk->line);
    return error_remedy(walk->error, REMEDY_FOR_DATA_AS_LIST);
}

static enum ctr_status walk_nul_separated(struct walk *walk, const char *path)
{
    struct buffer contents = {0};
    enum ctr_status status = read_whole_file(path, MAX_NUL_LIST_NBYTES, &contents, walk->error);
    struct span rest = buffer_span(&contents), name;
    while (status == CTR_OK && span_next_piece(&rest, '\0', &name)) {
        walk->line++;
        if (name.nbytes)
            status = offer(walk, name);
    }
    buffer_free(&contents);
    return status;
}

static enum ctr_status walk_block(struct walk *walk, struct span text)
{
    struct span rest = span_at(text.at, text.nbytes - 1), line;
    while (span_next_piece(&rest, '\n', &line)) {
        walk->line++;
        line.nbytes -= span_ends_with(line, SPAN("\r"));
        struct span trimmed = span_trim(line);
        if (span_find(line, '\0'))
            return fail_binary(walk);
        if ((trimmed.nbytes && trimmed.at[0] != '#') || line.nbytes > MAX_NAME_NBYTES)
            TRY(offer(walk, line));
    }
    return CTR_OK;
}

static enum ctr_status walk_lines(struct walk *walk, const char *path)
{
    const struct input_file file = {.path = path, .name = walk->list_name};
    const struct byte_reader_options options = {.cancel_fd = -1};
    const struct block_limits limits = {.target_nbytes = 64 * KIB,
                                        .max_line_nbytes = MAX_NAME_NBYTES};
    struct block_reader reader = {0};
    struct block block = {0};
    enum ctr_status status = byte_reader_open(&file, &options, &reader.byte_reader, walk->error);
    if (status == CTR_BAD_DATA)
        status = fail_binary(walk);
    while (status == CTR_OK &&
           (status = block_read(&reader, &limits, &block, walk->error)) == CTR_OK &&
           block.text.nbytes)
        status = walk_block(walk, block.text);
    block_free(&block);
    block_reader_free(&reader);
    byte_reader_close(reader.byte_reader);
    return status;
}

enum ctr_status name_list_read(const char *path, const char *list_name, bool nul_separated,
                               name_visitor *visit, void *context, struct ctr_error *error)
{
    struct walk walk = {.list_name = list_name, .visit = visit, .context = context, .error = error};
    return nul_separated ? walk_nul_separated(&walk, path) : walk_lines(&walk, path);
}
