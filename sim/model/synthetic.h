/* A model of any size with random weights, for benchmarks and tests. */
#pragma once

#include "sim/model/model.h"

/* Adds a plain V, an M, a pool and feature statistics to the bundle, and views them. Of `like`, only the sizes, the
 * actions, `absolute` and has_head are read. */
bool synthetic_model(struct model *model, struct bundle *to, const struct mdnrnn *like, size_t vae_channels,
                     uint64_t seed, struct error *err);
