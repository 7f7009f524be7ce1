/* One row of an LSTM's cells, forward and backward, around the products that feed them. */
#pragma once

#include "kernels/simd/isa.h"

#include <stddef.h>

/* gates is [4][units], in the order i, f, g, o; everything else is [units]. */
struct lstm_train_kernels {
    /* Replaces the gates' sums by their activations, which `backward` needs. */
    void (*forward)(float *h, float *cell, float *gates, const float *cell_before, size_t units);

    /* Replaces the activations by the gradient of the sums, and d_cell by the gradient of cell_before. */
    void (*backward)(float *gates, float *d_cell, const float *d_h, const float *cell, const float *cell_before,
                     size_t units);
};

ISA_DISPATCH(lstm_train_kernels)
