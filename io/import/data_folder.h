/* One of the study's data folders: episodes of one length as .npy files, and meta.json. */
#pragma once

#include "io/import/npy.h"
#include "kernels/base/bundle.h"

/* Starts zeroed. Only actions.npy must be there; what the folder lacks is NULL. */
struct data_folder {
    const char *path;
    size_t episodes, steps, z, state_size;
    float *actions;     /* [episodes][steps], whole numbers from 0 */
    float *mu, *logvar; /* [episodes][steps + 1][z] */
    float *states;      /* [episodes][steps + 1][state_size]; see data_folder_column */
    float *contacts;    /* [episodes][steps], 1 or 0 */
    bool has_frames, has_meta;
    struct npy frames;
    struct bundle meta; /* meta.json, with nested keys as paths: "config/ball_radius" */
};

/* Reads and checks all but the frames. Call data_folder_close whether or not it succeeds. */
bool data_folder_open(struct data_folder *d, const char *path, struct error *err);

/* frames [count][FRAME_BYTES] of one episode, from time `first`. */
bool data_folder_frames(struct data_folder *d, uint8_t *frames, size_t episode, size_t first, size_t count,
                        struct error *err);

/* Which column of `states` has this name, such as "mass"; state_size if none does. */
size_t data_folder_column(const struct data_folder *d, const char *name);

void data_folder_close(struct data_folder *d);
