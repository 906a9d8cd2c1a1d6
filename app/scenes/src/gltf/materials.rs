//! Materials and their textures. One that cannot be had is listed as a problem, and the scene goes without.

use glam::{Affine2, Vec2, Vec3, Vec4};
use hotpixel_tracer::scene::{Alpha, Filter, ImageId, Material, MaterialId, Texture, Wrap};

use super::{Loader, buffers, lookup, name_or, schema};
use crate::Cause;
use crate::error::malformed;
use crate::images::Encoded;

/// Keeps sums of many samples finite.
pub const BRIGHTEST: f32 = 1e18;

impl Loader<'_> {
    /// `None` stands for the default material.
    pub(super) fn material(&mut self, index: Option<usize>) -> Result<MaterialId, Cause> {
        if let Some(&id) = self.material_ids.get(&index) {
            return Ok(id);
        }
        let json = index.map(|index| lookup(&self.document.materials, "material", index)).transpose();
        let material = match self.tolerate(json)?.flatten().zip(index) {
            Some((json, index)) => self.convert(name_or(&json.name, index), json)?,
            None => Material::default(),
        };
        let id = self.builder.scene.add_material(material);
        self.material_ids.insert(index, id);
        Ok(id)
    }

    fn convert(&mut self, name: String, json: &schema::Material) -> Result<Material, Cause> {
        let schema::MaterialExtensions { emission, ior, specular, transmission, volume, glossy } =
            &json.extensions;
        let pbr = &glossy.as_ref().map_or_else(|| json.pbr_metallic_roughness.clone(), as_dielectric);
        let mut ranges = Ranges::default();
        let attenuation = Vec3::from(volume.attenuation_color.map(|c| ranges.unit("attenuationColor", c)));
        let attenuation_distance =
            ranges.clamp("attenuationDistance", volume.attenuation_distance, 1e-12, f32::INFINITY);
        let material = Material {
            base_color: Vec4::from(pbr.base_color_factor.map(|c| ranges.unit("baseColorFactor", c))),
            base_color_texture: self.texture(&name, &pbr.base_color_texture)?,
            metallic: ranges.unit("metallicFactor", pbr.metallic_factor),
            roughness: ranges.unit("roughnessFactor", pbr.roughness_factor),
            metallic_roughness_texture: self.texture(&name, &pbr.metallic_roughness_texture)?,
            specular: ranges.unit("specularFactor", specular.specular_factor),
            specular_texture: self.texture(&name, &specular.specular_texture)?,
            specular_color: specular
                .specular_color_factor
                .map(|c| ranges.clamp("specularColorFactor", c, 0.0, 1e6))
                .into(),
            transmission: ranges.unit("transmissionFactor", transmission.transmission_factor),
            transmission_texture: self.texture(&name, &transmission.transmission_texture)?,
            // Zero is the extension's way to write infinity.
            ior: if ior.ior == 0.0 { 1e3 } else { ranges.clamp("ior", ior.ior, 1.0, 1e3) },
            has_volume: volume.thickness_factor > 0.0,
            absorption: attenuation.map(|c| -c.max(1e-12).ln() / attenuation_distance).max(Vec3::ZERO),
            emission: Vec3::from(json.emissive_factor.map(|c| ranges.clamp("emissiveFactor", c, 0.0, 1e6)))
                * ranges.clamp("emissiveStrength", emission.emissive_strength, 0.0, BRIGHTEST / 1e6),
            emission_texture: self.texture(&name, &json.emissive_texture)?,
            normal_texture: self.texture(&name, &json.normal_texture)?,
            normal_scale: json
                .normal_texture
                .as_ref()
                .map_or(1.0, |info| ranges.clamp("scale", info.scale, -1e6, 1e6)),
            alpha: match json.alpha_mode.as_str() {
                "MASK" => {
                    Alpha::Mask { cutoff: ranges.clamp("alphaCutoff", json.alpha_cutoff, 0.0, f32::MAX) }
                }
                "BLEND" => Alpha::Blend,
                _ => Alpha::Opaque,
            },
            double_sided: json.double_sided,
            name,
        };
        if let Some(flaw) = ranges.first_flaw {
            self.builder.problem(format!("material {}: {flaw}", material.name));
        }
        Ok(material)
    }

    fn texture(
        &mut self,
        material: &str,
        info: &Option<schema::TextureInfo>,
    ) -> Result<Option<Texture>, Cause> {
        let Some(info) = info else { return Ok(None) };
        let texture = self.sampled_image(info).map_err(|cause| cause.at(format!("material {material}")));
        Ok(self.tolerate(texture)?.flatten())
    }

    fn sampled_image(&mut self, info: &schema::TextureInfo) -> Result<Option<Texture>, Cause> {
        const NEAREST: u32 = 9728;

        let (json, transform) =
            (lookup(&self.document.textures, "texture", info.index)?, &info.extensions.transform);
        let sampler =
            json.sampler.map(|index| lookup(&self.document.samplers, "sampler", index)).transpose()?;
        let sampler = sampler.cloned().unwrap_or_default();
        let uv_set = transform.tex_coord.unwrap_or(info.tex_coord);
        if uv_set > 1 {
            self.builder.notice("textures that use a UV set past TEXCOORD_1 are not rendered");
            return Ok(None);
        }
        // The rotation is counter-clockwise as an image is seen, with V pointing down.
        let image_from_uv = Affine2::from_scale_angle_translation(
            transform.scale.into(),
            -transform.rotation,
            Vec2::from(transform.offset),
        );
        if !image_from_uv.is_finite() {
            return Err(malformed!("a texture transform is not finite"));
        }
        let image = json.extensions.webp.source.or(json.source).map(|index| self.image(index)).transpose()?;
        Ok(image.flatten().map(|image| Texture {
            image,
            uv_set,
            image_from_uv,
            wrap: [sampler.wrap_s, sampler.wrap_t].map(wrap),
            filter: if sampler.mag_filter == NEAREST { Filter::Nearest } else { Filter::Linear },
        }))
    }

    fn image(&mut self, index: usize) -> Result<Option<ImageId>, Cause> {
        if let Some(&id) = self.image_ids.get(&index) {
            return Ok(id);
        }
        let json = lookup(&self.document.images, "image", index)?;
        let file_name = json.uri.as_ref().filter(|uri| !uri.starts_with("data:"));
        let name = name_or(file_name.unwrap_or(&json.name), index);
        let bytes = match (&json.uri, json.buffer_view) {
            (Some(uri), _) => buffers::read_uri(uri, self.builder),
            (None, Some(view)) => self.views.get(view),
            (None, None) => Err(malformed!("it has neither a URI nor a buffer view")),
        };
        let encoded = bytes.and_then(|bytes| Encoded::new(&name, bytes).map_err(|cause| cause.at(&name)));
        let id = encoded.and_then(|encoded| self.builder.images.add(&name, Some(encoded), None));
        let id = self.tolerate(id.map_err(|cause| cause.at(format!("image {index}"))))?;
        self.image_ids.insert(index, id);
        Ok(id)
    }
}

fn wrap(code: u32) -> Wrap {
    match code {
        33071 => Wrap::ClampToEdge,
        33648 => Wrap::MirroredRepeat,
        _ => Wrap::Repeat,
    }
}

/// The diffuse part of the older specular-glossiness material, which is most of its look.
fn as_dielectric(glossy: &schema::SpecularGlossiness) -> schema::MetallicRoughness {
    schema::MetallicRoughness {
        base_color_factor: glossy.diffuse_factor,
        base_color_texture: glossy.diffuse_texture.clone(),
        metallic_factor: 0.0,
        roughness_factor: 1.0 - glossy.glossiness_factor,
        metallic_roughness_texture: None,
    }
}

/// Clamps the factors of one material or light, and remembers the first that needed it.
#[derive(Default)]
pub struct Ranges {
    pub first_flaw: Option<String>,
}

impl Ranges {
    pub fn clamp(&mut self, factor: &str, value: f32, min: f32, max: f32) -> f32 {
        let clamped = value.clamp(min, max);
        if (clamped - value).abs() > 1e-5 {
            self.first_flaw.get_or_insert_with(|| {
                format!("{factor} holds {value}, which is out of range; {clamped} is used")
            });
        }
        clamped
    }

    pub fn unit(&mut self, factor: &str, value: f32) -> f32 {
        self.clamp(factor, value, 0.0, 1.0)
    }
}
