#include "kernels/base/records.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

struct path {
    char text[256];
};

static struct path path_of(const char *table, const char *column)
{
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/%s", table, column);
    return path;
}

size_t records_count(const struct bundle *b, const char *table)
{
    struct path prefix = path_of(table, "");
    for (size_t i = 0, length = strlen(prefix.text); i < b->count; i++)
        if (b->tensors[i].column && strncmp(b->tensors[i].name, prefix.text, length) == 0)
            return b->tensors[i].shape.dim[0];
    return 0;
}

double records_number(const struct bundle *b, const char *table, size_t row, const char *column)
{
    const struct tensor *t = bundle_find(b, path_of(table, column).text);
    return t && t->dtype != DTYPE_TEXT ? tensor_number(t, row) : NAN;
}

const char *records_text(const struct bundle *b, const char *table, size_t row, const char *column)
{
    const struct tensor *t = bundle_find(b, path_of(table, column).text);
    return t && t->dtype == DTYPE_TEXT ? ((const char **)t->data)[row] : "";
}

/* NULL when memory runs out, or if the column has another type. */
static void *cells_of(struct record r, const char *column, enum dtype dtype)
{
    assert(r.row < r.rows);
    struct path path = path_of(r.table, column);
    const struct tensor *t = bundle_find(r.bundle, path.text);
    if (t)
        return t->dtype == dtype ? t->data : NULL;
    void *cells = bundle_add(r.bundle, path.text, dtype, SHAPE(r.rows), NULL, "");
    if (!cells)
        return NULL;
    r.bundle->tensors[r.bundle->count - 1].column = true;
    for (size_t i = 0; dtype == DTYPE_F64 && i < r.rows; i++)
        ((double *)cells)[i] = NAN;
    return cells;
}

void record_real(struct record r, const char *column, double value)
{
    double *cells = cells_of(r, column, DTYPE_F64);
    if (cells)
        cells[r.row] = value;
}

void record_int(struct record r, const char *column, int64_t value)
{
    int64_t *cells = cells_of(r, column, DTYPE_I64);
    if (cells)
        cells[r.row] = value;
}

void record_text(struct record r, const char *column, const char *text)
{
    const char **cells = cells_of(r, column, DTYPE_TEXT);
    if (cells)
        cells[r.row] = arena_printf(&r.bundle->arena, "%s", text);
}
