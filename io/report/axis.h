/* A range of numbers laid along a line, with round ticks. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { AXIS_TICKS = 16 };

struct axis {
    double low, high; /* their logarithms, once a logarithmic axis is fitted */
    bool logarithmic;
    bool whole; /* all its values are integers */
    double from, to;
    size_t ticks;
    struct tick {
        double value;
        char label[32];
    } tick[AXIS_TICKS];
};

/* Holds nothing yet. */
struct axis axis_empty(void);

/* Widens the range to hold the value, if that is finite. */
void axis_hold(struct axis *a, double value);

/* Adds a margin, and ticks about `spacing` apart, for a line between these coordinates. */
void axis_fit(struct axis *a, double from, double to, double spacing);

/* The value's coordinate, kept on the line. */
double axis_place(const struct axis *a, double value);
