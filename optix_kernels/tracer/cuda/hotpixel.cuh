// What a shader includes. A shader defines `shade`, or `evaluate_bsdf` and perhaps `sample_bsdf`, or all three:
//
//     __device__ void shade(const Hit& hit, Surface& surface);
//     __device__ BsdfValue evaluate_bsdf(const Hit& hit, const Surface& surface, float3 direction);
//     __device__ BsdfSample sample_bsdf(const Hit& hit, const Surface& surface, float3 random);
//
// Positions and directions are in world space, and directions point away from the surface.
#pragma once

// Where a ray met a surface.
struct Hit {
    float3 position;
    float3 normal;  // Interpolated, of unit length, and on the side that the ray came from.
    float3 view;    // Back along the ray, of unit length.
    float2 uv;
    unsigned instance;
    unsigned primitive;
    unsigned depth;    // 0 where the camera's ray hit.
    const void* data;  // The --data file: 16-byte aligned and writable. Null if there is none.
    size_t data_bytes;
};

// glTF's metallic-roughness material at a hit, with its textures applied.
struct Surface {
    float3 base_color;
    float3 emission;  // Towards `Hit::view`: zero on the back of a single-sided surface.
    float3 normal;    // With the normal map applied.
    float roughness;
    float metallic;
    float transmission;
    float ior;
    float specular;  // The strength of a dielectric's reflection. At 0, it is Lambertian.
    float3 specular_color;
    bool thin_walled;  // Whether transmitted light goes straight on, and does not refract.
};

struct BsdfValue {
    float3 value;  // The BSDF times the cosine between the direction and the normal.
    float pdf;     // Of `sample_bsdf` choosing this direction, by solid angle.
};

struct BsdfSample {
    float3 direction;  // Of unit length.
    float3 weight;     // The value over the pdf. Zero ends the path.
    float pdf;         // 0 for a perfectly sharp lobe, which `evaluate_bsdf` leaves out.
};

// Paints the pixels where the condition is false.
#define HOTPIXEL_ASSERT(condition) asm volatile("//hotpixel marker.assert %0;" ::"r"((condition) ? 1 : 0))

// Adds the channel `watch.NAME`, with the mean of the value at each pixel. The name is a string literal.
#define HOTPIXEL_WATCH(name, value)                                                                       \
    do {                                                                                                  \
        static_assert(hotpixel_is_plain(name), "a watch's name cannot hold quotes or any of % \\ { } |"); \
        asm volatile("//hotpixel marker.watch \"" name "\", %0;" ::"f"(static_cast<float>(value)));       \
    } while (false)

// Whether the text means nothing to inline assembly.
__device__ constexpr bool hotpixel_is_plain(const char* text) {
    for (; *text; text++) {
        for (char special : "\"%\\{}|\n\r") {
            if (*text == special) return false;
        }
    }
    return true;
}

// These functions are templates so that a shader's own function of the same name takes their place.
#define HOTPIXEL_FUNCTION template <class = void> __device__ __forceinline__

// None of these may call a function: NVRTC 12.2 drops all debug information if one that a macro defines does.
#define HOTPIXEL_LIST(...) {__VA_ARGS__}
#define HOTPIXEL_FORMS(V, op, vector_vector, vector_scalar, scalar_vector)                         \
    HOTPIXEL_FUNCTION V operator op(V a, V b) { return HOTPIXEL_LIST vector_vector; }              \
    HOTPIXEL_FUNCTION V operator op(V a, float s) { return HOTPIXEL_LIST vector_scalar; }          \
    HOTPIXEL_FUNCTION V operator op(float s, V b) { return HOTPIXEL_LIST scalar_vector; }          \
    HOTPIXEL_FUNCTION V& operator op##=(V& a, V b) { return a = HOTPIXEL_LIST vector_vector; }     \
    HOTPIXEL_FUNCTION V& operator op##=(V& a, float s) { return a = HOTPIXEL_LIST vector_scalar; }

#define HOTPIXEL_OPERATOR(op)                                                                          \
    HOTPIXEL_FORMS(float2, op, (a.x op b.x, a.y op b.y), (a.x op s, a.y op s), (s op b.x, s op b.y))   \
    HOTPIXEL_FORMS(float3, op, (a.x op b.x, a.y op b.y, a.z op b.z), (a.x op s, a.y op s, a.z op s),   \
                   (s op b.x, s op b.y, s op b.z))                                                     \
    HOTPIXEL_FORMS(float4, op, (a.x op b.x, a.y op b.y, a.z op b.z, a.w op b.w),                       \
                   (a.x op s, a.y op s, a.z op s, a.w op s), (s op b.x, s op b.y, s op b.z, s op b.w))

HOTPIXEL_OPERATOR(+)
HOTPIXEL_OPERATOR(-)
HOTPIXEL_OPERATOR(*)
HOTPIXEL_OPERATOR(/)

HOTPIXEL_FUNCTION float2 operator-(float2 a) { return {-a.x, -a.y}; }
HOTPIXEL_FUNCTION float3 operator-(float3 a) { return {-a.x, -a.y, -a.z}; }
HOTPIXEL_FUNCTION float4 operator-(float4 a) { return {-a.x, -a.y, -a.z, -a.w}; }

HOTPIXEL_FUNCTION float dot(float2 a, float2 b) { return a.x * b.x + a.y * b.y; }
HOTPIXEL_FUNCTION float dot(float3 a, float3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
HOTPIXEL_FUNCTION float dot(float4 a, float4 b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }

HOTPIXEL_FUNCTION float3 cross(float3 a, float3 b) {
    return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

HOTPIXEL_FUNCTION float length(float2 a) { return sqrtf(dot(a, a)); }
HOTPIXEL_FUNCTION float length(float3 a) { return sqrtf(dot(a, a)); }
HOTPIXEL_FUNCTION float length(float4 a) { return sqrtf(dot(a, a)); }

HOTPIXEL_FUNCTION float2 normalize(float2 a) { return a / length(a); }
HOTPIXEL_FUNCTION float3 normalize(float3 a) { return a / length(a); }
HOTPIXEL_FUNCTION float4 normalize(float4 a) { return a / length(a); }

// nvcc has these without an #include, and NVRTC does not.
#ifndef INFINITY
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fffffff)
#endif
