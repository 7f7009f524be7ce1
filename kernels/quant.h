/* Products of activations in [-1, 1] with weights, both rounded to bytes. The integer sums are exact.
 *
 * Sets with a dot-product instruction use all 8 bits of both. The others go twice as fast as floats only by summing
 * short runs in 16 bits, so there the activations have 7 bits, and each column's scale is chosen so that no run can
 * overflow. */
#pragma once

#include "kernels/simd/isa.h"

#include <stddef.h>
#include <stdint.h>

/* Weights [depth][columns], rounded and rearranged for one instruction set. */
struct quantised {
    void *data; /* [quantised_bytes(depth, columns)], zeroed and aligned to 64 bytes */
    size_t depth, columns;
};

/* Rows of activations and of results are padded to a multiple of this. */
enum { QUANT_PAD = 16 };

struct quant_kernels {
    int levels; /* an activation of 1 rounds to this */

    size_t (*quantised_bytes)(size_t depth, size_t columns);

    /* The value of one integer step for a column of weights [depth]; each is rounded to the nearest multiple. */
    float (*step)(const float *column, size_t depth);

    /* Fills to->data from weights [columns][depth]; the caller has set all three fields. */
    void (*pack)(const struct quantised *to, const float *weights);

    /* Rounds n activations, padding included. */
    void (*round)(uint8_t *to, const float *from, size_t n);

    /* out[r] [columns] = start[r] + a[r] [depth] * b. start[r] may be out[r]. */
    void (*multiply_rows)(float *const *out, const float *const *start, const uint8_t *const *a,
                          const struct quantised *b, size_t rows);
};

ISA_DISPATCH(quant_kernels)
