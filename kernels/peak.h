/* Products that never leave the registers, to measure the most that an instruction set can do. */
#pragma once

#include "kernels/simd/isa.h"

#include <stddef.h>

/* Each runs its loop `turns` times, and returns how many multiply-adds that was. */
struct peak_kernels {
    double (*fp32)(size_t turns);
    double (*int8)(size_t turns);
};

ISA_DISPATCH(peak_kernels)
