#include "io/report/palette.h"

#include <math.h>
#include <string.h>

enum { BITS = 6, CELLS = 1 << 3 * BITS };

struct cell {
    uint32_t index, count;
    uint64_t sum[3];
    uint8_t mean[3];
    float weight, distance; /* from the nearest colour so far */
};

static uint32_t cell_of(const uint8_t *pixel)
{
    return (uint32_t)(pixel[0] >> (8 - BITS) << 2 * BITS | pixel[1] >> (8 - BITS) << BITS | pixel[2] >> (8 - BITS));
}

int palette_distance(const uint8_t *a, const uint8_t *b)
{
    return (a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1]) + (a[2] - b[2]) * (a[2] - b[2]);
}

/* Lists the cells that have pixels, and returns how many. places [CELLS] starts zeroed. */
static size_t count_cells(struct cell *cells, uint32_t *places, const uint8_t *pixels, size_t count)
{
    uint32_t used = 0;
    for (const uint8_t *pixel = pixels; pixel < pixels + 3 * count; pixel += 3) {
        uint32_t index = cell_of(pixel);
        if (!places[index])
            places[index] = ++used;
        struct cell *c = &cells[places[index] - 1];
        c->index = index;
        c->count++;
        for (size_t i = 0; i < 3; i++)
            c->sum[i] += pixel[i];
    }
    for (struct cell *c = cells; c < cells + used; c++) {
        for (size_t i = 0; i < 3; i++)
            c->mean[i] = (uint8_t)lround((double)c->sum[i] / c->count);
        c->weight = sqrtf((float)c->count);
        c->distance = INFINITY;
    }
    return used;
}

/* Each new colour goes to the cell that is worst served: far from every colour so far, and common. Counting by the
 * square root keeps a small bright object from losing to a large dull background. */
bool palette_fit(struct palette *p, struct arena *arena, const uint8_t *pixels, size_t count)
{
    struct cell *cells = arena_take(arena, struct cell, CELLS), *worst = cells;
    uint32_t *places = arena_take(arena, uint32_t, CELLS);
    *p = (struct palette){.nearest = arena_take(arena, uint8_t, CELLS)};
    if (arena->failed)
        return false;
    size_t used = count_cells(cells, places, pixels, count);
    for (size_t colour = 0; colour < PALETTE_COLOURS && worst; colour++) {
        memcpy(p->colours[colour], worst->mean, 3);
        float most = 0;
        worst = NULL;
        for (struct cell *c = cells; c < cells + used; c++) {
            float distance = (float)palette_distance(c->mean, p->colours[colour]);
            if (distance < c->distance) {
                c->distance = distance;
                p->nearest[c->index] = (uint8_t)colour;
            }
            if (c->distance * c->weight > most) {
                most = c->distance * c->weight;
                worst = c;
            }
        }
    }
    return true;
}

uint8_t palette_index(const struct palette *p, const uint8_t *pixel)
{
    return p->nearest[cell_of(pixel)];
}
