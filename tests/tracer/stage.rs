//! Small scenes, and rendering them.

use std::f32::consts::{PI, TAU};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use glam::{Affine3A, Vec3};
use hotpixel_devices::Choice;
use hotpixel_overlays::{Capture, Kind, Values};
use hotpixel_tracer::scene::*;
use hotpixel_tracer::{Pace, Renderer, Settings};

pub type Device = Arc<dyn hotpixel_devices::Device>;

pub fn cpu() -> Device {
    hotpixel_devices::open(Choice::Cpu).unwrap().0
}

pub fn gpu() -> Device {
    static GPU: OnceLock<Device> = OnceLock::new();
    GPU.get_or_init(|| hotpixel_devices::open(Choice::Optix).unwrap().0).clone()
}

/// Tests run in the repository's root.
pub fn load(path: &str) -> Scene {
    hotpixel_scenes::load(Path::new(path)).unwrap()
}

pub fn cornell() -> (Scene, Settings) {
    let scene = load("tests/data/reference/cornell.gltf");
    let settings = Settings::new([64, 64], scene.default_camera(1.0));
    (scene, settings)
}

/// The rows of a table of known faults.
pub fn expectations(name: &str) -> Vec<Vec<String>> {
    let table = std::fs::read_to_string(format!("tests/data/bugs/{name}")).unwrap();
    table.lines().skip(1).map(|row| row.split('\t').map(String::from).collect()).collect()
}

/// A scene of known faults, with the settings under which their pixel counts hold at one sample.
pub fn bug_scene(name: &str) -> (Scene, Settings) {
    let scene = load(&format!("tests/data/bugs/{name}"));
    let settings = Settings { max_depth: 1, ..Settings::new([64, 64], scene.default_camera(1.0)) };
    (scene, settings)
}

pub fn finish(renderer: &mut Renderer, samples: u32) -> Capture {
    while renderer.samples() < samples {
        renderer.render(samples, Pace::Interactive).unwrap();
    }
    renderer.capture().unwrap()
}

pub fn render(device: &Device, scene: &Scene, settings: &Settings, samples: u32) -> Capture {
    finish(&mut Renderer::new(device.clone(), Arc::new(scene.clone()), settings.clone()).unwrap(), samples)
}

/// As [`render`], for a scene that must report nothing.
#[track_caller]
pub fn render_healthy(device: &Device, scene: &Scene, settings: &Settings, samples: u32) -> Capture {
    let capture = render(device, scene, settings, samples);
    assert_eq!(capture.findings.faults, []);
    capture
}

/// The radiance that leaves the origin towards `view`, as the mean of 64 × `samples` paths.
#[track_caller]
pub fn radiance(device: &Device, scene: &Scene, view: Vec3, samples: u32) -> Vec3 {
    let settings = Settings::new([8, 8], orthographic(view.normalize() * 0.25, Vec3::ZERO, 1e-4));
    mean(&render_healthy(device, scene, &settings, samples).beauty)
}

pub fn mean<'a>(pixels: impl IntoIterator<Item = &'a [f32; 3]>) -> Vec3 {
    let add = |(sum, count), pixel: &[f32; 3]| (sum + Vec3::from(*pixel).as_dvec3(), count + 1.0);
    let (sum, count) = pixels.into_iter().fold((glam::DVec3::ZERO, 0.0), add);
    (sum / count).as_vec3()
}

#[track_caller]
pub fn assert_near(found: Vec3, expected: Vec3, tolerance: f32) {
    let is_near = (found - expected).abs().cmple(expected.abs() * tolerance + 1e-6).all();
    assert!(is_near, "found {found}, expected {expected} within {tolerance}");
}

/// Samples are jittered, so pixels along an edge may fall either way.
#[track_caller]
pub fn assert_about(pixels: u64, expected: u64) {
    assert!(pixels.abs_diff(expected) * 25 <= expected, "{pixels} pixels, expected {expected} within 4%");
}

pub fn kinds(capture: &Capture) -> Vec<Kind> {
    Kind::ALL
        .into_iter()
        .filter(|&kind| capture.findings.faults.iter().any(|fault| fault.kind == kind))
        .collect()
}

pub fn channel<'a>(capture: &'a Capture, name: &str) -> &'a Values {
    &capture.channels.iter().find(|channel| channel.name == name).unwrap().values
}

pub fn orthographic(eye: Vec3, target: Vec3, half_height: f32) -> Camera {
    Camera { projection: Projection::Orthographic { half_height }, ..Camera::looking_at(eye, target, 1.0) }
}

pub fn lambertian(albedo: f32) -> Material {
    Material {
        base_color: Vec3::splat(albedo).extend(1.0),
        metallic: 0.0,
        specular: 0.0,
        ..Material::default()
    }
}

pub fn glowing(emission: f32) -> Material {
    Material { emission: Vec3::splat(emission), ..lambertian(0.0) }
}

pub fn glass(roughness: f32) -> Material {
    Material { metallic: 0.0, roughness, transmission: 1.0, has_volume: true, ..Material::default() }
}

pub fn sky(radiance: impl Fn(Vec3) -> Vec3) -> Option<Environment> {
    let (width, height) = (256, 128);
    let texel = |index: u32| {
        let around = TAU * (((index % width) as f32 + 0.5) / width as f32 - 0.5);
        let down = PI * ((index / width) as f32 + 0.5) / height as f32;
        radiance(Vec3::new(down.sin() * around.sin(), down.cos(), -down.sin() * around.cos())).to_array()
    };
    Some(Environment {
        width,
        height,
        texels: (0..width * height).map(texel).collect(),
        ..Environment::default()
    })
}

pub fn sun(towards: Vec3) -> Light {
    let shape = LightShape::Directional { direction: -towards.normalize() };
    Light { name: "sun".into(), shape, intensity: Vec3::ONE, range: None }
}

/// A scene of one [`Build::quad`].
pub fn plane(material: Material) -> Scene {
    let mut scene = Scene::default();
    scene.quad(material, Affine3A::IDENTITY);
    scene
}

pub trait Build {
    fn mesh(&mut self, material: Material, positions: Vec<Vec3>, triangles: &[[u32; 3]]) -> MeshId;
    fn place(&mut self, mesh: MeshId, world_from_object: Affine3A);
    /// From -1 to 1 in X and Y, facing +Z, with UV 0,0 at the top left.
    fn quad(&mut self, material: Material, world_from_object: Affine3A) -> MeshId;
    /// From -1 to 1, facing outwards.
    fn cube(&mut self, material: Material, world_from_object: Affine3A);
    /// A texture of one row.
    fn strip(&mut self, texels: &[[u8; 4]]) -> Texture;
}

impl Build for Scene {
    fn mesh(&mut self, material: Material, positions: Vec<Vec3>, triangles: &[[u32; 3]]) -> MeshId {
        let mesh = Mesh {
            material: self.add_material(material),
            triangle_count: triangles.len() as u32,
            indices: Some(self.add_accessor(Accessor::packed("indices", triangles.as_flattened().to_vec()))),
            positions: self.add_accessor(Accessor::packed("positions", positions)),
            ..Mesh::default()
        };
        self.add_mesh(mesh)
    }

    fn place(&mut self, mesh: MeshId, world_from_object: Affine3A) {
        let positions = self[self[mesh].positions].elements::<Vec3>();
        let points = positions.iter().map(|&point| world_from_object.transform_point3(point));
        self.bounds = points.chain([self.bounds.min, self.bounds.max]).collect();
        self.instances.push(Instance {
            name: format!("object {}", self.instances.len()),
            mesh,
            world_from_object,
        });
    }

    fn quad(&mut self, material: Material, world_from_object: Affine3A) -> MeshId {
        let corners = [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]];
        let mesh =
            self.mesh(material, corners.map(|[x, y]| Vec3::new(x, y, 0.0)).into(), &[[0, 1, 2], [0, 2, 3]]);
        let uvs = corners.map(|[x, y]: [f32; 2]| [(1.0 + x) / 2.0, (1.0 - y) / 2.0]);
        self.meshes[mesh.0 as usize].uvs[0] = Some(self.add_accessor(Accessor::packed("uvs", uvs.into())));
        self.place(mesh, world_from_object);
        mesh
    }

    fn cube(&mut self, material: Material, world_from_object: Affine3A) {
        let corners = Bounds { min: Vec3::NEG_ONE, max: Vec3::ONE }.corners().collect();
        let faces = [[0, 2, 3, 1], [4, 5, 7, 6], [0, 1, 5, 4], [2, 6, 7, 3], [0, 4, 6, 2], [1, 3, 7, 5]];
        let mesh =
            self.mesh(material, corners, faces.map(|[a, b, c, d]| [[a, b, c], [a, c, d]]).as_flattened());
        self.place(mesh, world_from_object);
    }

    fn strip(&mut self, texels: &[[u8; 4]]) -> Texture {
        let image =
            Image { label: "strip".into(), width: texels.len() as u32, height: 1, texels: texels.to_vec() };
        Texture::repeating(self.add_image(image))
    }
}
