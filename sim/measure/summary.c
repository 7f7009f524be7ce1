#include "sim/measure/summary.h"

#include <stdio.h>
#include <string.h>

enum { SHARES = MAX_HEADLINES };
static const char *const SHARE_NAMES[SHARES] = {"catch_rate_of_oracle", "interceptions_of_oracle"};

static void record_suffixed(struct record r, const char *name, const char *suffix, double value)
{
    char column[64];
    snprintf(column, sizeof column, "%s_%s", name, suffix);
    record_real(r, column, value);
}

void summary_estimate(struct record r, const char *name, struct estimate e)
{
    record_real(r, name, e.value);
    record_suffixed(r, name, "low", e.low);
    record_suffixed(r, name, "high", e.high);
}

static const char *policy_text(const struct bundle *b, size_t policy, const char *column)
{
    return records_text(b, "policies", policy, column);
}

/* The first policy with this text in that column. */
static size_t find_policy(const struct bundle *b, const struct standings *st, const char *column, const char *text)
{
    size_t p = 0;
    while (p < st->policies && strcmp(policy_text(b, p, column), text) != 0)
        p++;
    return p;
}

static void record_policy(struct record r, size_t policy)
{
    static const char PREFIX[] = "policies/";
    for (size_t i = 0, count = r.bundle->count; i < count; i++) {
        struct tensor t = r.bundle->tensors[i];
        if (!t.column || strncmp(t.name, PREFIX, strlen(PREFIX)) != 0)
            continue;
        const char *column = t.name + strlen(PREFIX);
        if (t.dtype == DTYPE_TEXT)
            record_text(r, column, ((const char **)t.data)[policy]);
        else
            record_real(r, column, tensor_number(&t, policy));
    }
}

static void record_slice(struct record r, const struct scores *s, const struct scores *oracle, size_t i)
{
    const struct slice *slice = &s->slice[i];
    record_text(r, "tercile", SLICE_NAMES[i]);
    record_int(r, "episodes", (int64_t)slice->totals[SUM_EPISODES]);
    if (s->box) {
        record_real(r, "mass_min", slice->mass_min);
        record_real(r, "mass_max", slice->mass_max);
    }
    for (size_t sum = 0; sum < measures_sums(s->box); sum++)
        if (SUM_NAMES[sum])
            record_int(r, SUM_NAMES[sum], (int64_t)slice->totals[sum]);
    for (size_t m = 0; m < measures_count(s->box); m++)
        summary_estimate(r, MEASURE_NAMES[m], slice->measures[m]);
    for (size_t h = 0; s->box && h < SHARES; h++)
        summary_estimate(r, SHARE_NAMES[h], scores_share(slice, &oracle->slice[i], h));
}

static void store_rows(struct bundle *b, const struct standings *st)
{
    struct record r = {.bundle = b, .table = "summary"};
    for (size_t i = 0; i < st->splits * st->policies; i++)
        r.rows += st->scores[i].slices;
    size_t oracle = find_policy(b, st, "policy", "oracle");
    for (size_t split = 0; split < st->splits; split++) {
        const struct scores *scores = st->scores + split * st->policies;
        for (size_t p = 0; p < st->policies; p++)
            for (size_t i = 0; i < scores[p].slices; i++, r.row++) {
                record_text(r, "policy", policy_text(b, p, "policy"));
                record_text(r, "split", st->split_names[split]);
                record_slice(r, &scores[p], scores + oracle, i);
                record_policy(r, p);
            }
    }
}

/* The mean and sample deviation across a group's seeds of one measure, in units of `unit`. */
static void record_spread(struct record r, const char *name, const struct standings *st, const struct scores *scores,
                          size_t leader, size_t i, enum measure m, double unit)
{
    const char *group = policy_text(r.bundle, leader, "group");
    double pairs[PAIR_SUMS] = {0};
    for (size_t p = leader; p < st->policies; p++)
        if (strcmp(policy_text(r.bundle, p, "group"), group) == 0)
            pairs_add(pairs, 0, statistics_ratio(scores[p].slice[i].measures[m].value, unit));
    double seeds = pairs[PAIR_COUNT], mean = pairs[PAIR_Y] / seeds;
    record_int(r, "seeds", (int64_t)seeds);
    record_real(r, name, mean);
    record_suffixed(r, name, "std", isnan(mean) ? NAN : sqrt(pairs_variance(pairs) * seeds / (seeds - 1)));
}

static void record_group(struct record r, const struct standings *st, const struct scores *scores, size_t leader,
                         size_t i)
{
    const struct scores *s = &scores[leader], *oracle = scores + find_policy(r.bundle, st, "policy", "oracle");
    record_text(r, "tercile", SLICE_NAMES[i]);
    for (size_t m = 0; m < measures_count(s->box); m++)
        record_spread(r, MEASURE_NAMES[m], st, scores, leader, i, m, 1);
    for (size_t h = 0; s->box && h < SHARES; h++) {
        enum measure m = scores_headline(s, h);
        record_spread(r, SHARE_NAMES[h], st, scores, leader, i, m, oracle->slice[i].measures[m].value);
    }
}

/* With no rows yet, only counts them. */
static size_t store_groups(struct record r, const struct standings *st)
{
    for (size_t split = 0; split < st->splits; split++)
        for (size_t p = 0; p < st->policies; p++) {
            const struct scores *scores = st->scores + split * st->policies;
            const char *group = policy_text(r.bundle, p, "group");
            if (!*group || find_policy(r.bundle, st, "group", group) != p)
                continue;
            for (size_t i = 0; r.rows && i < scores[p].slices; i++) {
                struct record row = {r.bundle, r.table, r.rows, r.row + i};
                record_text(row, "group", group);
                record_text(row, "split", st->split_names[split]);
                record_group(row, st, scores, p, i);
            }
            r.row += scores[p].slices;
        }
    return r.row;
}

static void record_difference(struct record r, const struct scores *scores, size_t policy, size_t against, size_t h)
{
    struct estimate e = scores_difference(scores[policy].slice, scores[against].slice, h);
    record_text(r, "measure", MEASURE_NAMES[scores_headline(&scores[policy], h)]);
    record_real(r, "difference", e.value);
    record_real(r, "low", e.low);
    record_real(r, "high", e.high);
    record_int(r, "within_noise", !(e.low > 0 || e.high < 0));
}

/* Two policies met the same episodes, unless each dreamt in a model of its own. */
static bool paired(const struct bundle *b, const struct standings *st, size_t split, size_t p, size_t q)
{
    const struct scores *scores = st->scores + split * st->policies;
    return scores[p].slices && scores[q].slices &&
           (strncmp(st->split_names[split], DREAM_SPLIT, strlen(DREAM_SPLIT)) != 0 ||
            strcmp(policy_text(b, p, "model"), policy_text(b, q, "model")) == 0);
}

/* With no rows yet, only counts them. */
static size_t store_differences(struct record r, const struct standings *st)
{
    for (size_t split = 0; split < st->splits; split++) {
        const struct scores *scores = st->scores + split * st->policies;
        for (size_t q = 0; q < st->policies; q++)
            for (size_t p = q + 1; p < st->policies; p++)
                for (size_t h = 0; paired(r.bundle, st, split, p, q) && h < scores_headlines(&scores[p]); h++) {
                    if (r.rows) {
                        record_text(r, "policy", policy_text(r.bundle, p, "policy"));
                        record_text(r, "against", policy_text(r.bundle, q, "policy"));
                        record_text(r, "split", st->split_names[split]);
                        record_difference(r, scores, p, q, h);
                    }
                    r.row++;
                }
    }
    return r.row;
}

void summary_store(struct bundle *evaluation, const struct standings *standings)
{
    store_rows(evaluation, standings);
    struct record groups = {.bundle = evaluation, .table = "groups"};
    groups.rows = store_groups(groups, standings);
    store_groups(groups, standings);
    struct record differences = {.bundle = evaluation, .table = "differences"};
    differences.rows = store_differences(differences, standings);
    store_differences(differences, standings);
}
