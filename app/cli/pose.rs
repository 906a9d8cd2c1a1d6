//! Moving a camera. A moved camera is always its scene's camera plus an eye and a target, so that
//! `--eye` and `--target` give again exactly what a drag in the window gave.

use anyhow::{Result, ensure};
use glam::{Affine3A, Mat3, Quat, Vec3};
use hotpixel_tracer::scene::{Camera, Projection};
use hotpixel_viewer::CameraMove;

use crate::options::Framing;

/// Short of straight up or down, where "upright" means nothing.
const MAX_PITCH_RADIANS: f32 = 1.55;

fn eye_and_target(camera: &Camera) -> (Vec3, Vec3) {
    let ahead = Vec3::NEG_Z * camera.pivot_distance;
    (camera.world_from_camera.translation.into(), camera.world_from_camera.transform_point3(ahead))
}

/// `camera` as `--eye` and `--target` leave it.
pub fn moved(camera: Camera, framing: &Framing) -> Result<Camera> {
    if framing.eye.is_none() && framing.target.is_none() {
        return Ok(camera);
    }
    let (eye, target) = eye_and_target(&camera);
    let (eye, target) = (framing.eye.map_or(eye, Vec3::from), framing.target.map_or(target, Vec3::from));
    let (backward, distance) = (eye - target).normalize_and_length();
    ensure!(distance.is_normal(), "--eye and --target are at the same point, or too far apart");

    let right = Vec3::Y.cross(backward).normalize_or(Vec3::X);
    let projection = match camera.projection {
        // Coming closer would otherwise change nothing.
        Projection::Orthographic { half_height } => {
            Projection::Orthographic { half_height: half_height * distance / camera.pivot_distance }
        }
        perspective => perspective,
    };
    let world_from_camera =
        Affine3A::from_mat3_translation(Mat3::from_cols(right, backward.cross(right), backward), eye);
    Ok(Camera { world_from_camera, projection, pivot_distance: distance, ..camera })
}

/// The eye and the target of `camera` after a gesture; `None` if they would meet or leave the finite world.
pub fn after(camera: &Camera, gesture: CameraMove) -> Option<(Vec3, Vec3)> {
    let (eye, target) = eye_and_target(camera);
    let axes = camera.world_from_camera.matrix3;
    let (eye, target) = match gesture {
        CameraMove::Orbit { yaw_radians, pitch_radians } => {
            let backward = Vec3::from(axes.z_axis);
            let pitch = (backward.y.clamp(-1.0, 1.0).asin() + pitch_radians)
                .clamp(-MAX_PITCH_RADIANS, MAX_PITCH_RADIANS);
            let yaw = backward.x.atan2(backward.z) + yaw_radians;
            let backward = Quat::from_rotation_y(yaw) * Quat::from_rotation_x(-pitch) * Vec3::Z;
            (target + backward * camera.pivot_distance, target)
        }
        CameraMove::Dolly { factor } => (target + (eye - target) * factor, target),
        CameraMove::Slide { right, up } => {
            let half_height = match camera.projection {
                Projection::Perspective { yfov_radians } => {
                    (yfov_radians / 2.0).tan() * camera.pivot_distance
                }
                Projection::Orthographic { half_height } => half_height,
            };
            let shift = Vec3::from(axes.x_axis * right + axes.y_axis * up) * 2.0 * half_height;
            (eye + shift, target + shift)
        }
        CameraMove::Choose(_) => (eye, target),
    };
    eye.distance(target).is_normal().then_some((eye, target))
}

#[cfg(test)]
mod tests {
    use std::f32::consts::FRAC_PI_2;

    use super::*;

    fn eye_after(gesture: CameraMove) -> Option<Vec3> {
        let camera = Camera::looking_at(Vec3::new(0.0, 0.0, 2.0), Vec3::ZERO, FRAC_PI_2);
        after(&camera, gesture).map(|(eye, _)| (eye * 10.0).round() / 10.0)
    }

    #[test]
    fn gestures_move_the_eye_the_way_that_they_say() {
        let orbit = |yaw_radians, pitch_radians| eye_after(CameraMove::Orbit { yaw_radians, pitch_radians });
        assert_eq!(orbit(FRAC_PI_2, 0.0), Some(Vec3::new(2.0, 0.0, 0.0)));
        assert_eq!(orbit(0.0, 9.0), Some(Vec3::new(0.0, 2.0, 0.0)));
        assert_eq!(eye_after(CameraMove::Dolly { factor: 0.5 }), Some(Vec3::new(0.0, 0.0, 1.0)));
        assert_eq!(eye_after(CameraMove::Slide { right: 0.25, up: 0.0 }), Some(Vec3::new(1.0, 0.0, 2.0)));
        assert_eq!(eye_after(CameraMove::Dolly { factor: 0.0 }), None);
    }

    #[test]
    fn a_camera_can_look_straight_down() {
        let framing = Framing { eye: Some([0.0, 5.0, 0.0]), target: Some([0.0; 3]), ..Framing::default() };
        let camera = moved(Camera::looking_at(Vec3::Z, Vec3::ZERO, 1.0), &framing).unwrap();
        assert_eq!(camera.world_from_camera.transform_vector3(Vec3::NEG_Z), Vec3::NEG_Y);
        assert!(camera.world_from_camera.is_finite());
    }
}
