/* report.html, and its figures as files of their own in figures/. */
#pragma once

#include "kernels/base/bundle.h"

/* False if the report would replace someone else's file. Ask before the work starts. */
bool report_may_write(const char *folder, struct error *err);

/* `evaluation` is laid out as eval.h5. `films` may be empty; else it holds, for some of the names in REPORT_FILMS,
 * NAME/frames [count][height][width][3] bytes, NAME/title and NAME/caption. Figures of an earlier report that this one
 * lacks are removed. */
bool report_write(const char *folder, const struct bundle *evaluation, const struct bundle *films, struct error *err);
