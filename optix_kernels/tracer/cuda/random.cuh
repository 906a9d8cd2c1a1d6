// Random numbers that depend only on the seed, the pixel and the sample, so that any path replays alone.
#pragma once
#include "scene.cuh"

namespace tracer {

// What a number is for. Each value is the fraction of a prime's square root, in 32 bits; the primes were searched
// so that the multiples of any two cover the unit square evenly.
enum Dimension : unsigned {
    UNSTRATIFIED = 0,
    FILM_X = 0x34e0d42f,
    FILM_Y = 0x7420b49f,
    LIGHT_KIND = 0xa54ff53b,
    LIGHT_ENTRY = 0x9159015b,
    LIGHT_ALIAS = 0x1f83d9ab,
    LIGHT_U = 0x5be0cd19,
    LIGHT_V = 0xc463a2fd,
    BSDF_LOBE = 0xd7cd8173,
    BSDF_U = 0x8eb44a87,
    BSDF_V = 0xbb67ae85
};

// PCG with 32 bits of state and the RXS-M-XS output function (O'Neill, 2014).
//
// Up to the first bounce, all samples of a pixel draw the same numbers, and each adds its own multiple of the
// dimension's step. That spreads them more evenly than chance would. After it, each has its own sequence.
struct Random {
    unsigned state;
    unsigned steps;

    HOTPIXEL_INLINE unsigned bits(Dimension dimension = UNSTRATIFIED) {
        state = state * 747796405u + 2891336453u;
        unsigned word = ((state >> ((state >> 28) + 4)) ^ state) * 277803737u;
        return ((word >> 22) ^ word) + steps * dimension;
    }

    // In [0, 1).
    HOTPIXEL_INLINE float uniform(Dimension dimension = UNSTRATIFIED) {
        return static_cast<int>(bits(dimension) >> 8) * 0x1p-24f;
    }

    // An unrelated sequence for each key, with no steps.
    HOTPIXEL_INLINE Random split(unsigned key) const { return {Random{state + key, 0}.bits(), 0}; }

    // A number that differs between samples, and draws nothing.
    HOTPIXEL_INLINE unsigned signature() const { return state + steps * FILM_X; }
};

// The numbers for one light sample. Every kind of light draws them all, so the samples of a pixel stay in step.
struct LightChoice {
    float kind;
    unsigned entry;
    float alias, u, v;

    HOTPIXEL_INLINE explicit LightChoice(Random& random)
        : kind(random.uniform(LIGHT_KIND)),
          entry(random.bits(LIGHT_ENTRY)),
          alias(random.uniform(LIGHT_ALIAS)),
          u(random.uniform(LIGHT_U)),
          v(random.uniform(LIGHT_V)) {}

    // Picks in proportion to the weights that the table was built from.
    HOTPIXEL_INLINE unsigned among(const Alias* table, unsigned count) const {
        unsigned index = __umulhi(entry, count);
        Alias found = table[index];
        return alias < found.keep ? index : found.other;
    }
};

// The numbers for one BSDF sample: two for the direction, and one for the lobe.
HOTPIXEL_INLINE float3 bsdf_numbers(Random& random) {
    return {random.uniform(BSDF_U), random.uniform(BSDF_V), random.uniform(BSDF_LOBE)};
}

// About +Z, with density z / pi.
HOTPIXEL_INLINE float3 sample_cosine(float u, float v) {
    float2 disk = on_circle(u) * root(v);
    return {disk.x, disk.y, root(1 - v)};
}

}  // namespace tracer
