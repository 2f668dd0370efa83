/* A histogram of doubles in bounded memory, for quantiles.
 *
 * Each distinct value has a cell of its own, until there are too many. Then values that differ only
 * in their lowest bits share one, and the histogram drops as few bits as will do. That number
 * depends only on the set of values. So the result is the same in any order, and merging two
 * histograms gives just the one of all their values. */
#ifndef FIT_COUNT_HISTOGRAM_H
#define FIT_COUNT_HISTOGRAM_H

#include "base/error.h"
#include "base/text/number.h"

/* Without its whole fraction, a double has one of 4,096 values. So no more need be dropped. */
enum { MAX_CELLS = 1 << 15, MAX_DROPPED_BITS = 52 };

struct histogram_cell {
    uint64_t least; /* of its values, in a form that sorts as an integer */
    uint64_t count; /* 0 in a free slot */
};

/* Zeroed, it is empty. */
struct histogram {
    struct histogram_cell *cells; /* a hash table; after histogram_sort, `ncells` in rising order */
    size_t ncells;
    unsigned nslot_bits, ndropped_bits;
};

static inline uint64_t histogram_key_of(double number)
{
    return rank_of_float64_bits(bits_of_float64(number + 0.0)); /* which makes 0 of -0 */
}

static inline double histogram_least(const struct histogram_cell *cell)
{
    return float64_of_bits(float64_bits_of_rank(cell->least));
}

/* NaN is left out. */
CTR_MUST_USE enum ctr_status histogram_add(struct histogram *histogram, const double *numbers,
                                           size_t count, struct ctr_error *error);

/* Adds the cells of another, which had dropped so many bits. */
CTR_MUST_USE enum ctr_status histogram_merge(struct histogram *histogram,
                                             const struct histogram_cell *cells, size_t ncells,
                                             unsigned ndropped_bits, struct ctr_error *error);

/* Nothing can be added afterwards. */
void histogram_sort(struct histogram *histogram);
void histogram_free(struct histogram *histogram);

#endif
