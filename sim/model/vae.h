/* V's sizes and weights, under PyTorch's names and layouts. */
#pragma once

#include "sim/model/weights.h"

enum { VAE_LAYERS = 4, VAE_KERNEL = 4, VAE_TOP_SIDE = 4, VAE_MAX_CHANNELS = 128 };

#define VAE_LOGVAR_MIN (-6.0F)
#define VAE_LOGVAR_MAX 2.0F

struct vae {
    size_t z;
    size_t channels;              /* out of the first layer; each later one doubles it */
    struct layer enc[VAE_LAYERS]; /* [out][in][4][4] */
    struct layer to_latent;       /* [2 z][vae_channels(4) * 16] */
    struct layer from_latent;     /* [vae_channels(4) * 16][z] */
    struct layer dec[VAE_LAYERS]; /* [in][out][4][4] */
    float *background;            /* [3][64][64], in [0, 1]; NULL in the plain form. Not trained. */
};

/* Channels after `depth` encoder layers: 3 for the frame itself. */
static inline size_t vae_channels(const struct vae *v, size_t depth)
{
    return depth ? v->channels << (depth - 1) : 3;
}

/* Lists the trained tensors of a V whose sizes are set. */
void vae_weights(struct weights *list, struct vae *v);

/* Takes the sizes from /vae in the bundle, checks every tensor and borrows it. */
bool vae_view(struct vae *v, const struct bundle *from, struct error *err);

/* Copies V into the bundle, as /vae. */
void vae_store(struct bundle *to, const struct vae *v);
