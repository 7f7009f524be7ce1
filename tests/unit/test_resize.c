#include "io/worlds/resize.h"
#include "tests/unit/check.h"

#include <string.h>

/* The share of a frame's pixel that a source pixel covers, along a side of n. */
static double share(size_t source, size_t pixel, size_t n)
{
    double scale = (double)FRAME_SIDE / (double)n;
    return fmax(0, fmin((double)(source + 1) * scale, (double)pixel + 1) - fmax((double)source * scale, (double)pixel));
}

/* Rows come in equal runs of `run`. */
static void check_size(struct rng *rng, size_t height, size_t width, size_t run)
{
    struct arena arena = {0};
    uint8_t *image = arena_bytes(&arena, height * width, 3), frame[FRAME_BYTES];
    double *exact = arena_take(&arena, double, FRAME_BYTES);
    for (size_t at = 0; at < 3 * height * width; at++) {
        size_t y = at / 3 / width, x = at / 3 % width;
        image[at] = y % run ? image[at - 3 * width] : (uint8_t)rng_below(rng, 256);
        for (size_t i = y * FRAME_SIDE / height; i < FRAME_SIDE && i * height <= (y + 1) * FRAME_SIDE; i++)
            for (size_t j = x * FRAME_SIDE / width; j < FRAME_SIDE && j * width <= (x + 1) * FRAME_SIDE; j++)
                exact[3 * (i * FRAME_SIDE + j) + at % 3] += image[at] * share(y, i, height) * share(x, j, width);
    }
    resize_frame(frame, image, height, width);
    for (size_t i = 0; i < FRAME_BYTES; i++)
        assert_close(frame[i], exact[i], 0.5 + 1e-9);
    arena_free(&arena);
}

TEST(pixels_are_the_means_of_their_areas)
{
    struct rng rng = rng_seeded(1);
    check_size(&rng, 1, 1, 1);
    check_size(&rng, 64, 64, 1);
    check_size(&rng, 128, 64, 4);
    check_size(&rng, 400, 600, 1);
    check_size(&rng, RESIZE_MAX_SIDE, 3, 1);
    for (size_t i = 0; i < 16; i++)
        check_size(&rng, 1 + rng_below(&rng, 200), 1 + rng_below(&rng, 200), 1 + i * i / 4);
}

TEST(the_largest_white_image_stays_white)
{
    struct arena arena = {0};
    size_t bytes = (size_t)3 * RESIZE_MAX_SIDE * RESIZE_MAX_SIDE;
    uint8_t *image = memset(arena_bytes(&arena, bytes, 1), 255, bytes), frame[FRAME_BYTES];
    resize_frame(frame, image, RESIZE_MAX_SIDE, RESIZE_MAX_SIDE);
    assert_memory_equal(frame, image, FRAME_BYTES);
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(pixels_are_the_means_of_their_areas),
                                       cmocka_unit_test(the_largest_white_image_stays_white)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
