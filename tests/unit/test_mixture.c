#include "kernels/mixture.h"
#include "tests/unit/check.h"
#include "tests/unit/reference.h"

#include <string.h>

enum { MOST = 160 };

static void check_row(const float *row, const float *target, size_t components, size_t size)
{
    size_t n = components * (1 + 2 * size);
    double exact[MOST] = {0}, exact_target[MOST] = {0}, slope[MOST] = {0};
    for (size_t i = 0; i < n; i++)
        exact[i] = row[i];
    for (size_t i = 0; i < size; i++)
        exact_target[i] = target[i];
    for (size_t i = 0; i < n; i++) {
        exact[i] = row[i] + 1e-7;
        double above = reference_mixture_nll(exact, exact_target, components, size);
        exact[i] = row[i] - 1e-7;
        slope[i] = (above - reference_mixture_nll(exact, exact_target, components, size)) / 2e-7;
        exact[i] = row[i];
    }
    double loss = reference_mixture_nll(exact, exact_target, components, size);
    FOR_EACH_ISA (isa) {
        float out[MOST] = {0}, scratch[MOST];
        memcpy(out, row, n * sizeof(float));
        struct mixture mixture = {components, size, -7, 2, scratch};
        assert_close(mixture_kernels(isa)->nll(out, target, &mixture, 0.5F), loss, 2e-6 * (1 + fabs(loss)));
        for (size_t i = 0; i <= n; i++) {
            assert_close(out[i], 0.5 * slope[i], 1e-5 * (1 + fabs(slope[i])));
            assert_int_not_equal(fpclassify(out[i]), FP_SUBNORMAL);
        }
    }
}

TEST(loss_and_gradient_match_doubles)
{
    struct arena arena = {0};
    struct rng rng = rng_seeded(1);
    for (size_t size = 1; size <= 18; size++)
        for (size_t components = 1; components <= 4; components += 3)
            check_row(check_normals(&arena, &rng, MOST, 0.5F), check_normals(&arena, &rng, size, 1), components, size);
    arena_free(&arena);
}

TEST(clamped_deviations_and_hopeless_components_have_no_gradient)
{
    check_row((float[]){0, 0.001F, 3, -9, 2.5F}, (float[]){0, 0}, 1, 2);
    check_row((float[]){0, -95, 0, 0, 1, 13.5F, 0, 0, 0}, (float[]){0.1F}, 3, 1);
}

TEST(a_distant_target_has_a_finite_loss_and_nan_comes_through)
{
    float scratch[2];
    struct mixture mixture = {2, 1, -7, 2, scratch};
    FOR_EACH_ISA (isa) {
        float loss = mixture_kernels(isa)->nll((float[]){0, 0, 0, 1, -7, -7}, (float[]){11}, &mixture, 1);
        assert_close(loss / (50 * exp(14)), 1, 1e-5);
        assert_true(isnan(mixture_kernels(isa)->nll((float[]){0, 0, 0, 1, 0, NAN}, (float[]){1}, &mixture, 1)));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(loss_and_gradient_match_doubles),
                                       cmocka_unit_test(clamped_deviations_and_hopeless_components_have_no_gradient),
                                       cmocka_unit_test(a_distant_target_has_a_finite_loss_and_nan_comes_through)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
