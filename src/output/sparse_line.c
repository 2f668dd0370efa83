/* Planning and writing the lines of libsvm and libffm. */
#include "output/sparse_line.h"

#include <stdlib.h>

#include "output/features.h"

/* A field's number, an index and a value, each with the byte after it. */
enum { MAX_TOKEN_NBYTES = 3 * (SPELL_MAX_NBYTES + 1) };

enum place { PLACE_LABEL, PLACE_WEIGHT, PLACE_QUERY, PLACE_FEATURE, PLACE_BESIDE_IDS };

struct feature {
    uint64_t id;
    uint32_t order; /* in its list: the order of adding floats changes their sum */
    float value;
};

static enum place place_of(const struct ctr_column *column)
{
    static const enum place by_role[] = {
        [CTR_ROLE_FEATURE] = PLACE_FEATURE,
        [CTR_ROLE_ID_WEIGHTS] = PLACE_BESIDE_IDS,
        [CTR_ROLE_ROW_WEIGHT] = PLACE_WEIGHT,
        [CTR_ROLE_QUERY] = PLACE_QUERY,
    };
    return column->kind == CTR_KIND_LABEL ? PLACE_LABEL : by_role[column->role];
}

static char *put_leading(char *out, const struct row *row, const struct row_field *field)
{
    enum place place = place_of(field->column);
    if (place == PLACE_WEIGHT)
        out[-1] = ':';
    else if (place == PLACE_QUERY)
        out = row_put_span(out, SPAN("qid:"));
    out = row_put_number(out, field->type, row->arrays[field->index].values, row->index);
    *out++ = ' ';
    return out;
}

static inline char *put_index(char *out, const struct row_field *field, uint64_t index)
{
    if (field->prefix.nbytes)
        out = row_put_prefix(out, field);
    out = spell_uint64(out, field->first_index + index);
    *out++ = ':';
    return out;
}

static char *put_floats(char *out, const struct row_field *field, struct row_values list)
{
    for (size_t place = list.first; place < list.end; place++) {
        out = put_index(out, field, place - list.first);
        out = row_put_number(out, field->type, list.values, place);
        *out++ = ' ';
    }
    return out;
}

static inline char *put_id(char *out, const struct row_field *field, uint64_t id, float value)
{
    out = put_index(out, field, id);
    *out = '1';
    out = value == 1 ? out + 1 : spell_float32(out, value);
    *out++ = ' ';
    return out;
}

static int compare_features(const void *left, const void *right)
{
    const struct feature *a = left, *b = right;
    if (a->id != b->id)
        return a->id < b->id ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

/* Only a fill can be outside its table, where it would take another column's index. */
static inline bool is_outside_table(const struct ctr_column *column, uint64_t id)
{
    return column->table_size && id >= column->id_offset + column->table_size;
}

static char *refuse_fill(const struct row *row, const struct row_field *field, uint64_t id)
{
    char spelling[SPELL_ROOM_NBYTES];
    char *end = field->type == CTR_TYPE_UINT64 ? spell_uint64(spelling, id)
                                               : spell_int64(spelling, (int64_t)id);
    return row_refuse_value(row, ((const struct sparse_plan *)row->plan)->format, field,
                            span_between(spelling, end), "it is outside the column's table",
                            "fill=0");
}

static char *put_sorted_ids(char *out, const struct row *row, const struct row_field *field,
                            struct row_values list)
{
    const float *weights = field->is_weighted ? row_weights(row, field) : NULL;
    uint32_t count = (uint32_t)(list.end - list.first);
    struct feature *features = buffer_reserve(row->spare, count * sizeof *features);
    if (!features) {
        error_set_no_memory(row->error);
        return NULL;
    }
    for (uint32_t i = 0; i < count; i++)
        features[i] = (struct feature){row_whole_at(field->type, list.values, list.first + i), i,
                                       weights ? weights[i] : 1};
    qsort(features, count, sizeof *features, compare_features);
    for (uint32_t i = 0; i < count;) {
        uint64_t id = features[i].id;
        if (UNLIKELY(is_outside_table(field->column, id)))
            return refuse_fill(row, field, id);
        double sum = features[i].value;
        while (++i < count && features[i].id == id)
            sum += features[i].value;
        out = put_id(out, field, id, (float)sum);
    }
    return out;
}

static char *refuse_negative(const struct row *row, const struct row_field *field, uint64_t id)
{
    char spelling[SPELL_ROOM_NBYTES];
    return row_refuse_value(row, ((const struct sparse_plan *)row->plan)->format, field,
                            span_between(spelling, spell_int64(spelling, (int64_t)id)),
                            "an index cannot be negative", "mod=N");
}

static char *put_ids(char *out, const struct row *row, const struct row_field *field,
                     struct row_values list)
{
    const float *weights = field->is_weighted ? row_weights(row, field) : NULL;
    for (size_t place = list.first; place < list.end; place++) {
        uint64_t id = row_whole_at(field->type, list.values, place);
        if (UNLIKELY(is_outside_table(field->column, id)))
            return refuse_fill(row, field, id);
        if (UNLIKELY(field->type != CTR_TYPE_UINT64 && id >> 63))
            return refuse_negative(row, field, id);
        out = put_id(out, field, id, weights ? weights[place - list.first] : 1);
    }
    return out;
}

static char *write_row(const struct row *row, char *out)
{
    const struct sparse_plan *plan = (const struct sparse_plan *)row->plan;
    const struct row_field *field = plan->rows.fields, *end = field + plan->rows.nfields;
    char *start = out;
    for (; field < plan->rows.fields + plan->nleading; field++)
        out = put_leading(out, row, field);
    for (; field < end; field++) {
        struct row_values list = row_values(row, field);
        if (!kind_is_id(field->column->kind))
            out = put_floats(out, field, list);
        else if (plan->sorts_indices && list.end - list.first > 1)
            out = put_sorted_ids(out, row, field, list);
        else
            out = put_ids(out, row, field, list);
        if (UNLIKELY(!out))
            return NULL;
    }
    if (UNLIKELY(out == start)) {
        error_set(row->error, CTR_BAD_DATA, 0,
                  "%s output cannot hold a row with no label and no feature: it is a blank line",
                  plan->format);
        error_remedy(row->error, "name a label with --label, or use --to slot");
        return NULL;
    }
    out[-1] = '\n';
    return out;
}

/* `is_taken` tells whether another column already has the same place. */
static enum ctr_status check_column(const struct sparse_plan *plan, const struct ctr_column *column,
                                    bool is_taken, struct ctr_error *error)
{
    enum place place = place_of(column);
    const char *reason = NULL, *rule = NULL;
    if (features_marks_padding(column)) {
        reason = "it would pass for a feature, and padding for rows";
    } else if (column->kind == CTR_KIND_TEXT) {
        reason = "a line has no place for text";
        rule = "id hash=xxh3";
    } else if (column->kind == CTR_KIND_FLOATS && !column->dim) {
        reason = "floats are numbered by position, so a list of them needs a fixed size";
        rule = "dim=N";
    } else if (place == PLACE_LABEL && is_taken) {
        reason = "a line has one label";
    } else if (place == PLACE_QUERY && !plan->has_query) {
        reason = "a line has no place for a query id";
    } else if (place != PLACE_LABEL && place != PLACE_FEATURE && !plan->nleading) {
        reason = "it belongs after the label, and there is none";
    }
    return reason ? row_refuse_column(plan->format, column, reason, rule, error) : CTR_OK;
}

enum ctr_status sparse_plan_begin(struct sparse_plan *plan, const struct table *table,
                                  const struct output_options *options, struct ctr_error *error)
{
    TRY(row_plan_begin(&plan->rows, table, options, error));
    for (enum place place = PLACE_LABEL; place <= PLACE_FEATURE; place++) {
        size_t nearlier = plan->rows.nfields;
        for (size_t i = 0; i < table->ncolumns; i++) {
            if (place_of(&table->columns[i]) != place)
                continue;
            TRY(check_column(plan, &table->columns[i], plan->rows.nfields > nearlier, error));
            row_plan_add(&plan->rows, i, 0, MAX_TOKEN_NBYTES);
            plan->nleading += place != PLACE_FEATURE;
        }
    }
    plan->rows.write_row = write_row;
    return CTR_OK;
}
