/* Building a profile: counting each field's values by shape, and merging the profiles of
 * threads. */
#include "schema/infer/profile.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/swar.h"
#include "schema/id_origin.h"
#include "schema/infer/value.h"

/* Numbers in one file and strings in another are inferred as the strings are. */
static enum field_class join_classes(enum field_class a, enum field_class b)
{
    return a == FIELD_STORED ? b : b == FIELD_STORED ? a : MIN(a, b);
}

static void join_types(struct stored_types *into, struct stored_types from)
{
    if (!from.kinds)
        return;
    *into = (struct stored_types){into->kinds | from.kinds, into->types | from.types,
                                  into->kinds ? MIN(into->min_dim, from.min_dim) : from.min_dim,
                                  MAX(into->max_dim, from.max_dim),
                                  into->is_weighted || from.is_weighted};
}

/* The first file's, unless a later one has ids from an extension of its vocabulary. That table
 * holds the ids of both. */
static const struct column_spec *choose_stored(const struct column_spec *first,
                                               const struct column_spec *other)
{
    return !first || (other && id_origin_is_later(&other->id_origin, &first->id_origin)) ? other
                                                                                         : first;
}

void profile_add_stored(struct field_profile *field, enum field_class field_class,
                        const struct column_spec *stored)
{
    field->field_class = join_classes(field->field_class, field_class);
    field->is_hidden = (!field->stored || field->is_hidden) && stored->is_skipped;
    field->stored = choose_stored(field->stored, stored);
    if (field_class == FIELD_STORED)
        join_types(&field->stored_types,
                   (struct stored_types){1U << stored->kind, 1U << stored->type, stored->dim,
                                         stored->dim, stored->is_weighted});
}

enum ctr_status profile_add_field(struct profile *profile, struct span name,
                                  enum field_class field_class, uint32_t rank, uint32_t *index,
                                  struct ctr_error *error)
{
    size_t count = name_table_count(&profile->names);
    if (!buffer_reserve(&profile->fields, sizeof(struct field_profile)))
        return FAIL_NO_MEMORY(error);
    *index = name_table_add(&profile->names, name);
    if (*index == NO_NAME)
        return FAIL_NO_MEMORY(error);
    if (*index == count) {
        struct field_profile first = {.field_class = field_class, .rank = rank, .point = '.'};
        first.key.first.file_index = SIZE_MAX;
        buffer_append(&profile->fields, &first, sizeof first);
    }
    struct field_profile *field = profile_at(profile, *index);
    field->field_class = join_classes(field->field_class, field_class);
    field->rank = MIN(field->rank, rank);
    if (*index < MAX_COLUMNS)
        return CTR_OK;
    error_set(error, CTR_BAD_DATA, 0, "the input has more than %s columns",
              text_show_count(MAX_COLUMNS).text);
    return error_remedy(error, rank == RANK_BY_PLACE
                                   ? "keys that are ids must be in an object of their own, which a "
                                     "rule can then leave out or read as a map"
                                   : "if ids were taken for slot names, give the right --format");
}

enum ctr_status profile_add_member(struct profile *profile, uint32_t parent, struct span name,
                                   enum field_class field_class, uint32_t *index,
                                   struct ctr_error *error)
{
    struct key_profile *object = &profile_at(profile, parent)->key;
    *index = name_table_find(&profile->names, name);
    bool is_new = *index == NO_NAME || !profile_at(profile, *index)->key.parent;
    bool is_full = object->nmembers == MAX_MEMBERS;
    object->is_map |= is_new && is_full;
    object->nmembers += is_new && !is_full;
    if (*index == NO_NAME && is_full)
        return CTR_OK;
    TRY(profile_add_field(profile, name, field_class, RANK_BY_PLACE, index, error));
    if (is_new)
        profile_at(profile, *index)->key.parent = parent + 1;
    return CTR_OK;
}

/* As 14.102.100. */
static bool has_grouping_points(struct span text)
{
    while (text.nbytes > 7 && span_end(text)[-4] == '.')
        text.nbytes -= 4;
    return value_may_have_thousands_point(text);
}

/* The size of the mark that starts `text`, if it is one that spreadsheets put into numbers. */
static size_t mark_nbytes(struct span text)
{
    static const char *const marks[] = {
        ",",      "'",      "%",      "$",      "(",
        ")",      "\u20AC", "\u00A3", "\u00A5", /* euro, pound and yen */
        "\u00A0", "\u202F", "\u2019", "\u2212", /* two fixed blanks, an apostrophe and a minus */
    };
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (text.at[0] == marks[i][0] && span_starts_with(text, span_of(marks[i])))
            return strlen(marks[i]);
    return 0;
}

/* Digits with grouping, a percent sign or a currency. "50+" and "18-24" are categories. */
static bool is_formatted_number(struct span text)
{
    enum { LONGEST_NBYTES = 24 };
    bool has_digit = false, has_mark = has_grouping_points(text);
    if (text.nbytes > LONGEST_NBYTES)
        return false;
    while (text.nbytes) {
        char byte = text.at[0];
        bool is_plain = is_digit(byte) || byte == '.' || byte == ' ' || (byte == '-' && !has_digit);
        size_t nbytes = is_plain ? 1 : mark_nbytes(text);
        if (!nbytes)
            return false;
        has_digit |= is_digit(byte);
        has_mark |= !is_plain;
        text = span_after(text, nbytes);
    }
    return has_digit && has_mark;
}

static bool is_better_example(const struct example *known, struct place place)
{
    return !known->value.text[0] || place_is_before(place, known->place);
}

static bool make_room_for_votes(struct field_profile *field, struct arena *arena)
{
    if (!field->votes)
        field->votes = arena_zeroed(arena, NLIST_FORMS, sizeof *field->votes);
    return field->votes != NULL;
}

static NEVER_INLINE bool count_any(struct field_profile *field, struct span text, char point,
                                   struct place place, struct arena *arena)
{
    bool is_cell = field_class_is_in_table(field->field_class);
    bool may_be_list = is_cell && !field_class_has_items(field->field_class);
    /* A time is one value, as a number is, and its blank or comma divides nothing. */
    unsigned marks = !is_cell ? 0 : value_is_time(text) ? MARK_DIGIT : marks_in(text);
    unsigned forms = may_be_list ? marks & MARKS_OF_LISTS : 0;
    if (is_cell && !(marks & MARK_DIGIT) &&
        (value_is_missing_word(text) || text_equal_ignoring_case(text, SPAN("nan")))) {
        field->length_in_row = may_be_list ? 0 : field->length_in_row;
        return true;
    }
    if (forms && !make_room_for_votes(field, arena))
        return false;
    field->point = point;
    if (may_be_list)
        list_votes_count(field->votes, &field->cells, text, marks, point);
    /* A hex id is the commonest cell of a click log, and its marks identify it with no parsing. */
    if ((marks & ~(unsigned)MARK_DIGIT) == MARK_HEX_LETTER && text.nbytes == HEX_ID_NBYTES) {
        shapes_count_as(&field->undivided, text, SHAPE_HEX);
        return true;
    }
    /* So do those of a small integer, the next commonest. */
    if (marks == MARK_DIGIT && text.nbytes < HEX_ID_NBYTES &&
        (text.at[0] != '0' || text.nbytes == 1)) {
        shapes_count_as(&field->undivided, text, SHAPE_INTEGER);
        field->undivided.looks |= LOOKS_INTEGER | LOOKS_NOT_HEX_ID;
        return true;
    }
    if (shapes_count(forms ? &field->divided : &field->undivided, text, is_cell, point) <
        SHAPE_TEXT)
        return true;
    field->nformatted +=
        (marks & (MARK_DIGIT | MARK_HEX_LETTER)) == MARK_DIGIT && is_formatted_number(text);
    if (is_better_example(&field->text, place))
        field->text = (struct example){place, text_show(text)};
    return true;
}

/* The bytes of `text`, which has 1 to 8, with '0' in place of the rest. Their order is lost, since
 * the loads overlap. */
static uint64_t load_short(struct span text)
{
    if (text.nbytes >= 4)
        return load_u32(text.at) | (uint64_t)load_u32(span_end(text) - 4) << 32;
    const unsigned char *at = (const unsigned char *)text.at;
    return EACH_BYTE('0') << 24 | at[0] | (uint64_t)at[text.nbytes / 2] << 8 |
           (uint64_t)at[text.nbytes - 1] << 16;
}

static bool is_short_digits(struct span text)
{
    uint64_t unused;
    return text.nbytes - 1 < 8 && swar_read_digits(load_short(text), &unused);
}

static bool is_short_fraction(struct span text)
{
    return text.nbytes > 2 && text.at[1] == '.' && is_digit(text.at[0]) &&
           is_short_digits(span_after(text, 2));
}

/* Below 2^24, and with no leading zero. */
static bool is_small_integer(struct span text)
{
    return text.nbytes <= 7 && is_short_digits(text) && (text.at[0] != '0' || text.nbytes == 1);
}

/* Outside tables nearly all values are small integers, or fractions such as 0.25. Their looks need
 * no parsing. */
bool profile_count(struct field_profile *field, struct span text, char point, struct place place,
                   struct arena *arena)
{
    if (field_class_is_in_table(field->field_class) || point != '.')
        return count_any(field, text, point, place, arena);
    bool is_real = is_short_fraction(text);
    if (!is_real && !is_small_integer(text))
        return count_any(field, text, point, place, arena);
    field->point = point;
    shapes_count_as(&field->undivided, text, is_real ? SHAPE_REAL : SHAPE_INTEGER);
    field->undivided.looks |= is_real ? LOOKS_REAL | LOOKS_SURELY_REAL : LOOKS_INTEGER;
    return true;
}

struct shapes profile_values(const struct field_profile *field)
{
    struct shapes values = field->undivided;
    shapes_add(&values, &field->divided);
    return values;
}

struct shapes profile_items(const struct field_profile *field, size_t form)
{
    struct shapes items = field->undivided;
    if (!field->votes)
        return items;
    shapes_add(&items, &field->votes[form].items);
    /* A cell with only other separators is one item, and a text. */
    uint64_t nothers =
        field->cells.ncells - field->cells.nundivided - list_votes_total(&field->votes[form]);
    items.of[SHAPE_TEXT].count += nothers;
    items.of[SHAPE_TEXT].variety |= nothers > 0;
    items.looks |= nothers ? LOOKS_TEXT | LOOKS_NOT_HEX_ID | LOOKS_NOT_HEX : 0;
    return items;
}

void profile_close_rows_of_one(struct field_profile *field, uint64_t nrows)
{
    if (nrows)
        profile_count_lengths(field, nrows, 1, 1);
}

static bool merge_field(struct field_profile *into, const struct field_profile *from,
                        struct arena *arena)
{
    if (from->votes && !make_room_for_votes(into, arena))
        return false;
    for (size_t form = 0; from->votes && form < NLIST_FORMS; form++)
        list_votes_add(&into->votes[form], &from->votes[form]);
    if (from->text.value.text[0] && is_better_example(&into->text, from->text.place))
        into->text = from->text;
    if (place_is_before(from->key.first, into->key.first))
        into->key.first = from->key.first;
    into->key.has_values |= from->key.has_values;
    into->key.is_map |= from->key.is_map;
    if (from->stored)
        into->is_hidden = (!into->stored || into->is_hidden) && from->is_hidden;
    into->stored = choose_stored(into->stored, from->stored);
    join_types(&into->stored_types, from->stored_types);
    if (from->point != '.')
        into->point = from->point;
    shapes_add(&into->undivided, &from->undivided);
    shapes_add(&into->divided, &from->divided);
    into->nformatted += from->nformatted;
    into->cells.ncells += from->cells.ncells;
    into->cells.nundivided += from->cells.nundivided;
    into->cells.nids += from->cells.nids;
    into->cells.nphrases += from->cells.nphrases;
    if (from->nrows)
        profile_count_lengths(into, from->nrows, from->min_length, from->max_length);
    return true;
}

/* Adds field `own` of `from`, after the objects that it lies in. */
static enum ctr_status add_with_parents(struct profile *into, const struct profile *from,
                                        size_t own, uint32_t *index, struct ctr_error *error)
{
    const struct field_profile *field = profile_at(from, own);
    struct span name = name_table_at(&from->names, own);
    if (!field->key.parent)
        return profile_add_field(into, name, field->field_class, field->rank, index, error);
    TRY(add_with_parents(into, from, field->key.parent - 1, index, error));
    return *index == NO_NAME
               ? CTR_OK
               : profile_add_member(into, *index, name, field->field_class, index, error);
}

enum ctr_status profile_merge(struct profile *into, const struct profile *from,
                              struct ctr_error *error)
{
    for (size_t i = 0; i < name_table_count(&from->names); i++) {
        uint32_t index;
        TRY(add_with_parents(into, from, i, &index, error));
        if (index != NO_NAME &&
            !merge_field(profile_at(into, index), profile_at(from, i), &into->arena))
            return FAIL_NO_MEMORY(error);
    }
    into->nrows += from->nrows;
    into->nbad_rows += from->nbad_rows;
    return CTR_OK;
}

/* Keys with all of Criteo's names get the classes that a header with those names gives. */
static void recognise_criteo_keys(struct profile *profile)
{
    enum { NDENSE = 13, NFEATURES = 39 };
    struct field_profile *fields[NFEATURES];
    for (int i = 0; i < NFEATURES; i++) {
        char name[16];
        snprintf(name, sizeof name, i < NDENSE ? "I%d" : "C%d", (i < NDENSE ? i : i - NDENSE) + 1);
        uint32_t index = name_table_find_ignoring_case(&profile->names, span_of(name));
        fields[i] = index == NO_NAME ? NULL : profile_at(profile, index);
        if (!fields[i] || fields[i]->rank != RANK_BY_PLACE || fields[i]->field_class != FIELD_CELL)
            return;
    }
    for (int i = 0; i < NFEATURES; i++)
        fields[i]->field_class = i < NDENSE ? FIELD_FLOAT32 : FIELD_CRITEO_ID;
}

/* One of Criteo's columns may show no letter in a sample, or no value at all. Its neighbours then
 * tell whether the ids are hex, as in the logs, or decimal, as we write them. */
void profile_conclude(struct profile *profile)
{
    size_t count = name_table_count(&profile->names);
    struct shapes all = {0};
    recognise_criteo_keys(profile);
    for (size_t i = 0; i < count; i++)
        if (profile_at(profile, i)->field_class == FIELD_CRITEO_ID)
            shapes_add(&all, &profile_at(profile, i)->undivided);
    bool are_hex = shapes_of(&all, OF_HEX).count > shapes_of(&all, OF_INTEGERS).count;
    for (size_t i = 0; i < count; i++)
        profile_at(profile, i)->is_among_hex =
            are_hex && profile_at(profile, i)->field_class == FIELD_CRITEO_ID;
}

static int compare_fields(const void *left, const void *right, void *context)
{
    const struct profile *profile = context;
    uint32_t a = load_u32(left), b = load_u32(right);
    if (profile_at(profile, a)->rank != profile_at(profile, b)->rank)
        return profile_at(profile, a)->rank < profile_at(profile, b)->rank ? -1 : 1;
    if (profile_at(profile, a)->rank == RANK_BY_PLACE) {
        struct place one = profile_at(profile, a)->key.first,
                     other = profile_at(profile, b)->key.first;
        return place_is_before(other, one) - place_is_before(one, other);
    }
    return text_compare_naturally(name_table_at(&profile->names, a),
                                  name_table_at(&profile->names, b));
}

uint32_t *profile_order(const struct profile *profile, struct arena *arena)
{
    size_t count = name_table_count(&profile->names);
    uint32_t *order = arena_zeroed(arena, count, sizeof *order);
    if (!order)
        return NULL;
    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, compare_fields, (void *)profile);
    return order;
}

void profile_free(struct profile *profile)
{
    name_table_free(&profile->names);
    buffer_free(&profile->fields);
    arena_free(&profile->arena);
    *profile = (struct profile){0};
}
