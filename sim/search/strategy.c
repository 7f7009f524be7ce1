#include "sim/search/strategy.h"

#include <math.h>
#include <stdlib.h>

static double raw_weight(size_t rank, size_t popsize)
{
    return log((double)(popsize + 1) / (double)(2 * (rank + 1)));
}

struct strategy strategy_for(size_t n, size_t popsize, bool diagonal)
{
    double sum[2] = {0}, squares[2] = {0}; /* of the positive weights, then of the negative ones */
    for (size_t rank = 0; rank < popsize; rank++) {
        double w = raw_weight(rank, popsize);
        sum[w < 0] += fabs(w);
        squares[w < 0] += w * w;
    }
    double size = (double)n, mu = sum[0] * sum[0] / squares[0], mu_negative = sum[1] * sum[1] / squares[1];
    double haste = diagonal ? (size + 2) / 3 : 1; /* a diagonal has less to learn: Ros and Hansen 2008 */

    struct strategy s = {.n = n, .popsize = popsize, .diagonal = diagonal};
    s.c_sigma = (mu + 2) / (size + mu + 5);
    s.d_sigma = 1 + 2 * fmax(0, sqrt((mu - 1) / (size + 1)) - 1) + s.c_sigma;
    s.c_c = (4 + mu / size) / (size + 4 + 2 * mu / size);
    s.c_1 = haste * 2 / ((size + 1.3) * (size + 1.3) + mu);
    s.c_mu = fmin(1 - s.c_1, haste * 2 * (0.25 + mu + 1 / mu - 2) / ((size + 2) * (size + 2) + mu));
    double negative_sum =
        fmin(fmin(1 + s.c_1 / s.c_mu, 1 + 2 * mu_negative / (mu + 2)), (1 - s.c_1 - s.c_mu) / (size * s.c_mu));
    s.positive_scale = 1 / sum[0];
    s.negative_scale = negative_sum / sum[1];
    s.weight_sum = 1 - negative_sum;
    /* In a period this long, the negative weights can take away at most half of the variance in any direction. */
    s.period = (size_t)fmax(1, 0.5 / (size * (s.c_1 + s.c_mu)));
    return s;
}

static int better_first(const void *a, const void *b)
{
    double x = ((const struct ranked *)a)->fitness, y = ((const struct ranked *)b)->fitness;
    if (isnan(x) || isnan(y))
        return !isnan(y) - !isnan(x);
    return (x < y) - (x > y);
}

bool strategy_rank(struct share *shares, struct ranked *order, const struct strategy *s, const double *fitness)
{
    for (size_t i = 0; i < s->popsize; i++)
        order[i] = (struct ranked){fitness[i], i};
    qsort(order, s->popsize, sizeof *order, better_first);
    for (size_t first = 0, end = 0; first < s->popsize; first = end) {
        struct share total = {0};
        for (; end < s->popsize && better_first(order + first, order + end) == 0; end++) {
            double w = raw_weight(end, s->popsize);
            total.positive += fmax(w, 0) * s->positive_scale;
            total.negative += fmin(w, 0) * s->negative_scale;
        }
        double tied = (double)(end - first);
        for (size_t i = first; i < end; i++)
            shares[order[i].candidate] = (struct share){total.positive / tied, total.negative / tied};
    }
    return better_first(order, order + s->popsize - 1) != 0;
}
