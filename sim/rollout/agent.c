#include "sim/rollout/agent.h"

#include "kernels/base/sizes.h"
#include "sim/model/encoder.h"
#include "sim/model/memory.h"

#include <stddef.h>
#include <string.h>

_Static_assert((int)WORLD_BATCH <= (int)MEMORY_ROWS, "M steps a world's whole batch at once");

struct agent {
    struct arena arena;
    struct policy policy;
    const struct mdnrnn *m;
    enum isa isa;
    struct encoder *encoder;
    struct memory *memory;

    const struct controller *controller;
    const float *params;
    size_t episodes_each, n;
    float *folded;      /* [WORLD_BATCH][controller_folded_size] */
    float *z, *actions; /* a replay's, [WORLD_BATCH][...] */
    uint8_t *frames;    /* [WORLD_BATCH][FRAME_BYTES] */
};

static struct agent *agent_of(struct policy *p)
{
    return (struct agent *)((char *)p - offsetof(struct agent, policy));
}

static void begin(struct policy *p, const uint64_t *seeds, size_t first, size_t n)
{
    (void)seeds;
    struct agent *a = agent_of(p);
    a->n = n;
    memory_reset(a->memory, n);
    for (size_t i = 0; i < n; i++)
        controller_fold(a->folded + i * controller_folded_size(a->m), a->controller,
                        a->params + (first + i) / a->episodes_each * controller_size(a->controller));
}

static void decide(struct agent *a, float *actions, float *logits, const float *z)
{
    const struct mdnrnn *m = a->m;
    for (size_t i = 0; i < a->n; i++)
        controller_act(actions + i * action_width(&m->actions), logits + i * m->actions.size, m, a->isa,
                       a->folded + i * controller_folded_size(m), z + i * m->z, memory_h(a->memory, i));
}

static void remember(struct agent *a, const float *z, const float *actions)
{
    if (a->controller->inputs != INPUTS_Z)
        memory_step(a->memory, z, actions, a->n);
}

static void act(struct policy *p, float *actions, float *logits, float *z, const uint8_t *frames, const float *states)
{
    (void)states;
    struct agent *a = agent_of(p);
    encoder_run(a->encoder, z, frames, a->n);
    decide(a, actions, logits, z);
    remember(a, z, actions);
}

struct policy *agent_policy(struct agent *a, const struct controller *c, const float *params, size_t episodes_each)
{
    a->controller = c;
    a->params = params;
    a->episodes_each = episodes_each;
    return &a->policy;
}

void agent_replay(struct agent *a, float *logits, const uint8_t *frames, const float *actions, size_t n, size_t steps)
{
    size_t width = action_width(&a->m->actions), episodes_each = a->episodes_each;
    a->episodes_each = SIZE_MAX;
    for (size_t first = 0; first < n; first += WORLD_BATCH) {
        begin(&a->policy, NULL, 0, size_min(WORLD_BATCH, n - first));
        for (size_t t = 0; t <= steps; t++) {
            for (size_t i = 0; i < a->n; i++)
                memcpy(a->frames + i * FRAME_BYTES, frames + ((first + i) * (steps + 1) + t) * FRAME_BYTES,
                       FRAME_BYTES);
            encoder_run(a->encoder, a->z, a->frames, a->n);
            if (t == steps)
                break;
            for (size_t i = 0; i < a->n; i++)
                memcpy(a->actions + i * width, actions + ((first + i) * steps + t) * width, width * sizeof(float));
            remember(a, a->z, a->actions);
        }
        decide(a, a->actions, logits + first * a->m->actions.size, a->z);
    }
    a->episodes_each = episodes_each;
}

static bool check_fit(const struct model *model, const struct world *world, struct error *err)
{
    const struct action_space *ours = &model->rnn.actions, *theirs = &world->actions;
    if (!model->has_vae)
        return error_input(err, "real episodes need V, and this model has none; give one with --vae, or stay in the "
                                "dream with --real-eval-every 0 --no-eval");
    if (ours->size != theirs->size || !ours->low != !theirs->low)
        return error_input(err, "the model has %zu %s actions and the world has %zu %s ones; name the world it learned",
                           ours->size, ours->low ? "continuous" : "discrete", theirs->size,
                           theirs->low ? "continuous" : "discrete");
    return true;
}

/* A plain V has no background, so the first frames of some fixed episodes stand in for it. */
static bool make_encoder(struct agent *a, const struct vae *v, struct world *world, struct error *err)
{
    uint8_t backdrop[FRAME_BYTES];
    if (!v->background) {
        uint64_t seeds[WORLD_BATCH];
        for (size_t i = 0; i < WORLD_BATCH; i++)
            seeds[i] = i;
        if (!world->reset(world, seeds, WORLD_BATCH, err) || !world->observe(world, a->frames, NULL, err))
            return false;
        encoder_backdrop(backdrop, a->frames, WORLD_BATCH);
    }
    a->encoder = encoder_new(v, ENCODE_MEANS, v->background ? NULL : backdrop, a->isa, err);
    return a->encoder;
}

struct agent *agent_new(const struct model *model, struct world *world, enum isa isa, struct error *err)
{
    struct agent *a = check_fit(model, world, err) ? arena_new(struct agent, err) : NULL;
    if (!a)
        return NULL;
    const struct mdnrnn *m = a->m = &model->rnn;
    a->isa = isa;
    a->policy =
        (struct policy){.needs_frames = true, .z = m->z, .n_logits = m->actions.size, .begin = begin, .act = act};
    a->folded = arena_take(&a->arena, float, (WORLD_BATCH * controller_folded_size(m)));
    a->z = arena_take(&a->arena, float, (WORLD_BATCH * m->z));
    a->actions = arena_take(&a->arena, float, (WORLD_BATCH * m->actions.size));
    a->frames = arena_bytes(&a->arena, WORLD_BATCH, FRAME_BYTES);
    if (arena_check(&a->arena, err) && make_encoder(a, &model->vae, world, err))
        a->memory = memory_new(m, PRECISION_FP32, isa, err);
    if (a->memory)
        return a;
    agent_free(a);
    return NULL;
}

void agent_free(struct agent *a)
{
    if (!a)
        return;
    encoder_free(a->encoder);
    memory_free(a->memory);
    arena_free(&a->arena);
}
