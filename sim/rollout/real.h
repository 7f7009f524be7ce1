/* Plays episodes in a real world, always in fp32. No MPI, no files. */
#pragma once

#include "sim/model/controller.h"

/* Whatever chooses the actions of a batch: V, M and C (agent.h), or a rule that reads the state. */
struct policy {
    bool needs_frames;
    size_t z, n_logits; /* what `act` reports for each episode; may be 0 */

    /* The batch is episodes [first, first + n) of the call to real_play, and these are their seeds. */
    void (*begin)(struct policy *p, const uint64_t *seeds, size_t first, size_t n);
    /* actions [n][action_width], logits [n][n_logits], z [n][z]; frames and states as the world shows them */
    void (*act)(struct policy *p, float *actions, float *logits, float *z, const uint8_t *frames, const float *states);
    /* Episode i of the batch has ended, so `act` may pass it over from now on. The function may be NULL. */
    void (*end)(struct policy *p, size_t i);
};

/* What happened at each step of n episodes. Any array may be NULL. Steps past an episode's end are left as they were.
 */
struct trace {
    float *states;            /* [n][steps + 1][state_size] */
    float *actions;           /* [n][steps][action_width] */
    float *rewards;           /* [n][steps] */
    float *logits;            /* [n][steps][n_logits] */
    float *z;                 /* [n][steps][z] */
    uint8_t *frames;          /* [n][steps + 1][FRAME_BYTES] */
    struct outcome *outcomes; /* [n], at the end; left alone in a world that gives none */
};

struct score {
    double reward;
    size_t length;
};

/* scores [n], seeds [n], for any n; `trace` may be NULL. An episode's bits depend on its seed and policy alone. */
bool real_play(struct score *scores, const struct trace *trace, struct world *world, struct policy *policy,
               const uint64_t *seeds, size_t n, size_t steps, struct error *err);
