/* One policy's measures on one split, overall and by tercile of mass, with their intervals. */
#pragma once

#include "kernels/base/arena.h"
#include "sim/measure/bootstrap.h"
#include "sim/measure/measures.h"

enum { SLICES = 4, MAX_HEADLINES = 2 };

/* "all", then the terciles */
extern const char *const SLICE_NAMES[SLICES];

struct slice {
    double totals[BOX_SUMS];
    double mass_min, mass_max;
    struct estimate measures[BOX_MEASURES];
    double headline[MAX_HEADLINES][1 + RESAMPLES]; /* kept in order, for comparisons between policies */
};

struct scores {
    bool box;
    size_t slices; /* 1 where mass does not vary, and 0 if the policy did not play the split */
    struct slice *slice;
};

/* The measures on which policies are compared. */
static inline size_t scores_headlines(const struct scores *s)
{
    return s->box ? 2 : 1;
}

static inline enum measure scores_headline(const struct scores *s, size_t h)
{
    return !s->box ? MEASURE_RETURN : h ? MEASURE_PER_VISIT : MEASURE_CATCH_RATE;
}

/* sums [episodes][measures_sums]. Policies that played the same episodes, scored with one seed, are paired. */
bool scores_measure(struct scores *s, struct arena *arena, const double *sums, size_t episodes, bool box, uint64_t seed,
                    struct error *err);

/* Headline h of `a` less, or over, that of `b`. */
struct estimate scores_difference(const struct slice *a, const struct slice *b, size_t h);
struct estimate scores_share(const struct slice *a, const struct slice *b, size_t h);
