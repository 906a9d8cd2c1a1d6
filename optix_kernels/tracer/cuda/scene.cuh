// The scene on the device. src/upload/layout.rs declares the same structures, with the same sizes.
//
// "World space" is moved and scaled for a scene that lies far from the origin or has an extreme size.
#pragma once
#include "hotpixel_math.cuh"

namespace tracer {

struct alignas(16) Object {
    float4 world_from_object[3];
    float4 normal_from_object[3];  // Up to a positive factor.
    Attribute positions, normals, uvs[2], tangents, colors;
    Words indices;
    unsigned material;
    unsigned first_density;  // Into `Params::emitter_densities`, or NONE if light sampling leaves it out.
    float handedness;        // -1 if the transform mirrors.
    float position_error;    // What the transform adds to the rounding error of a point.
};

enum Slot : unsigned { BASE_COLOR, METALLIC_ROUGHNESS, SPECULAR, TRANSMISSION, EMISSION, NORMAL, ALPHA };
enum Wrap : unsigned char { REPEAT, MIRRORED_REPEAT, CLAMP_TO_EDGE };

struct alignas(16) Texture {
    float4 image_from_uv;  // Two rows.
    float2 offset;
    Words texels;
    unsigned width, height;
    Slot slot;
    Wrap wrap_u, wrap_v;
    unsigned char uv_set, nearest;
};

struct alignas(16) Material {
    float3 base_color;
    float metallic;
    float3 emission;
    float roughness;
    float3 specular_color;
    float specular;
    float transmission, ior;
    unsigned thin_walled, double_sided;
    unsigned first_texture, end_texture;  // Those that shading reads.
    float normal_scale;
    unsigned emission_texture;
    float3 absorption;  // Halvings of the light per unit of distance.
    float alpha;
    float alpha_cutoff;  // Negative: alpha is a probability.
    unsigned alpha_texture;
    unsigned opaque;
};

// One entry of an alias table (Walker, 1977).
struct alignas(8) Alias {
    float keep;
    unsigned other;
};

// An emissive triangle, repaired and in world space.
struct alignas(16) Emitter {
    float3 corner;
    float inverse_density;  // Of choosing a point on it, by area.
    float3 edge1;
    float position_error;
    float3 edge2;
    unsigned texture;
    float3 normal;
    unsigned double_sided;
    float3 emission;
    float2 uvs[3];
};

struct alignas(16) PunctualLight {
    float3 position;  // The direction towards a directional light.
    float is_local;   // 0 for a directional light.
    float3 intensity;  // Over the probability of choosing it.
    float inverse_range_squared;
    float3 cone_axis;  // The cone's falloff is the clamped square of dot(axis, direction) + offset.
    float cone_offset;
};

// Which object a triangle or an instance of the acceleration structure belongs to.
struct alignas(8) Owner {
    unsigned object, first_primitive;
};

struct Params {
    unsigned long long traversable;
    const Object* objects;
    const Owner* owners;
    const Material* materials;
    const Texture* textures;
    // Small objects are merged into this many instances, whose triangles come first in `owners`.
    unsigned merged_instances, second_merged_owner, first_instance_owner;
    float world_scale;
    float3 world_origin;
    unsigned film_offset;  // Subtracted from y * film_width + x.

    struct {
        const float3* texels;
        const Alias* cells;  // A coarser grid, for sampling.
        const float* cell_densities;
        unsigned width, height, columns, rows;
    } environment;

    struct {
        const Emitter* emitters;
        const Alias* emitter_choice;
        const float* emitter_densities;
        const PunctualLight* punctual;
        const Alias* punctual_choice;
        unsigned emitter_count, punctual_count;
        // The chance of sampling the environment, and that of sampling it or a punctual light.
        float environment_share, environment_and_punctual_share;
    } lights;

    // A pixel's ray is origin + x * right + y * down along `direction` if orthographic, and otherwise
    // direction + x * right + y * down from `origin`.
    struct {
        float3 origin, direction, right, down;
        unsigned orthographic, padding;
    } camera;

    float4* film;  // Sums of samples, for the region's pixels.
    const unsigned* hidden;  // For each object; 0 if nothing is hidden.
    void* data;
    size_t data_bytes;
    uint2 first_pixel;
    unsigned film_width, seed, first_sample, end_sample, max_depth, ray_flags;
};

static_assert(sizeof(Object) == 224 && sizeof(Texture) == 48 && sizeof(Material) == 112, "see layout.rs");
static_assert(sizeof(Emitter) == 112 && sizeof(PunctualLight) == 48 && sizeof(Params) == 288, "see layout.rs");

extern "C" {
__constant__ Params hotpixel_params;
__constant__ unsigned hotpixel_features[12] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
}
#define params hotpixel_params

// What a scene may do without. src/kernel/specialize.rs answers each question before the module is compiled, and
// drops the code that cannot run. Answering yes must never change a picture, or the random numbers drawn.
enum Feature {
    VERTEX_NORMALS,
    VERTEX_COLORS,
    SECOND_UVS,
    TEXTURES,
    NORMAL_MAPS,
    CUTOUTS,
    MICROFACETS,
    GLASS,
    EMITTERS,
    TEXTURED_EMITTERS,
    PUNCTUAL_LIGHTS,
    ENVIRONMENT
};

template <Feature feature>
HOTPIXEL_INLINE bool scene_has() {
    unsigned answer;
    asm volatile("ld.const.u32 %0, [hotpixel_features+%1];" : "=r"(answer) : "n"(4 * feature));
    return answer != 0;
}

}  // namespace tracer
