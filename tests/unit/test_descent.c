#include "sim/model/adam.h"
#include "tests/unit/check.h"

#include <string.h>

/* Algorithm 1 of Kingma and Ba (2015), after clipping. Gradients alternate between under and over the limit. */
static void check_updates(struct rng *rng, size_t n, enum isa isa)
{
    struct arena arena = {0};
    struct adam adam = adam_take(&arena, n);
    float *weights = arena_take(&arena, float, n + 1);
    double *exact = arena_take(&arena, double, 3 * n), *mean = exact + n, *square = mean + n;
    for (int t = 1; t <= 20; t++) {
        const float *gradient = check_normals(&arena, rng, n, t % 2 ? 1e-3F : 10);
        double norm = 0;
        for (size_t i = 0; i < n; i++)
            norm = hypot(norm, gradient[i]);
        assert_close(adam_step(&adam, weights, gradient, 0.01, 1, isa), norm, 1e-6 * norm);
        for (size_t i = 0; i < n; i++) {
            double g = gradient[i] / fmax(1, norm);
            mean[i] = 0.9 * mean[i] + 0.1 * g;
            square[i] = 0.999 * square[i] + 0.001 * g * g;
            exact[i] -= 0.01 * mean[i] / (1 - pow(0.9, t)) / (sqrt(square[i] / (1 - pow(0.999, t))) + 1e-8);
            assert_close(weights[i], exact[i], 2e-6);
        }
    }
    assert_close(weights[n], 0, 0);
    arena_free(&arena);
}

TEST(updates_match_the_published_algorithm)
{
    struct rng rng = rng_seeded(1);
    FOR_EACH_ISA (isa)
        for (size_t n = 1; n < 2000; n = 3 * n + 1)
            check_updates(&rng, n, isa);
}

TEST(a_nan_gradient_changes_nothing)
{
    struct arena arena = {0};
    struct adam adam = adam_take(&arena, 2);
    float weights[] = {1, 2};
    assert_true(isnan(adam_step(&adam, weights, (float[]){1, NAN}, 0.1, 1, ISA_PORTABLE)));
    assert_true(weights[0] == 1 && weights[1] == 2 && adam.mean[0] == 0 && adam.updates == 0);
    arena_free(&arena);
}

TEST(a_loaded_state_carries_on_exactly)
{
    struct bundle b = {0};
    struct error err = {0};
    struct adam first = adam_take(&b.arena, 2), second = adam_take(&b.arena, 2), other = adam_take(&b.arena, 3);
    float weights[] = {1, 2}, resumed[2];
    adam_step(&first, weights, (float[]){3, -1}, 0.1, 10, ISA_PORTABLE);
    adam_store(&b, "adam", &first);
    memcpy(resumed, weights, sizeof weights);
    adam_step(&first, weights, (float[]){-2, 5}, 0.1, 10, ISA_PORTABLE);
    assert_true(adam_load(&second, &b, "adam", &err));
    adam_step(&second, resumed, (float[]){-2, 5}, 0.1, 10, ISA_PORTABLE);
    assert_memory_equal(resumed, weights, sizeof weights);
    assert_false(adam_load(&other, &b, "adam", &err));
    bundle_free(&b);
}

TEST(the_rate_warms_up_and_then_follows_a_cosine)
{
    assert_close(adam_rate(2, 0, 300), 0.02, 1e-12);
    assert_close(adam_rate(2, 99, 300), 2, 1e-12);
    assert_close(adam_rate(2, 199, 300), 1.02, 1e-12);
    assert_close(adam_rate(2, 299, 300), 0.04, 1e-12);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(updates_match_the_published_algorithm),
                                       cmocka_unit_test(a_nan_gradient_changes_nothing),
                                       cmocka_unit_test(a_loaded_state_carries_on_exactly),
                                       cmocka_unit_test(the_rate_warms_up_and_then_follows_a_cosine)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
