// What the host and the programs share.
#pragma once

#include <optix.h>

enum class Fault {
    none,
    misaligned,
    past_the_end,
    neighbour,
    use_after_free,
    payload_nan,
    clamped_nan,
    nan_ray,
    recursion,
    assertion,
    freed_vertices,
};

constexpr unsigned IMAGE_SIDE = 256;
constexpr unsigned PALETTE_LENGTH = 128;

struct Parameters {
    OptixTraversableHandle scene;
    uchar4* display;
    float4* radiance;  // Null if only the 8-bit picture is wanted.
    const float* palette;
    const float* patch_palette;
    int patch_offset;
    unsigned patch_coats;
    float patch_cosine;
    float patch_sine;
};
