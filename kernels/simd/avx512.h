/* AVX-512 F and BW, with or without VNNI. */
#pragma once

#include <immintrin.h>

#define VEC_LANES 16
#define VEC_REGISTERS 32
VEC_TYPES(VEC_LANES);

INLINE vec vec_splat(float x)
{
    return _mm512_set1_ps(x);
}

INLINE vec vec_fma(vec a, vec b, vec c)
{
    return _mm512_fmadd_ps(a, b, c);
}

INLINE vec vec_min(vec a, vec b)
{
    return _mm512_min_ps(a, b);
}

INLINE vec vec_max(vec a, vec b)
{
    return _mm512_max_ps(a, b);
}

INLINE vec vec_sqrt(vec x)
{
    return _mm512_sqrt_ps(x);
}
