/* NumPy's .npy files, read a slice at a time. */
#pragma once

#include "io/import/elements.h"
#include "kernels/base/arena.h"

#include <stdio.h>

/* Starts zeroed. Call npy_close whether or not npy_open succeeds. Every failure is bad input, and names the file. */
struct npy {
    struct shape shape;
    struct element element;

    struct arena arena;
    const char *path;
    FILE *file;
    size_t start;        /* of the data, in the file */
    unsigned char *held; /* a file in Fortran order has no slices, so it is all here, row-major, as element_dtype */
};

bool npy_open(struct npy *n, const char *path, struct error *err);

/* Converts `count` elements, from position `first` in row-major order, to `dtype`: DTYPE_F32, or element_dtype. */
bool npy_read(struct npy *n, void *out, enum dtype dtype, size_t first, size_t count, struct error *err);

void npy_close(struct npy *n);
