#include "kernels/step.h"
#include "tests/unit/check.h"
#include "tests/unit/reference.h"

#include <string.h>

TEST(cells_match_doubles_from_mild_gates_to_saturated_ones)
{
    enum { ROWS = 5, STRIDE = 3 * BLOCK_UNITS };
    struct rng rng = rng_seeded(3);
    struct arena arena = {0};
    FOR_EACH_ISA (isa) {
        for (int power = -2; power <= 4; power++) {
            float scale = powf(10, (float)power), before[ROWS * STRIDE], h[ROWS * STRIDE] = {0};
            float *gates = check_normals(&arena, &rng, (size_t)ROWS * BLOCK_GATES, scale);
            float *c = check_normals(&arena, &rng, (size_t)ROWS * STRIDE, scale);
            memcpy(before, c, sizeof before);
            step_kernels(isa)->lstm_cells(h, c, STRIDE, gates, ROWS);
            for (size_t i = 0; i < (size_t)ROWS * BLOCK_UNITS; i++) {
                size_t row = i / BLOCK_UNITS, unit = i % BLOCK_UNITS, at = row * STRIDE + unit;
                float(*gate)[BLOCK_UNITS] = (float(*)[BLOCK_UNITS])(gates + row * BLOCK_GATES);
                double cell = reference_sigmoid(gate[1][unit]) * before[at] +
                              reference_sigmoid(gate[0][unit]) * tanh((double)gate[2][unit]);
                assert_close(c[at], cell, 1e-6 * (1 + fabs(cell)) + 1e-9 * scale);
                assert_close(h[at], reference_sigmoid(gate[3][unit]) * tanh((double)c[at]), 1e-6);
                assert_close(h[at + BLOCK_UNITS], 0, 0);
            }
        }
    }
    arena_free(&arena);
}

TEST(a_nan_gate_reaches_its_own_unit_alone)
{
    FOR_EACH_ISA (isa) {
        float gates[BLOCK_GATES] = {[BLOCK_UNITS + 2] = NAN}, h[BLOCK_UNITS], c[BLOCK_UNITS] = {0};
        step_kernels(isa)->lstm_cells(h, c, BLOCK_UNITS, gates, 1);
        for (int u = 0; u < BLOCK_UNITS; u++)
            assert_int_equal(isnan(h[u]) != 0, u == 2);
    }
}

TEST(dots_match_doubles)
{
    enum { A = BLOCK_UNITS, B = 3 * BLOCK_UNITS, OUTPUTS = 7 };
    struct rng rng = rng_seeded(4);
    struct arena arena = {0};
    const float *w = check_normals(&arena, &rng, (size_t)OUTPUTS * (A + B), 1);
    const float *a = check_normals(&arena, &rng, A, 1), *b = check_normals(&arena, &rng, B, 1);
    FOR_EACH_ISA (isa) {
        float out[OUTPUTS];
        step_kernels(isa)->dots(out, w, OUTPUTS, a, A, b, B);
        for (size_t i = 0; i < OUTPUTS; i++) {
            double exact = 0;
            for (size_t k = 0; k < A + B; k++)
                exact += (double)w[i * (A + B) + k] * (k < A ? a[k] : b[k - A]);
            assert_close(out[i], exact, 1e-5);
        }
    }
    arena_free(&arena);
}

TEST(element_wise_kernels_match_doubles_at_every_length)
{
    enum { MOST = 35 };
    struct rng rng = rng_seeded(5);
    struct arena arena = {0};
    FOR_EACH_ISA (isa) {
        for (size_t n = 1; n <= MOST; n++) {
            const float *x = check_normals(&arena, &rng, n, 1), *mean = check_normals(&arena, &rng, n, 1);
            const float *logstd = check_normals(&arena, &rng, n, 5), *noise = check_normals(&arena, &rng, n, 1);
            float z[MOST + 1] = {0}, change[MOST + 1] = {0};
            step_kernels(isa)->gaussian(memcpy(z, x, n * sizeof(float)), mean, logstd, noise, n, -7, 2);
            step_kernels(isa)->relu_change(memcpy(change, x, n * sizeof(float)), &mean, 1, n);
            for (size_t i = 0; i < n; i++) {
                assert_close(z[i], (double)x[i] + mean[i] + exp(fmin(fmax(logstd[i], -7), 2)) * noise[i], 2e-5);
                assert_close(change[i], fmax((double)x[i] + mean[i], 0) - fmax(mean[i], 0), 1e-6);
            }
            assert_true(z[n] == 0 && change[n] == 0);
        }
    }
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cells_match_doubles_from_mild_gates_to_saturated_ones),
        cmocka_unit_test(a_nan_gate_reaches_its_own_unit_alone),
        cmocka_unit_test(dots_match_doubles),
        cmocka_unit_test(element_wise_kernels_match_doubles_at_every_length),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
