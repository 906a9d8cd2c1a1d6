//! Cameras, and how to place one for a scene that has none.

use glam::{Affine3A, Mat3, Vec3};

#[derive(Debug, Clone, PartialEq)]
pub struct Camera {
    pub name: String,
    /// A rotation and a translation. The camera looks along -Z, with +Y up.
    pub world_from_camera: Affine3A,
    pub projection: Projection,
    /// The width over the height that the file asks for, if it does.
    pub aspect_ratio: Option<f32>,
    /// How far ahead the subject lies: the point to orbit. Positive.
    pub pivot_distance: f32,
}

/// The vertical extent is fixed; the horizontal one follows from the picture's shape.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Projection {
    Perspective { yfov_radians: f32 },
    Orthographic { half_height: f32 },
}

impl Camera {
    /// Upright, at `eye`.
    pub fn looking_at(eye: Vec3, target: Vec3, yfov_radians: f32) -> Self {
        Self::facing(target, (eye - target).normalize(), eye.distance(target), yfov_radians)
    }

    /// A view that just holds `bounds`. For `facing`, see [`Scene::facing`](super::Scene::facing).
    pub(super) fn framing(bounds: Bounds, facing: Vec3, aspect_ratio: f32) -> Self {
        const YFOV_RADIANS: f32 = 0.6;
        const FILL: f32 = 0.92;

        let bounds = bounds.or_unit_cube();
        let backward = side_to_view_from(bounds, facing);
        let slope_y = (YFOV_RADIANS / 2.0).tan() * FILL;
        let camera_from_world = upright(backward).transpose();
        let distance_to_hold = |corner: Vec3| {
            let corner = camera_from_world * (corner - bounds.center());
            corner.z + (corner.x.abs() / aspect_ratio).max(corner.y.abs()) / slope_y
        };
        let distance = bounds.corners().map(distance_to_hold).fold(f32::MIN_POSITIVE, f32::max);
        Self::facing(bounds.center(), backward, distance.min(1e37), YFOV_RADIANS)
    }

    fn facing(target: Vec3, backward: Vec3, distance: f32, yfov_radians: f32) -> Self {
        Self {
            name: "default".to_owned(),
            world_from_camera: Affine3A::from_mat3_translation(
                upright(backward),
                target + backward * distance,
            ),
            projection: Projection::Perspective { yfov_radians },
            aspect_ratio: None,
            pivot_distance: distance,
        }
    }
}

/// A three-quarter view from the front (+Z), unless that would show a flat scene's edge or a room's back.
fn side_to_view_from(bounds: Bounds, facing: Vec3) -> Vec3 {
    let size = bounds.size() / bounds.size().max_element();
    let mut side = match size.to_array().map(|side| side < 0.1) {
        [_, _, true] => Vec3::new(0.15, 0.1, 1.0),
        [_, true, _] => Vec3::new(0.15, 1.0, 0.6),
        [true, _, _] => Vec3::new(1.0, 0.1, 0.15),
        _ => Vec3::new(0.5, 0.4, 1.0),
    }
    .normalize();
    if side.with_y(0.0).dot(facing) < -0.08 {
        side *= Vec3::new(-1.0, 1.0, -1.0);
    }
    let is_edge_on = facing.length() > 0.5 && side.dot(facing.normalize()).abs() < 0.3;
    if is_edge_on { (side + facing.normalize()).normalize() } else { side }
}

fn upright(backward: Vec3) -> Mat3 {
    let right = Vec3::Y.cross(backward).normalize_or(Vec3::X);
    Mat3::from_cols(right, backward.cross(right), backward)
}

/// An axis-aligned box. The default is empty.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Bounds {
    pub min: Vec3,
    pub max: Vec3,
}

impl Default for Bounds {
    fn default() -> Self {
        Self { min: Vec3::INFINITY, max: Vec3::NEG_INFINITY }
    }
}

impl Bounds {
    pub fn is_empty(self) -> bool {
        self.min.x > self.max.x
    }

    pub fn center(self) -> Vec3 {
        self.min * 0.5 + self.max * 0.5
    }

    pub fn size(self) -> Vec3 {
        self.max - self.min
    }

    pub fn corners(self) -> impl Iterator<Item = Vec3> {
        (0..8)
            .map(move |bits| Vec3::select([1, 2, 4].map(|axis| bits & axis != 0).into(), self.max, self.min))
    }

    /// These bounds, or a stand-in if they are empty, a point or too large to measure.
    pub fn or_unit_cube(self) -> Self {
        let has_size = !self.is_empty() && self.size().max_element().is_normal();
        if has_size { self } else { Self { min: Vec3::NEG_ONE, max: Vec3::ONE } }
    }
}

/// Points that are not finite are left out.
impl FromIterator<Vec3> for Bounds {
    fn from_iter<I: IntoIterator<Item = Vec3>>(points: I) -> Self {
        let grow =
            |bounds: Self, point: Vec3| Self { min: bounds.min.min(point), max: bounds.max.max(point) };
        points.into_iter().filter(|point| point.is_finite()).fold(Self::default(), grow)
    }
}
