//! What nodes put in the scene: instances of meshes, cameras and lights.

use std::collections::HashMap;
use std::f32::consts::{FRAC_PI_2, PI};

use glam::{DAffine3, Vec3};
use hotpixel_tracer::scene::{Accessor, Camera, Light, LightShape, MeshId, Projection};

use super::materials::{BRIGHTEST, Ranges};
use super::primitives::Primitive;
use super::{Loader, hierarchy, lookup, name_or, schema};
use crate::error::malformed;
use crate::{Cause, limits, placement, text};

/// A glTF mesh, a skin, and the bits of the morph weights: nodes that agree in these share their vertices.
type Pose = (usize, Option<usize>, Vec<u32>);

/// One of a mesh's primitives, by its position there.
type Part = (usize, Primitive);

impl Loader<'_> {
    pub(super) fn place_nodes(
        &mut self,
        drawn: &[usize],
        world_from_nodes: &[DAffine3],
    ) -> Result<(), Cause> {
        let document = self.document;
        self.check_instance_count(drawn)?;
        let parts = self.read_meshes(drawn)?;
        let mut posed: HashMap<Pose, Vec<MeshId>> = HashMap::new();
        for &index in drawn {
            let (node, world_from_node) = (&document.nodes[index], world_from_nodes[index]);
            if let Some(mesh) = node.mesh {
                let weights =
                    if node.weights.is_empty() { &document.meshes[mesh].weights } else { &node.weights };
                let skin =
                    node.skin.filter(|_| parts[mesh].iter().any(|(_, part)| !part.influences.is_empty()));
                let pose = (mesh, skin, weights.iter().map(|weight| weight.to_bits()).collect());
                if !posed.contains_key(&pose) {
                    let joints =
                        skin.map(|skin| self.joint_transforms(skin, world_from_nodes)).transpose()?;
                    let ids =
                        self.pose_mesh(&document.meshes[mesh], &parts[mesh], weights, joints.as_deref())?;
                    posed.insert(pose.clone(), ids);
                }
                // Joints take a skinned mesh all the way to the world.
                let world_from_mesh = if skin.is_some() { DAffine3::IDENTITY } else { world_from_node };
                let name = first_name([&node.name, &document.meshes[mesh].name], "node", index);
                self.add_instances(&name, node, &posed[&pose], world_from_mesh)?;
            }
            let camera = node.camera.map(|camera| self.add_camera(node, camera, world_from_node));
            let light = node.extensions.punctual.as_ref().map(|at| self.add_light(at.light, world_from_node));
            for outcome in camera.into_iter().chain(light) {
                self.tolerate(
                    outcome.map_err(|cause| cause.at(format!("node {}", name_or(&node.name, index)))),
                )?;
            }
        }
        Ok(())
    }

    fn check_instance_count(&self, drawn: &[usize]) -> Result<(), Cause> {
        let mut instances = 0;
        for (index, node) in drawn.iter().map(|&index| (index, &self.document.nodes[index])) {
            let Some(mesh) = node.mesh else { continue };
            let mesh = lookup(&self.document.meshes, "mesh", mesh)
                .map_err(|cause| cause.at(format!("node {index}")))?;
            instances += (mesh.primitives.len() * self.copy_count(node)?.unwrap_or(1)) as u64;
            limits::INSTANCES.check(instances)?;
        }
        Ok(())
    }

    /// Under `EXT_mesh_gpu_instancing`, how many copies of its mesh a node draws.
    fn copy_count(&self, node: &schema::Node) -> Result<Option<usize>, Cause> {
        let first = node.extensions.instancing.attributes.values().next();
        first.map(|&accessor| Ok(self.layout(accessor)?.count)).transpose()
    }

    /// Reads every mesh, and returns the parts of those that are drawn. The others are only audited.
    fn read_meshes(&mut self, drawn: &[usize]) -> Result<Vec<Vec<Part>>, Cause> {
        let document = self.document;
        let mut is_drawn = vec![false; document.meshes.len()];
        for mesh in drawn.iter().filter_map(|&node| document.nodes[node].mesh) {
            is_drawn[mesh] = true;
        }
        let mut joint_counts = HashMap::new();
        for (mesh, skin) in
            document.nodes.iter().filter_map(|node| node.mesh.zip(document.skins.get(node.skin?)))
        {
            let count = joint_counts.entry(mesh).or_insert(usize::MAX);
            *count = skin.joints.len().min(*count);
        }

        let mut meshes = Vec::new();
        for (index, mesh) in document.meshes.iter().enumerate() {
            let mut parts = Vec::new();
            for (part, json) in mesh.primitives.iter().enumerate() {
                let primitive = self.primitive(
                    super::part_name(mesh, index, part),
                    json,
                    joint_counts.get(&index).copied(),
                );
                if is_drawn[index] {
                    parts.extend(primitive?.map(|primitive| (part, primitive)));
                } else if let Some(primitive) = self.tolerate(primitive)?.flatten() {
                    self.builder.add_mesh(primitive.mesh)?;
                }
            }
            meshes.push(parts);
        }
        Ok(meshes)
    }

    fn pose_mesh(
        &mut self,
        json: &schema::Mesh,
        parts: &[Part],
        weights: &[f32],
        joints: Option<&[DAffine3]>,
    ) -> Result<Vec<MeshId>, Cause> {
        let mut ids = Vec::new();
        for (part, Primitive { mesh, influences }) in parts {
            let (json, mut mesh) = (&json.primitives[*part], mesh.clone());
            mesh.material = self.material(json.material)?;
            self.morph(&mut mesh, &json.targets, weights)?;
            if let Some(joints) = joints.filter(|_| !influences.is_empty()) {
                self.skin(&mut mesh, influences, joints)?;
            }
            ids.extend(self.builder.add_mesh(mesh)?);
        }
        Ok(ids)
    }

    fn add_instances(
        &mut self,
        name: &str,
        node: &schema::Node,
        meshes: &[MeshId],
        world_from_node: DAffine3,
    ) -> Result<(), Cause> {
        let Some(copy_count) = self.copy_count(node)?.filter(|_| !meshes.is_empty()) else {
            return meshes
                .iter()
                .try_for_each(|&mesh| self.builder.add_instance(name.to_owned(), mesh, world_from_node));
        };
        let mut read = |semantic: &str, components| {
            let index = node.extensions.instancing.attributes.get(semantic);
            let accessor = index.map(|&index| self.vectors(index, &[components])).transpose()?;
            match accessor.as_ref().map(Accessor::count) {
                Some(count) if count != copy_count => Err(malformed!(
                    "node {name}: it has {copy_count} instances, but its {semantic} holds {count}"
                )),
                _ => Ok(accessor),
            }
        };
        let (translations, rotations, scales) =
            (read("TRANSLATION", 3)?, read("ROTATION", 4)?, read("SCALE", 3)?);
        for copy in 0..copy_count {
            let node_from_copy = hierarchy::compose(
                element_or(&translations, copy, [0.0; 3]),
                element_or(&rotations, copy, [0.0, 0.0, 0.0, 1.0]),
                element_or(&scales, copy, [1.0; 3]),
            );
            for &mesh in meshes {
                self.builder.add_instance(
                    format!("{name} #{copy}"),
                    mesh,
                    world_from_node * node_from_copy,
                )?;
            }
        }
        Ok(())
    }

    fn add_camera(
        &mut self,
        node: &schema::Node,
        index: usize,
        world_from_node: DAffine3,
    ) -> Result<(), Cause> {
        let json = lookup(&self.document.cameras, "camera", index)?;
        let (projection, aspect_ratio) = match (&json.perspective, &json.orthographic) {
            (Some(lens), _) if lens.yfov > 0.0 && lens.yfov < PI => {
                (Projection::Perspective { yfov_radians: lens.yfov }, lens.aspect_ratio)
            }
            (None, Some(lens)) if lens.ymag.is_normal() => (
                Projection::Orthographic { half_height: lens.ymag.abs() },
                Some((lens.xmag / lens.ymag).abs()),
            ),
            _ => {
                return Err(malformed!(
                    "its camera was dropped: the field of view is missing or out of range"
                ));
            }
        };

        let camera = Camera {
            name: first_name([&json.name, &node.name], "camera", index),
            world_from_camera: placement::orientation(world_from_node)
                .ok_or_else(|| malformed!("its camera was dropped: the transform is zero or not finite"))?,
            projection,
            aspect_ratio: aspect_ratio.filter(|ratio| ratio.is_normal() && *ratio > 0.0),
            pivot_distance: 1.0,
        };
        self.builder.placements.cameras.push((camera, world_from_node.translation));
        Ok(())
    }

    fn add_light(&mut self, index: usize, world_from_node: DAffine3) -> Result<(), Cause> {
        let json = lookup(&self.document.extensions.punctual.lights, "light", index)?;
        if !world_from_node.as_affine3a().is_finite() {
            return Err(malformed!("its light was dropped: the transform is not finite"));
        }
        let mut ranges = Ranges::default();
        let (position, direction) =
            (Vec3::ZERO, -world_from_node.matrix3.z_axis.as_vec3().normalize_or(Vec3::Z));
        let shape = match json.kind.as_str() {
            "point" => LightShape::Point { position },
            "directional" => LightShape::Directional { direction },
            "spot" => {
                let outer = ranges.clamp("outerConeAngle", json.spot.outer_cone_angle, 0.0, FRAC_PI_2);
                let inner = ranges.clamp("innerConeAngle", json.spot.inner_cone_angle, 0.0, outer);
                LightShape::Spot { position, direction, cos_inner: inner.cos(), cos_outer: outer.cos() }
            }
            other => return Err(malformed!("its light was dropped: \"{other}\" is not a type of light")),
        };
        let light = Light {
            name: name_or(&json.name, index),
            shape,
            intensity: Vec3::from(json.color.map(|c| ranges.unit("color", c)))
                * ranges.clamp("intensity", json.intensity, 0.0, BRIGHTEST),
            range: json.range.filter(|range| range.is_normal() && *range > 0.0 && json.kind != "directional"),
        };
        if let Some(flaw) = ranges.first_flaw {
            self.builder.problem(format!("light {}: {flaw}", light.name));
        }
        self.builder.placements.lights.push((light, world_from_node.translation));
        Ok(())
    }
}

fn first_name(names: [&str; 2], kind: &str, index: usize) -> String {
    names.into_iter().find(|name| !name.is_empty()).map_or_else(|| format!("{kind} {index}"), text::name)
}

fn element_or<const N: usize>(accessor: &Option<Accessor>, index: usize, default: [f64; N]) -> [f64; N] {
    let element = accessor.as_ref().and_then(|accessor| accessor.get::<[f32; N]>(index));
    element.map_or(default, |element| element.map(f64::from))
}
