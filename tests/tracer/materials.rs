//! One surface at a time, against the textbook formulas.

use std::f32::consts::{PI, TAU};

use glam::{Affine2, Affine3A, Vec2, Vec3, Vec4};
use hotpixel_tracer::scene::*;

use crate::stage::*;

on_both_devices!([
    rough_metal_and_glass_match_their_integrals,
    smooth_glass_reflects_as_fresnel_says,
    a_volume_absorbs_exponentially,
    textures_wrap_and_filter_in_linear_light,
    vertex_colors_and_second_uvs_reach_the_surface,
    alpha_masks_and_blends,
    normal_maps_tilt_the_same_way_with_and_without_tangents,
]);

fn fresnel(cosine: f32, eta: f32) -> f32 {
    let incident = cosine.min(0.999_999).acos();
    let refracted = (incident.sin() / eta).asin();
    let s = (incident - refracted).sin() / (incident + refracted).sin();
    let p = (incident - refracted).tan() / (incident + refracted).tan();
    if refracted.is_nan() { 1.0 } else { (s * s + p * p) / 2.0 }
}

/// Equations 20, 21, 33 and 34 of Walter et al. 2007, times the cosine. `eta` is `None` for a white metal.
fn walter(wo: Vec3, wi: Vec3, alpha: f32, eta: Option<f32>) -> f32 {
    let tan_squared = |w: Vec3| w.truncate().length_squared() / (w.z * w.z);
    let masking = |w: Vec3| 2.0 / (1.0 + (1.0 + alpha * alpha * tan_squared(w)).sqrt());
    let facets = |h: Vec3| {
        alpha * alpha / (PI * (1.0 + (alpha * alpha - 1.0) * h.z * h.z).powi(2)) * masking(wo) * masking(wi)
    };
    if wi.z > 0.0 {
        let h = (wo + wi).normalize();
        return eta.map_or(1.0, |eta| fresnel(wo.dot(h), eta)) * facets(h) / (4.0 * wo.z);
    }
    let Some(eta) = eta else { return 0.0 };
    let h = (wo + eta * wi).normalize();
    let h = h * h.z.signum();
    let (cos_o, cos_i) = (wo.dot(h).max(0.0), wi.dot(h).min(0.0));
    let value = (1.0 - fresnel(cos_o, eta)) * facets(h) * eta * eta * -cos_i * cos_o
        / (wo.z * (cos_o + eta * cos_i).powi(2));
    if cos_o * cos_i == 0.0 { 0.0 } else { value }
}

/// The sky has bright lobes on both sides, so light sampling and BSDF sampling each find part of the answer.
/// Noise is about 0.3%.
fn rough_metal_and_glass_match_their_integrals(device: &Device) {
    const STEPS: u32 = 500;
    let light =
        |towards: Vec3| 0.2 + 6.0 * towards.dot(Vec3::new(-0.5, 0.1, 0.86)).powi(8) + 3.0 * towards.x.powi(8);
    let metal = |roughness| Material { roughness, ..Material::default() };
    let cases =
        [(metal(0.4), None), (metal(1.0), None), (glass(0.55), Some(1.5)), (glass(0.55), Some(1.0 / 1.5))];
    for (material, eta) in cases {
        for wo in [Vec3::new(0.4, 0.0, 0.9).normalize(), Vec3::new(0.9, 0.1, 0.3).normalize()] {
            let term = |index: u32| {
                let (z, around) = (
                    ((index / STEPS) as f32 + 0.5) / STEPS as f32 * 2.0 - 1.0,
                    TAU * (index % STEPS) as f32 / STEPS as f32,
                );
                let wi = (Vec2::from_angle(around) * (1.0 - z * z).sqrt()).extend(z);
                f64::from(walter(wo, wi, material.roughness.powi(2), eta) * light(wi))
            };
            let expected =
                (0..STEPS * STEPS).map(term).sum::<f64>() as f32 * 4.0 * PI / (STEPS * STEPS) as f32;

            let mut scene =
                Scene { environment: sky(|towards| Vec3::splat(light(towards))), ..Scene::default() };
            let seen_from_inside = eta.is_some_and(|eta| eta < 1.0);
            scene.quad(material.clone(), Affine3A::from_rotation_x(if seen_from_inside { PI } else { 0.0 }));
            assert_near(radiance(device, &scene, wo, 1024), Vec3::splat(expected), 0.015);
        }
    }
}

fn smooth_glass_reflects_as_fresnel_says(device: &Device) {
    let scene =
        Scene { environment: sky(|towards| Vec3::splat(towards.z.max(0.0).ceil())), ..plane(glass(0.0)) };
    let view = Vec3::new(0.95, 0.0, 0.3).normalize();
    assert_near(radiance(device, &scene, view, 2048), Vec3::splat(fresnel(view.z, 1.5)), 0.02);
}

fn a_volume_absorbs_exponentially(device: &Device) {
    let absorption = Vec3::new(0.0, 2.0, 10.0);
    let mut scene = Scene { environment: sky(|_| Vec3::ONE), ..Scene::default() };
    scene.cube(Material { ior: 1.0, absorption, ..glass(0.0) }, Affine3A::from_scale(Vec3::splat(0.1)));
    assert_near(radiance(device, &scene, Vec3::Z, 4), (-0.2 * absorption).exp(), 0.001);
}

/// Texels are stored to within 0.3%.
fn textures_wrap_and_filter_in_linear_light(device: &Device) {
    let grey = 0.21586; // sRGB 128
    let cases = [
        (Wrap::Repeat, Filter::Linear, 0.25, grey),
        (Wrap::Repeat, Filter::Linear, 0.5, (grey + 1.0) / 2.0),
        (Wrap::Repeat, Filter::Linear, -2.875, 0.75 * grey + 0.25),
        (Wrap::Repeat, Filter::Nearest, 1.45, grey),
        (Wrap::MirroredRepeat, Filter::Linear, 1.2, 1.0),
        (Wrap::MirroredRepeat, Filter::Linear, -0.1, grey),
        (Wrap::ClampToEdge, Filter::Linear, 7.25, 1.0),
        (Wrap::ClampToEdge, Filter::Linear, -1e30, grey),
    ];
    for (wrap, filter, u, expected) in cases {
        let mut scene = Scene::default();
        let image_from_uv = Affine2::from_cols(Vec2::ZERO, Vec2::ZERO, Vec2::new(u, 0.5));
        let texture =
            Texture { wrap: [wrap; 2], filter, image_from_uv, ..scene.strip(&[[128; 4], [255; 4]]) };
        scene.quad(Material { emission_texture: Some(texture), ..glowing(1.0) }, Affine3A::IDENTITY);
        assert_near(radiance(device, &scene, Vec3::Z, 1), Vec3::splat(expected), 0.003);
    }
}

fn vertex_colors_and_second_uvs_reach_the_surface(device: &Device) {
    let mut scene = Scene { environment: sky(|_| Vec3::ONE), ..Scene::default() };
    let texture = Texture { uv_set: 1, ..scene.strip(&[[0; 4], [255, 255, 0, 255]]) };
    scene.quad(Material { base_color_texture: Some(texture), ..lambertian(0.5) }, Affine3A::IDENTITY);
    scene.meshes[0].uvs[1] = Some(scene.add_accessor(Accessor::packed("uvs", vec![[0.75f32, 0.5]; 4])));
    scene.meshes[0].colors =
        Some(scene.add_accessor(Accessor::packed("colors", vec![[1.0f32, 0.5, 1.0]; 4])));
    assert_near(radiance(device, &scene, Vec3::Z, 1), Vec3::new(0.5, 0.25, 0.0), 0.001);
}

/// A black quad hides a white sky, and shades a white floor from the sun.
fn alpha_masks_and_blends(device: &Device) {
    let cases = [
        (Alpha::Mask { cutoff: 0.5 }, 1.0),
        (Alpha::Mask { cutoff: 0.3 }, 0.0),
        (Alpha::Blend, 0.6),
        (Alpha::Opaque, 0.0),
    ];
    for (alpha, passed) in cases {
        let mut scene = Scene { environment: sky(|_| Vec3::ONE), ..Scene::default() };
        let (base_color, base_color_texture) =
            (Vec4::new(0.0, 0.0, 0.0, 0.5), Some(scene.strip(&[[204; 4]])));
        scene.quad(
            Material { alpha, base_color, base_color_texture, ..lambertian(0.0) },
            Affine3A::from_translation(Vec3::Z * 0.2),
        );
        assert_near(radiance(device, &scene, Vec3::Z, 512), Vec3::splat(passed), 0.02);

        (scene.environment, scene.lights) = (None, vec![sun(Vec3::Z)]);
        scene.quad(lambertian(1.0), Affine3A::IDENTITY);
        assert_near(radiance(device, &scene, Vec3::new(1.0, 0.0, 0.5), 512), Vec3::splat(passed / PI), 0.02);
    }
}

/// In tangent space, +X is the image's right and +Y its top. A mirrored object mirrors them too.
fn normal_maps_tilt_the_same_way_with_and_without_tangents(device: &Device) {
    let (texel, towards_sun) = ([191, 153, 230, 255], Vec3::new(0.3, 0.6, 0.7).normalize());
    let tilt = (Vec3::new(191.0, 153.0, 230.0) / 127.5 - 1.0).normalize();
    for has_tangents in [false, true] {
        for mirror in [Vec3::ONE, Vec3::new(-1.0, 1.0, 1.0)] {
            let mut scene = Scene { lights: vec![sun(towards_sun)], ..Scene::default() };
            let normal_texture = Some(scene.strip(&[texel]));
            scene.quad(Material { normal_texture, ..lambertian(1.0) }, Affine3A::from_scale(mirror));
            let tangents = scene.add_accessor(Accessor::packed("tangents", vec![[1.0f32, 0.0, 0.0, 1.0]; 4]));
            scene.meshes[0].tangents = has_tangents.then_some(tangents);
            assert_near(
                radiance(device, &scene, Vec3::Z, 1),
                Vec3::splat((tilt * mirror).dot(towards_sun) / PI),
                0.005,
            );
        }
    }
}
