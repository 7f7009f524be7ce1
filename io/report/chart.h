/* A whole figure in SVG: its legend and its panels. */
#pragma once

#include "io/report/figure.h"

#include <stdio.h>

/* One SVG document, with the panels in a grid. */
void chart_write_file(FILE *out, const struct figure *figure);

/* HTML with an SVG for each panel, so that they can wrap in a narrow window. */
void chart_write_inline(FILE *out, const struct figure *figure);
