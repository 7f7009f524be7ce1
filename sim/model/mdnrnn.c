#include "sim/model/mdnrnn.h"

#include <stdio.h>

static const char *const HEADS[HEAD_COUNT] = {"rnn/reward_head", "rnn/hit_head", "rnn/done_head", "rnn/mass_head"};

void mdnrnn_weights(struct weights *list, struct mdnrnn *m)
{
    size_t gates = 4 * m->hidden, outputs = mdnrnn_mixture_size(m);
    list->count = 0;
    weights_list(list, "rnn/lstm.weight_ih_l0", &m->input.weight, SHAPE(gates, m->z + m->actions.size));
    weights_list(list, "rnn/lstm.weight_hh_l0", &m->recurrent.weight, SHAPE(gates, m->hidden));
    weights_list(list, "rnn/lstm.bias_ih_l0", &m->input.bias, SHAPE(gates));
    weights_list(list, "rnn/lstm.bias_hh_l0", &m->recurrent.bias, SHAPE(gates));
    weights_list_layer(list, "rnn/mdn", &m->mixture, SHAPE(outputs, m->hidden), outputs);
    for (enum head h = 0; h < HEAD_COUNT; h++)
        if (m->has_head[h])
            weights_list_layer(list, HEADS[h], &m->head[h], SHAPE(1, m->hidden), 1);
}

/* The shapes leave the latent size open, so it comes from the pool, or else from V. */
static size_t latent_size(const struct bundle *from)
{
    const struct tensor *pool = bundle_find(from, "pool/z"), *vae = bundle_find(from, "vae/to_latent.bias");
    if (pool && pool->shape.rank > 0)
        return pool->shape.dim[pool->shape.rank - 1];
    return vae ? shape_count(vae->shape) / 2 : 0;
}

static bool view_sizes(struct mdnrnn *m, const struct bundle *from, struct error *err)
{
    const struct tensor *input = bundle_need(from, "rnn/lstm.weight_ih_l0", DTYPE_F32, SHAPE(ANY_SIZE, ANY_SIZE), err);
    const struct tensor *mixture = input ? bundle_need(from, "rnn/mdn.bias", DTYPE_F32, SHAPE(ANY_SIZE), err) : NULL;
    if (!mixture)
        return false;
    const struct tensor *gates = bundle_need(from, "rnn/lstm.bias_ih_l0", DTYPE_F32, SHAPE(ANY_SIZE), err);
    if (!gates || !bundle_need(from, input->name, DTYPE_F32, SHAPE(gates->shape.dim[0], ANY_SIZE), err))
        return false;
    size_t inputs = input->shape.dim[1], outputs = mixture->shape.dim[0];
    m->z = latent_size(from);
    if (m->z == 0 || inputs <= m->z || outputs % (1 + 2 * m->z) != 0)
        return error_input(err,
                           "M, with %zu inputs and %zu mixture outputs, does not fit latents of size %zu; "
                           "use a V, an M and a start pool that were trained together",
                           inputs, outputs, m->z);
    m->hidden = input->shape.dim[0] / 4;
    m->components = outputs / (1 + 2 * m->z);
    m->actions.size = inputs - m->z;
    if (m->z > MAX_Z || m->hidden < 1 || m->hidden > MAX_HIDDEN || m->components < 1 ||
        m->components > MAX_COMPONENTS || m->actions.size > MAX_ACTIONS)
        return error_input(
            err, "M has %zu latents, %zu units, %zu components and %zu actions; use 1 to %d, %d, %d and %d", m->z,
            m->hidden, m->components, m->actions.size, MAX_Z, MAX_HIDDEN, MAX_COMPONENTS, MAX_ACTIONS);
    return true;
}

static void list_bounds(struct weights *list, float **low, float **high, size_t size)
{
    list->count = 0;
    weights_list(list, "config/action_low", low, SHAPE(size));
    weights_list(list, "config/action_high", high, SHAPE(size));
}

bool mdnrnn_view(struct mdnrnn *m, const struct bundle *from, struct error *err)
{
    *m = (struct mdnrnn){.absolute = bundle_number(from, "config/predict_delta", 1) == 0};
    if (!view_sizes(m, from, err))
        return false;
    if (bundle_find(from, "rnn/lstm.weight_ih_l1") || bundle_find(from, "rnn/lstm.weight_ih_l0_reverse"))
        return error_input(err, "M is a stacked or two-way LSTM; use one with a single forward layer");
    struct weights list;
    if (bundle_find(from, "config/action_low") || bundle_find(from, "config/action_high")) {
        float *low = NULL, *high = NULL;
        list_bounds(&list, &low, &high, m->actions.size);
        if (!weights_view(&list, from, err))
            return false;
        m->actions.low = low;
        m->actions.high = high;
    }
    for (enum head h = 0; h < HEAD_COUNT; h++) {
        char name[sizeof list.tensors[0].name];
        snprintf(name, sizeof name, "%s.weight", HEADS[h]);
        m->has_head[h] = bundle_find(from, name);
    }
    mdnrnn_weights(&list, m);
    return weights_view(&list, from, err);
}

void mdnrnn_store(struct bundle *to, const struct mdnrnn *m)
{
    struct mdnrnn copy = *m;
    struct weights list;
    mdnrnn_weights(&list, &copy);
    weights_store(to, &list, "a tensor of M, in PyTorch's layout");
    bundle_add_int(to, "config/predict_delta", !m->absolute, "1 if the mixture models the change in z, 0 if z itself");
    if (m->actions.low) {
        float *low = (float *)m->actions.low, *high = (float *)m->actions.high;
        list_bounds(&list, &low, &high, m->actions.size);
        weights_store(to, &list, "a bound of the continuous actions");
    }
}
