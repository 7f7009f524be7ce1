#include "sim/measure/measures.h"

#include "kernels/base/sizes.h"

const char *const SUM_NAMES[BOX_SUMS] = {
    [SUM_HITS] = "hits",
    [SUM_INTERCEPTIONS] = "interceptions",
    [SUM_VISITS] = "visits",
    [SUM_CHANCES] = "chances",
    [SUM_CAUGHT] = "caught",
    [SUM_SIGN_FRAMES] = "sign_frames",
    [SUM_RECOLOUR_FRAMES] = "recolour_frames",
};

const char *const MEASURE_NAMES[BOX_MEASURES] = {
    [MEASURE_RETURN] = "return",
    [MEASURE_LENGTH] = "length",
    [MEASURE_CATCH_RATE] = "catch_rate",
    [MEASURE_PER_VISIT] = "interceptions_per_visit",
    [MEASURE_GAP] = "gap",
    [MEASURE_SIGN_AGREEMENT] = "sign_agreement",
    [MEASURE_LEAD_A] = "lead_a",
    [MEASURE_LEAD_B] = "lead_b",
    [MEASURE_LEAD_NORMALISED] = "lead_b_normalised",
    [MEASURE_EFFECT] = "recolour_effect",
    [MEASURE_FLIPS] = "recolour_flips",
    [MEASURE_SLOPE] = "recolour_slope",
    [MEASURE_NULL] = "recolour_null",
    [MEASURE_R2_PLAIN] = "r2",
    [MEASURE_R2] = "r2_with_products",
    [MEASURE_COEFFICIENTS] = "coef_x_err",
    "coef_ball_vx",
    "coef_ball_vy",
    "coef_paddle_vx",
    "coef_speed",
    "coef_speed_x_err",
    "coef_speed_ball_vx",
};

static const enum sum RATIOS[][2] = {
    [MEASURE_RETURN] = {SUM_RETURN, SUM_EPISODES},
    [MEASURE_LENGTH] = {SUM_LENGTH, SUM_EPISODES},
    [MEASURE_CATCH_RATE] = {SUM_CAUGHT, SUM_CHANCES},
    [MEASURE_PER_VISIT] = {SUM_INTERCEPTIONS, SUM_VISITS},
    [MEASURE_GAP] = {SUM_GAP, SUM_VISITS},
    [MEASURE_SIGN_AGREEMENT] = {SUM_SIGN_AGREED, SUM_SIGN_FRAMES},
    [MEASURE_LEAD_A] = {SUM_LEAD_A, SUM_INTERCEPTIONS},
    [MEASURE_LEAD_B] = {SUM_LEAD_B, SUM_INTERCEPTIONS},
    [MEASURE_LEAD_NORMALISED] = {SUM_LEAD_NORMALISED, SUM_LEAD_DESCENTS},
};

static void compute_recolour(double *values, const double *totals)
{
    const double *pairs = totals + SUM_RECOLOUR_PAIRS;
    double frames = totals[SUM_RECOLOUR_FRAMES];
    double spread = sqrt(statistics_variance(totals[SUM_DRIVE] / frames, totals[SUM_DRIVE_SQUARED] / frames));
    values[MEASURE_EFFECT] = statistics_ratio(totals[SUM_CHANGE], pairs[PAIR_COUNT] * spread);
    values[MEASURE_FLIPS] = statistics_ratio(totals[SUM_FLIPS], pairs[PAIR_COUNT]);
    values[MEASURE_SLOPE] = statistics_ratio(pairs_slope(pairs), spread);
    values[MEASURE_NULL] = statistics_ratio(totals[SUM_NULL_CHANGE], totals[SUM_NULL_FRAMES] * spread);
}

void measures_compute(double *values, const double *totals, bool box)
{
    for (size_t m = 0; m < size_min(measures_count(box), COUNT_OF(RATIOS)); m++)
        values[m] = statistics_ratio(totals[RATIOS[m][0]], totals[RATIOS[m][1]]);
    if (!box)
        return;
    compute_recolour(values, totals);
    struct regression fit = regression_solve(totals + SUM_REGRESSION);
    values[MEASURE_R2_PLAIN] = fit.r2_plain;
    values[MEASURE_R2] = fit.r2;
    for (size_t term = 0; term < TERMS; term++)
        values[MEASURE_COEFFICIENTS + term] = fit.coefficients[term];
}
