/* Knows a table by its metadata: Delta Lake has _delta_log/, Iceberg has metadata/ with files named
 * N.metadata.json, and Hudi has .hoodie/ and a marker file in each partition. */
#include "io/listing/lake_table.h"

#include "base/system/read.h"
#include "base/system/write.h"

#define ICEBERG "an Iceberg"

static enum ctr_status refuse(const char *format, struct ctr_error *error)
{
    error_set(error, CTR_BAD_USAGE, 0,
              "%s table, which keeps deleted and replaced rows among its files", format);
    return error_remedy(error, "export it to plain Parquet with an engine that reads such tables; "
                               "or name its live files one by one, if no row in them is deleted");
}

static const char *format_marked_by(struct span name)
{
    if (span_is(name, "_delta_log"))
        return "a Delta Lake";
    bool is_hudi =
        span_is(name, ".hoodie") || span_starts_with(name, SPAN(".hoodie_partition_metadata"));
    return is_hudi ? "a Hudi" : NULL;
}

/* As v1.metadata.json, or 00001-UUID.metadata.json. */
static bool is_iceberg_metadata(struct span name)
{
    return (span_ends_with(name, SPAN(".metadata.json")) ||
            span_ends_with(name, SPAN(".metadata.json.gz"))) &&
           is_digit(name.at[name.at[0] == 'v']);
}

/* Sets `*format` if `dir` has an entry `name`, and that marks a table. */
static enum ctr_status look_for(struct span dir, const char *name, const char **format,
                                struct ctr_error *error)
{
    struct buffer path = {0}, names = {0};
    struct read_facts facts;
    const char *marked = format_marked_by(span_of(name));
    buffer_printf(&path, "%.*s/%s", (int)dir.nbytes, dir.at, name);
    const char *entry = buffer_string(&path);
    int code = path.failed ? ENOMEM : marked ? read_stat(entry, &facts) : read_dir(entry, &names);
    if (!code && marked)
        *format = marked;
    for (struct span rest = buffer_span(&names), inner; span_next_piece(&rest, '\0', &inner);)
        if (is_iceberg_metadata(inner))
            *format = ICEBERG;
    enum ctr_status status =
        read_is_outage(code) ? FAIL_SYSTEM(error, code, "%s: cannot inspect", entry) : CTR_OK;
    buffer_free(&path);
    buffer_free(&names);
    return status;
}

enum ctr_status lake_table_check_entry(const char *dir, struct span name, struct ctr_error *error)
{
    const char *format = format_marked_by(name);
    if (span_is(name, "metadata"))
        TRY(look_for(span_of(dir), "metadata", &format, error));
    if (!format)
        return CTR_OK;
    refuse(format, error);
    return error_prefix(error, "%s %s ", dir,
                        span_starts_with(name, SPAN(".hoodie_")) ? "is part of" : "is");
}

/* Delta Lake's partitions are named KEY=VALUE, or by two random characters. */
static bool may_be_in_delta_table(struct span name)
{
    return span_find(name, '=') || name.nbytes == 2 || span_is(name, "_delta_log") ||
           span_is(name, "_change_data");
}

/* It climbs only through names that a table makes, so that a table which was written to a shared
 * directory does not bar all else in there. */
static enum ctr_status find_root(struct span *path, const char **format, struct ctr_error *error)
{
    bool may_be_delta = true;
    for (const char *slash; !*format && (slash = memrchr(path->at, '/', path->nbytes));) {
        struct span name = span_between(slash + 1, span_end(*path));
        *path = span_between(path->at, slash);
        may_be_delta &= may_be_in_delta_table(name);
        if (may_be_delta)
            TRY(look_for(*path, "_delta_log", format, error));
        if (span_is(name, "data") || span_is(name, "metadata"))
            TRY(look_for(*path, "metadata", format, error));
    }
    return CTR_OK;
}

enum ctr_status lake_table_check_above(const char *dir, struct ctr_error *error)
{
    struct buffer real = {0};
    const char *format = NULL;
    int code = write_real_path(dir, &real);
    struct span root = buffer_span(&real);
    enum ctr_status status = read_is_outage(code)
                                 ? FAIL_SYSTEM(error, code, "%s: cannot inspect", dir)
                                 : find_root(&root, &format, error);
    if (status == CTR_OK && format) {
        refuse(format, error);
        status = error_prefix(error, "%s is part of %.*s, ", dir, (int)root.nbytes, root.at);
    }
    buffer_free(&real);
    return status;
}

static bool is_at_or_below(struct span path, struct span dir)
{
    return !dir.nbytes || span_equal(path, dir) ||
           (span_starts_with(path, dir) && path.at[dir.nbytes] == '/');
}

enum ctr_status lake_table_check_member(const char *archive, struct span name, struct span inner,
                                        struct ctr_error *error)
{
    struct span root = span_at(name.at, 0);
    for (struct span rest = name, part; span_next_piece(&rest, '/', &part);) {
        bool is_iceberg = span_is(part, "metadata") && rest.at && is_iceberg_metadata(rest);
        const char *format = is_iceberg ? ICEBERG : format_marked_by(part);
        if (format && (is_at_or_below(root, inner) || is_at_or_below(inner, root))) {
            refuse(format, error);
            return error_prefix(error, "%s%s%.*s is ", archive, root.nbytes ? "/" : "",
                                (int)root.nbytes, root.at);
        }
        root = span_between(name.at, span_end(part));
    }
    return CTR_OK;
}
