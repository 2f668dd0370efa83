/* Formats of tokens: index and read a stretch of lines, then walk each line's pieces. Tokens must
 * be divided by exactly one blank; anything looser is the plain path's. */
#include "parse/pairs.h"

#include "parse/fast_pieces.inc"
#include "parse/fast_walk.inc"

#include "parse/fast_vw.inc"

/* What is the same for every line. */
struct grammar {
    struct plan plan; /* a copy, which no store can change */
    char separator;
    size_t nleading;
    struct fixed_field leading[VW_MAX_LABEL_WORDS + 1], features, query;
};

_Static_assert((int)PAIRS_MAX_LEADING <= (int)VW_MAX_LABEL_WORDS + 1,
               "`leading` holds those of any format");

ISA_FUNCTION bool walk_leading(struct walk *walk, const struct grammar *grammar, char separator)
{
    for (size_t i = 0; i < grammar->nleading; i++, advance(walk, 1))
        if (walk->at == walk->end || !ends_token(walk, 0, separator) ||
            !put_piece(walk, column_of(walk, &grammar->leading[i]), 0))
            return false;
    return true;
}

ISA_FUNCTION bool walk_pairs(struct walk *walk, const struct grammar *grammar, bool is_slot_first)
{
    if (!walk_leading(walk, grammar, grammar->separator))
        return false;
    for (; walk->at < walk->end; advance(walk, 2))
        if (UNLIKELY(
                byte_after(walk, 0) != ':' || !ends_token(walk, 1, grammar->separator) ||
                !put_piece(walk, column_at(walk, &grammar->plan, !is_slot_first), is_slot_first)))
            return false;
    return true;
}

/* Takes pairs of plain numbers while there are any, with the list's end in a register. */
ISA_FUNCTION void walk_plain_features(struct walk *walk, uint32_t column)
{
    if (column >= REFUSED_FIELD || !walk->lists[column].weighted_bound ||
        !builder_reserve(&walk->parser->builder, column, (size_t)(walk->end - walk->at)))
        return;
    struct list list = walk->lists[column];
    uint32_t *first = list.weights + list.count, *weights = first;
    char *ids = list.values + (size_t)list.count * list.value_nbytes;
    for (; walk->at < walk->end; advance(walk, 2), ids += list.value_nbytes) {
        uint64_t id = walk->number[0].as[AS_ID], weight = walk->number[1].as[AS_FLOAT];
        if (UNLIKELY(byte_after(walk, 0) != ':' || !ends_token(walk, 1, ' ') ||
                     id >= list.weighted_bound || weight == NOT_READ))
            break;
        memcpy(ids, &id, sizeof id);
        *weights++ = (uint32_t)weight;
    }
    list_count(&walk->lists[column], walk->row, (uint32_t)(weights - first));
}

ISA_FUNCTION bool walk_libsvm(struct walk *walk, const struct grammar *grammar)
{
    if (!walk_leading(walk, grammar, ' '))
        return false;
    for (; walk->at < walk->end; advance(walk, 2)) {
        walk_plain_features(walk, grammar->features.column);
        if (walk->at == walk->end)
            break;
        if (byte_after(walk, 0) != ':' || !ends_token(walk, 1, ' '))
            return false;
        if (span_is(piece_at(walk, 0), "qid")
                ? !put_piece(walk, column_of(walk, &grammar->query), 1)
                : !put_weighted(walk, column_of(walk, &grammar->features), 0))
            return false;
    }
    return true;
}

ISA_FUNCTION bool walk_libffm(struct walk *walk, const struct grammar *grammar)
{
    if (!walk_leading(walk, grammar, ' '))
        return false;
    for (; walk->at < walk->end; advance(walk, 3))
        if (UNLIKELY(byte_after(walk, 0) != ':' || byte_after(walk, 1) != ':' ||
                     !ends_token(walk, 2, ' ') ||
                     !put_weighted(walk, column_at(walk, &grammar->plan, 0), 1)))
            return false;
    return true;
}

/* Takes as many of `count` values as are plain numbers before a blank, and returns how many are
 * left. */
ISA_FUNCTION size_t walk_plain_values(struct walk *walk, uint32_t column, size_t count)
{
    if (UNLIKELY(column >= REFUSED_FIELD))
        return count;
    struct list *list = &walk->lists[column];
    if (UNLIKELY(count > list->capacity - list->count || !count))
        return count;
    const uint64_t bound = list->bound;
    size_t left = count, nbytes = list->value_nbytes, reading = list->is_of_floats;
    char *out = list->values + list->count * nbytes;
    for (; left && LIKELY(walk->number->as[reading] < bound && byte_after(walk, 0) == ' ');
         left--, out += nbytes, advance(walk, 1))
        memcpy(out, &walk->number->as[reading], sizeof(uint64_t));
    list_count(list, walk->row, (uint32_t)(count - left));
    return left;
}

ISA_FUNCTION bool walk_multislot(struct walk *walk)
{
    const uint32_t *columns = BUFFER_ITEMS(&walk->parser->field_columns, const uint32_t);
    for (size_t field = 0, nfields = walk->parser->header->nfields; field < nfields; field++) {
        if (walk->at == walk->end || !ends_token(walk, 0, ' '))
            return false;
        uint64_t count = walk->number->as[AS_ID];
        advance(walk, 1);
        if (count > (uint64_t)(walk->end - walk->at))
            return false;
        for (count = walk_plain_values(walk, columns[field], count); count;
             count--, advance(walk, 1))
            if (!ends_token(walk, 0, ' ') || !put_piece(walk, columns[field], 0))
                return false;
    }
    return walk->at == walk->end;
}

ISA_FUNCTION bool walk_ctr_csv(struct walk *walk)
{
    const uint32_t *columns = BUFFER_ITEMS(&walk->parser->field_columns, const uint32_t);
    size_t field = 0, nfields = walk->parser->header->nfields;
    for (bool is_first = true; walk->at < walk->end && field < nfields; advance(walk, 1)) {
        bool is_last = byte_after(walk, 0) == ' ' || walk->at + 1 == walk->end;
        if (!is_last && byte_after(walk, 0) != ',')
            return false;
        if (!(is_first && is_last && !piece_at(walk, 0).nbytes) &&
            !put_piece(walk, columns[field], 0))
            return false;
        field += is_last;
        is_first = is_last;
    }
    return walk->at == walk->end && field == nfields;
}

ISA_FUNCTION bool walk_line(struct walk *walk, const struct grammar *grammar, enum fast_kind kind)
{
    switch (kind) {
    case FAST_LIBSVM:
        return walk_libsvm(walk, grammar);
    case FAST_LIBFFM:
        return walk_libffm(walk, grammar);
    case FAST_MULTISLOT:
        return walk_multislot(walk);
    case FAST_CTR_CSV:
        return walk_ctr_csv(walk);
    case FAST_VW:
        return walk_vw(walk, &grammar->plan, grammar->leading);
    default:
        return walk_pairs(walk, grammar, kind == FAST_SLOT_FIRST);
    }
}

/* The part of a line that has its tokens; empty to decline it. */
ISA_FUNCTION struct span tokens_of(struct span line, enum fast_kind kind)
{
    const char *comment = kind == FAST_LIBSVM || kind == FAST_LIBFFM ? span_find(line, '#') : NULL;
    if (comment)
        line.nbytes = kind == FAST_LIBSVM ? (size_t)(comment - line.at) : 0;
    struct span trimmed = span_trim(line);
    return kind == FAST_CTR_CSV && trimmed.nbytes ? line : trimmed;
}

ISA_FUNCTION struct separators separators_of(const struct grammar *grammar, enum fast_kind kind)
{
    if (kind == FAST_MULTISLOT || kind == FAST_CTR_CSV)
        return (struct separators){kind == FAST_CTR_CSV ? ',' : 0, 0, false};
    if (kind == FAST_SLOT_FIRST || kind == FAST_SLOT_LAST)
        return (struct separators){':', (char)(grammar->separator == ' ' ? 0 : grammar->separator),
                                   kind == FAST_SLOT_LAST};
    return (struct separators){':', kind == FAST_VW ? '|' : 0, false};
}

/* Prepares up to `max_lines` from the parser's line on; false if it declines the first. */
ISA_FUNCTION bool read_stretch(struct parser *parser, const struct grammar *grammar,
                               size_t max_lines, enum fast_kind kind, struct stretch *stretch)
{
    size_t nlines = 0;
    parser->positions.nbytes = stretch->firsts[0] = 0;
    for (size_t nbytes = 0; nlines < max_lines && nbytes < STRETCH_MAX_NBYTES;) {
        struct span line = tokens_of(parser_line(parser, parser->line + nlines), kind);
        if (!line.nbytes || !index_line(parser, line, separators_of(grammar, kind)))
            break;
        stretch->firsts[++nlines] = (uint32_t)BUFFER_COUNT(&parser->positions, uint32_t);
        nbytes += line.nbytes;
    }
    stretch->nlines = nlines;
    return nlines && read_pieces(parser, stretch, kind != FAST_SLOT_LAST);
}

/* Moves the parser's line past those that it takes; false if that is not all. */
ISA_FUNCTION bool walk_stretch(struct parser *parser, const struct grammar *grammar,
                               const struct stretch *stretch, enum fast_kind kind)
{
    struct builder *builder = &parser->builder;
    for (size_t i = 0; i < stretch->nlines; i++, parser->line++) {
        struct checkpoint checkpoint = builder_checkpoint(builder);
        struct walk walk = {.parser = parser,
                            .text = parser->text.at,
                            .at = stretch->separators + stretch->firsts[i],
                            .number = stretch->numbers + stretch->firsts[i],
                            .end = stretch->separators + stretch->firsts[i + 1] - 1,
                            .lists = builder->lists,
                            .row = checkpoint.nrows};
        if (!walk_line(&walk, grammar, kind) || builder_end_row(builder) != NO_COLUMN) {
            builder_roll_back(builder, &checkpoint);
            return false;
        }
    }
    return true;
}

ISA_FUNCTION void learn_grammar(const struct parse_setup *setup, enum fast_kind kind,
                                struct grammar *grammar)
{
    const struct dialect *dialect = setup->dialect;
    const struct field *leading = kind == FAST_VW ? vw_label_fields : dialect->standing;
    grammar->plan = *setup->plan;
    grammar->separator = (char)(dialect->delimiter ? dialect->delimiter : ' ');
    grammar->nleading = kind == FAST_VW ? COUNT_OF(vw_label_fields) : dialect->nleading;
    for (size_t i = 0; i < grammar->nleading; i++)
        grammar->leading[i] = fixed_field_named(setup->plan, leading[i].name);
    if (kind == FAST_LIBSVM) {
        grammar->features = fixed_field_named(setup->plan, SPAN("features"));
        grammar->query = fixed_field_named(setup->plan, SPAN("qid"));
    }
}

/* Stretches start short, since what follows a declined line was prepared in vain. */
ISA_FUNCTION size_t parse_tokens(struct parser *parser, size_t line, enum fast_kind kind)
{
    struct grammar grammar;
    struct stretch stretch;
    learn_grammar(parser->setup, kind, &grammar);
    parser->line = line;
    for (size_t nlines = 1;; nlines = MIN(2 * nlines, STRETCH_MAX_LINES))
        if (!read_stretch(parser, &grammar, MIN(nlines, parser->nlines - parser->line), kind,
                          &stretch) ||
            !walk_stretch(parser, &grammar, &stretch, kind))
            return parser->line;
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
TOKEN_PARSER(parse_vw, FAST_VW)
