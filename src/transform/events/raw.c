/* Widening raw values to 64 bits, and showing one. */
#include "transform/events/raw.h"

#include <math.h>
#include <stdio.h>

#include "base/text/number_format.h"

/* Adding 0 turns -0.0 into 0.0. */
static ALWAYS_INLINE uint64_t widen(enum ctr_type type, const char *at)
{
    float single;
    switch (type) {
    case CTR_TYPE_FLOAT32:
        memcpy(&single, at, sizeof single);
        return bits_of_float64((double)single + 0.0);
    case CTR_TYPE_FLOAT64:
        return bits_of_float64(float64_of_bits(load_u64(at)) + 0.0);
    case CTR_TYPE_INT32:
        return (uint64_t)(int64_t)(int32_t)load_u32(at);
    case CTR_TYPE_UINT32:
        return load_u32(at);
    default:
        return load_u64(at);
    }
}

static bool stands_for_none(const struct plan_column *column, uint64_t raw)
{
    return raw_is_float(column) ? isnan(float64_of_bits(raw))
                                : column->reading == READ_TIME && raw == (uint64_t)CTR_TIME_ABSENT;
}

bool raw_of_bits(const struct plan_column *column, uint64_t bits, uint64_t *raw)
{
    *raw = widen(column->final_type, (const char *)&bits);
    return !stands_for_none(column, *raw);
}

void raw_load(const struct plan_column *column, const struct chunk *chunk, uint32_t index,
              uint64_t *raws, uint8_t *are_absent)
{
    const char *values = chunk->arrays[index].values;
    enum ctr_type type = column->final_type;
    size_t nrows = chunk->nrows, width = type_nbytes(type);
    if (type == CTR_TYPE_INT64 || type == CTR_TYPE_UINT64)
        memcpy(raws, values, nrows * sizeof *raws);
    else if (type == CTR_TYPE_FLOAT32)
        for (size_t row = 0; row < nrows; row++)
            raws[row] = widen(CTR_TYPE_FLOAT32, values + row * sizeof(float));
    else
        for (size_t row = 0; row < nrows; row++)
            raws[row] = widen(type, values + row * width);
    if (!are_absent)
        return;
    const uint32_t *absent = chunk->absent_rows[index];
    memset(are_absent, 0, nrows);
    for (size_t first = 0; first < nrows; first += 32)
        for (uint32_t word = absent[first / 32]; word; word &= word - 1)
            if (first + (size_t)__builtin_ctz(word) < nrows)
                are_absent[first + (size_t)__builtin_ctz(word)] = 1;
    if (raw_is_float(column))
        for (size_t row = 0; row < nrows; row++)
            are_absent[row] = isnan(float64_of_bits(raws[row])) ? 1 : are_absent[row];
    else if (column->reading == READ_TIME)
        for (size_t row = 0; row < nrows; row++)
            are_absent[row] |= raws[row] == (uint64_t)CTR_TIME_ABSENT;
}

struct shown raw_show(const struct plan_column *column, const struct field_profile *seen,
                      uint64_t rank)
{
    struct shown shown = {0};
    uint64_t raw = raw_is_float(column)    ? float64_bits_of_rank(rank)
                   : raw_is_signed(column) ? rank ^ RAW_SIGN_BIT
                                           : rank;
    if (column->spec->hash && seen && seen->text.value.text[0])
        return seen->text.value;
    if (column->reading == READ_TIME)
        instant_write(shown.text, (int64_t)raw);
    else if (column->final_type == CTR_TYPE_FLOAT32)
        *format_float32(shown.text, (float)float64_of_bits(raw)) = '\0';
    else if (column->final_type == CTR_TYPE_FLOAT64)
        *format_float64(shown.text, float64_of_bits(raw)) = '\0';
    else if (column->spec->is_hex)
        snprintf(shown.text, sizeof shown.text, "%08llx", (unsigned long long)raw);
    else if (raw_is_signed(column))
        snprintf(shown.text, sizeof shown.text, "%lld", (long long)raw);
    else
        snprintf(shown.text, sizeof shown.text, "%llu", (unsigned long long)raw);
    return shown;
}
