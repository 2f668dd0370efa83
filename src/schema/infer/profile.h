/* What each input column has been seen to hold: the evidence for inference. A profile does not
 * depend on the order in which rows were counted, so the parts of a parallel scan can be merged. */
#ifndef SCHEMA_INFER_PROFILE_H
#define SCHEMA_INFER_PROFILE_H

#include "base/compiler.h"
#include "base/name_table.h"
#include "schema/infer/list_votes.h"
#include "schema/spec.h"

/* What a format says of a column before any value is seen. The first few leave nothing to infer. */
enum field_class {
    FIELD_LABEL,
    FIELD_BINARY_LABEL,
    FIELD_TEXT,
    FIELD_FLOAT32,
    FIELD_ROW_WEIGHT, /* a float that is 1 when absent */
    FIELD_HEX_ID,
    FIELD_FEASIGNS,     /* ids of uint64 */
    FIELD_STORED,       /* a binary format has its type */
    FIELD_ID,           /* one integer */
    FIELD_WEIGHTED_IDS, /* integers, each with a weight */
    FIELD_NUMBERS,      /* ids or floats */
    FIELD_SLOT,         /* ids, floats or hashed text */
    FIELD_GROUP,        /* ids, floats, or one text */
    FIELD_REALS,        /* stored floats: a list if some row has several */
    FIELD_INTEGERS,     /* stored integers, likewise */
    /* The rest are cells of a table. */
    FIELD_FLOAT,          /* one number, by its header */
    FIELD_FLOATS,         /* numbers between blanks, likewise */
    FIELD_TOKEN,          /* one id, likewise */
    FIELD_TOKENS,         /* ids between blanks, likewise */
    FIELD_WEIGHTED_ITEMS, /* the keys of a map to numbers */
    FIELD_ITEMS,          /* a list that the format itself divides; its items may be anything */
    FIELD_CRITEO_ID,      /* named as Criteo's ids are, so perhaps hex */
    FIELD_CELL,           /* anything */
};

static inline bool field_class_needs_values(enum field_class field_class)
{
    return field_class >= FIELD_ID;
}

static inline bool field_class_is_in_table(enum field_class field_class)
{
    return field_class >= FIELD_FLOAT;
}

static inline bool field_class_has_items(enum field_class field_class)
{
    return field_class == FIELD_ITEMS || field_class == FIELD_WEIGHTED_ITEMS;
}

/* Where a value was seen; the earliest is the one to show. */
struct place {
    size_t file_index;
    uint64_t offset;
};

static inline bool place_is_before(struct place a, struct place b)
{
    return a.file_index != b.file_index ? a.file_index < b.file_index : a.offset < b.offset;
}

struct example {
    struct place place;
    struct shown value; /* empty if there is none */
};

/* For a field that is a key of the rows, as in JSON: see schema/keys.h. */
struct key_profile {
    struct place first; /* for RANK_BY_PLACE */
    uint32_t parent;    /* 1 + the index of the field whose objects have this key; or 0 */
    uint32_t nmembers;  /* the fields that have this one as their parent */
    bool has_values;    /* of its own, and not only nulls and objects */
    bool is_map;        /* its objects have more than MAX_MEMBERS keys, and the rest were ignored */
};

/* The types that files store a field in, which may differ from file to file. */
struct stored_types {
    unsigned kinds, types; /* a bit for each enum ctr_kind and enum ctr_type */
    uint32_t min_dim, max_dim;
    bool is_weighted;
};

struct field_profile {
    enum field_class field_class;
    uint32_t rank;                    /* columns of equal rank go in natural order */
    const struct column_spec *stored; /* as the first typed file has it; else NULL */
    struct stored_types stored_types;
    bool is_hidden;    /* it is a column only if something names it, as is pandas' index */
    bool is_in_path;   /* it is the key of a directory `key=value`, and in no file */
    uint8_t join;      /* 1 + the index of the side table that has it; else 0 */
    char point;        /* the decimal mark that its values were read with */
    bool is_among_hex; /* the table's FIELD_CRITEO_IDs are mostly hex */

    struct key_profile key;

    struct shapes undivided; /* the values that hold no separator of a list */
    struct shapes divided;   /* the others, each taken whole */
    uint64_t nformatted;     /* texts that are numbers as people read them: 1,234.5 or 12% */
    struct example text;     /* a value that is no number, and no hex id */

    struct cell_counts cells;
    struct list_votes *votes; /* for each form of list; NULL until a cell holds a separator */

    uint64_t nrows;                  /* that have a value */
    uint32_t min_length, max_length; /* values in such a row; a cell is one */
    uint32_t length_in_row;          /* of the row being counted */
};

/* A zeroed profile is empty. */
struct profile {
    struct name_table names;
    struct buffer fields; /* of struct field_profile, by the name's index */
    uint64_t nrows;
    uint64_t nbad_rows; /* among those: not split, so not counted */
    bool is_complete;   /* it is of all the input, and not of a sample */
    struct arena arena;
};

enum { RANK_BY_NAME = 1 << 30, RANK_BY_PLACE };
enum { MAX_MEMBERS = 4096 };

static inline struct field_profile *profile_at(const struct profile *profile, size_t index)
{
    return BUFFER_ITEMS(&profile->fields, struct field_profile) + index;
}

/* The field's index, old or new. */
CTR_MUST_USE enum ctr_status profile_add_field(struct profile *profile, struct span name,
                                               enum field_class field_class, uint32_t rank,
                                               uint32_t *index, struct ctr_error *error);

/* The same for a key of the objects in the field `parent`. The index is NO_NAME if they have too
 * many keys already. */
CTR_MUST_USE enum ctr_status profile_add_member(struct profile *profile, uint32_t parent,
                                                struct span name, enum field_class field_class,
                                                uint32_t *index, struct ctr_error *error);
/* Counts how one more file stores the field. A spec that `is_skipped` is of a hidden field. */
void profile_add_stored(struct field_profile *field, enum field_class field_class,
                        const struct column_spec *stored);

static inline bool profile_is_in_path(const struct profile *profile, struct span name)
{
    uint32_t index = name_table_find(&profile->names, name);
    return index != NO_NAME && profile_at(profile, index)->is_in_path;
}

/* 1 + the index of the side table that has that field; else 0. */
static inline uint8_t profile_join_of(const struct profile *profile, struct span name)
{
    uint32_t index = name_table_find(&profile->names, name);
    return index == NO_NAME ? 0 : profile_at(profile, index)->join;
}

/* All its values, each taken whole. */
struct shapes profile_values(const struct field_profile *field);

/* Its items, if its cells are lists of that form. */
struct shapes profile_items(const struct field_profile *field, size_t form);

/* Counts a value that is not empty. `length_in_row` is the caller's to count, and to close. The
 * arena is for the field's `votes`, and may be NULL if it has them. False without memory. */
bool profile_count(struct field_profile *field, struct span text, char point, struct place place,
                   struct arena *arena);

static inline void profile_count_lengths(struct field_profile *field, uint64_t nrows, uint32_t min,
                                         uint32_t max)
{
    field->min_length = field->nrows ? MIN(field->min_length, min) : min;
    field->max_length = MAX(field->max_length, max);
    field->nrows += nrows;
}

static inline void profile_close_row(struct field_profile *field)
{
    if (field->length_in_row)
        profile_count_lengths(field, 1, field->length_in_row, field->length_in_row);
    field->length_in_row = 0;
}

/* The same for `nrows` rows that have one value each. */
void profile_close_rows_of_one(struct field_profile *field, uint64_t nrows);

CTR_MUST_USE enum ctr_status profile_merge(struct profile *into, const struct profile *from,
                                           struct ctr_error *error);

/* Once all is counted: draws the conclusions that take several fields. */
void profile_conclude(struct profile *profile);

/* The indexes of all fields by rank, then by place or name; NULL without memory. */
uint32_t *profile_order(const struct profile *profile, struct arena *arena);

void profile_free(struct profile *profile);

#endif
