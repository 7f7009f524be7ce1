#include "sim/model/model.h"

#include <stdio.h>

static void list_features(struct weights *list, struct features *f, const char *group, const struct mdnrnn *m)
{
    static const char *const NAMES[] = {"z_mean", "z_std", "h_mean", "h_std"};
    float **fields[] = {&f->z_mean, &f->z_std, &f->h_mean, &f->h_std};
    list->count = 0;
    for (size_t i = 0; i < 4; i++) {
        char name[sizeof list->tensors[0].name];
        snprintf(name, sizeof name, "%s/%s", group, NAMES[i]);
        weights_list(list, name, fields[i], SHAPE(i < 2 ? m->z : m->hidden));
    }
}

bool features_view(struct features *f, const struct bundle *from, const char *group, const struct mdnrnn *m,
                   struct error *err)
{
    struct weights list;
    list_features(&list, f, group, m);
    return weights_view(&list, from, err);
}

void features_store(struct bundle *to, const char *group, const struct features *f, const struct mdnrnn *m)
{
    struct features copy = *f;
    struct weights list;
    list_features(&list, &copy, group, m);
    weights_store(to, &list, "C sees (x - mean) / max(std, 0.001)");
}

bool model_view(struct model *model, struct bundle *from, struct error *err)
{
    *model = (struct model){.has_vae = bundle_find(from, "vae/enc.0.weight") || bundle_find(from, "vae/enc.0.bias")};
    if ((model->has_vae && !vae_view(&model->vae, from, err)) || !mdnrnn_view(&model->rnn, from, err))
        return false;
    if (model->has_vae && model->vae.z != model->rnn.z)
        return error_input(err, "V has %zu latents and M has %zu; use a V and an M that were trained together",
                           model->vae.z, model->rnn.z);
    if (bundle_find(from, "pool/z") && !pool_view(&model->pool, from, &model->rnn, err))
        return false;
    if (bundle_find(from, "features/z_mean") && !features_view(&model->features, from, "features", &model->rnn, err))
        return false;
    model->rnn.typical_h = model->features.h_mean;
    return true;
}
