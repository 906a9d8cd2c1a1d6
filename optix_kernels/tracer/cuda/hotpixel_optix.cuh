// The calls that leave CUDA C++: OptiX's intrinsics, and the markers that hotpixel's passes read.
//
// Faults are reported at the caller of anything in a file named hotpixel*.cuh.
#pragma once
#include "hotpixel.cuh"

#define HOTPIXEL_INLINE __device__ __forceinline__

namespace tracer {

// No object, primitive, material or texture.
constexpr unsigned NONE = 0xffffffff;

enum RayFlags : unsigned { TERMINATE_ON_FIRST_HIT = 4, DISABLE_CLOSEST_HIT = 8 };

// The payload of every ray. On the way out, `primitive` holds a seed for the any-hit program.
struct Intersection {
    unsigned object, primitive;
    float2 barycentrics;
    float distance;
};

// The intrinsic always takes and returns 32 payload words, of which the first five count.
#define HOTPIXEL_NINE(word) "," word "," word "," word "," word "," word "," word "," word "," word "," word
HOTPIXEL_INLINE Intersection trace(unsigned long long scene, float3 origin, float3 direction, float t_max,
                                   unsigned flags, unsigned seed) {
    unsigned w[32];
    asm volatile(
        "call (%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,"
        "%26,%27,%28,%29,%30,%31), _optix_trace_typed_32, "
        // Payload type, scene, origin, direction, t_min, t_max, time, mask, flags, three SBT indices, words.
        "(%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%40,%42,%43,%32,%32,%32,%44,"
        "%32,%45,%32,%32,%32" HOTPIXEL_NINE("%32") HOTPIXEL_NINE("%32") HOTPIXEL_NINE("%32") ");"
        : "=r"(w[0]), "=r"(w[1]), "=r"(w[2]), "=r"(w[3]), "=r"(w[4]), "=r"(w[5]), "=r"(w[6]), "=r"(w[7]),
          "=r"(w[8]), "=r"(w[9]), "=r"(w[10]), "=r"(w[11]), "=r"(w[12]), "=r"(w[13]), "=r"(w[14]), "=r"(w[15]),
          "=r"(w[16]), "=r"(w[17]), "=r"(w[18]), "=r"(w[19]), "=r"(w[20]), "=r"(w[21]), "=r"(w[22]), "=r"(w[23]),
          "=r"(w[24]), "=r"(w[25]), "=r"(w[26]), "=r"(w[27]), "=r"(w[28]), "=r"(w[29]), "=r"(w[30]), "=r"(w[31])
        : "r"(0), "l"(scene), "f"(origin.x), "f"(origin.y), "f"(origin.z), "f"(direction.x), "f"(direction.y),
          "f"(direction.z), "f"(0.0f), "f"(t_max), "r"(255), "r"(flags), "r"(5), "r"(seed));
    return {w[0], w[1], {__uint_as_float(w[2]), __uint_as_float(w[3])}, __uint_as_float(w[4])};
}

template <int word>
HOTPIXEL_INLINE void set_payload(unsigned value) {
    asm volatile("call _optix_set_payload, (%0, %1);" ::"r"(word), "r"(value));
}

HOTPIXEL_INLINE void report(Intersection intersection) {
    set_payload<0>(intersection.object);
    set_payload<1>(intersection.primitive);
    set_payload<2>(__float_as_uint(intersection.barycentrics.x));
    set_payload<3>(__float_as_uint(intersection.barycentrics.y));
    set_payload<4>(__float_as_uint(intersection.distance));
}

HOTPIXEL_INLINE void report_miss() { set_payload<0>(NONE); }

HOTPIXEL_INLINE unsigned ray_seed() {
    unsigned seed;
    asm volatile("call (%0), _optix_get_payload, (%1);" : "=r"(seed) : "r"(1));
    return seed;
}

// In a hit program: the intersection, numbered as the acceleration structure numbers it.
HOTPIXEL_INLINE Intersection candidate() {
    Intersection found;
    asm("call (%0), _optix_read_instance_idx, ();" : "=r"(found.object));
    asm("call (%0), _optix_read_primitive_idx, ();" : "=r"(found.primitive));
    asm("call (%0, %1), _optix_get_triangle_barycentrics, ();"
        : "=f"(found.barycentrics.x), "=f"(found.barycentrics.y));
    asm("call (%0), _optix_get_ray_tmax, ();" : "=f"(found.distance));
    return found;
}

HOTPIXEL_INLINE void ignore_intersection() { asm volatile("call _optix_ignore_intersection, ();"); }

HOTPIXEL_INLINE uint2 launch_index() {
    uint2 index;
    asm("call (%0), _optix_get_launch_index_x, ();" : "=r"(index.x));
    asm("call (%0), _optix_get_launch_index_y, ();" : "=r"(index.y));
    return index;
}

// Markers are comments, so the PTX also runs as it is. A float that enters one has escaped.

HOTPIXEL_INLINE void mark_sample(unsigned sample) { asm volatile("//hotpixel marker.sample %0;" ::"r"(sample)); }

HOTPIXEL_INLINE void mark_hit(unsigned object, unsigned primitive) {
    asm volatile("//hotpixel marker.hit %0, %1;" ::"r"(object), "r"(primitive));
}

HOTPIXEL_INLINE void mark_first_hit(unsigned object, unsigned primitive, unsigned material, float3 normal, float2 uv) {
    asm volatile("//hotpixel marker.first_hit %0, %1, %2, %3, %4, %5, %6, %7;" ::"r"(object), "r"(primitive),
                 "r"(material), "f"(normal.x), "f"(normal.y), "f"(normal.z), "f"(uv.x), "f"(uv.y));
}

HOTPIXEL_INLINE void mark_radiance(float3 radiance, unsigned segments) {
    asm volatile("//hotpixel marker.radiance %0, %1, %2, %3;" ::"f"(radiance.x), "f"(radiance.y), "f"(radiance.z),
                 "r"(segments));
}

}  // namespace tracer
