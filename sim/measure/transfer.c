#include "sim/measure/transfer.h"

#include "kernels/base/sizes.h"
#include "sim/measure/statistics.h"

double transfer_correlation(const double *fitness, size_t generations, const int64_t *check_generations,
                            const double *scores, size_t checks, int64_t reach)
{
    double pairs[PAIR_SUMS] = {0};
    for (size_t c = 0; generations > 0 && c < checks; c++) {
        double sum = 0;
        for (int64_t g = check_generations[c] - reach; g <= check_generations[c] + reach; g++)
            sum += fitness[g < 0 ? 0 : size_min((size_t)g, generations - 1)];
        pairs_add(pairs, sum / (double)(2 * reach + 1), scores[c]);
    }
    return pairs[PAIR_COUNT] > 2 ? pairs_correlation(pairs) : NAN;
}
