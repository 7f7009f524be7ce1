/* Turns every policy's scores into eval.h5's tables. */
#pragma once

#include "kernels/base/records.h"
#include "sim/measure/scores.h"

/* What the name of a split played inside the dream starts with. */
#define DREAM_SPLIT "dream_tau"

struct standings {
    size_t policies, splits;
    const char *const *split_names;
    const struct scores *scores; /* [splits][policies] */
};

/* Adds /summary, /groups and /differences to a bundle that has /policies. */
void summary_store(struct bundle *evaluation, const struct standings *standings);

/* Sets the columns NAME, NAME_low and NAME_high. */
void summary_estimate(struct record r, const char *name, struct estimate e);
