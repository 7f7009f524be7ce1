/* Pictures and looping animations as GIF, through giflib. */
#pragma once

#include "kernels/base/error.h"

#include <stddef.h>
#include <stdint.h>

/* Each pixel becomes a square this wide, so that viewers which smooth what they enlarge keep it sharp. */
enum { GIF_ZOOM = 3 };

struct gif {
    unsigned char *bytes; /* the caller frees it, even after a failure */
    size_t size;
};

/* From RGB frames [count][height][width][3]. */
bool gif_encode(struct gif *gif, const uint8_t *frames, size_t count, size_t height, size_t width, struct error *err);
