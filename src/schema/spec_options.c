/* The options of a rule, such as hash=xxh3 or log1p: the table that lists them, and how each one
 * changes a column_spec. A new option needs a row here, and a line in spec_print_options. */
#include "schema/spec.h"

#include <math.h>

#include "base/text/number.h"
#include "base/text/text.h"

/* Sets of the kinds of column that an option applies to. */
enum {
    FOR_LABEL = 1 << CTR_KIND_LABEL,
    FOR_ONE_FLOAT = 1 << CTR_KIND_FLOAT,
    FOR_FLOATS = FOR_ONE_FLOAT | 1 << CTR_KIND_FLOATS,
    FOR_IDS = 1 << CTR_KIND_ID | 1 << CTR_KIND_IDS,
    FOR_LISTS = 1 << CTR_KIND_FLOATS | 1 << CTR_KIND_IDS | 1 << CTR_KIND_TIMES,
    FOR_ID_LISTS = 1 << CTR_KIND_IDS,
    FOR_TIMES = 1 << CTR_KIND_TIME | 1 << CTR_KIND_TIMES,
    FOR_ALL = FOR_LABEL | FOR_FLOATS | FOR_IDS | FOR_TIMES | 1 << CTR_KIND_TEXT,
    FOR_BINS = 1 << (LAST_KIND + 1), /* floats that have been made into ids */
    FOR_PARTS = FOR_BINS << 1,       /* times that part= has */
    FOR_BUCKETS = FOR_BINS << 2, /* floats after bins= or logsq, which a vocabulary can number */
    FOR_KEYS = FOR_IDS | FOR_PARTS | FOR_BUCKETS,
};

struct rule_word {
    const char *name;
    unsigned kinds;
    const char *example; /* of its value, for messages; NULL if it takes none */
    /* A row has any of these three. With none, the option picks the column, which amend.c does. */
    size_t flag_offset; /* of a bool in the spec, which becomes true */
    size_t text_offset; /* of a string in the spec, which becomes the value */
    enum ctr_status (*set)(struct column_spec *spec, const char *value, struct ctr_error *error);
    bool suits_history;  /* whose values are final already, so that most options do not */
    bool may_be_bare;    /* the value is optional */
    bool makes_keys;     /* it changes what a vocabulary would number, so it cannot follow vocab */
    bool ends_inference; /* it says how values are read, so later values cannot change that */
    bool hashes_all;     /* it tunes the hash, so integers that inference kept are hashed too */
    bool takes_text;     /* it makes ids of any text, and so of times that no rule has asked for */
};

#define FLAG(member) .flag_offset = offsetof(struct column_spec, member)
#define TEXT(member) .text_offset = offsetof(struct column_spec, member)
#define SETTER(name)                                                         \
    static enum ctr_status name(struct column_spec *spec, const char *value, \
                                struct ctr_error *error)

/* Values */

static enum ctr_status read_count(const char *option, const char *value, uint64_t least,
                                  uint64_t most, uint64_t *count, struct ctr_error *error)
{
    struct integer integer;
    if (number_read_integer(span_of(value), &integer) != NUMBER_OK || integer.is_negative ||
        integer.magnitude < least || integer.magnitude > most)
        return FAIL(error, CTR_BAD_USAGE, "%s=%s is not a number from %llu to %llu", option, value,
                    (unsigned long long)least, (unsigned long long)most);
    *count = integer.magnitude;
    return CTR_OK;
}

static bool read_finite(struct span text, double *number)
{
    return number_read_float64(text, '.', number) == NUMBER_OK && isfinite(*number);
}

/* Reads "A:B" into the step's two constants. */
static bool read_pair(const char *value, struct step *step)
{
    struct span second = span_of(value), first;
    span_next_piece(&second, ':', &first);
    return second.at && read_finite(first, &step->a) && read_finite(second, &step->b);
}

size_t spec_read_bins(const char *text, double *bounds)
{
    size_t count = 0;
    double bound, last = -INFINITY;
    for (struct span rest = span_of(text), piece; span_next_piece(&rest, ',', &piece); count++) {
        if (!read_finite(piece, &bound) || bound <= last)
            return 0;
        if (bounds)
            bounds[count] = bound;
        last = bound;
    }
    return count;
}

bool spec_read_separator(const char *text, char *byte)
{
    uint64_t code = (unsigned char)text[0];
    if (strcmp(text, "tab") == 0 || strcmp(text, "\\t") == 0)
        code = '\t';
    else if (strcmp(text, "space") == 0)
        code = ' ';
    else if (span_starts_with(span_of(text), SPAN("\\x")))
        code = number_read_hex(span_of(text + 2), &code) == NUMBER_OK ? code : 0;
    else if (strlen(text) != 1)
        return false;
    *byte = (char)code;
    return code && code < 0x80 && code != '\n' && code != '\r';
}

static bool find_type(const char *name, const enum ctr_type *choices, size_t nchoices,
                      enum ctr_type *type)
{
    for (size_t i = 0; i < nchoices; i++) {
        *type = choices[i];
        if (strcmp(name, type_name(*type)) == 0)
            return true;
    }
    return false;
}

enum ctr_status spec_read_id_type(const char *name, enum ctr_type *type, struct ctr_error *error)
{
    static const enum ctr_type choices[] = {CTR_TYPE_INT64, CTR_TYPE_UINT64, CTR_TYPE_INT32,
                                            CTR_TYPE_UINT32};
    if (find_type(name, choices, COUNT_OF(choices), type))
        return CTR_OK;
    error_set(error, CTR_BAD_USAGE, 0, "\"%s\" is not a type of ids", name);
    return error_remedy(error, "use int64, uint64, int32 or uint32");
}

/* Labels. Each way to make them 0 or 1 replaces an earlier one. */

SETTER(set_above)
{
    spec->label = (struct label_rule){.is_binary = !value, .above = value};
    return !value || read_finite(span_of(value), &spec->label.threshold)
               ? CTR_OK
               : FAIL(error, CTR_BAD_USAGE, "above=%s is not a number", value);
}

SETTER(set_label_words)
{
    spec->label =
        (struct label_rule){.positive = spec->label.positive, .negative = spec->label.negative};
    if (!spec_lists_word(value, SPAN("")))
        return CTR_OK;
    error_set(error, CTR_BAD_USAGE, 0, "\"%s\" lists an empty word", value);
    return error_remedy(error, "an empty label is a missing one; give it a value with fill=");
}

/* How a value is read */

SETTER(set_split)
{
    spec->split = SPLIT_BRACKETS;
    if (strcmp(value, "[]") == 0 || spec_read_separator(value, &spec->split))
        return CTR_OK;
    error_set(error, CTR_BAD_USAGE, 0, "split=%s is not one ASCII character", value);
    return error_remedy(
        error, "write split=| or split=\" \" or split=\\x03; or split=[] for lists in brackets");
}

SETTER(set_hex)
{
    (void)value, (void)error;
    if (spec->is_inferred || !spec->hashes_only_text) {
        spec->hash = NULL;
        spec->hashes_only_text = spec->is_na_absent = false;
    }
    return CTR_OK;
}

SETTER(set_hash)
{
    spec->is_hex = spec->hashes_only_text = false;
    spec->is_na_absent &= !spec->is_inferred;
    if (!spec->has_given_type && !spec->has_given_kind)
        spec->type = CTR_TYPE_INT64;
    return hash_find(value, &spec->hash, error);
}

SETTER(set_hash_text)
{
    (void)value, (void)error;
    /* An inferred column of numbers took NA as absent, and goes on doing so. */
    spec->is_na_absent |= spec->is_inferred && !spec->hash;
    spec->hash = default_hash;
    return CTR_OK;
}

SETTER(set_thousands)
{
    if (spec_read_separator(value, &spec->thousands) && span_find(SPAN(",. '_"), spec->thousands))
        return CTR_OK;
    error_set(error, CTR_BAD_USAGE, 0, "thousands=%s is no mark between groups of digits", value);
    return error_remedy(error, "use a comma, a point, an apostrophe, an underscore or space");
}

SETTER(set_seed)
{
    return read_count("seed", value, 0, UINT64_MAX, &spec->seed, error);
}

SETTER(check_prefix)
{
    (void)spec;
    return strlen(value) <= MAX_PREFIX_NBYTES
               ? CTR_OK
               : FAIL(error, CTR_BAD_USAGE, "a prefix has at most %d bytes", MAX_PREFIX_NBYTES);
}

/* Times */

SETTER(set_format)
{
    const char *bad = instant_find_bad_directive(value);
    spec->time_unit = UNIT_NONE;
    if (bad && bad[1] == 's') {
        error_set(error, CTR_BAD_USAGE, 0, "format= has no %%s");
        return error_remedy(error, "for seconds since 1970, write unit=s");
    }
    if (bad || !instant_format_has(value, "YymdejbBHIMSFT")) {
        error_set(error, CTR_BAD_USAGE, 0, "format=%s %s%.2s", value,
                  bad ? "has the unknown directive " : "reads no part of a time", bad ? bad : "");
        return error_remedy(error, "write it like format=%%d/%%m/%%Y; the directives are %%Y %%y "
                                   "%%m %%b %%B %%d %%e %%j %%a %%A %%H %%I %%p %%M %%S %%f %%z "
                                   "%%F %%T %%%%");
    }
    if (instant_format_has(value, "I") == instant_format_has(value, "p"))
        return CTR_OK;
    error_set(error, CTR_BAD_USAGE, 0, "format=%s has only one of %%I and %%p", value);
    return error_remedy(error, "use both for a clock of 12 hours, or %%H for one of 24");
}

SETTER(set_unit)
{
    spec->time_format = NULL;
    for (spec->time_unit = UNIT_NANOSECONDS; spec->time_unit; spec->time_unit--)
        if (strcmp(value, time_unit_name(spec->time_unit)) == 0)
            return CTR_OK;
    return FAIL(error, CTR_BAD_USAGE, "unit=%s is not s, ms, us or ns", value);
}

SETTER(set_zone)
{
    if (instant_read_zone(span_of(value), &spec->zone_seconds) ||
        text_equal_ignoring_case(span_of(value), SPAN("UTC")))
        return CTR_OK;
    error_set(error, CTR_BAD_USAGE, 0, "zone=%s is neither UTC nor a fixed offset", value);
    return error_remedy(error, "write it like zone=+08:00 or zone=-05:00; names are not taken, "
                               "since their offsets change with the season and the law");
}

SETTER(set_part)
{
    for (spec->part = PART_MONTH; spec->part; spec->part--)
        if (strcmp(value, time_part_name(spec->part)) == 0)
            return CTR_OK;
    return FAIL(error, CTR_BAD_USAGE, "part=%s is not hour, weekday, weekend, day or month", value);
}

/* Transforms of floats */

static enum ctr_status add_step(struct column_spec *spec, struct step step, struct ctr_error *error)
{
    if (spec_buckets_floats(spec))
        return FAIL(error, CTR_BAD_USAGE, "%s comes after %s, which has made %s an id", step.name,
                    !spec->bins        ? "vocab"
                    : spec->nquantiles ? "quantiles="
                                       : "bins=",
                    spec->name);
    if (spec->nsteps == MAX_STEPS)
        return FAIL(error, CTR_BAD_USAGE, "column %s has more than %d transforms", spec->name,
                    MAX_STEPS);
    spec->steps[spec->nsteps++] = step;
    /* Inference takes float64 for large values, which all steps but clip make small. */
    if (spec->is_inferred && !spec->has_given_type && step.kind != STEP_CLIP)
        spec->type = CTR_TYPE_FLOAT32;
    return CTR_OK;
}

SETTER(set_clip)
{
    struct step step = {STEP_CLIP, -INFINITY, INFINITY, "clip", value};
    struct span high = span_of(value), low;
    span_next_piece(&high, ':', &low);
    if (high.at && (!low.nbytes || read_finite(low, &step.a)) &&
        (!high.nbytes || read_finite(high, &step.b)) && step.a <= step.b)
        return add_step(spec, step, error);
    error_set(error, CTR_BAD_USAGE, 0, "clip=%s is not LOW:HIGH", value);
    return error_remedy(error, "write clip=0:100, or leave a side open, as in clip=0:");
}

SETTER(set_log1p)
{
    return add_step(spec, (struct step){STEP_LOG1P, 0, 0, "log1p", value}, error);
}

SETTER(set_log)
{
    struct step step = {STEP_LOG, 0, 0, "log", value};
    return read_finite(span_of(value), &step.a)
               ? add_step(spec, step, error)
               : FAIL(error, CTR_BAD_USAGE, "log=%s is not the K of ln(x+K)", value);
}

SETTER(set_logsq)
{
    return add_step(spec, (struct step){STEP_LOGSQ, 0, 0, "logsq", value}, error);
}

SETTER(set_scale)
{
    struct step step = {STEP_SCALE, 0, 0, "scale", value};
    if (read_pair(value, &step) && step.a < step.b && isfinite(step.b - step.a))
        return add_step(spec, step, error);
    return FAIL(error, CTR_BAD_USAGE, "scale=%s is not MIN:MAX, with MIN below MAX", value);
}

/* Gives a minmax or zscore its constants. Both then compute (x - a) / b. A constant column would
 * divide by 0, so it is only shifted. */
enum ctr_status spec_set_constants(struct step *step, const char *value, struct ctr_error *error)
{
    bool is_range = step->kind == STEP_MINMAX;
    bool is_read = read_pair(value, step);
    double divisor = is_range ? step->b - step->a : step->b;
    if (!is_read || !isfinite(divisor) || divisor < 0)
        return FAIL(error, CTR_BAD_USAGE, "%s=%s is not %s", step->name, value,
                    is_range ? "MIN:MAX, a finite way apart" : "MEAN:DEVIATION");
    step->kind = STEP_ZSCORE;
    step->b = divisor > 0 ? divisor : 1;
    step->value = value;
    return CTR_OK;
}

static enum ctr_status add_fitted_step(struct column_spec *spec, struct step step,
                                       struct ctr_error *error)
{
    if (step.value)
        TRY(spec_set_constants(&step, step.value, error));
    else if (spec_unfitted_step(spec) < spec->nsteps)
        return FAIL(error, CTR_BAD_USAGE, "column %s can have one minmax or zscore to fit, not two",
                    spec->name);
    spec->cuts_before_fitting |= !step.value && spec->max_length;
    return add_step(spec, step, error);
}

SETTER(set_minmax)
{
    return add_fitted_step(spec, (struct step){STEP_MINMAX, 0, 0, "minmax", value}, error);
}

SETTER(set_zscore)
{
    return add_fitted_step(spec, (struct step){STEP_ZSCORE, 0, 0, "zscore", value}, error);
}

/* A type given so far was that of the floats. */
static void begin_buckets(struct column_spec *spec)
{
    if (spec_buckets_floats(spec))
        return;
    spec->type = CTR_TYPE_INT64;
    spec->has_given_type = false;
}

SETTER(set_bins)
{
    if (!spec_read_bins(value, NULL))
        return FAIL(error, CTR_BAD_USAGE, "bins=%s is not a list of rising numbers", value);
    begin_buckets(spec);
    spec->bins = value;
    spec->nquantiles = 0;
    return CTR_OK;
}

SETTER(set_quantiles)
{
    uint64_t count;
    TRY(read_count("quantiles", value, 2, MAX_QUANTILES, &count, error));
    begin_buckets(spec);
    spec->bins = "";
    spec->nquantiles = (uint32_t)count;
    spec->cuts_before_fitting = spec->max_length > 0;
    return CTR_OK;
}

/* Embedding tables and vocabularies */

SETTER(set_mod)
{
    uint64_t modulus;
    TRY(read_count("mod", value, 1, INT64_MAX, &modulus, error));
    spec_set_modulus(spec, modulus);
    return CTR_OK;
}

SETTER(set_size)
{
    spec->takes_any_sign = false;
    return read_count("size", value, 1, INT64_MAX, &spec->size, error);
}

SETTER(set_offset)
{
    spec->has_auto_offset = strcmp(value, "auto") == 0;
    spec->offset = 0;
    return spec->has_auto_offset ? CTR_OK
                                 : read_count("offset", value, 0, INT64_MAX, &spec->offset, error);
}

SETTER(set_vocab)
{
    (void)value, (void)error;
    if (spec->vocabulary.is_used)
        return CTR_OK;
    if (spec_ends_in_logsq(spec))
        begin_buckets(spec);
    /* A vocabulary can number the texts themselves, so a hash with no options is not needed. */
    bool drops_hash = spec->hash == default_hash && !spec->modulus && !spec->size && !spec->seed &&
                      !spec->prefix && !spec->hashes_empty;
    bool has_wide_type = spec->type == CTR_TYPE_UINT64 || spec->takes_any_sign;
    if (drops_hash && spec->hashes_only_text) {
        spec->hashes_only_text = spec->is_hex = false;
        spec->type = spec->has_given_type && !has_wide_type ? spec->type : CTR_TYPE_INT64;
    }
    spec->hash = drops_hash ? NULL : spec->hash;
    enum keys keys = spec_default_keys(spec);
    if (keys == KEYS_TEXT && !drops_hash && (has_wide_type || !spec->has_given_kind)) {
        keys = spec->type == CTR_TYPE_UINT64 ? KEYS_UINT64 : KEYS_INT64;
        /* The 64-bit type described the keys, and not the ids that replace them. */
        spec->has_given_type &= !has_wide_type;
        spec->type = has_wide_type ? CTR_TYPE_INT64 : spec->type;
    }
    spec->takes_any_sign = false;
    /* Quantiles and their vocabulary are fitted to the same values. */
    if (!spec->nquantiles)
        spec->cuts_before_fitting = spec->max_length > 0;
    spec->vocabulary.is_used = true;
    spec->vocabulary.options.keys = keys;
    return CTR_OK;
}

SETTER(set_keys)
{
    enum keys keys = keys_find(span_of(value));
    if (keys == NKEYS)
        return FAIL(error, CTR_BAD_USAGE, "keys=%s is not text, int64 or uint64", value);
    if (!spec->vocabulary.is_used)
        return FAIL(error, CTR_BAD_USAGE, "keys= comes after vocab");
    if (spec_computes_numbers(spec) && keys != spec_default_keys(spec))
        return FAIL(error, CTR_BAD_USAGE, "the rule of %s makes keys that are %s", spec->name,
                    keys_name(spec_default_keys(spec)));
    spec->is_hex &= keys != KEYS_TEXT;
    spec->is_na_absent &= !spec->is_inferred;
    spec->vocabulary.has_given_keys = true;
    spec->vocabulary.options.keys = keys;
    return CTR_OK;
}

SETTER(set_min_count)
{
    uint64_t *count = &spec->vocabulary.options.min_count;
    TRY(read_count("min-count", value, 0, INT64_MAX, count, error));
    *count = *count > 1 ? *count : 0;
    return CTR_OK;
}

SETTER(set_max_size)
{
    return read_count("max-size", value, 2, INT64_MAX, &spec->vocabulary.options.max_size, error);
}

SETTER(set_capacity)
{
    return read_count("capacity", value, 2, INT32_MAX, &spec->vocabulary.options.capacity, error);
}

/* It replaces what an earlier rule said about counting, and the vocabulary of a fit. */
SETTER(set_file)
{
    struct vocabulary_use *use = &spec->vocabulary;
    use->options =
        (struct vocabulary_options){use->options.keys, .capacity = use->options.capacity};
    use->fitted_name = NULL;
    if (strcmp(value, "-") != 0)
        return CTR_OK;
    error_set(error, CTR_BAD_USAGE, 0, "file= does not read stdin");
    return error_remedy(error, "name a file");
}

SETTER(set_order)
{
    spec->vocabulary.options.is_first_seen = strcmp(value, "first-seen") == 0;
    return spec->vocabulary.options.is_first_seen || strcmp(value, "count") == 0
               ? CTR_OK
               : FAIL(error, CTR_BAD_USAGE, "order=%s is neither count nor first-seen", value);
}

/* Length and type */

SETTER(set_max_len)
{
    uint64_t length;
    TRY(read_count("max-len", value, 1, MAX_DIM, &length, error));
    spec->max_length = (uint32_t)length;
    return CTR_OK;
}

SETTER(set_keep)
{
    spec->keeps_last = strcmp(value, "last") == 0;
    return spec->keeps_last || strcmp(value, "first") == 0
               ? CTR_OK
               : FAIL(error, CTR_BAD_USAGE, "keep=%s is neither first nor last", value);
}

SETTER(set_pad)
{
    spec->pads_left = value && strcmp(value, "left") == 0;
    return !value || spec->pads_left || strcmp(value, "right") == 0
               ? CTR_OK
               : FAIL(error, CTR_BAD_USAGE, "pad=%s is neither left nor right", value);
}

SETTER(set_dim)
{
    uint64_t dim;
    TRY(read_count("dim", value, 1, MAX_DIM, &dim, error));
    spec->dim = (uint32_t)dim;
    return CTR_OK;
}

SETTER(set_type)
{
    static const enum ctr_type choices[] = {CTR_TYPE_FLOAT32, CTR_TYPE_FLOAT64, CTR_TYPE_INT32};
    spec->has_given_type = true;
    if (kind_is_id(spec_final_kind(spec))) {
        TRY(spec_read_id_type(value, &spec->type, error));
        /* int64 is the default, so a rule that names it must want more: ids of either sign. uint64
         * is what inference prints for an unsigned column, where a negative id must stay an
         * error. */
        spec->takes_any_sign = spec->type == CTR_TYPE_INT64 && spec_is_unbounded(spec);
        return CTR_OK;
    }
    if (find_type(value, choices, COUNT_OF(choices), &spec->type))
        return CTR_OK;
    error_set(error, CTR_BAD_USAGE, 0, "\"%s\" is not a type of floats", value);
    return error_remedy(error, "use float32, float64 or int32");
}

static const struct rule_word options[] = {
    {"from", FOR_ALL, .example = "user"},
    {"as", FOR_ALL, .example = "user_id", .suits_history = true},
    {"length", FOR_ALL, .example = NULL},
    {"history", FOR_ALL, .example = "item", .suits_history = true},
    {"when", FOR_LISTS, .example = "click>0", TEXT(when), .suits_history = true},
    {"with-ties", FOR_LISTS, FLAG(counts_ties), .suits_history = true},
    {"binary", FOR_LABEL, .set = set_above},
    {"above", FOR_LABEL, .example = "3", .set = set_above},
    {"positive", FOR_LABEL, .example = "click|buy", TEXT(label.positive), .set = set_label_words},
    {"negative", FOR_LABEL, .example = "view", TEXT(label.negative), .set = set_label_words},
    {"split", FOR_LISTS, .example = "|", .set = set_split, .ends_inference = true},
    {"weighted", FOR_ID_LISTS, FLAG(is_weighted), .ends_inference = true},
    {"hex", FOR_IDS, FLAG(is_hex), .set = set_hex, .makes_keys = true, .ends_inference = true},
    {"hash", FOR_IDS, .example = "xxh3", .set = set_hash, .makes_keys = true,
     .ends_inference = true, .takes_text = true},
    {"hash-text", FOR_IDS, FLAG(hashes_only_text), .set = set_hash_text, .makes_keys = true,
     .ends_inference = true, .takes_text = true},
    {"na-absent", FOR_IDS, FLAG(is_na_absent)},
    {"decimal-comma", FOR_FLOATS, FLAG(has_decimal_comma), .ends_inference = true},
    {"thousands", FOR_FLOATS, .example = ",", .set = set_thousands, .ends_inference = true},
    {"format", FOR_TIMES, .example = "%y%m%d%H", TEXT(time_format), .set = set_format,
     .makes_keys = true, .ends_inference = true},
    {"unit", FOR_TIMES, .example = "ms", .set = set_unit, .makes_keys = true,
     .ends_inference = true},
    {"zone", FOR_TIMES, .example = "+08:00", .set = set_zone, .makes_keys = true},
    {"part", FOR_TIMES, .example = "hour", .set = set_part, .makes_keys = true},
    {"cross", FOR_IDS, .example = "user,ad"},
    {"seed", FOR_IDS, .example = "42", .set = set_seed, .hashes_all = true, .makes_keys = true,
     .takes_text = true},
    {"prefix", FOR_IDS, .example = "user=", TEXT(prefix), .set = check_prefix, .hashes_all = true,
     .makes_keys = true, .takes_text = true},
    {"hash-empty", FOR_IDS, FLAG(hashes_empty), .hashes_all = true, .makes_keys = true,
     .takes_text = true},
    {"clip", FOR_FLOATS, .example = "0:100", .set = set_clip},
    {"log1p", FOR_FLOATS, .set = set_log1p},
    {"log", FOR_FLOATS, .example = "3", .set = set_log},
    {"logsq", FOR_FLOATS, .set = set_logsq},
    {"scale", FOR_FLOATS, .example = "0:100", .set = set_scale},
    {"minmax", FOR_FLOATS, .example = "0:100", .set = set_minmax, .may_be_bare = true},
    {"zscore", FOR_FLOATS, .example = "5:2.5", .set = set_zscore, .may_be_bare = true},
    {"bins", FOR_FLOATS, .example = "1,10,100", .set = set_bins, .makes_keys = true},
    {"quantiles", FOR_FLOATS, .example = "10", .set = set_quantiles, .makes_keys = true},
    {"zero-absent", FOR_FLOATS, FLAG(is_zero_absent)},
    {"mod", FOR_IDS, .example = "1000000", .set = set_mod, .makes_keys = true, .takes_text = true},
    {"size", FOR_IDS, .example = "1000", .set = set_size, .makes_keys = true},
    {"vocab", FOR_KEYS, .set = set_vocab, .takes_text = true},
    {"keys", FOR_IDS, .example = "text", .set = set_keys, .ends_inference = true},
    {"min-count", FOR_KEYS, .example = "3", .set = set_min_count},
    {"max-size", FOR_KEYS, .example = "1000000", .set = set_max_size},
    {"capacity", FOR_KEYS, .example = "1000000", .set = set_capacity},
    {"file", FOR_KEYS, .example = "words.txt", TEXT(vocabulary.file), .set = set_file},
    {"order", FOR_KEYS, .example = "first-seen", .set = set_order},
    {"shared", FOR_KEYS, .example = "items", TEXT(vocabulary.shared)},
    {"offset", FOR_IDS | FOR_BINS | FOR_PARTS, .example = "auto", .set = set_offset},
    {"max-len", FOR_LISTS, .example = "50", .set = set_max_len, .suits_history = true},
    {"keep", FOR_LISTS, .example = "last", .set = set_keep},
    {"pad", FOR_LISTS, .example = "left", FLAG(pads), .set = set_pad, .may_be_bare = true,
     .suits_history = true},
    {"group", FOR_ONE_FLOAT, .example = "dense", TEXT(group)},
    {"type", FOR_IDS | FOR_FLOATS | FOR_PARTS, .example = "int32", .set = set_type},
    {"any-sign", FOR_IDS, FLAG(takes_any_sign)},
    {"dim", FOR_LISTS, .example = "13", .set = set_dim},
    {"fill", FOR_LABEL | FOR_IDS | FOR_FLOATS | FOR_TIMES, .example = "0", TEXT(fill),
     .suits_history = true},
};

static const struct rule_word *find_option(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (strcmp(name, options[i].name) == 0)
            return &options[i];
    return NULL;
}

static enum ctr_status fail_unknown_word(const char *name, struct ctr_error *error)
{
    struct suggestion suggestion = {.typed = span_of(name)};
    struct buffer known = {0};
    for (enum ctr_kind kind = CTR_KIND_LABEL; kind <= LAST_KIND; kind++)
        suggestion_offer(&suggestion, kind_name(kind));
    suggestion_offer(&suggestion, "skip");
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        suggestion_offer(&suggestion, options[i].name);
        buffer_printf(&known, "%s%s", i ? ", " : "", options[i].name);
    }
    error_set(error, CTR_BAD_USAGE, 0, "\"%s\" is neither a kind nor an option", name);
    if (suggestion.best && strcmp(suggestion.best, name) == 0)
        error_remedy(error, "a kind comes once, right after the names");
    else if (suggestion.best)
        error_remedy(error, "did you mean %s?", suggestion.best);
    else
        error_remedy(error,
                     "the kinds are label, float, floats, id, ids, time, times, text, skip; the "
                     "options are %s",
                     buffer_string(&known));
    buffer_free(&known);
    return CTR_BAD_USAGE;
}

enum ctr_status spec_check_option(const char *name, const char *value, struct ctr_error *error)
{
    const struct rule_word *option = find_option(name);
    if (!option)
        return fail_unknown_word(name, error);
    if (!option->example && value)
        return FAIL(error, CTR_BAD_USAGE, "%s takes no value", name);
    if (option->example && (value ? !*value : !option->may_be_bare)) {
        error_set(error, CTR_BAD_USAGE, 0, "%s needs a value", name);
        return error_remedy(error, "write it without blanks, like %s=%s", name, option->example);
    }
    return CTR_OK;
}

static enum ctr_status fail_wrong_kind(const struct column_spec *spec,
                                       const struct rule_word *option, struct ctr_error *error)
{
    /* The kind to propose is the nearest: a list for a scalar, else the other family. */
    enum ctr_kind listed = kind_as_list(spec->kind);
    enum ctr_kind other = kind_is_list(spec->kind) ? CTR_KIND_IDS : CTR_KIND_ID;
    enum ctr_kind proposed = option->kinds & 1U << listed ? listed
                             : option->kinds & 1U << other
                                 ? other
                                 : (enum ctr_kind)__builtin_ctz(option->kinds);
    error_set(error, CTR_BAD_USAGE, 0, "%s does not apply to %s, whose kind is %s", option->name,
              spec->name, kind_name(spec->kind));
    if (kind_is_time(spec->kind) && (option->kinds & FOR_PARTS))
        return error_remedy(error, "first make an id of it, with an option such as part=hour");
    if ((1U << spec->kind & FOR_FLOATS) && (option->kinds & FOR_BUCKETS))
        return error_remedy(error,
                            "put the kind %s first, or make buckets of it with bins=, "
                            "quantiles= or logsq",
                            kind_name(other));
    return error_remedy(error, "leave that column out of the rule, or put a kind such as %s first",
                        kind_name(proposed));
}

static bool takes_option(const struct column_spec *spec, const struct rule_word *option)
{
    return option->kinds & (1U << spec->kind | (spec_buckets_floats(spec) ? FOR_BINS : 0U) |
                            (spec->part ? FOR_PARTS : 0U) |
                            (spec->bins || spec_ends_in_logsq(spec) ? FOR_BUCKETS : 0U));
}

/* `@ids mod=N` skips what has a small table already, as --mod does. `@ids vocab` skips bins and
 * lengths, whose ids are in order; and `qid` and `show`, whose rare values must not merge into the
 * id for out of vocabulary. `@ids min-count=N` skips a vocabulary that is not counted. */
bool spec_is_exempt_from(const struct column_spec *spec, const char *name)
{
    const struct rule_word *option = find_option(name);
    if (spec->history_of)
        return !option->suits_history;
    if (spec->length_of)
        return strcmp(name, "type") != 0;
    if (spec->vocabulary.file &&
        (option->set == set_min_count || option->set == set_max_size || option->set == set_order))
        return true;
    if (spec->bins && !spec->vocabulary.is_used && (option->kinds & FOR_BUCKETS))
        return true;
    if (spec_buckets_floats(spec) || spec->part)
        return !takes_option(spec, option);
    return spec_is_bookkeeping(spec) && strcmp(name, "vocab") == 0;
}

/* A rule such as `day vocab` wants each date as a category, whatever inference made of them. */
static void take_times_as_text(struct column_spec *spec)
{
    if (!kind_is_time(spec->kind) || spec->has_given_kind || spec->part || spec->zone_seconds ||
        spec->time_format || spec->time_unit)
        return;
    spec->kind = kind_is_list(spec->kind) ? CTR_KIND_IDS : CTR_KIND_ID;
    spec->hash = default_hash;
    spec->hashes_only_text = true;
}

enum ctr_status spec_set_option(struct column_spec *spec, const char *name, const char *value,
                                struct ctr_error *error)
{
    const struct rule_word *option = find_option(name);
    assert(option); /* spec_check_option has passed it */
    bool was_time = kind_is_time(spec->kind);
    if (spec->history_of && !option->suits_history) {
        error_set(error, CTR_BAD_USAGE, 0, "%s does not apply to the history %s", name, spec->name);
        return error_remedy(error, "it keeps the latest final values of its column, so give the "
                                   "option to that column");
    }
    if (option->takes_text)
        take_times_as_text(spec);
    if (!takes_option(spec, option))
        return fail_wrong_kind(spec, option, error);
    if (option->makes_keys && spec->vocabulary.is_used) {
        error_set(error, CTR_BAD_USAGE, 0, "%s comes after vocab, which has numbered %s", name,
                  spec->name);
        return error_remedy(error, "write it before vocab, or bound the table with max-size=");
    }
    if (option->flag_offset)
        *(bool *)((char *)spec + option->flag_offset) = true;
    if (option->text_offset)
        *(const char **)(void *)((char *)spec + option->text_offset) = value;
    if (option->hashes_all && spec->is_inferred && spec->hashes_only_text)
        spec->is_inferred = spec->hashes_only_text = spec->is_hex = spec->is_na_absent = false;
    if (option->set)
        TRY(option->set(spec, value, error));
    spec->is_inferred &= !option->ends_inference && was_time == kind_is_time(spec->kind);
    return CTR_OK;
}
