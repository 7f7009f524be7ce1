#include "kernels/base/sizes.h"
#include "kernels/quant.h"
#include "tests/unit/check.h"

enum { MOST_ROWS = 13 };

/* 0: anything; 1: the largest sizes with any signs; 2 and 3: the largest sizes, all of one sign */
static float operand(struct rng *rng, size_t kind)
{
    double x = rng_uniform(rng, -1, 1);
    return (float)(kind == 0 ? x : kind == 1 ? copysign(1, x) : kind == 2 ? 1 : -1);
}

static void check_product(const struct quant_kernels *quant, struct rng *rng, size_t rows, size_t columns, size_t depth)
{
    struct arena arena = {0};
    size_t width = size_round_up(depth, QUANT_PAD), padded = size_round_up(columns, QUANT_PAD);
    float *weights = arena_take(&arena, float, (columns * depth)), *h = arena_take(&arena, float, (rows * width));
    for (size_t j = 0; j < columns; j++) /* a fifth kind has two large weights side by side, and nothing else */
        for (size_t k = 0, kind = rng_below(rng, 5); k < depth; k++)
            weights[j * depth + k] = kind == 4 ? (float)(k < 2) : operand(rng, kind);
    uint8_t *rounded = arena_take(&arena, uint8_t, (rows * width));
    const uint8_t *a[MOST_ROWS];
    const float *start[MOST_ROWS];
    float *out[MOST_ROWS];
    for (size_t r = 0; r < rows; r++) {
        for (size_t k = 0, kind = rng_below(rng, 4); k < depth; k++)
            h[r * width + k] = operand(rng, kind);
        a[r] = rounded + r * width;
        start[r] = check_normals(&arena, rng, padded, 1);
        out[r] = arena_take(&arena, float, padded);
    }
    struct quantised b = {arena_bytes(&arena, quant->quantised_bytes(depth, columns), 1), depth, columns};
    quant->pack(&b, weights);
    quant->round(rounded, h, rows * width);
    quant->multiply_rows(out, start, a, &b, rows);
    for (size_t j = 0; j < columns; j++) {
        float step = quant->step(weights + j * depth, depth);
        assert_true(step <= 1.0F / 15);
        for (size_t r = 0; r < rows; r++) {
            long exact = 0;
            for (size_t k = 0; k < depth; k++)
                exact += lrint((double)h[r * width + k] * quant->levels) * lrintf(weights[j * depth + k] / step);
            double unit = (double)step / quant->levels;
            assert_close((out[r][j] - (double)start[r][j]) / unit, (double)exact,
                         0.1 + 3e-7 * fabs((double)exact) + 3e-7 / unit);
        }
    }
    arena_free(&arena);
}

TEST(products_equal_exact_integers_at_the_extremes)
{
    static const size_t COLUMNS[] = {1, 8, 15, 16, 17, 33, 64, 81}, DEPTHS[] = {1, 4, 31, 32, 33, 70, 256};
    struct rng rng = rng_seeded(2);
    FOR_EACH_ISA (isa)
        for (size_t c = 0; c < COUNT_OF(COLUMNS); c++)
            for (size_t d = 0; d < COUNT_OF(DEPTHS); d++)
                check_product(quant_kernels(isa), &rng, 1 + (c * COUNT_OF(DEPTHS) + d) % MOST_ROWS, COLUMNS[c],
                              DEPTHS[d]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(products_equal_exact_integers_at_the_extremes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
