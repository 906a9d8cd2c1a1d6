// The environment, punctual lights and emissive triangles: sampling them, and the density of doing so.
#pragma once
#include "random.cuh"
#include "texture.cuh"

namespace tracer {

struct LightSample {
    float3 direction;   // Of unit length.
    float3 weight;      // The radiance that arrives, over the density.
    float inverse_pdf;  // By solid angle; 0 for a light that no ray can hit.
    float3 target;      // Where a shadow ray ends, if the light is local.
    bool is_local;
};

// The environment is a latitude-longitude map: V runs down from +Y, and U = 0.5 is -Z.
HOTPIXEL_INLINE float3 environment_radiance(float2 uv) {
    const auto& map = params.environment;
    Span x = span(uv.x, map.width, REPEAT), y = span(uv.y, map.height, CLAMP_TO_EDGE);
    unsigned top = y.first * map.width, bottom = y.second * map.width;
    // Not `mix`, whose subtraction would turn an infinite texel into a NaN.
    float3 upper = map.texels[top + x.first] * (1 - x.weight) + map.texels[top + x.second] * x.weight;
    float3 lower = map.texels[bottom + x.first] * (1 - x.weight) + map.texels[bottom + x.second] * x.weight;
    return upper * (1 - y.weight) + lower * y.weight;
}

// The angle of (x, y) in turns, from -0.5 to 0.5 (Abramowitz and Stegun 4.4.49, good to 2e-8).
HOTPIXEL_INLINE float turns_of(float x, float y) {
    bool is_steep = fabsf(y) > fabsf(x);
    float t = fabsf(is_steep ? x : y) * reciprocal(fabsf(is_steep ? y : x) + TINY), t2 = t * t;
    float tail = -0.0752896400f + t2 * (0.0429096138f + t2 * (-0.0161657367f + t2 * 0.0028662257f));
    float series = -0.3333314528f + t2 * (0.1999355085f + t2 * (-0.1420889944f + t2 * (0.1065626393f + t2 * tail)));
    float turns = t * (1 + t2 * series) * (0.5f / PI);
    turns = is_steep ? 0.25f - turns : turns;
    return copysignf(x < 0 ? 0.5f - turns : turns, y);
}

struct Background {
    float3 radiance;
    float pdf;  // Of light sampling, by solid angle.
};

HOTPIXEL_INLINE Background find_background(float3 direction) {
    const auto& map = params.environment;
    if (!scene_has<ENVIRONMENT>() || map.width == 0) return {splat(0), 0};
    float sin_theta = root(square(direction.x) + square(direction.z));
    float2 uv = {0.5f + turns_of(-direction.z, direction.x), 2 * turns_of(direction.y, sin_theta)};
    unsigned column = min(static_cast<unsigned>(uv.x * map.columns), map.columns - 1);
    unsigned row = min(static_cast<unsigned>(uv.y * map.rows), map.rows - 1);
    float density = map.cell_densities[row * map.columns + column] * params.lights.environment_share;
    return {environment_radiance(uv), density * reciprocal(2 * PI * PI * sin_theta + 1e-9f)};
}

HOTPIXEL_INLINE LightSample sample_environment(const LightChoice& choice) {
    const auto& map = params.environment;
    unsigned cell = choice.among(map.cells, map.columns * map.rows), row = cell / map.columns;
    float2 uv = {(cell - row * map.columns + choice.u) * reciprocal(map.columns),
                 (row + choice.v) * reciprocal(map.rows)};
    float2 around = on_circle(uv.x), down = on_circle(0.5f + 0.5f * uv.y);
    float sin_theta = fabsf(down.y), density = map.cell_densities[cell] * params.lights.environment_share;
    float inverse_pdf = 2 * PI * PI * sin_theta * reciprocal(density + TINY);
    float3 direction = {sin_theta * around.y, down.x, -sin_theta * around.x};
    return {direction, environment_radiance(uv) * inverse_pdf, inverse_pdf, direction, false};
}

HOTPIXEL_INLINE LightSample sample_punctual(float3 from, const LightChoice& choice) {
    const auto& lights = params.lights;
    PunctualLight light = lights.punctual[choice.among(lights.punctual_choice, lights.punctual_count)];
    float3 offset = light.position - from * light.is_local;
    float distance_squared = dot(offset, offset) + 1e-16f;
    float3 direction = offset * inverse_root(distance_squared);
    float cone = square(__saturatef(light.cone_offset - dot(light.cone_axis, direction)));
    float window = __saturatef(1 - square(distance_squared * light.inverse_range_squared));
    float3 weight = light.intensity * (cone * window * reciprocal(distance_squared));
    return {direction, weight, 0, light.position, light.is_local != 0};
}

HOTPIXEL_INLINE LightSample sample_emitter(float3 from, const LightChoice& choice) {
    const auto& lights = params.lights;
    const Emitter& emitter = lights.emitters[choice.among(lights.emitter_choice, lights.emitter_count)];
    float reach = root(choice.u), v = reach * choice.v, u = reach - v;
    float3 point = emitter.corner + emitter.edge1 * u + emitter.edge2 * v, normal = emitter.normal;
    float3 emission = emitter.emission, offset = point - from;
    float inverse_distance = inverse_root(dot(offset, offset) + 1e-16f);
    float3 direction = offset * inverse_distance;
    float cosine = -dot(normal, direction);
    float shown = emitter.double_sided ? fabsf(cosine) : at_least(cosine, 0);
    float inverse_pdf = emitter.inverse_density * shown * square(inverse_distance);
    float3 target = point + normal * copysignf(emitter.position_error, cosine);
    if (scene_has<TEXTURED_EMITTERS>() && emitter.texture != NONE) {
        float2 uv = emitter.uvs[0] * (1 - u - v) + emitter.uvs[1] * u + emitter.uvs[2] * v;
        emission *= look_up(params.textures[emitter.texture], uv);
    }
    return {direction, emission * inverse_pdf, inverse_pdf, target, true};
}

// Chooses a kind of light, one light of that kind, and a point on it.
HOTPIXEL_INLINE LightSample sample_light(float3 from, const LightChoice& choice) {
    const auto& lights = params.lights;
    if (scene_has<ENVIRONMENT>() && choice.kind < lights.environment_share) return sample_environment(choice);
    if (scene_has<PUNCTUAL_LIGHTS>() && choice.kind < lights.environment_and_punctual_share) {
        return sample_punctual(from, choice);
    }
    if (scene_has<EMITTERS>() && lights.emitter_count) return sample_emitter(from, choice);
    return {{0, 0, 1}, splat(0), 0, splat(0), false};
}

// The density, by solid angle, with which light sampling finds a point that a ray hit.
HOTPIXEL_INLINE float emitter_pdf(unsigned first_density, Intersection at, float cosine) {
    if (!scene_has<EMITTERS>() || first_density == NONE) return 0;
    float density = params.lights.emitter_densities[first_density + at.primitive];
    return fminf(density * at.distance * at.distance * reciprocal(cosine + 1e-9f), FAR);
}

}  // namespace tracer
