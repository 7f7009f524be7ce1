#include "sim/model/adam.h"

#include "kernels/descent.h"
#include "sim/model/weights.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { WARM_UP = 100, NAME_SIZE = 48 };

static const double KEEP_MEAN = 0.9, KEEP_SQUARE = 0.999, EPSILON = 1e-8, LAST_RATE = 0.02;

struct adam adam_take(struct arena *arena, size_t size)
{
    return (struct adam){
        .size = size, .mean = arena_take(arena, float, size), .square = arena_take(arena, float, size)};
}

double adam_rate(double peak, size_t update, size_t updates)
{
    if (update < WARM_UP)
        return peak * (double)(update + 1) / WARM_UP;
    double progress = update + 1 < updates ? (double)(update + 1 - WARM_UP) / (double)(updates - WARM_UP) : 1;
    return peak * (LAST_RATE + (1 - LAST_RATE) * (1 + cos(M_PI * progress)) / 2);
}

double adam_step(struct adam *a, float *weights, const float *gradient, double rate, double max_norm, enum isa isa)
{
    const struct descent_kernels *kernels = descent_kernels(isa);
    double norm = sqrt(kernels->sum_squares(gradient, a->size));
    if (!isfinite(norm))
        return norm;
    a->updates++;
    /* Both bias corrections fold into the rate and epsilon (Kingma and Ba 2015, section 2). */
    double root = sqrt(1 - pow(KEEP_SQUARE, (double)a->updates));
    struct descent d = {.scale = norm > max_norm ? (float)(max_norm / norm) : 1,
                        .keep_mean = (float)KEEP_MEAN,
                        .keep_square = (float)KEEP_SQUARE,
                        .rate = (float)(rate * root / (1 - pow(KEEP_MEAN, (double)a->updates))),
                        .epsilon = (float)(EPSILON * root)};
    kernels->step(weights, a->mean, a->square, gradient, a->size, d);
    return norm;
}

static const char *name_in(char name[NAME_SIZE], const char *group, const char *leaf)
{
    snprintf(name, NAME_SIZE, "%s/%s", group, leaf);
    return name;
}

static void list_state(struct weights *list, struct adam *a, const char *group)
{
    char name[NAME_SIZE];
    list->count = 0;
    weights_list(list, name_in(name, group, "mean"), &a->mean, SHAPE(a->size));
    weights_list(list, name_in(name, group, "square"), &a->square, SHAPE(a->size));
}

void adam_store(struct bundle *to, const char *group, const struct adam *a)
{
    char name[NAME_SIZE];
    struct adam copy = *a;
    struct weights list;
    list_state(&list, &copy, group);
    weights_store(to, &list, "Adam's running mean of the gradient, or of its square");
    bundle_add_int(to, name_in(name, group, "updates"), (int64_t)a->updates, "updates made so far");
}

bool adam_load(struct adam *a, const struct bundle *from, const char *group, struct error *err)
{
    char name[NAME_SIZE];
    struct adam stored = *a;
    struct weights list;
    list_state(&list, &stored, group);
    const struct tensor *updates = bundle_need(from, name_in(name, group, "updates"), DTYPE_I64, SCALAR, err);
    if (!updates || !weights_view(&list, from, err))
        return false;
    a->updates = (size_t) * (const int64_t *)updates->data;
    memcpy(a->mean, stored.mean, a->size * sizeof(float));
    memcpy(a->square, stored.square, a->size * sizeof(float));
    return true;
}
