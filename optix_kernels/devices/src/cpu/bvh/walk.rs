//! Two ways for a ray to go through a tree: nearest child first, or in any order, which takes less time a node.
//!
//! A node's unvisited children wait together, as one vector or one mask. Pushing them one by one takes more
//! branches, and mispredicted branches are what a walk spends its time on.

use std::hint::select_unpredictable;
use std::mem::MaybeUninit;

use fearless_simd::i32x8;
use fearless_simd::prelude::*;

use super::Ray;
use super::tree::{Filled, MAX_DEPTH, Node, Slabs, WIDTH};

/// What waits at each node on the way down. It is apart from a walk so that the walk's own fields can stay in
/// registers.
pub type Room<T> = [MaybeUninit<T>; MAX_DEPTH];

#[inline(always)]
pub fn room<T>() -> Room<T> {
    [const { MaybeUninit::uninit() }; MAX_DEPTH]
}

struct Stack<'s, T> {
    room: &'s mut Room<T>,
    depth: usize,
}

impl<T: Copy> Stack<'_, T> {
    #[inline(always)]
    fn push_if(&mut self, is_needed: bool, entry: T) {
        self.room[self.depth].write(entry);
        self.depth += usize::from(is_needed);
    }

    #[inline(always)]
    fn pop(&mut self) -> Option<T> {
        self.depth = self.depth.checked_sub(1)?;
        // SAFETY: `depth` only rises past an entry that has just been written.
        Some(unsafe { self.room[self.depth].assume_init() })
    }
}

/// Greater than the bits of any distance.
const NO_KEY: i32 = i32::MAX;
const LANE_BITS: i32 = WIDTH as i32 - 1;

/// The children of a node that the ray meets and that are still to be visited. Each has a *key*: its distance as
/// an integer, with the lane in the lowest bits, so that one minimum finds the nearest and says which.
#[derive(Clone, Copy)]
pub struct Queue<'a, S: Simd> {
    keys: i32x8<S>,
    /// The least key. It is found early, so that a walk that comes back to the node need not wait for it.
    nearest: i32,
    node: &'a Node,
}

impl<'a, S: Simd> Queue<'a, S> {
    #[inline(always)]
    fn of(simd: S, slabs: &Slabs<S>, node: &'a Node) -> Self {
        let (near, far) = slabs.spans(simd, node);
        let keys =
            near.bitcast::<i32x8<S>>() & !LANE_BITS | i32x8::load_array(simd, [0, 1, 2, 3, 4, 5, 6, 7]);
        let keys = near.simd_le(far).select(keys, i32x8::splat(simd, NO_KEY));
        Self { keys, nearest: keys.reduce_min(), node }
    }

    /// Removes the nearest, and returns its lane.
    #[inline(always)]
    fn take(&mut self, simd: S) -> usize {
        self.keys = self.keys.simd_eq(self.nearest).select(i32x8::splat(simd, NO_KEY), self.keys);
        (std::mem::replace(&mut self.nearest, self.keys.reduce_min()) & LANE_BITS) as usize
    }
}

pub struct NearestFirst<'a, 's, S: Simd, Leaf> {
    tree: Filled<'a, Leaf>,
    slabs: Slabs<S>,
    queue: Queue<'a, S>,
    stack: Stack<'s, Queue<'a, S>>,
}

impl<'a, 's, S: Simd, Leaf> NearestFirst<'a, 's, S, Leaf> {
    #[inline(always)]
    pub fn new(simd: S, tree: Filled<'a, Leaf>, ray: &Ray, room: &'s mut Room<Queue<'a, S>>) -> Self {
        let slabs = Slabs::new(simd, ray);
        Self { queue: Queue::of(simd, &slabs, tree.root()), tree, slabs, stack: Stack { room, depth: 0 } }
    }

    /// The next leaf that the ray may meet before `t_max`, which is positive.
    #[inline(always)]
    pub fn next_leaf(&mut self, simd: S, t_max: f32) -> Option<usize> {
        let limit = (t_max.to_bits().cast_signed() | LANE_BITS) + 1;
        loop {
            if self.queue.nearest >= limit {
                self.queue = self.stack.pop()?;
                continue;
            }
            let (lane, children) = (self.queue.take(simd), &self.queue.node.children);
            let has_more = self.queue.nearest < limit;
            let next_lane = select_unpredictable(has_more, (self.queue.nearest & LANE_BITS) as usize, lane);
            self.tree.expect(children[next_lane]);
            let Some(inner) = self.tree.node(children[lane]) else { return Some(children[lane].index()) };
            self.stack.push_if(has_more, self.queue);
            self.queue = Queue::of(simd, &self.slabs, inner);
        }
    }
}

/// A node, and a bit for each of its children that the ray meets and that is still to be visited.
pub type Pending<'a> = (&'a Node, u64);

pub struct AnyOrder<'a, 's, S: Simd, Leaf> {
    tree: Filled<'a, Leaf>,
    slabs: Slabs<S>,
    t_max: f32,
    pending: Pending<'a>,
    stack: Stack<'s, Pending<'a>>,
}

impl<'a, 's, S: Simd, Leaf> AnyOrder<'a, 's, S, Leaf> {
    #[inline(always)]
    pub fn new(simd: S, tree: Filled<'a, Leaf>, ray: &Ray, room: &'s mut Room<Pending<'a>>) -> Self {
        let (slabs, root, stack) = (Slabs::new(simd, ray), tree.root(), Stack { room, depth: 0 });
        let mut walk = Self { tree, slabs, t_max: ray.t_max, pending: (root, 0), stack };
        walk.enter(simd, root);
        walk
    }

    #[inline(always)]
    fn enter(&mut self, simd: S, node: &'a Node) {
        let (near, far) = self.slabs.spans(simd, node);
        self.pending = (node, near.simd_le(far.min(self.t_max)).to_bitmask());
    }

    #[inline(always)]
    pub fn next_leaf(&mut self, simd: S) -> Option<usize> {
        loop {
            if self.pending.1 == 0 {
                self.pending = self.stack.pop()?;
            }
            let (node, lanes) = self.pending;
            let first_of = |lanes: u64| node.children[lanes.trailing_zeros() as usize % WIDTH];
            let (child, others) = (first_of(lanes), lanes & (lanes - 1));
            self.pending.1 = others;
            self.tree.expect(first_of(select_unpredictable(others == 0, lanes, others)));
            let Some(inner) = self.tree.node(child) else { return Some(child.index()) };
            self.stack.push_if(others != 0, self.pending);
            self.enter(simd, inner);
        }
    }
}
