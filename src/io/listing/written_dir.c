/* Checks an input directory that ctrbatch wrote against its manifest, which lies in the directory
 * itself or, for a split, in its parent. */
#include "io/listing/written_dir.h"

#include <inttypes.h>

#include "base/name_table.h"
#include "base/system/write.h"
#include "base/text/text.h"

#define MAX_MANIFEST_NBYTES (2048 * MIB)
#define VERSION_MEMBER "manifest_version"
#define REMEDY_TO_READ_ANYWAY "to read what is there, name the files themselves"

struct audit {
    const char *dir; /* as the user reached it */
    const struct file_list *list;
    struct span split; /* the directory's own name, if the manifest lies above it; else NULL at */
    struct buffer real_path, path, text;
    struct name_table parts; /* by their paths from `dir` */
    struct name_table dirs;  /* that hold parts, likewise; each is empty or ends in a slash */
    bool has_padding;        /* so the parts have more rows than the manifest states */
    struct arena arena;
};

/* Valid until the next call. */
static const char *path_of(struct audit *audit, const char *step, const char *name)
{
    const char *slash = span_ends_with(span_of(audit->dir), SPAN("/")) ? "" : "/";
    buffer_clear(&audit->path);
    buffer_printf(&audit->path, "%s%s%s%s", audit->dir, slash, step, name);
    return buffer_string(&audit->path);
}

static enum ctr_status look(struct audit *audit, const char *step, const char *name,
                            struct read_facts *facts, bool *exists, struct ctr_error *error)
{
    const char *path = path_of(audit, step, name);
    TRY(buffer_check(&audit->path, error));
    return read_look(path, facts, exists, error);
}

static const char *last_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static void note_rows(const struct audit *audit, const struct read_facts *part,
                      const struct json *output)
{
    const struct input_file *found = file_list_find_same(audit->list, part);
    struct input_file *file = found ? &audit->list->files[found - audit->list->files] : NULL;
    struct ctr_error unused;
    if (file && !file->member && !audit->has_padding)
        file->has_nrows = json_get_uint64(output, "rows", &file->nrows, &unused) == CTR_OK;
}

static enum ctr_status check_part(struct audit *audit, const char *name, uint64_t nbytes,
                                  const struct json *output, struct ctr_error *error)
{
    struct read_facts facts;
    bool exists;
    if (name_table_add(&audit->parts, span_of(name)) == NO_NAME ||
        name_table_add(&audit->dirs, span_between(name, last_name(name))) == NO_NAME)
        return FAIL_NO_MEMORY(error);
    TRY(look(audit, "", name, &facts, &exists, error));
    if (exists && facts.nbytes == nbytes) {
        note_rows(audit, &facts, output);
        return CTR_OK;
    }
    if (exists)
        error_set(error, CTR_BAD_DATA, 0, "%s has %s bytes, and " MANIFEST_NAME " says %s",
                  audit->path.bytes, text_show_count(facts.nbytes).text,
                  text_show_count(nbytes).text);
    else
        error_set(error, CTR_BAD_DATA, 0, "%s is missing, though " MANIFEST_NAME " lists it",
                  audit->path.bytes);
    return error_remedy(
        error, "copy it again, or repeat the conversion with --resume; " REMEDY_TO_READ_ANYWAY);
}

/* A file that is not on the input list, such as a link to a part, adds no rows and may stay. */
static enum ctr_status check_unlisted(struct audit *audit, const char *step, const char *name,
                                      struct ctr_error *error)
{
    struct read_facts facts;
    bool exists;
    buffer_clear(&audit->text);
    buffer_printf(&audit->text, "%s%s", step, name);
    TRY(buffer_check(&audit->text, error));
    if (name_table_find(&audit->parts, buffer_span(&audit->text)) != NO_NAME)
        return CTR_OK;
    TRY(look(audit, step, name, &facts, &exists, error));
    const struct input_file *file = exists ? file_list_find_same(audit->list, &facts) : NULL;
    if (!file || strcmp(last_name(input_file_on_disk(file)), name) != 0)
        return CTR_OK;
    error_set(error, CTR_BAD_DATA, 0,
              "%s lies among the parts of an output, but " MANIFEST_NAME " does not list it",
              audit->path.bytes);
    return error_remedy(error, "move it away, or begin its name with _; " REMEDY_TO_READ_ANYWAY);
}

static enum ctr_status check_names_in(struct audit *audit, const char *step,
                                      struct ctr_error *error)
{
    struct buffer names = {0};
    int code = read_dir(path_of(audit, step, ""), &names);
    enum ctr_status status = buffer_check(&audit->path, error);
    if (status == CTR_OK && code)
        status = FAIL_SYSTEM(error, code, "%s: cannot list", audit->path.bytes);
    for (struct span rest = buffer_span(&names), name;
         status == CTR_OK && span_next_piece(&rest, '\0', &name);)
        if (file_list_is_visible(name))
            status = check_unlisted(audit, step, name.at, error);
    buffer_free(&names);
    return status;
}

static enum ctr_status blame_manifest(struct audit *audit, struct ctr_error *error)
{
    if (error->status != CTR_BAD_DATA)
        return error->status;
    error_prefix(error, "%s cannot vouch for the parts: ",
                 path_of(audit, audit->split.at ? "../" : "", MANIFEST_NAME));
    return error_remedy(error, "copy it again; " REMEDY_TO_READ_ANYWAY);
}

static enum ctr_status check_outputs(struct audit *audit, const struct json *outputs,
                                     struct ctr_error *error)
{
    for (const struct json *output = outputs->first; output; output = output->next) {
        const char *path;
        uint64_t nbytes;
        if (json_get_string(output, "path", &path, error) != CTR_OK ||
            json_get_uint64(output, "bytes", &nbytes, error) != CTR_OK)
            return blame_manifest(audit, error);
        if (!audit->split.at)
            TRY(check_part(audit, path, nbytes, output, error));
        else if (span_starts_with(span_of(path), audit->split) && path[audit->split.nbytes] == '/')
            TRY(check_part(audit, path + audit->split.nbytes + 1, nbytes, output, error));
    }
    for (size_t i = 0; i < name_table_count(&audit->dirs); i++)
        TRY(check_names_in(audit, name_table_at(&audit->dirs, i).at, error));
    return CTR_OK;
}

enum ctr_status manifest_check_version(const struct json *object, const char *name,
                                       struct ctr_error *error)
{
    uint64_t version;
    TRY(json_get_uint64(object, name, &version, error));
    if (version <= MANIFEST_VERSION)
        return CTR_OK;
    error_set(error, CTR_BAD_DATA, 0, "it is of version %" PRIu64 ", from a newer ctrbatch",
              version);
    return error_remedy(error, "use that ctrbatch, or choose another directory");
}

/* Other programs use this file name too, so first decide whether it is ours. A copied directory may
 * lack the hidden state directory, so a damaged manifest is also recognised by how it begins. */
static enum ctr_status check_manifest(struct audit *audit, const char *step, bool has_state,
                                      struct ctr_error *error)
{
    const struct json *root = NULL, *outputs;
    const char *path = path_of(audit, step, MANIFEST_NAME);
    TRY(buffer_check(&audit->path, error));
    TRY(read_whole_file(path, MAX_MANIFEST_NBYTES, &audit->text, error));
    struct span text = buffer_span(&audit->text);
    enum ctr_status status = json_read(text, &audit->arena, &root, error);
    bool is_ours =
        has_state || span_starts_with(text, SPAN("{\n  \"" VERSION_MEMBER "\": ")) ||
        (status == CTR_OK && json_find(root, VERSION_MEMBER) && json_find(root, "output_format"));
    if (!is_ours && status != CTR_SYSTEM)
        return CTR_OK;
    if (status != CTR_OK || manifest_check_version(root, VERSION_MEMBER, error) != CTR_OK ||
        json_get(root, "outputs", JSON_ARRAY, &outputs, error) != CTR_OK)
        return blame_manifest(audit, error);
    uint64_t npadded;
    struct ctr_error unused;
    audit->has_padding =
        json_get_uint64(root, "rows_padded", &npadded, &unused) != CTR_OK || npadded;
    return check_outputs(audit, outputs, error);
}

static enum ctr_status name_split(struct audit *audit, struct ctr_error *error)
{
    int code = write_real_path(audit->dir, &audit->real_path);
    if (code)
        return FAIL_SYSTEM(error, code, "%s: cannot inspect", audit->dir);
    audit->split = span_of(last_name(buffer_string(&audit->real_path)));
    return buffer_check(&audit->real_path, error);
}

/* `step` leads from the audited directory to the one that may be an output directory. */
static enum ctr_status check_at(struct audit *audit, const char *step,
                                const struct ctr_listener *listener, bool *is_output,
                                struct ctr_error *error)
{
    const struct read_facts *own = &audit->list->output_path;
    struct read_facts facts;
    bool has_manifest, has_state, exists;
    TRY(look(audit, step, STATE_DIR, &facts, &has_state, error));
    TRY(look(audit, step, MANIFEST_NAME, &facts, &has_manifest, error));
    has_manifest = has_manifest && facts.kind == READ_REGULAR;
    if (!(*is_output = has_state || has_manifest))
        return CTR_OK;
    TRY(look(audit, step, ".", &facts, &exists, error));
    if (exists && own->inode && facts.inode == own->inode && facts.device == own->device)
        return CTR_OK;
    if (*step)
        TRY(name_split(audit, error));
    if (has_manifest)
        TRY(check_manifest(audit, step, has_state, error));
    TRY(look(audit, step, SUCCESS_NAME, &facts, &exists, error));
    if (has_state && !exists)
        listener_tell(listener, CTR_LEVEL_WARNING,
                      "%s may lack rows: the run that writes it has not finished, for there is "
                      "no " SUCCESS_NAME,
                      audit->dir);
    return CTR_OK;
}

enum ctr_status written_dir_check(const char *path, const struct file_list *list,
                                  const struct ctr_listener *listener, struct ctr_error *error)
{
    struct audit audit = {.dir = path, .list = list};
    bool is_output;
    enum ctr_status status = check_at(&audit, "", listener, &is_output, error);
    if (status == CTR_OK && !is_output)
        status = check_at(&audit, "../", listener, &is_output, error);
    buffer_free(&audit.real_path);
    buffer_free(&audit.path);
    buffer_free(&audit.text);
    name_table_free(&audit.parts);
    name_table_free(&audit.dirs);
    arena_free(&audit.arena);
    return status;
}
