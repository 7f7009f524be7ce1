/* M's loss and its gradient, by teacher forcing from a zero state. No MPI: each rank takes a share of a batch. */
#pragma once

#include "kernels/random.h"
#include "kernels/simd/isa.h"
#include "sim/model/mdnrnn.h"

/* Windows of episodes. Step t goes from z[t] to z[t + 1] by actions[t]. What lies past a window's length is not read.
 */
struct windows {
    size_t count, steps;
    const float *z;                  /* [count][steps + 1][z], one draw serving as input and as target */
    const float *actions;            /* [count][steps][action_width] */
    const float *target[HEAD_COUNT]; /* [count][steps] for each head that M has; 0 or 1 for hit and done */
    const size_t *length;            /* [count], the steps of each that are real, from 0; NULL if all are */
};

/* The hit and done heads take a cross-entropy, the reward and mass heads a squared error. */
struct mdnrnn_objective {
    float weight[HEAD_COUNT];   /* of each head's term; the mixture's is 1 */
    float positive[HEAD_COUNT]; /* inside a cross-entropy, the weight of a target of 1 */
};

/* Means over the whole batch's steps. All are doubles, so shares add up as one array. */
struct mdnrnn_loss {
    double total;            /* nll + the sum of weight * head */
    double nll;              /* summed over z */
    double head[HEAD_COUNT]; /* before `weight`; 0 for a head that M lacks */
};

/* Draws the weights of an M that weights_place has placed: PyTorch's defaults, and a mixture that starts near zero. */
void mdnrnn_initialise(const struct mdnrnn *m, struct rng *rng);

struct mdnrnn_trainer;

/* Borrows `m`, whose weights may change between calls. A call takes any number of windows, of up to max_steps. */
struct mdnrnn_trainer *mdnrnn_trainer_new(const struct mdnrnn *m, const struct mdnrnn_objective *objective,
                                          size_t max_steps, enum isa isa, struct error *err);
void mdnrnn_trainer_free(struct mdnrnn_trainer *t);

/* One share's part of the loss of a batch that has batch_steps real steps in all. Overwrites gradient [weights_size],
 * which is laid out as by weights_place; with NULL it runs forward only. Shares may be uneven or empty: their losses
 * and gradients sum to the batch's. */
struct mdnrnn_loss mdnrnn_trainer_run(struct mdnrnn_trainer *t, float *gradient, const struct windows *share,
                                      size_t batch_steps);
