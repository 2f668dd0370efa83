/* Profiling the lines of tokens that the parser could index (see tokens.inc), and whose fields the
 * profile already has. */

/* A value of a row, and the index of its field in the profile. */
struct counted_value {
    uint32_t field, start, end;
};

struct counted_row {
    const char *text;
    struct counted_value *values;
    size_t count;
};

/* The value is the piece after the separator `at`. */
ISA_FUNCTION bool add_counted(struct counted_row *row, uint32_t field, const uint32_t *at)
{
    row->values[row->count++] = (struct counted_value){field, at[0] + 1, at[1]};
    return field != NO_NAME && at[0] + 1 != at[1];
}

ISA_FUNCTION bool list_pair_values(const struct profiler *profiler, const uint32_t *leading,
                                   const uint32_t *at, const uint32_t *end, enum simd_kind kind,
                                   struct counted_row *row)
{
    const struct dialect *dialect = profiler->splitter.dialect;
    const struct name_table *names = &profiler->profile.names;
    size_t stride = pieces_in_token(kind), name_place = kind == SIMD_SLOT_LAST;
    for (size_t i = 0; i < dialect->nleading; i++)
        if (!add_counted(row, name_table_find(names, dialect->standing[i].name), leading + i))
            return false;
    for (; at + stride < end; at += stride) {
        struct span name = span_between(row->text + (uint32_t)(at[name_place] + 1),
                                        row->text + at[name_place + 1]);
        if (!name.nbytes || at[stride - 1] + 1 == at[stride] ||
            !add_counted(row, name_table_find_padded(names, name), at + !name_place))
            return false;
    }
    return true;
}

ISA_FUNCTION bool list_group_values(const struct profiler *profiler, const uint32_t *at,
                                    const uint32_t *end, struct counted_row *row)
{
    const uint32_t *fields = BUFFER_ITEMS(&profiler->positions, const uint32_t);
    for (size_t i = 0; i < BUFFER_COUNT(&profiler->positions, uint32_t); i++) {
        if (end - at < 2)
            return false;
        struct span typed = span_between(row->text + (uint32_t)(at[0] + 1), row->text + at[1]);
        struct integer count = {(uint8_t)(typed.at[0] - '0'), false};
        if ((typed.nbytes != 1 || count.magnitude > 9) &&
            (number_read_integer(typed, &count) != NUMBER_OK || count.is_negative))
            return false;
        if (count.magnitude >= (size_t)(end - ++at))
            return false;
        for (; count.magnitude; count.magnitude--)
            if (!add_counted(row, fields[i], at++))
                return false;
    }
    return at + 1 == end;
}

/* False if the line is one for the format's own `split`. */
ISA_FUNCTION bool list_values(struct profiler *profiler, struct span line, enum simd_kind kind,
                              struct counted_row *row)
{
    uint32_t leading[PAIRS_MAX_LEADING + 1];
    struct buffer *room = &profiler->room;
    room->nbytes = 0;
    if (!line.nbytes || !index_line(line.at, room, profiler->splitter.dialect, line, leading, kind))
        return false;
    size_t count = BUFFER_COUNT(room, uint32_t);
    *row = (struct counted_row){
        line.at, buffer_reserve(room, (count + PAIRS_MAX_LEADING) * sizeof *row->values), 0};
    const uint32_t *at = BUFFER_ITEMS(room, const uint32_t);
    return row->values && (kind == SIMD_MULTISLOT
                               ? list_group_values(profiler, at, at + count, row)
                               : list_pair_values(profiler, leading, at, at + count, kind, row));
}

ISA_FUNCTION void count_values(struct profiler *profiler, struct counted_row row,
                               struct place place)
{
    struct profile *profile = &profiler->profile;
    char point = dialect_point(profiler->splitter.dialect);
    for (const struct counted_value *at = row.values; at < row.values + row.count; at++) {
        struct field_profile *field = profile_at(profile, at->field);
        field->length_in_row++;
        if (field_class_needs_values(field->field_class))
            profiler->room.failed |=
                !profile_count(field, span_between(row.text + at->start, row.text + at->end), point,
                               place, &profile->arena);
    }
    for (const struct counted_value *at = row.values; at < row.values + row.count; at++)
        profile_close_row(profile_at(profile, at->field));
    profile->nrows++;
}

/* The index reads up to 64 bytes past a line, so the text's last lines are left. */
ISA_FUNCTION size_t profile_token_lines(struct profiler *profiler, struct span text,
                                        struct place place, uint64_t max_rows, enum simd_kind kind)
{
    size_t nbytes = 0;
    text.nbytes -= MIN(text.nbytes, 64);
    while (profiler->profile.nrows < max_rows) {
        const char *end = span_find(span_after(text, nbytes), '\n');
        struct counted_row row;
        if (!end || end - (text.at + nbytes) > INT32_MAX ||
            !list_values(profiler,
                         tokens_of(record_of_line(span_between(text.at + nbytes, end)), kind), kind,
                         &row))
            break;
        count_values(profiler, row, (struct place){place.file_index, place.offset + nbytes});
        nbytes = (size_t)(end + 1 - text.at);
    }
    profiler->room.nbytes = 0;
    return nbytes;
}

ISA_ENTRY size_t profile_lines(struct profiler *profiler, struct span text, struct place place,
                               uint64_t max_rows)
{
    switch (profiler->splitter.dialect->format->simd_kind) {
    case SIMD_SLOT_FIRST:
        return profile_token_lines(profiler, text, place, max_rows, SIMD_SLOT_FIRST);
    case SIMD_SLOT_LAST:
        return profile_token_lines(profiler, text, place, max_rows, SIMD_SLOT_LAST);
    case SIMD_LIBFFM:
        return profile_token_lines(profiler, text, place, max_rows, SIMD_LIBFFM);
    case SIMD_MULTISLOT:
        return profile_token_lines(profiler, text, place, max_rows, SIMD_MULTISLOT);
    default:
        return profile_table_lines(profiler, text, place, max_rows);
    }
}
