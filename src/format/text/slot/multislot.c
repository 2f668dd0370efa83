/* Reads `multislot`, the format of Paddle's Dataset. Each slot is a group of a count and that many
 * values: "1 0 2 17 42" has the slots [0] and [17, 42]. */
#include "format/text/simd/simd.h"
#include "format/text/text_source.h"

static bool read_count(struct span token, uint64_t *count)
{
    struct integer integer;
    if (number_read_integer(token, &integer) != NUMBER_OK || integer.is_negative)
        return false;
    *count = integer.magnitude;
    return true;
}

/* The number of groups; 0 if one is malformed, or if the line has no value. */
static size_t count_groups(struct span line)
{
    size_t ngroups = 0, nvalues = 0;
    for (struct span token; record_next_token(&line, '\0', &token); ngroups++) {
        uint64_t count;
        if (!read_count(token, &count))
            return 0;
        for (; count; count--, nvalues++)
            if (!record_next_token(&line, '\0', &token) || span_find(token, ',') ||
                span_find(token, ';'))
                return 0;
    }
    return nvalues ? ngroups : 0;
}

static bool fits(const struct probe *probe)
{
    size_t nlines;
    probe_commonest(probe, count_groups, &nlines);
    return 2 * nlines > probe->nlines ||
           (2 * nlines == probe->nlines && count_groups(probe->lines[0]) > 1);
}

static enum ctr_status settle(const struct probe *probe, struct dialect *dialect,
                              struct ctr_error *error)
{
    (void)error;
    size_t nlines;
    dialect->nfields = probe_commonest(probe, count_groups, &nlines);
    if (!dialect->nfields)
        dialect->nfields = MAX(name_table_count(probe->schema_names), (size_t)(probe->nlines > 0));
    return CTR_OK;
}

static struct field field_at(const struct dialect *dialect, size_t position, char name[static 24])
{
    (void)dialect;
    return format_numbered_field(position, FIELD_GROUP, position, name);
}

static enum split_result split_group(struct splitter *splitter, struct span *rest, size_t position)
{
    struct row_error *row_error = &splitter->row_error;
    struct span count_token, token;
    uint64_t count;
    if (!record_next_token(rest, '\0', &count_token))
        return refuse_width(splitter, count_token, "group", position, splitter->header->nfields,
                            "every row needs every group; write an empty one as 0");
    if (!read_count(count_token, &count)) {
        row_error_set(row_error, count_token, "is not the count of a group");
        row_error_quote(row_error, count_token);
        row_error_remedy(row_error, "check the counts of the groups before it");
        return SPLIT_BAD;
    }
    for (; count; count--) {
        if (!record_next_token(rest, '\0', &token)) {
            row_error_set(row_error, count_token, "the line ends inside group %zu", position);
            row_error_remedy(row_error, "the line was cut, or a count is too large");
            return SPLIT_BAD;
        }
        splitter_add_at(splitter, position, token);
    }
    return SPLIT_ROW;
}

static enum split_result split(struct splitter *splitter, struct span record)
{
    struct span extra;
    for (size_t position = 0; position < splitter->header->nfields; position++)
        if (split_group(splitter, &record, position) != SPLIT_ROW)
            return SPLIT_BAD;
    if (!record_next_token(&record, '\0', &extra))
        return SPLIT_ROW;
    row_error_set(&splitter->row_error, extra, "the row goes on after its %zu groups",
                  splitter->header->nfields);
    row_error_remedy(&splitter->row_error, "two lines were joined, or a count is too small");
    return SPLIT_BAD;
}

const struct input_format multislot_format = {
    .name = "multislot",
    .source = &text_source,
    .field_noun = "slot",
    .needs_all_names = true,
    .unseen_class = FIELD_GROUP,
    .simd_kind = SIMD_MULTISLOT,
    .profile_lines = simd_profile_lines,
    .fits = fits,
    .settle = settle,
    .split = split,
    .field_at = field_at,
};
