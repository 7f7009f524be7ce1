#include "sim/model/synthetic.h"

#include "kernels/random.h"

#include <math.h>

enum { EPISODES = 16, STEPS = 64 };

static float *draw(struct arena *arena, struct rng *rng, size_t n, double low, double high)
{
    float *values = arena_take(arena, float, n);
    for (size_t i = 0; values && i < n; i++)
        values[i] = (float)rng_uniform(rng, low, high);
    return values;
}

/* Scaled by the fan-in, so that activations neither vanish nor saturate. */
static void draw_weights(const struct weights *list, struct arena *arena, struct rng *rng)
{
    for (size_t i = 0; i < list->count; i++) {
        struct shape shape = list->tensors[i].shape;
        size_t n = shape_count(shape);
        double limit = shape.rank > 1 ? sqrt(3 * (double)shape.dim[0] / (double)n) : 0.1;
        *list->tensors[i].data = draw(arena, rng, n, -limit, limit);
    }
}

bool synthetic_model(struct model *model, struct bundle *to, const struct mdnrnn *like, size_t vae_channels,
                     uint64_t seed, struct error *err)
{
    struct arena arena = {0};
    struct rng rng = rng_keyed(seed, STREAM_BENCH, 0, 0);
    struct vae v = {.z = like->z, .channels = vae_channels};
    struct mdnrnn m = *like;
    struct weights list;
    vae_weights(&list, &v);
    draw_weights(&list, &arena, &rng);
    mdnrnn_weights(&list, &m);
    draw_weights(&list, &arena, &rng);

    struct pool pool = {.episodes = EPISODES, .steps = STEPS};
    pool.z = draw(&arena, &rng, pool.episodes * (pool.steps + 1) * m.z, -1.5, 1.5);
    pool.actions = draw(&arena, &rng, pool.episodes * pool.steps * action_width(&m.actions), -0.49,
                        m.actions.low ? 0.49 : (double)m.actions.size - 0.51);
    struct features features;
    features.z_mean = draw(&arena, &rng, m.z, -0.1, 0.1);
    features.z_std = draw(&arena, &rng, m.z, 0.8, 1.2);
    features.h_mean = draw(&arena, &rng, m.hidden, -0.1, 0.1);
    features.h_std = draw(&arena, &rng, m.hidden, 0.2, 0.4);

    bool ok = arena_check(&arena, err);
    if (ok) {
        vae_store(to, &v);
        mdnrnn_store(to, &m);
        pool_store(to, &pool, &m);
        features_store(to, "features", &features, &m);
    }
    arena_free(&arena);
    return ok && arena_check(&to->arena, err) && model_view(model, to, err);
}
