#include "sim/model/memory.h"

#include "kernels/base/sizes.h"
#include "kernels/gemm.h"
#include "kernels/quant.h"
#include "kernels/step.h"

#include <assert.h>
#include <math.h>
#include <string.h>

/* A linear map of h, packed for the precision in use. */
struct readout {
    struct packed exact;
    struct quantised rounded;
    float *bias;
};

/* The weights of BLOCK_UNITS units. In fp32, h is the tail of x, and `recurrent` is unused. */
struct block {
    struct packed input;
    struct quantised recurrent;
    float *bias; /* [discrete actions, or 1][BLOCK_GATES]: a discrete action's input is a look-up */
};

struct memory {
    struct arena arena;
    const struct mdnrnn *m;
    const struct gemm_kernels *gemm;
    const struct quant_kernels *quant; /* NULL in fp32 */
    const struct step_kernels *kernels;

    size_t n_blocks, x_size;
    struct block *blocks;
    struct readout heads;       /* the logits, then each head that M has */
    struct readout *components; /* the means, then the log-deviations */
    size_t head_column[HEAD_COUNT];

    size_t stride; /* between rows of h, c and rounded_h; padded so that rows fall in different cache sets */
    float *h, *c;
    uint8_t *rounded_h;
    float *x[MEMORY_ROWS]; /* z, a continuous action, and in fp32 h */
    float *gates[MEMORY_ROWS], *head_out[MEMORY_ROWS], *component_out[MEMORY_ROWS];
};

static void take_rows(float **rows, struct arena *arena, size_t width)
{
    size_t stride = size_round_up(width, QUANT_PAD);
    float *all = arena_take(arena, float, (MEMORY_ROWS * stride));
    for (size_t r = 0; all && r < MEMORY_ROWS; r++)
        rows[r] = all + r * stride;
}

/* From weights [columns][hidden]. What rounding takes from each output at the typical h goes into each of the biases
 * [n_biases][columns]. */
static struct quantised pack_rounded(struct memory *mem, float *biases, size_t n_biases, const float *weights,
                                     size_t columns)
{
    size_t depth = mem->m->hidden;
    struct quantised q = {arena_bytes(&mem->arena, mem->quant->quantised_bytes(depth, columns), 1), depth, columns};
    if (!q.data || !biases)
        return q;
    mem->quant->pack(&q, weights);
    for (size_t j = 0; mem->m->typical_h && j < columns; j++, weights += depth) {
        float step = mem->quant->step(weights, depth), lost = 0;
        for (size_t k = 0; k < depth; k++)
            lost += (weights[k] - step * rintf(weights[k] / step)) * mem->m->typical_h[k];
        for (size_t i = 0; i < n_biases; i++)
            biases[i * columns + j] += lost;
    }
    return q;
}

/* `scratch` holds the block's rows of both weight matrices. */
static void pack_block(struct memory *mem, struct block *block, size_t first_unit, float *scratch)
{
    const struct mdnrnn *m = mem->m;
    size_t inputs = m->z + m->actions.size, choices = m->actions.low ? 1 : m->actions.size;
    size_t depth = mem->x_size + (mem->quant ? 0 : m->hidden);
    float *recurrent = scratch + BLOCK_GATES * depth;
    block->bias = arena_take(&mem->arena, float, (choices * BLOCK_GATES));
    memset(scratch, 0, BLOCK_GATES * (mem->x_size + m->hidden) * sizeof(float));
    for (size_t column = 0; block->bias && column < BLOCK_GATES; column++) {
        size_t unit = first_unit + column % BLOCK_UNITS, row = column / BLOCK_UNITS * m->hidden + unit;
        if (unit >= m->hidden)
            continue;
        const float *input = m->input.weight + row * inputs;
        memcpy(scratch + column * depth, input, mem->x_size * sizeof(float));
        memcpy(mem->quant ? recurrent + column * m->hidden : scratch + column * depth + mem->x_size,
               m->recurrent.weight + row * m->hidden, m->hidden * sizeof(float));
        for (size_t a = 0; a < choices; a++)
            block->bias[a * BLOCK_GATES + column] =
                m->input.bias[row] + m->recurrent.bias[row] + (m->actions.low ? 0 : input[m->z + a]);
    }
    block->input = gemm_take_packed(mem->gemm, &mem->arena, (struct matrix){scratch, 1, depth}, depth, BLOCK_GATES);
    if (mem->quant)
        block->recurrent = pack_rounded(mem, block->bias, choices, recurrent, BLOCK_GATES);
}

/* Rows of layers, gathered to become a readout. */
struct gathered {
    struct layer layer;
    size_t count, depth;
};

static void gather(struct gathered *to, struct layer from, size_t first, size_t n)
{
    memcpy(to->layer.weight + to->count * to->depth, from.weight + first * to->depth, n * to->depth * sizeof(float));
    memcpy(to->layer.bias + to->count, from.bias + first, n * sizeof(float));
    to->count += n;
}

/* Empties `rows`. The columns are padded, as partial vectors are slow. */
static struct readout pack_readout(struct memory *mem, struct gathered *rows)
{
    size_t columns = size_round_up(rows->count, QUANT_PAD / 2);
    memset(rows->layer.weight + rows->count * rows->depth, 0, (columns - rows->count) * rows->depth * sizeof(float));
    struct readout r = {.bias = arena_take(&mem->arena, float, size_round_up(columns, QUANT_PAD))};
    if (r.bias)
        memcpy(r.bias, rows->layer.bias, rows->count * sizeof(float));
    if (mem->quant)
        r.rounded = pack_rounded(mem, r.bias, 1, rows->layer.weight, columns);
    else
        r.exact = gemm_take_packed(mem->gemm, &mem->arena, (struct matrix){rows->layer.weight, 1, rows->depth},
                                   rows->depth, columns);
    rows->count = 0;
    return r;
}

static void pack_readouts(struct memory *mem, struct gathered *rows)
{
    const struct mdnrnn *m = mem->m;
    gather(rows, m->mixture, 0, m->components);
    for (enum head h = 0; h < HEAD_MASS; h++) {
        mem->head_column[h] = m->has_head[h] ? rows->count : 0;
        if (m->has_head[h])
            gather(rows, m->head[h], 0, 1);
    }
    mem->heads = pack_readout(mem, rows);
    for (size_t k = 0; k < m->components; k++) {
        gather(rows, m->mixture, m->components + k * m->z, m->z);
        gather(rows, m->mixture, m->components + (m->components + k) * m->z, m->z);
        mem->components[k] = pack_readout(mem, rows);
    }
}

static bool pack_weights(struct memory *mem, struct error *err)
{
    const struct mdnrnn *m = mem->m;
    struct arena scratch = {0};
    size_t most = size_max(m->components + HEAD_COUNT, 2 * m->z) + QUANT_PAD;
    struct gathered rows = {
        {arena_take(&scratch, float, (most * m->hidden)), arena_take(&scratch, float, most)}, 0, m->hidden};
    float *block = arena_take(&scratch, float, (mem->x_size + m->hidden) * BLOCK_GATES);
    bool ok = arena_check(&scratch, err);
    if (ok) {
        for (size_t b = 0; b < mem->n_blocks; b++)
            pack_block(mem, &mem->blocks[b], b * BLOCK_UNITS, block);
        pack_readouts(mem, &rows);
    }
    arena_free(&scratch);
    return ok && arena_check(&mem->arena, err);
}

struct memory *memory_new(const struct mdnrnn *m, enum precision precision, enum isa isa, struct error *err)
{
    struct memory *mem = arena_new(struct memory, err);
    if (!mem)
        return NULL;
    mem->m = m;
    mem->gemm = gemm_kernels(isa);
    mem->quant = precision == PRECISION_INT8 ? quant_kernels(isa) : NULL;
    mem->kernels = step_kernels(isa);
    mem->n_blocks = size_groups(m->hidden, BLOCK_UNITS);
    mem->x_size = m->z + (m->actions.low ? m->actions.size : 0);
    mem->stride = (mem->n_blocks | 1) * BLOCK_UNITS;
    mem->blocks = arena_take(&mem->arena, struct block, mem->n_blocks);
    mem->components = arena_take(&mem->arena, struct readout, m->components);
    mem->h = arena_take(&mem->arena, float, (MEMORY_ROWS * mem->stride));
    mem->c = arena_take(&mem->arena, float, (MEMORY_ROWS * mem->stride));
    mem->rounded_h = arena_take(&mem->arena, uint8_t, (MEMORY_ROWS * mem->stride));
    take_rows(mem->x, &mem->arena, mem->x_size + (mem->quant ? 0 : m->hidden));
    take_rows(mem->gates, &mem->arena, BLOCK_GATES);
    take_rows(mem->head_out, &mem->arena, m->components + HEAD_COUNT);
    take_rows(mem->component_out, &mem->arena, 2 * m->z);
    if (arena_check(&mem->arena, err) && pack_weights(mem, err))
        return mem;
    memory_free(mem);
    return NULL;
}

void memory_free(struct memory *mem)
{
    if (mem)
        arena_free(&mem->arena);
}

static void round_h(struct memory *mem, size_t n)
{
    if (mem->quant)
        mem->quant->round(mem->rounded_h, mem->h, n * mem->stride);
}

void memory_reset(struct memory *mem, size_t n)
{
    assert(n <= MEMORY_ROWS);
    memset(mem->h, 0, n * mem->stride * sizeof(float));
    memset(mem->c, 0, n * mem->stride * sizeof(float));
    round_h(mem, n);
}

void memory_copy(struct memory *mem, size_t to, size_t from)
{
    size_t stride = mem->stride;
    memmove(mem->h + to * stride, mem->h + from * stride, stride * sizeof(float));
    memmove(mem->c + to * stride, mem->c + from * stride, stride * sizeof(float));
    memmove(mem->rounded_h + to * stride, mem->rounded_h + from * stride, stride);
}

void memory_step(struct memory *mem, const float *z, const float *actions, size_t n)
{
    const struct mdnrnn *m = mem->m;
    const uint8_t *rounded[MEMORY_ROWS];
    const float *bias[MEMORY_ROWS];
    for (size_t r = 0; r < n; r++) {
        memcpy(mem->x[r], z + r * m->z, m->z * sizeof(float));
        if (m->actions.low)
            memcpy(mem->x[r] + m->z, actions + r * m->actions.size, m->actions.size * sizeof(float));
        if (!mem->quant)
            memcpy(mem->x[r] + mem->x_size, memory_h(mem, r), m->hidden * sizeof(float));
        rounded[r] = mem->rounded_h + r * mem->stride;
    }
    for (size_t b = 0; b < mem->n_blocks; b++) {
        const struct block *block = &mem->blocks[b];
        for (size_t r = 0; r < n; r++)
            bias[r] = block->bias + (m->actions.low ? 0 : (ptrdiff_t)(actions[r] + 0.5F) * BLOCK_GATES);
        mem->gemm->multiply_rows(mem->gates, bias, (const float *const *)mem->x, &block->input, n);
        if (mem->quant)
            mem->quant->multiply_rows(mem->gates, (const float *const *)mem->gates, rounded, &block->recurrent, n);
        mem->kernels->lstm_cells(mem->h + b * BLOCK_UNITS, mem->c + b * BLOCK_UNITS, mem->stride, mem->gates[0], n);
    }
    round_h(mem, n);
}

const float *memory_h(const struct memory *mem, size_t row)
{
    return mem->h + row * mem->stride;
}

/* Applies the readout to those of the first n rows that have chosen k, or to all if `chosen` is NULL. */
static void read_out(struct memory *mem, float *const *all_out, const struct readout *readout, const size_t *chosen,
                     size_t k, size_t n)
{
    float *out[MEMORY_ROWS];
    const float *bias[MEMORY_ROWS], *h[MEMORY_ROWS];
    const uint8_t *rounded[MEMORY_ROWS];
    size_t rows = 0;
    for (size_t r = 0; r < n; r++) {
        out[rows] = all_out[r];
        bias[rows] = readout->bias;
        h[rows] = memory_h(mem, r);
        rounded[rows] = mem->rounded_h + r * mem->stride;
        rows += !chosen || chosen[r] == k;
    }
    if (rows > 0 && mem->quant)
        mem->quant->multiply_rows(out, bias, rounded, &readout->rounded, rows);
    else if (rows > 0)
        mem->gemm->multiply_rows(out, bias, h, &readout->exact, rows);
}

void memory_predict(struct memory *mem, size_t n)
{
    read_out(mem, mem->head_out, &mem->heads, NULL, 0, n);
}

float memory_head(const struct memory *mem, size_t row, enum head head)
{
    return mem->head_column[head] ? mem->head_out[row][mem->head_column[head]] : 0;
}

const float *memory_logits(const struct memory *mem, size_t row)
{
    return mem->head_out[row];
}

void memory_choose(struct memory *mem, const size_t *chosen, size_t n)
{
    for (size_t k = 0; k < mem->m->components; k++)
        read_out(mem, mem->component_out, &mem->components[k], chosen, k, n);
}

const float *memory_component(const struct memory *mem, size_t row)
{
    return mem->component_out[row];
}

size_t memory_noise_size(const struct mdnrnn *m)
{
    return m->z + m->components;
}

/* The largest of logit + tau * Gumbel noise is a draw from softmax(logits / tau), and the likeliest one at tau = 0. */
void memory_draw_noise(float *noise, const struct mdnrnn *m, struct rng *rng, float tau)
{
    rng_normals(rng, noise, m->z);
    for (size_t i = 0; i < m->z; i++)
        noise[i] *= tau;
    for (size_t k = 0; k < m->components; k++)
        noise[m->z + k] = -tau * logf(-logf((float)rng_uniform(rng, 0x1p-60, 1 - 0x1p-24)));
}

void memory_sample(struct memory *mem, float *z, const float *const *noise, size_t n)
{
    const struct mdnrnn *m = mem->m;
    size_t chosen[MEMORY_ROWS] = {0};
    for (size_t r = 0; r < n; r++) {
        float best = -INFINITY;
        for (size_t k = 0; k < m->components; k++) {
            float score = mem->head_out[r][k] + noise[r][m->z + k];
            chosen[r] = score > best ? k : chosen[r];
            best = score > best ? score : best;
        }
    }
    memory_choose(mem, chosen, n);
    if (m->absolute)
        memset(z, 0, n * m->z * sizeof(float));
    for (size_t r = 0; r < n; r++)
        mem->kernels->gaussian(z + r * m->z, mem->component_out[r], mem->component_out[r] + m->z, noise[r], m->z,
                               MDN_LOGSTD_MIN, MDN_LOGSTD_MAX);
}
