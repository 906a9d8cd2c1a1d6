//! The tables that light sampling reads. They hold repaired copies, so a faulty emitter shows where rays hit
//! it and not on everything that it lights.
//!
//! An emitter that is left out is still found by the BSDF's rays, with more noise. That goes for those with
//! cut-outs, whose alpha light sampling does not know, and for those past a limit on the table's size.

use std::collections::BTreeSet;

use glam::{Vec2, Vec3};
use hotpixel_overlays::linear_from_srgb;
use rayon::prelude::*;

use super::alias::Distribution;
use super::geometry::transform_point;
use super::layout::{self, Emitter, NONE, Object, PunctualLight};
use super::{DeviceScene, Space, Store};
use crate::Result;
use crate::scene::{Alpha, Light, LightShape, Scene, Texture, Wrap};

const MAX_EMITTERS: u32 = 1 << 22;
/// As in `surface.cuh`.
const RELATIVE_POSITION_ERROR: f32 = 1.0 / (1 << 19) as f32;

/// Gives each object that light sampling covers its place in the table of densities.
pub fn number_emitters(scene: &Scene, objects: &mut [Object]) {
    let mut count = 0;
    for (instance, object) in scene.instances.iter().zip(objects) {
        let mesh = &scene[instance.mesh];
        let material = &scene[mesh.material];
        if material.emits() && material.alpha == Alpha::Opaque && mesh.triangle_count <= MAX_EMITTERS - count
        {
            object.first_density = count;
            count += mesh.triangle_count;
        }
    }
}

/// Each kind of light that the scene has gets an equal share of the samples.
pub fn upload(
    scene: &Scene,
    uploaded: &DeviceScene,
    hidden: &BTreeSet<u32>,
    store: &mut Store,
) -> Result<layout::Lights> {
    let (mut emitters, mut areas, mut powers) = (Vec::new(), Vec::new(), Vec::new());
    for (id, object) in &uploaded.emissive_objects {
        let shown = f64::from(!hidden.contains(id));
        for (emitter, area, brightness) in triangles(scene, uploaded, *id, object) {
            emitters.push(emitter);
            areas.push(area);
            powers.push(shown * area * brightness);
        }
    }
    let by_power = Distribution::new(powers);
    let punctual_by_power = Distribution::new(scene.lights.iter().map(|light| irradiance(light, scene)));
    let present =
        [uploaded.params.environment.cells != 0, !punctual_by_power.is_empty(), !by_power.is_empty()];
    let kinds = present.iter().filter(|&&present| present).count().max(1) as f64;
    let [environment_share, punctual_share, emitter_share] =
        present.map(|present| f64::from(present) / kinds);

    let densities =
        emitters.iter_mut().zip(areas).zip(&by_power.probabilities).map(|((emitter, area), chance)| {
            let density = if *chance > 0.0 { emitter_share * chance / area } else { 0.0 };
            emitter.inverse_density = density.recip().min(1e20) as f32;
            density.min(1e30) as f32
        });
    let densities: Vec<f32> = densities.collect();
    let punctual = scene.lights.iter().zip(&punctual_by_power.probabilities);
    let punctual: Vec<_> =
        punctual.map(|(light, chance)| record(light, uploaded.space, chance * punctual_share)).collect();
    Ok(layout::Lights {
        emitters: store.add("table of emissive triangles", &emitters)?,
        emitter_choice: store.add("emitter sampling table", &by_power.table())?,
        emitter_densities: store.add("emitter densities", &densities)?,
        punctual: store.add("table of punctual lights", &punctual)?,
        punctual_choice: store.add("punctual light sampling table", &punctual_by_power.table())?,
        emitter_count: if present[2] { emitters.len() as u32 } else { 0 },
        punctual_count: punctual.len() as u32,
        environment_share: environment_share as f32,
        environment_and_punctual_share: (environment_share + punctual_share) as f32,
    })
}

/// Each triangle of an object, with its area and mean radiance. Those of a faulty triangle are not finite.
fn triangles(scene: &Scene, uploaded: &DeviceScene, id: u32, object: &Object) -> Vec<(Emitter, f64, f64)> {
    let mesh = &scene[scene.instances[id as usize].mesh];
    let (material, on_device) = (&scene[mesh.material], &uploaded.materials[mesh.material.0 as usize]);
    let texture = material.emission_texture.filter(|_| on_device.emission_texture != NONE);
    let uvs = texture.and_then(|texture| mesh.uvs[texture.uv_set.min(1) as usize]);
    let sides = if material.double_sided { 2.0 } else { 1.0 };
    let emitter = |corners: &[u32; 3]| {
        let position = |index: u32| scene[mesh.positions].get(index as usize).unwrap_or_default();
        let [a, b, c] =
            corners.map(|index| Vec3::from(transform_point(&object.world_from_object, position(index))));
        let uvs =
            corners.map(|index| uvs.and_then(|id| scene[id].get(index as usize)).unwrap_or([0.0f32; 2]));
        let across = (b - a).as_dvec3().cross((c - a).as_dvec3());
        let size = a.abs().max(b.abs()).max(c.abs()).max_element();
        let emitter = Emitter {
            corner: a.into(),
            edge1: (b - a).into(),
            edge2: (c - a).into(),
            normal: (across.normalize_or_zero().as_vec3() * object.handedness).into(),
            position_error: size * RELATIVE_POSITION_ERROR + object.position_error,
            texture: on_device.emission_texture,
            double_sided: on_device.double_sided,
            emission: on_device.emission,
            uvs,
            ..Emitter::default()
        };
        let tint = texture.map_or(Vec3::ONE, |texture| mean_texel(scene, &texture, uvs.map(Vec2::from)));
        (emitter, across.length() / 2.0, sides * material.emission.as_dvec3().dot(tint.as_dvec3()))
    };
    scene.clamped_triangles(mesh).par_iter().map(emitter).collect()
}

/// Estimated from a few points, and never quite black, since the points may miss a small bright spot.
fn mean_texel(scene: &Scene, texture: &Texture, [a, b, c]: [Vec2; 3]) -> Vec3 {
    const STEPS: u32 = 4;
    const FLOOR: f32 = 1e-3;

    if !(a + b + c).is_finite() {
        return Vec3::NAN;
    }
    let image = &scene[texture.image];
    let texel_index = |at: f32, wrap: Wrap, size: u32| {
        let wrapped = match wrap {
            Wrap::Repeat => at.rem_euclid(1.0),
            Wrap::MirroredRepeat => 1.0 - (at.rem_euclid(2.0) - 1.0).abs(),
            Wrap::ClampToEdge => at,
        };
        ((wrapped * size as f32) as usize).min(size as usize - 1)
    };
    let points = (0..STEPS)
        .flat_map(|i| (0..STEPS - i).map(move |j| [i, j].map(|step| (step as f32 + 0.33) / STEPS as f32)));
    let texels = points.map(|[u, v]| {
        let at = texture.image_from_uv.transform_point2(a + (b - a) * u + (c - a) * v);
        let (x, y) = (
            texel_index(at.x, texture.wrap[0], image.width),
            texel_index(at.y, texture.wrap[1], image.height),
        );
        let [red, green, blue, _] = image.texels[y * image.width as usize + x];
        Vec3::from([red, green, blue].map(|byte| linear_from_srgb(f32::from(byte) / 255.0)))
    });
    texels.sum::<Vec3>() / (STEPS * (STEPS + 1) / 2) as f32 + FLOOR
}

/// Roughly what a light casts on the scene, to sample it by.
fn irradiance(light: &Light, scene: &Scene) -> f64 {
    let bounds = scene.bounds.or_unit_cube();
    let distance = match light.shape {
        LightShape::Point { position } | LightShape::Spot { position, .. } => position
            .as_dvec3()
            .distance(bounds.center().as_dvec3())
            .max(bounds.size().as_dvec3().length() / 4.0),
        LightShape::Directional { .. } => 1.0,
    };
    light.intensity.as_dvec3().element_sum() / (distance * distance)
}

fn record(light: &Light, space: Space, chance: f64) -> PunctualLight {
    let (position, is_local) = match light.shape {
        LightShape::Point { position } | LightShape::Spot { position, .. } => (space.point(position), true),
        LightShape::Directional { direction } => (-direction, false),
    };
    let (cone_axis, cone_offset) = match light.shape {
        LightShape::Spot { direction, cos_inner, cos_outer, .. } => {
            let slope = (cos_inner - cos_outer).max(0.001).recip();
            (direction * slope, -cos_outer * slope)
        }
        _ => (Vec3::ZERO, 1.0),
    };
    let scale = if is_local { f64::from(space.scale) } else { 1.0 };
    let range = light.range.filter(|_| is_local).map_or(f64::INFINITY, |range| f64::from(range) * scale);
    let factor = if chance > 0.0 { scale * scale / chance } else { 0.0 };
    PunctualLight {
        position: position.into(),
        is_local: is_local.into(),
        intensity: (light.intensity.as_dvec3() * factor).as_vec3().into(),
        inverse_range_squared: (range * range).recip().min(1e30) as f32,
        cone_axis: cone_axis.into(),
        cone_offset,
    }
}
