/* Joining a grid's cells into fewer bins. No cell is split, so all counts stay exact. */
#ifndef STATS_HISTOGRAM_H
#define STATS_HISTOGRAM_H

#include "stats/summary.h"

/* Fills the histogram and the quantiles of a distribution that has its count and range. It uses the
 * cells up. False without memory. */
bool histogram_make(struct bins cells, bool is_whole, struct arena *arena,
                    struct distribution *distribution);

/* The share of the values that are at most `x` lies between these. */
struct share_bounds {
    double least, most;
};
struct share_bounds histogram_share_up_to(const struct distribution *distribution, double x);

#endif
