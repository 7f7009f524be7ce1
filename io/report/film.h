/* Episodes that play side by side: as an animation, and as rows of stills for print. */
#pragma once

#include "io/report/gif.h"
#include "kernels/base/bundle.h"

#include <stdio.h>

/* Starts zeroed. */
struct film {
    const char *title, *caption;
    const char *const *labels; /* [episodes] */
    size_t episodes, frames, stills;
    struct gif moving, still;
};

/* Encodes the film of that name, whose texts it borrows. Leaves `episodes` 0 if the bundle has none. */
bool film_encode(struct film *film, const struct bundle *films, const char *name, struct error *err);
void film_free(struct film *film);

/* An SVG document of the stills. */
void film_write_file(FILE *out, const struct film *film);

/* HTML with the animation and the stills. */
void film_write_inline(FILE *out, const struct film *film);
