/* A data folder's meta.json. */
#pragma once

#include "kernels/base/bundle.h"

/* Adds the object's values, and those of its "config" as "config/NAME". Numbers and booleans become float64, and a list
 * one tensor: of texts, unless it holds numbers alone. Nulls are left out. */
bool meta_read(struct bundle *b, const char *path, struct error *err);
