//! Where instances, cameras and lights go.
//!
//! Transforms stay in double precision until the whole scene has been seen. A scene that lies far from the
//! origin for its size, such as a surveyed site, is then moved there, vertices and all: single precision would
//! otherwise spend its digits on the distance, and rays would hit the surface that they start from.

use std::collections::HashMap;

use glam::{Affine3A, DAffine3, DMat3, DVec3, Mat3, Vec3};
use hotpixel_tracer::scene::{
    Accessor, AccessorId, Bounds, Camera, Instance, Light, LightShape, Mesh, MeshId, Scene,
};
use rayon::prelude::*;

/// How many times its own size a scene may lie from the origin before it is moved.
const FAR_IN_SIZES: f64 = 64.0;

/// How many instances are looked at, at most, to find what a camera is to orbit.
const PIVOT_SAMPLES: usize = 1000;

#[derive(Default)]
pub struct Placements {
    instances: Vec<(String, MeshId, DAffine3)>,
    /// Each with its position, which replaces its own.
    pub cameras: Vec<(Camera, DVec3)>,
    pub lights: Vec<(Light, DVec3)>,
}

impl Placements {
    pub fn instance_count(&self) -> usize {
        self.instances.len()
    }

    /// Fails with a problem's message if the transform is of no use.
    pub fn add_instance(&mut self, name: String, mesh: MeshId, transform: DAffine3) -> Result<(), String> {
        if !transform.as_affine3a().is_finite() {
            return Err(format!("object {name} was dropped: its transform is not finite"));
        }
        let transform = DAffine3 { matrix3: with_thickness(transform.matrix3), ..transform };
        let single = transform.as_affine3a();
        if !single.matrix3.determinant().is_normal() || !single.inverse().is_finite() {
            return Err(format!("object {name} was dropped: its scale is zero, or too extreme to invert"));
        }
        self.instances.push((name, mesh, transform));
        Ok(())
    }

    /// Fills the scene's instances, cameras, lights and bounds. Returns a problem for each mesh that loses triangles.
    pub fn place_in(mut self, scene: &mut Scene) -> Vec<String> {
        let mut shapes: Vec<Shape> = scene.meshes.par_iter().map(|mesh| Shape::of(scene, mesh)).collect();
        let origin = far_center(self.corners(&shapes)).unwrap_or_default();
        if origin != DVec3::ZERO {
            let shifts = center_positions(scene);
            shapes = scene.meshes.par_iter().map(|mesh| Shape::of(scene, mesh)).collect();
            for (_, mesh, transform) in &mut self.instances {
                transform.translation = transform.transform_point3(shifts[&scene[*mesh].positions]) - origin;
            }
            scene.notices.push(format!("the scene is far from the origin, so it was moved by {}", -origin));
        }
        scene.bounds = self.corners(&shapes).map(|corner| corner.as_vec3()).collect();
        scene.facing = self.facing(&shapes);

        let instance = |(name, mesh, transform): (String, MeshId, DAffine3)| Instance {
            name,
            mesh,
            world_from_object: transform.as_affine3a(),
        };
        scene.instances = self.instances.into_iter().map(instance).collect();
        for (mut light, at) in self.lights {
            if let LightShape::Point { position } | LightShape::Spot { position, .. } = &mut light.shape {
                *position = (at - origin).as_vec3();
            }
            scene.lights.push(light);
        }
        let center_of = |instance: &Instance| {
            instance.world_from_object.transform_point3(shapes[instance.mesh.0 as usize].bounds.center())
        };
        let centers: Vec<Vec3> = scene
            .instances
            .iter()
            .step_by(scene.instances.len() / PIVOT_SAMPLES + 1)
            .map(center_of)
            .collect();
        for (mut camera, at) in self.cameras {
            camera.world_from_camera.translation = (at - origin).as_vec3().into();
            camera.pivot_distance = pivot_distance(camera.world_from_camera, &centers, scene.bounds);
            scene.cameras.push(camera);
        }
        let losers = scene.meshes.iter().zip(shapes).filter(|(_, shape)| shape.dropped_triangles > 0);
        let problem = |(Mesh { name, triangle_count, .. }, Shape { dropped_triangles, .. }): (
            &Mesh,
            Shape,
        )| {
            format!(
                "mesh {name}: {dropped_triangles} of {triangle_count} triangles were dropped: a corner is not finite"
            )
        };
        losers.map(problem).collect()
    }

    fn corners(&self, shapes: &[Shape]) -> impl Iterator<Item = DVec3> {
        self.instances.iter().flat_map(|(_, mesh, transform)| {
            let corners = shapes[mesh.0 as usize].bounds.corners();
            corners.map(|corner| transform.transform_point3(corner.as_dvec3()))
        })
    }

    fn facing(&self, shapes: &[Shape]) -> Vec3 {
        let (mut area_vector, mut area) = (DVec3::ZERO, 0.0);
        for (_, mesh, transform) in &self.instances {
            let (shape, determinant) = (&shapes[mesh.0 as usize], transform.matrix3.determinant());
            let in_world = cofactors(transform.matrix3) * shape.area_vector * determinant.signum();
            area_vector += in_world;
            // Exact for a uniform scale, and near enough for the rest.
            area += (shape.area * determinant.abs().powf(2.0 / 3.0)).max(in_world.length());
        }
        if area > 0.0 { (area_vector / area).as_vec3() } else { Vec3::ZERO }
    }
}

/// A summary of a mesh's finite triangles, in object space.
#[derive(Default)]
struct Shape {
    bounds: Bounds,
    area: f64,
    area_vector: DVec3,
    dropped_triangles: u32,
}

impl Shape {
    fn of(scene: &Scene, mesh: &Mesh) -> Self {
        let positions = &scene[mesh.positions];
        let mut shape = Self::default();
        for triangle in scene.clamped_triangles(mesh).iter() {
            let [a, b, c] = triangle.map(|index| positions.get(index as usize).unwrap_or(Vec3::NAN));
            let area_vector = (b.as_dvec3() - a.as_dvec3()).cross(c.as_dvec3() - a.as_dvec3()) / 2.0;
            if area_vector.is_finite() {
                shape.bounds.min = shape.bounds.min.min(a).min(b).min(c);
                shape.bounds.max = shape.bounds.max.max(a).max(b).max(c);
                shape.area += area_vector.length();
                shape.area_vector += area_vector;
            } else {
                shape.dropped_triangles += 1;
            }
        }
        shape
    }
}

/// The centre of the finite points' bounds, if it is far from the origin.
pub fn far_center(points: impl Iterator<Item = DVec3>) -> Option<DVec3> {
    let grow = |(min, max): (DVec3, DVec3), point| (min.min(point), max.max(point));
    let finite = points.filter(|point| point.as_vec3().is_finite());
    let (min, max) = finite.fold((DVec3::INFINITY, DVec3::NEG_INFINITY), grow);
    let (center, size) = (min.midpoint(max), (max - min).max_element());
    (size > 0.0 && center.abs().max_element() > FAR_IN_SIZES * size).then_some(center)
}

/// Centres each array of positions that is far from its own origin, keeping its layout. Returns the old centres.
fn center_positions(scene: &mut Scene) -> HashMap<AccessorId, DVec3> {
    let mut centers = HashMap::new();
    for index in 0..scene.meshes.len() {
        let id = scene.meshes[index].positions;
        centers.entry(id).or_insert_with(|| {
            let Accessor { bytes, stride_bytes, .. } = &scene[id];
            let points = scene[id].elements::<Vec3>();
            let Some(center) = far_center(points.iter().map(|point| point.as_dvec3())) else {
                return DVec3::ZERO;
            };
            let mut moved = bytes.to_vec();
            for (index, &point) in points.iter().enumerate() {
                moved[index * *stride_bytes as usize..][..size_of::<Vec3>()]
                    .copy_from_slice(bytemuck::bytes_of(&(point - center.as_vec3())));
            }
            scene.accessors[id.0 as usize].bytes = moved.into();
            center.as_vec3().as_dvec3()
        });
    }
    centers
}

/// The inverse transpose times the determinant: it carries normals, and exists for every matrix.
pub fn cofactors(matrix: DMat3) -> DMat3 {
    let DMat3 { x_axis, y_axis, z_axis } = matrix;
    DMat3::from_cols(y_axis.cross(z_axis), z_axis.cross(x_axis), x_axis.cross(y_axis))
}

/// Gives a matrix that flattens an object a sliver of thickness: rays must be taken back into object space.
/// The cofactors of such a matrix map the lost direction, and no other, to the plane's normal.
fn with_thickness(matrix: DMat3) -> DMat3 {
    let largest = |matrix: DMat3| matrix.to_cols_array().into_iter().map(f64::abs).fold(0.0, f64::max);
    let (size, area) = (largest(matrix), largest(cofactors(matrix)));
    let is_flat = area > 1e-9 * size * size && matrix.determinant().abs() < 1e-12 * size * area;
    if is_flat { matrix + cofactors(matrix) * (1e-5 / size) } else { matrix }
}

/// The upright part of a transform, with no scale or shear; `None` if it has no direction of view.
pub fn orientation(transform: DAffine3) -> Option<Affine3A> {
    let backward = transform.matrix3.z_axis.try_normalize()?;
    let right = transform.matrix3.y_axis.cross(backward).try_normalize()?;
    let rotation = Mat3::from_cols(right.as_vec3(), backward.cross(right).as_vec3(), backward.as_vec3());
    transform.translation.as_vec3().is_finite().then(|| Affine3A::from_mat3(rotation))
}

/// The median depth of the objects ahead. The middle of the bounds would be led astray by a backdrop or a far light.
fn pivot_distance(world_from_camera: Affine3A, centers: &[Vec3], bounds: Bounds) -> f32 {
    let (camera_from_world, size) = (world_from_camera.inverse(), bounds.or_unit_cube().size().max_element());
    let depths = centers.iter().map(|&center| -camera_from_world.transform_point3(center).z);
    let mut depths: Vec<f32> = depths.filter(|&depth| depth.is_finite() && depth > 1e-4 * size).collect();
    depths.sort_by(f32::total_cmp);
    depths.get(depths.len() / 2).copied().unwrap_or(size / 4.0)
}
