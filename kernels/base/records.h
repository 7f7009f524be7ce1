/* A bundle's tables: TABLE/COLUMN tensors of one length, marked as columns. */
#pragma once

#include "kernels/base/bundle.h"

/* 0 if there is no such table. */
size_t records_count(const struct bundle *b, const char *table);

/* NaN, or "", if there is no such column. */
double records_number(const struct bundle *b, const char *table, size_t row, const char *column);
const char *records_text(const struct bundle *b, const char *table, size_t row, const char *column);

/* One row of a table that is being filled. Setting a cell makes its column if need be, full of NaN, 0 or "". */
struct record {
    struct bundle *bundle;
    const char *table;
    size_t rows, row;
};

void record_real(struct record r, const char *column, double value);
void record_int(struct record r, const char *column, int64_t value);
void record_text(struct record r, const char *column, const char *text);
