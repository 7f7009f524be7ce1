#include "kernels/simd/vec.h"
#include "kernels/step.h"

/* e^(-scale * x), small enough that three of them can be multiplied. */
INLINE vec decay(const float *x, float scale)
{
    return vec_exp2(vec_min(vec_splat(32), vec_max(vec_splat(-32), vec_load(x) * (-scale * VEC_LOG2_E))));
}

/* With sigmoid(x) = 1 / (1 + e^-x) and tanh(x) = (1 - e^-2x) / (1 + e^-2x), each of c and h takes one division. They
 * take a pass each, since short independent chains overlap better than long ones. */
static void lstm_cells(float *h, float *c, size_t stride, const float *gates, size_t rows)
{
    enum { INPUT = 0, FORGET = BLOCK_UNITS, CANDIDATE = 2 * BLOCK_UNITS, OUTPUT = 3 * BLOCK_UNITS };
    for (size_t r = 0; r < rows; r++) {
        UNROLL
        for (size_t u = 0; u < BLOCK_UNITS; u += VEC_LANES) {
            const float *gate = gates + r * BLOCK_GATES + u;
            float *cell = c + r * stride + u;
            vec candidate = decay(gate + CANDIDATE, 2), forget = 1.0F + decay(gate + FORGET, 1);
            vec input = (1.0F + decay(gate + INPUT, 1)) * (1.0F + candidate);
            vec_store(cell, vec_fma(vec_load(cell), input, (1.0F - candidate) * forget) / (input * forget));
        }
    }
    for (size_t r = 0; r < rows; r++) {
        UNROLL
        for (size_t u = 0; u < BLOCK_UNITS; u += VEC_LANES) {
            vec cell = decay(c + r * stride + u, 2), output = decay(gates + r * BLOCK_GATES + OUTPUT + u, 1);
            vec_store(h + r * stride + u, (1.0F - cell) / ((1.0F + cell) * (1.0F + output)));
        }
    }
}

enum { DOT_OUTPUTS = 3, BLOCK_VECS = BLOCK_UNITS / VEC_LANES };

INLINE void add_products(vec sum[DOT_OUTPUTS][BLOCK_VECS], const float *w, size_t stride, const float *x, size_t size,
                         int outputs)
{
    for (size_t k = 0; k < size; k += BLOCK_UNITS) {
        UNROLL
        for (size_t v = 0; v < BLOCK_VECS; v++) {
            UNROLL
            for (int i = 0; i < outputs; i++)
                sum[i][v] =
                    vec_fma(vec_load(w + i * stride + k + v * VEC_LANES), vec_load(x + k + v * VEC_LANES), sum[i][v]);
        }
    }
}

INLINE void some_dots(float *out, const float *w, const float *a, size_t a_size, const float *b, size_t b_size,
                      int outputs)
{
    vec sum[DOT_OUTPUTS][BLOCK_VECS] = {0};
    add_products(sum, w, a_size + b_size, a, a_size, outputs);
    add_products(sum, w + a_size, a_size + b_size, b, b_size, outputs);
    UNROLL
    for (int i = 0; i < outputs; i++) {
        UNROLL
        for (size_t v = 1; v < BLOCK_VECS; v++)
            sum[i][0] += sum[i][v];
        out[i] = vec_sum(sum[i][0]);
    }
}

static void dots(float *out, const float *w, size_t n, const float *a, size_t a_size, const float *b, size_t b_size)
{
    size_t i = 0;
    for (; n - i >= DOT_OUTPUTS; i += DOT_OUTPUTS)
        some_dots(out + i, w + i * (a_size + b_size), a, a_size, b, b_size, DOT_OUTPUTS);
    for (; i < n; i++)
        some_dots(out + i, w + i * (a_size + b_size), a, a_size, b, b_size, 1);
}

static void gaussian(float *z, const float *mean, const float *logstd, const float *noise, size_t n, float low,
                     float high)
{
    for (size_t i = 0; i < n; i += VEC_LANES) {
        size_t left = n - i;
        vec deviation = vec_exp(vec_clamp(vec_load_upto(logstd + i, left), low, high));
        vec centre = vec_load_upto(z + i, left) + vec_load_upto(mean + i, left);
        vec_store_upto(z + i, vec_fma(deviation, vec_load_upto(noise + i, left), centre), left);
    }
}

static void relu_change(float *values, const float *const *before, size_t rows, size_t width)
{
    for (size_t r = 0; r < rows; r++, values += width)
        for (size_t i = 0; i < width; i += VEC_LANES)
            vec_store_upto(values + i,
                           vec_relu(vec_load_upto(values + i, width - i)) - vec_load_upto(before[r] + i, width - i),
                           width - i);
}

const struct step_kernels ISA_BUILD(step_kernels) = {lstm_cells, dots, gaussian, relu_change};
