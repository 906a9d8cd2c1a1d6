// Replaces the BSDF with a matte one that brightens towards its silhouette. With no sample_bsdf, the tracer
// chooses directions by their cosine.
//
//     hotpixel assets/demo-healthy.glb --shader assets/shaders/velvet.cu
#include "hotpixel.cuh"

__device__ BsdfValue evaluate_bsdf(const Hit& hit, const Surface& surface, float3 direction) {
    const float pi = 3.14159265f;
    float cos_light = fmaxf(dot(surface.normal, direction), 0);
    float edge = 1 - fminf(fabsf(dot(surface.normal, hit.view)), 1);
    float sheen = 0.6f * edge * edge * edge;
    float3 albedo = surface.base_color * (1 - sheen) + sheen;
    return {albedo * (cos_light / pi), cos_light / pi};
}
