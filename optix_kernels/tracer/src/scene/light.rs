//! Lights that are not surfaces.

use std::path::PathBuf;

use glam::Vec3;

use super::Problem;

/// A punctual light, in world space. Directions are unit vectors that point the way the light travels.
#[derive(Debug, Clone, PartialEq)]
pub struct Light {
    pub name: String,
    pub shape: LightShape,
    /// In the units of a material's emission: irradiance for a directional light, else radiant intensity.
    pub intensity: Vec3,
    /// The distance where the light has faded out, by `clamp(1 - (distance / range)^4, 0, 1)`.
    pub range: Option<f32>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum LightShape {
    Point {
        position: Vec3,
    },
    /// It falls off as `clamp((cosine - cos_outer) / max(cos_inner - cos_outer, 0.001), 0, 1)²`.
    Spot {
        position: Vec3,
        direction: Vec3,
        cos_inner: f32,
        cos_outer: f32,
    },
    Directional {
        direction: Vec3,
    },
}

/// A latitude-longitude panorama: the top row is +Y, the centre is -Z, and +X lies to its right. Never empty.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Environment {
    pub width: u32,
    pub height: u32,
    /// Radiance, row by row from the top left. Finite values are not negative; the others are kept.
    pub texels: Vec<[f32; 3]>,
    pub problems: Vec<Problem>,
    pub file: Option<PathBuf>,
}
