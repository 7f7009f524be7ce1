/* The percentile bootstrap over whole episodes, for any figure that follows from sums over them. */
#pragma once

#include "kernels/base/error.h"
#include "kernels/random.h"

enum { RESAMPLES = 4000 };

/* More episodes than this are first pooled into as many blocks, which bounds the work. */
enum { BOOTSTRAP_UNITS = 4096 };

/* A figure and its 95 % interval. */
struct estimate {
    double value, low, high;
};

/* totals [1 + RESAMPLES][width]: the sum of rows [n][width], then the sums of its resamples, which are NaN for fewer
 * than two rows. The draws follow from `rng` and n alone, so equal streams give paired resamples. */
bool bootstrap_totals(double *totals, const double *const *rows, size_t n, size_t width, struct rng rng,
                      struct error *err);

/* From a figure's values [1 + RESAMPLES] on those totals, which it reorders. Leaves out resamples that are NaN. */
struct estimate bootstrap_estimate(double *values);
