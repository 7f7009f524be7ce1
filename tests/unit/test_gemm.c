#include "kernels/base/sizes.h"
#include "kernels/gemm.h"
#include "tests/unit/check.h"

static void check_product(const struct gemm_kernels *gemm, struct rng *rng, size_t rows, size_t columns, size_t depth)
{
    struct arena arena = {0};
    const float *a = check_normals(&arena, rng, rows * depth, 1), *b = check_normals(&arena, rng, depth * columns, 1);
    const float *bias = check_normals(&arena, rng, columns, 1);
    struct matrix left = rng_below(rng, 2) ? (struct matrix){a, depth, 1} : (struct matrix){a, 1, rows};
    struct matrix right = rng_below(rng, 2) ? (struct matrix){b, columns, 1} : (struct matrix){b, 1, depth};
    struct packed packed = {arena_take(&arena, float, gemm->packed_floats(depth, columns)), depth, columns};
    float *out = arena_take(&arena, float, (columns + 1) * rows), *alone = arena_take(&arena, float, columns);
    gemm->pack(&packed, right);
    gemm->multiply(out, columns + 1, bias, 0, left, &packed, rows);
    for (size_t i = 0; i < rows; i++) {
        const float *row = out + i * (columns + 1);
        for (size_t j = 0; j < columns; j++) {
            double exact = bias[j];
            for (size_t k = 0; k < depth; k++)
                exact +=
                    (double)a[i * left.row_step + k * left.column_step] * b[k * right.row_step + j * right.column_step];
            assert_close(row[j], exact, 1e-6 * (double)(depth + 1));
        }
        assert_close(row[columns], 0, 0);
        gemm->multiply(alone, 0, bias, 0, (struct matrix){a + i * left.row_step, 0, left.column_step}, &packed, 1);
        assert_memory_equal(alone, row, columns * sizeof(float));
    }
    arena_free(&arena);
}

TEST(products_match_doubles_and_rows_stand_alone)
{
    static const size_t COLUMNS[] = {1, 7, 8, 15, 16, 17, 32, 50, 63, 64, 65};
    struct rng rng = rng_seeded(1);
    FOR_EACH_ISA (isa) {
        for (size_t rows = 1; rows <= 14; rows++)
            for (size_t c = 0; c < COUNT_OF(COLUMNS); c++)
                check_product(gemm_kernels(isa), &rng, rows, COLUMNS[c], rng_below(&rng, 12));
        check_product(gemm_kernels(isa), &rng, 100, 19, 700);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(products_match_doubles_and_rows_stand_alone)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
