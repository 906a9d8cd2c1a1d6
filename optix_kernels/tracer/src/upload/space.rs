//! The coordinates that the tracer works in.
//!
//! For most scenes they are world space. One that lies far from the origin is moved to it, so that hit points
//! keep their precision. One of an extreme size is scaled by a power of two, so that areas and squared distances
//! fit a float.

use glam::{Affine3A, DAffine3, Vec3};

use super::layout;
use crate::scene::{Bounds, Camera, Projection};

/// A scene whose centre is more than this many of its own sizes from the origin is moved.
const MAX_DISTANCE: f32 = 32.0;
const SAFE_SIZES: std::ops::Range<f32> = 1e-4..1e6;
/// Lights and cameras further out than this are brought in, so that distances to them can be squared.
const MAX_COORDINATE: f32 = 1e15;

/// A point `p` of the world is `(p - origin) * scale` for the tracer.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Space {
    pub origin: Vec3,
    pub scale: f32,
}

impl Space {
    pub(crate) fn around(bounds: Bounds) -> Self {
        let bounds = bounds.or_unit_cube();
        let (center, size) = (bounds.center(), bounds.size().max_element());
        Self {
            origin: if center.abs().max_element() > MAX_DISTANCE * size { center } else { Vec3::ZERO },
            scale: if SAFE_SIZES.contains(&size) {
                1.0
            } else {
                (-size.log2().round()).clamp(-120.0, 120.0).exp2()
            },
        }
    }

    pub fn world_from_tracer(self, point: Vec3) -> Vec3 {
        point / self.scale + self.origin
    }

    /// Three rows that take a point of the tracer's, (x, y, z, 1), to (pixel x · w, pixel y · w, w).
    pub fn pixel_from_tracer(self, camera: &Camera, size: [u32; 2]) -> [[f32; 4]; 3] {
        let layout::Camera { origin, direction, right, down, orthographic, .. } = self.camera(camera, size);
        let [right, down, direction, origin] =
            [right, down, direction, origin].map(|it| Vec3::from(it).as_dvec3());
        let film_from_tracer = DAffine3::from_cols(right, down, direction, origin).inverse();
        let row = |row| glam::DMat4::from(film_from_tracer).row(row).as_vec4().to_array();
        [0, 1, if orthographic == 0 { 2 } else { 3 }].map(row)
    }

    pub(crate) fn point(self, in_world: Vec3) -> Vec3 {
        within_reach((in_world - self.origin) * self.scale)
    }

    pub(crate) fn transform(self, world_from_object: Affine3A) -> DAffine3 {
        let DAffine3 { matrix3, translation } = world_from_object.as_daffine3();
        let scale = f64::from(self.scale);
        DAffine3 { matrix3: matrix3 * scale, translation: (translation - self.origin.as_dvec3()) * scale }
    }

    pub(crate) fn camera(self, camera: &Camera, size: [u32; 2]) -> layout::Camera {
        let [width, height] = size.map(|side| side as f32);
        let (half_height, orthographic) = match camera.projection {
            Projection::Perspective { yfov_radians } => ((yfov_radians / 2.0).tan().abs(), false),
            Projection::Orthographic { half_height } => (half_height * self.scale, true),
        };
        let pixel_size = (2.0 * half_height / height).min(MAX_COORDINATE / width.max(height));
        let [right, up, backward] = Vec3::AXES.map(|axis| camera.world_from_camera.transform_vector3(axis));
        let to_corner = (up * height - right * width) * (pixel_size / 2.0);
        let eye = self.point(camera.world_from_camera.translation.into());
        layout::Camera {
            origin: if orthographic { eye + to_corner } else { eye }.into(),
            direction: if orthographic { -backward } else { to_corner - backward }.into(),
            right: (right * pixel_size).into(),
            down: (-up * pixel_size).into(),
            orthographic: orthographic.into(),
            padding: 0,
        }
    }
}

fn within_reach(point: Vec3) -> Vec3 {
    point.clamp(Vec3::splat(-MAX_COORDINATE), Vec3::splat(MAX_COORDINATE))
}
