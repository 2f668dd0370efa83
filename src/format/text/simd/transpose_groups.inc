/* As transpose.inc, for multislot, whose lines always have the same slots. Where a group starts
 * depends on the count before it, so a walk along one line waits at every step. Taking one slot of
 * all the lines at a time lets those waits overlap. */

/* One slot's group in each line. */
struct groups {
    uint32_t firsts[STRETCH_MAX_LINES], counts[STRETCH_MAX_LINES]; /* of their values */
    size_t nvalues;
    bool are_single; /* each has one value, as most do */
};

/* Moves each line on to its next group; false if one would run past its line's end. */
ISA_FUNCTION bool find_next_groups(const struct stretch *restrict stretch,
                                   struct groups *restrict groups)
{
    const uint64_t *ids = stretch->ids;
    uint64_t nvalues = 0, count_bits = 0;
    for (size_t line = 0, nlines = stretch->nlines; line < nlines; line++) {
        uint32_t piece = groups->firsts[line] + groups->counts[line];
        uint64_t count = ids[piece];
        if (UNLIKELY(count >= stretch->firsts[line + 1] - 1 - piece))
            return false;
        groups->firsts[line] = piece + 1;
        groups->counts[line] = (uint32_t)count;
        nvalues += count;
        count_bits |= count;
    }
    groups->nvalues = nvalues;
    groups->are_single = count_bits == 1 && nvalues == stretch->nlines;
    return true;
}

/* Stores the values past the list's end. False if one is not a plain number. */
ISA_FUNCTION bool copy_groups(struct list list, const struct stretch *stretch,
                              const struct groups *groups)
{
    const uint64_t *ids = stretch->ids;
    const uint32_t *reals = stretch->reals;
    char *at = list.values + (size_t)list.count * list.value_nbytes;
    bool are_plain = true;
    if (groups->are_single && !list.is_of_floats) {
        uint64_t greatest = 0;
        for (size_t line = 0, nlines = stretch->nlines; line < nlines;
             line++, at += list.value_nbytes) {
            uint64_t id = ids[groups->firsts[line]];
            __builtin_prefetch(at + 256, 1);
            greatest = MAX(greatest, id);
            memcpy(at, &id, sizeof id);
        }
        return greatest < list.bound;
    }
    for (size_t line = 0, nlines = stretch->nlines; line < nlines; line++) {
        size_t first = groups->firsts[line], count = groups->counts[line];
        __builtin_prefetch(at + 256, 1);
        if (list.value_nbytes == sizeof *ids && count <= FEW_IDS)
            are_plain &= copy_few_ids(at, ids + first, count, list.bound);
        else
            for (size_t i = 0; i < count; i++) {
                uint64_t bits = list.is_of_floats ? reals[first + i] : ids[first + i];
                are_plain &= bits < list.bound;
                memcpy(at + i * list.value_nbytes, &bits, sizeof bits);
            }
        at += count * list.value_nbytes;
    }
    return are_plain;
}

ISA_FUNCTION bool transpose_slot(struct builder *builder, const struct stretch *stretch,
                                 uint32_t column, const struct groups *groups)
{
    if (column >= REFUSED_FIELD || !groups->nvalues)
        return !groups->nvalues;
    struct list *list = &builder->lists[column];
    if (!list->bound)
        return groups->are_single && transpose_scalars(builder, stretch->ids, stretch->reals,
                                                       stretch->nlines, column, groups->firsts);
    /* The end of a row fills an empty list, which must happen before the next row's values come. */
    if (builder->plan->columns[column].absence != ABSENT_IS_EMPTY)
        for (size_t line = 0; line < stretch->nlines; line++)
            if (!groups->counts[line])
                return false;
    if (!builder_reserve(builder, column, groups->nvalues + FEW_IDS) ||
        !copy_groups(*list, stretch, groups))
        return false;
    memcpy(list->lengths + builder->chunk->nrows, groups->counts,
           stretch->nlines * sizeof *groups->counts);
    list->count += (uint32_t)groups->nvalues;
    return true;
}

/* Fills the columns that it can for all the lines. For each of the other `*nleft` slots, it puts
 * the column in the stretch's `columns`, and the start of each line's group in its `retries`. False
 * if some line is malformed. */
ISA_ENTRY NEVER_INLINE bool transpose_groups(struct parser *parser, const struct stretch *stretch,
                                             size_t *nleft)
{
    struct builder *builder = &parser->builder;
    const uint32_t *columns = BUFFER_ITEMS(&parser->field_columns, const uint32_t);
    struct checkpoint checkpoint = builder_checkpoint(builder);
    struct groups groups = {0};
    size_t nlines = stretch->nlines, field = 0;
    memcpy(groups.firsts, stretch->firsts, nlines * sizeof *groups.firsts);
    builder->last_list_row = checkpoint.nrows + (uint32_t)nlines - 1;
    for (*nleft = 0; field < parser->header->nfields && find_next_groups(stretch, &groups);
         field++) {
        if (transpose_slot(builder, stretch, columns[field], &groups))
            continue;
        for (size_t line = 0; line < nlines; line++)
            stretch->retries[*nleft * nlines + line] = groups.firsts[line] - 1;
        stretch->columns[(*nleft)++] = columns[field];
    }
    bool are_sound = field == parser->header->nfields;
    for (size_t line = 0; line < nlines; line++)
        are_sound &= groups.firsts[line] + groups.counts[line] == stretch->firsts[line + 1] - 1;
    if (!are_sound)
        builder_roll_back(builder, &checkpoint);
    return are_sound;
}

ISA_FUNCTION bool put_left_groups(struct row_place place, const struct stretch *stretch,
                                  size_t line, size_t nleft)
{
    struct walk walk = walk_of(place, stretch, line);
    for (size_t i = 0; i < nleft; i++) {
        walk.piece = stretch->retries[i * stretch->nlines + line];
        if (!walk_group(&walk, stretch->columns[i]))
            return false;
    }
    return true;
}
