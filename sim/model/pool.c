#include "sim/model/pool.h"

#include <math.h>

/* Discrete actions are stored as integers [episodes][steps], continuous ones as floats [episodes][steps][size]. */
static bool view_actions(struct pool *pool, struct bundle *from, const struct action_space *space, struct error *err)
{
    if (space->low) {
        struct weights list = {0};
        weights_list(&list, "pool/actions", &pool->actions, SHAPE(pool->episodes, pool->steps, space->size));
        return weights_view(&list, from, err);
    }
    const struct tensor *t = bundle_need(from, "pool/actions", DTYPE_I64, SHAPE(pool->episodes, pool->steps), err);
    pool->actions = arena_take(&from->arena, float, (pool->episodes * pool->steps));
    if (!t || !arena_check(&from->arena, err))
        return false;
    for (size_t i = 0; i < pool->episodes * pool->steps; i++) {
        double action = tensor_number(t, i);
        if (action < 0 || action >= (double)space->size)
            return error_input(err, "/pool/actions holds %.0f, but M has %zu actions; number them from 0", action,
                               space->size);
        pool->actions[i] = (float)action;
    }
    return true;
}

static bool view_lengths(struct pool *pool, const struct bundle *from, struct error *err)
{
    const struct tensor *t = bundle_need(from, "pool/length", DTYPE_I64, SHAPE(pool->episodes), err);
    if (!t)
        return false;
    pool->length = t->data;
    for (size_t e = 0; e < pool->episodes; e++)
        if (pool->length[e] < 1 || pool->length[e] > (int64_t)pool->steps)
            return error_input(err, "/pool/length holds %lld; each must be from 1 to %zu", (long long)pool->length[e],
                               pool->steps);
    return true;
}

bool pool_view(struct pool *pool, struct bundle *from, const struct mdnrnn *m, struct error *err)
{
    const struct tensor *z = bundle_need(from, "pool/z", DTYPE_F32, SHAPE(ANY_SIZE, ANY_SIZE, m->z), err);
    if (!z)
        return false;
    if (shape_count(z->shape) == 0)
        return error_input(err, "/pool/z is empty; store at least one latent");
    *pool = (struct pool){.episodes = z->shape.dim[0], .steps = z->shape.dim[1] - 1};
    struct weights list = {0};
    weights_list(&list, "pool/z", &pool->z, z->shape);
    if (bundle_find(from, "pool/log_mass"))
        weights_list(&list, "pool/log_mass", &pool->log_mass, SHAPE(pool->episodes));
    return weights_view(&list, from, err) && (pool->steps == 0 || view_actions(pool, from, &m->actions, err)) &&
           (!bundle_find(from, "pool/length") || view_lengths(pool, from, err));
}

void pool_store(struct bundle *to, const struct pool *pool, const struct mdnrnn *m)
{
    size_t episodes = pool->episodes, steps = pool->steps;
    bundle_add(to, "pool/z", DTYPE_F32, SHAPE(episodes, steps + 1, m->z), pool->z,
               "posterior means, by episode and frame");
    const char *about = "the action taken after each frame";
    if (steps > 0 && m->actions.low) {
        bundle_add(to, "pool/actions", DTYPE_F32, SHAPE(episodes, steps, m->actions.size), pool->actions, about);
    } else if (steps > 0) {
        int64_t *actions = bundle_add(to, "pool/actions", DTYPE_I64, SHAPE(episodes, steps), NULL, about);
        for (size_t i = 0; actions && i < episodes * steps; i++)
            actions[i] = llrintf(pool->actions[i]);
    }
    if (pool->length)
        bundle_add(to, "pool/length", DTYPE_I64, SHAPE(episodes), pool->length, "the real steps of each episode");
    if (pool->log_mass)
        bundle_add(to, "pool/log_mass", DTYPE_F32, SHAPE(episodes), pool->log_mass, "ln mass of each episode");
}
