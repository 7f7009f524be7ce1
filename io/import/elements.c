#include "io/import/elements.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

struct element element_parse(const char *type)
{
    static const char *const KNOWN[] = {"f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "b1", NULL};
    const char *bare = type + (*type && strchr("<>|=", *type));
    for (const char *const *known = KNOWN; *known; known++)
        if (strcmp(bare, *known) == 0)
            return (struct element){bare[0], (size_t)(bare[1] - '0'), *type == '>'};
    return (struct element){0};
}

enum dtype element_dtype(struct element e)
{
    if (e.kind == 'f' || e.kind == 'B')
        return e.size == 8 ? DTYPE_F64 : DTYPE_F32;
    return e.kind != 'i' && e.size == 1 ? DTYPE_U8 : DTYPE_I64;
}

uint64_t element_bits(const void *at, struct element e)
{
    const unsigned char *bytes = at;
    bool negative = e.kind == 'i' && e.size > 0 && bytes[e.big_endian ? 0 : e.size - 1] >= 128;
    uint64_t bits = negative ? UINT64_MAX : 0;
    for (size_t i = 0; i < e.size; i++)
        bits = bits << 8 | bytes[e.big_endian ? i : e.size - 1 - i];
    return bits;
}

static double half_value(uint64_t bits)
{
    int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
    double size = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
    if (exponent == 31)
        size = fraction ? NAN : INFINITY;
    return bits >> 15 ? -size : size;
}

double element_value(const void *at, struct element e)
{
    union {
        uint64_t bits;
        double value;
    } wide = {element_bits(at, e)};
    union {
        uint32_t bits;
        float value;
    } narrow = {(uint32_t)wide.bits << (e.kind == 'B' ? 16 : 0)};
    if (e.kind == 'f' && e.size != 4)
        return e.size == 8 ? wide.value : half_value(wide.bits);
    return e.kind == 'f' || e.kind == 'B' ? narrow.value : (double)(int64_t)wide.bits;
}

void elements_gather(void *out, enum dtype dtype, const void *from, struct element e, struct shape shape,
                     const size_t *strides)
{
    size_t index[SHAPE_MAX_RANK] = {0}, offset = 0;
    for (size_t i = 0, count = shape_count(shape); i < count; i++) {
        const unsigned char *at = (const unsigned char *)from + offset * e.size;
        if (dtype == DTYPE_F32)
            ((float *)out)[i] = (float)element_value(at, e);
        else if (dtype == DTYPE_F64)
            ((double *)out)[i] = element_value(at, e);
        else if (dtype == DTYPE_I64)
            ((int64_t *)out)[i] = (int64_t)element_bits(at, e);
        else
            ((uint8_t *)out)[i] = *at;
        for (size_t axis = shape.rank; axis-- > 0;) {
            offset += strides[axis];
            if (++index[axis] < shape.dim[axis])
                break;
            offset -= strides[axis] * shape.dim[axis];
            index[axis] = 0;
        }
    }
}

void elements_strides(size_t *strides, struct shape shape, bool fortran)
{
    for (size_t i = 0, stride = 1; i < shape.rank; i++) {
        size_t axis = fortran ? i : shape.rank - 1 - i;
        strides[axis] = stride;
        stride *= shape.dim[axis];
    }
}

size_t elements_bytes(struct shape shape, size_t size)
{
    for (size_t i = 0; i < shape.rank; i++)
        if (__builtin_mul_overflow(size, shape.dim[i], &size))
            return SIZE_MAX;
    return size;
}
