#include "sim/measure/bootstrap.h"

#include "kernels/base/arena.h"
#include "kernels/base/sizes.h"
#include "kernels/linalg.h"
#include "sim/measure/statistics.h"

#include <math.h>
#include <string.h>

enum { CHUNK = 100 }; /* resamples in one matrix product */

/* How often each of n units is drawn in n draws. Half an output is enough for a draw among so few. */
static void draw_counts(double *counts, size_t n, struct rng *rng)
{
    memset(counts, 0, n * sizeof *counts);
    uint64_t bits = 0;
    for (size_t i = 0; i < n; i++) {
        bits = i % 2 ? bits >> 32 : rng_next(rng);
        counts[(bits & UINT32_MAX) * n >> 32]++;
    }
}

bool bootstrap_totals(double *totals, const double *const *rows, size_t n, size_t width, struct rng rng,
                      struct error *err)
{
    struct arena arena = {0};
    size_t units = size_min(n, BOOTSTRAP_UNITS);
    double *pooled = arena_take(&arena, double, (units * width));
    double *counts = arena_take(&arena, double, (CHUNK * units));
    bool ok = arena_check(&arena, err);

    for (size_t j = 0; j < (1 + RESAMPLES) * width; j++)
        totals[j] = j < width ? 0 : NAN;
    for (size_t i = 0; ok && i < n; i++)
        for (size_t j = 0; j < width; j++) {
            totals[j] += rows[i][j];
            pooled[i % BOOTSTRAP_UNITS * width + j] += rows[i][j];
        }
    for (size_t first = 0; ok && n > 1 && first < RESAMPLES; first += CHUNK) {
        for (size_t r = 0; r < CHUNK; r++)
            draw_counts(counts + r * units, units, &rng);
        linalg_multiply(totals + (1 + first) * width, counts, pooled, CHUNK, units, width);
    }
    arena_free(&arena);
    return ok;
}

struct estimate bootstrap_estimate(double *values)
{
    double *resampled = values + 1;
    size_t n = 0;
    for (size_t r = 0; r < RESAMPLES; r++)
        if (!isnan(resampled[r]))
            resampled[n++] = resampled[r];
    if (n == 0)
        return (struct estimate){values[0], NAN, NAN};
    double low = statistics_quantile(resampled, n, 1, 40);
    return (struct estimate){values[0], low, statistics_quantile(resampled, n, 39, 40)};
}
