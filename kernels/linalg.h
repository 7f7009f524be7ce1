/* Dense linear algebra through BLAS and LAPACK. Matrices are row-major; a triangular or symmetric one is [n][n], of
 * which only the lower triangle counts. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* out [rows][columns] = a [rows][depth] * b [depth][columns] */
void linalg_multiply(double *out, const double *a, const double *b, size_t rows, size_t depth, size_t columns);

/* Replaces each row of x [rows][n] by lower * row. */
void linalg_lower_apply(float *x, size_t rows, const float *lower, size_t n);

/* Replaces x [n] by the solution of lower * solution = x. */
void linalg_lower_solve(float *x, const float *lower, size_t n);

/* right = left * right, for two lower triangles. `right` must hold zeros above its diagonal. */
void linalg_lower_multiply(float *right, const float *left, size_t n);

/* symmetric += scale * X'X, for x [rows][n]. */
void linalg_add_outer(float *symmetric, float scale, const float *x, size_t rows, size_t n);

/* Replaces a symmetric matrix by its Cholesky factor. False, and the matrix spoilt, if it is not positive definite. */
bool linalg_cholesky(float *symmetric, size_t n);
