#include "sim/measure/scores.h"

#include <string.h>

const char *const SLICE_NAMES[SLICES] = {"all", "light", "medium", "heavy"};

struct workspace {
    const double **rows; /* [episodes], those of one slice */
    double *totals;      /* [1 + RESAMPLES][measures_sums] */
    double *values;      /* [measures_count][1 + RESAMPLES] */
};

/* Slice i holds the masses in [limits[i][0], limits[i][1]). Returns how many slices there are. */
static size_t cut(double limits[SLICES][2], double *masses, const double *sums, size_t episodes)
{
    bool varies = false;
    for (size_t e = 0; e < episodes; e++) {
        masses[e] = sums[e * BOX_SUMS + SUM_MASS];
        varies |= masses[e] != masses[0];
    }
    limits[1][1] = limits[2][0] = statistics_quantile(masses, episodes, 1, 3);
    limits[2][1] = limits[3][0] = statistics_quantile(masses, episodes, 2, 3);
    return varies ? SLICES : 1;
}

static size_t gather(struct slice *slice, const double **rows, const double *sums, size_t episodes, bool box,
                     const double limits[2])
{
    size_t n = 0;
    slice->mass_min = slice->mass_max = NAN;
    for (size_t e = 0; e < episodes; e++) {
        const double *row = sums + e * measures_sums(box);
        double mass = box ? row[SUM_MASS] : NAN;
        if (mass < limits[0] || mass >= limits[1])
            continue;
        rows[n++] = row;
        slice->mass_min = fmin(slice->mass_min, mass);
        slice->mass_max = fmax(slice->mass_max, mass);
    }
    return n;
}

static void estimate(struct slice *slice, const struct scores *s, const struct workspace *w)
{
    size_t width = measures_sums(s->box), count = measures_count(s->box);
    memcpy(slice->totals, w->totals, width * sizeof *w->totals);
    for (size_t r = 0; r <= RESAMPLES; r++) {
        double values[BOX_MEASURES];
        measures_compute(values, w->totals + r * width, s->box);
        for (size_t m = 0; m < count; m++)
            w->values[m * (1 + RESAMPLES) + r] = values[m];
        for (size_t h = 0; h < scores_headlines(s); h++)
            slice->headline[h][r] = values[scores_headline(s, h)];
    }
    for (size_t m = 0; m < count; m++)
        slice->measures[m] = bootstrap_estimate(w->values + m * (1 + RESAMPLES));
}

bool scores_measure(struct scores *s, struct arena *arena, const double *sums, size_t episodes, bool box, uint64_t seed,
                    struct error *err)
{
    struct arena scratch = {0};
    struct workspace w = {arena_take(&scratch, const double *, episodes),
                          arena_take(&scratch, double, (1 + RESAMPLES) * measures_sums(box)),
                          arena_take(&scratch, double, (1 + RESAMPLES) * measures_count(box))};
    double *masses = arena_take(&scratch, double, episodes);
    bool ok = arena_check(&scratch, err);

    double limits[SLICES][2] = {{0, INFINITY}, {0}, {0}, {0, INFINITY}};
    *s = (struct scores){.box = box, .slices = ok && box ? cut(limits, masses, sums, episodes) : 1};
    s->slice = arena_take(arena, struct slice, s->slices);
    ok = ok && arena_check(arena, err);
    for (size_t i = 0; ok && i < s->slices; i++) {
        size_t n = gather(&s->slice[i], w.rows, sums, episodes, box, limits[i]);
        ok = bootstrap_totals(w.totals, w.rows, n, measures_sums(box), rng_keyed(seed, STREAM_BOOTSTRAP, i, 0), err);
        if (ok)
            estimate(&s->slice[i], s, &w);
    }
    arena_free(&scratch);
    return ok;
}

struct estimate scores_difference(const struct slice *a, const struct slice *b, size_t h)
{
    double values[1 + RESAMPLES];
    for (size_t r = 0; r <= RESAMPLES; r++)
        values[r] = a->headline[h][r] - b->headline[h][r];
    return bootstrap_estimate(values);
}

struct estimate scores_share(const struct slice *a, const struct slice *b, size_t h)
{
    double values[1 + RESAMPLES];
    for (size_t r = 0; r <= RESAMPLES; r++)
        values[r] = statistics_ratio(a->headline[h][r], b->headline[h][r]);
    return bootstrap_estimate(values);
}
