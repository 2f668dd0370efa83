/* Formats of tokens, a line at a time: index every separator, then walk the index. Tokens must be
 * divided by exactly one blank; anything looser is the plain path's. */

/* Kept in registers, and written back to the builder only around the plain conversion. */
struct walk {
    struct parser *parser;
    const char *text;
    const uint32_t *at;  /* the separator before the next piece */
    const uint32_t *end; /* the line's end */
    const struct plan_column *columns;
    uint32_t *counts;
    struct entry *log;
    uint32_t row;
};

/* A piece adds at most one entry, but for a libsvm index with no value. */
ISA_FUNCTION bool reserve_log(struct walk *walk)
{
    walk->log = buffer_reserve(&walk->parser->builder.log,
                               2 * (size_t)(walk->end - walk->at + 2) * sizeof(struct entry));
    return walk->log != NULL;
}

ISA_FUNCTION void commit_log(const struct walk *walk)
{
    struct buffer *log = &walk->parser->builder.log;
    if (walk->log)
        log->nbytes = (size_t)((char *)walk->log - log->bytes);
}

ISA_FUNCTION bool index_pieces(struct walk *walk, struct span line, char inner, char delimiter)
{
    uint32_t *out =
        buffer_reserve(&walk->parser->positions, (line.nbytes + 2 + POSITIONS_SLACK) * sizeof *out);
    if (!out)
        return false;
    uint32_t start = (uint32_t)(line.at - walk->text);
    walk->at = out;
    *out++ = start - 1;
    for (size_t at = 0; at < line.nbytes; at += 64) {
        uint64_t bits = match_blanks(line.at + at) | (inner ? match_byte(line.at + at, inner) : 0);
        if (delimiter)
            bits |= match_byte(line.at + at, delimiter);
        out = list_bits(out, bits & first_bits(line.nbytes - at), start + (uint32_t)at);
    }
    *out = start + (uint32_t)line.nbytes;
    /* Looking two pieces ahead is then always safe. */
    out[1] = out[2] = *out + 1;
    walk->end = out;
    return reserve_log(walk);
}

/* The piece that starts `ahead` separators on, and the byte that follows it. */
ISA_FUNCTION struct span piece_at(const struct walk *walk, size_t ahead)
{
    uint32_t start = walk->at[ahead] + 1;
    return span_at(walk->text + start, walk->at[ahead + 1] - start);
}

ISA_FUNCTION char byte_after(const struct walk *walk, size_t ahead)
{
    return walk->text[walk->at[ahead + 1]];
}

/* Whether a token ends with the piece `ahead` separators on. */
ISA_FUNCTION bool ends_token(const struct walk *walk, size_t ahead, char separator)
{
    char byte = byte_after(walk, ahead);
    return LIKELY(byte == separator) || walk->at + ahead + 1 == walk->end ||
           (separator == ' ' && byte == '\t');
}

ISA_FUNCTION void log_value(struct walk *walk, uint32_t column, uint64_t bits)
{
    *walk->log++ = (struct entry){bits, column, walk->row};
    walk->counts[column]++;
}

ISA_FUNCTION bool put_plainly(struct walk *walk, uint32_t column, struct span text,
                              struct span weight)
{
    struct cell cell = {.text = text, .typed = text, .weight = weight};
    commit_log(walk);
    bool is_put = text.nbytes && row_put(walk->parser, column, walk->row, &cell);
    return reserve_log(walk) && is_put;
}

ISA_FUNCTION bool put_hashed(struct walk *walk, uint32_t column, struct span text)
{
    const struct plan_column *about = &walk->columns[column];
    uint64_t bits;
    if (!hashed_is_direct(about) || !text.nbytes ||
        (!about->is_list && walk->counts[column] != walk->row) ||
        !hashed_read(&walk->parser->builder, about, text, &bits))
        return false;
    if (about->is_list) {
        log_value(walk, column, bits);
    } else {
        builder_store(&walk->parser->builder, column, walk->row, bits);
        walk->parser->builder.fragment->has_values[column] = true;
    }
    return true;
}

ISA_FUNCTION bool put_piece(struct walk *walk, uint32_t column, struct span text)
{
    uint64_t bits;
    if (column >= REFUSED_FIELD)
        return column == NO_COLUMN && text.nbytes;
    const struct plan_column *about = &walk->columns[column];
    if (about->shortcut == SHORTCUT_ID_LIST
            ? read_id(about, text, &bits)
            : about->shortcut == SHORTCUT_FLOAT_LIST && read_float(text, &bits)) {
        log_value(walk, column, bits);
        return true;
    }
    if (walk->counts[column] == walk->row &&
        (about->shortcut == SHORTCUT_ID
             ? read_id(about, text, &bits)
             : about->shortcut == SHORTCUT_FLOAT && read_float(text, &bits))) {
        builder_store(&walk->parser->builder, column, walk->row, bits);
        walk->parser->builder.fragment->has_values[column] = true;
        return true;
    }
    return put_hashed(walk, column, text) || put_plainly(walk, column, text, span_at(NULL, 0));
}

ISA_FUNCTION bool put_weighted(struct walk *walk, uint32_t column, struct span id,
                               struct span weight)
{
    uint64_t id_bits, weight_bits = bits_of_float32(1);
    if (column >= REFUSED_FIELD || !weight.nbytes)
        return column == NO_COLUMN && id.nbytes && weight.nbytes;
    const struct plan_column *about = &walk->columns[column];
    bool is_one = (weight.nbytes == 1) & (weight.at[0] == '1');
    if (about->shortcut != SHORTCUT_WEIGHTED_IDS || !read_id(about, id, &id_bits) ||
        !(is_one || read_float(weight, &weight_bits)))
        return put_plainly(walk, column, id, weight);
    log_value(walk, column, id_bits);
    log_value(walk, column + 1, weight_bits);
    return true;
}

ISA_FUNCTION uint32_t column_named(const struct walk *walk, const struct plan *plan,
                                   struct span name)
{
    if (UNLIKELY(!name.nbytes))
        return REFUSED_FIELD;
    uint32_t field = name_table_find_padded(&plan->fields, name);
    if (LIKELY(field != NO_NAME))
        return plan->first_use[field];
    return plan->leaves_out_strangers ? NO_COLUMN : row_meet_stranger(walk->parser, name);
}

ISA_FUNCTION bool walk_leading(struct walk *walk, char separator)
{
    const struct dialect *dialect = walk->parser->setup->dialect;
    for (size_t i = 0; i < dialect->nleading; i++, walk->at++)
        if (walk->at == walk->end || !ends_token(walk, 0, separator) ||
            !put_piece(walk, row_find_column(walk->parser, dialect->standing[i].name),
                       piece_at(walk, 0)))
            return false;
    return true;
}

ISA_FUNCTION bool walk_pairs(struct walk *walk, struct span line, bool is_slot_first)
{
    const struct plan plan = *walk->parser->setup->plan;
    char delimiter = walk->parser->setup->dialect->delimiter,
         separator = (char)(delimiter ? delimiter : ' ');
    if (!index_pieces(walk, line, ':', delimiter) || !walk_leading(walk, separator))
        return false;
    for (; walk->at < walk->end; walk->at += 2) {
        if (UNLIKELY(byte_after(walk, 0) != ':' || !ends_token(walk, 1, separator)))
            return false;
        struct span name = piece_at(walk, !is_slot_first), value = piece_at(walk, is_slot_first);
        if (UNLIKELY(!value.nbytes || !put_piece(walk, column_named(walk, &plan, name), value)))
            return false;
    }
    return true;
}

ISA_FUNCTION struct span before_comment(struct span line)
{
    const char *mark = span_find(line, '#');
    return mark ? span_trim(span_between(line.at, mark)) : line;
}

ISA_FUNCTION bool walk_libsvm(struct walk *walk, struct span line)
{
    line = before_comment(line);
    if (!line.nbytes || !index_pieces(walk, line, ':', 0) || !walk_leading(walk, ' '))
        return false;
    uint32_t features = row_find_column(walk->parser, SPAN("features"));
    for (; walk->at < walk->end; walk->at += 2) {
        struct span index = piece_at(walk, 0);
        if (UNLIKELY(byte_after(walk, 0) != ':' || !ends_token(walk, 1, ' ')))
            return false;
        struct span value = piece_at(walk, 1);
        if (UNLIKELY(index.at[0] == 'q') && span_is(index, "qid")
                ? !value.nbytes || !put_piece(walk, row_find_column(walk->parser, index), value)
                : !put_weighted(walk, features, index, value))
            return false;
    }
    return true;
}

ISA_FUNCTION bool walk_libffm(struct walk *walk, struct span line)
{
    const struct plan plan = *walk->parser->setup->plan;
    if (span_find(line, '#') || !index_pieces(walk, line, ':', 0) || !walk_leading(walk, ' '))
        return false;
    for (; walk->at < walk->end; walk->at += 3) {
        if (UNLIKELY(byte_after(walk, 0) != ':' || byte_after(walk, 1) != ':' ||
                     !ends_token(walk, 2, ' ')))
            return false;
        struct span index = piece_at(walk, 1), value = piece_at(walk, 2);
        if (!index.nbytes || !value.nbytes ||
            !put_weighted(walk, column_named(walk, &plan, piece_at(walk, 0)), index, value))
            return false;
    }
    return true;
}

ISA_FUNCTION bool walk_multislot(struct walk *walk, struct span line)
{
    const uint32_t *columns = BUFFER_ITEMS(&walk->parser->field_columns, const uint32_t);
    if (!index_pieces(walk, line, 0, 0))
        return false;
    for (size_t field = 0, nfields = walk->parser->header->nfields; field < nfields; field++) {
        if (walk->at == walk->end || !ends_token(walk, 0, ' '))
            return false;
        struct span text = piece_at(walk, 0);
        uint64_t count = (uint64_t)(text.at[0] - '0');
        if (UNLIKELY(text.nbytes != 1 || count > 9) && !read_digits(text, &count))
            return false;
        if (count > (uint64_t)(walk->end - ++walk->at))
            return false;
        for (; count; count--, walk->at++)
            if (!ends_token(walk, 0, ' ') || !put_piece(walk, columns[field], piece_at(walk, 0)))
                return false;
    }
    return walk->at == walk->end;
}

ISA_FUNCTION bool walk_ctr_csv(struct walk *walk, struct span line)
{
    const uint32_t *columns = BUFFER_ITEMS(&walk->parser->field_columns, const uint32_t);
    size_t field = 0, nfields = walk->parser->header->nfields;
    if (!index_pieces(walk, line, ',', 0))
        return false;
    for (bool is_first = true; walk->at < walk->end && field < nfields; walk->at++) {
        bool is_last = byte_after(walk, 0) == ' ' || walk->at + 1 == walk->end;
        struct span value = piece_at(walk, 0);
        if (!is_last && byte_after(walk, 0) != ',')
            return false;
        if (!(is_first && is_last && !value.nbytes) && !put_piece(walk, columns[field], value))
            return false;
        field += is_last;
        is_first = is_last;
    }
    return walk->at == walk->end && field == nfields;
}

ISA_FUNCTION bool walk_line(struct walk *walk, struct span line, enum fast_kind kind)
{
    struct span trimmed = span_trim(line);
    if (!trimmed.nbytes)
        return false;
    switch (kind) {
    case FAST_LIBSVM:
        return walk_libsvm(walk, trimmed);
    case FAST_LIBFFM:
        return walk_libffm(walk, trimmed);
    case FAST_MULTISLOT:
        return walk_multislot(walk, trimmed);
    case FAST_CTR_CSV:
        return walk_ctr_csv(walk, line);
    default:
        return walk_pairs(walk, trimmed, kind == FAST_SLOT_FIRST);
    }
}

ISA_FUNCTION size_t parse_tokens(struct parser *parser, size_t line, enum fast_kind kind)
{
    struct builder *builder = &parser->builder;
    for (; line < parser->nlines; line++) {
        struct checkpoint checkpoint = builder_checkpoint(builder);
        struct walk walk = {.parser = parser,
                            .text = parser->text.at,
                            .columns = builder->plan->columns,
                            .counts = builder->counts,
                            .row = checkpoint.nrows};
        parser->line = line;
        bool is_walked = walk_line(&walk, parser_line(parser, line), kind);
        commit_log(&walk);
        if (!is_walked || builder_end_row(builder) != NO_COLUMN) {
            builder_roll_back(builder, &checkpoint);
            break;
        }
    }
    return line;
}

#define TOKEN_PARSER(name, kind)                              \
    ISA_ENTRY size_t name(struct parser *parser, size_t line) \
    {                                                         \
        return parse_tokens(parser, line, kind);              \
    }

TOKEN_PARSER(parse_slot_first, FAST_SLOT_FIRST)
TOKEN_PARSER(parse_slot_last, FAST_SLOT_LAST)
TOKEN_PARSER(parse_libsvm, FAST_LIBSVM)
TOKEN_PARSER(parse_libffm, FAST_LIBFFM)
TOKEN_PARSER(parse_multislot, FAST_MULTISLOT)
TOKEN_PARSER(parse_ctr_csv, FAST_CTR_CSV)
