// The OptiX programs, and the place where a user's shader joins the tracer. All shading happens in the ray
// generation program; the others only say what was hit.
#include "path.cuh"

namespace tracer {

// The candidate intersection, numbered by the scene's objects.
HOTPIXEL_INLINE Intersection identify() {
    Intersection at = candidate();
    bool is_merged = at.object < params.merged_instances;
    Owner owner = params.owners[is_merged ? at.object * params.second_merged_owner + at.primitive
                                          : at.object - params.merged_instances + params.first_instance_owner];
    return {owner.object, at.primitive - owner.first_primitive, at.barycentrics, at.distance};
}

extern "C" __global__ void __closesthit__record() { report(identify()); }

extern "C" __global__ void __miss__nothing() { report_miss(); }

extern "C" __global__ void __anyhit__cutout() {
    Intersection at = identify();
    bool is_hidden = params.hidden && params.hidden[at.object];
    if (is_hidden || (scene_has<CUTOUTS>() && is_cut_out(at, ray_seed()))) ignore_intersection();
}

// Qualified look-up of `::shade` reaches these only if the shader declares nothing of that name, so a wrong
// signature is a compile error and is never passed over.
namespace absent {
struct Absent {
    template <class Result>
    __device__ operator Result() const;
};
__device__ Absent shade(const Hit&, Surface&);
__device__ Absent evaluate_bsdf(const Hit&, const Surface&, float3);
__device__ Absent sample_bsdf(const Hit&, const Surface&, float3);

template <class Result>
constexpr bool is_defined = true;
template <>
constexpr bool is_defined<Absent> = false;
}  // namespace absent

// A shader's BSDF. Without its own sampling, directions follow the cosine.
template <class Shader>
struct ShaderScattering {
    const Hit& hit;
    const Surface& surface;

    HOTPIXEL_INLINE ShaderScattering(const Geometry&, const Hit& hit, const Surface& surface)
        : hit(hit), surface(surface) {}

    HOTPIXEL_INLINE bool can_use_light_samples() const { return true; }

    HOTPIXEL_INLINE float3 evaluate(float3 direction, float inverse_light_pdf) const {
        BsdfValue bsdf = Shader::evaluate(hit, surface, direction);
        if constexpr (!Shader::has_sample) bsdf.pdf = at_least(dot(direction, surface.normal), 0) * (1 / PI);
        return bsdf.value * mis_weight(bsdf.pdf * inverse_light_pdf);
    }

    HOTPIXEL_INLINE BsdfSample sample(float3 numbers) const {
        if constexpr (Shader::has_sample) return Shader::sample(hit, surface, numbers);
        float3 wi = sample_cosine(numbers.x, numbers.y), direction = Basis(surface.normal).to_world(wi);
        return {direction, Shader::evaluate(hit, surface, direction).value * (PI * reciprocal(wi.z)), wi.z * (1 / PI)};
    }
};

template <bool is_custom, class Shader>
struct ChooseScattering {
    using Type = BuiltInScattering;
};
template <class Shader>
struct ChooseScattering<true, Shader> {
    using Type = ShaderScattering<Shader>;
};

}  // namespace tracer

// The shader comes after the tracer, whose code its macros therefore cannot change.
#undef params
#ifdef HOTPIXEL_SHADER
#include HOTPIXEL_SHADER
#endif

using namespace tracer::absent;

namespace tracer {

// A template, so that only the functions that the shader has are compiled.
template <class H = Hit>
struct Detected {
    static constexpr const H* no_hit = nullptr;
    static constexpr Surface* no_surface = nullptr;
    static constexpr bool has_shade = is_defined<decltype(::shade(*no_hit, *no_surface))>;
    static constexpr bool has_evaluate = is_defined<decltype(::evaluate_bsdf(*no_hit, *no_surface, float3{}))>;
    static constexpr bool has_sample = is_defined<decltype(::sample_bsdf(*no_hit, *no_surface, float3{}))>;
    using Scattering = typename ChooseScattering<has_evaluate, Detected>::Type;

    static_assert(has_evaluate || !has_sample, "a shader that defines sample_bsdf must define evaluate_bsdf too");
#ifdef HOTPIXEL_SHADER
    static_assert(has_shade || has_evaluate, "define __device__ void shade(const Hit& hit, Surface& surface)");
#endif

    static HOTPIXEL_INLINE void shade(const H& hit, Surface& surface) { ::shade(hit, surface); }

    static HOTPIXEL_INLINE BsdfValue evaluate(const H& hit, const Surface& surface, float3 direction) {
        return ::evaluate_bsdf(hit, surface, direction);
    }

    static HOTPIXEL_INLINE BsdfSample sample(const H& hit, const Surface& surface, float3 random) {
        return ::sample_bsdf(hit, surface, random);
    }
};

// A plain name, for call stacks.
struct Shader : Detected<> {};

extern "C" __global__ void __raygen__path() { render_pixel<Shader>(); }

}  // namespace tracer
