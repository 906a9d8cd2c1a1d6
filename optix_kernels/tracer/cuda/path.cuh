// The path tracer. At each vertex of a path: intersect, add emission, sample a light, sample the BSDF, and
// play roulette. `beta` is the throughput from the camera to the vertex.
//
// Nothing here looks for faults. Comparisons are only written so that a NaN takes the branch that goes on,
// and so arrives at a ray or a marker.
#pragma once
#include "bsdf.cuh"
#include "lights.cuh"
#include "surface.cuh"

namespace tracer {

// Paths of this many segments and more may end by Russian roulette.
constexpr unsigned ROULETTE_DEPTH = 5;

struct Path {
    Random random;
    float3 origin, direction;
    float3 beta, radiance;
    float inverse_pdf;  // Of the last bounce; 0 if light sampling could not have made it.
    unsigned segments;
    unsigned medium;  // The material whose volume the path is in.
};

// Light that arrives at a vertex unless something is in the way.
struct Connection {
    float3 origin, direction, radiance;
    float t_max;  // 0 unless its shadow ray is still to be traced.

    HOTPIXEL_INLINE bool is_pending() const { return t_max > 0; }
};

HOTPIXEL_INLINE Path start_path(uint2 pixel, unsigned sample) {
    mark_sample(sample);
    Random random = {Random{params.seed, 0}.split(0).split(pixel.y << 16 | pixel.x).state, sample};
    const auto& camera = params.camera;
    float x = pixel.x + random.uniform(FILM_X), y = pixel.y + random.uniform(FILM_Y);
    float3 on_film = camera.right * x + camera.down * y;
    float3 origin = camera.orthographic ? camera.origin + on_film : camera.origin;
    float3 direction = unit(camera.orthographic ? camera.direction : camera.direction + on_film);
    return {random, origin, direction, splat(1), splat(0), 0, 0, NONE};
}

HOTPIXEL_INLINE void finish_path(const Path& path, uint2 pixel) {
    mark_radiance(path.radiance, path.segments);
    // The marker has seen it; leaving a bad sample out keeps the rest of the pixel visible.
    if (!isfinite(total(path.radiance))) return;
    float4& sum = params.film[pixel.y * params.film_width + pixel.x - params.film_offset];
    float4 before = sum;
    sum = {before.x + path.radiance.x, before.y + path.radiance.y, before.z + path.radiance.z, 0};
}

// A point just off the surface, on the side that `direction` leaves by.
HOTPIXEL_INLINE float3 leave(const Geometry& geometry, float3 direction) {
    float side = dot(geometry.face_normal, direction) < 0 ? -1.0f : 1.0f;
    return geometry.position + geometry.face_normal * (side * geometry.position_error);
}

// Interpolated and mapped normals can face away from the viewer. This leans them back.
HOTPIXEL_INLINE float3 lean_towards(float3 normal, float3 view) {
    constexpr float MIN_COSINE = 1e-3f;
    float cosine = dot(normal, view);
    return cosine < MIN_COSINE ? unit(normal + view * (MIN_COSINE - cosine)) : normal;
}

// The built-in BSDF in world space. A shader's BSDF offers the same three functions; see tracer.cu.
struct BuiltInScattering {
    const Geometry& geometry;
    Basis basis;
    Bsdf bsdf;

    HOTPIXEL_INLINE BuiltInScattering(const Geometry& geometry, const Hit& hit, const Surface& surface)
        : geometry(geometry),
          basis(lean_towards(surface.normal, hit.view)),
          bsdf(surface, basis.to_local(hit.view), geometry.is_front) {}

    HOTPIXEL_INLINE bool can_use_light_samples() const { return bsdf.can_use_light_samples(); }

    HOTPIXEL_INLINE float3 evaluate(float3 direction, float inverse_light_pdf) const {
        float3 wi = basis.to_local(direction);
        bool leaks = wi.z * dot(direction, geometry.face_normal) < 0;
        return leaks ? splat(0) : bsdf.evaluate(wi, inverse_light_pdf);
    }

    // A direction on the wrong side of the real triangle is mirrored back, which loses no energy. Light
    // sampling never makes such a path, so it has full weight.
    HOTPIXEL_INLINE BsdfSample sample(float3 numbers) const {
        BsdfSample local = bsdf.sample(numbers);
        float3 direction = basis.to_world(local.direction);
        float height = dot(direction, geometry.face_normal);
        if (local.direction.z * height < 0) return {direction - geometry.face_normal * (2 * height), local.weight, 0};
        return {direction, local.weight, local.pdf};
    }
};

template <class Scattering>
HOTPIXEL_INLINE void connect_to_light(Path& path, const Geometry& geometry, const Scattering& scattering,
                                      Connection& connection) {
    LightSample light = sample_light(geometry.position, LightChoice(path.random));
    if (total(light.weight) == 0) return;
    float3 scattered = scattering.evaluate(light.direction, light.inverse_pdf);
    if (total(scattered) == 0) return;
    connection.origin = leave(geometry, light.direction);
    connection.direction = light.is_local ? light.target - connection.origin : light.direction;
    connection.radiance = path.beta * scattered * light.weight;
    connection.t_max = light.is_local ? 0.9999f : FAR;
}

// Returns whether the path goes on.
template <class Scattering>
HOTPIXEL_INLINE bool bounce(Path& path, const Geometry& geometry, const Scattering& scattering) {
    BsdfSample sample = scattering.sample(bsdf_numbers(path.random));
    path.random = path.random.split(path.random.steps);
    path.origin = leave(geometry, sample.direction);
    path.direction = sample.direction;
    path.beta *= sample.weight;
    path.inverse_pdf = sample.pdf == 0 ? 0 : reciprocal(sample.pdf + TINY);
    if (total(path.beta) == 0) return false;
    if (path.segments < ROULETTE_DEPTH || !isfinite(total(path.beta))) return true;
    float survival = fminf(largest(path.beta), 1);
    if (path.random.uniform() + TINY >= survival) return false;
    path.beta *= reciprocal(survival);
    return true;
}

HOTPIXEL_INLINE void absorb(Path& path, float distance) {
    float3 halvings = params.materials[path.medium].absorption * distance;
    path.beta *= make_float3(two_to_the(-halvings.x), two_to_the(-halvings.y), two_to_the(-halvings.z));
}

// Adds the segment that ends at `at` to the path, and returns whether another follows.
template <class Shader>
HOTPIXEL_INLINE bool extend(Path& path, Intersection at, Connection& connection) {
    path.segments++;
    mark_hit(at.object, at.object == NONE ? NONE : at.primitive);
    if (at.object == NONE) {
        Background background = find_background(path.direction);
        path.radiance += path.beta * background.radiance * mis_weight(background.pdf * path.inverse_pdf);
        return false;
    }
    if (scene_has<GLASS>() && path.medium != NONE) absorb(path, at.distance);

    const Object& object = params.objects[at.object];
    unsigned material = object.material, first_density = object.first_density;
    float3 view = -path.direction;
    Geometry geometry = find_geometry(object, at, view);
    if (path.segments == 1) mark_first_hit(at.object, at.primitive, material, geometry.normal, geometry.uv);
    Surface surface = find_surface(object, geometry, params.materials[material]);
    float side = dot(geometry.normal, geometry.face_normal) < 0 ? -1.0f : 1.0f;
    surface.normal *= side;
    Hit hit = {geometry.position * params.world_scale + params.world_origin,
               geometry.normal * side, view, geometry.uv, at.object, at.primitive, path.segments - 1,
               params.data, params.data_bytes};

    float light_pdf = emitter_pdf(first_density, at, dot(geometry.face_normal, view));
    float3 emitted = surface.emission * mis_weight(light_pdf * path.inverse_pdf);
    if constexpr (Shader::has_shade) {
        // Light sampling knows only the material's emission, so what the shader adds has full weight.
        float3 known = surface.emission - emitted;
        Shader::shade(hit, surface);
        emitted = surface.emission - known;
        surface.normal = unit(surface.normal);
    }
    path.radiance += path.beta * emitted;
    if (path.segments >= params.max_depth) return false;

    typename Shader::Scattering scattering(geometry, hit, surface);
    if (scattering.can_use_light_samples()) connect_to_light(path, geometry, scattering, connection);
    bool goes_on = bounce(path, geometry, scattering);
    if (scene_has<GLASS>() && !surface.thin_walled && dot(path.direction, geometry.face_normal) < 0) {
        path.medium = geometry.is_front ? material : NONE;
    }
    return goes_on;
}

// The shadow ray of a pending connection, and otherwise the path's next segment.
HOTPIXEL_INLINE Intersection trace_next(const Path& path, const Connection& connection) {
    float3 origin = path.origin, direction = path.direction;
    float t_max = FAR;
    unsigned flags = params.ray_flags, seed = path.random.signature();
    if (connection.is_pending()) {
        origin = connection.origin, direction = connection.direction, t_max = connection.t_max;
        flags |= TERMINATE_ON_FIRST_HIT | DISABLE_CLOSEST_HIT, seed = ~seed;
    }
    return trace(params.traversable, origin, direction, t_max, flags, seed);
}

// One loop with one trace serves all of a pixel's rays, so that no thread of a warp waits: not for a longer path
// to end, and not for another thread's shadow ray.
template <class Shader>
HOTPIXEL_INLINE void render_pixel() {
    uint2 pixel = {params.first_pixel.x + launch_index().x, params.first_pixel.y + launch_index().y};
    Path path;
    Connection connection = {};
    bool goes_on = false, is_finished = true;
    for (unsigned sample = params.first_sample; sample < params.end_sample; sample += is_finished) {
        if (is_finished) path = start_path(pixel, sample);
        Intersection at = trace_next(path, connection);
        if (connection.is_pending()) {
            if (at.object == NONE) path.radiance += connection.radiance;
            connection.t_max = 0;
        } else {
            goes_on = extend<Shader>(path, at, connection);
        }
        is_finished = !goes_on && !connection.is_pending();
        if (is_finished) finish_path(path, pixel);
    }
}

}  // namespace tracer
