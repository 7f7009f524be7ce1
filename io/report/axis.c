#include "io/report/axis.h"

#include <math.h>
#include <stdio.h>

static const double MARGIN = 0.04, LARGEST = 1e300;

struct axis axis_empty(void)
{
    return (struct axis){.low = INFINITY, .high = -INFINITY, .whole = true};
}

void axis_hold(struct axis *a, double value)
{
    if (!(fabs(value) < LARGEST))
        return;
    a->low = fmin(a->low, value);
    a->high = fmax(a->high, value);
    a->whole &= value == round(value);
}

/* 1, 2 or 5 times a power of ten. */
static double round_step(double wanted)
{
    double power = pow(10, floor(log10(wanted))), ratio = wanted / power;
    return power * (ratio < 1.5 ? 1 : ratio < 3.3 ? 2 : ratio < 7.5 ? 5 : 10);
}

static void add_tick(struct axis *a, double position, double step)
{
    struct tick *tick = &a->tick[a->ticks++];
    tick->value = a->logarithmic ? pow(10, position) : position;
    const char *sign = tick->value < 0 ? "−" : "";
    if (a->logarithmic || step < 1e-5 || step > 1e5)
        snprintf(tick->label, sizeof tick->label, "%s%.6g", sign, fabs(tick->value));
    else
        snprintf(tick->label, sizeof tick->label, "%s%.*f", sign, (int)fmax(0, ceil(-log10(step) - 0.01)),
                 fabs(tick->value));
}

void axis_fit(struct axis *a, double from, double to, double spacing)
{
    if (a->low > a->high)
        a->low = a->high = 0;
    if (a->logarithmic) {
        a->low = log10(a->low);
        a->high = log10(a->high);
    }
    double size = fmax(fabs(a->low), fabs(a->high)), span = a->high - a->low;
    double margin = span > 1e-4 * size ? MARGIN * span : size > 0 ? 0.1 * size : 1;
    a->low -= margin;
    a->high += margin;
    a->from = from;
    a->to = to;
    double step = round_step((a->high - a->low) * spacing / fabs(to - from));
    if (a->logarithmic || a->whole)
        step = fmax(step, 1);
    for (long i = lround(ceil(a->low / step)); (double)i * step <= a->high && a->ticks < AXIS_TICKS; i++)
        add_tick(a, (double)i * step, step);
}

double axis_place(const struct axis *a, double value)
{
    double share = ((a->logarithmic ? log10(value) : value) - a->low) / (a->high - a->low);
    return a->from + (a->to - a->from) * fmin(1, fmax(0, share));
}
