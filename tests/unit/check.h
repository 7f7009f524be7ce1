/* cmocka, and what the unit tests share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "kernels/base/arena.h"
#include "kernels/random.h"
#include "kernels/simd/isa.h"

#include <math.h>

/* Starts a test that has no use for cmocka's state. */
#define TEST(name) static void name(void **state __attribute__((unused)))

/* The instruction sets that can run here, unless the build names those that it emulates. */
#ifndef TESTED_SETS
#define TESTED_SETS isa_available()
#endif

#define FOR_EACH_ISA(isa)                                                                                              \
    for (enum isa isa = 0; (isa) < ISA_COUNT; (isa)++)                                                                 \
        if (TESTED_SETS >> (isa)&1)

/* Fails on NaN too. */
#define assert_close(actual, expected, tolerance) check_close(actual, expected, tolerance, #actual, __FILE__, __LINE__)

static inline void check_close(double actual, double expected, double tolerance, const char *what, const char *file,
                               int line)
{
    if (!(fabs(actual - expected) <= tolerance))
        fail_msg("%s:%d: %s is %.9g, not within %g of %.9g", file, line, what, actual, tolerance, expected);
}

/* n draws from N(0, scale^2). */
static inline float *check_normals(struct arena *arena, struct rng *rng, size_t n, float scale)
{
    float *values = arena_take(arena, float, n);
    rng_normals(rng, values, n);
    for (size_t i = 0; i < n; i++)
        values[i] *= scale;
    return values;
}
