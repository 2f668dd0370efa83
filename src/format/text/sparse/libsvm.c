/* Reads two formats of sparse vectors:
 *
 *   libsvm   label[:weight] [qid:N] index[:value]... [# comment]
 *   libffm   label[:weight] field:index:value...
 */
#include "format/text/simd/simd.h"
#include "format/text/text_source.h"

enum { RANK_LABEL, RANK_WEIGHT, RANK_QUERY, RANK_FEATURES };

static struct span without_comment(struct span line)
{
    const char *mark = span_find(line, '#');
    return mark ? span_between(line.at, mark) : line;
}

static struct span first_token(const struct probe *probe)
{
    struct span token = span_at(NULL, 0);
    for (size_t i = 0; i < probe->nlines && !token.nbytes; i++) {
        struct span line = without_comment(probe->lines[i]);
        record_next_token(&line, '\0', &token);
    }
    return token;
}

static void declare_label(struct dialect *dialect, bool has_label, struct span first)
{
    dialect->has_weights = span_count(first, ':') == 1;
    dialect->has_label = has_label;
    dialect->standing[0] = (struct field){SPAN("label"), FIELD_LABEL, RANK_LABEL, NULL};
    dialect->nstanding = dialect->nleading = has_label;
}

/* Takes label[:weight] off the line. A malformed token is passed on whole as the label, so that
 * converting it reports the error. */
static void split_label(struct splitter *splitter, struct span *rest)
{
    struct span token, label;
    if (!splitter->dialect->has_label || !record_next_token(rest, '\0', &token))
        return;
    struct span weight = token;
    span_next_piece(&weight, ':', &label);
    if (!label.nbytes || (weight.at && !weight.nbytes) || span_count(token, ':') > 1) {
        splitter_add_named(splitter, splitter->dialect->standing[0], token);
        return;
    }
    splitter_add_named(splitter, splitter->dialect->standing[0], label);
    splitter->warnings[WARNING_ODD_WEIGHT] = weight.at && !splitter->dialect->has_weights;
    if (weight.at)
        splitter_add_named(
            splitter, (struct field){SPAN("weight"), FIELD_ROW_WEIGHT, RANK_WEIGHT, NULL}, weight);
}

static bool fits_libsvm(const struct probe *probe)
{
    return pairs_judge(probe) & PAIRS_LIBSVM;
}

static enum ctr_status settle_libsvm(const struct probe *probe, struct dialect *dialect,
                                     struct ctr_error *error)
{
    (void)error;
    struct span first = first_token(probe);
    declare_label(dialect, !probe->has_no_label || (first.nbytes && !span_count(first, ':')),
                  first);
    dialect->standing[dialect->nstanding++] =
        (struct field){SPAN("features"), FIELD_WEIGHTED_IDS, RANK_FEATURES, NULL};
    return CTR_OK;
}

static enum split_result split_libsvm(struct splitter *splitter, struct span record)
{
    const struct dialect *dialect = splitter->dialect;
    record = span_trim(without_comment(record));
    if (!record.nbytes)
        return SPLIT_BLANK;
    split_label(splitter, &record);
    for (struct span token, index; record_next_token(&record, '\0', &token);) {
        struct span value = token;
        span_next_piece(&value, ':', &index);
        if (!index.nbytes || (value.at && !value.nbytes))
            splitter_add_bad(splitter, token, "is not index:value");
        else if (value.at && span_is(index, "qid"))
            splitter_add_named(splitter, (struct field){index, FIELD_ID, RANK_QUERY, NULL}, value);
        else
            splitter_add_named(splitter, dialect->standing[dialect->nleading], index)->weight =
                value;
    }
    return SPLIT_ROW;
}

static bool is_triple(struct span token, struct span *field, struct span *index, struct span *value)
{
    *value = token;
    return span_next_piece(value, ':', field) && span_next_piece(value, ':', index) &&
           field->nbytes && index->nbytes && value->nbytes;
}

static bool libffm_line_fits(struct span line)
{
    size_t ntriples = 0, nothers = 0;
    struct span token, field, index, value;
    for (size_t i = 0; record_next_token(&line, '\0', &token); i++) {
        if (is_triple(token, &field, &index, &value) && record_is_number(field) &&
            record_is_number(index) && record_is_number(value))
            ntriples++;
        else if (!i && !span_find(token, ':') && !record_is_number(token))
            return false;
        else
            nothers += i > 0;
    }
    return ntriples > nothers;
}

static bool fits_libffm(const struct probe *probe)
{
    /* Times such as 12:30:00 look like triples, but a table of them has a header. */
    struct span first = first_token(probe);
    return first.nbytes && (is_digit(first.at[0]) || record_is_number(first)) &&
           probe_mostly(probe, libffm_line_fits);
}

static enum ctr_status settle_libffm(const struct probe *probe, struct dialect *dialect,
                                     struct ctr_error *error)
{
    (void)error;
    struct span first = first_token(probe);
    declare_label(dialect, first.nbytes ? span_count(first, ':') < 2 : !probe->has_no_label, first);
    return CTR_OK;
}

static enum split_result split_libffm(struct splitter *splitter, struct span record)
{
    /* libffm has no comments of its own, so a # inside a token is damage. */
    if (span_trim(record).at[0] == '#')
        return SPLIT_BLANK;
    split_label(splitter, &record);
    for (struct span token, field, index, value;
         record_next_token(&record, '\0', &token) && token.at[0] != '#';) {
        if (is_triple(token, &field, &index, &value))
            splitter_add_named(splitter, field_by_name(field, FIELD_WEIGHTED_IDS), index)->weight =
                value;
        else
            splitter_add_bad(splitter, token, "is not field:index:value");
    }
    return SPLIT_ROW;
}

const struct input_format libsvm_format = {
    .name = "libsvm",
    .source = &text_source,
    .field_noun = "column",
    .has_one_order = true,
    .is_rival_of_next = true,
    .unseen_class = FIELD_ID,
    .simd_kind = SIMD_LIBSVM,
    .fits = fits_libsvm,
    .settle = settle_libsvm,
    .split = split_libsvm,
};

const struct input_format libffm_format = {
    .name = "libffm",
    .source = &text_source,
    .field_noun = "field",
    .is_unmistakable = true,
    .unseen_class = FIELD_WEIGHTED_IDS,
    .simd_kind = SIMD_LIBFFM,
    .profile_lines = simd_profile_lines,
    .fits = fits_libffm,
    .settle = settle_libffm,
    .split = split_libffm,
};
