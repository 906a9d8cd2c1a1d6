//! Builds a tree from the top down, by the surface area heuristic over bins (Wald 2007).
//!
//! A node keeps splitting its largest child until it has eight. The cost of a side counts whole leaves, since
//! a leaf takes as long to test half empty as full.

use std::ops::Range;
use std::sync::Mutex;

use glam::{Affine3A, BVec4A, Vec3A, Vec4};
use rayon::prelude::*;

use super::tree::{Child, MAX_DEPTH, Node, Tree, WIDTH};

const AXES: usize = 4;
const BINS: usize = 16;
const SAMPLES: usize = 512;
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

    /// Orders items as their centres along an axis.
    #[inline]
    fn coordinate(&self, axis: usize) -> f32 {
        self.0[0].as_ref()[axis] + self.0[1].as_ref()[axis]
    }

    /// Its centre and its size. Size is a fourth axis to split along, which parts a room from what is in it.
    #[inline]
    fn position(&self) -> Vec4 {
        let Bounds { min, max } = self.bounds();
        let (min, max) = (min * 0.5, max * 0.5);
        (min + max).extend((max - min).max_element())
    }
}

/// Reorders the items, and returns the range of them that each leaf holds; `None` if there are none.
/// `leaf_size` is a power of two.
pub fn run(items: &mut [Item], leaf_size: usize) -> Option<(Tree, Vec<Range<usize>>)> {
    if items.is_empty() {
        return None;
    }
    let builder = Builder { leaf_size, output: Mutex::default() };
    let all = Group::new(items, 0);
    let bounds = all.bounds;
    builder.subtree(all, 0);
    let Output { mut nodes, leaves } = builder.output.into_inner().expect("no build panicked");
    nodes.shrink_to_fit();
    Some((Tree { nodes, bounds }, leaves))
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
    /// The least and the greatest position of an item.
    span: [Vec4; 2],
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
        // A finished subtree, or the items of a leaf that has no number yet.
        let descend = |group: Group| match group.items.len() {
            count if count <= self.leaf_size => (group.bounds, Err(group.start..group.start + count)),
            _ => (group.bounds, Ok(self.subtree(group, depth + 1))),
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
        let (mut bounds, mut span) = (Bounds::EMPTY, [Vec4::INFINITY, Vec4::NEG_INFINITY]);
        for item in items.iter() {
            bounds = bounds.union(item.bounds());
            span = [span[0].min(item.position()), span[1].max(item.position())];
        }
        Self { items, start, bounds, span }
    }

    /// A few triangles of like size, which are best cut into full leaves.
    fn is_even_patch(&self, leaf_size: usize) -> bool {
        let [smallest, largest] = self.span.map(|position| position.w);
        leaf_size > 1 && self.items.len() <= WIDTH * leaf_size && largest < 2.0 * smallest
    }

    /// Where no item is large, a sample of them chooses the plane as well as all.
    fn sample(&self) -> impl Iterator<Item = &Item> {
        let has_large_item = self.span[1].w >= self.bounds.size().max_element() / 64.0;
        self.items.iter().step_by(if has_large_item { 1 } else { (self.items.len() / SAMPLES) | 1 })
    }

    /// By the heuristic where that is allowed and finds a plane, and otherwise in the middle.
    fn split(self, leaf_size: usize, may_use_heuristic: bool) -> [Self; 2] {
        let (total, mut count) = (self.items.len(), 0);
        let grid = Grid::new(self.span);
        if may_use_heuristic
            && !self.is_even_patch(leaf_size)
            && let Some((axis, plane)) = Bins::of(self.sample(), &grid).best_plane(leaf_size)
        {
            let limit = grid.origin + plane as f32 / grid.bins_per_unit;
            count = partition(self.items, |item| item.position().cmplt(limit).bitmask() >> axis & 1 == 1);
        }
        if count == 0 || count == total {
            let axis = (self.span[1] - self.span[0]).truncate().max_position();
            count = total.div_ceil(leaf_size) / 2 * leaf_size;
            self.items
                .select_nth_unstable_by(count, |a, b| a.coordinate(axis).total_cmp(&b.coordinate(axis)));
        }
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
    origin: Vec4,
    bins_per_unit: Vec4,
}

impl Grid {
    fn new([least, greatest]: [Vec4; 2]) -> Self {
        Self { origin: least, bins_per_unit: BINS as f32 / (greatest - least) }
    }

    /// The item's bin along each axis.
    #[inline]
    fn bins(&self, item: &Item) -> [usize; AXES] {
        // Added to this, a number from 0 to 15 is rounded and ends up in the low bits.
        const SHIFTER: f32 = (1 << 23) as f32;
        let bins = (item.position() - self.origin) * self.bins_per_unit - 0.5;
        let shifted = bins.max(Vec4::ZERO).min(Vec4::splat(BINS as f32 - 1.0)) + SHIFTER;
        shifted.to_array().map(|lane| lane.to_bits() as usize % BINS)
    }
}

struct Bins {
    bounds: [[Bounds; BINS]; AXES],
    counts: [[u32; BINS]; AXES],
}

impl Bins {
    fn of<'a>(items: impl Iterator<Item = &'a Item>, grid: &Grid) -> Self {
        let mut bins = Self { bounds: [[Bounds::EMPTY; BINS]; AXES], counts: [[0; BINS]; AXES] };
        for item in items {
            for (axis, bin) in grid.bins(item).into_iter().enumerate() {
                bins.bounds[axis][bin] = bins.bounds[axis][bin].union(item.bounds());
                bins.counts[axis][bin] += 1;
            }
        }
        bins
    }

    /// An axis and the first bin of the high side; `None` if no plane has items on both sides.
    fn best_plane(&self, leaf_size: usize) -> Option<(usize, usize)> {
        let (mut best, mut least_cost) = (None, f32::INFINITY);
        for axis in 0..AXES {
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
