#include "kernels/blas.h"

#include <cblas.h>

void blas_single_thread(void)
{
    openblas_set_num_threads(1);
}

const char *blas_name(void)
{
    return openblas_get_config();
}
