// Bilinear look-ups in plain memory, which the checks can see into and the CPU can run.
#pragma once
#include "scene.cuh"

namespace tracer {

// Along one axis: the two texels around a coordinate, and the weight of the second.
struct Span {
    unsigned first, second;
    float weight;
};

HOTPIXEL_INLINE Span span(float u, unsigned size, Wrap wrap) {
    float repeated = u - floorf(u);
    float mirrored = fabsf(u - 2 * floorf(0.5f * u + 0.5f));
    u = wrap == REPEAT ? repeated : at_most(at_least(wrap == MIRRORED_REPEAT ? mirrored : u, 0), 1);
    float x = u * size - 0.5f, left = floorf(x);
    int first = static_cast<int>(left), last = size - 1;
    unsigned before = wrap == REPEAT ? last : 0, after = wrap == REPEAT ? 0 : last;
    return {first < 0 ? before : first, first >= last ? after : first + 1, x - left};
}

// A texel is the square roots of three linear values, in ten bits each. That is finer than the eight bits of
// the file, sRGB or not, and takes one multiplication to decode.
HOTPIXEL_INLINE float3 decode(unsigned texel) {
    int bits = texel;
    float3 roots = make_float3(bits & 1023, bits >> 10 & 1023, bits >> 20);
    return roots * roots;
}

HOTPIXEL_INLINE float3 look_up(const Texture& texture, float2 uv) {
    float4 m = texture.image_from_uv;
    Span x = span(m.x * uv.x + m.y * uv.y + texture.offset.x, texture.width, texture.wrap_u);
    Span y = span(m.z * uv.x + m.w * uv.y + texture.offset.y, texture.height, texture.wrap_v);
    if (texture.nearest) {
        x.weight = floorf(x.weight + 0.5f);
        y.weight = floorf(y.weight + 0.5f);
    }
    unsigned top = y.first * texture.width, bottom = y.second * texture.width;
    float3 upper = mix(decode(texture.texels[top + x.first]), decode(texture.texels[top + x.second]), x.weight);
    float3 lower = mix(decode(texture.texels[bottom + x.first]), decode(texture.texels[bottom + x.second]), x.weight);
    return mix(upper, lower, y.weight) * (1.0f / (1023 * 1023));
}

}  // namespace tracer
