/* Model files, ready for use. */
#pragma once

#include "kernels/simd/isa.h"
#include "sim/model/model.h"

/* Reads a model file into an empty bundle, or the built-in model if `path` is NULL; then as models_view. */
bool models_load(struct model *model, struct bundle *to, const char *path, enum isa isa, struct error *err);

/* Checks and views a model's bundle. If it has a start pool but no feature statistics, measures and adds them. */
bool models_view(struct model *model, struct bundle *bundle, enum isa isa, struct error *err);
