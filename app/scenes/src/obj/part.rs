//! From OBJ's three indices for each corner to one.
//!
//! A corner reuses the vertex that its position last became, if that has the same UV and normal. That finds
//! nearly all that a hash table would, with no hashing and a quarter of the memory; along seams, a few vertices
//! are stored twice.

use glam::{DVec3, Vec2, Vec3};

use crate::polygons::Polygons;
use crate::vertices::Vertices;

/// Indices of a position, a UV and a normal, from 0. Any may be out of range.
pub type Corner = [u32; 3];

pub const ABSENT: u32 = u32::MAX;
/// Stands for an index that is below zero or too large to keep.
pub const INVALID: u32 = i32::MAX as u32;

/// The file's `v`, `vt` and `vn` lines.
#[derive(Default)]
pub struct Lists {
    pub positions: Vec<DVec3>,
    pub uvs: Vec<Vec2>,
    pub normals: Vec<Vec3>,
    /// Empty, or one for each position.
    pub colors: Vec<Vec3>,
}

impl Lists {
    pub fn counts(&self) -> [usize; 3] {
        [self.positions.len(), self.uvs.len(), self.normals.len()]
    }

    pub fn push_position(&mut self, position: DVec3, color: Option<Vec3>) {
        if let Some(color) = color {
            self.colors.resize(self.positions.len(), Vec3::ONE);
            self.colors.push(color);
        }
        self.positions.push(position);
    }

    /// Scales colours that run to 255, as some scanners write them, and makes the missing ones white.
    pub fn finish_colors(&mut self) {
        if self.colors.iter().any(|color| color.is_finite() && color.max_element() >= 2.0) {
            self.colors.iter_mut().for_each(|color| *color /= 255.0);
        }
        if !self.colors.is_empty() {
            self.colors.resize(self.positions.len(), Vec3::ONE);
        }
    }
}

/// The faces of one mesh.
#[derive(Default)]
pub struct Part {
    vertices: Vec<Corner>,
    pub polygons: Polygons,
}

impl Part {
    /// `recent` is the vertex that the corner's position last became, perhaps in another part.
    #[inline]
    pub fn vertex_for(&mut self, corner: Corner, recent: Option<&mut u32>) -> u32 {
        let new = self.vertices.len() as u32;
        if let Some(recent) = recent {
            if self.vertices.get(*recent as usize) == Some(&corner) {
                return *recent;
            }
            *recent = new;
        }
        self.vertices.push(corner);
        new
    }

    pub fn has_one_index_per_corner(&self) -> bool {
        self.vertices.iter().all(|corner| corner.iter().all(|&index| index == corner[0] || index == ABSENT))
    }

    /// Uses the file's lists as they are, so that elements keep their numbers.
    pub fn take_lists(&mut self, lists: Lists, [has_uvs, has_normals]: [bool; 2]) -> Vertices {
        let vertices = std::mem::take(&mut self.vertices);
        for vertex in &mut self.polygons.corners {
            *vertex = vertices[*vertex as usize][0];
        }
        Vertices {
            positions: lists.positions,
            uvs: has_uvs.then_some(lists.uvs),
            normals: has_normals.then_some(lists.normals),
            colors: Some(lists.colors).filter(|colors| !colors.is_empty()),
        }
    }

    /// Copies out what this part's vertices use. Each attribute ends at its first index that is out of range.
    pub fn gather(&mut self, lists: &Lists, [has_uvs, has_normals]: [bool; 2]) -> Vertices {
        fn column<T: Copy>(vertices: &[Corner], list: usize, values: &[T]) -> Vec<T> {
            let mut column = Vec::with_capacity(vertices.len());
            column.extend(vertices.iter().map_while(|corner| values.get(corner[list] as usize)));
            column
        }

        self.put_faulty_last(lists.counts());
        let vertices = std::mem::take(&mut self.vertices);
        Vertices {
            positions: column(&vertices, 0, &lists.positions),
            uvs: has_uvs.then(|| column(&vertices, 1, &lists.uvs)),
            normals: has_normals.then(|| column(&vertices, 2, &lists.normals)),
            colors: (!lists.colors.is_empty()).then(|| column(&vertices, 0, &lists.colors)),
        }
    }

    /// Renumbers the vertices so that those with an index out of range come last, and so lie past the end of
    /// the attribute that they lack.
    fn put_faulty_last(&mut self, counts: [usize; 3]) {
        let faults = |corner: &Corner| {
            [0, 2, 1].map(|list| corner[list] != ABSENT && corner[list] as usize >= counts[list])
        };
        if self.vertices.iter().all(|corner| faults(corner) == [false; 3]) {
            return;
        }
        let mut order: Vec<usize> = (0..self.vertices.len()).collect();
        order.sort_by_key(|&vertex| faults(&self.vertices[vertex]));
        let placed = order.partition_point(|&vertex| !faults(&self.vertices[vertex])[0]);

        // The acceleration structure clamps to a mesh's last position. Ending on the file's last position gives
        // a faulty face the shape that it would have with the file's own numbering.
        let mut renumbered = vec![0; order.len()];
        for (new, &old) in order.iter().enumerate() {
            renumbered[old] = (new + usize::from(new >= placed)) as u32;
        }
        for vertex in &mut self.polygons.corners {
            *vertex = renumbered[*vertex as usize];
        }
        let last = (placed < order.len()).then_some([counts[0] as u32 - 1, 0, 0]);
        self.vertices = order[..placed].iter().map(|&vertex| self.vertices[vertex]).chain(last).collect();
    }
}
