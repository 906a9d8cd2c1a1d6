//! Wavefront OBJ. Each pair of an object or group and a material becomes a mesh.

mod mtl;
mod part;

use std::collections::{BTreeMap, HashMap};
use std::io::BufRead;

use glam::{DVec3, Vec2, Vec3};

use self::mtl::Library;
use self::part::{ABSENT, Corner, INVALID, Lists, Part};
use crate::audit::and_more;
use crate::builder::Builder;
use crate::error::malformed;
use crate::{Cause, limits, text};

const LIST_NAMES: [&str; 3] = ["vertex", "texture coordinate", "normal"];

pub fn read(reader: &mut dyn BufRead, _size_bytes: u64, builder: &mut Builder) -> Result<(), Cause> {
    let mut parser = Parser { object: builder.name.clone(), ..Parser::default() };
    text::for_each_statement(reader, |line, keyword, rest| parser.statement(line, keyword, rest, builder))?;
    if parser.lists.positions.is_empty() {
        return Err(malformed!("it has no vertices, so it does not look like an OBJ file"));
    }
    parser.finish(builder)
}

#[derive(Default)]
struct Parser {
    lists: Lists,
    /// For each position, the vertex that it last became in some part.
    recent_vertices: Vec<u32>,
    parts: Vec<(PartKey, Part)>,
    part_numbers: HashMap<PartKey, usize>,
    /// The part of the last face, until the object or the material changes.
    current_part: Option<usize>,
    object: String,
    material: String,
    library: Library,
    /// For each list, the largest index that a face has used, as the file counts, and the line where.
    largest_indices: [(i64, u64); 3],
    /// For each kind of flaw, its first message and its count.
    flaws: BTreeMap<&'static str, (String, usize)>,
    corners: Vec<Corner>,
    face: Vec<u32>,
}

/// Faces with and without normals or UVs cannot share a mesh.
#[derive(Clone, PartialEq, Eq, Hash)]
struct PartKey {
    object: String,
    material: String,
    has: [bool; 2],
}

impl Parser {
    fn statement(
        &mut self,
        line: u64,
        keyword: &str,
        rest: &str,
        builder: &mut Builder,
    ) -> Result<(), Cause> {
        match keyword {
            "v" => {
                let ([x, y, z, r, g, b], count) = self.numbers(line, keyword, rest, 3)?;
                self.lists
                    .push_position(DVec3::new(x, y, z), (count == 6).then(|| DVec3::new(r, g, b).as_vec3()));
                self.recent_vertices.push(0);
                limits::VERTICES.check(self.recent_vertices.len() as u64)?;
            }
            "vt" => {
                let (uv, _) = self.numbers(line, keyword, rest, 1)?;
                self.lists.uvs.push(Vec2::from(uv.map(|value| value as f32)));
            }
            "vn" => {
                let (normal, _) = self.numbers(line, keyword, rest, 3)?;
                self.lists.normals.push(Vec3::from(normal.map(|value| value as f32)));
            }
            "f" => self.add_face(line, rest)?,
            "o" | "g" if !rest.is_empty() => (self.object, self.current_part) = (text::name(rest), None),
            "usemtl" => (self.material, self.current_part) = (text::name(rest), None),
            "mtllib" => self.library.read(rest, builder)?,
            "p" | "l" => builder.notice_points_and_lines(),
            "curv" | "surf" => builder.notice("free-form curves and surfaces are not rendered"),
            _ => {}
        }
        Ok(())
    }

    fn numbers<const N: usize>(
        &mut self,
        line: u64,
        keyword: &str,
        rest: &str,
        least: usize,
    ) -> Result<([f64; N], usize), Cause> {
        let (values, count) = text::numbers(rest, least)?;
        if !values.iter().all(|&value| (value as f32).is_finite()) {
            self.flaw("not finite", || format!("line {line}: \"{keyword} {rest:.80}\" is not finite"));
        }
        Ok((values, count))
    }

    fn flaw(&mut self, kind: &'static str, message: impl FnOnce() -> String) {
        self.flaws.entry(kind).and_modify(|(_, more)| *more += 1).or_insert_with(|| (message(), 0));
    }

    fn add_face(&mut self, line: u64, text: &str) -> Result<(), Cause> {
        self.corners.clear();
        for word in text.split_ascii_whitespace() {
            let corner = self.corner(line, word)?;
            self.corners.push(corner);
        }
        if self.corners.len() < 3 {
            self.flaw("too few corners", || {
                format!("line {line}: a face was dropped: it has fewer than 3 corners")
            });
            return Ok(());
        }
        let has = [1, 2].map(|list| self.corners.iter().all(|corner| corner[list] != ABSENT));
        let number = self
            .current_part
            .filter(|&part| self.parts[part].0.has == has)
            .unwrap_or_else(|| self.part_for(has));
        self.current_part = Some(number);

        let part = &mut self.parts[number].1;
        self.face.clear();
        for &[position, uv, normal] in &self.corners {
            let corner = [position, if has[0] { uv } else { ABSENT }, if has[1] { normal } else { ABSENT }];
            self.face.push(part.vertex_for(corner, self.recent_vertices.get_mut(position as usize)));
        }
        part.polygons.push(&self.face)
    }

    /// Reads `v`, `v/vt`, `v//vn` or `v/vt/vn`.
    fn corner(&mut self, line: u64, word: &str) -> Result<Corner, Cause> {
        let (mut corner, mut rest) = ([ABSENT; 3], word);
        for (list, count) in self.lists.counts().into_iter().enumerate() {
            let (digits, after) = rest.split_at(rest.bytes().take_while(|&byte| byte != b'/').count());
            rest = after.get(1..).unwrap_or_default();
            if digits.is_empty() && list > 0 {
                continue;
            }
            let index: i64 =
                digits.parse().map_err(|_| malformed!("\"{word:.40}\" is not a corner of a face"))?;
            if index > self.largest_indices[list].0 {
                self.largest_indices[list] = (index, line);
            }
            let from_zero = if index < 0 { index + count as i64 } else { index - 1 };
            if from_zero < 0 {
                let why = if index == 0 { "OBJ counts from 1" } else { "it reaches back past the first" };
                self.flaw(why, || {
                    format!("line {line}: {} index {index} is out of bounds: {why}", LIST_NAMES[list])
                });
            }
            corner[list] = u32::try_from(from_zero).map_or(INVALID, |index| index.min(INVALID));
        }
        Ok(corner)
    }

    fn part_for(&mut self, has: [bool; 2]) -> usize {
        let key = PartKey { object: self.object.clone(), material: self.material.clone(), has };
        *self.part_numbers.entry(key.clone()).or_insert_with(|| {
            self.parts.push((key, Part::default()));
            self.parts.len() - 1
        })
    }

    fn finish(mut self, builder: &mut Builder) -> Result<(), Cause> {
        drop(self.recent_vertices);
        for (message, more) in self.flaws.into_values() {
            builder.problem(message + &and_more(more));
        }
        for ((name, count), (index, line)) in
            LIST_NAMES.into_iter().zip(self.lists.counts()).zip(self.largest_indices)
        {
            if index > count as i64 {
                builder.problem(format!(
                    "line {line}: {name} index {index} is out of bounds: the file has {count}"
                ));
            }
        }
        if self.parts.is_empty() {
            builder.notice_points_and_lines();
        }
        self.lists.finish_colors();
        let is_alone = self.parts.len() == 1;
        for (key, mut part) in self.parts {
            let material = self.library.material(&key.material, !self.lists.colors.is_empty(), builder)?;
            let vertices = if is_alone && part.has_one_index_per_corner() {
                part.take_lists(std::mem::take(&mut self.lists), key.has)
            } else {
                part.gather(&self.lists, key.has)
            };
            vertices.add_to(builder, key.object, part.polygons, material)?;
        }
        Ok(())
    }
}
