//! Triangles in packets of eight, and the watertight test of Woop, Benthin and Wald (2013).
//!
//! The ray is sheared onto an axis, and each edge is tested in two dimensions. Triangles that share an edge
//! compute the same two products for it, so a ray that is outside one is inside the other. That is why the
//! edge functions must not use fused multiply-adds, which round one product and not the other.

use std::hint::select_unpredictable;
use std::ops::ControlFlow;

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, i32x8, mask32x8, u32x8};
use glam::{Affine3A, Vec3A};
use rayon::prelude::*;

use super::Ray;
use super::build::{self, Bounds, Item};
use super::tree::{Filled, Lanes, Tree, WIDTH, prefetch};
use super::walk::{AnyOrder, NearestFirst, room};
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
        let ([a, b, c], positions) = (self.mesh.triangles[primitive], self.mesh.positions);
        [positions[a as usize].into(), positions[b as usize].into(), positions[c as usize].into()]
    }

    #[inline]
    fn corners(&self, primitive: usize) -> [Vec3A; 3] {
        let ([a, b, c], transform) = (self.corners_in_object(primitive), &self.transform);
        [transform.transform_point3a(a), transform.transform_point3a(b), transform.transform_point3a(c)]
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

    #[inline(always)]
    fn filled(&self) -> Filled<'_, Packet> {
        Filled { nodes: &self.tree.nodes, leaves: &self.packets }
    }

    /// The nearest crossing, or with `first_will_do` any. A packet's test has no branch: each
    /// lane keeps its own nearest, and they are compared once, at the end.
    #[inline(always)]
    pub fn nearest<S: Simd>(&self, simd: S, ray: &Ray, first_will_do: bool) -> Option<Crossing> {
        let (shear, mut best) = (Shear::new(ray), Crossings::none(simd, ray.t_max));
        let (mut unordered_room, mut ordered_room) = (room(), room());
        if first_will_do {
            let mut walk = AnyOrder::new(simd, self.filled(), ray, &mut unordered_room);
            loop {
                let leaf = walk.next_leaf(simd)?;
                let crossings = best.or_nearer(self.packets[leaf].test(simd, &shear, leaf));
                if crossings.t.simd_lt(ray.t_max).any_true() {
                    best = crossings;
                    break;
                }
            }
        } else if self.tree.nodes.len() == 1 {
            // With so few packets, testing one too many costs less than waiting to hear that it can be skipped.
            let mut walk = AnyOrder::new(simd, self.filled(), ray, &mut unordered_room);
            while let Some(leaf) = walk.next_leaf(simd) {
                best = best.or_nearer(self.packets[leaf].test(simd, &shear, leaf));
            }
        } else {
            let mut walk = NearestFirst::new(simd, self.filled(), ray, &mut ordered_room);
            while let Some(leaf) = walk.next_leaf(simd, best.least_t()) {
                best = best.or_nearer(self.packets[leaf].test(simd, &shear, leaf));
            }
        }
        let t = best.least_t();
        let lane = best.t.simd_eq(t).to_bitmask().trailing_zeros() as usize % WIDTH;
        if t < ray.t_max { Some(self.crossing(&best, lane, &shear)) } else { None }
    }

    /// Reports every crossing, in no particular order. The visitor returns how far to go on looking.
    #[inline(always)]
    pub fn each<S: Simd>(
        &self,
        simd: S,
        ray: &Ray,
        mut visit: impl FnMut(Crossing) -> ControlFlow<(), f32>,
    ) -> ControlFlow<()> {
        let (shear, mut room, mut t_max) = (Shear::new(ray), room(), ray.t_max);
        let mut walk = NearestFirst::new(simd, self.filled(), ray, &mut room);
        while let Some(leaf) = walk.next_leaf(simd, t_max) {
            let (is_crossed, crossings) = self.packets[leaf].test(simd, &shear, leaf);
            let mut lanes = is_crossed.to_bitmask();
            loop {
                lanes &= crossings.t.simd_lt(t_max).to_bitmask();
                if lanes == 0 {
                    break;
                }
                t_max = visit(self.crossing(&crossings, lanes.trailing_zeros() as usize % WIDTH, &shear))?;
                lanes &= lanes - 1;
            }
        }
        ControlFlow::Continue(())
    }

    #[inline(always)]
    fn crossing<S: Simd>(&self, crossings: &Crossings<S>, lane: usize, ray: &Shear) -> Crossing {
        let Crossings { t, v, w, area, packet } = crossings;
        let [instance, primitive] = self.packets[packet.to_array()[lane] as usize].ids[lane];
        Crossing {
            t: t.to_array()[lane],
            barycentrics: [(*v / *area).to_array()[lane], (*w / *area).to_array()[lane]],
            primitive,
            instance,
            is_back: (area.to_array()[lane] > 0.0) == (ray.z_per_t > 0.0),
        }
    }
}

/// Where the ray meets the plane of each lane's triangle.
#[derive(Clone, Copy)]
struct Crossings<S: Simd> {
    t: f32x8<S>,
    /// The barycentrics, times the area.
    v: f32x8<S>,
    w: f32x8<S>,
    /// Twice the triangle's, as the sheared ray sees it.
    area: f32x8<S>,
    packet: u32x8<S>,
}

impl<S: Simd> Crossings<S> {
    #[inline(always)]
    fn none(simd: S, t_max: f32) -> Self {
        let zero = f32x8::splat(simd, 0.0);
        Self { t: f32x8::splat(simd, t_max), v: zero, w: zero, area: zero, packet: zero.bitcast() }
    }

    /// Positive floats are ordered as their bits are, and the minimum of integers takes less time.
    #[inline(always)]
    fn least_t(&self) -> f32 {
        f32::from_bits(self.t.bitcast::<i32x8<S>>().reduce_min().cast_unsigned())
    }

    #[inline(always)]
    fn or_nearer(self, (is_crossed, other): (mask32x8<S>, Self)) -> Self {
        let is_nearer = is_crossed & other.t.simd_lt(self.t);
        Self {
            t: is_nearer.select(other.t, self.t),
            v: is_nearer.select(other.v, self.v),
            w: is_nearer.select(other.w, self.w),
            area: is_nearer.select(other.area, self.area),
            packet: is_nearer.select(other.packet, self.packet),
        }
    }
}

/// Takes the ray's origin to zero and its direction to the z axis.
struct Shear {
    /// The axes that play x, y and z: z is the direction's largest.
    axes: [usize; 3],
    origin: [f32; 3],
    /// Of x and y against z, negated.
    slopes: [f32; 2],
    z_per_t: f32,
    t_min: f32,
}

impl Shear {
    #[inline(always)]
    fn new(ray: &Ray) -> Self {
        let Ray { origin, direction, t_min, .. } = ray;
        let [x, y, z] = [0, 1, 2].map(|axis| direction[axis].to_bits() << 1);
        let z = select_unpredictable(z > x.max(y), 2, usize::from(y > x));
        let axes @ [x, y, z] =
            [select_unpredictable(z == 2, 0, z + 1), select_unpredictable(z == 0, 2, z.wrapping_sub(1)), z];
        let slopes = [direction[x] / -direction[z], direction[y] / -direction[z]];
        Self {
            axes,
            origin: [origin[x], origin[y], origin[z]],
            slopes,
            z_per_t: direction[z],
            t_min: t_min.max(0.0),
        }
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

    /// Also returns the lanes in which the ray passes inside the triangle, after `t_min`.
    #[inline(always)]
    fn test<S: Simd>(&self, simd: S, ray: &Shear, index: usize) -> (mask32x8<S>, Crossings<S>) {
        // On a hit they are needed at once, and they lie in a cache line of their own.
        prefetch(&raw const self.ids[WIDTH / 2]);
        let ([ax, ay, az], [bx, by, bz], [cx, cy, cz]) =
            (ray.corner(simd, self, 0), ray.corner(simd, self, 1), ray.corner(simd, self, 2));
        let (u, v, w) = (bx * cy - by * cx, cx * ay - cy * ax, ax * by - ay * bx);
        let is_inside = u.min(v).min(w).simd_ge(0.0) | u.max(v).max(w).simd_le(0.0);
        let area = u + v + w;
        let t = u.mul_add(az, v.mul_add(bz, w * cz)) / (area * ray.z_per_t);
        (
            is_inside & t.simd_gt(ray.t_min),
            Crossings { t, v, w, area, packet: u32x8::splat(simd, index as u32) },
        )
    }
}
