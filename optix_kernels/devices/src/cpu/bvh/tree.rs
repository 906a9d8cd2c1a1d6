//! A tree of boxes, and the walk of a ray through it, nearest child first.
//!
//! The box test errs only toward a hit (Ize 2013), or rays would leak where triangles meet.

use std::hint::select_unpredictable;
use std::mem::MaybeUninit;

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, i32x8};

use super::Ray;
use super::build::Bounds;

pub const WIDTH: usize = 8;
pub const MAX_DEPTH: usize = 40;
/// A bound on the relative error of a distance or a position, after the few roundings of a test.
const SLACK: f32 = 4.0 * f32::EPSILON;

/// A tree of more nodes than this, with its leaves, is too large for the caches nearest a core.
const CACHED_NODES: usize = 1024;

pub type Lanes = [f32; WIDTH];

#[derive(Clone, Copy)]
pub struct Child(u32);

impl Child {
    const LEAF: u32 = 1 << 31;

    pub fn node(index: usize) -> Self {
        Self(index as u32)
    }

    #[inline(always)]
    fn index(self) -> usize {
        (self.0 & !Self::LEAF) as usize
    }

    pub fn leaf(index: usize) -> Self {
        Self(index as u32 | Self::LEAF)
    }
}

#[repr(C, align(64))]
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
    /// The root is the last.
    pub nodes: Vec<Node>,
    pub bounds: Bounds,
}

/// A ray as the box test wants it.
struct Slabs<S: Simd> {
    /// For each axis, which of the two planes the ray meets first.
    near_side: [usize; 3],
    origin: [f32x8<S>; 3],
    near_scale: [f32x8<S>; 3],
    far_scale: [f32x8<S>; 3],
    t_min: f32x8<S>,
}

impl<S: Simd> Slabs<S> {
    #[inline(always)]
    fn new(simd: S, ray: &Ray) -> Self {
        let zero = f32x8::splat(simd, 0.0);
        let t_min = f32x8::splat(simd, ray.t_min).max(zero);
        let mut slabs =
            Self { near_side: [0; 3], origin: [zero; 3], near_scale: [zero; 3], far_scale: [zero; 3], t_min };
        for axis in 0..3 {
            // An infinite scale would make a NaN of a plane that the ray lies in.
            let scale = (f32x8::splat(simd, 1.0) / ray.direction[axis]).max(f32::MIN).min(f32::MAX);
            slabs.near_side[axis] = usize::from(ray.direction[axis].is_sign_negative());
            slabs.origin[axis] = f32x8::splat(simd, ray.origin[axis]);
            (slabs.near_scale[axis], slabs.far_scale[axis]) = (scale * (1.0 - SLACK), scale);
        }
        slabs
    }

    #[inline(always)]
    fn axis(&self, simd: S, node: &Node, axis: usize) -> (f32x8<S>, f32x8<S>) {
        let (planes, side) = (&node.planes[axis], self.near_side[axis]);
        let near = f32x8::load_array_ref(simd, &planes[side]) - self.origin[axis];
        let far = f32x8::load_array_ref(simd, &planes[side ^ 1]) - self.origin[axis];
        (near * self.near_scale[axis], far * self.far_scale[axis])
    }

    /// The [`keys`] of the children that the ray meets.
    #[inline(always)]
    fn test(&self, simd: S, node: &Node) -> i32x8<S> {
        let (x, y, z) = (self.axis(simd, node, 0), self.axis(simd, node, 1), self.axis(simd, node, 2));
        let (near, far) = (x.0.max(y.0).max(z.0.max(self.t_min)), x.1.min(y.1).min(z.1));
        near.simd_le(far).select(keys(simd, near), i32x8::splat(simd, NO_KEY))
    }
}

/// Greater than the bits of any distance.
const NO_KEY: i32 = i32::MAX;
const LANE_BITS: i32 = WIDTH as i32 - 1;

/// Distances as integers, with the lane in the lowest bits: one minimum finds the nearest and says which.
#[inline(always)]
fn keys<S: Simd>(simd: S, distances: f32x8<S>) -> i32x8<S> {
    distances.bitcast::<i32x8<S>>() & !LANE_BITS | i32x8::load_array(simd, [0, 1, 2, 3, 4, 5, 6, 7])
}

/// The unvisited children of each node on the way down. It is apart from the [`Walk`] so that the walk's own
/// fields can stay in registers.
pub struct Stack<'a, S: Simd>([MaybeUninit<(i32x8<S>, &'a Node)>; MAX_DEPTH]);

impl<S: Simd> Stack<'_, S> {
    #[inline(always)]
    pub fn new() -> Self {
        Self([const { MaybeUninit::uninit() }; MAX_DEPTH])
    }
}

/// A node's children wait as one vector of keys. Pushing them one by one, sorted, takes more branches, and
/// mispredicted branches are what a walk spends its time on.
pub struct Walk<'a, 's, S: Simd, Leaf> {
    nodes: &'a [Node],
    leaves: &'a [Leaf],
    slabs: Slabs<S>,
    node: &'a Node,
    keys: i32x8<S>,
    stack: &'s mut Stack<'a, S>,
    depth: usize,
}

impl<'a, 's, S: Simd, Leaf> Walk<'a, 's, S, Leaf> {
    #[inline(always)]
    pub fn new(simd: S, tree: &'a Tree, leaves: &'a [Leaf], ray: &Ray, stack: &'s mut Stack<'a, S>) -> Self {
        let (slabs, node) = (Slabs::new(simd, ray), tree.nodes.last().expect("a tree has a root"));
        Self { nodes: &tree.nodes, leaves, keys: slabs.test(simd, node), slabs, node, stack, depth: 0 }
    }

    /// For a tree of one node: the leaves that the ray meets, in no particular order.
    #[inline(always)]
    pub fn leaves_of_root(&self) -> impl Iterator<Item = usize> {
        let mut lanes = self.keys.simd_lt(NO_KEY).to_bitmask();
        std::iter::from_fn(move || {
            let child = self.node.children.get(lanes.trailing_zeros() as usize)?;
            lanes &= lanes - 1;
            Some(child.index())
        })
    }

    /// The next leaf that the ray may meet before `t_max`, which is positive.
    #[inline(always)]
    pub fn next_leaf(&mut self, simd: S, t_max: f32) -> Option<usize> {
        let limit = (t_max.to_bits().cast_signed() | LANE_BITS) + 1;
        loop {
            let nearest = self.keys.reduce_min();
            if nearest >= limit {
                self.depth = self.depth.checked_sub(1)?;
                // SAFETY: `depth` only rises past an entry that has just been written.
                (self.keys, self.node) = unsafe { self.stack.0[self.depth].assume_init() };
                continue;
            }
            self.keys = self.keys.simd_eq(nearest).select(i32x8::splat(simd, NO_KEY), self.keys);
            let child = self.node.children[(nearest & LANE_BITS) as usize];
            if self.nodes.len() > CACHED_NODES {
                self.prefetch_runner_up();
            }
            let Some(inner) = self.nodes.get(child.0 as usize) else {
                return Some(child.index());
            };
            self.stack.0[self.depth].write((self.keys, self.node));
            self.depth += usize::from(self.keys.simd_lt(limit).any_true());
            (self.keys, self.node) = (self.slabs.test(simd, inner), inner);
        }
    }

    /// The child that comes next is often needed, and can be on its way while the nearest is searched.
    #[inline(always)]
    fn prefetch_runner_up(&self) {
        let key = self.keys.reduce_min();
        let child = self.node.children[(key & LANE_BITS) as usize];
        let (node, leaf) = (
            self.nodes.as_ptr().wrapping_add(child.index()),
            self.leaves.as_ptr().wrapping_add(child.index()),
        );
        let start = select_unpredictable(child.0 & Child::LEAF == 0, node.cast::<u8>(), leaf.cast());
        let start = select_unpredictable(key == NO_KEY, std::ptr::from_ref(self.node).cast(), start);
        for offset in (0..size_of::<Node>() + 64).step_by(64) {
            prefetch(start.wrapping_add(offset));
        }
    }
}

#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch of any address is harmless, and every x86-64 processor has the instruction.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
