/* Kept rows are copied together, so that a batch never pins the blocks that a sample threw away. */
#include "order/select.h"

#include "base/text.h"
#include "order/draw.h"
#include "order/gather.h"

enum { LEFT_OUT = MAX_SPLITS };

static enum ctr_status find_split_column(struct selection *selection, struct ctr_error *error)
{
    const struct table *table = &selection->plan->table;
    const char *name = selection->division->split_by;
    struct suggestion suggestion = {.typed = span_of(name)};
    for (uint32_t i = 0; i < table->ncolumns; i++) {
        selection->split_column = i;
        if (strcmp(table->columns[i].name, name) == 0 && !selection->plan->columns[i].is_added)
            return CTR_OK;
        suggestion_offer(&suggestion, table->columns[i].name);
    }
    error_set(error, CTR_BAD_USAGE, 0, "--split-by: no column that is written is named %s", name);
    return suggestion.best ? error_remedy(error, "did you mean %s?", suggestion.best)
                           : error_remedy(error, "ctrbatch head shows the columns");
}

enum ctr_status selection_open(struct selection *selection,
                               const struct ctr_reader_options *options,
                               const struct division *division, const struct plan *plan,
                               struct ctr_error *error)
{
    const struct ctr_column *columns = plan->table.columns;
    *selection = (struct selection){options, division, plan, NO_COLUMN, 0};
    if (options->negative_rate > 0 && columns[0].kind != CTR_KIND_LABEL) {
        error_set(error, CTR_BAD_USAGE, 0, "--keep-negatives needs a label, and there is none");
        return error_remedy(error, "name it with --label, or use --sample");
    }
    if (options->reweights && plan->weight_column != NO_COLUMN &&
        columns[plan->weight_column].type == CTR_TYPE_INT32)
        return FAIL(error, CTR_BAD_USAGE, "--reweight cannot multiply a weight of type int32");
    return division->split_by ? find_split_column(selection, error) : CTR_OK;
}

bool selection_chooses(const struct selection *selection)
{
    const struct ctr_reader_options *options = selection->options;
    return options->sample_rate > 0 || options->negative_rate > 0 || selection->division->nsplits;
}

bool selection_draws(const struct selection *selection)
{
    return selection_chooses(selection) || selection->options->shuffles ||
           selection->options->shuffle_window;
}

/* 64 bits whatever the type, so that --id-type moves no row to another split. */
static uint64_t widen(enum ctr_type type, const char *at)
{
    float narrow;
    if (type_nbytes(type) == sizeof(uint64_t))
        return load_u64(at);
    memcpy(&narrow, at, sizeof narrow);
    return type == CTR_TYPE_FLOAT32 ? bits_of_float64(narrow)
           : type == CTR_TYPE_INT32 ? (uint64_t)(int64_t)(int32_t)load_u32(at)
                                    : load_u32(at);
}

static uint64_t hash_values(const struct selection *selection, const struct fragment *fragment,
                            uint32_t row, struct buffer *scratch)
{
    const struct table *table = &selection->plan->table;
    enum ctr_type type = table->columns[selection->split_column].type;
    struct value_run run =
        slice_values(&(struct slice){fragment->arrays, row, 1}, table, selection->split_column);
    if (type == CTR_TYPE_UTF8)
        return default_hash->of(span_at(run.values, run.count), 0);
    scratch->nbytes = 0;
    for (size_t i = 0; i < run.count; i++) {
        uint64_t bits = widen(type, (const char *)run.values + i * type_nbytes(type));
        buffer_append(scratch, &bits, sizeof bits);
    }
    return default_hash->of(buffer_span(scratch), 0);
}

static bool is_negative(const struct fragment *fragment, uint32_t row)
{
    return ((const float *)fragment->arrays[0].values)[row] <= 0;
}

static bool is_drawn(struct draw draw, enum purpose purpose, double rate)
{
    draw.purpose = purpose;
    return rate <= 0 || draw_share(draw) < rate;
}

static uint8_t decide(const struct selection *selection, const struct fragment *fragment,
                      uint32_t row, struct draw draw, struct buffer *scratch)
{
    const struct ctr_reader_options *options = selection->options;
    const struct division *division = selection->division;
    if (!is_drawn(draw, FOR_SAMPLE, options->sample_rate) ||
        (options->negative_rate > 0 && is_negative(fragment, row) &&
         !is_drawn(draw, FOR_NEGATIVES, options->negative_rate)))
        return LEFT_OUT;
    if (division->nsplits < 2)
        return 0;
    draw.purpose = FOR_SPLIT;
    if (selection->split_column != NO_COLUMN)
        draw = (struct draw){draw.seed, FOR_SPLIT, 0, 0,
                             hash_values(selection, fragment, row, scratch)};
    double share = draw_share(draw), sum = division->splits[0].share;
    uint8_t split = 0;
    while (split + 1U < division->nsplits && sum <= share)
        sum += division->splits[++split].share;
    return split;
}

/* Returns room for a key for each row that is kept; NULL without memory. */
static uint64_t *choose_rows(const struct selection *selection, struct draw start,
                             struct fragment *fragment, struct buffer *scratch)
{
    const uint64_t *offsets = BUFFER_ITEMS(&fragment->row_offsets, const uint64_t);
    uint32_t starts[LEFT_OUT + 2] = {0}, next[LEFT_OUT + 1];
    struct buffer values = {0};
    buffer_clear(scratch);
    uint32_t *origins = buffer_reserve(scratch, fragment->nrows * (sizeof *origins + 1));
    if (!origins)
        return NULL;
    uint8_t *fates = (uint8_t *)(origins + fragment->nrows);
    for (uint32_t row = 0; row < fragment->nrows; row++) {
        struct draw draw = {start.seed, 0, 0, start.file_index, start.offset + offsets[row]};
        fates[row] = decide(selection, fragment, row, draw, &values);
        starts[fates[row] + 1]++;
    }
    bool has_failed = values.failed;
    buffer_free(&values);
    for (size_t fate = 0; fate <= LEFT_OUT; fate++) {
        next[fate] = starts[fate];
        starts[fate + 1] += starts[fate];
    }
    for (uint32_t row = 0; row < fragment->nrows; row++)
        origins[next[fates[row]]++] = row;
    uint32_t nkept = starts[LEFT_OUT];
    uint64_t *keys = gather_rows(selection->plan, fragment, origins, nkept,
                                 nkept * (sizeof *keys + sizeof *origins) + sizeof starts);
    if (!keys || has_failed)
        return NULL;
    uint32_t *kept_starts = memcpy(keys + nkept, starts, sizeof starts);
    fragment->split_starts = kept_starts;
    fragment->origins = memcpy(kept_starts + COUNT_OF(starts), origins, nkept * sizeof *origins);
    return keys;
}

static void reweight(const struct selection *selection, const struct fragment *fragment,
                     uint32_t nrows)
{
    const struct ctr_reader_options *options = selection->options;
    uint32_t column = selection->plan->weight_column;
    double rate = options->sample_rate > 0 ? options->sample_rate : 1;
    /* The fragment owns its values; they are constant only for those who read it. */
    void *weights = (void *)fragment->arrays[column].values;
    for (uint32_t row = 0; row < nrows; row++) {
        bool is_thinned = options->negative_rate > 0 && is_negative(fragment, row);
        double factor = 1 / (is_thinned ? rate * options->negative_rate : rate);
        if (selection->plan->table.columns[column].type == CTR_TYPE_FLOAT64)
            ((double *)weights)[row] *= factor;
        else
            ((float *)weights)[row] = (float)(((float *)weights)[row] * factor);
    }
}

/* Each is 1 to begin with. */
static enum ctr_status fill_added_columns(const struct plan *plan, struct fragment *fragment,
                                          struct ctr_error *error)
{
    for (size_t i = plan->table.ncolumns; i-- > 0 && plan->columns[i].is_added;) {
        enum ctr_type type = plan->table.columns[i].type;
        void *values = arena_zeroed(&fragment->derived, fragment->nrows, type_nbytes(type));
        if (!values)
            return FAIL_NO_MEMORY(error);
        memset(values, 1, fragment->nrows);
        for (uint32_t row = 0; type == CTR_TYPE_FLOAT32 && row < fragment->nrows; row++)
            ((float *)values)[row] = 1;
        fragment->arrays[i] = (struct ctr_array){values, NULL};
    }
    return CTR_OK;
}

static bool has_key_texts(const struct plan *plan)
{
    for (size_t i = 0; i < plan->ncolumns; i++)
        if (plan->columns[i].reading == READ_KEY_TEXT && !plan->columns[i].lookup)
            return true;
    return false;
}

enum ctr_status selection_apply(const struct selection *selection, size_t file_index,
                                uint64_t block_offset, struct fragment *fragment,
                                struct shed_memory *shed, struct ctr_error *error)
{
    const struct ctr_reader_options *options = selection->options;
    struct draw draw = {options->seed, FOR_SHUFFLE, selection->epoch, file_index, block_offset};
    TRY(fill_added_columns(selection->plan, fragment, error));
    if (!selection_draws(selection))
        return CTR_OK;
    uint64_t *keys = selection_chooses(selection)
                         ? choose_rows(selection, draw, fragment, &shed->scratch)
                         : buffer_reserve(&fragment->gathered, fragment->nrows * sizeof *keys);
    if (!keys)
        return FAIL_NO_MEMORY(error);
    uint32_t nkept = fragment->origins ? fragment->split_starts[LEFT_OUT] : fragment->nrows;
    const uint64_t *offsets = BUFFER_ITEMS(&fragment->row_offsets, const uint64_t);
    if (options->reweights)
        reweight(selection, fragment, nkept);
    for (uint32_t place = 0; (options->shuffles || options->shuffle_window) && place < nkept;
         place++) {
        draw.offset = block_offset + offsets[selection_origin(fragment, place)];
        keys[place] = draw_bits(draw);
    }
    fragment->keys = keys;
    if (fragment->origins)
        fragment_shed_memory(fragment, shed);
    if (fragment->origins && !has_key_texts(selection->plan))
        arena_free(&fragment->derived);
    return CTR_OK;
}

uint32_t selection_find(const struct fragment *fragment, size_t split, uint32_t row)
{
    if (!fragment->origins)
        return row;
    uint32_t low = fragment->split_starts[split], high = fragment->split_starts[split + 1];
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (fragment->origins[middle] < row)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
