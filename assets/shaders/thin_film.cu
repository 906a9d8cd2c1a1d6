// A hammered, iridescent coat for every glossy object. It has a bug, which docs/tutorial.md finds.
//
//     hotpixel assets/demo-healthy.glb --shader assets/shaders/thin_film.cu
#include "hotpixel.cuh"

// Tilts a normal, as if the surface were dented.
__device__ float3 hammer(float3 normal, float3 position) {
    float3 p = 9 * position;
    float3 slope = make_float3(cosf(p.x), cosf(p.y), cosf(p.z));
    float3 tangent = slope - dot(slope, normal) * normal;
    return normal + 0.3f * tangent;
}

// Light from both sides of a film interferes.
__device__ float3 film_colour(float cos_view, float thickness_nm) {
    float sin_view = sqrtf(1 - cos_view * cos_view);
    float sin_film = sin_view / 1.33f;
    float detour_nm = 2.66f * thickness_nm * sqrtf(1 - sin_film * sin_film);
    float3 phase = 6.2832f * detour_nm / make_float3(650, 530, 450);
    return 0.55f - 0.4f * make_float3(cosf(phase.x), cosf(phase.y), cosf(phase.z));
}

__device__ void shade(const Hit& hit, Surface& surface) {
    if (surface.roughness > 0.4f || surface.transmission > 0) return;
    float3 normal = hammer(surface.normal, hit.position);
    float cos_view = dot(normal, hit.view);
    surface.base_color = film_colour(cos_view, 420);
    surface.normal = normal;
    surface.metallic = 0.7f;
    surface.roughness = 0.3f;
}
