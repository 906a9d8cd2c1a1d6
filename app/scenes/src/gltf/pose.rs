//! Morph targets and skins, baked into new vertices at the file's default weights and joint transforms.

use glam::{DAffine3, DMat4, DVec3, Mat4, Vec3};
use hotpixel_tracer::scene::{AccessorId, Mesh};

use super::accessors::{aligned_like, packed};
use super::{Loader, lookup, schema};
use crate::Cause;
use crate::audit::floats_of;
use crate::placement::cofactors;

impl Loader<'_> {
    pub(super) fn morph(
        &mut self,
        mesh: &mut Mesh,
        targets: &[schema::Attributes],
        weights: &[f32],
    ) -> Result<(), Cause> {
        let [uv0, uv1] = &mut mesh.uvs;
        let attributes = [
            ("POSITION", Some(&mut mesh.positions)),
            ("NORMAL", mesh.normals.as_mut()),
            ("TANGENT", mesh.tangents.as_mut()),
            ("TEXCOORD_0", uv0.as_mut()),
            ("TEXCOORD_1", uv1.as_mut()),
            ("COLOR_0", mesh.colors.as_mut()),
        ];
        for (semantic, id) in attributes {
            let mut displacements = Vec::new();
            for (target, &weight) in targets.iter().zip(weights).filter(|&(_, &weight)| weight != 0.0) {
                if let Some(&index) = target.get(semantic) {
                    let displacement = self.vectors(index, &[3, 2, 4])?;
                    self.spend(displacement.bytes.len())?;
                    displacements.push((displacement.count(), displacement, weight));
                }
            }
            let Some(id) = id.filter(|_| !displacements.is_empty()) else { continue };
            *id = self.rewrite(*id, |vertex, values| {
                for (_, displacement, weight) in displacements.iter().filter(|(count, ..)| vertex < *count) {
                    for (value, step) in values.iter_mut().zip(floats_of(displacement, vertex)) {
                        *value += weight * step;
                    }
                }
            })?;
        }
        Ok(())
    }

    /// For each joint of a skin, the transform from the mesh's space to the world.
    pub(super) fn joint_transforms(
        &mut self,
        skin: usize,
        world_from_nodes: &[DAffine3],
    ) -> Result<Vec<DAffine3>, Cause> {
        let skin = lookup(&self.document.skins, "skin", skin)?;
        self.spend(size_of::<DAffine3>() * skin.joints.len())?;
        let inverse_binds = skin.inverse_bind_matrices.map(|index| self.vectors(index, &[16])).transpose()?;
        let transform = |(joint, &node): (usize, &usize)| {
            let inverse_bind = inverse_binds.as_ref().and_then(|matrices| matrices.get::<Mat4>(joint));
            let joint_from_mesh = inverse_bind.map_or(DMat4::IDENTITY, |matrix| matrix.as_dmat4());
            Ok(*lookup(world_from_nodes, "node", node)? * DAffine3::from_mat4(joint_from_mesh))
        };
        skin.joints.iter().enumerate().map(transform).collect()
    }

    /// Moves the mesh into world space. Joints that are out of range have no influence.
    pub(super) fn skin(
        &mut self,
        mesh: &mut Mesh,
        influences: &[[AccessorId; 2]],
        joints: &[DAffine3],
    ) -> Result<(), Cause> {
        let sets: Vec<_> =
            influences.iter().map(|set| set.map(|id| self.builder.scene[id].clone())).collect();
        let world_from_vertex = |vertex| {
            let mut blend = DAffine3::ZERO;
            for set in &sets {
                let [indices, weights] =
                    set.each_ref().map(|quads| quads.get::<[f32; 4]>(vertex).unwrap_or_default());
                for (index, weight) in indices.into_iter().zip(weights.map(f64::from)) {
                    if let Some(joint) = joints.get(index as usize).filter(|_| weight != 0.0) {
                        blend.matrix3 += joint.matrix3 * weight;
                        blend.translation += joint.translation * weight;
                    }
                }
            }
            blend
        };
        let mut carry = |id, apply: fn(DAffine3, DVec3) -> DVec3| {
            self.rewrite(id, |vertex, values| {
                apply(world_from_vertex(vertex), Vec3::from_slice(values).as_dvec3())
                    .as_vec3()
                    .write_to_slice(values);
            })
        };
        mesh.positions = carry(mesh.positions, |blend, position| blend.transform_point3(position))?;
        if let Some(normals) = &mut mesh.normals {
            *normals = carry(*normals, |blend, normal| {
                (cofactors(blend.matrix3) * normal * blend.matrix3.determinant().signum())
                    .normalize_or(normal)
            })?;
        }
        if let Some(tangents) = &mut mesh.tangents {
            *tangents =
                carry(*tangents, |blend, tangent| blend.transform_vector3(tangent).normalize_or(tangent))?;
        }
        Ok(())
    }

    /// A copy of an attribute in which `change` has been given each vertex's number and components.
    fn rewrite(&mut self, id: AccessorId, change: impl Fn(usize, &mut [f32])) -> Result<AccessorId, Cause> {
        let original = self.builder.scene[id].clone();
        let components = original.components as usize;
        self.spend(4 * components * original.count())?;
        let mut values: Vec<f32> =
            (0..original.count()).flat_map(|vertex| floats_of(&original, vertex)).collect();
        for (vertex, element) in values.chunks_exact_mut(components).enumerate() {
            change(vertex, element);
        }
        let posed = packed(format!("{} as posed", original.label), values, components);
        Ok(self.builder.add_floats(aligned_like(posed, &original)))
    }
}
