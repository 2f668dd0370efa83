/* Reads two of Paddle's formats. Both have up to three leading tokens, then pairs:
 *
 *   ctr-svm   1 3857:6 912:7        a feasign (a hashed feature id), then its slot
 *   slot      click:1 user:3857     a slot, then its value
 */
#include "format/text/simd/simd.h"
#include "format/text/text_source.h"

static bool fits_ctr_svm(const struct probe *probe)
{
    return pairs_judge(probe) & PAIRS_CTR_SVM;
}

static bool fits_slot(const struct probe *probe)
{
    return pairs_judge(probe) & PAIRS_SLOT;
}

static void add_leading(struct dialect *dialect, struct span name, enum field_class field_class)
{
    assert(dialect->nleading < COUNT_OF(dialect->standing));
    dialect->standing[dialect->nleading++] = field_by_name(name, field_class);
    dialect->nstanding = dialect->nleading;
}

/* The first line with a pair, so that a title or a comment does not decide the dialect. */
static struct span first_row(const struct probe *probe)
{
    for (size_t i = 0; i < probe->nlines; i++)
        if (span_find(probe->lines[i], ':') && span_trim(probe->lines[i]).at[0] != '#')
            return probe->lines[i];
    return probe->nlines ? probe->lines[0] : span_at(NULL, 0);
}

/* Names the leading tokens after the first row: [[ins_id] show] label. With fewer than three, the
 * first is still an ins_id if it is not a number, or is a large one and there is no label. */
static enum ctr_status settle(const struct probe *probe, struct dialect *dialect,
                              struct ctr_error *error)
{
    (void)error;
    bool is_ctr_svm = dialect->format->simd_kind == SIMD_SLOT_LAST;
    struct span line = first_row(probe), token, first = SPAN("0");
    size_t count = !probe->nlines && is_ctr_svm && !probe->has_no_label;
    if (is_blank(dialect->delimiter))
        dialect->delimiter = '\0';
    while (line.nbytes && count < PAIRS_MAX_LEADING &&
           record_next_token(&line, dialect->delimiter, &token) && !span_find(token, ':'))
        first = count++ ? first : token;
    bool is_large = shape_looks(first, false, '.') & LOOKS_PAST_FLOAT32;
    bool has_ins_id = count == PAIRS_MAX_LEADING ||
                      (count == 1 && probe->has_no_label && is_large) ||
                      (count && !record_is_number(first));
    if (has_ins_id)
        add_leading(dialect, SPAN("ins_id"), FIELD_TEXT);
    if (count - has_ins_id == 2)
        add_leading(dialect, SPAN("show"), FIELD_ID);
    if (count > has_ins_id)
        add_leading(dialect, SPAN("label"), is_ctr_svm ? FIELD_BINARY_LABEL : FIELD_LABEL);
    return CTR_OK;
}

static enum split_result split_leading(struct splitter *splitter, struct span *rest)
{
    const struct dialect *dialect = splitter->dialect;
    for (size_t i = 0; i < dialect->nleading; i++) {
        struct span token;
        if (record_next_token(rest, dialect->delimiter, &token) && !span_find(token, ':')) {
            splitter_add_named(splitter, dialect->standing[i], token);
            continue;
        }
        row_error_set(&splitter->row_error, token, "the row has no %s before its pairs",
                      dialect->standing[i].name.at);
        row_error_remedy(&splitter->row_error,
                         "every row must start as the first does, with %zu bare token%s",
                         dialect->nleading, text_plural(dialect->nleading));
        return SPLIT_BAD;
    }
    return SPLIT_ROW;
}

static enum split_result split_ctr_svm(struct splitter *splitter, struct span record)
{
    if (split_leading(splitter, &record) != SPLIT_ROW)
        return SPLIT_BAD;
    for (struct span token; record_next_token(&record, splitter->dialect->delimiter, &token);) {
        const char *colon = memrchr(token.at, ':', token.nbytes);
        if (!colon)
            splitter->warnings[WARNING_STRAY_TOKEN]++;
        else if (colon == token.at || colon + 1 == span_end(token))
            splitter_add_bad(splitter, token, "is not feasign:slot");
        else
            splitter_add_named(
                splitter, field_by_name(span_between(colon + 1, span_end(token)), FIELD_FEASIGNS),
                span_between(token.at, colon));
    }
    return SPLIT_ROW;
}

/* `h:` with no other `h` in the row means that the slot is empty, so it is dropped. Among other
 * values of its slot it stays, as a gap in the list. */
static void drop_lone_gaps(struct splitter *splitter)
{
    struct cell *cells = BUFFER_ITEMS(&splitter->cells, struct cell);
    size_t ncells = BUFFER_COUNT(&splitter->cells, struct cell), nkept = 0;
    struct name_table seen = {0}, repeated = {0};
    for (size_t i = 0; i < ncells; i++) {
        if (cells[i].form == CELL_BAD)
            continue;
        bool is_new = name_table_find(&seen, cells[i].field.name) == NO_NAME;
        splitter->cells.failed |=
            name_table_add(is_new ? &seen : &repeated, cells[i].field.name) == NO_NAME;
    }
    for (size_t i = 0; i < ncells; i++)
        if (cells[i].form != CELL_GAP || name_table_find(&repeated, cells[i].field.name) != NO_NAME)
            cells[nkept++] = cells[i];
    splitter->cells.nbytes = nkept * sizeof *cells;
    name_table_free(&seen);
    name_table_free(&repeated);
}

static enum split_result split_slot(struct splitter *splitter, struct span record)
{
    if (split_leading(splitter, &record) != SPLIT_ROW)
        return SPLIT_BAD;
    bool has_gaps = false;
    for (struct span token; record_next_token(&record, splitter->dialect->delimiter, &token);) {
        const char *colon = span_find(token, ':');
        if (!colon || colon == token.at) {
            splitter_add_bad(splitter, token, "is not slot:value");
            continue;
        }
        struct cell *cell =
            splitter_add_named(splitter, field_by_name(span_between(token.at, colon), FIELD_SLOT),
                               span_between(colon + 1, span_end(token)));
        cell->form = cell->text.nbytes ? CELL_TEXT : CELL_GAP;
        has_gaps |= !cell->text.nbytes;
    }
    if (has_gaps)
        drop_lone_gaps(splitter);
    return SPLIT_ROW;
}

const struct input_format ctr_svm_format = {
    .name = "ctr-svm",
    .source = &text_source,
    .field_noun = "slot",
    .is_rival_of_next = true,
    .takes_delimiter = true,
    .unseen_class = FIELD_FEASIGNS,
    .simd_kind = SIMD_SLOT_LAST,
    .profile_lines = simd_profile_lines,
    .fits = fits_ctr_svm,
    .settle = settle,
    .split = split_ctr_svm,
};

const struct input_format slot_format = {
    .name = "slot",
    .source = &text_source,
    .field_noun = "slot",
    .takes_delimiter = true,
    .unseen_class = FIELD_SLOT,
    .simd_kind = SIMD_SLOT_FIRST,
    .profile_lines = simd_profile_lines,
    .fits = fits_slot,
    .settle = settle,
    .split = split_slot,
};
