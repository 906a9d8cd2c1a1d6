// Random numbers that depend only on the seed, the pixel and the sample, so that any path replays alone.
#pragma once
#include "scene.cuh"

namespace tracer {

// PCG with 32 bits of state and the RXS-M-XS output function (O'Neill, 2014).
struct Random {
    unsigned state;

    HOTPIXEL_INLINE unsigned bits() {
        state = state * 747796405u + 2891336453u;
        unsigned word = ((state >> ((state >> 28) + 4)) ^ state) * 277803737u;
        return (word >> 22) ^ word;
    }

    // In [0, 1).
    HOTPIXEL_INLINE float uniform() { return static_cast<int>(bits() >> 8) * 0x1p-24f; }

    // An unrelated sequence for each key.
    HOTPIXEL_INLINE Random split(unsigned key) const { return {Random{state + key}.bits()}; }
};

// Picks an entry in proportion to the weights that the table was built from.
HOTPIXEL_INLINE unsigned choose(const Alias* table, unsigned count, Random& random) {
    unsigned index = __umulhi(random.bits(), count);
    Alias entry = table[index];
    return random.uniform() < entry.keep ? index : entry.other;
}

// About +Z, with density z / pi.
HOTPIXEL_INLINE float3 sample_cosine(float u, float v) {
    float2 disk = on_circle(u) * root(v);
    return {disk.x, disk.y, root(1 - v)};
}

}  // namespace tracer
