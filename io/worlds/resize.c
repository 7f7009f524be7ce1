#include "io/worlds/resize.h"

#include "kernels/base/sizes.h"

#include <math.h>
#include <string.h>

/* Along a side of n, lengths are in units that make a source pixel FRAME_SIDE long and a frame's pixel n long. Overlaps
 * are then whole numbers, and a pixel's weighted sum fits 32 bits. */

enum { ROW_BYTES = 3 * FRAME_SIDE };

static void add_row(uint32_t *restrict sums, const uint8_t *restrict row, size_t n, uint16_t weight)
{
    enum { RUN = 16 }; /* gcc -O2 vectorises only loops of a known length */
    for (; n >= RUN; n -= RUN, sums += RUN, row += RUN)
        for (size_t i = 0; i < RUN; i++)
            sums[i] += (uint32_t)row[i] * weight;
    for (size_t i = 0; i < n; i++)
        sums[i] += (uint32_t)row[i] * weight;
}

/* A pixel is the difference of the running totals at its edges. They may wrap, since the difference does not. */
static void resize_row(uint8_t *out, const uint32_t *sums, size_t width, double per_area)
{
    uint32_t red = 0, green = 0, blue = 0, left[3] = {0};
    for (size_t x = 0, edge = width; edge <= FRAME_SIDE * width; edge += width) {
        for (; x < (edge - 1) / FRAME_SIDE; x++) {
            red += sums[3 * x];
            green += sums[3 * x + 1];
            blue += sums[3 * x + 2];
        }
        const uint32_t whole[3] = {red, green, blue};
        for (size_t c = 0; c < 3; c++) {
            uint32_t right = FRAME_SIDE * whole[c] + (uint32_t)(edge - x * FRAME_SIDE) * sums[3 * x + c];
            *out++ = (uint8_t)lrint((right - left[c]) * per_area);
            left[c] = right;
        }
    }
}

/* The first row after y that differs from it, or the height. */
static size_t end_of_run(const uint8_t *image, size_t y, size_t height, size_t bytes)
{
    size_t end = y + 1;
    while (end < height && memcmp(image + y * bytes, image + end * bytes, bytes) == 0)
        end++;
    return end;
}

/* Drawings are mostly runs of equal rows, and a run costs little more than one row. */
void resize_frame(uint8_t *frame, const uint8_t *image, size_t height, size_t width)
{
    if (height == FRAME_SIDE && width == FRAME_SIDE) {
        memcpy(frame, image, FRAME_BYTES);
        return;
    }
    uint32_t sums[3 * RESIZE_MAX_SIDE];
    size_t bytes = 3 * width, run = 0, run_end = end_of_run(image, 0, height, bytes);
    for (size_t i = 0; i < FRAME_SIDE; i++, frame += ROW_BYTES) {
        size_t bottom = (i + 1) * height;
        if (run * FRAME_SIDE + 2 * height <= bottom && bottom <= run_end * FRAME_SIDE) {
            memcpy(frame, frame - ROW_BYTES, ROW_BYTES);
            continue;
        }
        memset(sums, 0, bytes * sizeof *sums);
        for (size_t at = i * height, next; at < bottom; at = next) {
            if (at == run_end * FRAME_SIDE) {
                run = run_end;
                run_end = end_of_run(image, run, height, bytes);
            }
            next = size_min(bottom, run_end * FRAME_SIDE);
            add_row(sums, image + run * bytes, bytes, (uint16_t)(next - at));
        }
        resize_row(frame, sums, width, 1 / (double)(height * width));
    }
}
