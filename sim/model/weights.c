#include "sim/model/weights.h"

#include "kernels/base/sizes.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>

static void append(struct weights *list, const char *name, const char *suffix, float **data, struct shape shape)
{
    assert(list->count < COUNT_OF(list->tensors));
    struct weight *w = &list->tensors[list->count++];
    *w = (struct weight){.shape = shape, .data = data};
    snprintf(w->name, sizeof w->name, "%s%s", name, suffix);
}

void weights_list(struct weights *list, const char *name, float **data, struct shape shape)
{
    append(list, name, "", data, shape);
}

void weights_list_layer(struct weights *list, const char *name, struct layer *layer, struct shape shape, size_t outputs)
{
    append(list, name, ".weight", &layer->weight, shape);
    append(list, name, ".bias", &layer->bias, SHAPE(outputs));
}

size_t weights_size(const struct weights *list)
{
    size_t size = 0;
    for (size_t i = 0; i < list->count; i++)
        size += shape_count(list->tensors[i].shape);
    return size;
}

void weights_place(const struct weights *list, float *block)
{
    for (size_t i = 0; i < list->count; i++) {
        *list->tensors[i].data = block;
        block += shape_count(list->tensors[i].shape);
    }
}

bool weights_view(const struct weights *list, const struct bundle *from, struct error *err)
{
    for (size_t i = 0; i < list->count; i++) {
        const struct weight *w = &list->tensors[i];
        const struct tensor *t = bundle_need(from, w->name, DTYPE_F32, w->shape, err);
        if (!t)
            return false;
        float *values = *w->data = t->data;
        for (size_t j = 0, n = shape_count(t->shape); j < n; j++)
            if (!isfinite(values[j]))
                return error_input(err, "/%s holds NaN or infinity; use weights saved before training diverged",
                                   w->name);
    }
    return true;
}

void weights_store(struct bundle *to, const struct weights *list, const char *about)
{
    for (size_t i = 0; i < list->count; i++)
        bundle_add(to, list->tensors[i].name, DTYPE_F32, list->tensors[i].shape, *list->tensors[i].data, about);
}
