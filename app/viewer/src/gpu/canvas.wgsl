// One draw for the picture, then one for each overlay, blended over it. `backdrop`, `hatched` and `paint`
// come from hotpixel-overlays.

struct Uniforms {
    // Where the image's top left corner is, in physical pixels.
    corner: vec2f,
    image_size: vec2u,
    hatch: vec2u,
    // Physical pixels for each image pixel, and for each bit of the hatch.
    magnification: f32,
    hatch_size: f32,
    // The level of the pyramid to read, and the level that the texture starts with.
    level: f32,
    first_level: u32,
    palette_row: u32,
    opacity: f32,
    gain: f32,
    greyness: f32,
    brightness: f32,
}

@group(0) @binding(0) var<uniform> uniforms: Uniforms;
@group(0) @binding(1) var picture: texture_2d<f32>;
@group(0) @binding(2) var trilinear: sampler;
@group(0) @binding(3) var plane: texture_2d<u32>;
@group(0) @binding(4) var palette: texture_2d<f32>;

@vertex
fn cover_viewport(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {
    return vec4f(f32(corner & 1u) * 4.0 - 1.0, f32(corner & 2u) * 2.0 - 1.0, 0.0, 1.0);
}

fn from_corner(position: vec4f) -> vec2f {
    return max(position.xy - uniforms.corner, vec2f(0.0));
}

@fragment
fn draw_picture(@builtin(position) position: vec4f) -> @location(0) vec4f {
    var point = from_corner(position) / uniforms.magnification;
    if uniforms.magnification >= 1.0 {
        point = floor(point) + 0.5;
    }
    let mip = uniforms.level - f32(uniforms.first_level);
    let linear = textureSampleLevel(picture, trilinear, point / vec2f(uniforms.image_size), mip).rgb;
    return vec4f(backdrop(linear, uniforms.gain, uniforms.greyness, uniforms.brightness), 1.0);
}

// The colour is premultiplied.
@fragment
fn draw_overlay(@builtin(position) position: vec4f) -> @location(0) vec4f {
    let pixel = vec2u(from_corner(position) / uniforms.magnification);
    let level = u32(uniforms.level);
    let mip = i32(level - uniforms.first_level);
    let texel = min(pixel >> vec2u(level), textureDimensions(plane, mip) - 1u);
    let index = textureLoad(plane, texel, mip).r;
    let entry = textureLoad(palette, vec2u(index % 256u, index / 256u + uniforms.palette_row), 0);
    let is_hatched = hatched(uniforms.hatch, vec2u(from_corner(position) / uniforms.hatch_size));
    return vec4f(paint(vec3f(0.0), entry, uniforms.opacity, is_hatched), entry.a * uniforms.opacity);
}
