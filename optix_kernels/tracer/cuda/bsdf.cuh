// glTF's metallic-roughness BSDF, as a Lambertian lobe and a GGX lobe that reflects and transmits.
//
// Each lobe is weighted against light sampling by its own density. Weighting by the mixture's would be a
// little less noisy, but would evaluate both lobes again after every sample.
//
// Directions are local: the normal is +Z, and `wo` points to the viewer. Refraction does not scale radiance by
// the squared ratio of the indices, which cancels on the way out of a solid.
#pragma once
#include "random.cuh"

namespace tracer {

// The power heuristic, for a strategy whose rival is `ratio` times as likely to find the same path.
HOTPIXEL_INLINE float mis_weight(float ratio) { return reciprocal(1 + ratio * ratio); }

// The unpolarised reflectance of a dielectric, and the cosine of the refracted ray: 0 for total reflection.
struct Fresnel {
    float reflectance, cos_refracted;

    HOTPIXEL_INLINE Fresnel(float cosine, float eta) {
        float g = root(at_least(eta * eta - 1 + cosine * cosine, 0)), scaled = eta * eta * cosine;
        float s = (cosine - g) * reciprocal(cosine + g), p = (scaled - g) * reciprocal(scaled + g);
        reflectance = 0.5f * (s * s + p * p);
        cos_refracted = g * reciprocal(eta);
    }
};

// What one microfacet does with light.
struct Facet {
    float3 reflected, transmitted;
    float passed;  // The part that the dielectric's reflection leaves for what lies beneath.
    float cos_refracted;

    HOTPIXEL_INLINE float reflection_chance() const {
        if (!scene_has<GLASS>() || total(transmitted) == 0) return 1;
        return total(reflected) * reciprocal(total(reflected) + total(transmitted) + TINY);
    }
};

struct Bsdf {
    // Below this GGX alpha, a surface is a perfect mirror.
    static constexpr float SHARP_ALPHA = 1e-3f;
    static constexpr float MIN_COSINE = 1e-6f;

    const Surface& surface;
    float3 wo, diffuse;
    float alpha, eta;  // Eta is the index beyond the surface over that on the viewer's side.
    float microfacet_chance;

    HOTPIXEL_INLINE Bsdf(const Surface& surface, float3 wo, bool is_front)
        : surface(surface), wo(wo), diffuse(surface.base_color), alpha(0), eta(1), microfacet_chance(0) {
        if (!scene_has<MICROFACETS>()) return;
        alpha = square(surface.roughness);
        // At an index of exactly 1, no half vector belongs to a refraction.
        eta = at_least(surface.ior, 1.001f);
        if (scene_has<GLASS>() && !is_front && !surface.thin_walled && surface.transmission > 0) {
            eta = reciprocal(eta);
        }
        // The facets that a rough surface shows at a grazing angle lean towards the viewer.
        Facet typical = facet(mix(wo.z, 1.0f, alpha * reciprocal(1 + alpha)));
        diffuse *= (1 - surface.metallic) * (1 - surface.transmission) * typical.passed;
        // Highlights are dim on average but bright where they are, so they get a head start.
        float glossy = 0.2f * fabsf(surface.metallic + surface.specular);
        glossy += total(typical.reflected + typical.transmitted);
        microfacet_chance = glossy * reciprocal(glossy + total(diffuse) + TINY);
    }

    HOTPIXEL_INLINE bool is_sharp() const { return alpha < SHARP_ALPHA; }
    HOTPIXEL_INLINE bool can_use_light_samples() const { return !is_sharp() || total(diffuse) != 0; }

    // The BSDF times the cosine, weighted for a light sample with this inverse density.
    HOTPIXEL_INLINE float3 evaluate(float3 wi, float inverse_light_pdf) const {
        float lambert = at_least(wi.z, 0) * (1 / PI);
        float3 value = diffuse * (lambert * mis_weight((1 - microfacet_chance) * lambert * inverse_light_pdf));
        if (!scene_has<MICROFACETS>() || is_sharp() || microfacet_chance == 0) return value;

        bool reflects = !(wi.z < 0);
        if (!reflects && (!scene_has<GLASS>() || surface.transmission == 0)) return value;
        bool refracts = scene_has<GLASS>() && !reflects && !surface.thin_walled;
        float3 sum = refracts ? wo + wi * eta : wo + float3{wi.x, wi.y, fabsf(wi.z)};
        float3 h = sum * copysignf(inverse_root(dot(sum, sum) + TINY), sum.z);
        float cos_o = dot(wo, h), cos_i = dot(wi, h);
        if (cos_o < MIN_COSINE || (refracts && cos_i > 0)) return value;

        Facet at_h = facet(cos_o);
        float pdf = direction_pdf(h, cos_o, cos_i, refracts), reflection_chance = at_h.reflection_chance();
        float chance = microfacet_chance * (reflects ? reflection_chance : 1 - reflection_chance);
        float3 tint = reflects ? at_h.reflected : at_h.transmitted;
        return value + tint * (unshadowed(wi) * pdf * mis_weight(chance * pdf * inverse_light_pdf));
    }

    HOTPIXEL_INLINE BsdfSample sample(float3 numbers) const {
        float u = numbers.x, v = numbers.y, lobe = numbers.z;
        if (scene_has<MICROFACETS>() && lobe < microfacet_chance) {
            return sample_microfacet(u, v, lobe * reciprocal(microfacet_chance));
        }
        float3 wi = sample_cosine(u, v);
        float chance = 1 - microfacet_chance;
        return {wi, diffuse * reciprocal(chance), chance * wi.z * (1 / PI)};
    }

  private:
    // Metals follow Schlick's approximation, as glTF defines them. Dielectrics follow Fresnel's equations,
    // with the tint fading out towards grazing angles.
    HOTPIXEL_INLINE Facet facet(float cosine) const {
        float away = 1 - cosine, schlick = square(square(away)) * away;
        Fresnel fresnel(cosine, eta);
        float3 dielectric = mix(surface.specular_color, splat(1), schlick) * fresnel.reflectance;
        dielectric = make_float3(at_most(dielectric.x, 1), at_most(dielectric.y, 1), at_most(dielectric.z, 1));
        dielectric = fresnel.cos_refracted == 0 ? splat(1) : dielectric * surface.specular;
        float passed = 1 - largest(dielectric);
        return {mix(dielectric, mix(surface.base_color, splat(1), schlick), surface.metallic),
                surface.base_color * ((1 - surface.metallic) * surface.transmission * passed), passed,
                fresnel.cos_refracted};
    }

    // Smith's masking function for GGX, over the cosine.
    HOTPIXEL_INLINE float masking_over_cosine(float3 w) const {
        return 2 * reciprocal(fabsf(w.z) + root(alpha * alpha * (w.x * w.x + w.y * w.y) + w.z * w.z + TINY));
    }

    HOTPIXEL_INLINE float unshadowed(float3 wi) const { return fabsf(wi.z) * masking_over_cosine(wi); }

    // The density of the visible normal `h`, carried over to the direction that it scatters into (Walter et
    // al., "Microfacet Models for Refraction through Rough Surfaces", 2007).
    HOTPIXEL_INLINE float direction_pdf(float3 h, float cos_o, float cos_i, bool refracts) const {
        float alpha2 = alpha * alpha;
        float distribution = alpha2 * reciprocal(PI * square(h.x * h.x + h.y * h.y + alpha2 * h.z * h.z) + TINY);
        float spread = 0.25f;
        if (scene_has<GLASS>() && refracts) {
            spread = eta * eta * fabsf(cos_i) * cos_o * reciprocal(square(cos_o + eta * cos_i) + 1e-12f);
        }
        return distribution * masking_over_cosine(wo) * spread;
    }

    // Dupuy and Benyoub, "Sampling Visible GGX Normals with Spherical Caps", 2023.
    HOTPIXEL_INLINE float3 sample_visible_normal(float u, float v) const {
        float3 view = unit({alpha * wo.x, alpha * wo.y, wo.z});
        float height = (1 - v) * (1 + view.z);
        float2 ring = on_circle(u) * root(at_least(1 - square(height - view.z), 0));
        return unit({alpha * (ring.x + view.x), alpha * (ring.y + view.y), height});
    }

    HOTPIXEL_INLINE BsdfSample sample_microfacet(float u, float v, float side) const {
        float3 h = is_sharp() ? float3{0, 0, 1} : sample_visible_normal(u, v);
        float cos_o = at_least(dot(wo, h), MIN_COSINE);
        Facet at_h = facet(cos_o);
        float chance = at_h.reflection_chance();
        float3 wi = h * (2 * cos_o) - wo, tint = at_h.reflected;
        bool is_lost = wi.z < 0, refracts = false;
        if (scene_has<GLASS>() && chance < 1 && side >= chance) {
            chance = 1 - chance;
            tint = at_h.transmitted;
            refracts = !surface.thin_walled;
            wi = refracts ? (h * cos_o - wo) * reciprocal(eta) - h * at_h.cos_refracted : float3{wi.x, wi.y, -wi.z};
            is_lost = wi.z > 0;
        }
        chance *= microfacet_chance;
        float3 weight = is_lost ? splat(0) : tint * reciprocal(chance + TINY);
        if (is_sharp()) return {wi, weight, 0};
        return {wi, weight * unshadowed(wi), chance * direction_pdf(h, cos_o, -at_h.cos_refracted, refracts)};
    }
};

}  // namespace tracer
