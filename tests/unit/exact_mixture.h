/* The mixture's loss in doubles, straight from the density. */
#pragma once

#include <math.h>
#include <stddef.h>

static inline double exact_mixture_nll(const double *row, const double *target, size_t components, size_t size)
{
    const double *mean = row + components, *logstd = mean + components * size;
    double likelihood = 0, odds = 0;
    for (size_t k = 0; k < components; k++) {
        double density = 1;
        for (size_t i = 0; i < size; i++) {
            double deviation = exp(fmin(2, fmax(-7, logstd[k * size + i])));
            double error = (target[i] - mean[k * size + i]) / deviation;
            density *= exp(-error * error / 2) / (deviation * sqrt(2 * M_PI));
        }
        likelihood += exp(row[k]) * density;
        odds += exp(row[k]);
    }
    return -log(likelihood / odds);
}
