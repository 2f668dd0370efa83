/* The SIMD parser of the formats that are lists of tokens. It takes a stretch of lines at a time,
 * in three steps, each a tight loop of its own:
 *
 *   index  list the offset of every separator (pairs.inc, walk.inc)
 *   read   convert the pieces between them to numbers, many at once (pieces.inc)
 *   put    append each line's numbers to their columns (scatter.inc, walk.inc, vw.inc, put.inc),
 *          or those of all its lines at once (transpose.inc, transpose_groups.inc)
 *
 * Tokens must be divided by exactly one blank; anything looser is left to the plain path. */
#include "format/text/simd/pieces.inc"
#include "format/text/simd/put.inc"
#include "format/text/simd/walk.inc"

#include "format/text/simd/vw.inc"

#include "format/text/simd/pairs.inc"
#include "format/text/simd/scatter.inc"
#include "format/text/simd/transpose.inc"
#include "format/text/simd/transpose_groups.inc"

/* The part of a line that has its tokens; empty to decline it. */
ISA_FUNCTION struct span tokens_of(struct span line, enum simd_kind kind)
{
    const char *comment = kind == SIMD_LIBSVM || kind == SIMD_LIBFFM ? span_find(line, '#') : NULL;
    if (comment)
        line.nbytes = kind == SIMD_LIBSVM ? (size_t)(comment - line.at) : 0;
    struct span trimmed = span_trim(line);
    return kind == SIMD_CTR_CSV && trimmed.nbytes ? line : trimmed;
}

/* Appends the offsets in `text` of the line's separators. */
ISA_FUNCTION bool index_line(const char *text, struct buffer *positions,
                             const struct dialect *dialect, struct span line, uint32_t *leading,
                             enum simd_kind kind)
{
    size_t stride = pieces_in_token(kind);
    char divider = (char)(dialect->delimiter ? dialect->delimiter : ' ');
    if (stride == 1)
        return index_loose_line(text, positions, line, kind);
    return index_leading(text, dialect->nleading, divider, &line, leading) &&
           index_pairs(text, positions, line, divider, stride, kind == SIMD_SLOT_LAST);
}

/* Indexes and reads up to `max_lines` from the parser's line on; false if it declines the first. */
ISA_FUNCTION bool read_stretch(struct parser *parser, size_t max_lines, enum simd_kind kind,
                               struct stretch *stretch)
{
    size_t nlines = 0, stride = pieces_in_token(kind);
    parser->positions.nbytes = stretch->firsts[0] = 0;
    for (size_t nbytes = 0; nlines < max_lines && nbytes < STRETCH_MAX_NBYTES;) {
        struct span line = tokens_of(parser_line(parser, parser->line + nlines), kind);
        if (!line.nbytes || !index_line(parser->text.at, &parser->positions, parser->setup->dialect,
                                        line, stretch->leading[nlines], kind))
            break;
        stretch->firsts[++nlines] = (uint32_t)(BUFFER_COUNT(&parser->positions, uint32_t) / stride);
        nbytes += line.nbytes;
    }
    stretch->nlines = nlines;
    stretch->ntokens = stretch->firsts[nlines];
    if (!nlines || !place_readings(parser, stretch, stride))
        return false;
    if (stride == 1)
        read_pieces(parser, stretch, 1, 0, AS_ID | AS_FLOAT);
    else
        read_pairs(parser, stretch, kind);
    return true;
}

ISA_FUNCTION bool put_line(struct row_place place, const struct grammar *grammar,
                           const struct stretch *stretch, size_t line, enum simd_kind kind)
{
    if (pieces_in_token(kind) > 1)
        return put_pairs(&place, grammar, stretch, line, kind);
    struct walk walk = walk_of(place, stretch, line);
    return kind == SIMD_MULTISLOT ? walk_multislot(&walk)
           : kind == SIMD_CTR_CSV
               ? walk_ctr_csv(&walk)
               : walk_vw(&walk, &grammar->plan, grammar->leading, grammar->spaces);
}

/* Makes rows of the stretch's lines, and moves the parser's line past them; false if one is
 * declined. */
ISA_FUNCTION bool put_stretch(struct parser *parser, const struct grammar *grammar,
                              const struct stretch *stretch, enum simd_kind kind)
{
    struct builder *builder = &parser->builder;
    /* The retries are done, and had room for a run of each token of two lines. */
    struct token_run *left = (void *)stretch->retries;
    size_t nleft = 0;
    bool is_transposed = stretch->nlines >= MIN_TRANSPOSED_LINES;
    if (kind == SIMD_MULTISLOT) {
        is_transposed = is_transposed && transpose_groups(parser, stretch, &nleft);
    } else {
        is_transposed = is_transposed && pieces_in_token(kind) > 1 && kind != SIMD_LIBSVM &&
                        has_alike_lines(stretch) && has_one_run_a_list(builder, grammar, stretch);
        nleft = is_transposed ? transpose(builder, stretch, kind, left) : 0;
    }
    for (size_t i = 0; i < stretch->nlines; i++, parser->line++) {
        struct checkpoint checkpoint = builder_checkpoint(builder);
        struct row_place place = {parser, builder->lists, checkpoint.nrows};
        bool is_put = !is_transposed ? put_line(place, grammar, stretch, i, kind)
                      : kind == SIMD_MULTISLOT
                          ? put_left_groups(place, stretch, i, nleft)
                          : put_left_runs(place, grammar, stretch, i, left, nleft, kind);
        if (!is_put || builder_end_row(builder) != NO_COLUMN) {
            builder_roll_back(builder, &checkpoint);
            return false;
        }
    }
    return true;
}

ISA_FUNCTION void learn_grammar(const struct parse_setup *setup, enum simd_kind kind,
                                struct grammar *grammar)
{
    const struct dialect *dialect = setup->dialect;
    const struct field *leading = kind == SIMD_VW ? vw_label_fields : dialect->standing;
    grammar->plan = *setup->plan;
    grammar->nleading = kind == SIMD_VW ? COUNT_OF(vw_label_fields) : dialect->nleading;
    for (size_t i = 0; i < grammar->nleading; i++)
        grammar->leading[i] = fixed_field_named(setup->plan, leading[i].name);
    if (kind == SIMD_LIBSVM) {
        grammar->features = fixed_field_named(setup->plan, SPAN("features"));
        grammar->query = fixed_field_named(setup->plan, SPAN("qid"));
    }
}

/* Stretches start short and double, since the work on the lines after a declined one is wasted. */
ISA_FUNCTION size_t parse_tokens(struct parser *parser, size_t line, enum simd_kind kind)
{
    struct vw_memory spaces;
    struct grammar grammar;
    struct stretch stretch;
    learn_grammar(parser->setup, kind, &grammar);
    grammar.spaces = kind == SIMD_VW ? memset(&spaces, 0, sizeof spaces) : NULL;
    parser->line = line;
    for (size_t nlines = 1;; nlines = MIN(2 * nlines, STRETCH_MAX_LINES))
        if (!read_stretch(parser, MIN(nlines, parser->nlines - parser->line), kind, &stretch) ||
            !put_stretch(parser, &grammar, &stretch, kind))
            return parser->line;
}

/* `kind` is a constant in each of these, so each format gets code without the others' branches. */
#define TOKEN_PARSER(name, kind)                              \
    ISA_ENTRY size_t name(struct parser *parser, size_t line) \
    {                                                         \
        return parse_tokens(parser, line, kind);              \
    }

TOKEN_PARSER(parse_slot_first, SIMD_SLOT_FIRST)
TOKEN_PARSER(parse_slot_last, SIMD_SLOT_LAST)
TOKEN_PARSER(parse_libsvm, SIMD_LIBSVM)
TOKEN_PARSER(parse_libffm, SIMD_LIBFFM)
TOKEN_PARSER(parse_multislot, SIMD_MULTISLOT)
TOKEN_PARSER(parse_ctr_csv, SIMD_CTR_CSV)
TOKEN_PARSER(parse_vw, SIMD_VW)
