/* The arithmetic of an Adam update. */
#pragma once

#include "kernels/simd/isa.h"

#include <stddef.h>

/* With g = scale * gradient, the running means move toward g and g^2, keeping their shares of the old values. Then
 * weight -= rate * mean / (sqrt(square) + epsilon). */
struct descent {
    float scale, keep_mean, keep_square, rate, epsilon;
};

struct descent_kernels {
    double (*sum_squares)(const float *x, size_t n);

    /* All four are [n]. */
    void (*step)(float *weight, float *mean, float *square, const float *gradient, size_t n, struct descent d);
};

ISA_DISPATCH(descent_kernels)
