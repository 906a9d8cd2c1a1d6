//! PLY, in ASCII and both byte orders. A file is one mesh for each of its textures, and its elements may come in any
//! order.

mod body;
mod header;

use std::io::BufRead;
use std::mem::take;

use glam::{DVec2, DVec3, Vec2, Vec3};
use hotpixel_tracer::scene::Texture;

use self::body::{Body, Record};
use self::header::{Element, Header};
use crate::builder::Builder;
use crate::error::malformed;
use crate::polygons::Polygons;
use crate::vertices::{Vertices, plain_material};
use crate::{Cause, limits};

pub fn read(reader: &mut dyn BufRead, size_bytes: u64, builder: &mut Builder) -> Result<(), Cause> {
    let header = Header::read(reader, size_bytes)?;
    let mut body = Body::new(reader, &header);
    let (mut vertices, mut parts) = (None, vec![Faces::default()]);
    for element in &header.elements {
        match element.name.as_str() {
            "vertex" => vertices = Some(read_vertices(&mut body, element)?),
            "face" => read_faces(&mut body, element, header.textures.len(), &mut parts)?,
            "tristrips" => parts[0].read_strips(&mut body, element)?,
            other => {
                if other == "edge" && element.count > 0 {
                    builder.notice_points_and_lines();
                }
                body.for_each(element, |_| Ok(()))?;
            }
        }
    }
    let vertices = vertices.ok_or_else(|| malformed!("it has no vertex element"))?;
    if parts.iter().all(|faces| faces.polygons.corners.is_empty()) {
        builder.notice_points_and_lines();
    }
    let dropped: u64 = parts.iter().map(|faces| faces.dropped).sum();
    if dropped > 0 {
        builder.problem(format!("{dropped} faces were dropped: they have fewer than 3 corners"));
    }
    add_meshes(vertices, parts, &header.textures, builder)
}

/// `parts` are by texture number. A file of one part whose faces have no attributes keeps its vertex numbers.
fn add_meshes(
    mut shared: Vertices,
    parts: Vec<Faces>,
    textures: &[String],
    builder: &mut Builder,
) -> Result<(), Cause> {
    let is_alone = parts.len() == 1;
    let parts =
        parts.into_iter().enumerate().filter(|(_, faces)| is_alone || !faces.polygons.corners.is_empty());
    for (number, mut faces) in parts {
        let has_attributes = !faces.uvs.is_empty() || (!faces.colors.is_empty() && shared.colors.is_none());
        let vertices = if is_alone && !has_attributes { take(&mut shared) } else { faces.unshare(&shared) };
        if is_alone {
            // Freed before the mesh is built, to keep the peak of memory low.
            shared = Vertices::default();
        }
        let texture = textures.get(number).map(|name| texture(name, builder)).transpose()?.flatten();
        let mut material = plain_material(vertices.colors.is_some() || texture.is_some());
        material.base_color_texture = texture;
        let material = builder.scene.add_material(material);
        vertices.add_to(builder, builder.name.clone(), faces.polygons, material)?;
    }
    Ok(())
}

fn read_vertices(body: &mut Body, element: &Element) -> Result<Vertices, Cause> {
    limits::VERTICES.check(element.count)?;
    let position =
        find(element, ["x", "y", "z"]).ok_or_else(|| malformed!("its vertices have no x, y and z"))?;
    let normal = find(element, ["nx", "ny", "nz"]);
    let uv_names = [["s", "t"], ["u", "v"], ["texture_u", "texture_v"], ["texture_s", "texture_t"]];
    let uv = uv_names.into_iter().find_map(|names| find(element, names));
    let color = color_reader(element);

    let (mut positions, mut normals, mut uvs, mut colors) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    body.for_each(element, |record| {
        positions.push(DVec3::from(record.scalars(position)));
        normals.extend(normal.map(|normal| DVec3::from(record.scalars(normal)).as_vec3()));
        uvs.extend(uv.map(|uv| DVec2::from(record.scalars(uv)).as_vec2()));
        colors.extend(color.as_ref().map(|color| color(record)));
        Ok(())
    })?;
    Ok(Vertices {
        positions,
        normals: normal.and(Some(normals)),
        uvs: uv.and(Some(uvs)),
        colors: color.and(Some(colors)),
    })
}

/// Adds each face to the part of its `texnumber`. A number that names no texture stands for one past the last.
fn read_faces(
    body: &mut Body,
    element: &Element,
    texture_count: usize,
    parts: &mut Vec<Faces>,
) -> Result<(), Cause> {
    limits::TRIANGLES.check(element.count)?;
    if element.count == 0 {
        return Ok(());
    }
    let (indices, uvs, color) = (index_list(element)?, find_list(element, "texcoord"), color_reader(element));
    let texture_number = find(element, ["texnumber"]);
    let mut corners = Vec::new();
    body.for_each(element, |record| {
        let part = texture_number.map_or(0, |property| index_from(record.scalars(property)[0]) as usize);
        let part = part.min(texture_count);
        parts.resize_with(parts.len().max(part + 1), Faces::default);
        corners.clear();
        corners.extend(record.list(indices).iter().map(|&index| index_from(index)));
        parts[part].push(&corners, uvs.map(|uvs| record.list(uvs)), color.as_ref().map(|color| color(record)))
    })
}

/// The faces that have one texture.
#[derive(Default)]
struct Faces {
    polygons: Polygons,
    /// Each is empty, or has an entry for every corner.
    uvs: Vec<Vec2>,
    colors: Vec<Vec3>,
    dropped: u64,
}

impl Faces {
    fn push(&mut self, corners: &[u32], uvs: Option<&[f64]>, color: Option<Vec3>) -> Result<(), Cause> {
        if corners.len() < 3 {
            self.dropped += 1;
            return Ok(());
        }
        self.polygons.push(corners)?;
        let corner_count = self.polygons.corners.len();
        if let Some(uvs) = uvs {
            self.uvs.extend(uvs.as_chunks().0.iter().map(|&uv| DVec2::from_array(uv).as_vec2()));
            self.uvs.resize(corner_count, Vec2::ZERO);
        }
        if let Some(color) = color {
            self.colors.resize(corner_count, color);
        }
        Ok(())
    }

    /// Triangle strips, each ended by an index of -1, as the Stanford scans have.
    fn read_strips(&mut self, body: &mut Body, element: &Element) -> Result<(), Cause> {
        let indices = index_list(element)?;
        body.for_each(element, |record| {
            for strip in record.list(indices).split(|&index| index == -1.0) {
                for (number, three) in strip.windows(3).enumerate() {
                    let order = if number % 2 == 0 { [0, 1, 2] } else { [0, 2, 1] };
                    self.polygons.push(&order.map(|corner| index_from(three[corner])))?;
                }
            }
            Ok(())
        })
    }

    /// Gives every corner a vertex of its own, which can carry its face's attributes. A vertex's colour wins over
    /// its face's. An index that is out of range stays so, by as much.
    fn unshare(&mut self, shared: &Vertices) -> Vertices {
        fn pick<T: Copy>(values: &[T], indices: &[u32]) -> Vec<T> {
            indices.iter().filter_map(|&index| values.get(index as usize).copied()).collect()
        }

        let (corners, vertex_count) = (&mut self.polygons.corners, shared.positions.len() as u32);
        let sound: Vec<u32> =
            (0..corners.len() as u32).filter(|&corner| corners[corner as usize] < vertex_count).collect();
        let mut sources = pick(corners, &sound);
        if sound.len() < corners.len() {
            // The last position stays last, as the acceleration structure clamps to it.
            sources.extend(vertex_count.checked_sub(1));
        }
        let (face_uvs, face_colors) = (take(&mut self.uvs), take(&mut self.colors));
        let vertices = Vertices {
            positions: pick(&shared.positions, &sources),
            normals: shared.normals.as_ref().map(|normals| pick(normals, &sources)),
            colors: match &shared.colors {
                Some(colors) => Some(pick(colors, &sources)),
                None => (!face_colors.is_empty()).then(|| pick(&face_colors, &sound)),
            },
            uvs: if face_uvs.is_empty() {
                shared.uvs.as_ref().map(|uvs| pick(uvs, &sources))
            } else {
                Some(pick(&face_uvs, &sound))
            },
        };
        for index in corners.iter_mut().filter(|index| **index >= vertex_count) {
            *index = (*index - vertex_count).saturating_add(sources.len() as u32);
        }
        for (vertex, corner) in (0..).zip(sound) {
            corners[corner as usize] = vertex;
        }
        vertices
    }
}

/// An index that is negative or not a number is kept as one that is out of range.
fn index_from(index: f64) -> u32 {
    if index >= 0.0 { index as u32 } else { u32::MAX }
}

/// The positions of properties that are not lists, if the element has them all.
fn find<const N: usize>(element: &Element, names: [&str; N]) -> Option<[usize; N]> {
    let found =
        names.map(|name| element.properties.iter().position(|p| p.name == name && p.length.is_none()));
    found.iter().all(Option::is_some).then(|| found.map(Option::unwrap_or_default))
}

fn find_list(element: &Element, name: &str) -> Option<usize> {
    element.properties.iter().position(|property| property.name == name && property.length.is_some())
}

fn index_list(element: &Element) -> Result<usize, Cause> {
    let list = find_list(element, "vertex_indices").or_else(|| find_list(element, "vertex_index"));
    list.ok_or_else(|| malformed!("element {} has no list named vertex_indices", element.name))
}

fn color_reader(element: &Element) -> Option<impl Fn(&Record) -> Vec3> {
    let names = [["red", "green", "blue"], ["diffuse_red", "diffuse_green", "diffuse_blue"], ["r", "g", "b"]];
    let properties = names.into_iter().find_map(|names| find(element, names))?;
    let white = element.properties[properties[0]].scalar.white();
    Some(move |record: &Record| (DVec3::from(record.scalars(properties)) / white).as_vec3())
}

fn texture(name: &str, builder: &mut Builder) -> Result<Option<Texture>, Cause> {
    let image = builder.optional_image("", name)?;
    image.map(|image| Ok(Texture::repeating(builder.images.add(name, Some(image), None)?))).transpose()
}
