/* Applying rules to a schema's columns, in the order written. A rule may change columns, add one
 * with from= or cross=, or declare one that the sample did not show. */
#include "schema/amend.h"

#include "base/text/words.h"
#include "schema/events/resolve.h"
#include "schema/infer/infer.h"
#include "schema/keys.h"

static enum ctr_status index_name(struct schema *schema, const char *name, uint32_t index,
                                  bool is_field, struct ctr_error *error)
{
    size_t count = name_table_count(&schema->names);
    uint32_t added = name_table_add(&schema->names, span_of(name));
    if (added == count)
        buffer_append(&schema->named, &(struct name_owners){NO_NAME, NO_NAME},
                      sizeof(struct name_owners));
    if (added == NO_NAME || schema->named.failed)
        return FAIL_NO_MEMORY(error);
    struct name_owners *owners = BUFFER_ITEMS(&schema->named, struct name_owners) + added;
    *(is_field ? &owners->field : &owners->given) = index;
    return CTR_OK;
}

static enum ctr_status add_column(struct schema *schema, const char *name, const char *field,
                                  const struct field_profile *seen, uint32_t *index,
                                  struct ctr_error *error)
{
    struct schema_column column = {.spec = {.name = name, .field = field}, .seen = seen};
    struct field_profile unseen = {.field_class = schema->request.unseen_class};
    infer_column(seen ? seen : &unseen, &column.spec);
    *index = (uint32_t)schema_count(schema);
    buffer_append(&schema->columns, &column, sizeof column);
    TRY(buffer_check(&schema->columns, error));
    return index_name(schema, name, *index, name == field, error);
}

enum ctr_status amend_add_field(struct schema *schema, const char *field,
                                const struct field_profile *seen, uint32_t *index,
                                struct ctr_error *error)
{
    seen = seen ? seen : keys_find_object(schema->request.profile, field);
    return add_column(schema, field, field, seen, index, error);
}

struct name_owners amend_owners(const struct schema *schema, struct span name)
{
    uint32_t found = name_table_find(&schema->names, name);
    if (found == NO_NAME && schema->request.has_header)
        found = name_table_find_ignoring_case(&schema->names, name);
    return found == NO_NAME ? (struct name_owners){NO_NAME, NO_NAME}
                            : BUFFER_ITEMS(&schema->named, struct name_owners)[found];
}

uint32_t amend_find(const struct schema *schema, const char *name)
{
    struct name_owners owners = amend_owners(schema, span_of(name));
    /* NO_NAME is the largest index, so MIN gives whichever of the two there is. */
    if (owners.field == NO_NAME || owners.given == NO_NAME)
        return MIN(owners.field, owners.given);
    const struct schema_column *field = schema_at(schema, owners.field);
    bool is_still_the_fields =
        schema_column_is_kept(field) && strcmp(field->spec.name, field->spec.field) == 0;
    return is_still_the_fields ? owners.field : owners.given;
}

enum ctr_status amend_find_or_reveal(struct schema *schema, const char *name, uint32_t *index,
                                     struct ctr_error *error)
{
    const struct profile *profile = schema->request.profile;
    uint32_t field = name_table_find(&profile->names, span_of(name));
    *index = amend_find(schema, name);
    if (*index != NO_NAME || field == NO_NAME || !profile_at(profile, field)->is_hidden)
        return CTR_OK;
    return amend_add_field(schema, name_table_at(&profile->names, field).at,
                           profile_at(profile, field), index, error);
}

void amend_keep(struct schema *schema, struct schema_column *column)
{
    if (!schema_column_is_kept(column))
        column->order = schema->next_order++;
    column->is_named = true;
    column->spec.is_skipped = false;
}

bool amend_matches(const struct pattern *pattern, const struct schema_column *column)
{
    enum ctr_kind kind = spec_final_kind(&column->spec);
    if (pattern->form == PATTERN_ALL_IDS)
        return kind_is_id(kind);
    if (pattern->form == PATTERN_ALL_FLOATS)
        return kind == CTR_KIND_FLOAT || kind == CTR_KIND_FLOATS;
    return pattern_matches(pattern, span_of(column->spec.name));
}

enum ctr_status amend_fail_no_match(const struct schema *schema, const struct pattern *pattern,
                                    const char *origin, struct ctr_error *error)
{
    enum { NLISTED = 8 };
    struct suggestion suggestion = {.typed = span_at(pattern->text, strcspn(pattern->text, "*?["))};
    struct buffer some = {0};
    for (size_t i = 0; i < schema_count(schema); i++) {
        const char *name = schema_at(schema, i)->spec.name;
        suggestion_offer(&suggestion, name);
        if (i <= NLISTED)
            buffer_printf(&some, "%s%s", i ? ", " : "", i < NLISTED ? name : "...");
    }
    error_set(error, CTR_BAD_USAGE, 0, "%s: no column %s %s", origin,
              pattern->form == PATTERN_NAME ? "is named" : "matches", pattern->text);
    if (suggestion.best)
        error_remedy(error, "did you mean %s?", suggestion.best);
    else
        error_remedy(error, "the columns are: %s", some.nbytes ? buffer_string(&some) : "none");
    buffer_free(&some);
    return CTR_BAD_USAGE;
}

static bool selects_only_by_kind(const struct rule *rule)
{
    for (size_t i = 0; i < rule->names.count; i++)
        if (rule->names.items[i].form != PATTERN_ALL_IDS &&
            rule->names.items[i].form != PATTERN_ALL_FLOATS)
            return false;
    return true;
}

/* Applies a rule's kind and options to one column. */
static enum ctr_status change(struct schema *schema, bool is_from_file, const struct rule *rule,
                              uint32_t index, struct ctr_error *error)
{
    struct schema_column *column = schema_at(schema, index);
    struct column_spec *spec = &column->spec;
    spec->origin = rule->origin;
    column->is_intended |= rule->has_kind || !selects_only_by_kind(rule);
    if (rule->is_skip) {
        column->is_named = spec->is_skipped = true;
        return CTR_OK;
    }
    amend_keep(schema, column);
    if (rule->has_kind && !(spec->has_given_kind && spec->kind == rule->kind))
        spec_set_kind(spec, rule->kind);
    spec->has_given_kind |= rule->has_kind;
    for (size_t i = 0; i < rule->noptions; i++)
        if (spec_set_option(spec, rule->options[i].name, rule->options[i].value, error) != CTR_OK)
            return error_prefix(error, "%s: ", rule->origin);
    spec->has_given_type &= !is_from_file;
    if (!rule->as)
        return CTR_OK;
    spec->name = rule->as;
    return index_name(schema, rule->as, index, false, error);
}

static bool is_asked_for_by_slots(const struct schema *schema, const char *name)
{
    const struct pattern_list *slots = &schema->request.slots;
    for (size_t i = 0; i < slots->count; i++)
        if (slots->items[i].form == PATTERN_NAME && strcmp(slots->items[i].text, name) == 0)
            return true;
    return false;
}

static bool makes_label(const struct rule *rule)
{
    return rule->has_kind && rule->kind == CTR_KIND_LABEL;
}

/* A label with a fill need not be in the input: it is a dummy, for a trainer that wants one. */
static bool makes_filled_label(const struct rule *rule)
{
    for (size_t i = 0; makes_label(rule) && i < rule->noptions; i++)
        if (strcmp(rule->options[i].name, "fill") == 0)
            return rule->options[i].value && strcmp(rule->options[i].value, "error") != 0;
    return false;
}

/* Slots come and go, so a schema file or --slots may name one that the sample did not show. */
static enum ctr_status find_or_declare(struct schema *schema, bool is_from_file,
                                       const struct rule *rule, const char *name, uint32_t *index,
                                       struct ctr_error *error)
{
    const struct schema_request *request = &schema->request;
    TRY(amend_find_or_reveal(schema, name, index, error));
    if (*index != NO_NAME)
        return CTR_OK;
    bool is_open = !request->has_fixed_fields;
    bool is_declared = is_from_file ? rule->is_skip || (is_open && rule->has_kind)
                                    : is_open && is_asked_for_by_slots(schema, name);
    if (is_declared || makes_filled_label(rule) || keys_find_object(request->profile, name) ||
        (rule->has_kind && !request->profile->nrows && !request->has_header))
        return amend_add_field(schema, name, NULL, index, error);
    enum ctr_status status =
        amend_fail_no_match(schema, &(struct pattern){PATTERN_NAME, name}, rule->origin, error);
    if (makes_label(rule) && is_from_file)
        error_remedy(error, "if this input has no label, add --no-label");
    return status;
}

static const char *noun_of(const struct rule *cross_rule)
{
    return cross_rule->is_history ? "history" : cross_rule->is_length ? "length" : "cross";
}

static enum ctr_status apply_from(struct schema *schema, bool is_from_file, const struct rule *rule,
                                  struct ctr_error *error)
{
    const char *name = rule->names.items[0].text;
    uint32_t source, index = amend_find(schema, name);
    /* from= is about the input, whatever has been renamed. */
    source = amend_owners(schema, span_of(rule->from)).field;
    if (source == NO_NAME)
        TRY(find_or_declare(schema, is_from_file, rule, rule->from, &source, error));
    struct schema_column first = *schema_at(schema, source);
    if (first.cross_rule)
        return FAIL(error, CTR_BAD_USAGE, "%s: from= takes an input column, and %s is a %s",
                    rule->origin, rule->from, noun_of(first.cross_rule));
    if (index == NO_NAME || strcmp(schema_at(schema, index)->spec.field, first.spec.field) != 0 ||
        strcmp(schema_at(schema, index)->spec.name, name) != 0)
        TRY(add_column(schema, name, first.spec.field, first.seen, &index, error));
    return change(schema, is_from_file, rule, index, error);
}

/* Also for a length and a history. The names that it is made of are looked up at the end, when all
 * renaming is done. */
static enum ctr_status apply_cross(struct schema *schema, bool is_from_file,
                                   const struct rule *rule, struct ctr_error *error)
{
    const char *name = rule->names.items[0].text;
    uint32_t index = amend_find(schema, name);
    if (index != NO_NAME && !schema_at(schema, index)->cross_rule)
        return FAIL(error, CTR_BAD_USAGE, "%s: a %s needs a new name, and %s is taken",
                    rule->origin, noun_of(rule), name);
    if (index == NO_NAME)
        TRY(add_column(schema, name, "", NULL, &index, error));
    bool has_list = false;
    for (size_t i = 0; i < rule->crossed.count; i++) {
        uint32_t part;
        TRY(amend_find_or_reveal(schema, rule->crossed.items[i].text, &part, error));
        has_list |= part != NO_NAME && kind_is_list(schema_at(schema, part)->spec.kind);
    }
    struct schema_column *column = schema_at(schema, index);
    column->cross_rule = rule;
    bool is_cross = !rule->is_length && !rule->is_history;
    column->spec.cross = is_cross ? "" : NULL;
    column->spec.length_of = rule->is_length ? "" : NULL;
    column->spec.history_of = rule->is_history ? "" : NULL;
    spec_set_kind(&column->spec,
                  rule->is_history || (is_cross && has_list) ? CTR_KIND_IDS : CTR_KIND_ID);
    return change(schema, is_from_file, rule, index, error);
}

static bool passes_over(const struct rule *rule, const struct pattern *glob,
                        const struct column_spec *spec)
{
    bool may_pass = glob->form == PATTERN_ALL_IDS || spec->history_of;
    for (size_t i = 0; may_pass && !rule->has_kind && i < rule->noptions; i++)
        if (spec_is_exempt_from(spec, rule->options[i].name))
            return true;
    return false;
}

static enum ctr_status apply_glob(struct schema *schema, bool is_from_file, const struct rule *rule,
                                  const struct pattern *glob, struct ctr_error *error)
{
    bool decides = rule->has_kind || rule->is_skip, has_matched = false;
    bool adds_columns = !rule->is_skip && (rule->has_kind || is_from_file);
    for (uint32_t i = 0; i < schema_count(schema); i++) {
        struct schema_column *column = schema_at(schema, i);
        column->is_under_blanket_rule |=
            glob->form != PATTERN_GLOB && !spec_is_bookkeeping(&column->spec);
        if (!amend_matches(glob, column) || passes_over(rule, glob, &column->spec))
            continue;
        has_matched = true;
        if (decides || schema_column_is_kept(column) || (adds_columns && !column->is_named))
            TRY(change(schema, is_from_file, rule, i, error));
    }
    schema->depends_on_sample |= adds_columns && !schema->request.has_fixed_fields;
    if (has_matched || (rule->is_skip && is_from_file))
        return CTR_OK;
    return amend_fail_no_match(schema, glob, rule->origin, error);
}

static enum ctr_status skip_members(struct schema *schema, bool is_from_file,
                                    const struct rule *rule, const char *object,
                                    struct ctr_error *error)
{
    for (uint32_t i = 0; i < schema_count(schema); i++)
        if (keys_is_inside(span_of(schema_at(schema, i)->spec.name), span_of(object)))
            TRY(change(schema, is_from_file, rule, i, error));
    return CTR_OK;
}

/* A struct of a typed file is no field; only its members are. */
static bool names_struct(const struct schema *schema, const char *name)
{
    for (size_t i = 0; schema->request.has_header && i < schema_count(schema); i++)
        if (keys_is_inside(span_of(schema_at(schema, i)->spec.name), span_of(name)))
            return amend_find(schema, name) == NO_NAME;
    return false;
}

static enum ctr_status apply_rule(struct schema *schema, bool is_from_file, const struct rule *rule,
                                  struct ctr_error *error)
{
    if (rule->crossed.count)
        return apply_cross(schema, is_from_file, rule, error);
    if (rule->from)
        return apply_from(schema, is_from_file, rule, error);
    bool has_glob = false;
    for (size_t i = 0; i < rule->names.count; i++) {
        const struct pattern *pattern = &rule->names.items[i];
        uint32_t index;
        has_glob |= pattern->form != PATTERN_NAME;
        if (pattern->form != PATTERN_NAME) {
            TRY(apply_glob(schema, is_from_file, rule, pattern, error));
            continue;
        }
        if (rule->is_skip && names_struct(schema, pattern->text)) {
            TRY(skip_members(schema, is_from_file, rule, pattern->text, error));
            continue;
        }
        TRY(find_or_declare(schema, is_from_file, rule, pattern->text, &index, error));
        TRY(change(schema, is_from_file, rule, index, error));
        if (rule->is_skip && keys_find_object(schema->request.profile, pattern->text))
            TRY(skip_members(schema, is_from_file, rule, pattern->text, error));
    }
    /* Like a glob, the skip of an object applies to the members that come late. */
    if (has_glob || (rule->is_skip && schema->request.has_keys))
        buffer_append(&schema->glob_rules, &rule, sizeof(const struct rule *));
    return buffer_check(&schema->glob_rules, error);
}

/* A column that is not kept is linked only once another needs it. */
static enum ctr_status need_part(struct schema *schema, struct schema_column *part,
                                 struct ctr_error *error)
{
    bool needs_link = part->cross_rule && !part->is_crossed && !schema_column_is_kept(part);
    part->is_crossed = true;
    return needs_link ? amend_link_cross(schema, part, error) : CTR_OK;
}

/* Whether its ids are known only after a fit. Those of a history are its source's. */
static bool awaits_fit(const struct schema *schema, const struct schema_column *column)
{
    uint32_t source = column->spec.history_of
                          ? amend_find(schema, column->cross_rule->crossed.items[0].text)
                          : NO_NAME;
    const struct column_spec *spec =
        source == NO_NAME ? &column->spec : &schema_at(schema, source)->spec;
    return (spec->vocabulary.is_used && !spec->vocabulary.file) || spec->has_auto_offset ||
           spec_needs_fitting(spec) || (source != NO_NAME && spec->cross);
}

static enum ctr_status link_part(struct schema *schema, struct schema_column *cross,
                                 size_t position, struct buffer *names, struct ctr_error *error)
{
    const struct rule *rule = cross->cross_rule;
    const struct pattern *name = &rule->crossed.items[position];
    uint32_t index = cross->crossed[position] =
        name->form == PATTERN_NAME ? amend_find(schema, name->text) : NO_NAME;
    if (index == NO_NAME)
        return amend_fail_no_match(schema, &(struct pattern){PATTERN_NAME, name->text},
                                   rule->origin, error);
    struct schema_column *part = schema_at(schema, index);
    bool is_history = part->spec.history_of;
    if (is_history)
        TRY(need_part(schema, part, error));
    if (!part->cross_rule && kind_is_time(spec_final_kind(&part->spec))) {
        error_set(error, CTR_BAD_USAGE, 0, "%s: %s is a time, and only ids can be crossed",
                  rule->origin, name->text);
        return error_remedy(error, "give it an option such as part=hour; or hash-text, to take "
                                   "each time as a category");
    }
    bool is_made = part->cross_rule && !is_history;
    if (is_made || !kind_is_id(spec_final_kind(&part->spec)))
        return FAIL(error, CTR_BAD_USAGE,
                    "%s: %s is %s %s; only ids that are read, or made with bins= or part=, can be "
                    "crossed",
                    rule->origin, name->text, is_made ? "a" : "no",
                    is_made ? noun_of(part->cross_rule) : "id");
    if (kind_is_list(part->spec.kind) && !kind_is_list(cross->spec.kind))
        return FAIL(error, CTR_BAD_USAGE, "%s: %s is a list, so the kind of the cross must be ids",
                    rule->origin, name->text);
    if (cross->spec.vocabulary.is_used && awaits_fit(schema, part)) {
        error_set(error, CTR_BAD_USAGE, 0,
                  "%s: a cross with a vocab cannot wait for %s to be fitted", rule->origin,
                  name->text);
        return error_remedy(error,
                            "give the cross mod= instead, or cross a plain copy made with from=");
    }
    part->is_crossed = true;
    buffer_printf(names, "%s", position ? "," : "");
    words_append_quoted(names, span_of(part->spec.name));
    return buffer_check(names, error);
}

static enum ctr_status link_length(struct schema_column *length, const struct schema_column *list,
                                   struct ctr_error *error)
{
    const struct rule *rule = length->cross_rule;
    if (!kind_is_list(list->spec.kind)) {
        error_set(error, CTR_BAD_USAGE, 0, "%s: %s has no length, since its kind is %s",
                  rule->origin, list->spec.name, kind_name(list->spec.kind));
        return error_remedy(error, "if it holds lists, give it a rule such as 'ids split=|'");
    }
    length->spec.length_of = list->spec.name;
    length->spec.longest = list->spec.max_length ? list->spec.max_length : list->spec.dim;
    return CTR_OK;
}

/* A length and a history are each made of one column. */
static enum ctr_status link_only_part(struct schema *schema, struct schema_column *made,
                                      struct ctr_error *error)
{
    const struct rule *rule = made->cross_rule;
    uint32_t index = made->crossed[0] = amend_find(schema, rule->crossed.items[0].text);
    if (index == NO_NAME)
        return amend_fail_no_match(schema, rule->crossed.items, rule->origin, error);
    struct schema_column *part = schema_at(schema, index);
    TRY(rule->is_length ? link_length(made, part, error)
                        : events_link_history(schema, made, part, error));
    return need_part(schema, part, error);
}

enum ctr_status amend_link_cross(struct schema *schema, struct schema_column *cross,
                                 struct ctr_error *error)
{
    if (cross->cross_rule->is_length || cross->cross_rule->is_history)
        return link_only_part(schema, cross, error);
    struct buffer names = {0};
    enum ctr_status status =
        kind_is_id(cross->spec.kind)
            ? CTR_OK
            : FAIL(error, CTR_BAD_USAGE, "%s: a cross is an id or ids", cross->spec.origin);
    for (size_t i = 0; status == CTR_OK && i < cross->cross_rule->crossed.count; i++)
        status = link_part(schema, cross, i, &names, error);
    if (status == CTR_OK &&
        !(cross->spec.cross = arena_copy_string(&schema->arena, buffer_span(&names))))
        status = FAIL_NO_MEMORY(error);
    buffer_free(&names);
    return status;
}

enum ctr_status amend_apply(struct schema *schema, const struct rule_set *rules,
                            struct ctr_error *error)
{
    bool is_from_file = rules == schema->request.file;
    for (size_t i = 0; rules && i < rule_set_count(rules); i++) {
        const struct rule *rule = rule_set_at(rules, i);
        bool is_removed = schema->request.has_no_label && makes_label(rule) &&
                          (is_from_file || !makes_filled_label(rule));
        if (!is_removed)
            TRY(apply_rule(schema, is_from_file, rule, error));
    }
    return CTR_OK;
}
