/* Opens a file of an expected format, and says what else it is when it is not. */
#pragma once

#include "kernels/base/error.h"

#include <stdio.h>

/* The file, at its start, if it begins with `magic`; otherwise NULL. `writer` is the call that makes such files, such
 * as "torch.save". The message leaves the path to the caller. */
FILE *signature_open(size_t *size, const char *path, const char *magic, const char *writer, struct error *err);
