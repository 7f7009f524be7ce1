#include "sim/model/stage.h"

#include "kernels/base/sizes.h"

#include <string.h>

enum { LINE = 16, BLOCK_ROWS = 256, BLOCK_STEP = BLOCK_ROWS + LINE, BLOCK_COLUMNS = 64 };

/* A tensor [outputs][inputs], and its corner in the matrix. */
struct part {
    float *data;
    size_t output, input, outputs, inputs;
};

struct parts {
    size_t count;
    struct part part[2 + 2 * HEAD_COUNT];
};

static struct parts gate_parts(const struct mdnrnn *m)
{
    size_t gates = 4 * m->hidden, inputs = m->z + m->actions.size;
    return (struct parts){4,
                          {{m->recurrent.weight, 0, 0, gates, m->hidden},
                           {m->input.weight, 0, m->hidden, gates, inputs},
                           {m->recurrent.bias, 0, m->hidden + inputs, gates, 1},
                           {m->input.bias, 0, m->hidden + inputs, gates, 1}}};
}

static void add_layer(struct parts *p, struct layer layer, size_t output, size_t outputs, size_t hidden)
{
    p->part[p->count++] = (struct part){layer.weight, output, 0, outputs, hidden};
    p->part[p->count++] = (struct part){layer.bias, output, hidden, outputs, 1};
}

/* The last part lies in the matrix's far corner. */
static struct parts parts_of(enum stage_kind kind, const struct mdnrnn *m)
{
    if (kind == STAGE_GATES)
        return gate_parts(m);
    struct parts p = {0};
    size_t output = mdnrnn_mixture_size(m);
    add_layer(&p, m->mixture, 0, output, m->hidden);
    for (enum head h = 0; h < HEAD_COUNT; h++)
        if (m->has_head[h])
            add_layer(&p, m->head[h], output++, 1, m->hidden);
    return p;
}

/* An odd number of cache lines, so that a column spreads over all of the cache's sets. */
static size_t row_step(size_t floats)
{
    return (size_groups(floats, LINE) | 1) * LINE;
}

void stage_take(struct stage *s, struct arena *arena, enum stage_kind kind, const struct mdnrnn *m, size_t rows,
                enum isa isa)
{
    struct parts p = parts_of(kind, m);
    struct part last = p.part[p.count - 1];
    *s = (struct stage){kind, gemm_kernels(isa), .inputs = last.input + 1, .outputs = last.output + last.outputs};
    s->x_step = row_step(s->inputs);
    s->y_step = row_step(s->outputs);
    s->x = arena_bytes(arena, rows, s->x_step * sizeof(float));
    s->y = arena_bytes(arena, rows, s->y_step * sizeof(float));
    s->weights = arena_take(arena, float, s->outputs * s->x_step);
    s->gradient = arena_take(arena, float, s->inputs * s->y_step);
    s->x_block = arena_take(arena, float, s->inputs *BLOCK_STEP);
    s->y_block = gemm_take(s->gemm, arena, BLOCK_ROWS, BLOCK_COLUMNS).data;
    s->forward = gemm_take(s->gemm, arena, s->inputs, s->outputs);
    s->backward = gemm_take(s->gemm, arena, s->outputs, m->hidden);
}

void stage_load(struct stage *s, const struct mdnrnn *m)
{
    struct parts p = parts_of(s->kind, m);
    for (size_t i = 0; i < s->outputs; i++)
        s->weights[i * s->x_step + s->inputs - 1] = 0;
    for (const struct part *part = p.part; part < p.part + p.count; part++)
        for (size_t i = 0; i < part->outputs; i++) {
            float *to = s->weights + (part->output + i) * s->x_step + part->input;
            if (part->input == s->inputs - 1)
                *to += part->data[i];
            else
                memcpy(to, part->data + i * part->inputs, part->inputs * sizeof(float));
        }
    s->gemm->pack(&s->forward, (struct matrix){s->weights, 1, s->x_step});
    s->gemm->pack(&s->backward, (struct matrix){s->weights, s->x_step, 1});
    memset(s->gradient, 0, s->inputs * s->y_step * sizeof(float));
}

void stage_forward(const struct stage *s, size_t first, size_t n)
{
    struct matrix x = {s->x + first * s->x_step, s->x_step, 1};
    s->gemm->multiply(s->y + first * s->y_step, s->y_step, NULL, 0, x, &s->forward, n);
}

void stage_backward(const struct stage *s, float *d_h, const float *start, size_t first, size_t n)
{
    struct matrix d_y = {s->y + first * s->y_step, s->y_step, 1};
    s->gemm->multiply(d_h, s->backward.columns, start, s->backward.columns, d_y, &s->backward, n);
}

/* to [columns][rows] from from [rows][columns] */
static void transpose(float *to, size_t to_step, const float *from, size_t from_step, size_t rows, size_t columns)
{
    for (size_t first = 0; first < rows; first += LINE) {
        size_t end = size_min(rows, first + LINE);
        for (size_t j = 0; j < columns; j++)
            for (size_t i = first; i < end; i++)
                to[j * to_step + i] = from[i * from_step + j];
    }
}

void stage_accumulate(const struct stage *s, size_t n)
{
    size_t block = size_groups(n, size_max(1, size_groups(n, BLOCK_ROWS)));
    for (size_t first = 0; first < n; first += block) {
        size_t rows = size_min(block, n - first);
        transpose(s->x_block, BLOCK_STEP, s->x + first * s->x_step, s->x_step, rows, s->inputs);
        for (size_t column = 0; column < s->outputs; column += BLOCK_COLUMNS) {
            struct packed d_y = {s->y_block, rows, size_min(BLOCK_COLUMNS, s->outputs - column)};
            s->gemm->pack(&d_y, (struct matrix){s->y + first * s->y_step + column, s->y_step, 1});
            float *sum = s->gradient + column;
            s->gemm->multiply(sum, s->y_step, sum, s->y_step, (struct matrix){s->x_block, BLOCK_STEP, 1}, &d_y,
                              s->inputs);
        }
    }
}

void stage_unload(const struct stage *s, const struct mdnrnn *gradient)
{
    struct parts p = parts_of(s->kind, gradient);
    for (const struct part *part = p.part; part < p.part + p.count; part++)
        transpose(part->data, part->inputs, s->gradient + part->input * s->y_step + part->output, s->y_step,
                  part->inputs, part->outputs);
}
