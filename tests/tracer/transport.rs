//! Whole paths: against Mitsuba, furnaces, and mirrors.

use std::path::Path;

use glam::{Affine3A, Quat, Vec3};
use hotpixel_overlays::{Channel, Values};
use hotpixel_tracer::Settings;
use hotpixel_tracer::scene::*;

use crate::stage::*;

on_both_devices!([
    the_cornell_box_matches_mitsuba,
    white_materials_vanish_in_a_furnace,
    a_glowing_room_sums_a_geometric_series,
    depth_counts_the_bounces_between_mirrors,
    size_and_place_do_not_change_the_picture,
    instances_look_and_are_numbered_like_merged_objects,
]);

/// At 256 samples, noise is about 0.15% of the mean and 1.5% of the darkest block.
fn the_cornell_box_matches_mitsuba(device: &Device) {
    let (scene, settings) = cornell();
    let ours = render_healthy(device, &scene, &settings, 256).beauty;
    let theirs = hotpixel_overlays::Capture::open(Path::new("tests/data/reference/cornell_mitsuba.exr"))
        .unwrap()
        .beauty;
    assert_near(mean(&ours), mean(&theirs), 0.01);
    for block in 0..16 {
        let grey = |image: &[[f32; 3]]| {
            let pixels =
                (0..256).map(|at| &image[(block / 4 * 16 + at / 16) * 64 + block % 4 * 16 + at % 16]);
            Vec3::splat(mean(pixels).element_sum())
        };
        assert_near(grey(&ours), grey(&theirs), 0.05);
    }
}

fn white_materials_vanish_in_a_furnace(device: &Device) {
    let mirror = Material { roughness: 0.0, ..Material::default() };
    let plastic = Material { metallic: 0.0, ..mirror.clone() };
    for material in
        [lambertian(1.0), mirror, plastic, glass(0.0), Material { has_volume: false, ..glass(0.0) }]
    {
        let mut scene = Scene { environment: sky(|_| Vec3::ONE), ..Scene::default() };
        scene.cube(material.clone(), Affine3A::from_rotation_y(0.5));
        scene.cube(material, Affine3A::from_translation(Vec3::new(2.0, -1.5, 2.2)));
        let settings = Settings { max_depth: 256, ..Settings::new([32, 32], scene.default_camera(1.0)) };
        assert_near(mean(&render_healthy(device, &scene, &settings, 16).beauty), Vec3::ONE, 0.004);
    }
}

fn a_glowing_room_sums_a_geometric_series(device: &Device) {
    let mut scene = Scene::default();
    scene.cube(Material { emission: Vec3::ONE, double_sided: true, ..lambertian(0.5) }, Affine3A::IDENTITY);
    for (max_depth, expected) in [(1, 1.0), (2, 1.5), (3, 1.75), (64, 2.0)] {
        let settings =
            Settings { max_depth, ..Settings::new([32, 32], Camera::looking_at(Vec3::ZERO, Vec3::X, 2.0)) };
        assert_near(
            mean(&render_healthy(device, &scene, &settings, 16).beauty),
            Vec3::splat(expected),
            0.006,
        );
    }
}

/// A ray at 45° between mirrors one unit apart hits once for each unit of their length, and then leaves.
fn depth_counts_the_bounces_between_mirrors(device: &Device) {
    for (length, max_depth, expected) in [(1.0, 32, 2), (4.0, 32, 5), (19.0, 32, 20), (19.0, 7, 7)] {
        let mut scene = Scene::default();
        for z in [0.0, 1.0] {
            let (scale, center) = (Vec3::new(length / 2.0, 1.0, 1.0), Vec3::new(length / 2.0, 0.0, z));
            let placement = Affine3A::from_scale_rotation_translation(scale, Quat::IDENTITY, center);
            scene.quad(Material { roughness: 0.0, ..Material::default() }, placement);
        }
        let camera = orthographic(Vec3::new(0.0, 0.0, 0.5), Vec3::new(0.5, 0.0, 0.0), 0.1);
        let capture =
            render_healthy(device, &scene, &Settings { max_depth, ..Settings::new([4, 4], camera) }, 8);
        assert_eq!(channel(&capture, Channel::DEPTH), &Values::Counts(vec![expected; 16]));
    }
}

/// The random numbers are the same, so only rounding differs. At 20,000 a float's step is 0.002, which moves the
/// camera a little.
fn size_and_place_do_not_change_the_picture(device: &Device) {
    let (original, settings) = cornell();
    let expected = mean(&render_healthy(device, &original, &settings, 4).beauty);
    for (scale, offset) in [(1e-3, 0.0), (1e4, 0.0), (1e-20, 0.0), (1e20, 0.0), (1.0, 2e4)] {
        let change =
            Affine3A::from_translation(Vec3::splat(offset)) * Affine3A::from_scale(Vec3::splat(scale));
        let mut scene = Scene { instances: Vec::new(), bounds: Bounds::default(), ..original.clone() };
        original
            .instances
            .iter()
            .for_each(|instance| scene.place(instance.mesh, change * instance.world_from_object));
        let mut moved = settings.clone();
        let eye = &mut moved.camera.world_from_camera.translation;
        *eye = change.transform_point3a(*eye);
        assert_near(mean(&render_healthy(device, &scene, &moved, 4).beauty), expected, 0.01);
    }
}

fn instances_look_and_are_numbered_like_merged_objects(device: &Device) {
    let (merged, settings) = cornell();
    let mut instanced = merged.clone();
    // So many copies, out of sight behind the back wall, that the tall box's mesh is not merged.
    let tall_box = merged.instances[7].mesh;
    (0..25_000)
        .for_each(|copy| instanced.place(tall_box, Affine3A::from_translation(Vec3::Z * (-3 - copy) as f32)));
    let [merged, instanced] = [merged, instanced].map(|scene| render_healthy(device, &scene, &settings, 1));
    assert_near(mean(&instanced.beauty), mean(&merged.beauty), 0.002);
    for name in [Channel::OBJECT, Channel::PRIMITIVE] {
        assert_eq!(channel(&instanced, name), channel(&merged, name));
    }
}
