//! Builds a tree from the top down, by the surface area heuristic over bins (Wald 2007).
//!
//! A node keeps splitting its largest child until it has eight. The cost of a side counts whole leaves, since
//! a leaf takes as long to test half empty as full.

use std::ops::Range;
use std::sync::Mutex;

use glam::{Affine3A, BVec4A, Vec3A, Vec4};
use rayon::prelude::*;

use super::tree::{Child, MAX_DEPTH, Node, Tree, WIDTH};

const BINS: usize = 16;
/// Fewer items than this are not worth sharing among threads.
const PARALLEL_ITEMS: usize = 1 << 12;
/// From here on items are split in the middle, which gets through 2³² of them in the levels that are left.
const HEURISTIC_DEPTH: usize = MAX_DEPTH - 16;

#[derive(Clone, Copy)]
pub struct Bounds {
    pub min: Vec3A,
    pub max: Vec3A,
}

impl Bounds {
    pub const EMPTY: Self = Self { min: Vec3A::INFINITY, max: Vec3A::NEG_INFINITY };

    #[inline]
    pub fn of(points: impl IntoIterator<Item = Vec3A>) -> Self {
        points.into_iter().fold(Self::EMPTY, |bounds, point| bounds.with(point))
    }

    #[inline]
    fn with(self, point: Vec3A) -> Self {
        self.union(Self { min: point, max: point })
    }

    #[inline]
    fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    #[inline]
    pub fn size(self) -> Vec3A {
        self.max - self.min
    }

    #[inline]
    fn half_area(self) -> f32 {
        let size = self.size();
        size.dot(glam::Vec3Swizzles::yzx(size))
    }

    /// With a margin for the rounding of a ray that goes the other way.
    pub fn transformed(self, transform: &Affine3A) -> Self {
        let corner =
            |index: u8| Vec3A::select([1, 2, 4].map(|bit| index & bit != 0).into(), self.max, self.min);
        let exact = Self::of((0..8).map(|index| transform.transform_point3a(corner(index))));
        let margin = exact.min.abs().max(exact.max.abs()) * (4.0 * f32::EPSILON);
        Self { min: exact.min - margin, max: exact.max + margin }
    }
}

/// Bounds, with the caller's two numbers in the spare lanes.
#[derive(Clone, Copy)]
pub struct Item([Vec4; 2]);

impl Item {
    /// Stands in for one that is to be removed.
    pub const UNUSABLE: Self = Self([Vec4::NAN; 2]);

    /// `None` unless the bounds are finite.
    #[inline]
    pub fn new(bounds: Bounds, id: [u32; 2]) -> Option<Self> {
        let item = Self([bounds.min.extend(f32::from_bits(id[0])), bounds.max.extend(f32::from_bits(id[1]))]);
        (bounds.min.is_finite() && bounds.max.is_finite()).then_some(item)
    }

    #[inline]
    pub fn id(&self) -> [u32; 2] {
        self.0.map(|corner| corner.w.to_bits())
    }

    /// The spare lanes are cleared: as floats they are subnormal, and slow.
    #[inline]
    fn bounds(&self) -> Bounds {
        let corner = |index: usize| {
            Vec3A::from_vec4(Vec4::select(BVec4A::new(true, true, true, false), self.0[index], Vec4::ZERO))
        };
        Bounds { min: corner(0), max: corner(1) }
    }

    #[inline]
    fn centre(&self) -> Vec3A {
        let Bounds { min, max } = self.bounds();
        min * 0.5 + max * 0.5
    }
}

/// Reorders the items, and returns the range of them that each leaf holds. `None` if there are none.
pub fn run(items: &mut [Item], leaf_size: usize) -> Option<(Tree, Vec<Range<usize>>)> {
    if items.is_empty() {
        return None;
    }
    let builder = Builder { leaf_size, output: Mutex::default() };
    let all = Group::new(items, 0);
    let (bounds, root) = (all.bounds, builder.subtree(all, 0));
    let Output { mut nodes, leaves } = builder.output.into_inner().expect("no build panicked");
    nodes.shrink_to_fit();
    Some((Tree { nodes, root, bounds }, leaves))
}

struct Builder {
    leaf_size: usize,
    output: Mutex<Output>,
}

#[derive(Default)]
struct Output {
    nodes: Vec<Node>,
    leaves: Vec<Range<usize>>,
}

struct Group<'a> {
    items: &'a mut [Item],
    /// Where the items begin, among all.
    start: usize,
    bounds: Bounds,
    centres: Bounds,
}

impl Builder {
    fn subtree(&self, group: Group, depth: usize) -> Child {
        let is_large = group.items.len() >= PARALLEL_ITEMS;
        let mut groups = Vec::with_capacity(WIDTH);
        groups.push(group);
        while groups.len() < WIDTH {
            let weight = |group: &Group| {
                if depth < HEURISTIC_DEPTH { group.bounds.half_area() } else { group.items.len() as f32 }
            };
            let splittable =
                groups.iter().enumerate().filter(|(_, group)| group.items.len() > self.leaf_size);
            let Some((largest, _)) = splittable.max_by(|a, b| weight(a.1).total_cmp(&weight(b.1))) else {
                break;
            };
            let halves = groups.swap_remove(largest).split(self.leaf_size, depth < HEURISTIC_DEPTH);
            groups.extend(halves);
        }
        let descend = |group: Group| {
            let (bounds, range) = (group.bounds, group.start..group.start + group.items.len());
            (
                bounds,
                if range.len() > self.leaf_size { Ok(self.subtree(group, depth + 1)) } else { Err(range) },
            )
        };
        let children: Vec<_> = if is_large {
            groups.into_par_iter().map(descend).collect()
        } else {
            groups.into_iter().map(descend).collect()
        };
        let Output { nodes, leaves } = &mut *self.output.lock().expect("no build panicked");
        let mut add_leaf = |range| {
            leaves.push(range);
            Child::leaf(leaves.len() - 1)
        };
        nodes.push(Node::new(
            children.into_iter().map(|(bounds, child)| (bounds, child.unwrap_or_else(&mut add_leaf))),
        ));
        Child::node(nodes.len() - 1)
    }
}

impl<'a> Group<'a> {
    fn new(items: &'a mut [Item], start: usize) -> Self {
        let add = |(bounds, centres): (Bounds, Bounds), item: &Item| {
            (bounds.union(item.bounds()), centres.with(item.centre()))
        };
        let (bounds, centres) = items.iter().fold((Bounds::EMPTY, Bounds::EMPTY), add);
        Self { items, start, bounds, centres }
    }

    fn split(self, leaf_size: usize, by_heuristic: bool) -> [Self; 2] {
        let grid = Grid::new(self.centres);
        let count = match by_heuristic.then(|| Bins::of(self.items, &grid).best_plane(leaf_size)).flatten() {
            Some((axis, plane)) => partition(self.items, |item| grid.bins(item)[axis] < plane),
            None => {
                let (axis, middle) = (self.centres.size().max_position(), self.items.len() / 2);
                self.items
                    .select_nth_unstable_by(middle, |a, b| a.centre()[axis].total_cmp(&b.centre()[axis]));
                middle
            }
        };
        let (low, high) = self.items.split_at_mut(count);
        [Self::new(low, self.start), Self::new(high, self.start + count)]
    }
}

/// Moves the items that pass to the front, and counts them. It has no branch to mispredict.
fn partition(items: &mut [Item], is_low: impl Fn(&Item) -> bool) -> usize {
    let mut count = 0;
    for index in 0..items.len() {
        let passes = is_low(&items[index]);
        items.swap(index, count);
        count += usize::from(passes);
    }
    count
}

struct Grid {
    origin: Vec3A,
    bins_per_unit: Vec3A,
}

impl Grid {
    fn new(centres: Bounds) -> Self {
        Self { origin: centres.min, bins_per_unit: BINS as f32 / centres.size() }
    }

    /// The item's bin along each axis.
    #[inline]
    fn bins(&self, item: &Item) -> [usize; 3] {
        // Added to this, a number from 0 to 15 is rounded and ends up in the low bits.
        const SHIFTER: f32 = (1 << 23) as f32;
        let position = ((item.centre() - self.origin) * self.bins_per_unit - 0.5)
            .max(Vec3A::ZERO)
            .min(Vec3A::splat(BINS as f32 - 1.0));
        let shifted = position + SHIFTER;
        [
            shifted.x.to_bits() as usize % BINS,
            shifted.y.to_bits() as usize % BINS,
            shifted.z.to_bits() as usize % BINS,
        ]
    }
}

struct Bins {
    bounds: [[Bounds; BINS]; 3],
    counts: [[u32; BINS]; 3],
}

impl Bins {
    fn of(items: &[Item], grid: &Grid) -> Self {
        if items.len() > 16 * PARALLEL_ITEMS {
            let (low, high) = items.split_at(items.len() / 2);
            let (mut all, more) = rayon::join(|| Self::of(low, grid), || Self::of(high, grid));
            for (axis, bin) in (0..3).flat_map(|axis| (0..BINS).map(move |bin| (axis, bin))) {
                all.add(axis, bin, more.bounds[axis][bin], more.counts[axis][bin]);
            }
            return all;
        }
        let mut bins = Self { bounds: [[Bounds::EMPTY; BINS]; 3], counts: [[0; BINS]; 3] };
        for item in items {
            let ([x, y, z], bounds) = (grid.bins(item), item.bounds());
            bins.add(0, x, bounds, 1);
            bins.add(1, y, bounds, 1);
            bins.add(2, z, bounds, 1);
        }
        bins
    }

    #[inline]
    fn add(&mut self, axis: usize, bin: usize, bounds: Bounds, count: u32) {
        self.bounds[axis][bin] = self.bounds[axis][bin].union(bounds);
        self.counts[axis][bin] += count;
    }

    /// An axis and the first bin of the high side; `None` if no plane has items on both sides.
    fn best_plane(&self, leaf_size: usize) -> Option<(usize, usize)> {
        let (mut best, mut least_cost) = (None, f32::INFINITY);
        for axis in 0..3 {
            // An empty side costs NaN, which is never the least.
            let sweep = |(bounds, count): &mut (Bounds, u32), bin: usize| {
                (*bounds, *count) = (bounds.union(self.bounds[axis][bin]), *count + self.counts[axis][bin]);
                bounds.half_area() * ((*count + leaf_size as u32 - 1) >> leaf_size.trailing_zeros()) as f32
            };
            let (mut low, mut high, mut high_costs) = ((Bounds::EMPTY, 0), (Bounds::EMPTY, 0), [0.0; BINS]);
            (1..BINS).rev().for_each(|plane| high_costs[plane] = sweep(&mut high, plane));
            for (plane, high_cost) in high_costs.into_iter().enumerate().skip(1) {
                let cost = sweep(&mut low, plane - 1) + high_cost;
                if cost < least_cost {
                    (best, least_cost) = (Some((axis, plane)), cost);
                }
            }
        }
        best
    }
}
