/* All of a model file but its world: V, M, the start pool and the feature statistics. */
#pragma once

#include "sim/model/pool.h"
#include "sim/model/vae.h"

struct features {
    float *z_mean, *z_std; /* [z] */
    float *h_mean, *h_std; /* [hidden] */
};

struct model {
    bool has_vae;
    struct vae vae;
    struct mdnrnn rnn;
    struct pool pool;         /* episodes is 0 if the file has none */
    struct features features; /* NULL pointers if the file has none; see features_measure */
};

/* Checks the bundle and borrows its tensors. */
bool model_view(struct model *model, struct bundle *from, struct error *err);

/* GROUP/{z_mean, z_std, h_mean, h_std}, where GROUP is "features" in a model and "controller" in a run. */
bool features_view(struct features *f, const struct bundle *from, const char *group, const struct mdnrnn *m,
                   struct error *err);
void features_store(struct bundle *to, const char *group, const struct features *f, const struct mdnrnn *m);
