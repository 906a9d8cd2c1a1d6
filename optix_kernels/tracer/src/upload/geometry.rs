//! Builds the acceleration structure, from repaired copies of the triangles.
//!
//! Objects are merged in world space, into one opaque mesh and one with cut-outs. Rays then cross one
//! tree where they would cross many that overlap, and ten thousand meshes cost one build. Often repeated ones
//! stay instances. The table of [`Owner`]s leads from either back to an object and its own triangle number.

use std::borrow::Cow;
use std::collections::HashMap;

use glam::{DAffine3, Mat4, Vec3};
use hotpixel_devices::{Backend, Device, Instance, Traversable, TriangleMesh};

use super::layout::{Owner, Params};
use super::{Space, Store};
use crate::Result;
use crate::scene::{Alpha, Mesh, MeshId, Scene};

/// Of all the instances of a mesh together.
const LARGE_MESH_TRIANGLES: u64 = 1 << 18;
/// Merging stops at this many triangles, or at this many second and later copies of triangles.
const MAX_MERGED_TRIANGLES: u64 = 1 << 25;
const MAX_COPIED_TRIANGLES: u64 = 1 << 18;

/// A mesh with every index in range. Non-finite vertices are left to the device, which never hits them.
#[derive(Default)]
pub struct Repaired<'a> {
    pub positions: Cow<'a, [[f32; 3]]>,
    pub triangles: Cow<'a, [[u32; 3]]>,
}

impl<'a> Repaired<'a> {
    pub fn new(scene: &'a Scene, mesh: &Mesh) -> Self {
        let (accessor, triangles) = (&scene[mesh.positions], scene.clamped_triangles(mesh));
        if accessor.count() <= 3 * triangles.len() {
            return Self { positions: accessor.elements(), triangles };
        }
        // Many meshes may share one long vertex array, and must not each copy all of it.
        let corners = triangles.as_flattened().iter();
        Self {
            positions: corners.map(|&index| accessor.get(index as usize).unwrap_or_default()).collect(),
            triangles: (0..mesh.triangle_count).map(|i| [3 * i, 3 * i + 1, 3 * i + 2]).collect(),
        }
    }

    fn append(&mut self, other: &Self, rows: &[f32; 12]) {
        let first = self.positions.len() as u32;
        self.positions
            .to_mut()
            .extend(other.positions.iter().map(|&position| transform_point(rows, position)));
        self.triangles
            .to_mut()
            .extend(other.triangles.iter().map(|triangle| triangle.map(|index| first + index)));
    }

    fn for_device(&self, opaque: bool) -> TriangleMesh<'_> {
        TriangleMesh { positions: &self.positions, triangles: &self.triangles, opaque }
    }
}

/// The top three rows of the matrix.
pub fn rows(transform: DAffine3) -> [f32; 12] {
    let all = Mat4::from(transform.as_affine3a()).transpose().to_cols_array();
    std::array::from_fn(|index| all[index])
}

/// Rounds exactly as `Transform::point` in `surface.cuh` does.
pub fn transform_point(rows: &[f32; 12], [x, y, z]: [f32; 3]) -> [f32; 3] {
    [0, 4, 8]
        .map(|row| rows[row].mul_add(x, rows[row + 1].mul_add(y, rows[row + 2].mul_add(z, rows[row + 3]))))
}

/// Which objects are merged. It is quick to make, so that compiling need not wait for the upload.
pub struct Plan {
    pub space: Space,
    /// For each mesh, whether its instances are merged.
    pub is_merged: Vec<bool>,
    /// Whether all are merged into the same mesh, which then needs no instance.
    pub is_flat: bool,
}

impl Plan {
    pub fn new(scene: &Scene, backend: Backend) -> Self {
        let space = Space::around(scene.bounds);
        let mut uses = vec![0u64; scene.meshes.len()];
        scene.instances.iter().for_each(|instance| uses[instance.mesh.0 as usize] += 1);
        // An instance would take rays back to where a moved scene lies, and round them there. The CPU device
        // flattens large meshes itself, with no copy.
        let merges_large = space.origin != Vec3::ZERO || space.scale != 1.0 || backend == Backend::Optix;
        let (mut spare, mut spare_copies) = (MAX_MERGED_TRIANGLES, MAX_COPIED_TRIANGLES);
        let merges = |(mesh, uses): (&Mesh, u64)| {
            let triangles = u64::from(mesh.triangle_count);
            let (drawn, copies) = (uses * triangles, uses.saturating_sub(1) * triangles);
            let merges =
                drawn <= spare && copies <= spare_copies && (merges_large || drawn <= LARGE_MESH_TRIANGLES);
            if merges {
                (spare, spare_copies) = (spare - drawn, spare_copies - copies);
            }
            merges
        };
        let is_merged: Vec<bool> = scene.meshes.iter().zip(uses).map(merges).collect();
        let mut homes =
            scene.instances.iter().map(|it| is_merged[it.mesh.0 as usize].then(|| is_opaque(scene, it.mesh)));
        let is_flat = homes.next().flatten().is_some_and(|first| homes.all(|home| home == Some(first)));
        Self { space, is_merged, is_flat }
    }
}

fn is_opaque(scene: &Scene, mesh: MeshId) -> bool {
    scene[scene[mesh].material].alpha == Alpha::Opaque
}

pub fn build(
    device: &dyn Device,
    scene: &Scene,
    plan: &Plan,
    store: &mut Store,
    params: &mut Params,
) -> Result<Box<dyn Traversable>> {
    // The meshes start with the merged ones: that with cut-outs, then the opaque one.
    let mut meshes = vec![(Repaired::default(), false), (Repaired::default(), true)];
    let mut merged_owners: [Vec<Owner>; 2] = Default::default();
    let (mut position_of_mesh, mut instances, mut instance_owners) = (HashMap::new(), Vec::new(), Vec::new());
    for (object, instance) in (0..).zip(&scene.instances) {
        let (mesh, opaque) = (&scene[instance.mesh], is_opaque(scene, instance.mesh));
        let rows = rows(plan.space.transform(instance.world_from_object));
        if plan.is_merged[instance.mesh.0 as usize] {
            let owners = &mut merged_owners[usize::from(opaque)];
            let owner = Owner { object, first_primitive: owners.len() as u32 };
            owners.extend(std::iter::repeat_n(owner, mesh.triangle_count as usize));
            meshes[usize::from(opaque)].0.append(&Repaired::new(scene, mesh), &rows);
        } else {
            let position = *position_of_mesh.entry(instance.mesh).or_insert_with(|| {
                meshes.push((Repaired::new(scene, mesh), opaque));
                meshes.len() - 1
            });
            instances.push(Instance {
                mesh: position as u32,
                world_from_object: rows,
                visibility_mask: u8::MAX,
            });
            instance_owners.push(Owner { object, first_primitive: 0 });
        }
    }

    let merged = (0..2).filter(|&mesh| !merged_owners[mesh as usize].is_empty());
    let in_world =
        |mesh| Instance { mesh, world_from_object: rows(DAffine3::IDENTITY), visibility_mask: u8::MAX };
    instances.splice(..0, merged.map(in_world));
    let [cut_out, opaque] = merged_owners;
    params.merged_instances = (instances.len() - instance_owners.len()) as u32;
    params.second_merged_owner = cut_out.len() as u32;
    params.first_instance_owner = (cut_out.len() + opaque.len()) as u32;
    params.owners = store.add("table of triangle owners", &[cut_out, opaque, instance_owners].concat())?;

    let meshes: Vec<_> = meshes.iter().map(|(mesh, opaque)| mesh.for_device(*opaque)).collect();
    let traversable = match plan.is_flat {
        true => device.build_flat(meshes[instances[0].mesh as usize])?,
        false => device.build(&meshes, &instances)?,
    };
    params.traversable = traversable.handle();
    Ok(traversable)
}
