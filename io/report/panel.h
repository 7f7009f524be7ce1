/* Draws one panel of a figure, at the origin of an SVG. */
#pragma once

#include "io/report/axis.h"
#include "io/report/figure.h"

#include <stdio.h>

/* What a figure's panels have in common. */
struct layout {
    const struct figure *figure;
    size_t columns;       /* of panels */
    double width, height; /* of each */
    double top, left;     /* the room for titles, and for the names of rows */
    size_t name_lines;    /* in the longest name of a row */
    struct axis values;   /* of all the panels, not yet fitted */
};

struct layout panel_layout(const struct figure *figure);
void panel_draw(FILE *out, const struct layout *layout, const struct panel *panel);
