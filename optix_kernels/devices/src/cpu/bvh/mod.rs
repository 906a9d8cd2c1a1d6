//! The acceleration structure: eight-wide bounding volume hierarchies over packets of eight triangles.
//!
//! An instance that shares its mesh with no other is moved to world space, into one tree with all such
//! instances: there a ray needs no transform, and overlapping objects cost nothing extra. The other
//! instances are the leaves of a second tree, each with its mesh's own tree below it.

mod build;
mod search;
mod tree;
mod triangles;
mod walk;

use fearless_simd::Level;
use glam::{Affine3A, Vec3A};
use rayon::prelude::*;

use self::build::{Bounds, Item};
use self::search::Search;
use self::tree::Tree;
use self::triangles::{Placed, Triangles};
use crate::{Instance, TriangleMesh};

/// Instances that share meshes are moved to world space too, if together they draw no more triangles than this.
const MAX_COPIED_TRIANGLES: usize = 1 << 18;
/// Further from the origin than this many times its own size, a mesh would lose its shape in world space.
const MAX_RELATIVE_DISTANCE: f32 = 1024.0;

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Ray {
    pub origin: [f32; 3],
    pub t_min: f32,
    pub direction: [f32; 3],
    pub t_max: f32,
    pub visibility_mask: u32,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Hit {
    /// The weights of the second and third vertex.
    pub barycentrics: [f32; 2],
    pub primitive: u32,
    pub instance: u32,
    /// An `OptixHitKind`. The front is where the vertices run anticlockwise, in object space.
    pub kind: u32,
}

impl Hit {
    const FRONT_FACE: u32 = 0xfe;
    pub const BACK_FACE: u32 = 0xff;
}

/// An intersection that is nearer than any accepted so far.
pub struct Candidate {
    pub t: f32,
    pub hit: Hit,
    pub is_opaque: bool,
}

#[derive(PartialEq)]
pub enum Verdict {
    Accept,
    Ignore,
    /// Accept it, and look no further.
    Terminate,
}

pub type Judge<'a> = &'a mut dyn FnMut(Candidate) -> Verdict;

pub struct Scene {
    simd: Level,
    traits: Vec<Traits>,
    is_opaque: bool,
    /// The bits that the mask of every visible instance has.
    common_mask: u8,
    world: Option<Triangles>,
    /// Its leaves number `placements`.
    instances: Option<Tree>,
    placements: Vec<Placement>,
    meshes: Vec<Option<Triangles>>,
}

/// Of one instance.
#[derive(Clone, Copy)]
struct Traits {
    visibility_mask: u8,
    is_opaque: bool,
    is_mirrored: bool,
}

struct Placement {
    object_from_world: Affine3A,
    instance: u32,
    mesh: u32,
}

impl Scene {
    pub fn build(meshes: &[TriangleMesh], instances: &[Instance]) -> Self {
        let (in_world, shared) = sort_instances(meshes, instances);
        let mut is_shared = vec![false; meshes.len()];
        shared.iter().for_each(|placed| is_shared[instances[placed.instance as usize].mesh as usize] = true);
        let own_tree = |(&mesh, is_shared): (_, bool)| {
            is_shared
                .then(|| Triangles::build(&[Placed { mesh, instance: 0, transform: Affine3A::IDENTITY }]))?
        };
        let trees: Vec<_> = meshes.par_iter().zip(is_shared).map(own_tree).collect();

        let mesh_of = |placed: &Placed| instances[placed.instance as usize].mesh;
        let bounded = shared.iter().zip(0..).filter_map(|(placed, index)| {
            Item::new(
                trees[mesh_of(placed) as usize].as_ref()?.bounds().transformed(&placed.transform),
                [index, 0],
            )
        });
        let mut items: Vec<_> = bounded.collect();
        let (tree, leaves) = build::run(&mut items, 1).unzip();
        let placements = leaves.into_iter().flatten().map(|leaf| {
            let placed = &shared[items[leaf.start].id()[0] as usize];
            Placement {
                object_from_world: invert(&placed.transform),
                instance: placed.instance,
                mesh: mesh_of(placed),
            }
        });
        let traits = instances.iter().map(|instance| Traits {
            visibility_mask: instance.visibility_mask,
            is_opaque: meshes[instance.mesh as usize].opaque,
            is_mirrored: world_from_object(instance).matrix3.as_dmat3().determinant() < 0.0,
        });
        Self {
            simd: Level::new(),
            traits: traits.collect(),
            is_opaque: meshes.iter().all(|mesh| mesh.opaque),
            common_mask: instances
                .iter()
                .map(|instance| instance.visibility_mask)
                .filter(|&mask| mask != 0)
                .fold(u8::MAX, |a, b| a & b),
            world: Triangles::build(&in_world),
            instances: tree,
            placements: placements.collect(),
            meshes: trees,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.world.is_none() && self.instances.is_none()
    }

    /// Whether no mesh asks for the any-hit program.
    pub fn is_opaque(&self) -> bool {
        self.is_opaque
    }

    /// Finds the nearest accepted hit, and shortens the ray to it. Without a judge, all are accepted. A ray
    /// that is not finite hits nothing.
    #[inline(always)]
    pub fn intersect(&self, ray: &mut Ray, hit: &mut Hit, first_will_do: bool, judge: Option<Judge>) -> bool {
        let t_max = ray.t_max;
        Search { scene: self, ray, hit, first_will_do, judge }.run();
        ray.t_max < t_max
    }
}

/// Those to move to world space, and the others. Invisible ones are dropped, and so are those whose
/// transform has no inverse, which a GPU cannot hit either.
fn sort_instances<'a>(
    meshes: &[TriangleMesh<'a>],
    instances: &[Instance],
) -> (Vec<Placed<'a>>, Vec<Placed<'a>>) {
    let visible = instances.iter().zip(0..).filter(|(instance, _)| instance.visibility_mask != 0);
    let mut uses = vec![0usize; meshes.len()];
    visible.clone().for_each(|(instance, _)| uses[instance.mesh as usize] += 1);
    let drawn_from_shared = meshes
        .iter()
        .zip(&uses)
        .filter(|(_, uses)| **uses > 1)
        .map(|(mesh, uses)| mesh.triangles.len() * uses);
    let may_copy = drawn_from_shared.sum::<usize>() <= MAX_COPIED_TRIANGLES;
    let bounds: Vec<_> = meshes
        .par_iter()
        .map(|mesh| Bounds::of(mesh.positions.iter().map(|&at| Vec3A::from(at)).filter(|at| at.is_finite())))
        .collect();
    let placed = visible.map(|(instance, index)| Placed {
        mesh: meshes[instance.mesh as usize],
        instance: index,
        transform: world_from_object(instance),
    });
    placed.filter(|placed| placed.transform.is_finite() && invert(&placed.transform).is_finite()).partition(
        |placed| {
            let mesh = instances[placed.instance as usize].mesh as usize;
            let size = bounds[mesh]
                .transformed(&Affine3A::from_mat3(placed.transform.matrix3.into()))
                .size()
                .max_element();
            (may_copy || uses[mesh] == 1)
                && placed.transform.translation.abs().max_element() <= MAX_RELATIVE_DISTANCE * size
        },
    )
}

fn world_from_object(instance: &Instance) -> Affine3A {
    let rows = instance.world_from_object;
    Affine3A::from_cols_array(&std::array::from_fn(|index| rows[index % 3 * 4 + index / 3]))
}

/// In doubles, so that the determinant of a tiny or huge scale stays in range.
fn invert(transform: &Affine3A) -> Affine3A {
    transform.as_daffine3().inverse().as_affine3a()
}
