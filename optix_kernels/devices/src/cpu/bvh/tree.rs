//! A tree of boxes, and the walk of a ray through it, nearest child first.
//!
//! The box test errs only toward a hit (Ize 2013), or rays would leak where triangles meet.

use std::ops::ControlFlow;

use arrayvec::ArrayVec;
use fearless_simd::f32x8;
use fearless_simd::prelude::*;
use glam::Vec3A;

use super::build::Bounds;

pub const WIDTH: usize = 8;
pub const MAX_DEPTH: usize = 40;
/// A bound on the relative error of a distance or a position, after the few roundings of a test.
const SLACK: f32 = 4.0 * f32::EPSILON;

pub type Lanes = [f32; WIDTH];

#[derive(Clone, Copy)]
pub struct Child(u32);

impl Child {
    const LEAF: u32 = 1 << 31;

    pub fn node(index: usize) -> Self {
        Self(index as u32)
    }

    pub fn leaf(index: usize) -> Self {
        Self(index as u32 | Self::LEAF)
    }
}

#[repr(C, align(32))]
pub struct Node {
    /// For each axis, the lower and the upper planes. An unused child has them the wrong way round.
    planes: [[Lanes; 2]; 3],
    children: [Child; WIDTH],
}

impl Node {
    pub fn new(children: impl Iterator<Item = (Bounds, Child)>) -> Self {
        let unused = [[f32::INFINITY; WIDTH], [f32::NEG_INFINITY; WIDTH]];
        let mut node = Self { planes: [unused; 3], children: [Child::leaf(0); WIDTH] };
        for (lane, (bounds, child)) in children.enumerate() {
            // The triangle test rounds in proportion to the size of the triangle.
            let margin = bounds.size().max_element() * SLACK;
            for (axis, [lower, upper]) in node.planes.iter_mut().enumerate() {
                (lower[lane], upper[lane]) = (bounds.min[axis] - margin, bounds.max[axis] + margin);
            }
            node.children[lane] = child;
        }
        node
    }
}

pub struct Tree {
    pub nodes: Vec<Node>,
    pub root: Child,
    pub bounds: Bounds,
}

/// A finite ray, with what every test of it needs.
pub struct Prepared {
    pub origin: Vec3A,
    pub direction: Vec3A,
    /// Of the direction, with zeros replaced by something tiny.
    pub reciprocal: Vec3A,
    pub t_min: f32,
}

impl Prepared {
    #[inline(always)]
    pub fn new(origin: Vec3A, direction: Vec3A, t_min: f32) -> Option<Self> {
        let size = direction.abs();
        let reciprocal = 1.0 / size.max(Vec3A::splat(size.max_element() * 1e-18)).copysign(direction);
        let is_valid = (origin * reciprocal + direction).is_finite() && !t_min.is_nan();
        is_valid.then_some(Self { origin, direction, reciprocal, t_min })
    }
}

/// A ray as the box test wants it: the distance to a plane is `plane * scale + offset`.
struct Slabs<S: Simd> {
    /// For each axis, which of the two planes the ray meets first.
    near_side: [usize; 3],
    scale: [f32x8<S>; 3],
    near_offset: [f32x8<S>; 3],
    far_offset: [f32x8<S>; 3],
    t_min: f32x8<S>,
}

#[inline(always)]
fn splat_axes<S: Simd>(simd: S, vector: Vec3A) -> [f32x8<S>; 3] {
    [f32x8::splat(simd, vector.x), f32x8::splat(simd, vector.y), f32x8::splat(simd, vector.z)]
}

impl<S: Simd> Slabs<S> {
    #[inline(always)]
    fn new(simd: S, ray: &Prepared) -> Self {
        let offset = -ray.origin * ray.reciprocal;
        let (error, signs) = (offset.abs() * SLACK, ray.reciprocal.is_negative_bitmask() as usize);
        Self {
            near_side: [signs & 1, signs >> 1 & 1, signs >> 2 & 1],
            scale: splat_axes(simd, ray.reciprocal),
            near_offset: splat_axes(simd, offset - error),
            far_offset: splat_axes(simd, offset + error),
            t_min: f32x8::splat(simd, ray.t_min),
        }
    }

    #[inline(always)]
    fn axis(&self, simd: S, node: &Node, axis: usize) -> (f32x8<S>, f32x8<S>) {
        let (planes, side) = (&node.planes[axis], self.near_side[axis]);
        let near =
            f32x8::load_array_ref(simd, &planes[side]).mul_add(self.scale[axis], self.near_offset[axis]);
        (
            near,
            f32x8::load_array_ref(simd, &planes[side ^ 1]).mul_add(self.scale[axis], self.far_offset[axis]),
        )
    }

    /// A bit for each child that the ray meets, and the distances at which it does.
    #[inline(always)]
    fn test(&self, simd: S, node: &Node, t_max: f32) -> (u32, Lanes) {
        let (x, y, z) = (self.axis(simd, node, 0), self.axis(simd, node, 1), self.axis(simd, node, 2));
        let near = x.0.max(y.0).max(z.0.max(self.t_min));
        let far = x.1.min(y.1).min(z.1.min(t_max));
        (near.simd_le(far * (1.0 + SLACK)).to_bitmask() as u32, near.to_array())
    }
}

/// Clears the lowest set bit, and returns its position.
#[inline(always)]
pub fn take_lane(mask: &mut u32) -> usize {
    let lane = mask.trailing_zeros() as usize % WIDTH;
    *mask &= *mask - 1;
    lane
}

impl Tree {
    /// Visits the leaves that the ray may meet before `t_max`, which the visitor may lower.
    #[inline(always)]
    pub fn walk<S: Simd>(
        &self,
        simd: S,
        ray: &Prepared,
        t_max: &mut f32,
        mut visit: impl FnMut(usize, &mut f32) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let slabs = Slabs::new(simd, ray);
        let mut pending = ArrayVec::<(f32, Child), { MAX_DEPTH * WIDTH }>::new();
        let mut current = self.root;
        loop {
            if let Some(node) = self.nodes.get(current.0 as usize) {
                let (mut met, distances) = slabs.test(simd, node, *t_max);
                if met != 0 {
                    let lane = take_lane(&mut met);
                    let (mut nearest, first_pushed) = ((distances[lane], node.children[lane]), pending.len());
                    while met != 0 {
                        let lane = take_lane(&mut met);
                        let other = (distances[lane], node.children[lane]);
                        let further;
                        (nearest, further) = std::hint::select_unpredictable(
                            other.0 < nearest.0,
                            (other, nearest),
                            (nearest, other),
                        );
                        pending.push(further);
                        sink_last(&mut pending[first_pushed..]);
                    }
                    current = nearest.1;
                    continue;
                }
            } else {
                visit((current.0 & !Child::LEAF) as usize, t_max)?;
            }
            current = loop {
                match pending.pop() {
                    Some((distance, child)) if distance <= *t_max * (1.0 + SLACK) => break child,
                    Some(_) => {}
                    None => return ControlFlow::Continue(()),
                }
            };
        }
    }
}

/// Keeps the nearest last.
#[inline(always)]
fn sink_last(entries: &mut [(f32, Child)]) {
    for index in (1..entries.len()).rev() {
        let (a, b) = (entries[index - 1], entries[index]);
        (entries[index - 1], entries[index]) = std::hint::select_unpredictable(a.0 < b.0, (b, a), (a, b));
    }
}
