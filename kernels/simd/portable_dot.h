/* The product of bytes, from 16-bit multiplications. */
#pragma once

#define DOT_NARROW 1
#define DOT_OFFSET 64

typedef int16_t shorts __attribute__((vector_size(sizeof(ivec))));
typedef uint16_t ushorts __attribute__((vector_size(sizeof(ivec))));

INLINE ivec dot_add(ivec sum, ivec h, ivec w)
{
    ushorts low = (ushorts)((shorts)((ushorts)w << 8) >> 8), high = (ushorts)((shorts)w >> 8);
    return (ivec)((ushorts)sum + low * ((ushorts)h & 255) + high * ((ushorts)h >> 8));
}

INLINE ivec dot_widen(ivec sum)
{
    typedef uint32_t uvec __attribute__((vector_size(sizeof(ivec))));
    return ((ivec)((uvec)sum << 16) >> 16) + (sum >> 16);
}
