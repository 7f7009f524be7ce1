#include "kernels/lstm_train.h"
#include "tests/unit/check.h"

#include <string.h>

enum { MOST = 34, INPUTS = 5 };

/* `in` is one unit's four sums and its cell before. Returns d_h * h + d_cell * cell. */
static double exact_cell(const double in[INPUTS], double d_h, double d_cell)
{
    double cell = in[4] / (1 + exp(-in[1])) + tanh(in[2]) / (1 + exp(-in[0]));
    return d_h * tanh(cell) / (1 + exp(-in[3])) + d_cell * cell;
}

static void check_cells(const struct lstm_train_kernels *lstm, struct rng *rng, size_t units, float scale)
{
    struct arena arena = {0};
    const float *sums = check_normals(&arena, rng, 4 * units, scale), *before = check_normals(&arena, rng, units, 1);
    const float *d_h = check_normals(&arena, rng, units, 1), *d_after = check_normals(&arena, rng, units, 1);
    float gates[4 * MOST] = {0}, h[MOST] = {0}, cell[MOST] = {0}, d_cell[MOST] = {0};
    memcpy(gates, sums, 4 * units * sizeof(float));
    memcpy(d_cell, d_after, units * sizeof(float));
    lstm->forward(h, cell, gates, before, units);
    lstm->backward(gates, d_cell, d_h, cell, before, units);
    for (size_t u = 0; u < units; u++) {
        double in[INPUTS] = {sums[u], sums[units + u], sums[2 * units + u], sums[3 * units + u], before[u]};
        assert_close(h[u], exact_cell(in, 1, 0), 2e-6);
        assert_close(cell[u], exact_cell(in, 0, 1), 2e-6);
        for (size_t i = 0; i < INPUTS; i++) {
            double here = exact_cell(in, d_h[u], d_after[u]);
            in[i] += 1e-7;
            assert_close(i < 4 ? gates[i * units + u] : d_cell[u], (exact_cell(in, d_h[u], d_after[u]) - here) / 1e-7,
                         5e-6);
        }
    }
    assert_true(gates[4 * units] == 0 && h[units] == 0 && cell[units] == 0 && d_cell[units] == 0);
    arena_free(&arena);
}

TEST(cells_and_their_gradients_match_doubles)
{
    struct rng rng = rng_seeded(1);
    FOR_EACH_ISA (isa)
        for (size_t units = 1; units < MOST; units++) {
            check_cells(lstm_train_kernels(isa), &rng, units, 1);
            check_cells(lstm_train_kernels(isa), &rng, units, 100);
        }
}

TEST(closed_gates_give_no_denormals_and_nan_comes_through)
{
    FOR_EACH_ISA (isa) {
        float gates[] = {-99, NAN, -99, 0, 1, 0, -99, 0}, before[] = {1, 1}, d_h[] = {1e-16F, 1};
        float h[2], cell[2], d_cell[2] = {0};
        lstm_train_kernels(isa)->forward(h, cell, gates, before, 2);
        lstm_train_kernels(isa)->backward(gates, d_cell, d_h, cell, before, 2);
        assert_true(gates[0] == 0 && gates[2] == 0 && gates[4] == 0 && gates[6] == 0 && d_cell[0] == 0);
        assert_true(isnan(h[1]) && isnan(d_cell[1]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(cells_and_their_gradients_match_doubles),
                                       cmocka_unit_test(closed_gates_give_no_denormals_and_nan_comes_through)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
