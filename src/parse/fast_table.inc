/* Tables, a tile of rows at a time: index each row's delimiters, turn the index so that a field's
 * positions lie together, then convert a field of 8 rows at once, straight into its column. */
#include "parse/criteo.h"
#include "parse/csv.h"

_Static_assert((int)TILE_ROWS <= (int)ABSENCE_MAX_PENDING_ROWS, "a tile can be taken back");

struct tile {
    size_t first_line;
    uint32_t first_row;
    size_t nrows;
    size_t stride;
    uint32_t *rows;    /* for each row: the offset before its first field, and after each field */
    uint32_t *columns; /* the same, turned */
};

/* Returns the count of fields; 0 if there are far too many, or a quote that matters. */
ISA_FUNCTION size_t index_cells(const struct parser *parser, struct span line, bool has_quotes,
                                size_t max_fields, uint32_t *positions)
{
    char delimiter = parser->setup->dialect->delimiter;
    uint32_t start = (uint32_t)(line.at - parser->text.at), *out = positions;
    uint64_t quotes = 0;
    *out++ = start - 1;
    for (size_t at = 0; at < line.nbytes; at += 64) {
        uint64_t within = first_bits(line.nbytes - at);
        out = list_bits(out, match_byte(line.at + at, delimiter) & within, start + (uint32_t)at);
        quotes |= has_quotes ? match_byte(line.at + at, '"') & within : 0;
        if (UNLIKELY((size_t)(out - positions) > max_fields))
            return 0;
    }
    *out = start + (uint32_t)line.nbytes;
    return quotes ? 0 : (size_t)(out - positions);
}

ISA_FUNCTION uint32_t cell_nbytes(const uint32_t *positions, size_t field)
{
    return positions[field + 1] - positions[field] - 1;
}

ISA_FUNCTION bool index_criteo_row(struct parser *parser, struct span line, uint32_t row,
                                   uint32_t *positions)
{
    const struct dialect *dialect = parser->setup->dialect;
    size_t count = index_cells(parser, line, false, dialect->nfields, positions);
    if (count <= (size_t)CRITEO_NDENSE + dialect->has_label ||
        (unsigned char)span_end(line)[-1] == ' ')
        return false;
    /* Blanks inside a field, or a line of nothing else, would make these tests differ from
     * criteo.c. */
    if (UNLIKELY(is_blank(line.at[0])) && !span_trim(line).nbytes)
        return false;
    if (!dialect->has_label &&
        (!criteo_is_whole_id(cell_nbytes(positions, CRITEO_NDENSE)) || span_find(line, ' ')))
        return false;
    if (count == dialect->nfields)
        return true;
    if (!criteo_is_whole_id(cell_nbytes(positions, count - 1)) ||
        (dialect->has_label && cell_nbytes(positions, CRITEO_NDENSE) >= CRITEO_ID_NBYTES) ||
        parser->text.at[positions[count - 1] + 1] == ' ')
        return false;
    for (; count < dialect->nfields; count++)
        positions[count + 1] = positions[count] + 1;
    row_add_note(parser, NOTE_SHORT_ROW, row, 1);
    return true;
}

ISA_FUNCTION bool index_csv_row(const struct parser *parser, struct span line, uint32_t *positions)
{
    const struct header *header = parser->header;
    size_t count =
        index_cells(parser, line, true, header->nfields + MIN(header->nspare, 8), positions);
    if (count < header->nfields ||
        positions[count] - positions[header->nfields] != count - header->nfields)
        return false;
    struct span first = span_trim(span_at(line.at, cell_nbytes(positions, 0)));
    if (LIKELY(first.nbytes))
        return !csv_may_start_header(header, first);
    return !csv_may_start_header(header, first) &&
           !csv_is_blank(line, parser->setup->dialect->delimiter);
}

/* The vector conversion of a scalar column. Returns the rows that it leaves to put_cells. */
ISA_FUNCTION uint32_t read_column(struct parser *parser, const struct tile *tile,
                                  const uint32_t *before, uint32_t index, enum cell_reading reading)
{
    struct builder *builder = &parser->builder;
    const struct plan_column *column = &builder->plan->columns[index];
    char *values = builder->scalars[index] + (size_t)tile->first_row * column->value_nbytes;
    bool are_ids = reading == CELLS_OF_HEX || reading == CELLS_OF_IDS;
    bool narrows = are_ids && column->value_nbytes == sizeof(uint32_t);
    size_t read_nbytes = reading == CELLS_OF_FLOATS ? sizeof(float) : sizeof(uint64_t);
    uint64_t wide[TILE_ROWS];
    char *out = narrows ? (char *)wide : values;
    uint32_t declined = 0, empty = 0, negative = 0;
    struct cell_group cells = {.text = parser->text.at, .reading = reading};
    for (size_t row = 0, nrows = tile->nrows; row < nrows; row += GROUP_ROWS) {
        /* Too many columns are written in turn for the CPU to foresee the next tile's lines. */
        __builtin_prefetch(values + (TILE_ROWS + row) * read_nbytes, 1);
        cells.before = before + row;
        cells.after = before + TILE_ROWS + row;
        declined |= read_cells(&cells, out + row * read_nbytes) ? 0 : 0xFFU << row;
        empty |= cells.empty << row;
        negative |= cells.negative << row;
    }
    /* 8 digits stay below 2^32, so only a smaller limit needs a look. */
    if (are_ids && column->max_positive < UINT32_MAX)
        for (size_t row = 0; row < tile->nrows; row++)
            declined |= (uint32_t)(load_u64(out + row * sizeof(uint64_t)) > column->max_positive)
                        << row;
    for (size_t row = 0; column->fill_bits && empty && row < tile->nrows; row += GROUP_ROWS)
        fill_cells(out + row * read_nbytes, read_nbytes, empty >> row, column->fill_bits);
    for (size_t row = 0; narrows && row < tile->nrows; row += GROUP_ROWS)
        narrow_cells(wide + row, values + row * sizeof(uint32_t));
    if (column->absence == ABSENT_IS_ERROR)
        declined |= empty;
    if (reading == CELLS_OF_IDS && !column->max_negative)
        declined |= negative;
    absence_mark(builder->fragment, index, tile->first_row,
                 empty & (uint32_t)first_bits(tile->nrows));
    builder->fragment->has_values[index] |= (~empty & (uint32_t)first_bits(tile->nrows)) != 0;
    return declined;
}

/* What is too long or too odd for read_cells is often still a plain number. */
ISA_FUNCTION bool put_number_cell(struct parser *parser, uint32_t index, uint32_t row,
                                  struct span text)
{
    const struct plan_column *column = &parser->builder.plan->columns[index];
    uint64_t bits;
    bool is_read = column->shortcut == SHORTCUT_ID
                       ? read_id(column, text, &bits)
                       : column->shortcut == SHORTCUT_FLOAT &&
                             !parser->setup->dialect->has_decimal_commas && read_float(text, &bits);
    if (is_read)
        builder_store(&parser->builder, index, row, bits);
    return is_read;
}

/* One cell at a time, for the rows in `chosen`. With `before` NULL the field is absent. */
ISA_ENTRY bool put_cells(struct parser *parser, const struct tile *tile, const uint32_t *before,
                         uint32_t index, uint32_t chosen)
{
    struct builder *builder = &parser->builder;
    const struct plan_column *columns = builder->plan->columns;
    for (; chosen; chosen &= chosen - 1) {
        uint32_t at = (uint32_t)__builtin_ctz(chosen), row = tile->first_row + at;
        struct span text = span_at(NULL, 0);
        if (before)
            text = span_between(parser->text.at + (uint32_t)(before[at] + 1),
                                parser->text.at + before[TILE_ROWS + at]);
        if (text.nbytes && put_number_cell(parser, index, row, text))
            continue;
        if (!columns[index].is_list)
            builder->counts[index] = row;
        parser->line = tile->first_line + at;
        text = span_trim(text);
        if (text.nbytes && !row_put_text(parser, index, row, text))
            return false;
        for (uint32_t use = index; use != NO_COLUMN;
             use = before ? columns[use].next_use : NO_COLUMN)
            if (!builder_close(builder, use, row))
                return false;
    }
    return true;
}

ISA_ENTRY bool convert_tile(struct parser *parser, const struct tile *tile)
{
    struct builder *builder = &parser->builder;
    size_t nfields = parser->header->nfields;
    uint32_t all = (uint32_t)first_bits(tile->nrows),
             end_row = tile->first_row + (uint32_t)tile->nrows;
    for (size_t row = tile->nrows; row % GROUP_ROWS; row++)
        memcpy(tile->rows + row * tile->stride, tile->rows, (nfields + 1) * sizeof(uint32_t));
    for (size_t row = 0; row < tile->nrows; row += GROUP_ROWS)
        transpose(tile->rows + row * tile->stride, tile->stride, tile->columns + row, nfields + 1);
    for (size_t field = 0; field < nfields; field++) {
        uint32_t index = BUFFER_ITEMS(&parser->field_columns, const uint32_t)[field],
                 declined = all;
        const uint32_t *before = tile->columns + field * TILE_ROWS;
        if (index == NO_COLUMN)
            continue;
        const struct plan_column *column = &builder->plan->columns[index];
        if (column->shortcut == SHORTCUT_HEX_ID)
            declined &= read_column(parser, tile, before, index, CELLS_OF_HEX);
        else if (column->shortcut == SHORTCUT_FLOAT)
            declined &= read_column(parser, tile, before, index, CELLS_OF_FLOATS);
        else if (column->shortcut == SHORTCUT_ID)
            declined &= read_column(parser, tile, before, index, CELLS_OF_IDS);
        else if (column->shortcut == SHORTCUT_WIDE_FLOAT)
            declined &= read_column(parser, tile, before, index, CELLS_OF_DOUBLES);
        else if (!column->is_list && hashed_is_direct(column))
            declined &=
                hashed_put_cells(builder, index,
                                 &(struct hashed_cells){parser->text.at, before, before + TILE_ROWS,
                                                        tile->first_row, tile->nrows});
        if (declined && !put_cells(parser, tile, before, index, declined))
            return false;
        if (!column->is_list)
            builder->counts[index] = end_row;
    }
    for (size_t i = 0; i < BUFFER_COUNT(&parser->absent_columns, uint32_t); i++)
        if (!put_cells(parser, tile, NULL, BUFFER_ITEMS(&parser->absent_columns, const uint32_t)[i],
                       all))
            return false;
    builder->fragment->nrows = end_row;
    return true;
}

ISA_FUNCTION size_t parse_table(struct parser *parser, size_t line, bool is_criteo)
{
    size_t stride = ROUND_UP(parser->header->nfields + 1, 4), nrow_positions = TILE_ROWS * stride;
    struct tile tile = {.stride = stride};
    tile.rows = buffer_reserve(&parser->positions,
                               (2 * nrow_positions + 2 * POSITIONS_SLACK) * sizeof(uint32_t));
    if (!tile.rows)
        return line;
    tile.columns = tile.rows + nrow_positions + POSITIONS_SLACK + 16;
    do {
        struct checkpoint checkpoint = builder_checkpoint(&parser->builder);
        tile.first_line = line;
        tile.first_row = checkpoint.nrows;
        for (tile.nrows = 0; tile.nrows < TILE_ROWS && line < parser->nlines;
             tile.nrows++, line++) {
            uint32_t *positions = tile.rows + tile.nrows * stride;
            parser->line = line;
            if (is_criteo ? !index_criteo_row(parser, parser_line(parser, line),
                                              tile.first_row + (uint32_t)tile.nrows, positions)
                          : !index_csv_row(parser, parser_line(parser, line), positions))
                break;
        }
        if (tile.nrows && !convert_tile(parser, &tile)) {
            builder_roll_back(&parser->builder, &checkpoint);
            parser->plain_until = line;
            return tile.first_line;
        }
    } while (tile.nrows == TILE_ROWS);
    return line;
}

ISA_ENTRY size_t parse_criteo(struct parser *parser, size_t line)
{
    return parse_table(parser, line, true);
}

ISA_ENTRY size_t parse_csv(struct parser *parser, size_t line)
{
    return parse_table(parser, line, false);
}
