/* The raw values that conditions, joins and groups compare: see schema/events/raw.h. Each is 64
 * bits whatever its column's type: an integer extended by its sign, or a double. */
#ifndef TRANSFORM_EVENTS_RAW_H
#define TRANSFORM_EVENTS_RAW_H

#include "base/text/text.h"
#include "column/chunk.h"
#include "transform/plan.h"

#define RAW_SIGN_BIT ((uint64_t)1 << 63)

static inline bool raw_is_float(const struct plan_column *column)
{
    return column->final_type == CTR_TYPE_FLOAT32 || column->final_type == CTR_TYPE_FLOAT64;
}

static inline bool raw_is_signed(const struct plan_column *column)
{
    return column->final_type == CTR_TYPE_INT32 || column->final_type == CTR_TYPE_INT64;
}

/* Bits that rise, as an unsigned number, with the value. An integer has its sign bit flipped, so
 * that -1 comes just before 0. */
static inline uint64_t raw_rank(const struct plan_column *column, uint64_t raw)
{
    if (raw_is_float(column))
        return rank_of_float64_bits(raw);
    return raw_is_signed(column) ? raw ^ RAW_SIGN_BIT : raw;
}

/* From the bits that convert_cell gives. False for a NaN or a NaT, which count as absent. */
bool raw_of_bits(const struct plan_column *column, uint64_t bits, uint64_t *raw);

/* Fills in a column's raw values; and, unless it is NULL, a byte for each row that is 1 if it has
 * none. For that, the chunk must have its validity. */
void raw_load(const struct plan_column *column, const struct chunk *chunk, uint32_t index,
              uint64_t *raws, uint8_t *are_absent);

/* The value with that rank, for a message. A hash cannot be undone, so `seen` gives a text. */
struct shown raw_show(const struct plan_column *column, const struct field_profile *seen,
                      uint64_t rank);

#endif
