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

INLINE void vec_store_bytes(uint8_t *to, ivec v)
{
    typedef uint8_t bytes __attribute__((vector_size(VEC_LANES)));
    bytes low = __builtin_convertvector(v, bytes);
    memcpy(to, &low, VEC_LANES);
}

#ifdef __AVX512VNNI__
#define DOT_NARROW 0
#define DOT_OFFSET 128

INLINE ivec dot_add(ivec sum, ivec h, ivec w)
{
    return (ivec)_mm512_dpbusd_epi32((__m512i)sum, (__m512i)h, (__m512i)w);
}
#else
#define DOT_NARROW 1
#define DOT_OFFSET 64 /* h then stays under 128, where vpmaddubsw cannot saturate */

INLINE ivec dot_add(ivec sum, ivec h, ivec w)
{
    return (ivec)_mm512_add_epi16((__m512i)sum, _mm512_maddubs_epi16((__m512i)h, (__m512i)w));
}

INLINE ivec dot_widen(ivec sum)
{
    return (ivec)_mm512_madd_epi16((__m512i)sum, _mm512_set1_epi16(1));
}
#endif
