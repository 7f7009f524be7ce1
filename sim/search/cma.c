#include "sim/search/cma.h"

#include "kernels/base/sizes.h"
#include "sim/search/covariance.h"

#include <assert.h>
#include <math.h>
#include <string.h>

/* A fitness with no top or no bottom would otherwise take the candidates out of a float's range. */
static const double SIGMA_MIN = 1e-20, SIGMA_MAX = 1e12;

struct cma {
    struct arena arena;
    struct strategy strategy;
    struct covariance covariance;
    uint64_t seed;
    int64_t generation;
    bool drawn; /* the covariance holds this period's draws */
    double sigma;
    double *mean;                 /* [n] */
    float *path_sigma, *path;     /* [n], both in the factor's coordinates */
    float *rounded_mean;          /* [n] */
    float *candidates;            /* [popsize][n] */
    float *mean_draw, *mean_step; /* [n], the weighted means of a generation */
    struct share *shares;         /* [2 pairs], zero for a mirror that an odd population lacks */
    struct ranked *order;         /* [popsize] */
};

double cma_bytes(size_t n, size_t popsize)
{
    struct strategy s = strategy_for(n, popsize, n > CMA_MAX_FULL);
    return covariance_bytes(&s) + (double)n * (double)(popsize + 7) * sizeof(float);
}

static void round_mean(struct cma *c)
{
    for (size_t i = 0; i < c->strategy.n; i++)
        c->rounded_mean[i] = (float)c->mean[i];
}

struct cma *cma_new(const struct cma_settings *settings, struct error *err)
{
    size_t n = settings->n, popsize = settings->popsize;
    assert(n > 0 && popsize >= 4 && settings->sigma0 > 0);
    struct cma *c = arena_new(struct cma, err);
    if (!c)
        return NULL;
    c->strategy = strategy_for(n, popsize, n > CMA_MAX_FULL);
    c->covariance = covariance_take(&c->arena, &c->strategy);
    c->seed = settings->seed;
    c->sigma = fmin(fmax(settings->sigma0, SIGMA_MIN), SIGMA_MAX);
    c->mean = arena_take(&c->arena, double, n);
    float **vectors[] = {&c->path_sigma, &c->path, &c->rounded_mean, &c->mean_draw, &c->mean_step};
    for (size_t i = 0; i < COUNT_OF(vectors); i++)
        *vectors[i] = arena_take(&c->arena, float, n);
    c->candidates = arena_take(&c->arena, float, (popsize * n));
    c->shares = arena_take(&c->arena, struct share, size_round_up(popsize, 2));
    c->order = arena_take(&c->arena, struct ranked, popsize);
    if (!arena_check(&c->arena, err)) {
        cma_free(c);
        return NULL;
    }
    covariance_reset(&c->covariance);
    for (size_t i = 0; settings->start && i < n; i++)
        c->mean[i] = settings->start[i];
    round_mean(c);
    return c;
}

void cma_free(struct cma *c)
{
    if (c)
        arena_free(&c->arena);
}

static size_t age(const struct cma *c)
{
    return (size_t)c->generation % c->strategy.period;
}

const float *cma_ask(struct cma *c)
{
    size_t n = c->strategy.n;
    if (!c->drawn)
        covariance_draw(&c->covariance, c->seed, (size_t)c->generation - age(c));
    c->drawn = true;
    for (size_t k = 0; k < c->strategy.popsize; k++) {
        const float *step = c->covariance.steps + (age(c) * c->covariance.pairs + k / 2) * n;
        float *x = c->candidates + k * n, scale = (float)(k % 2 ? -c->sigma : c->sigma);
        for (size_t i = 0; i < n; i++)
            x[i] = c->rounded_mean[i] + scale * step[i];
    }
    return c->candidates;
}

static double squared_length(const float *x, size_t n)
{
    double sum = 0;
    for (size_t i = 0; i < n; i++)
        sum += (double)x[i] * x[i];
    return sum;
}

/* Moves the mean, and returns what gives mean_draw unit variance under random selection. Pairs partly cancel, so that
 * is not the tutorial's sqrt(mu_eff). */
static double move_mean(struct cma *c)
{
    const struct covariance *cov = &c->covariance;
    size_t n = cov->n;
    double variance = 0;
    memset(c->mean_draw, 0, n * sizeof(float));
    memset(c->mean_step, 0, n * sizeof(float));
    for (size_t pair = 0; pair < cov->pairs; pair++) {
        size_t at = (age(c) * cov->pairs + pair) * n;
        float w = (float)(c->shares[2 * pair].positive - c->shares[2 * pair + 1].positive);
        variance += (double)w * w;
        for (size_t i = 0; w != 0 && i < n; i++) {
            c->mean_draw[i] += w * cov->draws[at + i];
            c->mean_step[i] += w * cov->steps[at + i];
        }
    }
    for (size_t i = 0; i < n; i++)
        c->mean[i] += c->sigma * c->mean_step[i];
    round_mean(c);
    return variance > 0 ? 1 / sqrt(variance) : 0;
}

static void extend_path(float *path, const struct cma *c, double rate, double gain)
{
    float keep = (float)(1 - rate), scale = (float)(sqrt(rate * (2 - rate)) * gain);
    for (size_t i = 0; i < c->strategy.n; i++)
        path[i] = keep * path[i] + scale * c->mean_draw[i];
}

/* Both candidates of a pair have the same outer product, so they share one row. */
static void weigh_rows(struct cma *c, bool stalled)
{
    const struct strategy *s = &c->strategy;
    struct covariance *cov = &c->covariance;
    size_t n = s->n;
    covariance_fade(cov, fmax(0, 1 - s->c_1 * (1 - stalled * s->c_c * (2 - s->c_c)) - s->c_mu * s->weight_sum));
    for (size_t pair = 0; pair < cov->pairs; pair++) {
        size_t row = age(c) * cov->pairs + pair;
        struct share a = c->shares[2 * pair], b = c->shares[2 * pair + 1];
        double length = squared_length(cov->draws + row * n, n), shrink = length > 0 ? (double)n / length : 0;
        cov->weights[row] = s->c_mu * (a.positive + b.positive + (a.negative + b.negative) * shrink);
    }
    cov->weights[cov->period * cov->pairs + age(c)] = s->c_1;
    memcpy(cov->paths + age(c) * n, c->path, n * sizeof(float));
}

static void adapt(struct cma *c)
{
    const struct strategy *s = &c->strategy;
    double n = (double)s->n, gain = move_mean(c);
    extend_path(c->path_sigma, c, s->c_sigma, gain);
    double expected = sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n * n));
    double length = sqrt(squared_length(c->path_sigma, s->n)) / expected;
    bool stalled = length >= (1.4 + 2 / (n + 1)) * sqrt(1 - pow(1 - s->c_sigma, 2 * (double)(c->generation + 1)));
    extend_path(c->path, c, s->c_c, stalled ? 0 : gain);
    weigh_rows(c, stalled);
    c->sigma *= exp(fmin(1, s->c_sigma / s->d_sigma * (length - 1)));
}

size_t cma_tell(struct cma *c, const double *fitness)
{
    assert(c->drawn);
    if (strategy_rank(c->shares, c->order, &c->strategy, fitness))
        adapt(c);
    c->generation++;
    if (age(c) == 0) {
        c->sigma *= covariance_refactor(&c->covariance, c->path);
        c->drawn = false;
    }
    c->sigma = fmin(fmax(c->sigma, SIGMA_MIN), SIGMA_MAX);
    size_t nans = 0;
    for (size_t k = 0; k < c->strategy.popsize; k++)
        nans += isnan(fitness[k]) != 0;
    return nans;
}

const float *cma_mean(const struct cma *c)
{
    return c->rounded_mean;
}

double cma_sigma(const struct cma *c)
{
    return c->sigma;
}

size_t cma_generation(const struct cma *c)
{
    return (size_t)c->generation;
}

size_t cma_period(const struct cma *c)
{
    return c->strategy.period;
}

/* The draws are not part of the state: they follow from the seed. */
enum { STATE_SIGMA = 1, STATE_DECAY, STATE_FACTOR, STATE_WEIGHTS = 8, STATE_COUNT };
struct state {
    struct tensor tensors[STATE_COUNT];
};

static struct tensor part(const char *name, enum dtype dtype, struct shape shape, const void *data, const char *about)
{
    return (struct tensor){.name = name, .about = about, .dtype = dtype, .shape = shape, .data = (void *)data};
}

static struct state state_of(const struct cma *c)
{
    const struct covariance *cov = &c->covariance;
    return (struct state){{
        part("search/generation", DTYPE_I64, SCALAR, &c->generation, "generations finished"),
        part("search/sigma", DTYPE_F64, SCALAR, &c->sigma, "the step size"),
        part("search/decay", DTYPE_F64, SCALAR, &cov->decay, "the factor's weight in the next refactorisation"),
        part("search/factor", DTYPE_F32, SHAPE(covariance_packed_size(cov)), NULL,
             "the covariance's Cholesky factor: its lower triangle row by row, or its diagonal"),
        part("search/mean", DTYPE_F64, SHAPE(cov->n), c->mean, "the mean of the candidates"),
        part("search/path_sigma", DTYPE_F32, SHAPE(cov->n), c->path_sigma, "the step size's evolution path"),
        part("search/path", DTYPE_F32, SHAPE(cov->n), c->path,
             "the covariance's evolution path, in the factor's coordinates"),
        part("search/paths", DTYPE_F32, SHAPE(cov->period, cov->n), cov->paths,
             "that path after each generation since the last refactorisation"),
        part("search/weights", DTYPE_F64, SHAPE(covariance_rows(cov)), cov->weights,
             "the weight of each draw, then of each path, in the next refactorisation"),
    }};
}

void cma_store(struct bundle *to, const struct cma *c)
{
    struct state state = state_of(c);
    for (size_t i = 0; i < STATE_COUNT; i++) {
        const struct tensor *t = &state.tensors[i];
        void *copy = bundle_add(to, t->name, t->dtype, t->shape, t->data, t->about);
        if (copy && i == STATE_FACTOR)
            covariance_pack(copy, &c->covariance);
    }
}

static bool plausible(const struct tensor *t, size_t which, size_t weights_of_draws)
{
    for (size_t i = 0, count = shape_count(t->shape); i < count; i++) {
        double x = tensor_number(t, i);
        bool signed_value = which > STATE_DECAY && (which != STATE_WEIGHTS || i < weights_of_draws);
        if (!isfinite(x) || (x < 0 && !signed_value) || (which == STATE_SIGMA && (x < SIGMA_MIN || x > SIGMA_MAX)))
            return false;
    }
    return true;
}

bool cma_load(struct cma *c, const struct bundle *from, struct error *err)
{
    struct state state = state_of(c);
    const struct tensor *stored[STATE_COUNT];
    for (size_t i = 0; i < STATE_COUNT; i++) {
        const struct tensor *t = &state.tensors[i];
        stored[i] = bundle_need(from, t->name, t->dtype, t->shape, err);
        if (!stored[i])
            return false;
        if (!plausible(stored[i], i, c->covariance.period * c->covariance.pairs))
            return error_input(err, "/%s holds a value that no search reaches; start again in a new folder", t->name);
    }
    for (size_t i = 0; i < STATE_COUNT; i++) {
        const struct tensor *t = &state.tensors[i];
        if (i == STATE_FACTOR)
            covariance_unpack(&c->covariance, stored[i]->data);
        else
            memcpy(t->data, stored[i]->data, shape_count(t->shape) * dtype_size(t->dtype));
    }
    round_mean(c);
    c->drawn = false;
    return true;
}
