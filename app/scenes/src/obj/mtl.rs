//! MTL materials, converted to metallic-roughness.
//!
//! Models are often shared without their materials or textures, so a missing one is a notice, not a problem.

use std::collections::{HashMap, HashSet};

use glam::{Affine2, DVec3, Vec2, Vec3};
use hotpixel_tracer::scene::{Alpha, Material, MaterialId, Texture, Wrap};

use crate::builder::Builder;
use crate::error::malformed;
use crate::vertices::{PLAIN_GREY, plain_material};
use crate::{Cause, text};

#[derive(Default)]
pub struct Library {
    definitions: HashMap<String, Definition>,
    ids: HashMap<String, MaterialId>,
    statements: HashSet<String>,
    has_missing_file: bool,
}

/// One `newmtl`: its numbers and its texture maps, by keyword in lower case.
#[derive(Default)]
struct Definition {
    /// Of the MTL file, with its final slash, from the OBJ file's folder.
    folder: String,
    values: HashMap<String, Vec3>,
    maps: HashMap<String, Map>,
}

struct Map {
    file: String,
    offset: Vec2,
    scale: Vec2,
    wrap: Wrap,
}

impl Library {
    /// Follows an `mtllib`, which names either one file, perhaps with spaces, or several.
    pub fn read(&mut self, names: &str, builder: &mut Builder) -> Result<(), Cause> {
        if names.is_empty() || !self.statements.insert(names.to_owned()) {
            return Ok(());
        }
        let name = names.trim_matches('"');
        let are_files = || {
            names.split_ascii_whitespace().filter(|word| word.to_lowercase().ends_with(".mtl")).count() > 1
        };
        match builder.find_reference("", name) {
            Ok(bytes) => self.parse(name, &bytes, builder),
            Err(cause) if cause.is_over_limit() => Err(cause.at(name)),
            Err(_) if are_files() => {
                names.split_ascii_whitespace().try_for_each(|name| self.read(name, builder))
            }
            Err(cause) => {
                builder
                    .notice(format!("material file {name} is missing, so a plain material is used: {cause}"));
                self.has_missing_file = true;
                Ok(())
            }
        }
    }

    fn parse(&mut self, file: &str, mut bytes: &[u8], builder: &mut Builder) -> Result<(), Cause> {
        let folder = &file[..file.rfind(['/', '\\']).map_or(0, |slash| slash + 1)];
        let mut name = String::new();
        text::for_each_statement(&mut bytes, |line, keyword, rest| {
            let keyword = keyword.to_ascii_lowercase();
            if keyword == "newmtl" {
                name = text::name(rest);
                self.definitions
                    .insert(name.clone(), Definition { folder: folder.to_owned(), ..Definition::default() });
            } else if let Some(definition) = self.definitions.get_mut(&name)
                && let Err(cause) = definition.statement(keyword, rest, builder)
            {
                builder.problem(format!("{file}, line {line} was ignored: {cause}"));
            }
            Ok(())
        })
        .map_err(|cause| cause.at(file))
    }

    pub fn material(
        &mut self,
        name: &str,
        has_colors: bool,
        builder: &mut Builder,
    ) -> Result<MaterialId, Cause> {
        if let Some(&id) = self.ids.get(name) {
            return Ok(id);
        }
        let mut material = match self.definitions.get(name) {
            Some(definition) => definition.convert(builder)?,
            None => {
                if !name.is_empty() && !self.has_missing_file {
                    builder.notice(format!("material {name} is not defined, so a plain one is used"));
                }
                plain_material(has_colors)
            }
        };
        if !name.is_empty() {
            material.name = name.to_owned();
        }
        let id = builder.scene.add_material(material);
        self.ids.insert(name.to_owned(), id);
        Ok(id)
    }
}

impl Definition {
    fn statement(&mut self, keyword: String, rest: &str, builder: &mut Builder) -> Result<(), Cause> {
        match keyword.as_str() {
            "kd" | "ks" | "ke" | "ns" | "ni" | "d" | "tr" | "illum" | "pr" | "pm" => {
                let (values, count) = text::numbers::<3>(rest.trim_start_matches("-halo"), 1)?;
                let values = if count == 3 { DVec3::from(values) } else { DVec3::splat(values[0]) }.as_vec3();
                if !values.is_finite() {
                    return Err(malformed!("\"{rest:.80}\" is not finite"));
                }
                self.values.insert(keyword, values);
            }
            "map_kd" | "map_ke" | "map_d" | "norm" => {
                self.maps.insert(keyword, Map::parse(rest));
            }
            "map_bump" | "bump" | "disp" | "map_ks" | "map_ns" | "map_pr" | "map_pm" => {
                builder
                    .notice("MTL bump, displacement, specular, roughness and metallic maps are not rendered");
            }
            _ => {}
        }
        Ok(())
    }

    fn convert(&self, builder: &mut Builder) -> Result<Material, Cause> {
        let color = |keyword: &str| self.values.get(keyword).map(|color| color.max(Vec3::ZERO));
        let number = |keyword: &str| color(keyword).map(|color| color.x);
        let base_color_texture = self.texture("map_kd", Some("map_d"), builder)?;
        let emission_texture = self.texture("map_ke", None, builder)?;
        // Maya and Blender's Python exporter write a black colour beside the map that replaces it.
        let given = |keyword: &str, map: &str| {
            color(keyword).filter(|&color| color != Vec3::ZERO || !self.maps.contains_key(map))
        };
        let diffuse = given("kd", "map_kd").unwrap_or(Vec3::splat(if base_color_texture.is_some() {
            1.0
        } else {
            PLAIN_GREY
        }));
        let emission = given("ke", "map_ke").unwrap_or(Vec3::splat(emission_texture.is_some().into()));
        let specular = color("ks").unwrap_or_default().min(Vec3::ONE);
        // Exporters disagree on whether `Tr 1` is opaque or clear, and none means a surface to vanish.
        let opacity =
            number("d").or(number("tr").filter(|&tr| tr < 1.0).map(|tr| 1.0 - tr)).unwrap_or(1.0).min(1.0);
        let model = number("illum").unwrap_or(2.0) as u32;
        // Not model 9, which Blender writes, with an index, for any material that is see-through.
        let is_glass = matches!(model, 6 | 7) || (model == 4 && opacity < 1.0 && number("ni") > Some(1.0));
        let is_mirror = matches!(model, 3 | 5)
            && number("pm").is_none()
            && specular.max_element() > 4.0 * diffuse.max_element();
        // Matches the width of Phong's lobe: alpha² = 2 / (exponent + 2).
        let phong_roughness = (2.0 / (number("ns").unwrap_or(10.0) + 2.0)).powf(0.25);
        let has_cutout = self.maps.contains_key("map_d");

        let mut material = Material {
            base_color: diffuse.min(Vec3::ONE).extend(opacity),
            base_color_texture,
            metallic: number("pm").unwrap_or(0.0).min(1.0),
            roughness: number("pr").unwrap_or(phong_roughness).min(1.0),
            specular: if number("pr").is_some() { 1.0 } else { (2.0 * specular.max_element()).min(1.0) },
            ior: number("ni").filter(|&ior| ior > 1.0).unwrap_or(1.5).min(10.0),
            emission: emission.min(Vec3::splat(1e12)),
            emission_texture,
            normal_texture: self.texture("norm", None, builder)?,
            alpha: if opacity < 1.0 || has_cutout { Alpha::Blend } else { Alpha::Opaque },
            ..Material::default()
        };
        if is_mirror {
            (material.base_color, material.metallic) = (specular.extend(opacity), 1.0);
        } else if is_glass {
            (material.base_color, material.alpha) = (glam::Vec4::ONE, Alpha::Opaque);
            (material.transmission, material.specular, material.has_volume) = (1.0, 1.0, true);
        }
        Ok(material)
    }

    /// One texture from the maps of colour and of opacity with these keywords.
    fn texture(
        &self,
        color: &str,
        alpha: Option<&str>,
        builder: &mut Builder,
    ) -> Result<Option<Texture>, Cause> {
        let mut read = |keyword: Option<&str>| {
            let Some(map) = keyword.and_then(|keyword| self.maps.get(keyword)) else { return Ok(None) };
            builder.optional_image(&self.folder, &map.file).map(|image| image.map(|image| (map, image)))
        };
        let ((color_map, color), (alpha_map, alpha)) = (read(Some(color))?.unzip(), read(alpha)?.unzip());
        let Some(map) = color_map.or(alpha_map) else { return Ok(None) };
        // The map's options apply with V pointing up.
        let offset = Vec2::new(map.offset.x, 1.0 - map.offset.y - map.scale.y);
        Ok(Some(Texture {
            image_from_uv: Affine2::from_scale_angle_translation(map.scale, 0.0, offset),
            wrap: [map.wrap; 2],
            ..Texture::repeating(builder.images.add(&map.file, color, alpha)?)
        }))
    }
}

impl Map {
    /// Reads options such as `-s 2 2 1 -clamp on`, and then the file's name, which may hold spaces.
    fn parse(mut rest: &str) -> Self {
        fn split(text: &str) -> Option<(&str, &str)> {
            text.split_once([' ', '\t']).map(|(word, rest)| (word, rest.trim_ascii_start()))
        }

        let mut map = Self { file: String::new(), offset: Vec2::ZERO, scale: Vec2::ONE, wrap: Wrap::Repeat };
        while let Some((option, after)) = split(rest).filter(|(word, _)| word.starts_with('-')) {
            rest = after;
            let most_arguments = match option {
                "-o" | "-s" | "-t" => 3,
                "-mm" => 2,
                _ => 1,
            };
            for position in 0..most_arguments {
                let Some((word, after)) = split(rest) else { break };
                match (option, word.parse::<f32>().ok().filter(|value| value.is_finite())) {
                    ("-o", Some(value)) if position < 2 => map.offset[position] = value,
                    ("-s", Some(value)) if position < 2 => map.scale[position] = value,
                    ("-clamp", _) if word == "on" => map.wrap = Wrap::ClampToEdge,
                    (_, None) if position > 0 => break,
                    _ => {}
                }
                rest = after;
            }
        }
        Self { file: rest.trim_matches('"').to_owned(), ..map }
    }
}
