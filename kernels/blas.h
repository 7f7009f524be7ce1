/* The BLAS library's own settings. */
#pragma once

/* Ranks fill the cores already, and a result's bits must not depend on a thread count. */
void blas_single_thread(void);

/* The library with its version, and the kernel that it chose for this CPU. Its results' bits depend on both. */
const char *blas_name(void);
