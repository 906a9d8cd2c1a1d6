//! Uploads the meshes' accessors as they are, faults included, and makes the record of each object.

use std::collections::HashMap;

use glam::DAffine3;

use super::geometry::rows;
use super::layout::{Attribute, NONE, Object};
use super::{Plan, Store};
use crate::Result;
use crate::scene::{AccessorId, Mesh, Scene};

/// The rounding error of taking a ray into an instance's space, for each unit of its translation.
const INSTANCE_ERROR: f64 = 1.0 / (1 << 21) as f64;

pub fn upload(scene: &Scene, plan: &Plan, store: &mut Store) -> Result<Vec<Object>> {
    let mut accessors = Accessors { scene, store, uploaded: HashMap::new() };
    let objects = scene.instances.iter().map(|instance| {
        let transform = plan.space.transform(instance.world_from_object);
        let normal_matrix = transform.matrix3.inverse().transpose();
        let largest = normal_matrix.to_cols_array().into_iter().map(f64::abs).fold(0.0, f64::max);
        let error = if plan.is_merged[instance.mesh.0 as usize] { 0.0 } else { INSTANCE_ERROR };
        Ok(Object {
            world_from_object: rows(transform),
            normal_from_object: rows(DAffine3::from_mat3(normal_matrix * largest.recip())),
            handedness: transform.matrix3.determinant().signum() as f32,
            position_error: (error * transform.translation.abs().max_element()) as f32,
            ..accessors.of_mesh(&scene[instance.mesh])?
        })
    });
    objects.collect()
}

struct Accessors<'a> {
    scene: &'a Scene,
    store: &'a mut Store,
    uploaded: HashMap<AccessorId, Attribute>,
}

impl Accessors<'_> {
    fn of_mesh(&mut self, mesh: &Mesh) -> Result<Object> {
        Ok(Object {
            positions: self.get(Some(mesh.positions))?,
            normals: self.get(mesh.normals)?,
            uvs: [self.get(mesh.uvs[0])?, self.get(mesh.uvs[1])?],
            tangents: self.get(mesh.tangents)?,
            colors: self.get(mesh.colors)?,
            indices: self.indices(mesh.indices)?,
            material: mesh.material.0,
            first_density: NONE,
            ..Object::default()
        })
    }

    /// The kernel reads indices three at a time, so those with gaps between them are packed.
    fn indices(&mut self, id: Option<AccessorId>) -> Result<u64> {
        match id.map(|id| &self.scene[id]).filter(|accessor| accessor.stride_bytes != 4) {
            Some(strided) => self.store.add(&strided.label, &strided.elements::<u32>()),
            None => Ok(self.get(id)?.address),
        }
    }

    fn get(&mut self, id: Option<AccessorId>) -> Result<Attribute> {
        let Some(id) = id else { return Ok(Attribute::default()) };
        if let Some(&known) = self.uploaded.get(&id) {
            return Ok(known);
        }
        let accessor = &self.scene[id];
        let (stride_bytes, components) = (accessor.stride_bytes, accessor.components);
        let address = self.store.add_bytes(
            &accessor.label,
            &accessor.bytes,
            accessor.offset_bytes,
            Some(stride_bytes),
        )?;
        Ok(*self.uploaded.entry(id).or_insert(Attribute { address, stride_bytes, components }))
    }
}
