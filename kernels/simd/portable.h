/* Plain C on the compiler's generic vectors. */
#pragma once

#include <math.h>

#define VEC_LANES 4
#define VEC_REGISTERS 16
VEC_TYPES(VEC_LANES);

INLINE vec vec_splat(float x)
{
    return (vec){x, x, x, x};
}

INLINE vec vec_fma(vec a, vec b, vec c)
{
    return a * b + c;
}

INLINE vec vec_min(vec a, vec b)
{
    return (vec)(((a < b) & (ivec)a) | (~(a < b) & (ivec)b));
}

INLINE vec vec_max(vec a, vec b)
{
    return (vec)(((a > b) & (ivec)a) | (~(a > b) & (ivec)b));
}

INLINE vec vec_sqrt(vec x)
{
    return (vec){sqrtf(x[0]), sqrtf(x[1]), sqrtf(x[2]), sqrtf(x[3])};
}

INLINE void vec_store_bytes(uint8_t *to, ivec v)
{
    for (int i = 0; i < VEC_LANES; i++)
        to[i] = (uint8_t)v[i];
}

#include "kernels/simd/portable_dot.h"
