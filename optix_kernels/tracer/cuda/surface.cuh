// From an intersection to the geometry and the material there.
//
// Like most renderers, this trusts the scene's data: indices are used as they come, and normals are normalised
// whatever they hold. The fallbacks here are for valid data, such as slivers and UVs that do not vary.
#pragma once
#include "random.cuh"
#include "texture.cuh"

namespace tracer {

// How far a ray starts from a triangle, for each unit of its largest coordinate. See also upload/lights.rs.
constexpr float RELATIVE_POSITION_ERROR = 0x1p-19f;

struct Geometry {
    Corners corners;
    float3 position, edge1, edge2;
    float3 face_normal;  // On the side that the ray came from.
    float3 normal;       // Interpolated, on whichever side the mesh has it.
    float2 uv;
    float position_error;
    bool is_front;
};

HOTPIXEL_INLINE Corners find_corners(const Object& object, Intersection at) {
    unsigned first = 3 * at.primitive;
    float3 weights = {1 - at.barycentrics.x - at.barycentrics.y, at.barycentrics.x, at.barycentrics.y};
    Words indices = object.indices;
    if (!indices.address) return {first, first + 1, first + 2, weights};
    uint3 vertices = indices.triple(at.primitive);
    return {vertices.x, vertices.y, vertices.z, weights};
}

struct Transform {
    float4 x, y, z;

    // upload/geometry.rs rounds in the same order, so that shading and intersection see the same vertices.
    HOTPIXEL_INLINE float3 point(float3 p) const {
        return {fmaf(x.x, p.x, fmaf(x.y, p.y, fmaf(x.z, p.z, x.w))),
                fmaf(y.x, p.x, fmaf(y.y, p.y, fmaf(y.z, p.z, y.w))),
                fmaf(z.x, p.x, fmaf(z.y, p.y, fmaf(z.z, p.z, z.w)))};
    }

    HOTPIXEL_INLINE float3 vector(float3 v) const { return {dot(xyz(x), v), dot(xyz(y), v), dot(xyz(z), v)}; }
};

HOTPIXEL_INLINE Transform load(const float4 (&rows)[3]) { return {rows[0], rows[1], rows[2]}; }

// Normalises a vector whose squared length may be out of a float's range. A zero vector gives `otherwise`.
HOTPIXEL_INLINE float3 unit_or(float3 v, float3 otherwise) {
    float size = total(v);
    return size < 1e-36f ? otherwise : unit(v * reciprocal(size));
}

HOTPIXEL_INLINE Geometry find_geometry(const Object& object, Intersection at, float3 view) {
    Transform world_from_object = load(object.world_from_object);
    Attribute positions = object.positions, normals = object.normals, uvs = object.uvs[0];
    float handedness = object.handedness, transform_error = object.position_error;

    Geometry geometry;
    Corners corners = geometry.corners = find_corners(object, at);
    float3 vertices[] = {positions.vector(corners.a), positions.vector(corners.b), positions.vector(corners.c)};
    float3 a = world_from_object.point(vertices[0]);
    float3 b = world_from_object.point(vertices[1]);
    float3 c = world_from_object.point(vertices[2]);
    geometry.edge1 = b - a;
    geometry.edge2 = c - a;
    geometry.position = a + (geometry.edge1 * at.barycentrics.x + geometry.edge2 * at.barycentrics.y);
    float size = fmaxf(fmaxf(largest(a), largest(b)), largest(c));
    geometry.position_error = size * RELATIVE_POSITION_ERROR + transform_error;

    geometry.normal = unit_or(cross(geometry.edge1, geometry.edge2) * handedness, view);
    geometry.is_front = dot(geometry.normal, view) >= 0;
    geometry.face_normal = geometry.is_front ? geometry.normal : -geometry.normal;
    if (scene_has<VERTEX_NORMALS>() && normals.address) {
        float3 normal_in_object = corners.vector(normals);
        geometry.normal = unit(load(object.normal_from_object).vector(normal_in_object));
    }
    geometry.uv = {0, 0};
    if (uvs.address) geometry.uv = corners.pair(uvs);
    return geometry;
}

// Tilts the normal by a normal map's texel. With no tangents in the mesh, they follow the map's UVs.
HOTPIXEL_INLINE float3 map_normal(const Object& object, const Geometry& geometry, unsigned uv_set, float3 tilt) {
    const Corners& corners = geometry.corners;
    Attribute tangents = object.tangents, uvs = object.uvs[uv_set];
    float3 normal = geometry.normal, tangent;
    float bitangent_sign;
    if (tangents.address) {
        tangent = load(object.world_from_object).vector(corners.vector(tangents));
        bitangent_sign = tangents.fourth(corners.a) * object.handedness;
    } else if (uvs.address) {
        float2 uv1 = uvs.pair(corners.b) - uvs.pair(corners.a), uv2 = uvs.pair(corners.c) - uvs.pair(corners.a);
        float uv_winding = copysignf(1, uv1.x * uv2.y - uv1.y * uv2.x);
        tangent = (geometry.edge1 * uv2.y - geometry.edge2 * uv1.y) * uv_winding;
        // V runs down the image, and the bitangent up.
        bitangent_sign = copysignf(1, -dot(normal, cross(geometry.edge1, geometry.edge2)) * uv_winding);
    } else {
        return normal;
    }
    tangent = unit_or(tangent - normal * dot(normal, tangent), splat(0));
    return unit_or(tangent * tilt.x + cross(normal, tangent) * (bitangent_sign * tilt.y) + normal * tilt.z, normal);
}

// One loop over the material's textures, so that the look-up is compiled and checked once.
HOTPIXEL_INLINE void apply_textures(const Object& object, const Geometry& geometry, const Material& material,
                                    Surface& surface) {
    unsigned first = material.first_texture, end = material.end_texture;
    float2 second_uv = {0, 0};
    if (scene_has<SECOND_UVS>() && first < end && object.uvs[1].address) {
        second_uv = geometry.corners.pair(object.uvs[1]);
    }
#pragma unroll 1
    for (unsigned index = first; index < end; index++) {
        Texture texture = params.textures[index];
        float3 texel = look_up(texture, texture.uv_set ? second_uv : geometry.uv);
        if (texture.slot == BASE_COLOR) surface.base_color *= texel;
        if (texture.slot == METALLIC_ROUGHNESS) surface.roughness *= texel.y, surface.metallic *= texel.z;
        if (texture.slot == SPECULAR) surface.specular *= texel.x;
        if (texture.slot == TRANSMISSION) surface.transmission *= texel.x;
        if (texture.slot == EMISSION) surface.emission *= texel;
        if (scene_has<NORMAL_MAPS>() && texture.slot == NORMAL) {
            float3 tilt = (2 * texel - 1) * make_float3(material.normal_scale, material.normal_scale, 1);
            surface.normal = map_normal(object, geometry, texture.uv_set, tilt);
        }
    }
}

HOTPIXEL_INLINE Surface find_surface(const Object& object, const Geometry& geometry, const Material& material) {
    Surface surface = {material.base_color,   material.emission, geometry.normal,   material.roughness,
                       material.metallic,     material.transmission, material.ior,  material.specular,
                       material.specular_color, material.thin_walled != 0};
    if (!(geometry.is_front | material.double_sided)) surface.emission = splat(0);
    if (scene_has<VERTEX_COLORS>() && object.colors.address) {
        surface.base_color *= geometry.corners.vector(object.colors);
    }
    if (scene_has<TEXTURES>()) apply_textures(object, geometry, material, surface);
    return surface;
}

// Whether alpha makes a hole here. The same ray always gets the same answer from the same triangle.
HOTPIXEL_INLINE bool is_cut_out(Intersection at, unsigned seed) {
    const Object& object = params.objects[at.object];
    const Material& material = params.materials[object.material];
    if (material.opaque) return false;
    Corners corners = find_corners(object, at);
    float alpha = material.alpha, cutoff = material.alpha_cutoff;
    if (scene_has<VERTEX_COLORS>() && object.colors.components == 4) alpha *= corners.fourth(object.colors);
    if (material.alpha_texture != NONE) {
        Texture texture = params.textures[material.alpha_texture];
        Attribute uvs = object.uvs[texture.uv_set];
        alpha *= look_up(texture, uvs.address ? corners.pair(uvs) : float2{0, 0}).x;
    }
    return cutoff < 0 ? alpha <= Random{seed, 0}.split(at.object).split(at.primitive).uniform() : alpha < cutoff;
}

}  // namespace tracer
