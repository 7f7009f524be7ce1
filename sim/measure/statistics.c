#include "sim/measure/statistics.h"

/* Hoare's selection: puts the value of that rank in its place, with none larger before it and none smaller after. */
static void place(double *values, ptrdiff_t n, ptrdiff_t rank)
{
    for (ptrdiff_t low = 0, high = n - 1; low < high;) {
        double pivot = values[rank];
        ptrdiff_t i = low, j = high;
        while (i <= j) {
            while (values[i] < pivot)
                i++;
            while (values[j] > pivot)
                j--;
            if (i <= j) {
                double swapped = values[i];
                values[i++] = values[j];
                values[j--] = swapped;
            }
        }
        low = j < rank ? i : low;
        high = rank < i ? j : high;
    }
}

double statistics_quantile(double *values, size_t n, size_t part, size_t whole)
{
    size_t rank = (n - 1) * part / whole, rest = (n - 1) * part % whole;
    place(values, (ptrdiff_t)n, (ptrdiff_t)rank);
    if (rest == 0)
        return values[rank];
    double next = values[rank + 1];
    for (size_t i = rank + 2; i < n; i++)
        next = values[i] < next ? values[i] : next;
    return values[rank] + (next - values[rank]) * (double)rest / (double)whole;
}

double statistics_variance(double mean, double mean_square)
{
    double variance = mean_square - mean * mean;
    return variance > 1e-11 * mean_square ? variance : 0;
}

void pairs_add(double *sums, double x, double y)
{
    sums[PAIR_COUNT] += 1;
    sums[PAIR_X] += x;
    sums[PAIR_Y] += y;
    sums[PAIR_XX] += x * x;
    sums[PAIR_XY] += x * y;
    sums[PAIR_YY] += y * y;
}

static double variance(const double *sums, enum pair_sum first, enum pair_sum second)
{
    return statistics_variance(sums[first] / sums[PAIR_COUNT], sums[second] / sums[PAIR_COUNT]);
}

static double covariance(const double *sums)
{
    return (sums[PAIR_XY] - sums[PAIR_X] * sums[PAIR_Y] / sums[PAIR_COUNT]) / sums[PAIR_COUNT];
}

double pairs_variance(const double *sums)
{
    return variance(sums, PAIR_Y, PAIR_YY);
}

double pairs_correlation(const double *sums)
{
    return statistics_ratio(covariance(sums), sqrt(variance(sums, PAIR_X, PAIR_XX) * pairs_variance(sums)));
}

double pairs_slope(const double *sums)
{
    return statistics_ratio(covariance(sums), variance(sums, PAIR_X, PAIR_XX));
}
