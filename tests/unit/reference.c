#include "tests/unit/reference.h"

#include "kernels/base/arena.h"

#include <math.h>
#include <string.h>

double reference_linear(struct layer layer, size_t row, const double *x, size_t n)
{
    double sum = layer.bias[row];
    for (size_t i = 0; i < n; i++)
        sum += layer.weight[row * n + i] * x[i];
    return sum;
}

/* in [channels][side][side] */
static void convolve_relu(double *out, struct layer layer, const double *in, size_t channels, size_t outputs,
                          size_t side)
{
    double patch[16 * 4 * VAE_MAX_CHANNELS];
    size_t half = side / 2;
    for (size_t place = 0; place < half * half; place++) {
        for (size_t i = 0; i < 16 * channels; i++) {
            size_t y = 2 * (place / half) + i / 4 % 4 - 1, x = 2 * (place % half) + i % 4 - 1;
            patch[i] = y < side && x < side ? in[(i / 16 * side + y) * side + x] : 0;
        }
        for (size_t o = 0; o < outputs; o++)
            out[o * half * half + place] = fmax(0, reference_linear(layer, o, patch, 16 * channels));
    }
}

void reference_encode(double *out, const struct vae *v, const uint8_t *frame)
{
    struct arena arena = {0};
    double *map = arena_take(&arena, double, FRAME_BYTES);
    for (size_t i = 0; i < FRAME_BYTES; i++) {
        uint8_t pixel = frame[i % FRAME_PIXELS * 3 + i / FRAME_PIXELS];
        map[i] = pixel / 255.0 - (v->background ? v->background[i] : 0);
    }
    for (size_t layer = 0; layer < VAE_LAYERS; layer++) {
        double *next = arena_take(&arena, double, (FRAME_PIXELS * v->channels));
        convolve_relu(next, v->enc[layer], map, vae_channels(v, layer), vae_channels(v, layer + 1),
                      FRAME_SIDE >> layer);
        map = next;
    }
    for (size_t i = 0; i < 2 * v->z; i++) {
        out[i] = reference_linear(v->to_latent, i, map, 16 * vae_channels(v, VAE_LAYERS));
        out[i] = i < v->z ? out[i] : fmin(fmax(out[i], -6), 2);
    }
    arena_free(&arena);
}

double reference_sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}

void reference_step(double *h, double *c, const struct mdnrnn *m, const double *z, const float *action)
{
    double x[MAX_Z + MAX_ACTIONS], before[MAX_HIDDEN];
    memcpy(x, z, m->z * sizeof(double));
    memcpy(before, h, m->hidden * sizeof(double));
    for (size_t a = 0; a < m->actions.size; a++)
        x[m->z + a] = m->actions.low ? action[a] : (float)(lrintf(*action) == (long)a);
    for (size_t u = 0; u < m->hidden; u++) {
        double gate[4];
        for (size_t g = 0; g < 4; g++)
            gate[g] = reference_linear(m->input, g * m->hidden + u, x, m->z + m->actions.size) +
                      reference_linear(m->recurrent, g * m->hidden + u, before, m->hidden);
        c[u] = reference_sigmoid(gate[1]) * c[u] + reference_sigmoid(gate[0]) * tanh(gate[2]);
        h[u] = reference_sigmoid(gate[3]) * tanh(c[u]);
    }
}

double reference_mixture_nll(const double *row, const double *target, size_t components, size_t size)
{
    const double *mean = row + components, *logstd = mean + components * size;
    double likelihood = 0, odds = 0;
    for (size_t k = 0; k < components; k++) {
        double density = 1;
        for (size_t i = 0; i < size; i++) {
            double deviation = exp(fmin(2, fmax(-7, logstd[k * size + i])));
            double error = (target[i] - mean[k * size + i]) / deviation;
            density *= exp(-error * error / 2) / (deviation * sqrt(2 * M_PI));
        }
        likelihood += exp(row[k]) * density;
        odds += exp(row[k]);
    }
    return -log(likelihood / odds);
}

void reference_act(float *action, double *logits, const struct controller *c, const float *params, const double *z,
                   const double *h)
{
    const struct mdnrnn *m = c->rnn;
    const struct features *f = &c->features;
    double x[MAX_Z + MAX_HIDDEN];
    size_t n = 0, best = 0;
    for (size_t i = 0; c->inputs != INPUTS_H && i < m->z; i++)
        x[n++] = (z[i] - f->z_mean[i]) / fmax(f->z_std[i], 0.001);
    for (size_t i = 0; c->inputs != INPUTS_Z && i < m->hidden; i++)
        x[n++] = (h[i] - f->h_mean[i]) / fmax(f->h_std[i], 0.001);
    struct layer layer = {(float *)params, (float *)params + m->actions.size * n};
    for (size_t a = 0; a < m->actions.size; a++) {
        logits[a] = reference_linear(layer, a, x, n);
        best = logits[a] > logits[best] ? a : best;
        if (m->actions.low)
            action[a] =
                (float)(m->actions.low[a] + (m->actions.high[a] - m->actions.low[a]) * (1 + tanh(logits[a])) / 2);
    }
    if (!m->actions.low)
        *action = (float)best;
}
