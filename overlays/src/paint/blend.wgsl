// The twin of blend.rs. Colours are sRGB-encoded, from 0 to 1.

fn backdrop(linear: vec3f, gain: f32, greyness: f32, brightness: f32) -> vec3f {
    // By its bits, since a shader compiler may assume that no float is NaN.
    let is_nan = (bitcast<vec3u>(linear) & vec3u(0x7fffffffu)) > vec3u(0x7f800000u);
    let exposed = saturate(select(linear, vec3f(0.0), is_nan) * gain);
    let encoded = select(1.055 * pow(exposed, vec3f(1.0 / 2.4)) - 0.055, 12.92 * exposed, exposed <= vec3f(0.0031308));
    return mix(encoded, vec3f(dot(encoded, vec3f(0.2126, 0.7152, 0.0722))), greyness) * brightness;
}

fn hatched(tile: vec2u, at: vec2u) -> bool {
    let bit = (at.y % 8u) * 8u + at.x % 8u;
    return ((tile[bit / 32u] >> (bit % 32u)) & 1u) == 1u;
}

fn paint(under: vec3f, entry: vec4f, opacity: f32, is_hatched: bool) -> vec3f {
    return mix(under, entry.rgb * select(1.0, 0.65, is_hatched), entry.a * opacity);
}
