#include "sim/world/policies.h"

#include "sim/world/held.h"

#include <assert.h>
#include <math.h>

const char *const RULE_NAMES[] = {"stay", "random", "oracle", "wait_and_see", "mix"};

static void begin(struct policy *policy, const uint64_t *seeds, size_t first, size_t n)
{
    (void)first;
    struct rule_policy *p = (struct rule_policy *)policy;
    p->n = n;
    for (size_t i = 0; i < n; i++)
        p->holds[i] = (struct hold){.rng = rng_keyed(seeds[i], STREAM_POLICY, 0, 0)};
}

static float oracle(const struct box *box, const float *state)
{
    double error = (double)state[BOX_BALL_X] - state[BOX_PADDLE_X];
    return fabs(error) < box->paddle_width / 4 ? BOX_STAY : error > 0 ? BOX_RIGHT : BOX_LEFT;
}

/* Gives the held action by drawing it again, so that a hold need not store an action of any width. */
static void hold_on(float *action, struct hold *h, const struct rule_policy *p)
{
    if (!h->started || held_ends(&h->rng)) {
        h->started = true;
        h->oracle = p->rule == RULE_MIX && rng_below(&h->rng, 2);
        h->drawn = h->rng;
        held_draw(action, &p->world->actions, &h->rng);
    } else {
        struct rng again = h->drawn;
        held_draw(action, &p->world->actions, &again);
    }
}

// NOLINTNEXTLINE(readability-non-const-parameter): the interface's own signature
static void act(struct policy *policy, float *actions, float *logits, float *z, const uint8_t *frames,
                const float *states)
{
    (void)logits, (void)z, (void)frames;
    struct rule_policy *p = (struct rule_policy *)policy;
    for (size_t i = 0; i < p->n; i++) {
        if (p->rule == RULE_RANDOM || p->rule == RULE_MIX) {
            hold_on(actions + i * action_width(&p->world->actions), &p->holds[i], p);
            if (!p->holds[i].oracle)
                continue;
        }
        const float *state = states + i * p->world->state_size;
        bool stays =
            p->rule == RULE_STAY || (p->rule == RULE_WAIT_AND_SEE && box_hides_ball(p->box, state[BOX_BALL_Y]));
        actions[i] = stays ? BOX_STAY : oracle(p->box, state);
    }
}

struct rule_policy rule_policy(enum rule rule, const struct world *world, const struct box *box)
{
    assert(box || rule == RULE_RANDOM);
    return (struct rule_policy){.policy = {.begin = begin, .act = act}, .rule = rule, .world = world, .box = box};
}
