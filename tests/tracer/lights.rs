//! Each kind of light on a white Lambertian floor, whose radiance is its irradiance over π.

use std::f32::consts::PI;

use glam::{Affine3A, Vec3};
use hotpixel_tracer::Settings;
use hotpixel_tracer::scene::*;

use crate::stage::*;

on_both_devices!([
    punctual_lights_fall_off_as_gltf_says,
    a_panel_lights_the_floor_from_its_front,
    all_kinds_of_light_add_up,
    a_small_bright_sun_is_found_at_once,
    the_environment_is_the_right_way_round,
    only_a_scene_with_no_light_gets_the_sky,
]);

/// A square of side 2 at height 1, seen from below its centre.
const PANEL_FORM_FACTOR: f32 = 0.554_126_4;

fn lamp(shape: LightShape, range: Option<f32>) -> Light {
    Light { name: "lamp".into(), shape, intensity: Vec3::splat(25.0), range }
}

fn panel(facing_down: bool) -> Affine3A {
    Affine3A::from_translation(Vec3::Z)
        * Affine3A::from_scale(Vec3::new(1.0, 1.0, if facing_down { -1.0 } else { 1.0 }))
}

fn punctual_lights_fall_off_as_gltf_says(device: &Device) {
    let position = Vec3::new(3.0, 0.0, 4.0);
    let spot =
        |cos_inner, cos_outer| LightShape::Spot { position, direction: Vec3::NEG_Z, cos_inner, cos_outer };
    let cases = [
        (sun(position), 0.8),
        (lamp(LightShape::Point { position }, None), 0.8),
        (lamp(LightShape::Point { position }, Some(10.0)), 0.8 * (1.0 - 0.5f32.powi(4))),
        (lamp(spot(0.9, 0.7), None), 0.8 * 0.25),
        (lamp(spot(0.95, 0.9), None), 0.0),
    ];
    for (light, irradiance) in cases {
        let scene = Scene { lights: vec![light], ..plane(lambertian(1.0)) };
        assert_near(radiance(device, &scene, Vec3::Z, 1), Vec3::splat(irradiance / PI), 0.001);
    }
}

fn a_panel_lights_the_floor_from_its_front(device: &Device) {
    for (facing_down, double_sided, is_textured, expected) in [
        (true, false, false, 1.0),
        (false, false, false, 0.0),
        (false, true, false, 1.0),
        (true, false, true, 0.5),
    ] {
        let mut scene = plane(lambertian(1.0));
        let half_black = Texture { filter: Filter::Nearest, ..scene.strip(&[[0; 4], [255; 4]]) };
        let emission_texture = is_textured.then_some(half_black);
        scene.quad(Material { double_sided, emission_texture, ..glowing(1.0) }, panel(facing_down));
        assert_near(
            radiance(device, &scene, Vec3::Z, 1024),
            Vec3::splat(expected * PANEL_FORM_FACTOR),
            0.015,
        );
    }
}

/// Each light has a colour channel to itself. The sky's bright side lights the floor as an even sky of 1 would.
fn all_kinds_of_light_add_up(device: &Device) {
    let mut scene = plane(lambertian(1.0));
    scene.quad(Material { emission: Vec3::X, ..glowing(0.0) }, panel(true));
    scene.environment = sky(|towards| Vec3::Y * (1.0 + towards.x));
    let lamp_at = |height: f32| Light {
        intensity: Vec3::Z,
        ..lamp(LightShape::Point { position: Vec3::Z * height }, None)
    };
    scene.lights = vec![lamp_at(0.5), lamp_at(0.8)];
    let expected = Vec3::new(PANEL_FORM_FACTOR, 1.0 - PANEL_FORM_FACTOR, (1.0 / 0.25 + 1.0 / 0.64) / PI);
    assert_near(radiance(device, &scene, Vec3::Z, 2048), expected, 0.015);
}

/// Without importance sampling, one path in 5,000 would find it.
fn a_small_bright_sun_is_found_at_once(device: &Device) {
    let mut scene = Scene { environment: sky(|_| Vec3::ZERO), ..plane(lambertian(1.0)) };
    scene.environment.as_mut().unwrap().texels[64 * 256] = [1e4; 3];
    let solid_angle = (2.0 * PI / 256.0) * (PI / 128.0);
    assert_near(radiance(device, &scene, Vec3::Z, 512), Vec3::splat(1e4 * solid_angle / PI), 0.04);
}

fn the_environment_is_the_right_way_round(device: &Device) {
    let scene = Scene { environment: sky(|towards| towards + 2.0), ..Scene::default() };
    for view in [Vec3::X, Vec3::Z, Vec3::NEG_Z, Vec3::new(-0.48, 0.6, 0.64), Vec3::new(0.0, -0.96, 0.28)] {
        assert_near(radiance(device, &scene, view, 1), 2.0 - view, 0.001);
    }
}

fn only_a_scene_with_no_light_gets_the_sky(device: &Device) {
    let looking_away = Settings::new([4, 4], Camera::looking_at(Vec3::Z, Vec3::Z * 2.0, 1.0));
    let has_sky = |scene: Scene| mean(&render_healthy(device, &scene, &looking_away, 1).beauty) != Vec3::ZERO;
    assert!(has_sky(plane(lambertian(0.5))));
    assert!(!has_sky(plane(glowing(0.01))));
    for (lit_texels, is_detail) in [(1, true), (7, false)] {
        let mut scene = Scene::default();
        let texels: [_; 8] = std::array::from_fn(|index| if index < lit_texels { [255; 4] } else { [0; 4] });
        let emission_texture = Some(scene.strip(&texels));
        scene.quad(Material { emission_texture, ..glowing(1.0) }, Affine3A::IDENTITY);
        assert_eq!(has_sky(scene), is_detail);
    }
    assert!(!has_sky(Scene { lights: vec![sun(Vec3::Z)], ..plane(lambertian(0.5)) }));
}
