// A tiled floor, seen from above. A patch of 32 by 32 pixels is shaded from values that the host may have got
// wrong. The line on which each mistake becomes a fault names it in a comment.

#include <cassert>

#include "parameters.h"

extern "C" {
__constant__ Parameters parameters;
}

struct Path {
    float3 origin;
    float3 direction;
    float3 colour;
    unsigned coats;
    bool has_escaped;
};

static __device__ Path& payload() {
    return *reinterpret_cast<Path*>(static_cast<unsigned long long>(optixGetPayload_0()) << 32 | optixGetPayload_1());
}

static __device__ void trace(Path& path) {
    unsigned high = reinterpret_cast<unsigned long long>(&path) >> 32;
    unsigned low = static_cast<unsigned>(reinterpret_cast<unsigned long long>(&path));
    optixTrace(parameters.scene, path.origin, path.direction, 1e-3f, 1e9f, 0.0f, 255, 0, 0, 1, 0, high, low);  // nan-ray, recursion
}

static __device__ unsigned char to_byte(float value) {
    return static_cast<unsigned char>(255.0f * sqrtf(fminf(fmaxf(value, 0.0f), 1.0f)));
}

extern "C" __global__ void __raygen__floor() {
    const uint3 pixel = optixGetLaunchIndex();
    Path path = {make_float3(pixel.x + 0.5f, pixel.y + 0.5f, 1.0f), make_float3(0.0f, 0.0f, -1.0f), make_float3(1.0f, 1.0f, 1.0f)};
    while (!path.has_escaped) {
        trace(path);
    }
    const unsigned index = pixel.y * IMAGE_SIDE + pixel.x;
    parameters.display[index] = make_uchar4(to_byte(path.colour.x), to_byte(path.colour.y), to_byte(path.colour.z), 255);
    if (parameters.radiance) {
        parameters.radiance[index] = make_float4(path.colour.x, path.colour.y, path.colour.z, 1.0f);
    }
}

extern "C" __global__ void __miss__sky() {
    Path& path = payload();
    path.colour = make_float3(0.6f * path.colour.x, 0.75f * path.colour.y, path.colour.z);
    path.has_escaped = true;
}

extern "C" __global__ void __closesthit__tiles() {
    Path& path = payload();
    const unsigned column = static_cast<unsigned>(path.origin.x) / 32;
    const unsigned row = static_cast<unsigned>(path.origin.y) / 32;
    float shade = parameters.palette[(column + row) % 2 * 64 + 8 * row];
    float rise = 1.0f;
    if (column == 4 && row == 2) {
        assert(parameters.patch_coats > 0);  // assertion
        if (++path.coats < parameters.patch_coats) {
            trace(path);
            return;
        }
        shade = parameters.patch_palette[parameters.patch_offset];  // misaligned, past-the-end, neighbour, use-after-free
        shade += acosf(parameters.patch_cosine);  // payload-nan, clamped-nan
        rise = sqrtf(1.0f - parameters.patch_sine * parameters.patch_sine);  // nan-ray
    }
    path.colour = make_float3(shade, 0.7f * shade, 0.4f * shade);
    path.origin.z = 0.0f;
    path.direction = make_float3(0.0f, 0.0f, rise);
}
