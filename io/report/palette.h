/* The colours of a GIF. */
#pragma once

#include "kernels/base/arena.h"

#include <stdint.h>

enum { PALETTE_COLOURS = 255 /* a GIF's last index means "as before" */ };

struct palette {
    uint8_t colours[PALETTE_COLOURS + 1][3];
    uint8_t *nearest; /* for each cell of the colour cube */
};

/* Chooses colours for pixels [count][3]. False when the arena runs out. */
bool palette_fit(struct palette *p, struct arena *arena, const uint8_t *pixels, size_t count);

/* For a pixel that the palette was fitted to. */
uint8_t palette_index(const struct palette *p, const uint8_t *pixel);

/* The squared distance between two colours. */
int palette_distance(const uint8_t *a, const uint8_t *b);
