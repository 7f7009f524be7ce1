/* The backdrop's activations are computed once. For a frame, only the places that differ from them are kept, and each
 * layer scatters those differences through its weights. A frame that differs everywhere costs an ordinary convolution,
 * so there is no second path. The places of many frames share each matrix product. */
#include "sim/model/encoder.h"

#include "kernels/base/sizes.h"
#include "kernels/base/world.h"
#include "kernels/gemm.h"
#include "kernels/step.h"

#include <math.h>
#include <string.h>

enum {
    TAPS = VAE_KERNEL * VAE_KERNEL,
    PATCH_ROW = 3 * VAE_KERNEL,
    PATCH = VAE_KERNEL * PATCH_ROW,
    FIRST_SIDE = FRAME_SIDE / 2,
    FIRST_PLACES = FIRST_SIDE * FIRST_SIDE,
    /* A batch closes at either limit, which keeps it in the cache. */
    BATCH_FRAMES = WORLD_BATCH,
    BATCH_PLACES = 3 * FIRST_PLACES,
};

struct place {
    uint8_t frame, y, x;
};

/* The output of one layer. The last is the latent, with a single place. */
struct map {
    size_t side, channels;
    struct packed weights[TAPS]; /* for each tap [in][out]; the first layer has one matrix [PATCH][out] */
    float *base, *base_relu;     /* [side][side][channels], the backdrop's before and after the activation */
    size_t count;                /* places of this batch that differ */
    struct place *places;
    float *values;   /* [count][channels]: the sums, which activate() turns into differences */
    uint16_t *slots; /* [BATCH_FRAMES][side][side]: 1 + the index of a listed place */
};

/* The rows of one matrix product. */
struct rows {
    size_t count;
    float **out;
    const float **in;
};

struct encoder {
    struct arena arena;
    const struct gemm_kernels *gemm;
    const struct step_kernels *kernels;
    size_t z, outputs;
    struct map maps[VAE_LAYERS + 1];
    struct rows taps[TAPS];
    const float **bases; /* one for each place */
    uint8_t backdrop[FRAME_BYTES];
    float change[FRAME_SIDE + 2][FRAME_SIDE + 2][3]; /* one frame minus the backdrop, inside a border of zeros */
    float patches[FIRST_PLACES][PATCH];
};

static size_t position(const struct map *map, struct place p)
{
    return p.y * map->side + p.x;
}

static uint16_t *slot_of(const struct map *map, struct place p)
{
    return &map->slots[p.frame * map->side * map->side + position(map, p)];
}

/* The sums at a place, which start from the backdrop's when it is first touched. */
static float *touch(struct map *map, struct place p)
{
    uint16_t *slot = slot_of(map, p);
    if (*slot == 0) {
        memcpy(map->values + map->count * map->channels, map->base + position(map, p) * map->channels,
               map->channels * sizeof(float));
        map->places[map->count] = p;
        *slot = (uint16_t)++map->count;
    }
    return map->values + (*slot - 1) * map->channels;
}

static void clear(struct map *map)
{
    for (size_t i = 0; i < map->count; i++)
        *slot_of(map, map->places[i]) = 0;
    map->count = 0;
}

/* Fills e->change, and sets bit x of changed[y + 1] for each pixel that differs. */
static void find_changes(struct encoder *e, uint64_t *changed, const uint8_t *frame)
{
    enum { ROW = 3 * FRAME_SIDE, SPAN = 8 };
    for (size_t y = 0; y < FRAME_SIDE; y++) {
        const uint8_t *row = frame + y * ROW, *back = e->backdrop + y * ROW;
        if (memcmp(row, back, ROW) == 0)
            continue;
        for (size_t first = 0; first < FRAME_SIDE; first += SPAN) {
            if (memcmp(row + 3 * first, back + 3 * first, 3 * (size_t)SPAN) == 0)
                continue;
            for (size_t x = first; x < first + SPAN; x++) {
                int differs = 0;
                for (size_t c = 0; c < 3; c++) {
                    int change = row[3 * x + c] - back[3 * x + c];
                    e->change[y + 1][x + 1][c] = (float)change;
                    differs |= change;
                }
                changed[y + 1] |= (uint64_t)(differs != 0) << x;
            }
        }
    }
}

/* With three input channels there is too little to scatter, so the first layer gathers each touched place's patch.
 * Leaves e->change zero. */
static void first_layer(struct encoder *e, const uint64_t *changed, uint8_t frame)
{
    struct map *map = &e->maps[0];
    size_t first = map->count;
    for (uint8_t y = 0; y < FIRST_SIDE; y++) {
        const uint64_t *rows = changed + 2 * (size_t)y;
        uint64_t any = rows[0] | rows[1] | rows[2] | rows[3];
        for (any = (any << 1 | any | any >> 1 | any >> 2) & 0x5555555555555555; any; any &= any - 1) {
            size_t left = (size_t)__builtin_ctzll(any);
            for (size_t i = 0; i < VAE_KERNEL; i++)
                memcpy(&e->patches[map->count - first][i * PATCH_ROW], e->change[2 * (size_t)y + i] + left,
                       PATCH_ROW * sizeof(float));
            touch(map, (struct place){frame, y, (uint8_t)(left / 2)});
        }
    }
    float *sums = map->values + first * map->channels;
    e->gemm->multiply(sums, map->channels, sums, map->channels, (struct matrix){e->patches[0], PATCH, 1},
                      &map->weights[0], map->count - first);
    for (size_t y = 1; y <= FRAME_SIDE; y++)
        if (changed[y])
            memset(e->change[y], 0, sizeof e->change[y]);
}

static void activate(struct encoder *e, struct map *map)
{
    for (size_t i = 0; i < map->count; i++)
        e->bases[i] = map->base_relu + position(map, map->places[i]) * map->channels;
    e->kernels->relu_change(map->values, e->bases, map->count, map->channels);
}

static void add_row(struct rows *rows, float *out, const float *in)
{
    rows->out[rows->count] = out;
    rows->in[rows->count++] = in;
}

/* Every output takes its taps in the same order, whatever else is in the batch. */
static void scatter(struct encoder *e, struct map *to, const struct map *from)
{
    for (size_t i = 0; i < from->count; i++) {
        struct place p = from->places[i];
        const float *change = from->values + i * from->channels;
        if (to->side == 1) {
            add_row(&e->taps[position(from, p)], touch(to, (struct place){.frame = p.frame}), change);
            continue;
        }
        for (size_t ky = (p.y + 1U) % 2; ky < VAE_KERNEL; ky += 2) {
            for (size_t kx = (p.x + 1U) % 2; kx < VAE_KERNEL; kx += 2) {
                size_t y = (p.y + 1U - ky) / 2, x = (p.x + 1U - kx) / 2; /* wraps round past the top or left edge */
                if (y < to->side && x < to->side)
                    add_row(&e->taps[ky * VAE_KERNEL + kx], touch(to, (struct place){p.frame, (uint8_t)y, (uint8_t)x}),
                            change);
            }
        }
    }
    for (size_t t = 0; t < TAPS; t++) {
        struct rows *rows = &e->taps[t];
        e->gemm->multiply_rows(rows->out, (const float *const *)rows->out, rows->in, &to->weights[t], rows->count);
        rows->count = 0;
    }
}

static void later_layer(struct encoder *e, size_t layer)
{
    activate(e, &e->maps[layer - 1]);
    scatter(e, &e->maps[layer], &e->maps[layer - 1]);
    clear(&e->maps[layer - 1]);
}

void encoder_run(struct encoder *e, float *out, const uint8_t *frames, size_t n)
{
    struct map *latent = &e->maps[VAE_LAYERS];
    while (n > 0) {
        uint8_t batch = 0;
        for (; n > 0 && batch < BATCH_FRAMES && e->maps[0].count < BATCH_PLACES; batch++, n--, frames += FRAME_BYTES) {
            uint64_t changed[FRAME_SIDE + 2] = {0};
            find_changes(e, changed, frames);
            first_layer(e, changed, batch);
        }
        for (size_t layer = 1; layer <= VAE_LAYERS; layer++)
            later_layer(e, layer);
        for (uint8_t frame = 0; frame < batch; frame++, out += e->outputs) {
            memcpy(out, touch(latent, (struct place){.frame = frame}), e->outputs * sizeof(float));
            for (size_t i = e->z; i < e->outputs; i++)
                out[i] = fminf(fmaxf(out[i], VAE_LOGVAR_MIN), VAE_LOGVAR_MAX);
        }
        clear(latent);
    }
}

static void pack(struct encoder *e, struct packed *to, struct matrix weights, size_t depth, size_t columns)
{
    *to = (struct packed){arena_take(&e->arena, float, e->gemm->packed_floats(depth, columns)), depth, columns};
    if (to->data)
        e->gemm->pack(to, weights);
}

/* Reorders each filter as a patch is laid out, and makes it take pixels from 0 to 255. */
static void pack_first(struct encoder *e, const float *weight)
{
    struct map *map = &e->maps[0];
    for (size_t out = 0; out < map->channels; out++)
        for (size_t i = 0; i < PATCH; i++)
            e->patches[out][i] = weight[out * PATCH + i % 3 * TAPS + i / 3] / 255;
    pack(e, &map->weights[0], (struct matrix){e->patches[0], 1, PATCH}, PATCH, map->channels);
}

/* The base starts as the bias, with no activation before it. */
static void make_map(struct encoder *e, size_t layer, const struct vae *v)
{
    struct map *map = &e->maps[layer];
    struct layer source = layer < VAE_LAYERS ? v->enc[layer] : v->to_latent;
    map->side = layer < VAE_LAYERS ? FIRST_SIDE >> layer : 1;
    map->channels = layer < VAE_LAYERS ? vae_channels(v, layer + 1) : e->outputs;
    size_t area = map->side * map->side, in = vae_channels(v, layer);
    map->base = arena_take(&e->arena, float, (area * map->channels));
    map->base_relu = arena_take(&e->arena, float, (area * map->channels));
    map->places = arena_take(&e->arena, struct place, (BATCH_FRAMES * area));
    map->values = arena_take(&e->arena, float, (BATCH_FRAMES * area * map->channels));
    map->slots = arena_take(&e->arena, uint16_t, (BATCH_FRAMES * area));
    for (size_t i = 0; map->base && i < area; i++)
        memcpy(map->base + i * map->channels, source.bias, map->channels * sizeof(float));
    if (layer == 0)
        pack_first(e, source.weight);
    for (size_t t = 0; layer > 0 && t < TAPS; t++)
        pack(e, &map->weights[t], (struct matrix){source.weight + t, TAPS, in * TAPS}, in, map->channels);
}

/* Runs the backdrop as a frame that differs everywhere, and keeps each layer's sums. */
static void learn_backdrop(struct encoder *e, const uint8_t *backdrop, const float *background)
{
    uint64_t changed[FRAME_SIDE + 2];
    memset(changed, 0xff, sizeof changed);
    for (size_t i = 0; i < FRAME_BYTES; i++) {
        size_t pixel = i / 3;
        float centre = background ? 255 * background[i % 3 * FRAME_PIXELS + pixel] : 0;
        e->backdrop[i] = backdrop ? backdrop[i] : (uint8_t)lrintf(fminf(fmaxf(centre, 0), 255));
        e->change[pixel / FRAME_SIDE + 1][pixel % FRAME_SIDE + 1][i % 3] = (float)e->backdrop[i] - centre;
    }
    first_layer(e, changed, 0);
    for (size_t layer = 0; layer <= VAE_LAYERS; layer++) {
        struct map *map = &e->maps[layer];
        for (size_t i = 0; i < map->count; i++)
            memcpy(map->base + position(map, map->places[i]) * map->channels, map->values + i * map->channels,
                   map->channels * sizeof(float));
        if (layer < VAE_LAYERS)
            later_layer(e, layer + 1);
        for (size_t i = 0; i < map->side * map->side * map->channels; i++)
            map->base_relu[i] = map->base[i] > 0 ? map->base[i] : 0;
    }
    clear(&e->maps[VAE_LAYERS]);
}

struct encoder *encoder_new(const struct vae *v, enum encoding encoding, const uint8_t *backdrop, enum isa isa,
                            struct error *err)
{
    struct encoder *e = arena_new(struct encoder, err);
    if (!e)
        return NULL;
    e->gemm = gemm_kernels(isa);
    e->kernels = step_kernels(isa);
    e->z = v->z;
    e->outputs = encoding == ENCODE_POSTERIOR ? 2 * v->z : v->z;
    size_t most = (size_t)BATCH_FRAMES * FIRST_PLACES;
    e->bases = arena_take(&e->arena, const float *, most);
    for (size_t t = 0; t < TAPS; t++) {
        e->taps[t].out = arena_take(&e->arena, float *, most / 4);
        e->taps[t].in = arena_take(&e->arena, const float *, most / 4);
    }
    for (size_t layer = 0; layer <= VAE_LAYERS; layer++)
        make_map(e, layer, v);
    if (!arena_check(&e->arena, err)) {
        encoder_free(e);
        return NULL;
    }
    learn_backdrop(e, backdrop, v->background);
    return e;
}

void encoder_backdrop(uint8_t *backdrop, const uint8_t *frames, size_t n)
{
    for (size_t i = 0; i < FRAME_BYTES; i++) {
        uint32_t counts[UINT8_MAX + 1] = {0};
        for (size_t f = 0; f < n; f++)
            counts[frames[f * FRAME_BYTES + i]]++;
        backdrop[i] = 0;
        for (size_t upto = counts[0]; 2 * upto < n;)
            upto += counts[++backdrop[i]];
    }
}

void encoder_free(struct encoder *e)
{
    if (e)
        arena_free(&e->arena);
}
