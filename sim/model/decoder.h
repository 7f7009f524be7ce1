/* V's decoder, in the centred or the plain form. */
#pragma once

#include "kernels/simd/isa.h"
#include "sim/model/vae.h"

struct decoder;

/* Borrows `v` until decoder_free. */
struct decoder *decoder_new(const struct vae *v, enum isa isa, struct error *err);

/* frames [n][FRAME_BYTES], z [n][z], any n; a dozen or more at once is fastest. A frame's bits depend on its own
 * latents alone. */
void decoder_run(struct decoder *d, uint8_t *frames, const float *z, size_t n);

void decoder_free(struct decoder *d);
