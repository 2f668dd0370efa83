/* Appending the numbers of a line of pairs or triples to their columns (see tokens.inc). */

/* The tokens of one line, as read. */
struct tokens {
    const uint32_t *at, *reals, *columns;
    const uint64_t *ids;
    size_t count;
};

/* Too many lists are written in turn for the hardware prefetcher to follow them, and a store that
 * misses the cache holds up all those after it. */
ISA_FUNCTION void prefetch_values_after(const char *at)
{
    __builtin_prefetch(at + 32, 1);
}

enum { SCATTERED_AT_ONCE = 4 };

/* Appends `count` tokens to their lists; or none, if one is not a plain number or has no room.
 *
 * All that the stores need is loaded before the first of them, since a load may have to wait for a
 * store whose address is not yet known. `id ^ ((id ^ real) & mask)` is `real` if the mask is all
 * ones and `id` if it is zero, which avoids a branch on the list's type. */
ISA_FUNCTION bool scatter_group(struct list *lists, size_t row, struct tokens tokens, size_t first,
                                size_t count, bool has_reals)
{
    struct list *own[SCATTERED_AT_ONCE];
    uint64_t bits[SCATTERED_AT_ONCE];
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        if (UNLIKELY(tokens.columns[first + i] >= REFUSED_FIELD))
            return false;
        const struct list *list = own[i] = &lists[tokens.columns[first + i]];
        uint64_t id = tokens.ids[first + i], real = has_reals ? tokens.reals[first + i] : NO_ID;
        bits[i] = id ^ ((id ^ real) & -(uint64_t)list->is_of_floats);
        if (UNLIKELY(list->count + count > list->capacity || bits[i] >= list->bound))
            return false;
    }
    char *at[SCATTERED_AT_ONCE];
    uint32_t *lengths[SCATTERED_AT_ONCE];
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        at[i] = own[i]->values + (size_t)own[i]->count++ * own[i]->value_nbytes;
        lengths[i] = own[i]->lengths + row;
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        ++*lengths[i];
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        prefetch_values_after(at[i]);
        memcpy(at[i], &bits[i], sizeof *bits);
    }
    return true;
}

/* Appends plain numbers to their lists, from token `i` on, and returns the first token that needs
 * more care. Its callers are not inlined, so that it has all the registers. */
ISA_FUNCTION size_t scatter(struct list *lists, size_t row, struct tokens tokens, size_t i,
                            bool has_reals)
{
    while (i < tokens.count) {
        if (LIKELY(i + SCATTERED_AT_ONCE <= tokens.count &&
                   scatter_group(lists, row, tokens, i, SCATTERED_AT_ONCE, has_reals)))
            i += SCATTERED_AT_ONCE;
        else if (scatter_group(lists, row, tokens, i, 1, has_reals))
            i++;
        else
            break;
    }
    return i;
}

ISA_ENTRY NEVER_INLINE size_t scatter_ids(struct list *lists, size_t row,
                                          const struct tokens *tokens, size_t i)
{
    return scatter(lists, row, *tokens, i, false);
}

ISA_ENTRY NEVER_INLINE size_t scatter_numbers(struct list *lists, size_t row,
                                              const struct tokens *tokens, size_t i)
{
    return scatter(lists, row, *tokens, i, true);
}

/* One token at a time, since a group with weights needs more registers than there are. */
ISA_ENTRY NEVER_INLINE size_t scatter_weighted(struct list *lists, size_t row,
                                               const struct tokens *tokens, size_t i)
{
    const uint32_t *columns = tokens->columns, *reals = tokens->reals;
    const uint64_t *ids = tokens->ids;
    for (size_t count = tokens->count; i < count && LIKELY(columns[i] < REFUSED_FIELD); i++) {
        struct list *list = &lists[columns[i]];
        uint64_t id = ids[i];
        uint32_t weight = reals[i];
        if (UNLIKELY(id >= list->weighted_bound || weight == NO_WORD ||
                     list->count >= list->capacity))
            break;
        uint32_t *weight_at = &list->weights[list->count];
        prefetch_values_after(list->values + (size_t)list->count * list->value_nbytes);
        __builtin_prefetch(weight_at + 4, 1);
        list_append(list, row, id);
        *weight_at = weight;
    }
    return i;
}

/* Resolves a column that find_columns left open, now that its row has come. */
ISA_FUNCTION uint32_t meet_column(struct parser *parser, uint32_t column, const uint32_t *at)
{
    return LIKELY(column != REFUSED_FIELD)
               ? column
               : column_named(parser, parser->builder.plan, piece_after(parser, at));
}

ISA_FUNCTION bool put_slots(const struct row_place *place, struct tokens tokens, bool is_slot_first)
{
    for (size_t i = 0; i < tokens.count; i++) {
        i = (is_slot_first ? scatter_numbers : scatter_ids)(place->lists, place->row, &tokens, i);
        if (i == tokens.count)
            break;
        const uint32_t *at = tokens.at + 2 * i;
        struct number number = {tokens.ids[i], is_slot_first ? tokens.reals[i] : NO_WORD};
        uint32_t column = meet_column(place->parser, tokens.columns[i], at + !is_slot_first);
        if (UNLIKELY(!put_piece(place, column, number, at + is_slot_first)))
            return false;
    }
    return true;
}

ISA_FUNCTION bool put_libffm(const struct row_place *place, struct tokens tokens)
{
    for (size_t i = 0; i < tokens.count; i++) {
        i = scatter_weighted(place->lists, place->row, &tokens, i);
        if (i == tokens.count)
            break;
        const uint32_t *at = tokens.at + 3 * i;
        uint32_t column = meet_column(place->parser, tokens.columns[i], at);
        if (UNLIKELY(!put_weighted(place, column, tokens.ids[i], tokens.reals[i], at + 1)))
            return false;
    }
    return true;
}

enum { FEATURES_AT_ONCE = 4 };

/* Copies the tokens from `first` on, of which there are at least 4, in vectors. The last vector
 * overlaps the one before: 6 tokens go as 0-3 and 2-5. False if any may not be a plain number. No
 * id exceeds the OR of them all, so one comparison checks the bound. */
ISA_FUNCTION bool copy_features(struct tokens tokens, size_t first, uint64_t bound, char *ids,
                                uint32_t *weights)
{
    uint64_t some_ids __attribute__((vector_size(FEATURES_AT_ONCE * sizeof(uint64_t))));
    int32_t some_weights __attribute__((vector_size(FEATURES_AT_ONCE * sizeof(int32_t))));
    __typeof__(some_ids) all_ids = {0};
    __typeof__(some_weights) unread = {0};
    for (size_t i = 0, count = tokens.count - first; i < count; i += FEATURES_AT_ONCE) {
        size_t at = MIN(i, count - FEATURES_AT_ONCE);
        memcpy(&some_ids, tokens.ids + first + at, sizeof some_ids);
        memcpy(&some_weights, tokens.reals + first + at, sizeof some_weights);
        memcpy(ids + at * sizeof(uint64_t), &some_ids, sizeof some_ids);
        memcpy(weights + at, &some_weights, sizeof some_weights);
        all_ids |= some_ids;
        unread |= some_weights == (int32_t)NO_WORD;
    }
    return (all_ids[0] | all_ids[1] | all_ids[2] | all_ids[3]) < bound &&
           !(unread[0] | unread[1] | unread[2] | unread[3]);
}

/* Takes plain numbers from token `first` on, and returns where they end. */
ISA_FUNCTION size_t put_plain_features(const struct row_place *place, uint32_t column,
                                       struct tokens tokens, size_t first)
{
    if (column >= REFUSED_FIELD || !place->lists[column].weighted_bound ||
        !builder_reserve(&place->parser->builder, column, tokens.count - first))
        return first;
    const struct list list = place->lists[column];
    uint32_t *weights = list.weights + list.count;
    char *ids = list.values + (size_t)list.count * list.value_nbytes;
    size_t i = first;
    /* The bulk copy is tried at the start and after a qid. Trying it after each odd number of a
     * long line would take quadratic time. */
    if (first <= 1 && list.value_nbytes == sizeof(uint64_t) &&
        tokens.count - first >= FEATURES_AT_ONCE &&
        copy_features(tokens, first, list.weighted_bound, ids, weights))
        i = tokens.count;
    for (; i < tokens.count; i++, ids += list.value_nbytes) {
        uint64_t id = tokens.ids[i];
        uint32_t weight = tokens.reals[i];
        if (UNLIKELY(id >= list.weighted_bound || weight == NO_WORD))
            break;
        memcpy(ids, &id, sizeof id);
        weights[i - first] = weight;
    }
    list_count(&place->lists[column], place->row, (uint32_t)(i - first));
    return i;
}

ISA_FUNCTION bool put_libsvm(const struct row_place *place, const struct grammar *grammar,
                             struct tokens tokens)
{
    for (size_t i = 0; i < tokens.count; i++) {
        i = put_plain_features(place, grammar->features.column, tokens, i);
        if (i == tokens.count)
            break;
        const uint32_t *at = tokens.at + 2 * i;
        if (span_is(piece_after(place->parser, at), "qid")
                ? !put_unread_piece(place, column_of(place, &grammar->query), at + 1)
                : !put_weighted(place, column_of(place, &grammar->features), tokens.ids[i],
                                tokens.reals[i], at))
            return false;
    }
    return true;
}

ISA_FUNCTION bool put_leading(const struct row_place *place, const struct grammar *grammar,
                              const struct stretch *stretch, size_t line)
{
    for (size_t i = 0; i < grammar->nleading; i++)
        if (!put_unread_piece(place, column_of(place, &grammar->leading[i]),
                              &stretch->leading[line][i]))
            return false;
    return true;
}

ISA_FUNCTION struct tokens tokens_in(const struct stretch *stretch, size_t first, size_t count,
                                     enum simd_kind kind)
{
    return (struct tokens){.at = stretch->separators + first * pieces_in_token(kind),
                           .reals = stretch->reals + first,
                           .columns = stretch->columns + first,
                           .ids = stretch->ids + first,
                           .count = count};
}

ISA_FUNCTION bool put_tokens(const struct row_place *place, const struct grammar *grammar,
                             struct tokens tokens, enum simd_kind kind)
{
    return kind == SIMD_LIBSVM   ? put_libsvm(place, grammar, tokens)
           : kind == SIMD_LIBFFM ? put_libffm(place, tokens)
                                 : put_slots(place, tokens, kind == SIMD_SLOT_FIRST);
}

ISA_FUNCTION bool put_pairs(const struct row_place *place, const struct grammar *grammar,
                            const struct stretch *stretch, size_t line, enum simd_kind kind)
{
    size_t first = stretch->firsts[line], count = stretch->firsts[line + 1] - first - 1;
    return put_leading(place, grammar, stretch, line) &&
           put_tokens(place, grammar, tokens_in(stretch, first, count, kind), kind);
}
