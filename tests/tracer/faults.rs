//! Faulty data lights up, and valid data never does.

use std::collections::BTreeSet;
use std::sync::Arc;

use fastrand::Rng;
use glam::{Affine3A, Quat, Vec3};
use hotpixel_overlays::Kind;
use hotpixel_tracer::scene::*;
use hotpixel_tracer::{Checks, Error, Renderer, Settings};

use crate::stage::*;

on_both_devices!([
    faulty_scenes_give_their_kinds_and_pixel_counts,
    the_demo_shows_its_three_faults_and_its_twin_none,
    a_bad_environment_texel_is_named,
    a_nan_normal_seen_only_after_a_bounce_is_found,
    extreme_but_valid_scenes_report_nothing,
    checks_do_not_change_a_healthy_picture,
    a_scene_that_would_crash_needs_the_memory_checks,
]);

fn faulty_scenes_give_their_kinds_and_pixel_counts(device: &Device) {
    for row in expectations("expect_scenes.tsv") {
        let (scene, settings) = bug_scene(&row[0]);
        let capture = render(device, &scene, &settings, 1);
        assert_eq!(kinds(&capture).into_iter().map(Kind::name).collect::<Vec<_>>(), [&row[1]]);
        let pixels: BTreeSet<_> = capture.findings.sightings.iter().map(|sighting| sighting.pixel).collect();
        assert_about(pixels.len() as u64, row[2].parse().unwrap());
    }
}

/// The reference is the CPU's, so that on the GPU this shows the same faults at the same lines.
fn the_demo_shows_its_three_faults_and_its_twin_none(device: &Device) {
    let places = |device: &Device, path: &str| {
        let scene = load(path);
        let capture = render(device, &scene, &Settings::new([128, 72], scene.default_camera(16.0 / 9.0)), 4);
        BTreeSet::from_iter(
            capture.findings.faults.into_iter().map(|fault| (fault.kind, fault.place.file, fault.place.line)),
        )
    };
    let found = places(device, "assets/demo.glb");
    for kind in [Kind::Nan, Kind::OutOfBounds, Kind::Misaligned] {
        assert!(found.iter().any(|place| place.0 == kind), "{found:?}");
    }
    assert_eq!(found, places(&cpu(), "assets/demo.glb"));
    assert_eq!(places(device, "assets/demo-healthy.glb"), BTreeSet::new());
}

/// The scene lists no problem, so this also takes the way from screening to tracing origins.
fn a_bad_environment_texel_is_named(device: &Device) {
    for (value, kind) in [(f32::NAN, Kind::Nan), (f32::INFINITY, Kind::Inf)] {
        let mut scene = Scene { environment: sky(|towards| towards + 2.0), ..Scene::default() };
        scene.environment.as_mut().unwrap().texels[63 * 256 + 130][1] = value;
        let settings = Settings::new([32, 32], Camera::looking_at(Vec3::ZERO, Vec3::NEG_Z, 0.3));
        let capture = render(device, &scene, &settings, 2);
        assert_eq!(kinds(&capture), [kind]);
        let message = capture.message(&capture.findings.faults[0]);
        assert!(message.contains("environment") && message.contains("130,63"), "{message}");
        assert!(
            capture.failing_pixels() < 64
                && capture.beauty.as_flattened().iter().all(|value| value.is_finite())
        );
        assert_eq!(capture.run.samples, 2);
    }
}

fn a_nan_normal_seen_only_after_a_bounce_is_found(device: &Device) {
    for material in [lambertian(0.5), Material::default(), glass(0.0), glass(0.4)] {
        let mut scene = plane(Material { roughness: 0.0, ..Material::default() });
        scene.quad(material, Affine3A::from_translation(Vec3::Z));
        scene.meshes[1].normals =
            Some(scene.add_accessor(Accessor::packed("bad normals", vec![Vec3::NAN; 4])));
        let capture =
            render(device, &scene, &Settings::new([4, 4], orthographic(Vec3::Z * 0.5, Vec3::ZERO, 0.1)), 1);
        let fault = capture.findings.faults.iter().find(|fault| fault.kind == Kind::Nan).unwrap();
        assert_eq!(fault.pixels, 16);
        assert!(capture.message(fault).contains("bad normals"), "{}", capture.message(fault));
    }
}

fn pick<T: Copy>(rng: &mut Rng, values: &[T]) -> T {
    values[rng.usize(..values.len())]
}

/// On a coarse grid, so that points coincide, triangles collapse and lights lie on surfaces.
fn grid_point(rng: &mut Rng) -> Vec3 {
    Vec3::from([(); 3].map(|()| pick(rng, &[-1.0, 0.0, 1e-7, 1.0])))
}

fn extreme_material(rng: &mut Rng, scene: &mut Scene) -> Material {
    let mut texture = |rng: &mut Rng| {
        let texels = [(); 3].map(|()| [(); 4].map(|()| pick(rng, &[0, 127, 128, 255])));
        rng.bool().then(|| scene.strip(&texels))
    };
    let fraction = |rng: &mut Rng| pick(rng, &[0.0, 1e-30, 0.0317, 0.5, 1.0, 1.0]);
    Material {
        base_color: [(); 4].map(|()| fraction(rng)).into(),
        metallic: fraction(rng),
        roughness: fraction(rng),
        specular: fraction(rng),
        specular_color: Vec3::splat(pick(rng, &[0.0, 1.0, 100.0])),
        transmission: fraction(rng),
        ior: pick(rng, &[1.0, 1.5, 1e30]),
        has_volume: rng.bool(),
        absorption: Vec3::splat(pick(rng, &[0.0, 1.0, f32::MAX])),
        emission: Vec3::splat(pick(rng, &[0.0, 0.0, 1e-30, 1e9])),
        normal_scale: pick(rng, &[0.0, 1.0, -1e30]),
        alpha: pick(rng, &[Alpha::Opaque, Alpha::Opaque, Alpha::Blend, Alpha::Mask { cutoff: 0.5 }]),
        double_sided: rng.bool(),
        base_color_texture: texture(rng),
        metallic_roughness_texture: texture(rng),
        specular_texture: texture(rng),
        transmission_texture: texture(rng),
        emission_texture: texture(rng),
        normal_texture: texture(rng),
        ..Material::default()
    }
}

fn extreme_scene(rng: &mut Rng) -> Scene {
    let mut scene = Scene::default();
    for _ in 0..24 {
        let material = extreme_material(rng, &mut scene);
        let mesh = scene.mesh(material, (0..3).map(|_| grid_point(rng)).collect(), &[[0, 1, 2], [0, 0, 1]]);
        let axis = |rng: &mut Rng| pick(rng, &[Vec3::X, Vec3::NEG_X, Vec3::Y, Vec3::Z, Vec3::NEG_Z]);
        let normals = Accessor::packed("normals", vec![axis(rng); 3]);
        let tangents = Accessor::packed("tangents", vec![axis(rng).extend(1.0).to_array(); 3]);
        let uvs =
            Accessor::packed("uvs", (0..6).map(|_| pick(rng, &[0.0f32, 0.0, 0.5, 1e-30, 1e9])).collect());
        let uvs = Accessor { stride_bytes: 8, components: 2, ..uvs };
        let [normals, tangents, uvs] =
            [normals, tangents, uvs].map(|accessor| rng.bool().then(|| scene.add_accessor(accessor)));
        let mesh_data = &mut scene.meshes[mesh.0 as usize];
        (mesh_data.normals, mesh_data.tangents, mesh_data.uvs[0]) = (normals, tangents, uvs);
        let scale = Vec3::new(pick(rng, &[1.0, -1.0]), 1.0, pick(rng, &[1.0, 1.0, 1e-6]));
        scene.place(mesh, Affine3A::from_scale_rotation_translation(scale, Quat::IDENTITY, Vec3::ZERO));
    }
    let shape = LightShape::Point { position: grid_point(rng) };
    scene.lights =
        vec![sun(Vec3::X), Light { shape, range: Some(pick(rng, &[1e-30, 1e30])), ..sun(Vec3::X) }];
    scene.environment = sky(|towards| Vec3::splat(if towards.y.abs() > 0.999 { 1e9 } else { 0.0 }));
    scene
}

fn extreme_but_valid_scenes_report_nothing(device: &Device) {
    let mut rng = Rng::with_seed(1);
    for round in 0..12 {
        let scene = extreme_scene(&mut rng);
        // Along an axis, rays graze many triangles; from the origin, they start on some.
        let cameras = [
            orthographic(Vec3::Z * 3.0, Vec3::ZERO, 1.0),
            Camera::looking_at(Vec3::ZERO, Vec3::X, 3.1),
            scene.default_camera(1.0),
        ];
        let settings = Settings { max_depth: 32, ..Settings::new([48, 48], cameras[round % 3].clone()) };
        let capture = render(device, &scene, &settings, 8);
        let messages: Vec<_> =
            capture.findings.faults.iter().map(|fault| (&fault.place, capture.message(fault))).collect();
        assert_eq!(messages, [], "round {round}");
    }
}

/// The GPU's compiler may fuse operations differently around the checks, which can send a rare path elsewhere.
fn checks_do_not_change_a_healthy_picture(device: &Device) {
    let mut scene = load("assets/demo-healthy.glb");
    let settings = Settings::new([64, 36], scene.default_camera(16.0 / 9.0));
    let plain = render(device, &scene, &Settings { checks: Checks::NONE, ..settings.clone() }, 2).beauty;
    let screened = render_healthy(device, &scene, &settings, 2).beauty;
    scene
        .problems
        .push(Problem { message: "turns the tracing of origins on".into(), needs_memory_checks: false });
    for checked in [screened, render_healthy(device, &scene, &settings, 2).beauty] {
        let differs = |(a, b): &(&[f32; 3], &[f32; 3])| !Vec3::from(**a).abs_diff_eq(Vec3::from(**b), 1e-3);
        assert!(plain.iter().zip(&checked).filter(differs).count() <= plain.len() / 200);
    }
}

fn a_scene_that_would_crash_needs_the_memory_checks(device: &Device) {
    let start = |name: &str| {
        let (scene, settings) = bug_scene(name);
        Renderer::new(
            device.clone(),
            Arc::new(scene),
            Settings { checks: Checks::NONE.with(Kind::Nan), ..settings },
        )
    };
    for name in ["index_past_the_end.gltf", "misaligned_normals.gltf"] {
        assert!(matches!(start(name), Err(Error::NeedsMemoryChecks { .. })));
    }
    assert_eq!(kinds(&finish(&mut start("zero_normals.gltf").unwrap(), 1)), [Kind::Nan]);
}
