//! Polygons, and their triangles. A polygon of n corners always gives n − 2, wound as it is.

use earcut::Earcut;
use glam::{DVec2, DVec3};

use crate::{Cause, limits};

/// Triangles, the usual case, cost nothing but their indices.
#[derive(Default)]
pub struct Polygons {
    /// Vertex numbers, which may be out of range.
    pub corners: Vec<u32>,
    /// Where each polygon of more than three corners starts, and its number of corners.
    larger: Vec<(u32, u32)>,
}

impl Polygons {
    /// Takes three corners or more.
    pub fn push(&mut self, corners: &[u32]) -> Result<(), Cause> {
        limits::POLYGON_CORNERS.check(corners.len() as u64)?;
        limits::VERTICES.check((self.corners.len() + corners.len()) as u64)?;
        if corners.len() > 3 {
            self.larger.push((self.corners.len() as u32, corners.len() as u32));
        }
        self.corners.extend_from_slice(corners);
        Ok(())
    }

    /// Three indices for each triangle. `position_of` may give NaN.
    pub fn triangulate(self, position_of: impl Fn(u32) -> DVec3) -> Vec<u32> {
        if self.larger.is_empty() {
            return self.corners;
        }
        let added: usize = self.larger.iter().map(|&(_, count)| 2 * (count as usize - 3)).sum();
        let mut indices = Vec::with_capacity(self.corners.len() + added);
        let (mut cutter, mut done) = (Cutter::default(), 0);
        for (start, count) in self.larger {
            indices.extend_from_slice(&self.corners[done..start as usize]);
            done = (start + count) as usize;
            let polygon = &self.corners[start as usize..done];
            let local = cutter.cut(polygon.iter().map(|&vertex| position_of(vertex)));
            indices.extend(local.iter().map(|&corner| polygon[corner as usize]));
        }
        indices.extend_from_slice(&self.corners[done..]);
        indices
    }
}

/// Scratch space for one polygon at a time.
#[derive(Default)]
struct Cutter {
    earcut: Earcut<f64>,
    points: Vec<DVec3>,
    outline: Vec<DVec2>,
    triangles: Vec<u32>,
}

impl Cutter {
    /// Returns three corner numbers for each triangle.
    fn cut(&mut self, points: impl Iterator<Item = DVec3>) -> &[u32] {
        self.points.clear();
        self.points.extend(points);
        let (points, count) = (&self.points, self.points.len());
        let normal: DVec3 =
            points.windows(2).map(|edge| (edge[0] - points[0]).cross(edge[1] - points[0])).sum();
        let turns_left = |corner: usize| {
            let [a, b, c] = [0, 1, 2].map(|step| points[(corner + step) % count]);
            (b - a).cross(c - b).dot(normal) >= 0.0
        };
        match normal.try_normalize() {
            Some(normal) if !(0..count).all(turns_left) => self.clip_ears(normal),
            _ => {
                self.triangles.clear();
                self.triangles.extend((1..count as u32 - 1).flat_map(|corner| [0, corner, corner + 1]));
            }
        }
        &self.triangles
    }

    fn clip_ears(&mut self, normal: DVec3) {
        let across = normal.any_orthonormal_vector();
        let (up, origin) = (normal.cross(across), self.points[0]);
        self.outline.clear();
        self.outline
            .extend(self.points.iter().map(|&p| DVec2::new((p - origin).dot(across), (p - origin).dot(up))));
        self.earcut.earcut(self.outline.iter().map(DVec2::to_array), &[], &mut self.triangles);
        for triangle in self.triangles.as_chunks_mut::<3>().0 {
            let [a, b, c] = triangle.map(|corner| self.outline[corner as usize]);
            if (b - a).perp_dot(c - a) < 0.0 {
                triangle.swap(1, 2);
            }
        }
        // Corners that are repeated or in line give no ears, so their triangles are empty.
        self.triangles.resize(3 * (self.points.len() - 2), 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn signed_areas(outline: &[[f64; 2]]) -> Vec<f64> {
        let mut polygons = Polygons::default();
        polygons.push(&(0..outline.len() as u32).collect::<Vec<_>>()).unwrap();
        let at = |vertex: u32| DVec2::from(outline[vertex as usize]);
        let indices = polygons.triangulate(|vertex| at(vertex).extend(7.0));
        indices.as_chunks().0.iter().map(|&[a, b, c]| (at(b) - at(a)).perp_dot(at(c) - at(a)) / 2.0).collect()
    }

    #[test]
    fn concave_polygon_is_covered_once_whichever_way_it_winds_and_wherever_it_starts() {
        let mut u =
            [[0., 0.], [3., 0.], [3., 3.], [2., 3.], [2., 1.], [1., 1.], [1., 3.], [0., 3.], [0., 1.5]];
        for sign in [1.0, -1.0] {
            for _ in 0..u.len() {
                let areas = signed_areas(&u);
                assert_eq!(areas.len(), u.len() - 2);
                assert!(areas.iter().all(|area| area * sign >= 0.0), "{areas:?}");
                assert_eq!(areas.iter().sum::<f64>(), 7.0 * sign);
                u.rotate_left(1);
            }
            u.reverse();
        }
    }

    #[test]
    fn polygon_with_a_corner_that_is_not_finite_keeps_its_triangle_count() {
        assert_eq!(signed_areas(&[[0., 0.], [1., 0.], [f64::NAN, 1.], [0., 1.], [-1., 0.5]]).len(), 3);
    }
}
