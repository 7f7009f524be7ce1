/* report.html, and its figures as files of their own in figures/. */
#pragma once

#include "kernels/base/bundle.h"

#define FILM_REAL "real_play"
#define FILM_DREAM "dream_play"
#define FILM_BOTH "real_beside_dream"

/* False if the report would replace someone else's file. Ask before the work starts. */
bool report_may_write(const char *folder, struct error *err);

/* `evaluation` is laid out as eval.h5. For any of the films above, `films` holds NAME/frames
 * [episodes][count][FRAME_BYTES], and the texts NAME/labels [episodes], NAME/title and NAME/caption. Figures of an
 * earlier report that this one lacks are removed. */
bool report_write(const char *folder, const struct bundle *evaluation, const struct bundle *films, struct error *err);
