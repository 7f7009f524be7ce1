/* V, M and C in doubles, straight from their definitions. */
#pragma once

#include "sim/model/controller.h"

/* out [2 z]: the means, then the clamped log-variances. */
void reference_encode(double *out, const struct vae *v, const uint8_t *frame);

/* Updates h and c [hidden]. */
void reference_step(double *h, double *c, const struct mdnrnn *m, const double *z, const float *action);

/* Output `row` of a linear layer. */
double reference_linear(struct layer layer, size_t row, const double *x, size_t n);

double reference_sigmoid(double x);

/* `row` holds the logits, then the means and the log-deviations, each [components][size]. */
double reference_mixture_nll(const double *row, const double *target, size_t components, size_t size);

/* action [action_width], logits [actions.size] */
void reference_act(float *action, double *logits, const struct controller *c, const float *params, const double *z,
                   const double *h);
