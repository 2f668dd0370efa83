/* Resolving the names in conditions and in --join, --group-by and --order-by. */
#include "schema/events/resolve.h"

#include "base/text/words.h"
#include "schema/amend.h"

static enum ctr_status refuse_list(const struct column_spec *spec, const char *origin,
                                   struct ctr_error *error)
{
    struct buffer option = {0};
    words_append_rule_option(&option, spec->name,
                             spec->kind == CTR_KIND_IDS     ? "id"
                             : spec->kind == CTR_KIND_TIMES ? "time"
                                                            : "float");
    error_set(error, CTR_BAD_USAGE, 0, "%s: %s is a list, and one value is needed", origin,
              spec->name);
    error_remedy(error, "if no row has more than one, add %s", buffer_string(&option));
    buffer_free(&option);
    return CTR_BAD_USAGE;
}

/* For a column that is in the schema already, if it exists at all. */
static enum ctr_status use_column(struct schema *schema, const char *name, const char *origin,
                                  uint32_t *index, struct ctr_error *error)
{
    *index = amend_find(schema, name);
    if (*index == NO_NAME) {
        enum ctr_status status =
            amend_fail_no_match(schema, &(struct pattern){PATTERN_NAME, name}, origin, error);
        return name[0] == '@' ? error_remedy(error, "a condition can count @earlier and @later")
                              : status;
    }
    struct schema_column *column = schema_at(schema, *index);
    if (column->cross_rule) {
        error_set(error, CTR_BAD_USAGE, 0, "%s: %s is made by a rule, and is not in the input",
                  origin, name);
        return error_remedy(error, "name a column of the input; in a condition, @earlier is the "
                                   "number of a group's earlier rows");
    }
    if (kind_is_list(column->spec.kind))
        return refuse_list(&column->spec, origin, error);
    column->is_compared = true;
    return CTR_OK;
}

static enum ctr_status find_column(struct schema *schema, const char *name, const char *origin,
                                   uint32_t *index, struct ctr_error *error)
{
    *index = NO_NAME;
    if (!name)
        return CTR_OK;
    TRY(amend_find_or_reveal(schema, name, index, error));
    return use_column(schema, name, origin, index, error);
}

static enum ctr_status keep_condition(struct schema *schema, const struct condition *condition,
                                      struct ctr_error *error)
{
    if (BUFFER_COUNT(&schema->conditions, struct condition) == MAX_CONDITIONS)
        return FAIL(error, CTR_BAD_USAGE, "%s: a run has at most %d conditions", condition->origin,
                    MAX_CONDITIONS);
    buffer_append(&schema->conditions, condition, sizeof *condition);
    return buffer_check(&schema->conditions, error);
}

static enum ctr_status add_condition(struct schema *schema, struct condition condition,
                                     struct ctr_error *error)
{
    if (condition.subject == OF_COLUMN)
        TRY(find_column(schema, condition.name, condition.origin, &condition.column, error));
    return keep_condition(schema, &condition, error);
}

static enum ctr_status add_split(struct schema *schema, uint32_t split, struct ctr_error *error)
{
    struct span text = schema->request.needs.split_conditions[split];
    struct condition condition;
    if (!text.at)
        return CTR_OK;
    const char *origin = event_origin("--split", text, &schema->arena);
    TRY(origin ? condition_parse(&condition, text, origin, &schema->arena, error)
               : FAIL_NO_MEMORY(error));
    condition.use = FOR_A_SPLIT;
    condition.owner = split;
    return add_condition(schema, condition, error);
}

static enum ctr_status find_join_key(struct schema *schema, size_t table, struct ctr_error *error)
{
    const struct join *join = &schema->request.events.joins[table];
    TRY(find_column(schema, join->key, join->origin, &schema->join_keys[table], error));
    const struct field_profile *seen = schema_at(schema, schema->join_keys[table])->seen;
    if (!seen || seen->join <= table)
        return CTR_OK;
    error_set(error, CTR_BAD_USAGE, 0, "%s: %s comes from a table that is joined later",
              join->origin, join->key);
    return error_remedy(error, "put that --join first");
}

static enum ctr_status parse_when(struct schema *schema, const struct column_spec *history,
                                  struct condition *condition, struct ctr_error *error)
{
    return condition_parse(condition, span_of(history->when), history->origin, &schema->arena,
                           error);
}

/* Linking cannot add a column, so one that only a path has is added now. */
static enum ctr_status reveal_when_columns(struct schema *schema, struct ctr_error *error)
{
    for (size_t i = 0; i < schema_count(schema); i++) {
        struct condition condition;
        uint32_t unused;
        if (!schema_at(schema, i)->spec.when)
            continue;
        TRY(parse_when(schema, &schema_at(schema, i)->spec, &condition, error));
        TRY(amend_find_or_reveal(schema, condition.name, &unused, error));
    }
    return CTR_OK;
}

enum ctr_status events_resolve(struct schema *schema, struct ctr_error *error)
{
    const struct event_request *events = &schema->request.events;
    TRY(find_column(schema, events->group_by, "--group-by", &schema->group_key, error));
    TRY(find_column(schema, events->order_by, "--order-by", &schema->order_key, error));
    for (size_t i = 0; i < events->njoins; i++)
        TRY(find_join_key(schema, i, error));
    for (size_t i = 0; i < events->nwheres; i++)
        TRY(add_condition(schema, events->wheres[i], error));
    for (uint32_t i = 0; i < schema->request.needs.nsplit_conditions; i++)
        TRY(add_split(schema, i, error));
    return reveal_when_columns(schema, error);
}

static enum ctr_status link_when(struct schema *schema, struct schema_column *history,
                                 struct ctr_error *error)
{
    struct condition condition;
    TRY(parse_when(schema, &history->spec, &condition, error));
    if (condition.subject != OF_COLUMN)
        return FAIL(error, CTR_BAD_USAGE, "%s: when= takes a column, and not %s", condition.origin,
                    condition.name);
    condition.use = FOR_A_HISTORY;
    condition.owner = (uint32_t)(history - schema_at(schema, 0));
    TRY(use_column(schema, condition.name, condition.origin, &condition.column, error));
    return keep_condition(schema, &condition, error);
}

enum ctr_status events_link_history(struct schema *schema, struct schema_column *history,
                                    const struct schema_column *source, struct ctr_error *error)
{
    struct column_spec *spec = &history->spec;
    enum ctr_kind own = spec_final_kind(&source->spec);
    enum ctr_kind kind = kind_as_list(own);
    if (kind_is_list(own) || own == CTR_KIND_TEXT) {
        error_set(error, CTR_BAD_USAGE, 0, "%s: the kind of %s is %s, which has no history",
                  spec->origin, source->spec.name, kind_name(own));
        return error_remedy(error, "a history takes one id, float, label or time from each row");
    }
    if (spec->has_given_kind && spec->kind != kind) {
        error_set(error, CTR_BAD_USAGE, 0, "%s: the kind of %s is %s, so that of its history is %s",
                  spec->origin, source->spec.name, kind_name(own), kind_name(kind));
        return error_remedy(error,
                            "write that kind; or make a copy of another kind with from=, and "
                            "take the history of the copy");
    }
    struct column_spec plain = {0};
    spec_set_kind(&plain, kind);
    spec->kind = kind;
    spec->type = plain.type;
    spec->history_of = source->spec.name;
    return spec->when ? link_when(schema, history, error) : CTR_OK;
}
