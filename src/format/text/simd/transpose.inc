/* A shortcut for a stretch whose lines all name the same slots in the same order, as the rows of a
 * table do. Its numbers form a matrix, so each list takes its part of all the lines at once. That
 * spares finding and updating the list for each number. */

enum { MIN_TRANSPOSED_LINES = 4 };

/* What a format's tokens hold besides their column. */
enum token_values { OF_IDS, OF_IDS_OR_REALS, OF_WEIGHTED_IDS };

/* Neighbouring tokens of one column. */
struct token_run {
    uint32_t first, count;
};

/* The width counts the unused token between two lines. */
struct token_matrix {
    size_t nlines, width;
    const uint64_t *ids;
    const uint32_t *reals, *columns;
};

ISA_FUNCTION bool has_alike_lines(const struct stretch *stretch)
{
    size_t width = stretch->firsts[1];
    for (size_t line = 1; line < stretch->nlines; line++)
        if (stretch->firsts[line + 1] != (line + 1) * width ||
            memcmp(stretch->columns, stretch->columns + line * width,
                   (width - 1) * sizeof *stretch->columns) != 0)
            return false;
    return true;
}

/* A list's values would lose their order if they came from two places in a line. */
ISA_FUNCTION bool has_one_run_a_list(const struct builder *builder, const struct grammar *grammar,
                                     const struct stretch *stretch)
{
    const uint32_t *columns = stretch->columns;
    uint64_t stamp = builder->chunk->nrows + (uint64_t)1;
    for (size_t i = 0; i < grammar->nleading; i++)
        if (grammar->leading[i].column < REFUSED_FIELD)
            builder->lists[grammar->leading[i].column].stamp = stamp;
    for (size_t i = 0; i + 1 < stretch->firsts[1]; i++) {
        if (columns[i] >= REFUSED_FIELD || (i && columns[i] == columns[i - 1]))
            continue;
        if (builder->lists[columns[i]].stamp == stamp)
            return false;
        builder->lists[columns[i]].stamp = stamp;
    }
    return true;
}

/* Stores a run of each line past the list's end. False if some value is not a plain number. */
ISA_FUNCTION bool copy_runs(struct list list, uint32_t row, struct token_matrix matrix,
                            struct token_run run, enum token_values values, bool is_of_floats)
{
    const uint64_t *ids = matrix.ids;
    const uint32_t *reals = matrix.reals;
    uint64_t bound = values == OF_WEIGHTED_IDS ? list.weighted_bound : list.bound;
    char *at = list.values + (size_t)list.count * list.value_nbytes;
    uint32_t *weight_at = values == OF_WEIGHTED_IDS ? list.weights + list.count : NULL;
    size_t width = matrix.width, end = matrix.nlines * width;
    uint32_t *length = list.lengths + row;
    for (size_t first = run.first; first < end; first += width) {
        /* The lists take turns, so the hardware prefetcher cannot follow them. */
        __builtin_prefetch(at + 192, 1);
        for (size_t i = first; i < first + run.count; i++, at += list.value_nbytes) {
            uint64_t bits = is_of_floats ? reals[i] : ids[i];
            uint32_t weight = values == OF_WEIGHTED_IDS ? reals[i] : 0;
            if (UNLIKELY(bits >= bound || weight == NO_WORD))
                return false;
            if (values == OF_WEIGHTED_IDS)
                *weight_at++ = weight;
            memcpy(at, &bits, sizeof bits);
        }
    }
    if (values == OF_WEIGHTED_IDS)
        __builtin_prefetch(weight_at + 16, 1);
    /* Four at a time. The last four overlap those before. */
    const uint32_t four[] = {run.count, run.count, run.count, run.count};
    for (size_t line = 0; line < matrix.nlines; line += COUNT_OF(four))
        memcpy(length + MIN(line, matrix.nlines - COUNT_OF(four)), four, sizeof four);
    __builtin_prefetch(length + matrix.nlines + 16, 1);
    return true;
}

/* For a column of one value a row, with each line's at `pieces`. `reals` may be NULL. */
ISA_FUNCTION bool transpose_scalars(struct builder *builder, const uint64_t *ids,
                                    const uint32_t *reals, size_t nlines, uint32_t column,
                                    const uint32_t *pieces)
{
    const struct plan_column *about = &builder->plan->columns[column];
    uint32_t row = builder->chunk->nrows;
    uint64_t bits[STRETCH_MAX_LINES];
    if (about->is_list || builder->counts[column] != row)
        return false;
    for (size_t line = 0; line < nlines; line++) {
        struct number number = {ids[pieces[line]], reals ? reals[pieces[line]] : NO_WORD};
        if (!read_scalar(about, number, &bits[line]))
            return false;
    }
    for (size_t line = 0; line < nlines; line++)
        builder_store(builder, column, row + (uint32_t)line, bits[line]);
    return true;
}

ISA_FUNCTION bool transpose_run(struct builder *builder, struct token_matrix matrix,
                                struct token_run run, enum token_values values)
{
    uint32_t column = matrix.columns[run.first], row = builder->chunk->nrows;
    size_t count = run.count * matrix.nlines;
    if (column >= REFUSED_FIELD)
        return false;
    struct list *list = &builder->lists[column];
    if (values != OF_WEIGHTED_IDS && !list->bound && run.count == 1) {
        uint32_t pieces[STRETCH_MAX_LINES];
        for (size_t line = 0; line < matrix.nlines; line++)
            pieces[line] = (uint32_t)(run.first + line * matrix.width);
        return transpose_scalars(builder, matrix.ids, values == OF_IDS ? NULL : matrix.reals,
                                 matrix.nlines, column, pieces);
    }
    if (!(values == OF_WEIGHTED_IDS ? list->weighted_bound : list->bound) ||
        (list->is_of_floats && values == OF_IDS) || !builder_reserve(builder, column, count))
        return false;
    bool is_copied;
    if (values == OF_IDS_OR_REALS && list->is_of_floats)
        is_copied = copy_runs(*list, row, matrix, run, values, true);
    else if (run.count == 1) /* by far the commonest, and as a constant it needs no inner loop */
        is_copied = copy_runs(*list, row, matrix, (struct token_run){run.first, 1}, values, false);
    else
        is_copied = copy_runs(*list, row, matrix, run, values, false);
    if (is_copied)
        list->count += (uint32_t)count;
    return is_copied;
}

/* Fills the lists that it can for all the lines, and lists the other runs of a line in `left`, for
 * each row to put. Returns how many those are. */
ISA_FUNCTION size_t transpose_runs(struct builder *builder, const struct stretch *stretch,
                                   enum token_values values, struct token_run *left)
{
    const struct token_matrix own = {stretch->nlines, stretch->firsts[1], stretch->ids,
                                     stretch->reals, stretch->columns};
    size_t nleft = 0;
    builder->last_list_row = builder->chunk->nrows + (uint32_t)stretch->nlines - 1;
    for (uint32_t first = 0, end; first + 1 < own.width; first = end) {
        for (end = first + 1; end + 1 < own.width && own.columns[end] == own.columns[first];)
            end++;
        if (transpose_run(builder, own, (struct token_run){first, end - first}, values))
            continue;
        if (nleft && left[nleft - 1].first + left[nleft - 1].count == first)
            left[nleft - 1].count += end - first;
        else
            left[nleft++] = (struct token_run){first, end - first};
    }
    return nleft;
}

/* It is not inlined, so that it has all the registers. */
ISA_ENTRY NEVER_INLINE size_t transpose(struct builder *builder, const struct stretch *stretch,
                                        enum simd_kind kind, struct token_run *left)
{
    return kind == SIMD_LIBFFM       ? transpose_runs(builder, stretch, OF_WEIGHTED_IDS, left)
           : kind == SIMD_SLOT_FIRST ? transpose_runs(builder, stretch, OF_IDS_OR_REALS, left)
                                     : transpose_runs(builder, stretch, OF_IDS, left);
}

ISA_FUNCTION bool put_left_runs(struct row_place place, const struct grammar *grammar,
                                const struct stretch *stretch, size_t line,
                                const struct token_run *left, size_t nleft, enum simd_kind kind)
{
    if (!put_leading(&place, grammar, stretch, line))
        return false;
    for (const struct token_run *run = left; run < left + nleft; run++)
        if (!put_tokens(&place, grammar,
                        tokens_in(stretch, stretch->firsts[line] + run->first, run->count, kind),
                        kind))
            return false;
    return true;
}
