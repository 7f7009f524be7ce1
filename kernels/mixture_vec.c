#include "kernels/mixture.h"
#include "kernels/simd/vec.h"

#include <math.h>

#define LOG_SQRT_2_PI 0.918938533F

/* Returns one component's log-density, less the constant, and replaces its parameters by the gradient of minus that. */
static float log_density(float *mean, float *logstd, const float *target, const struct mixture *m)
{
    vec sum = vec_splat(0);
    for (size_t i = 0; i < m->size; i += VEC_LANES) {
        size_t n = m->size - i;
        vec raw = vec_load_upto(logstd + i, n), clamped = vec_clamp(raw, m->logstd_min, m->logstd_max);
        vec precision = vec_exp(-clamped);
        vec error = (vec_load_upto(mean + i, n) - vec_load_upto(target + i, n)) * precision;
        sum += vec_fma(error * 0.5F, error, clamped);
        vec_store_upto(mean + i, error * precision, n);
        vec_store_upto(logstd + i, vec_select(raw == clamped, 1.0F - error * error, vec_splat(0)), n);
    }
    return -vec_sum(sum);
}

/* In place; returns the log of the sum. Odds under e^-30 become zero, so that no gradient is denormal. */
static float softmax(float *x, size_t n)
{
    float top = x[0], sum = 0;
    for (size_t i = 1; i < n; i++)
        top = x[i] > top ? x[i] : top;
    for (size_t i = 0; i < n; i++) {
        x[i] = x[i] - top < -30 ? 0 : expf(x[i] - top);
        sum += x[i];
    }
    for (size_t i = 0; i < n; i++)
        x[i] /= sum;
    return top + logf(sum);
}

static void multiply(float *x, size_t n, float factor)
{
    for (size_t i = 0; i < n; i += VEC_LANES)
        vec_store_upto(x + i, vec_load_upto(x + i, n - i) * factor, n - i);
}

static float nll(float *row, const float *target, const struct mixture *m, float scale)
{
    float *means = row + m->components, *logstds = means + m->components * m->size, *posterior = m->scratch;
    for (size_t k = 0; k < m->components; k++)
        posterior[k] = row[k] + log_density(means + k * m->size, logstds + k * m->size, target, m);
    float loss = softmax(row, m->components) - softmax(posterior, m->components) + LOG_SQRT_2_PI * (float)m->size;
    for (size_t k = 0; k < m->components; k++) {
        row[k] = scale * (row[k] - posterior[k]);
        multiply(means + k * m->size, m->size, scale * posterior[k]);
        multiply(logstds + k * m->size, m->size, scale * posterior[k]);
    }
    return loss;
}

const struct mixture_kernels ISA_BUILD(mixture_kernels) = {nll};
