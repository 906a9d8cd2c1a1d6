//! Writes the demo scene and its healthy twin: `cargo run -p hotpixel-scenes --example make_demo -- assets`.
//!
//! The twins differ in three flaws of their data, and in nothing else:
//!
//! | Object | Flaw | Fault |
//! |---|---|---|
//! | Vase | a patch of normals is zero | `nan`, and so `invalid_ray` |
//! | Knot | `TEXCOORD_0` ends before the vertices do | `out_of_bounds` |
//! | Ball cap | `NORMAL` starts 2 bytes into its view | `misaligned` |
//!
//! A bounced ray that meets a flaw marks its own pixel too. So the flaws are small, and face up and toward the
//! camera, where little else can see them.

mod glb;
mod shapes;

use std::f32::consts::FRAC_PI_2;
use std::path::PathBuf;

use glam::{Affine3A, Quat, Vec3, vec3};
use hotpixel_tracer::scene::Camera;
use serde_json::{Value, json};

use crate::glb::Glb;

const EYE: Vec3 = vec3(0.0, 3.0, 9.0);

#[derive(Clone, Copy, PartialEq)]
enum Data {
    Faulty,
    Healthy,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = PathBuf::from(std::env::args_os().nth(1).ok_or("name the folder to write to")?);
    std::fs::write(folder.join("demo.glb"), still_life(Data::Faulty))?;
    std::fs::write(folder.join("demo-healthy.glb"), still_life(Data::Healthy))?;
    Ok(())
}

fn still_life(data: Data) -> Vec<u8> {
    let mut glb = Glb::default();
    glb.camera(aimed(EYE, vec3(0.0, 0.95, 0.0)), 0.37);
    add_studio(&mut glb);
    add_vase(&mut glb, data);
    add_knot(&mut glb, data);
    add_ball(&mut glb, data);
    add_spheres(&mut glb);
    glb.finish()
}

/// The key light is far away and has nearly all the power, so nearly all light samples go to it and agree. The
/// tent is for shadows and mirrors; it is so large that bounced rays find it without help.
fn add_studio(glb: &mut Glb) {
    let sweep = glb.primitive(&shapes::sweep(), 0);
    glb.object("Backdrop", &sweep, matt("Slate paper", [0.24, 0.32, 0.41]), Affine3A::IDENTITY);

    let toward_key = vec3(-0.55, 0.68, 0.48);
    let key_at = |distance: f32, radius| {
        aimed(toward_key * distance, Vec3::ZERO) * Affine3A::from_scale(Vec3::splat(radius))
    };
    let key = glb.primitive(&shapes::octagon(), 0);
    glb.object("Key light", &key, lamp("Warm light", [1.0, 0.93, 0.82], 5.7), key_at(300.0, 148.0));
    let tent = glb.primitive(&shapes::tent(), 0);
    let around = Affine3A { translation: Vec3::ZERO.into(), ..key_at(1.0, 22.0) };
    glb.object("Light tent", &tent, lamp("Cool light", [0.88, 0.94, 1.0], 0.19), around);
    let strip = glb.primitive(&shapes::panel(4.0, 9.0), 0);
    glb.object(
        "Side light",
        &strip,
        lamp("Pale light", [0.9, 0.95, 1.0], 1.5),
        aimed(vec3(11.0, 5.5, 3.0), Vec3::ZERO),
    );
}

fn add_vase(glb: &mut Glb, data: Data) {
    let mut vase = shapes::vase();
    for (position, normal) in vase.positions.iter().zip(&mut vase.normals) {
        if data == Data::Faulty && position.distance(vec3(0.2, 1.22, 0.53)) < 0.24 {
            *normal = Vec3::ZERO;
        }
    }
    let vase = glb.primitive(&vase, 0);
    let glaze = surface("Teal glaze", [0.03, 0.36, 0.36], 0.0, 0.16);
    glb.object("Vase", &vase, glaze, Affine3A::from_translation(vec3(-1.85, 0.0, -0.3)));
}

fn add_knot(glb: &mut Glb, data: Data) {
    add_plinth(glb, "Low plinth", vec3(0.05, 0.0, -0.5), [0.9, 0.42]);
    let mut knot = shapes::knot();
    let healthy_count = knot
        .put_last(|uv, normal| (0.868..0.975).contains(&uv.y) && normal.dot(vec3(0.25, 0.45, 0.86)) > 0.62);
    if data == Data::Faulty {
        knot.uvs.truncate(healthy_count);
    }
    let knot = glb.primitive(&knot, 0);
    let place = Affine3A::from_rotation_translation(Quat::from_rotation_y(-0.2), vec3(0.05, 1.305, -0.5));
    glb.object("Knot", &knot, surface("Gold", [1.0, 0.71, 0.29], 1.0, 0.27), place);
}

fn add_ball(glb: &mut Glb, data: Data) {
    const CAP_LATITUDE: f32 = 1.08;

    add_plinth(glb, "Tall plinth", vec3(1.95, 0.0, -0.3), [0.5, 0.95]);
    let tilt = Quat::from_rotation_arc(Vec3::Y, vec3(-0.15, 0.62, 0.77).normalize());
    let place = Affine3A::from_scale_rotation_translation(Vec3::splat(0.46), tilt, vec3(1.95, 1.41, -0.3));
    let body = glb.primitive(&shapes::zone([-FRAC_PI_2, CAP_LATITUDE]), 0);
    glb.object("Ball", &body, surface("Coral lacquer", [0.8, 0.15, 0.08], 0.0, 0.2), place);
    let cap =
        glb.primitive(&shapes::zone([CAP_LATITUDE, FRAC_PI_2]), if data == Data::Faulty { 2 } else { 0 });
    glb.object("Ball cap", &cap, surface("Ivory", [0.85, 0.8, 0.68], 0.0, 0.2), place);
}

fn add_spheres(glb: &mut Glb) {
    let mut glass = surface("Glass", [1.0; 3], 0.0, 0.0);
    glass["extensions"] = json!({
        "KHR_materials_transmission": {"transmissionFactor": 1},
        "KHR_materials_volume": {"thicknessFactor": 1, "attenuationColor": [0.85, 0.96, 0.95], "attenuationDistance": 1},
    });
    let sphere = glb.primitive(&shapes::zone([-FRAC_PI_2, FRAC_PI_2]), 0);
    for (name, [x, z], radius, material) in [
        ("Glass sphere", [-0.9, 1.15], 0.47, glass),
        ("Mirror sphere", [1.15, 1.0], 0.38, surface("Chrome", [0.92, 0.93, 0.95], 1.0, 0.0)),
        ("Copper bead", [0.25, 1.6], 0.16, surface("Copper", [0.95, 0.55, 0.4], 1.0, 0.3)),
        ("Yellow bead", [2.15, 1.15], 0.13, surface("Yellow lacquer", [0.9, 0.58, 0.06], 0.0, 0.2)),
        ("White bead", [-2.05, 1.1], 0.15, surface("Porcelain", [0.85, 0.84, 0.8], 0.0, 0.2)),
    ] {
        let place = Affine3A::from_translation(vec3(x, radius + 0.001, z))
            * Affine3A::from_scale(Vec3::splat(radius));
        glb.object(name, &sphere, material, place);
    }
}

fn add_plinth(glb: &mut Glb, name: &str, position: Vec3, [radius, height]: [f32; 2]) {
    let plinth = glb.primitive(&shapes::plinth(radius, height), 0);
    glb.object(name, &plinth, matt("Plaster", [0.74, 0.7, 0.64]), Affine3A::from_translation(position));
}

fn surface(name: &str, [red, green, blue]: [f64; 3], metallic: f64, roughness: f64) -> Value {
    let color = [red, green, blue, 1.0];
    json!({
        "name": name,
        "pbrMetallicRoughness": {"baseColorFactor": color, "metallicFactor": metallic, "roughnessFactor": roughness},
    })
}

fn matt(name: &str, color: [f64; 3]) -> Value {
    let mut material = surface(name, color, 0.0, 1.0);
    material["extensions"] = json!({"KHR_materials_specular": {"specularFactor": 0}});
    material
}

fn lamp(name: &str, color: [f64; 3], strength: f64) -> Value {
    let mut material = matt(name, [0.0; 3]);
    material["emissiveFactor"] = json!(color);
    material["extensions"]["KHR_materials_emissive_strength"] = json!({"emissiveStrength": strength});
    material
}

/// Points -Z from `position` at `target`.
fn aimed(position: Vec3, target: Vec3) -> Affine3A {
    Camera::looking_at(position, target, 1.0).world_from_camera
}
