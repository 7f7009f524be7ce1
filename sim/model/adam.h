/* Adam over one flat block of weights, with PyTorch's default constants. */
#pragma once

#include "kernels/base/bundle.h"
#include "kernels/simd/isa.h"

struct adam {
    size_t size, updates; /* weights; updates made so far */
    float *mean, *square; /* [size], running means of the gradient and of its square */
};

/* A fresh state in `arena`, which the caller checks. */
struct adam adam_take(struct arena *arena, size_t size);

/* The rate for an update counted from 0: 100 updates of warm-up, then a cosine down to 2 % of `peak`. */
double adam_rate(double peak, size_t update, size_t updates);

/* Moves weights [size] against gradient [size], scaled down to a norm of at most max_norm. Returns the norm before
 * that; if it is not finite, nothing has changed. */
double adam_step(struct adam *a, float *weights, const float *gradient, double rate, double max_norm, enum isa isa);

/* GROUP/{mean, square, updates}. Storing copies; loading copies into a state of the same size. */
void adam_store(struct bundle *to, const char *group, const struct adam *a);
bool adam_load(struct adam *a, const struct bundle *from, const char *group, struct error *err);
