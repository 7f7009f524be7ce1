#include "kernels/lstm_train.h"
#include "kernels/simd/vec.h"

/* A pass for each function keeps the chains of dependent operations short enough to overlap. */
INLINE void activate(float *x, size_t count, vec (*function)(vec))
{
    size_t i = 0;
    for (; i + VEC_LANES <= count; i += VEC_LANES)
        vec_store(x + i, function(vec_load(x + i)));
    if (i < count)
        vec_store_upto(x + i, function(vec_load_upto(x + i, count - i)), count - i);
}

INLINE void forward_vec(float *h, float *cell, const float *gates, const float *cell_before, size_t units, size_t n)
{
    vec input = vec_load_upto(gates, n), forget = vec_load_upto(gates + units, n);
    vec candidate = vec_load_upto(gates + 2 * units, n), output = vec_load_upto(gates + 3 * units, n);
    vec c = vec_fma(forget, vec_load_upto(cell_before, n), input * candidate);
    vec_store_upto(cell, c, n);
    vec_store_upto(h, output * vec_tanh(c), n);
}

static void forward(float *h, float *cell, float *gates, const float *cell_before, size_t units)
{
    activate(gates, 2 * units, vec_sigmoid);
    activate(gates + 2 * units, units, vec_tanh);
    activate(gates + 3 * units, units, vec_sigmoid);
    size_t u = 0;
    for (; u + VEC_LANES <= units; u += VEC_LANES)
        forward_vec(h + u, cell + u, gates + u, cell_before + u, units, VEC_LANES);
    if (u < units)
        forward_vec(h + u, cell + u, gates + u, cell_before + u, units, units - u);
}

/* Rounds anything under 2^-75 to zero. Closed gates would otherwise feed the products denormals, which are slow. */
INLINE vec flush(vec x)
{
    return (x + 0x1p-50F) - 0x1p-50F;
}

INLINE void backward_vec(float *gates, float *d_cell, const float *d_h, const float *cell, const float *cell_before,
                         size_t units, size_t n)
{
    vec input = vec_load_upto(gates, n), forget = vec_load_upto(gates + units, n);
    vec candidate = vec_load_upto(gates + 2 * units, n), output = vec_load_upto(gates + 3 * units, n);
    vec squashed = vec_tanh(vec_load_upto(cell, n)), d_squashed = vec_load_upto(d_h, n) * output;
    vec d_c = vec_fma(d_squashed, 1.0F - squashed * squashed, vec_load_upto(d_cell, n));
    vec d_candidate = d_c * input, d_before = flush(d_c * forget);
    vec_store_upto(gates, flush(d_candidate * candidate * (1.0F - input)), n);
    vec_store_upto(gates + units, flush(d_before * vec_load_upto(cell_before, n) * (1.0F - forget)), n);
    vec_store_upto(gates + 2 * units, flush(d_candidate * (1.0F - candidate * candidate)), n);
    vec_store_upto(gates + 3 * units, flush(d_squashed * squashed * (1.0F - output)), n);
    vec_store_upto(d_cell, d_before, n);
}

static void backward(float *gates, float *d_cell, const float *d_h, const float *cell, const float *cell_before,
                     size_t units)
{
    size_t u = 0;
    for (; u + VEC_LANES <= units; u += VEC_LANES)
        backward_vec(gates + u, d_cell + u, d_h + u, cell + u, cell_before + u, units, VEC_LANES);
    if (u < units)
        backward_vec(gates + u, d_cell + u, d_h + u, cell + u, cell_before + u, units, units - u);
}

const struct lstm_train_kernels ISA_BUILD(lstm_train_kernels) = {forward, backward};
