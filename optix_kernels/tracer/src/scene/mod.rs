//! What the tracer renders, as plain data. Loaders make it, and no device is involved.
//!
//! ```text
//! Instance ──► Mesh ──► Accessor
//!               └─────► Material ──► Texture ──► Image
//! ```
//!
//! The ids that join these are always in range, and transforms, lights and cameras are finite; an instance's
//! transform can be inverted. What accessors and the environment *hold* is not repaired: indices may be out of
//! range and floats may be NaN, because those faults are what the user came to see. [`Scene::problems`] lists
//! them. Space is right-handed with +Y up, and colours are linear.

mod camera;
mod light;
mod material;
mod mesh;

use std::collections::BTreeSet;
use std::path::PathBuf;

pub use camera::{Bounds, Camera, Projection};
use glam::{Affine3A, Vec3};
pub use light::{Environment, Light, LightShape};
pub use material::{Alpha, Filter, Image, ImageId, Material, MaterialId, Texture, Wrap};
pub use mesh::{Accessor, AccessorId, Mesh, MeshId};

#[derive(Debug, Clone, Default)]
pub struct Scene {
    pub accessors: Vec<Accessor>,
    pub meshes: Vec<Mesh>,
    /// An instance's position here is its object id.
    pub instances: Vec<Instance>,
    pub materials: Vec<Material>,
    pub images: Vec<Image>,
    pub lights: Vec<Light>,
    pub environment: Option<Environment>,
    /// The file's own; there may be none. See [`Scene::default_camera`].
    pub cameras: Vec<Camera>,
    /// Of the finite vertices of all instances, in world space.
    pub bounds: Bounds,
    /// The mean of the triangles' normals, by area. Those of closed surfaces cancel, so it points out of a
    /// room's missing wall, or the way that a sheet faces.
    pub facing: Vec3,
    pub problems: Vec<Problem>,
    /// Remarks on valid data, such as features that are not rendered.
    pub notices: Vec<String>,
    /// Every file that the scene was read from or looked for, its own first. A change to one calls for a reload.
    pub files: Vec<PathBuf>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Instance {
    pub name: String,
    pub mesh: MeshId,
    /// May mirror. The front of a triangle is where its corners run counter-clockwise in *object* space.
    pub world_from_object: Affine3A,
}

/// A defect in the scene's data, whether or not it reaches a pixel.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Problem {
    pub message: String,
    /// Whether a kernel that trusts this data can read out of bounds or at a misaligned address.
    pub needs_memory_checks: bool,
}

impl Scene {
    /// As drawn: a mesh counts once for each of its instances.
    pub fn triangle_count(&self) -> u64 {
        self.instances.iter().map(|instance| u64::from(self[instance.mesh].triangle_count)).sum()
    }

    /// Whether the scene has a light. If not, the tracer adds its default sky. An emissive texture that is mostly
    /// black, such as a car's headlamps, is a glowing detail and not a light.
    pub fn has_light(&self) -> bool {
        let used: BTreeSet<_> = self.instances.iter().map(|instance| self[instance.mesh].material).collect();
        let is_light = |material: &Material| {
            material.emits() && material.emission_texture.is_none_or(|it| !self[it.image].is_mostly_black())
        };
        self.environment.is_some()
            || !self.lights.is_empty()
            || used.into_iter().any(|id| is_light(&self[id]))
    }

    /// The file's first camera, or else one that frames the scene in a picture of this width over height.
    pub fn default_camera(&self, aspect_ratio: f32) -> Camera {
        self.cameras.first().cloned().unwrap_or_else(|| self.framing_camera(aspect_ratio))
    }

    /// A camera that shows the whole scene from its open side.
    pub fn framing_camera(&self, aspect_ratio: f32) -> Camera {
        Camera::framing(self.bounds, self.facing, aspect_ratio)
    }

    /// Lights the scene with `environment`, taking over its problems and its file.
    pub fn set_environment(&mut self, environment: Environment) {
        self.problems.extend(environment.problems.iter().cloned());
        self.files.extend(environment.file.clone());
        self.environment = Some(environment);
    }
}

/// Declares a typed index into one of the scene's lists, with `scene[id]` and a method that appends.
macro_rules! id {
    ($id:ident, $item:ty, $list:ident, $add:ident) => {
        #[doc = concat!("An index into [`Scene::", stringify!($list), "`](super::Scene::", stringify!($list), ").")]
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $id(pub u32);

        impl std::ops::Index<$id> for super::Scene {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$list[id.0 as usize]
            }
        }

        impl super::Scene {
            pub fn $add(&mut self, item: $item) -> $id {
                self.$list.push(item);
                $id(self.$list.len() as u32 - 1)
            }
        }
    };
}
use id;
