/* Indexing and reading lines whose tokens are all a:b, or all a:b:c (see tokens.inc). The index
 * proves that pattern, so each piece is read only in the way that its place in the token calls
 * for. */

/* What is the same for every line of a block. */
struct grammar {
    struct plan plan; /* a copy, so that the compiler knows that no store changes it */
    size_t nleading;
    struct fixed_field leading[VW_MAX_LABEL_WORDS + 1], features, query;
    struct vw_memory *spaces;
};

_Static_assert((int)PAIRS_MAX_LEADING <= (int)VW_MAX_LABEL_WORDS + 1,
               "`leading` holds those of any format");

/* Takes the bare tokens off the start of a line, and lists the separators around them. */
ISA_FUNCTION bool index_leading(const char *text, size_t nleading, char divider, struct span *line,
                                uint32_t *separators)
{
    const char *at = line->at - 1, *end = span_end(*line);
    separators[0] = (uint32_t)(at - text);
    for (size_t i = 1; i <= nleading; i++) {
        if (at == end)
            return false;
        for (at++; at < end && *at != divider && !(divider == ' ' && *at == '\t'); at++)
            if ((unsigned char)*at <= ' ' || *at == ':')
                return false;
        separators[i] = (uint32_t)(at - text);
    }
    *line = span_between(at + (at < end), end);
    return at + 1 != end;
}

/* For each separator in the mask `some`, finds the next separator in `all`.
 *
 * `starts` has the bit after each of `some`. Subtracting it from `all` borrows upward from each
 * start to the next set bit, and clears that bit. So the bits that were cleared are the answer.
 * Here `some` is the blank, and the line's start counts as another:
 *
 *   text                     1:5 22:7
 *   all                      .1.1..1.
 *   starts                   1...1...
 *   all - starts             1..111..
 *   all & ~(all - starts)    .1....1.
 *
 * `is_owed` is the borrow from one 64-byte word into the next. It is 1 at the start of a line. */
ISA_FUNCTION uint64_t find_followers(uint64_t all, uint64_t some, uint64_t *is_owed)
{
    uint64_t starts = 2 * some + *is_owed;
    *is_owed = (all < starts) | some >> 63;
    return all & ~(all - starts);
}

/* Lists a line's separators; false unless every token has `stride` pieces. That holds if the
 * separator after each token's start (and for triples the one after that) is a colon, and no other
 * is. `all & 2 * all` finds adjacent separators, which have an empty piece between them. */
ISA_FUNCTION bool index_pairs(const char *text, struct buffer *positions, struct span line,
                              char divider, size_t stride, bool is_sparse)
{
    uint32_t *first = reserve_separators(positions, line), *out = first;
    uint32_t start = (uint32_t)(line.at - text);
    uint64_t misplaced = 0, owes_first = 1, owes_second = 0;
    if (!first)
        return false;
    *out = start - 1;
    out += line.nbytes > 0;
    for (size_t at = 0; at < line.nbytes; at += 64) {
        uint64_t inside = first_bits(line.nbytes - at),
                 blanks = match_blanks(line.at + at) & inside;
        uint64_t ends = match_divider(line.at + at, divider, blanks) & inside;
        uint64_t all = (match_byte(line.at + at, ':') & inside) | ends;
        uint64_t colons = find_followers(all, ends, &owes_first);
        if (stride == 3)
            colons |= find_followers(all, colons, &owes_second);
        misplaced |= (blanks & ~ends) | (all ^ ends ^ colons) | (all & 2 * all);
        out = is_sparse ? list_sparse_bits(out, all, start + (uint32_t)at)
                        : list_spaced_bits(out, all, start + (uint32_t)at);
    }
    if (misplaced || (size_t)(out - first) % stride)
        return false;
    for (size_t i = 0; i < stride; i++)
        *out++ = start + (uint32_t)line.nbytes;
    keep_separators(positions, out);
    return true;
}

/* Compares names of up to 16 bytes as one or two words; false for longer ones. Each must have 8
 * readable bytes from its start. */
ISA_FUNCTION bool is_same_short_name(struct span a, struct span b)
{
    if (a.nbytes != b.nbytes || a.nbytes > 16)
        return false;
    if (a.nbytes >= 8)
        return load_u64(a.at) == load_u64(b.at) &&
               load_u64(span_end(a) - 8) == load_u64(span_end(b) - 8);
    return !((load_u64(a.at) ^ load_u64(b.at)) & first_bits(8 * a.nbytes));
}

/* A slot's values mostly come together, so caching the last name saves most hash table lookups. */
struct last_name {
    struct span name;
    uint32_t column;
};

ISA_FUNCTION uint32_t look_up_name(const struct plan *plan, struct span name,
                                   struct last_name *last)
{
    if (!is_same_short_name(name, last->name)) {
        uint32_t field = name.nbytes ? name_table_find_padded(&plan->fields, name) : NO_NAME;
        *last = (struct last_name){name, field == NO_NAME ? REFUSED_FIELD : plan->first_use[field]};
    }
    return last->column;
}

#ifndef ISA_NUMBERS_NAMES
enum { NAMES_AT_ONCE = 8 };
typedef uint32_t unsigned_lanes __attribute__((vector_size(sizeof(lanes))));

/* Finds the columns of names that are numbers, by indexing an array. Returns a bit for each name
 * that the array does not cover, which must be looked up as text. */
ISA_FUNCTION uint32_t number_names(const struct plan *plan, const uint32_t *names, size_t count,
                                   uint32_t *columns)
{
    uint32_t places[NAMES_AT_ONCE], others = 0,
                                    all = (uint32_t)first_bits(MIN(count, NAMES_AT_ONCE));
    if (!plan->nnumbered)
        return all;
    for (size_t i = 0; i < NAMES_AT_ONCE; i += GROUP_ROWS) {
        unsigned_lanes own = (unsigned_lanes)load_lanes(names + i) - plan->first_number;
        lanes is_other = own >= plan->nnumbered;
        store_lanes(places + i, (lanes)own & ~is_other);
        others |= row_bits(is_other) << i;
    }
#pragma GCC unroll 8
    for (size_t i = 0; i < NAMES_AT_ONCE; i++)
        columns[i] = plan->numbered[places[i]];
    return others & all;
}
#endif

/* Finds each token's column. An unknown field gets REFUSED_FIELD for now, since it must be reported
 * for its own row. */
ISA_ENTRY NEVER_INLINE void find_columns(const struct parser *parser, const struct stretch *stretch,
                                         const uint32_t *at, size_t stride)
{
    const struct plan plan = *parser->builder.plan;
    const uint32_t *names = stretch->names;
    uint32_t *columns = stretch->columns;
    struct last_name last = {span_at(parser->text.at, 0), REFUSED_FIELD};
    for (size_t line = 0; line < stretch->nlines; line++) {
        size_t end = stretch->firsts[line + 1] - 1;
        for (size_t i = stretch->firsts[line]; i < end; i += NAMES_AT_ONCE)
            for (uint32_t others = number_names(&plan, names + i, end - i, columns + i); others;
                 others &= others - 1) {
                size_t token = i + (size_t)__builtin_ctz(others);
                columns[token] =
                    look_up_name(&plan, piece_after(parser, at + token * stride), &last);
            }
    }
}

ISA_FUNCTION void read_names(const struct parser *parser, const struct stretch *stretch,
                             size_t stride, size_t nth)
{
    read_pieces(parser, stretch, stride, nth, AS_NAME);
    find_columns(parser, stretch, stretch->separators + nth, stride);
}

ISA_FUNCTION void read_pairs(const struct parser *parser, const struct stretch *stretch,
                             enum simd_kind kind)
{
    if (kind == SIMD_LIBFFM) {
        read_names(parser, stretch, 3, 0);
        read_pieces(parser, stretch, 3, 1, AS_ID);
        read_pieces(parser, stretch, 3, 2, AS_FLOAT);
    } else if (kind == SIMD_LIBSVM) {
        read_pieces(parser, stretch, 2, 0, AS_ID);
        read_pieces(parser, stretch, 2, 1, AS_FLOAT);
    } else if (kind == SIMD_SLOT_FIRST) {
        read_names(parser, stretch, 2, 0);
        read_pieces(parser, stretch, 2, 1, AS_ID | AS_FLOAT);
    } else {
        read_pieces(parser, stretch, 2, 0, AS_LONG_ID);
        read_names(parser, stretch, 2, 1);
    }
}
