/* Encoded episodes: the dream's starts, and the source of C's feature statistics. */
#pragma once

#include "sim/model/mdnrnn.h"

/* With `steps` 0 it is a set of single latents, and dreams start from them with no warm-up. */
struct pool {
    size_t episodes, steps;
    float *z;        /* [episodes][steps + 1][z], posterior means */
    float *actions;  /* [episodes][steps][action_width] */
    int64_t *length; /* [episodes], the steps of each that are real; NULL if all are */
    float *log_mass; /* [episodes], the constant that a pinned dream holds; may be NULL */
};

static inline size_t pool_length(const struct pool *pool, size_t episode)
{
    return pool->length ? (size_t)pool->length[episode] : pool->steps;
}

/* Checks /pool against M, and borrows it. Anything it has to convert goes into the bundle's arena. */
bool pool_view(struct pool *pool, struct bundle *from, const struct mdnrnn *m, struct error *err);

/* Copies the pool into the bundle, as /pool. */
void pool_store(struct bundle *to, const struct pool *pool, const struct mdnrnn *m);
