/* AVX2 with FMA, with or without AVX-VNNI. */
#pragma once

#include <immintrin.h>

#define VEC_LANES 8
#define VEC_REGISTERS 16
VEC_TYPES(VEC_LANES);

INLINE vec vec_splat(float x)
{
    return _mm256_set1_ps(x);
}

INLINE vec vec_fma(vec a, vec b, vec c)
{
    return _mm256_fmadd_ps(a, b, c);
}

INLINE vec vec_min(vec a, vec b)
{
    return _mm256_min_ps(a, b);
}

INLINE vec vec_max(vec a, vec b)
{
    return _mm256_max_ps(a, b);
}

INLINE vec vec_sqrt(vec x)
{
    return _mm256_sqrt_ps(x);
}
