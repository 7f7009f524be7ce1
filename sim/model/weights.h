/* A network's tensors as one list, which loading, storing and training all follow. */
#pragma once

#include "kernels/base/bundle.h"

/* The limits on a model's sizes. */
enum { MAX_Z = 1024, MAX_HIDDEN = 4096, MAX_COMPONENTS = 64 };

struct layer {
    float *weight, *bias;
};

struct weights {
    size_t count;
    struct weight {
        char name[48];
        struct shape shape;
        float **data; /* the network's own pointer */
    } tensors[24];
};

void weights_list(struct weights *list, const char *name, float **data, struct shape shape);

/* Lists NAME.weight and NAME.bias. */
void weights_list_layer(struct weights *list, const char *name, struct layer *layer, struct shape shape,
                        size_t outputs);

/* The floats in all the tensors. */
size_t weights_size(const struct weights *list);

/* Points the network's tensors, in order, into block [weights_size]. */
void weights_place(const struct weights *list, float *block);

/* Points the network's tensors at the bundle's. Refuses one that is missing, misshapen or not finite. */
bool weights_view(const struct weights *list, const struct bundle *from, struct error *err);

void weights_store(struct bundle *to, const struct weights *list, const char *about);
