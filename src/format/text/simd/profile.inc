/* Profiling the plain lines of `criteo` and `csv`: those with exactly the header's cells, no quote,
 * and nothing to trim. Their cells are whatever lies between the delimiters. */

/* Lists the offset of each delimiter of the line that starts `text`, and then of its end. Returns
 * the count; or 0 if the line has a quote, more than `max` cells, or no end before the last 64
 * bytes. `ends` has POSITIONS_SLACK to spare. */
ISA_FUNCTION size_t list_cell_ends(struct span text, char delimiter, uint32_t *ends, size_t max,
                                   bool *may_be_padded)
{
    uint32_t *out = ends;
    uint64_t padding = 0;
    for (size_t at = 0; at + 64 <= MIN(text.nbytes, UINT32_MAX); at += 64) {
        const char *bytes = text.at + at;
        uint64_t line_ends = match_byte(bytes, '\n');
        /* The bits up to the first line end, and that one; all of them if there is none. */
        uint64_t own = line_ends ^ (line_ends - 1);
        uint64_t separators = (match_byte(bytes, delimiter) | line_ends) & own;
        padding |= (match_blanks(bytes) | match_byte(bytes, '\'')) & ~separators & own;
        out = list_bits(out, separators, (uint32_t)at);
        if ((match_byte(bytes, '"') & own) || (size_t)(out - ends) > max)
            break;
        if (line_ends) {
            *may_be_padded = padding != 0;
            return (size_t)(out - ends);
        }
    }
    return 0;
}

/* Cell n lies between bounds[n] and bounds[n + 1]. The separator before the line is at -1. */
ISA_FUNCTION struct span cell_in_line(const char *line, const uint32_t *bounds, size_t field)
{
    return span_between(line + (uint32_t)(bounds[field] + 1), line + bounds[field + 1]);
}

/* Takes the carriage returns off the last cell. False if a cell needs more trimming than that. */
ISA_FUNCTION bool trim_line(const char *line, uint32_t *bounds, size_t nfields)
{
    while (bounds[nfields] - bounds[nfields - 1] > 1 && line[bounds[nfields] - 1] == '\r')
        bounds[nfields]--;
    for (size_t field = 0; field < nfields; field++) {
        struct span cell = cell_in_line(line, bounds, field);
        if (cell.nbytes &&
            (is_blank(cell.at[0]) || cell.at[0] == '\'' || is_blank(span_end(cell)[-1])))
            return false;
    }
    return true;
}

/* Whether the format's own `split` would make a row of just these cells. */
ISA_FUNCTION bool is_plain_row(const struct splitter *splitter, const char *line,
                               const uint32_t *bounds, size_t nfields)
{
    const struct dialect *dialect = splitter->dialect;
    bool is_all_delimiters = bounds[nfields] < nfields;
    if (is_all_delimiters || line[0] == TEXT_BOM[0])
        return false;
    if (dialect->format->simd_kind == SIMD_CRITEO)
        return dialect->has_label ||
               criteo_is_id_length(cell_in_line(line, bounds, CRITEO_NDENSE).nbytes);
    return !csv_is_comment(dialect, span_at(line, bounds[nfields])) &&
           !csv_may_start_header(splitter->header, cell_in_line(line, bounds, 0));
}

/* Adds 1 to the count of each field whose cell is not empty. */
ISA_FUNCTION void count_filled_cells(uint32_t *counts, const uint32_t *bounds, size_t nfields)
{
    for (size_t field = 0; field < nfields; field += GROUP_ROWS) {
        /* A true comparison is -1 in its lane. */
        lanes is_filled = load_lanes(bounds + field + 1) != load_lanes(bounds + field) + 1;
        store_lanes(counts + field, load_lanes(counts + field) - is_filled);
    }
}

/* The fields whose kind the format has settled need only a count, so their values are not read. */
ISA_ENTRY size_t profile_table_lines(struct profiler *profiler, struct span text,
                                     struct place place, uint64_t max_rows)
{
    const struct dialect *dialect = profiler->splitter.dialect;
    struct profile *profile = &profiler->profile;
    const uint32_t *indexes = BUFFER_ITEMS(&profiler->positions, const uint32_t);
    size_t nfields = BUFFER_COUNT(&profiler->positions, uint32_t), nbytes = 0, nread = 0;
    size_t nspaced = nfields + POSITIONS_SLACK + 1;
    if (!nfields || dialect->delimiter == CTR_DELIMITER_TWO_COLONS || dialect->delimiter == ' ' ||
        dialect->delimiter == '\r')
        return 0;
    uint32_t *bounds = buffer_reserve(&profiler->room, 3 * nspaced * sizeof *bounds);
    if (!bounds)
        return 0;
    uint32_t *counts = bounds + nspaced, *read_fields = counts + nspaced;
    memset(bounds, 0, 2 * nspaced * sizeof *bounds);
    for (uint32_t field = 0; field < nfields; field++)
        if (field_class_needs_values(profile_at(profile, indexes[field])->field_class))
            read_fields[nread++] = field;

    bounds[0] = UINT32_MAX;
    for (char point = dialect_point(dialect); profile->nrows < max_rows && nbytes < INT32_MAX;) {
        const char *line = text.at + nbytes;
        bool may_be_padded = false;
        if (list_cell_ends(span_after(text, nbytes), dialect->delimiter, bounds + 1, nfields,
                           &may_be_padded) != nfields)
            break;
        size_t line_nbytes = bounds[nfields] + (size_t)1;
        if ((may_be_padded && !trim_line(line, bounds, nfields)) ||
            !is_plain_row(&profiler->splitter, line, bounds, nfields))
            break;
        count_filled_cells(counts, bounds, nfields);
        for (size_t i = 0; i < nread; i++) {
            struct field_profile *field = profile_at(profile, indexes[read_fields[i]]);
            struct span cell = cell_in_line(line, bounds, read_fields[i]);
            field->length_in_row = 1;
            if (cell.nbytes)
                profiler->room.failed |= !profile_count(
                    field, cell, point, (struct place){place.file_index, place.offset + nbytes},
                    &profile->arena);
            /* A word such as NULL turns out to be no value. */
            counts[read_fields[i]] -= !field->length_in_row;
            field->length_in_row = 0;
        }
        profile->nrows++;
        nbytes += line_nbytes;
    }
    for (size_t field = 0; nbytes && field < nfields; field++)
        profile_close_rows_of_one(profile_at(profile, indexes[field]), counts[field]);
    return nbytes;
}
