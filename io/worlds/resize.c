#include "io/worlds/resize.h"

#include "kernels/base/sizes.h"

#include <string.h>

/* Along a side of n, measure in units that make a source pixel FRAME_SIDE long and a frame's pixel n long. Overlaps are
 * then whole numbers, and a pixel's weighted sum fits 32 bits. */
static uint8_t overlap(size_t source, size_t pixel, size_t n)
{
    return (uint8_t)(size_min((source + 1) * FRAME_SIDE, (pixel + 1) * n) - size_max(source * FRAME_SIDE, pixel * n));
}

static void add_row(uint32_t *restrict sums, const uint8_t *restrict row, size_t n, uint8_t weight)
{
    enum { RUN = 16 }; /* gcc -O2 vectorises only loops of a known length */
    for (; n >= RUN; n -= RUN, sums += RUN, row += RUN)
        for (size_t i = 0; i < RUN; i++)
            sums[i] += (uint16_t)(row[i] * weight);
    for (size_t i = 0; i < n; i++)
        sums[i] += (uint16_t)(row[i] * weight);
}

static void resize_row(uint8_t *out, const uint32_t *sums, size_t width, uint32_t area)
{
    for (size_t j = 0; j < FRAME_SIDE; j++) {
        uint32_t red = area / 2, green = red, blue = red;
        for (size_t x = j * width / FRAME_SIDE; x * FRAME_SIDE < (j + 1) * width; x++) {
            uint32_t weight = overlap(x, j, width);
            red += weight * sums[3 * x];
            green += weight * sums[3 * x + 1];
            blue += weight * sums[3 * x + 2];
        }
        *out++ = (uint8_t)(red / area);
        *out++ = (uint8_t)(green / area);
        *out++ = (uint8_t)(blue / area);
    }
}

void resize_frame(uint8_t *frame, const uint8_t *image, size_t height, size_t width)
{
    if (height == FRAME_SIDE && width == FRAME_SIDE) {
        memcpy(frame, image, FRAME_BYTES);
        return;
    }
    uint32_t sums[3 * RESIZE_MAX_SIDE];
    for (size_t i = 0; i < FRAME_SIDE; i++) {
        memset(sums, 0, 3 * width * sizeof *sums);
        for (size_t y = i * height / FRAME_SIDE; y * FRAME_SIDE < (i + 1) * height; y++)
            add_row(sums, image + 3 * y * width, 3 * width, overlap(y, i, height));
        resize_row(frame + 3 * i * FRAME_SIDE, sums, width, (uint32_t)(height * width));
    }
}
