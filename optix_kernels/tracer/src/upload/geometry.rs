//! Builds the acceleration structure, from repaired copies of the triangles.
//!
//! Small objects are merged in world space, into one opaque mesh and one with cut-outs. Rays then cross one
//! tree where they would cross many that overlap, and ten thousand meshes cost one build. The other objects
//! stay instances. The table of [`Owner`]s leads from either back to an object and its own triangle number.

use std::borrow::Cow;
use std::collections::BTreeMap;

use glam::{DAffine3, Mat4};
use hotpixel_devices::{Device, Instance, Traversable, TriangleMesh};

use super::layout::{Owner, Params};
use super::{Space, Store};
use crate::Result;
use crate::scene::{Alpha, Mesh, Scene};

/// A mesh is merged if all its instances together have at most this many triangles.
const MAX_MERGED_MESH_TRIANGLES: u64 = 1 << 18;
/// Merging stops at this many second and later copies of triangles.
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

/// For each mesh, whether its instances are merged.
pub fn choose_merged(scene: &Scene, space: Space) -> Vec<bool> {
    let mut uses = vec![0u64; scene.meshes.len()];
    scene.instances.iter().for_each(|instance| uses[instance.mesh.0 as usize] += 1);
    // An instance would take rays back to where the scene lies, and round them there.
    let is_moved = space.origin != glam::Vec3::ZERO || space.scale != 1.0;
    let mut spare_copies = MAX_COPIED_TRIANGLES;
    let merges = |(mesh, uses): (&Mesh, u64)| {
        let triangles = u64::from(mesh.triangle_count);
        let copies = uses.saturating_sub(1) * triangles;
        let merges = copies <= spare_copies && (is_moved || uses * triangles <= MAX_MERGED_MESH_TRIANGLES);
        spare_copies -= if merges { copies } else { 0 };
        merges
    };
    scene.meshes.iter().zip(uses).map(merges).collect()
}

pub fn build(
    device: &dyn Device,
    scene: &Scene,
    space: Space,
    is_merged: &[bool],
    store: &mut Store,
    params: &mut Params,
) -> Result<Box<dyn Traversable>> {
    // Each of these pairs is for the cut-out and the opaque mesh.
    let mut merged: [(Repaired, Vec<Owner>); 2] = Default::default();
    let mut separate = BTreeMap::new();
    let mut placed = Vec::new();
    for (object, instance) in (0..).zip(&scene.instances) {
        let (mesh, rows) = (&scene[instance.mesh], rows(space.transform(instance.world_from_object)));
        let opaque = scene[mesh.material].alpha == Alpha::Opaque;
        if is_merged[instance.mesh.0 as usize] {
            let (whole, owners) = &mut merged[usize::from(opaque)];
            let owner = Owner { object, first_primitive: owners.len() as u32 };
            owners.extend(std::iter::repeat_n(owner, mesh.triangle_count as usize));
            whole.append(&Repaired::new(scene, mesh), &rows);
        } else {
            let next = separate.len() as u32;
            let (index, ..) =
                separate.entry(instance.mesh).or_insert_with(|| (next, Repaired::new(scene, mesh), opaque));
            placed
                .push((object, Instance { mesh: *index, world_from_object: rows, visibility_mask: u8::MAX }));
        }
    }

    let mut separate: Vec<_> = separate.into_values().collect();
    separate.sort_by_key(|&(index, ..)| index);
    let mut meshes: Vec<_> = separate.iter().map(|(_, mesh, opaque)| mesh.for_device(*opaque)).collect();
    let (mut instances, mut owners) = (Vec::new(), Vec::new());
    for ((whole, its_owners), opaque) in
        merged.iter().zip([false, true]).filter(|((_, owners), _)| !owners.is_empty())
    {
        let world_from_object = rows(DAffine3::IDENTITY);
        instances.push(Instance { mesh: meshes.len() as u32, world_from_object, visibility_mask: u8::MAX });
        meshes.push(whole.for_device(opaque));
        params.second_merged_owner = owners.len() as u32;
        owners.extend_from_slice(its_owners);
    }
    (params.merged_instances, params.first_instance_owner) = (instances.len() as u32, owners.len() as u32);
    owners.extend(placed.iter().map(|&(object, _)| Owner { object, first_primitive: 0 }));
    instances.extend(placed.iter().map(|&(_, instance)| instance));

    let traversable = device.build(&meshes, &instances)?;
    params.traversable = traversable.handle();
    params.owners = store.add("table of triangle owners", &owners)?;
    Ok(traversable)
}
