// The tracer's arithmetic, and its reads of arrays.
//
// Shaders are compiled with the tracer and need IEEE maths, so there is no fast-math flag: the tracer asks
// for approximate instructions by name.
#pragma once
#include "hotpixel_optix.cuh"

namespace tracer {

constexpr float PI = 3.14159265f;
// Added where zero is legitimate, to keep a reciprocal finite.
constexpr float TINY = 1e-20f;
// The length of a ray that has no end.
constexpr float FAR = 1e30f;

#define HOTPIXEL_APPROXIMATE(name, opcode)                           \
    HOTPIXEL_INLINE float name(float x) {                            \
        asm(opcode ".approx.ftz.f32 %0, %1;" : "=f"(x) : "f"(x));    \
        return x;                                                    \
    }
HOTPIXEL_APPROXIMATE(reciprocal, "rcp")
HOTPIXEL_APPROXIMATE(root, "sqrt")
HOTPIXEL_APPROXIMATE(inverse_root, "rsqrt")
HOTPIXEL_APPROXIMATE(two_to_the, "ex2")

// Unlike fmaxf and fminf, these let a NaN in `x` through, so that it reaches a marker.
HOTPIXEL_INLINE float at_least(float x, float bound) { return x < bound ? bound : x; }
HOTPIXEL_INLINE float at_most(float x, float bound) { return x > bound ? bound : x; }

HOTPIXEL_INLINE float square(float x) { return x * x; }
HOTPIXEL_INLINE float3 splat(float x) { return {x, x, x}; }
HOTPIXEL_INLINE float3 xyz(float4 v) { return {v.x, v.y, v.z}; }
HOTPIXEL_INLINE float3 unit(float3 v) { return v * inverse_root(dot(v, v)); }
HOTPIXEL_INLINE float largest(float3 v) { return fmaxf(fmaxf(fabsf(v.x), fabsf(v.y)), fabsf(v.z)); }
// Zero only for black, and NaN if any channel is.
HOTPIXEL_INLINE float total(float3 color) { return fabsf(color.x) + fabsf(color.y) + fabsf(color.z); }

template <class T>
HOTPIXEL_INLINE T mix(T a, T b, float t) {
    return a + (b - a) * t;
}

// The point a fraction of a turn around the unit circle, from (-1, 0) by way of (0, -1). Taylor series of the
// half angle are good to 1e-6 here, and cost the CPU no call.
HOTPIXEL_INLINE float2 on_circle(float turns) {
    float x = turns * PI - PI / 2, x2 = x * x;
    float s = x * (1 + x2 * (-1.f / 6 + x2 * (1.f / 120 + x2 * (-1.f / 5040 + x2 * 2.6958e-6f))));
    float c = 1 + x2 * (-1.f / 2 + x2 * (1.f / 24 + x2 * (-1.f / 720 + x2 * (1.f / 40320 - x2 * 2.705e-7f))));
    return {c * c - s * s, 2 * s * c};
}

// An orthonormal basis (Duff et al., "Building an Orthonormal Basis, Revisited", 2017).
struct Basis {
    float3 x, y, z;

    HOTPIXEL_INLINE explicit Basis(float3 n) : z(n) {
        float sign = copysignf(1, n.z), a = -reciprocal(sign + n.z), b = n.x * n.y * a;
        x = {1 + sign * n.x * n.x * a, sign * b, -sign * n.x};
        y = {b, sign + n.y * n.y * a, -n.y};
    }

    HOTPIXEL_INLINE float3 to_local(float3 v) const { return {dot(v, x), dot(v, y), dot(v, z)}; }
    HOTPIXEL_INLINE float3 to_world(float3 v) const { return x * v.x + y * v.y + z * v.z; }
};

// A pointer that was itself read from global memory is generic to the compiler, and the checks would have to ask
// whether it points at a stack. These loads name their space. (__cvta_global_to_generic would too, but it can
// send NVRTC 12.2 into an endless loop.)
template <int offset_bytes>
HOTPIXEL_INLINE float load_float(size_t address) {
    float value;
    asm("ld.global.nc.f32 %0, [%1+%2];" : "=f"(value) : "l"(address), "n"(offset_bytes));
    return value;
}

template <int offset_bytes>
HOTPIXEL_INLINE unsigned load_word(size_t address) {
    unsigned value;
    asm("ld.global.nc.u32 %0, [%1+%2];" : "=r"(value) : "l"(address), "n"(offset_bytes));
    return value;
}

struct Words {
    size_t address;  // 0 if there are none.

    HOTPIXEL_INLINE unsigned operator[](unsigned index) const { return load_word<0>(address + size_t{index} * 4); }

    HOTPIXEL_INLINE uint3 triple(unsigned index) const {
        size_t at = address + size_t{index} * 12;
        return {load_word<0>(at), load_word<4>(at), load_word<8>(at)};
    }
};

// A vertex attribute as the scene file lays it out: it may be short or misaligned.
struct alignas(16) Attribute {
    size_t address;  // 0 if the mesh has none.
    unsigned stride_bytes;
    unsigned components;

    HOTPIXEL_INLINE size_t element(unsigned index) const { return address + size_t{index} * stride_bytes; }
    HOTPIXEL_INLINE float fourth(unsigned index) const { return load_float<12>(element(index)); }

    HOTPIXEL_INLINE float2 pair(unsigned index) const {
        size_t at = element(index);
        return {load_float<0>(at), load_float<4>(at)};
    }

    HOTPIXEL_INLINE float3 vector(unsigned index) const {
        size_t at = element(index);
        return {load_float<0>(at), load_float<4>(at), load_float<8>(at)};
    }
};

// A point of a triangle, as its corners' vertex numbers and their weights.
struct Corners {
    unsigned a, b, c;
    float3 weights;

    template <class T>
    HOTPIXEL_INLINE T blend(T at_a, T at_b, T at_c) const {
        return at_a * weights.x + at_b * weights.y + at_c * weights.z;
    }

    HOTPIXEL_INLINE float fourth(Attribute of) const { return blend(of.fourth(a), of.fourth(b), of.fourth(c)); }
    HOTPIXEL_INLINE float2 pair(Attribute of) const { return blend(of.pair(a), of.pair(b), of.pair(c)); }
    HOTPIXEL_INLINE float3 vector(Attribute of) const { return blend(of.vector(a), of.vector(b), of.vector(c)); }
};

}  // namespace tracer
