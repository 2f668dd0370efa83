/* The rules of inference, which ctrbatch-formats(5) states for users. They go by the weight of
 * evidence, so that a few odd values do not change how all the others are read. */
#include "schema/infer/infer.h"

#include <stdio.h>

#include "base/text/words.h"

size_t infer_label_rank(struct span name)
{
    static const char *const names[] = {"label", "click", "clicked", "clk", "is_click", "y"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_equal_ignoring_case(name, span_of(names[i])))
            return i;
    return NOT_A_LABEL;
}

bool infer_name_ends_in_id(struct span name)
{
    static const char *const prices[] = {"bid", "Bid", "BID", "paid", "Paid", "PAID"};
    for (size_t i = 0; i < COUNT_OF(prices); i++)
        if (span_ends_with(name, span_of(prices[i])))
            return false;
    return name.nbytes >= 2 &&
           text_equal_ignoring_case(span_after(name, name.nbytes - 2), SPAN("id"));
}

static bool clearly_outweighs(struct evidence a, struct evidence b)
{
    return evidence_outweighs(a, b) && !evidence_outweighs(b, a);
}

/* One fraction among integers makes the column floats, as prices and ratings need, unless it looks
 * like a column of ids. If fractions are at least as common as texts, the texts are bad values, and
 * no reason to hash the column. */
static bool are_floats(const struct shapes *values, struct span name)
{
    bool may_be_ids = infer_name_ends_in_id(name) || (values->looks & LOOKS_PAST_FLOAT64);
    struct evidence reals = shapes_of(values, OF_REALS);
    if (!reals.count || (may_be_ids && clearly_outweighs(shapes_of(values, OF_INTEGERS), reals)))
        return false;
    return evidence_matches(reals, shapes_of(values, OF_HEX | OF_DIGIT_STRINGS | OF_TEXTS));
}

/* Likewise, the other values in a column of times are bad ones. */
static bool are_times(const struct shapes *values)
{
    struct evidence times = shapes_of(values, OF_TIMES);
    return times.count &&
           evidence_matches(times, shapes_of(values, OF_ALL & ~(OF_TIMES | OF_NO_TIMES)));
}

/* Only 2% of hex ids have no letter. A tie is left to decimal if there are ids of 8 digits, since
 * theirs are the values that the choice changes. */
static bool are_hex(const struct shapes *values)
{
    struct evidence hex = shapes_of(values, OF_HEX), others = shapes_of(values, OF_ALL & ~OF_HEX);
    return hex.count && (values->of[SHAPE_EIGHT_DIGITS].count ? evidence_outweighs(hex, others)
                                                              : evidence_matches(hex, others));
}

static void set_ids(struct column_spec *spec, enum ctr_kind kind, bool is_unsigned)
{
    spec_set_kind(spec, kind);
    spec->type = is_unsigned ? CTR_TYPE_UINT64 : CTR_TYPE_INT64;
}

static void hash_text(struct column_spec *spec)
{
    spec->hash = default_hash;
    spec->hashes_only_text = true;
}

static void infer_ids(const struct shapes *values, enum ctr_kind kind, struct column_spec *spec)
{
    const unsigned both_signs = LOOKS_NEGATIVE | LOOKS_PAST_INT64;
    set_ids(spec, kind, values->looks & LOOKS_PAST_INT64);
    spec->is_hex = are_hex(values);
    bool are_all_numbers = spec->is_hex ? !(values->looks & LOOKS_NOT_HEX_ID)
                                        : shapes_of(values, OF_INTEGERS).count &&
                                              !shapes_of(values, OF_ALL & ~OF_INTEGERS).count &&
                                              (values->looks & both_signs) != both_signs;
    if (are_all_numbers)
        return;
    hash_text(spec);
    /* Among numbers NA means none. Among words it may be Namibia. */
    unsigned words = OF_TEXTS | (spec->is_hex ? 0 : OF_HEX);
    struct evidence numbers = shapes_of(values, OF_ALL & ~words), texts = shapes_of(values, words);
    spec->is_na_absent = numbers.count >= texts.count || evidence_outweighs(numbers, texts);
}

static void infer_floats(const struct shapes *values, enum ctr_kind kind, struct column_spec *spec)
{
    spec_set_kind(spec, kind);
    if (values->looks & LOOKS_PAST_FLOAT32)
        spec->type = CTR_TYPE_FLOAT64;
}

struct shapes infer_values(const struct field_profile *field, const struct column_spec *spec)
{
    size_t form = spec->split ? list_form_of_split(spec->split) : NOT_A_LIST;
    return form == NOT_A_LIST ? profile_values(field) : profile_items(field, form);
}

static void infer_cell(const struct field_profile *field, struct column_spec *spec)
{
    enum field_class stated = field->field_class;
    size_t form = stated == FIELD_FLOATS || stated == FIELD_TOKENS ? list_form_of_split(' ')
                  : stated == FIELD_FLOAT || stated == FIELD_TOKEN
                      ? NOT_A_LIST
                      : list_votes_winner(field->votes, &field->cells);
    bool is_list = form != NOT_A_LIST;
    struct shapes values = is_list ? profile_items(field, form) : profile_values(field);
    if (stated >= FIELD_CRITEO_ID && are_times(&values))
        spec_set_kind(spec, is_list ? CTR_KIND_TIMES : CTR_KIND_TIME);
    else if (stated <= FIELD_FLOATS ||
             (stated >= FIELD_CRITEO_ID && are_floats(&values, span_of(spec->field))))
        infer_floats(&values, is_list ? CTR_KIND_FLOATS : CTR_KIND_FLOAT, spec);
    else
        infer_ids(&values, is_list ? CTR_KIND_IDS : CTR_KIND_ID, spec);
    if (is_list)
        spec->split = list_form_split(form);
}

static void infer_items(const struct field_profile *field, struct column_spec *spec)
{
    struct shapes items = profile_values(field);
    bool is_weighted = field->field_class == FIELD_WEIGHTED_ITEMS;
    if (!is_weighted && are_times(&items))
        spec_set_kind(spec, CTR_KIND_TIMES);
    else if (!is_weighted && are_floats(&items, span_of(spec->field)))
        infer_floats(&items, CTR_KIND_FLOATS, spec);
    else
        infer_ids(&items, CTR_KIND_IDS, spec);
    spec->is_weighted = is_weighted;
}

/* A spreadsheet drops the leading zeros of some of Criteo's ids, so they may have any length. */
static bool has_criteo_ids(const struct field_profile *field)
{
    struct shapes values = profile_values(field);
    return field->is_among_hex && !(values.looks & LOOKS_NOT_HEX) &&
           2 * values.of[SHAPE_INTEGER].count <= shapes_of(&values, OF_ALL).count;
}

/* For slot, LIBSVM and the like. Their ids are numbers, so a few words among them are bad
 * values. */
static void infer_list(const struct field_profile *field, struct column_spec *spec)
{
    const struct shapes *values = &field->undivided;
    struct evidence texts = shapes_of(values, OF_TEXTS), reals = shapes_of(values, OF_REALS);
    bool is_text = texts.count > shapes_of(values, OF_INTEGERS | OF_REALS).count;
    bool has_feasigns = (values->looks & LOOKS_PAST_FLOAT32) &&
                        clearly_outweighs(shapes_of(values, OF_INTEGERS), reals);
    if (is_text && field->field_class == FIELD_GROUP && field->max_length == 1) {
        spec_set_kind(spec, CTR_KIND_TEXT);
    } else if (is_text && field->field_class != FIELD_NUMBERS) {
        set_ids(spec, CTR_KIND_IDS, values->looks & LOOKS_PAST_INT64);
        hash_text(spec);
    } else if (reals.count && !has_feasigns) {
        spec_set_kind(spec, CTR_KIND_FLOATS);
    } else {
        set_ids(spec, CTR_KIND_IDS, !(values->looks & LOOKS_NEGATIVE));
    }
}

static bool has_kind(const struct stored_types *stored, enum ctr_kind scalar, enum ctr_kind list)
{
    return stored->kinds & (1U << scalar | 1U << list);
}

static bool has_stored_lists(const struct stored_types *stored)
{
    return stored->kinds & (1U << CTR_KIND_IDS | 1U << CTR_KIND_FLOATS | 1U << CTR_KIND_TIMES);
}

/* The narrowest kind and type that hold what every file stores. */
static void infer_stored(const struct stored_types *stored, struct column_spec *spec)
{
    bool is_list = has_stored_lists(stored), is_alike = !(stored->types & (stored->types - 1));
    if (has_kind(stored, CTR_KIND_TEXT, CTR_KIND_LABEL)) {
        spec_set_kind(spec, stored->kinds & 1U << CTR_KIND_TEXT ? CTR_KIND_TEXT : CTR_KIND_LABEL);
        return;
    }
    if (has_kind(stored, CTR_KIND_TIME, CTR_KIND_TIMES)) {
        spec_set_kind(spec, is_list ? CTR_KIND_TIMES : CTR_KIND_TIME);
    } else if (has_kind(stored, CTR_KIND_FLOAT, CTR_KIND_FLOATS)) {
        spec_set_kind(spec, is_list ? CTR_KIND_FLOATS : CTR_KIND_FLOAT);
        spec->type = is_alike ? (enum ctr_type)__builtin_ctz(stored->types) : CTR_TYPE_FLOAT64;
    } else {
        set_ids(spec, is_list ? CTR_KIND_IDS : CTR_KIND_ID, stored->types & 1U << CTR_TYPE_UINT64);
        spec->type = is_alike ? (enum ctr_type)__builtin_ctz(stored->types) : spec->type;
        spec->is_weighted = stored->is_weighted;
    }
    spec->dim = stored->min_dim == stored->max_dim ? stored->max_dim : 0;
}

/* For a field that has strings or nulls in some files, and `spec` by those, but a type in others.
 */
static void allow_for_stored(const struct field_profile *field, struct column_spec *spec)
{
    const struct stored_types *stored = &field->stored_types;
    struct shapes values = profile_values(field);
    bool is_list = kind_is_list(spec->kind) || has_stored_lists(stored);
    if (!shapes_of(&values, OF_ALL).count)
        infer_stored(stored, spec);
    else if (kind_is_id(spec->kind) && !spec->hash && !spec->is_hex && !spec->is_weighted &&
             has_kind(stored, CTR_KIND_FLOAT, CTR_KIND_FLOATS))
        *spec = (struct column_spec){spec->name,     spec->field,      spec->origin,
                                     CTR_KIND_FLOAT, CTR_TYPE_FLOAT64, .split = spec->split};
    else if (kind_is_id(spec->kind) && (stored->types & 1U << CTR_TYPE_UINT64))
        spec->type = CTR_TYPE_UINT64;
    if (is_list && !kind_is_list(spec->kind) && spec->kind != CTR_KIND_TEXT &&
        spec->kind != CTR_KIND_LABEL)
        spec->kind = kind_as_list(spec->kind);
}

void infer_column(const struct field_profile *field, struct column_spec *spec)
{
    switch (field->field_class) {
    case FIELD_LABEL:
    case FIELD_BINARY_LABEL:
        spec_set_kind(spec, CTR_KIND_LABEL);
        spec->label.is_binary = field->field_class == FIELD_BINARY_LABEL;
        break;
    case FIELD_TEXT:
        spec_set_kind(spec, CTR_KIND_TEXT);
        break;
    case FIELD_FLOAT32:
    case FIELD_ROW_WEIGHT:
        spec_set_kind(spec, CTR_KIND_FLOAT);
        spec->fill = field->field_class == FIELD_ROW_WEIGHT ? "1" : NULL;
        break;
    case FIELD_FEASIGNS:
        set_ids(spec, CTR_KIND_IDS, true);
        break;
    case FIELD_STORED:
        infer_stored(&field->stored_types, spec);
        break;
    case FIELD_ID:
    case FIELD_WEIGHTED_IDS:
        set_ids(spec, field->field_class == FIELD_ID ? CTR_KIND_ID : CTR_KIND_IDS,
                field->undivided.looks & LOOKS_PAST_INT64);
        spec->is_weighted = field->field_class == FIELD_WEIGHTED_IDS;
        break;
    case FIELD_NUMBERS:
    case FIELD_SLOT:
    case FIELD_GROUP:
        infer_list(field, spec);
        break;
    case FIELD_REALS:
        spec_set_kind(spec, field->max_length > 1 ? CTR_KIND_FLOATS : CTR_KIND_FLOAT);
        break;
    case FIELD_INTEGERS:
        spec_set_kind(spec, field->max_length > 1 ? CTR_KIND_IDS : CTR_KIND_ID);
        break;
    case FIELD_WEIGHTED_ITEMS:
    case FIELD_ITEMS:
        infer_items(field, spec);
        break;
    default:
        if (field->field_class == FIELD_HEX_ID || has_criteo_ids(field)) {
            spec_set_kind(spec, CTR_KIND_ID);
            spec->is_hex = true;
        } else {
            infer_cell(field, spec);
        }
    }
    if (field->stored_types.kinds && field->field_class != FIELD_STORED)
        allow_for_stored(field, spec);
    spec->is_inferred = field_class_needs_values(field->field_class) || spec->hash;
}

bool infer_describe_mixture(const struct field_profile *field, const char *name, struct buffer *out,
                            bool *is_odd)
{
    struct column_spec spec = {.name = name, .field = name};
    infer_column(field, &spec);
    struct shapes values = infer_values(field, &spec);
    uint64_t ntexts = shapes_of(&values, OF_TEXTS).count;
    uint64_t nnumbers = shapes_of(&values, OF_ALL).count - ntexts;
    *is_odd = spec.hash && nnumbers > ntexts;
    if (!nnumbers || !ntexts || kind_is_time(spec.kind))
        return false;
    buffer_printf(out, "%s %s%s and %s other value%s", text_show_count(nnumbers).text,
                  spec.is_hex ? "hex id" : "number", text_plural(nnumbers),
                  text_show_count(ntexts).text, text_plural(ntexts));
    if (!spec.split)
        buffer_printf(out, ", such as \"%s\"", field->text.value.text);
    return true;
}

bool infer_describe_dates(const struct field_profile *field, const struct column_spec *spec,
                          struct buffer *out)
{
    static const char *const dates[] = {"%d/%m/%Y", "%m/%d/%Y", "%Y/%m/%d", "%d.%m.%Y",
                                        "%d-%m-%Y", "%d-%b-%Y", "%d %b %Y", "%b %d, %Y"};
    static const char *const clocks[] = {"", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"};
    const char *example = field->text.value.text;
    size_t nfitting = 0;
    for (size_t i = 0; spec->hash && !spec->split && i < COUNT_OF(dates) * COUNT_OF(clocks); i++) {
        char format[32], rule[64];
        snprintf(format, sizeof format, "%s%s", dates[i / COUNT_OF(clocks)],
                 clocks[i % COUNT_OF(clocks)]);
        if (!instant_read_formatted(span_of(example), format, 0, &(int64_t){0}))
            continue;
        if (nfitting++)
            buffer_printf(out, " or ");
        else
            buffer_printf(out, "values like \"%s\", which are hashed; to read them as times, add ",
                          example);
        snprintf(rule, sizeof rule, "time format=\"%s\"", format);
        words_append_rule_option(out, spec->name, rule);
    }
    return nfitting > 0;
}
