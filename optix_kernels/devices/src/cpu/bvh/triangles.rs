//! Triangles in packets of eight, and the watertight test of Woop, Benthin and Wald (2013).
//!
//! The ray is sheared onto an axis, and each edge is tested in two dimensions. Triangles that share an edge
//! compute the same two products for it, so a ray that is outside one is inside the other. That is why the
//! edge functions must not use fused multiply-adds, which round one product and not the other.

use std::ops::ControlFlow;

use fearless_simd::f32x8;
use fearless_simd::prelude::*;
use glam::{Affine3A, Vec3A};
use rayon::prelude::*;

use super::build::{self, Bounds, Item};
use super::tree::{Lanes, Prepared, Tree, WIDTH, take_lane};
use crate::TriangleMesh;

#[derive(Clone, Copy)]
pub struct Placed<'a> {
    pub mesh: TriangleMesh<'a>,
    pub instance: u32,
    pub transform: Affine3A,
}

impl Placed<'_> {
    #[inline]
    fn corners_in_object(&self, primitive: usize) -> [Vec3A; 3] {
        self.mesh.triangles[primitive].map(|vertex| self.mesh.positions[vertex as usize].into())
    }

    #[inline]
    fn corners(&self, primitive: usize) -> [Vec3A; 3] {
        self.corners_in_object(primitive).map(|corner| self.transform.transform_point3a(corner))
    }

    /// `None` for a triangle that is not finite or has no area.
    #[inline]
    fn item(&self, index: usize, primitive: usize) -> Option<Item> {
        let ([a, b, c], corners) = (self.corners_in_object(primitive), self.corners(primitive));
        let can_be_hit =
            (b - a).cross(c - a) != Vec3A::ZERO && corners.iter().all(|corner| corner.is_finite());
        Item::new(Bounds::of(corners), [index as u32, primitive as u32]).filter(|_| can_be_hit)
    }
}

#[repr(C, align(32))]
struct Packet {
    /// By axis, then corner. Unused lanes hold NaN.
    coordinates: [[Lanes; 3]; 3],
    /// Instance and primitive.
    ids: [[u32; 2]; WIDTH],
}

pub struct Triangles {
    /// Its leaves number the packets.
    tree: Tree,
    packets: Vec<Packet>,
}

pub struct Crossing {
    pub t: f32,
    pub barycentrics: [f32; 2],
    pub primitive: u32,
    pub instance: u32,
    pub is_back: bool,
}

impl Triangles {
    /// `None` if there is nothing to hit.
    pub fn build(all: &[Placed]) -> Option<Self> {
        let mut items = Vec::with_capacity(all.iter().map(|placed| placed.mesh.triangles.len()).sum());
        for (index, placed) in all.iter().enumerate() {
            let primitives = (0..placed.mesh.triangles.len()).into_par_iter().with_min_len(1 << 12);
            items.par_extend(
                primitives.map(|primitive| placed.item(index, primitive).unwrap_or(Item::UNUSABLE)),
            );
        }
        items.retain(|item| item.id() != Item::UNUSABLE.id());
        let (tree, leaves) = build::run(&mut items, WIDTH)?;
        // The items are most of the memory that a build needs, so they go before the packets come.
        let ids: Vec<_> = items.par_iter().map(Item::id).collect();
        drop(items);
        let packets =
            leaves.into_par_iter().with_min_len(1 << 9).map(|leaf| Packet::new(all, &ids[leaf])).collect();
        Some(Self { tree, packets })
    }

    pub fn bounds(&self) -> Bounds {
        self.tree.bounds
    }

    /// Reports crossings before `t_max`, which the visitor may lower, in no particular order.
    #[inline(always)]
    pub fn intersect<S: Simd>(
        &self,
        simd: S,
        ray: &Prepared,
        t_max: &mut f32,
        mut visit: impl FnMut(Crossing, &mut f32) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let shear = Shear::new(ray);
        self.tree.walk(
            simd,
            ray,
            t_max,
            #[inline(always)]
            |leaf, t_max| self.packets[leaf].intersect(simd, &shear, t_max, &mut visit),
        )
    }
}

/// Takes the ray's origin to zero and its direction to the z axis.
struct Shear {
    /// The axes that play x, y and z: z is the direction's largest.
    axes: [usize; 3],
    origin: [f32; 3],
    /// Of x and y against z, negated.
    slopes: [f32; 2],
    t_per_z: f32,
    t_min: f32,
}

impl Shear {
    #[inline(always)]
    fn new(ray: &Prepared) -> Self {
        let size = ray.direction.abs();
        let z = size.cmpeq(Vec3A::splat(size.max_element())).bitmask().trailing_zeros() as usize;
        let axes @ [x, y, z] = [[1, 2, 0], [2, 0, 1], [0, 1, 2]][z.min(2)];
        let (origin, direction, t_per_z) =
            (ray.origin.to_array(), ray.direction.to_array(), ray.reciprocal.to_array()[z]);
        let slopes = [-direction[x] * t_per_z, -direction[y] * t_per_z];
        Self { axes, origin: [origin[x], origin[y], origin[z]], slopes, t_per_z, t_min: ray.t_min }
    }

    #[inline(always)]
    fn corner<S: Simd>(&self, simd: S, packet: &Packet, corner: usize) -> [f32x8<S>; 3] {
        let x = f32x8::load_array_ref(simd, &packet.coordinates[self.axes[0]][corner]) - self.origin[0];
        let y = f32x8::load_array_ref(simd, &packet.coordinates[self.axes[1]][corner]) - self.origin[1];
        let z = f32x8::load_array_ref(simd, &packet.coordinates[self.axes[2]][corner]) - self.origin[2];
        [z.mul_add(self.slopes[0], x), z.mul_add(self.slopes[1], y), z]
    }
}

impl Packet {
    fn new(all: &[Placed], ids: &[[u32; 2]]) -> Self {
        let mut packet = Self { coordinates: [[[f32::NAN; WIDTH]; 3]; 3], ids: [[0; 2]; WIDTH] };
        for (lane, &[index, primitive]) in ids.iter().enumerate() {
            let placed = &all[index as usize];
            packet.ids[lane] = [placed.instance, primitive];
            for (corner, position) in placed.corners(primitive as usize).into_iter().enumerate() {
                (0..3).for_each(|axis| packet.coordinates[axis][corner][lane] = position[axis]);
            }
        }
        packet
    }

    #[inline(always)]
    fn intersect<S: Simd>(
        &self,
        simd: S,
        ray: &Shear,
        t_max: &mut f32,
        visit: &mut impl FnMut(Crossing, &mut f32) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let ([ax, ay, az], [bx, by, bz], [cx, cy, cz]) =
            (ray.corner(simd, self, 0), ray.corner(simd, self, 1), ray.corner(simd, self, 2));
        let (u, v, w) = (bx * cy - by * cx, cx * ay - cy * ax, ax * by - ay * bx);
        let is_inside = u.min(v).min(w).simd_ge(0.0) | u.max(v).max(w).simd_le(0.0);
        if is_inside.to_bitmask() == 0 {
            return ControlFlow::Continue(());
        }
        let area = u + v + w;
        let per_area = f32x8::splat(simd, 1.0) / area;
        let (u, v, w) = (u * per_area, v * per_area, w * per_area);
        let t = u.mul_add(az, v.mul_add(bz, w * cz)) * ray.t_per_z;
        let mut crossed = (is_inside & t.simd_gt(ray.t_min) & t.simd_lt(*t_max)).to_bitmask() as u32;
        let (t, v, w, facing) = (t.to_array(), v.to_array(), w.to_array(), area.to_array());
        while crossed != 0 {
            let lane = take_lane(&mut crossed);
            if t[lane] < *t_max {
                let ([instance, primitive], is_back) =
                    (self.ids[lane], (facing[lane] > 0.0) == (ray.t_per_z > 0.0));
                visit(
                    Crossing { t: t[lane], barycentrics: [v[lane], w[lane]], primitive, instance, is_back },
                    t_max,
                )?;
            }
        }
        ControlFlow::Continue(())
    }
}
