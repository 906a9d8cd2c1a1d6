//! Uploads materials, and their images in the one texel format that `texture.cuh` decodes.

use std::collections::HashMap;

use hotpixel_overlays::linear_from_srgb;
use rayon::prelude::*;

use super::layout::{self, NONE, Params};
use super::{Space, Store};
use crate::Result;
use crate::scene::{Alpha, Filter, ImageId, Material, Scene, Texture, Wrap};

/// `enum Slot` in `scene.cuh`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Slot {
    BaseColor,
    MetallicRoughness,
    Specular,
    Transmission,
    Emission,
    Normal,
    Alpha,
}

/// How a slot reads an image.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Reading {
    Srgb,
    Linear,
    Alpha,
}

/// The textures that shading applies. Alpha is read apart from them, while rays are traced.
pub fn shading_textures(material: &Material) -> impl Iterator<Item = (Slot, Texture)> {
    let slots = [
        (Slot::BaseColor, material.base_color_texture),
        (Slot::MetallicRoughness, material.metallic_roughness_texture),
        (Slot::Specular, material.specular_texture),
        (Slot::Transmission, material.transmission_texture.filter(|_| material.transmission > 0.0)),
        (Slot::Emission, material.emission_texture.filter(|_| material.emits())),
        (Slot::Normal, material.normal_texture),
    ];
    slots.into_iter().filter_map(|(slot, texture)| Some((slot, texture?)))
}

pub fn upload(
    scene: &Scene,
    space: Space,
    store: &mut Store,
    params: &mut Params,
) -> Result<Vec<layout::Material>> {
    let mut textures = Textures { scene, store, records: Vec::new(), images: HashMap::new() };
    let materials = scene.materials.iter().map(|material| record(material, space, &mut textures));
    let materials = materials.collect::<Result<Vec<_>>>()?;
    let records = textures.records;
    params.textures = store.add("table of textures", &records)?;
    params.materials = store.add("table of materials", &materials)?;
    Ok(materials)
}

fn record(material: &Material, space: Space, textures: &mut Textures) -> Result<layout::Material> {
    // Beyond these, the picture no longer changes but products overflow.
    const MAX_IOR: f32 = 1000.0;
    const MAX_FACTOR: f32 = 1e12;

    let first_texture = textures.records.len() as u32;
    let mut emission_texture = NONE;
    for (slot, texture) in shading_textures(material) {
        let index = textures.add(slot, &texture)?;
        emission_texture = if slot == Slot::Emission { index } else { emission_texture };
    }
    let end_texture = textures.records.len() as u32;
    let opaque = material.alpha == Alpha::Opaque;
    let alpha_texture = material.base_color_texture.filter(|_| !opaque);
    let halvings = material.absorption * std::f32::consts::LOG2_E / space.scale;
    Ok(layout::Material {
        base_color: material.base_color.truncate().into(),
        metallic: material.metallic,
        emission: material.emission.into(),
        roughness: material.roughness,
        specular_color: material.specular_color.into(),
        specular: material.specular,
        transmission: material.transmission,
        ior: material.ior.min(MAX_IOR),
        // Transmission that a shader adds to an opaque material refracts.
        thin_walled: (material.transmission > 0.0 && !material.has_volume).into(),
        double_sided: material.double_sided.into(),
        first_texture,
        end_texture,
        normal_scale: material.normal_scale.clamp(-MAX_FACTOR, MAX_FACTOR),
        emission_texture,
        absorption: halvings.to_array().map(|halvings| halvings.min(MAX_FACTOR)),
        alpha: material.base_color.w,
        // A cutoff of 1 must keep texels of 1, however the filter rounds them.
        alpha_cutoff: if let Alpha::Mask { cutoff } = material.alpha { cutoff * (1.0 - 1e-6) } else { -1.0 },
        alpha_texture: alpha_texture.map_or(Ok(NONE), |texture| textures.add(Slot::Alpha, &texture))?,
        opaque: opaque.into(),
        padding: 0,
    })
}

struct Textures<'a> {
    scene: &'a Scene,
    store: &'a mut Store,
    records: Vec<layout::Texture>,
    images: HashMap<(ImageId, Reading), u64>,
}

impl Textures<'_> {
    fn add(&mut self, slot: Slot, texture: &Texture) -> Result<u32> {
        let reading = match slot {
            Slot::BaseColor | Slot::Emission => Reading::Srgb,
            Slot::MetallicRoughness | Slot::Transmission | Slot::Normal => Reading::Linear,
            Slot::Specular | Slot::Alpha => Reading::Alpha,
        };
        let image = &self.scene[texture.image];
        let texels = match self.images.get(&(texture.image, reading)) {
            Some(&address) => address,
            None => self.store.add_image(&image.label, &encode(&image.texels, reading), image.width)?,
        };
        self.images.insert((texture.image, reading), texels);
        self.records.push(layout::Texture {
            image_from_uv: texture.image_from_uv.matrix2.transpose().to_cols_array(),
            offset: texture.image_from_uv.translation.into(),
            texels,
            size: [image.width, image.height],
            slot: slot as u32,
            wrap: texture.wrap.map(|wrap| match wrap {
                Wrap::Repeat => 0,
                Wrap::MirroredRepeat => 1,
                Wrap::ClampToEdge => 2,
            }),
            uv_set: texture.uv_set.min(1) as u8,
            nearest: (texture.filter == Filter::Nearest).into(),
        });
        Ok(self.records.len() as u32 - 1)
    }
}

/// The square roots of three linear values, in ten bits each.
fn encode(texels: &[[u8; 4]], reading: Reading) -> Vec<u32> {
    let codes: [u32; 256] = std::array::from_fn(|byte| {
        let value = byte as f32 / 255.0;
        let linear = if reading == Reading::Srgb { linear_from_srgb(value) } else { value };
        (linear.sqrt() * 1023.0).round() as u32
    });
    let pack = |&[red, green, blue, alpha]: &[u8; 4]| {
        let channels = if reading == Reading::Alpha { [alpha; 3] } else { [red, green, blue] };
        let [x, y, z] = channels.map(|byte| codes[usize::from(byte)]);
        x | y << 10 | z << 20
    };
    texels.par_iter().map(pack).collect()
}
