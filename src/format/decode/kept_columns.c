/* The bytes are a struct head; a struct narrowing for each column, and one for the rows' offsets;
 * and then for each of those its bitmap of nulls, if it has one, and its values. */
#include "format/decode/kept_columns.h"

struct head {
    uint32_t nrows, nlines;
};

/* The part of each value that is not 0 in all of them. Hex ids have only their low 4 bytes. Whole
 * numbers, as doubles, have only their high 4; or are kept as int16, if they are that small. */
struct narrowing {
    uint16_t shift_nbits, is_int16;
    uint16_t nbytes, value_nbytes;
};

struct column_view {
    char *values;
    size_t value_nbytes;
    uint32_t *nulls; /* or NULL */
    bool has_doubles;
};

/* Loops of this fixed length are vectorised. Columns and their copies have room to round up. */
enum { GROUP = 16 };
_Static_assert((int)GROUP <= (int)BUILDER_SPARE_ROWS, "a column has room for its last group");

/* The fit must not change how the column is decoded, as it may by moving its offset. Nor may it
 * make a value fail, as the constants of a scale may, since the message would need the text. */
static bool can_be_kept(const struct plan_column *column)
{
    bool is_one_number = !column->is_list && !column->join && !column->is_in_path &&
                         column->reading != READ_TEXT && column->reading != READ_KEY_TEXT;
    return is_one_number &&
           (column->has_keys || (!column->unfitted && !column->spec->has_auto_offset));
}

static struct column_view view_of(const struct builder *builder, size_t index)
{
    if (index == builder->plan->ncolumns)
        return (struct column_view){builder->chunk->row_offsets.bytes, sizeof(uint64_t), NULL,
                                    false};
    return (struct column_view){builder->scalars[index], builder->plan->columns[index].value_nbytes,
                                builder->chunk->absent_rows[index],
                                builder->plan->columns[index].reading == READ_FLOAT64};
}

static size_t nulls_nbytes(struct column_view view, size_t nrows)
{
    return view.nulls ? ROUND_UP(nrows, 64) / 8 : 0;
}

/* Adding this rounds a small double to an integer, and leaves that in the low bits of the sum. */
#define ROUNDER 0x1.8p52

/* Comparing the bits refuses fractions, NaN and -0.0. */
static bool are_int16(const void *values, size_t count)
{
    const double *numbers = values;
    uint64_t misfits[2] = {0};
    for (size_t first = 0; first < count; first += COUNT_OF(misfits))
        for (size_t i = 0; i < COUNT_OF(misfits); i++) {
            double sum = numbers[first + i] + ROUNDER;
            misfits[i] |= (bits_of_float64(sum - ROUNDER) ^ bits_of_float64(numbers[first + i])) |
                          (bits_of_float64(sum) - bits_of_float64(ROUNDER + INT16_MIN)) >> 16;
        }
    return !(misfits[0] | misfits[1]);
}

static struct narrowing find_narrowing(struct column_view view, size_t nrows)
{
    size_t nbytes = ROUND_UP(nrows, GROUP) * view.value_nbytes;
    uint64_t some[4] = {0};
    memset(view.values + nrows * view.value_nbytes, 0, nbytes - nrows * view.value_nbytes);
    for (size_t at = 0; at < nbytes; at += sizeof some)
#pragma GCC unroll 4
        for (size_t i = 0; i < COUNT_OF(some); i++)
            some[i] |= load_u64(view.values + at + i * sizeof *some);
    uint64_t bits = some[0] | some[1] | some[2] | some[3];
    bits = view.value_nbytes == sizeof bits ? bits : (uint32_t)(bits | bits >> 32);
    if (!bits)
        return (struct narrowing){.value_nbytes = (uint16_t)view.value_nbytes};
    struct narrowing narrowing = {(uint16_t)__builtin_ctzll(bits),
                                  .value_nbytes = (uint16_t)view.value_nbytes};
    bits >>= narrowing.shift_nbits;
    narrowing.is_int16 =
        view.has_doubles && bits <= UINT32_MAX && are_int16(view.values, ROUND_UP(nrows, GROUP));
    narrowing.nbytes = bits <= UINT16_MAX || narrowing.is_int16 ? 2 : bits <= UINT32_MAX ? 4 : 8;
    return narrowing;
}

/* One of the two shifts is 0. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define DEFINE_COPY(name, to_type, from_type)                                                    \
    static void name(to_type *restrict to, const from_type *restrict from, size_t count,         \
                     unsigned down_nbits, unsigned up_nbits)                                     \
    {                                                                                            \
        for (size_t first = 0; first < count; first += GROUP)                                    \
            for (size_t i = 0; i < GROUP; i++)                                                   \
                to[first + i] = (to_type)((to_type)(from[first + i] >> down_nbits) << up_nbits); \
    }

DEFINE_COPY(copy_64_to_32, uint32_t, uint64_t)
DEFINE_COPY(copy_64_to_16, uint16_t, uint64_t)
DEFINE_COPY(copy_32_to_16, uint16_t, uint32_t)
DEFINE_COPY(copy_32_to_64, uint64_t, uint32_t)
DEFINE_COPY(copy_16_to_64, uint64_t, uint16_t)
DEFINE_COPY(copy_16_to_32, uint32_t, uint16_t)
/* NOLINTEND(bugprone-macro-parentheses) */

static void copy_doubles_to_int16(int16_t *restrict to, const double *restrict from, size_t count)
{
    for (size_t first = 0; first < count; first += GROUP)
        for (size_t i = 0; i < GROUP; i++)
            to[first + i] = (int16_t)from[first + i];
}

static void copy_int16_to_doubles(double *restrict to, const int16_t *restrict from, size_t count)
{
    for (size_t first = 0; first < count; first += GROUP)
        for (size_t i = 0; i < GROUP; i++)
            to[first + i] = from[first + i];
}

static void narrow(void *out, struct column_view view, size_t count, struct narrowing narrowing)
{
    const void *values = view.values;
    if (narrowing.is_int16)
        copy_doubles_to_int16(out, values, count);
    else if (narrowing.nbytes == view.value_nbytes)
        memcpy(out, values, count * narrowing.nbytes);
    else if (narrowing.nbytes == 4)
        copy_64_to_32(out, values, count, narrowing.shift_nbits, 0);
    else if (narrowing.nbytes && view.value_nbytes == 8)
        copy_64_to_16(out, values, count, narrowing.shift_nbits, 0);
    else if (narrowing.nbytes)
        copy_32_to_16(out, values, count, narrowing.shift_nbits, 0);
}

static void widen(struct column_view view, const void *in, size_t count, struct narrowing narrowing)
{
    void *values = view.values;
    if (!narrowing.nbytes)
        memset(values, 0, count * view.value_nbytes);
    else if (narrowing.is_int16)
        copy_int16_to_doubles(values, in, count);
    else if (narrowing.nbytes == view.value_nbytes)
        memcpy(values, in, count * narrowing.nbytes);
    else if (narrowing.nbytes == 4)
        copy_32_to_64(values, in, count, 0, narrowing.shift_nbits);
    else if (view.value_nbytes == 8)
        copy_16_to_64(values, in, count, 0, narrowing.shift_nbits);
    else
        copy_16_to_32(values, in, count, 0, narrowing.shift_nbits);
}

static bool may_store(const struct parser *parser, const struct kept_block *block)
{
    const struct plan *plan = parser->setup->plan;
    struct chunk *chunk = parser->builder.chunk;
    for (size_t i = 0; i < plan->ncolumns; i++)
        if (!can_be_kept(&plan->columns[i]))
            return false;
    return !kept_block_needs_text(block) && !chunk->faults.nbytes && !chunk->warnings.nbytes &&
           !chunk->field_warnings.nbytes &&
           BUFFER_COUNT(&chunk->row_offsets, uint64_t) == chunk->nrows &&
           buffer_reserve(&chunk->row_offsets, GROUP * sizeof(uint64_t));
}

void kept_columns_store(struct parser *parser, struct kept_block *block)
{
    const struct builder *builder = &parser->builder;
    size_t nviews = parser->setup->plan->ncolumns + 1, nrows = builder->chunk->nrows;
    size_t count = ROUND_UP(nrows, GROUP), narrowings_nbytes = nviews * sizeof(struct narrowing);
    struct narrowing *narrowings =
        may_store(parser, block) ? parser_room(parser, narrowings_nbytes) : NULL;
    if (!narrowings)
        return;
    size_t nbytes = sizeof(struct head) + narrowings_nbytes;
    for (size_t i = 0; i < nviews; i++) {
        narrowings[i] = find_narrowing(view_of(builder, i), nrows);
        nbytes += nulls_nbytes(view_of(builder, i), nrows) + count * narrowings[i].nbytes;
    }
    char *at = nbytes <= block->text_nbytes ? kept_block_make_room(block, nbytes) : NULL;
    if (!at)
        return;
    at = mempcpy(at, &(struct head){(uint32_t)nrows, builder->chunk->nlines}, sizeof(struct head));
    at = mempcpy(at, narrowings, narrowings_nbytes);
    for (size_t i = 0; i < nviews; i++) {
        struct column_view view = view_of(builder, i);
        if (view.nulls)
            at = mempcpy(at, view.nulls, nulls_nbytes(view, nrows));
        narrow(at, view, count, narrowings[i]);
        at += count * narrowings[i].nbytes;
    }
    block->has_columns = true;
}

enum ctr_status kept_columns_load(struct parser *parser, const struct kept_block *block,
                                  struct ctr_error *error)
{
    const struct head *head = (const void *)block->bytes;
    const struct narrowing *narrowings = (const void *)(head + 1);
    struct chunk *chunk = parser->builder.chunk;
    size_t nviews = parser->setup->plan->ncolumns + 1, count = ROUND_UP(head->nrows, GROUP);
    TRY(parser_begin(parser, head->nrows, error));
    if (!buffer_reserve(&chunk->row_offsets, count * sizeof(uint64_t)))
        return FAIL_NO_MEMORY(error);
    const char *at = (const char *)(narrowings + nviews);
    for (size_t i = 0; i < nviews; i++) {
        struct column_view view = view_of(&parser->builder, i);
        assert(view.value_nbytes == narrowings[i].value_nbytes);
        if (view.nulls)
            memcpy(view.nulls, at, nulls_nbytes(view, head->nrows));
        at += nulls_nbytes(view, head->nrows);
        widen(view, at, count, narrowings[i]);
        at += count * narrowings[i].nbytes;
    }
    chunk->row_offsets.nbytes = head->nrows * sizeof(uint64_t);
    chunk->nrows = head->nrows;
    chunk->nlines = head->nlines;
    return CTR_OK;
}
