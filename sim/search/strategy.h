/* The constants of CMA-ES, as in table 1 of Hansen's tutorial (arXiv 1604.00772), and what a ranking is worth. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct strategy {
    size_t n, popsize;
    bool diagonal;
    double c_sigma, d_sigma, c_c, c_1, c_mu;
    double positive_scale, negative_scale; /* from raw weights to final ones */
    double weight_sum;                     /* over all ranks */
    size_t period;                         /* generations between refactorisations */
};

struct strategy strategy_for(size_t n, size_t popsize, bool diagonal);

/* A candidate's weight. Only one in a tie can have both parts. */
struct share {
    double positive, negative;
};

struct ranked {
    double fitness;
    size_t candidate;
};

/* Fills shares [popsize] from fitness [popsize], best first and NaN last. `order` [popsize] is scratch. False if all
 * are tied. */
bool strategy_rank(struct share *shares, struct ranked *order, const struct strategy *s, const double *fitness);
