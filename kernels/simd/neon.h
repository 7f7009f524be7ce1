/* NEON on arm64, with or without the dot product. */
#pragma once

#include <arm_neon.h>

#define VEC_LANES 4
#define VEC_REGISTERS 32
VEC_TYPES(VEC_LANES);

INLINE vec vec_splat(float x)
{
    return vdupq_n_f32(x);
}

INLINE vec vec_fma(vec a, vec b, vec c)
{
    return vfmaq_f32(c, a, b);
}

INLINE vec vec_min(vec a, vec b)
{
    return vminq_f32(a, b);
}

INLINE vec vec_max(vec a, vec b)
{
    return vmaxq_f32(a, b);
}

INLINE vec vec_sqrt(vec x)
{
    return vsqrtq_f32(x);
}
