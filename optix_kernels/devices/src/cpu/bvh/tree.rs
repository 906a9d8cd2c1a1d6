//! A tree of boxes, and the test of a ray against the eight boxes of a node.
//!
//! The test errs only toward a hit (Ize 2013), or rays would leak where triangles meet.

use std::hint::select_unpredictable;

use fearless_simd::f32x8;
use fearless_simd::prelude::*;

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
    pub fn index(self) -> usize {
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
    pub children: [Child; WIDTH],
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

/// A tree with what its leaves number.
pub struct Filled<'a, Leaf> {
    pub nodes: &'a [Node],
    pub leaves: &'a [Leaf],
}

impl<'a, Leaf> Filled<'a, Leaf> {
    #[inline(always)]
    pub fn root(&self) -> &'a Node {
        self.nodes.last().expect("a tree has a root")
    }

    /// `None` for a leaf.
    #[inline(always)]
    pub fn node(&self, child: Child) -> Option<&'a Node> {
        self.nodes.get(child.0 as usize)
    }

    /// Starts loading the child that comes next, while the one before it is searched.
    #[inline(always)]
    pub fn expect(&self, child: Child) {
        if self.nodes.len() > CACHED_NODES {
            let node = self.nodes.as_ptr().wrapping_add(child.index()).cast::<u8>();
            let leaf = self.leaves.as_ptr().wrapping_add(child.index()).cast();
            let start = select_unpredictable(child.0 & Child::LEAF == 0, node, leaf);
            (0..size_of::<Node>() + 64).step_by(64).for_each(|offset| prefetch(start.wrapping_add(offset)));
        }
    }
}

/// A ray as the box test wants it.
pub struct Slabs<S: Simd> {
    /// For each axis, which of the two planes the ray meets first.
    near_side: [usize; 3],
    origin: [f32x8<S>; 3],
    near_scale: [f32x8<S>; 3],
    far_scale: [f32x8<S>; 3],
    t_min: f32x8<S>,
}

impl<S: Simd> Slabs<S> {
    #[inline(always)]
    pub fn new(simd: S, ray: &Ray) -> Self {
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

    /// For each child, the distances at which the ray enters and leaves its box. It misses where they are the
    /// wrong way round.
    #[inline(always)]
    pub fn spans(&self, simd: S, node: &Node) -> (f32x8<S>, f32x8<S>) {
        let (x, y, z) = (self.axis(simd, node, 0), self.axis(simd, node, 1), self.axis(simd, node, 2));
        (x.0.max(y.0).max(z.0.max(self.t_min)), x.1.min(y.1).min(z.1))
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
