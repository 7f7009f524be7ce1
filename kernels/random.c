#include "kernels/random.h"

#include <math.h>

enum { POOL = 4 };

struct hasher {
    uint32_t state, multiplier;
};

static uint32_t hash(struct hasher *h, uint32_t value)
{
    value ^= h->state;
    h->state *= h->multiplier;
    value *= h->state;
    return value ^ (value >> 16);
}

static uint32_t mix(uint32_t word, uint32_t hashed)
{
    uint32_t x = 0xca01f9ddU * word - 0x4973f715U * hashed;
    return x ^ (x >> 16);
}

void rng_seed_words(uint64_t words[4], const uint32_t *entropy, size_t n)
{
    struct hasher in = {0x43b0d7e5, 0x931e8875}, out = {0x8b51f9dd, 0x58f38ded};
    uint32_t pool[POOL];
    for (size_t i = 0; i < POOL; i++)
        pool[i] = hash(&in, i < n ? entropy[i] : 0);
    for (size_t source = 0; source < POOL || source < n; source++)
        for (size_t i = 0; i < POOL; i++)
            if (i != source)
                pool[i] = mix(pool[i], hash(&in, source < POOL ? pool[source] : entropy[source]));
    for (size_t i = 0; i < 4; i++) {
        words[i] = hash(&out, pool[2 * i % POOL]);
        words[i] |= (uint64_t)hash(&out, pool[(2 * i + 1) % POOL]) << 32;
    }
}

static uint128 join(uint64_t high, uint64_t low)
{
    return (uint128)high << 64 | low;
}

static struct rng from_entropy(const uint32_t *entropy, size_t n)
{
    uint64_t words[4];
    rng_seed_words(words, entropy, n);
    struct rng rng = {.increment = 2 * join(words[2], words[3]) + 1};
    rng_next(&rng);
    rng.state += join(words[0], words[1]);
    rng_next(&rng);
    return rng;
}

#define HALVES(x) (uint32_t)(x), (uint32_t)((x) >> 32)

struct rng rng_seeded(uint64_t seed)
{
    return from_entropy((uint32_t[]){HALVES(seed)}, 2);
}

struct rng rng_keyed(uint64_t seed, enum stream stream, uint64_t major, uint64_t minor)
{
    return from_entropy((uint32_t[]){HALVES(seed), stream, HALVES(major), HALVES(minor)}, 7);
}

uint64_t rng_next(struct rng *rng)
{
    rng->state = rng->state * join(0x2360ed051fc65da4, 0x4385df649fccf645) + rng->increment;
    uint64_t folded = (uint64_t)(rng->state >> 64) ^ (uint64_t)rng->state;
    unsigned turn = (unsigned)(rng->state >> 122);
    return folded >> turn | folded << (-turn & 63);
}

double rng_uniform(struct rng *rng, double low, double high)
{
    return low + (high - low) * ((double)(rng_next(rng) >> 11) * 0x1p-53);
}

size_t rng_below(struct rng *rng, size_t n)
{
    return (size_t)((uint128)rng_next(rng) * n >> 64);
}

/* Marsaglia's polar method, with both coordinates from one output. */
void rng_normals(struct rng *rng, float *out, size_t n)
{
    for (size_t i = 0; i < n;) {
        uint64_t bits = rng_next(rng);
        float x = (float)(int32_t)bits * 0x1p-31F, y = (float)(int32_t)(bits >> 32) * 0x1p-31F;
        float square = x * x + y * y;
        if (square >= 1 || square == 0)
            continue;
        float scale = sqrtf(-2 * logf(square) / square);
        out[i++] = x * scale;
        if (i < n)
            out[i++] = y * scale;
    }
}
