/* Transfer: how well a run's fitness foretold its real checks. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Pearson's r of scores [checks] against fitness [generations] at each check's generation. The fitness is first
 * smoothed by a centred mean over `reach` generations on each side, its ends repeated. */
double transfer_correlation(const double *fitness, size_t generations, const int64_t *check_generations,
                            const double *scores, size_t checks, int64_t reach);
