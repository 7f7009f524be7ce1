#include "tests/unit/check.h"

#include "sim/world/policies.h"

#include <string.h>

enum { STEPS = 200, EPISODES = 150 };

struct played {
    struct arena arena;
    struct trace trace;
    struct score scores[EPISODES];
    size_t columns;
};

static struct played play(struct box box, enum rule rule, uint64_t first_seed, size_t n, bool frames)
{
    struct error err = {0};
    struct played p = {.columns = box_state_size(&box)};
    p.trace.states = arena_take(&p.arena, float, (n * (STEPS + 1) * p.columns));
    p.trace.actions = arena_take(&p.arena, float, (n * STEPS));
    p.trace.frames = frames ? arena_bytes(&p.arena, n * (STEPS + 1), FRAME_BYTES) : NULL;
    uint64_t seeds[EPISODES];
    for (size_t e = 0; e < n; e++)
        seeds[e] = first_seed + e;
    assert_true(box_check(&box, &err));
    struct world *world = box_open(&box, &err);
    struct rule_policy policy = rule_policy(rule, world, &box);
    assert_true(real_play(p.scores, &p.trace, world, &policy.policy, seeds, n, STEPS, &err));
    world->close(world);
    return p;
}

static const float *state_at(const struct played *p, size_t episode, size_t t)
{
    return p->trace.states + (episode * (STEPS + 1) + t) * p->columns;
}

TEST(episode_5000_has_the_published_values)
{
    struct played p = play(box_default(BOX_V2), RULE_ORACLE, 5000, 1, true);
    const double first[] = {0.378597651283, 0.773854964738, 0.017971343334, 0.036573463636, 0.502676940357, 0, 0,
                            0.539873249125};
    for (size_t c = 0; c < BOX_COLUMNS; c++)
        assert_close(state_at(&p, 0, 0)[c], (float)first[c], 0);
    assert_close(state_at(&p, 0, STEPS)[BOX_BALL_X], 0.842995168, 6e-8);
    assert_close(state_at(&p, 0, STEPS)[BOX_BALL_Y], 0.174601412, 6e-8);
    assert_close(state_at(&p, 0, STEPS)[BOX_PADDLE_X], 0.682676940, 6e-8);
    int sums[3] = {0};
    for (size_t i = 0; i < FRAME_BYTES; i++)
        sums[i % 3] += p.trace.frames[i];
    assert_memory_equal(sums, ((int[]){95216, 95576, 105020}), sizeof sums);
    assert_memory_equal(&p.trace.frames[(size_t)3 * (14 * FRAME_SIDE + 24)], ((uint8_t[]){248, 206, 79}), 3);
    arena_free(&p.arena);
}

static double total_reward(enum rule rule, enum box_reward reward)
{
    struct box box = box_default(BOX_V2);
    box.reward = reward;
    struct played p = play(box, rule, 5000, EPISODES, false);
    double total = 0;
    for (size_t e = 0; e < EPISODES; e++)
        total += p.scores[e].reward;
    arena_free(&p.arena);
    return total;
}

TEST(rewards_are_the_published_counts)
{
    assert_close(total_reward(RULE_STAY, BOX_CONTACT_FRAMES), 142, 0);
    assert_close(total_reward(RULE_STAY, BOX_INTERCEPTIONS), 142, 0);
    assert_close(total_reward(RULE_ORACLE, BOX_CONTACT_FRAMES), 292, 0);
    assert_close(total_reward(RULE_ORACLE, BOX_INTERCEPTIONS), 284, 0);
}

static double cover(double d)
{
    return fmin(fmax(0.5 + 64 * d, 0), 1);
}

TEST(frames_equal_a_blend_of_every_pixel)
{
    const double colours[4][3] = {{18, 18, 22}, {70, 150, 235}, {235, 90, 70}, {95, 110, 130}};
    struct rng rng = rng_seeded(1);
    for (int trial = 0; trial < 200; trial++) {
        struct box box = box_default(trial % 2 ? BOX_OCCLUDED : BOX_V1);
        box.radius = rng_uniform(&rng, 0.046, 0.4);
        struct box_scene s = {rng_uniform(&rng, 0, 1), rng_uniform(&rng, 0, 1), rng_uniform(&rng, 0, 1), 1};
        uint8_t frame[FRAME_SIDE][FRAME_SIDE][3], expected[FRAME_SIDE][FRAME_SIDE][3];
        box_draw((uint8_t *)frame, &box, s);
        for (int at = 0; at < FRAME_BYTES; at++) {
            int i = at / 192, j = at / 3 % 64, c = at % 3;
            double x = (j + 0.5) / 64, y = 1 - (i + 0.5) / 64, value = 0;
            double alpha[] = {1, cover(box.paddle_width / 2 - fabs(x - s.paddle_x)) * cover(0.0225 - fabs(y - 0.0225)),
                              cover(box.radius - hypot(x - s.ball_x, y - s.ball_y)),
                              trial % 2 * cover(0.25 - fabs(y - 0.38))};
            for (int layer = 0; layer < 4; layer++)
                value += (colours[layer][c] - value) * alpha[layer];
            expected[i][j][c] = (uint8_t)floor(value + 0.5);
        }
        assert_memory_equal(frame, expected, FRAME_BYTES);
    }
}

TEST(masses_obey_the_bands_and_the_ball_keeps_its_speed)
{
    struct box usual = box_default(BOX_V2), boxes[] = {usual, box_held_out(&usual)};
    for (int held = 0; held < 2; held++) {
        struct played p = play(boxes[held], RULE_MIX, 0, EPISODES, false);
        for (size_t i = 0; i < (size_t)EPISODES * (STEPS + 1); i++) {
            const float *s = state_at(&p, 0, i);
            assert_int_equal(s[BOX_MASS] >= 0.85 && s[BOX_MASS] <= 1.2, held);
            assert_close(hypotf(s[BOX_BALL_VX], s[BOX_BALL_VY]) * s[BOX_MASS], 0.022, 1e-7);
            assert_close(s[BOX_BALL_X], 0.5, 0.420001);
            assert_close(s[BOX_BALL_Y], 0.5, 0.420001);
        }
        arena_free(&p.arena);
    }
}

TEST(boxes_that_would_hang_or_break_are_refused)
{
    const struct box bad[] = {
        {BOX_V2, 0.08, 0.26, .holdout = {0.5, 2}},     {BOX_V2, 0.08, 0.26, .holdout = {0.1, 1.9999999}},
        {BOX_V2, 0.08, 0.26, .holdout = {NAN, 1}},     {BOX_V2, 0.08, 0.26, .only = {1, 1.0000001}},
        {BOX_V2, 0.08, 0.26, .only = {3, 4}},          {BOX_V2, 0.08, 0.26, .holdout = {0.8, 1.2}, .only = {0.9, 1.1}},
        {BOX_V1, 0.08, 0.26, .only = {0.9, 1.1}},      {BOX_V1, .radius = 0.045, .paddle_width = 0.26},
        {BOX_V1, .radius = 0.08, .paddle_width = NAN},
    };
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        assert_false(box_check(&bad[i], &(struct error){0}));
}

/* A hold ends with odds of 1 in 8, and two new draws in three differ from the last. */
TEST(random_actions_are_held_and_follow_the_seed)
{
    struct played all = play(box_default(BOX_V1), RULE_RANDOM, 0, EPISODES, false);
    struct played one = play(box_default(BOX_V1), RULE_RANDOM, 77, 1, false);
    assert_memory_equal(one.trace.actions, all.trace.actions + (size_t)77 * STEPS, STEPS * sizeof(float));
    double changes = 0;
    for (size_t i = 0; i < (size_t)EPISODES * STEPS; i++)
        changes += i % STEPS && all.trace.actions[i] != all.trace.actions[i - 1];
    assert_close(changes / (EPISODES * (STEPS - 1)), 1.0 / 12, 0.006);
    arena_free(&all.arena);
    arena_free(&one.arena);
}

TEST(wait_and_see_moves_only_while_the_ball_shows)
{
    struct played p = play(box_default(BOX_OCCLUDED), RULE_WAIT_AND_SEE, 0, 20, false);
    for (size_t i = 0; i < (size_t)20 * STEPS; i++) {
        const float *s = state_at(&p, i / STEPS, i % STEPS);
        bool shows = s[BOX_BALL_Y] < 0.13 || s[BOX_BALL_Y] > 0.63;
        assert_int_equal(p.trace.actions[i] != BOX_STAY, shows && fabsf(s[BOX_BALL_X] - s[BOX_PADDLE_X]) >= 0.04);
    }
    arena_free(&p.arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(episode_5000_has_the_published_values),
        cmocka_unit_test(rewards_are_the_published_counts),
        cmocka_unit_test(frames_equal_a_blend_of_every_pixel),
        cmocka_unit_test(masses_obey_the_bands_and_the_ball_keeps_its_speed),
        cmocka_unit_test(boxes_that_would_hang_or_break_are_refused),
        cmocka_unit_test(random_actions_are_held_and_follow_the_seed),
        cmocka_unit_test(wait_and_see_moves_only_while_the_ball_shows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
