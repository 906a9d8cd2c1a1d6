//! Puts a [`Scene`] on a device, in the form that `cuda/scene.cuh` declares.
//!
//! What shading reads goes up as the file has it, faults included. Only the acceleration structure and the
//! light-sampling tables are made from repaired copies.

mod alias;
mod environment;
mod geometry;
pub mod layout;
mod lights;
mod materials;
mod objects;
mod space;
mod store;

use std::collections::BTreeSet;

pub use geometry::Plan;
use hotpixel_devices::{Device, Traversable};
use layout::{NONE, Object, Params};
pub use materials::shading_textures;
pub use space::Space;
pub use store::Store;

use crate::Result;
use crate::scene::Scene;

/// `OPTIX_RAY_FLAG_ENFORCE_ANYHIT`
const ENFORCE_ANY_HIT: u32 = 2;

/// The part of a scene that is uploaded once.
pub struct DeviceScene {
    pub space: Space,
    pub store: Store,
    params: Params,
    materials: Vec<layout::Material>,
    /// With their ids: those that light sampling covers.
    emissive_objects: Vec<(u32, Object)>,
    _traversable: Box<dyn Traversable>,
}

/// The part that depends on which objects are hidden.
pub struct Visible {
    pub store: Store,
    /// All that concerns the scene is filled in.
    pub params: Params,
}

impl DeviceScene {
    pub fn new(device: &dyn Device, scene: &Scene, plan: &Plan) -> Result<Self> {
        let space = plan.space;
        let mut store = Store::new(device.memory());
        let mut params = Params {
            world_scale: space.scale.recip(),
            world_origin: space.origin.into(),
            ..Params::default()
        };

        let traversable = geometry::build(device, scene, plan, &mut store, &mut params)?;
        let mut objects = objects::upload(scene, plan, &mut store)?;
        lights::number_emitters(scene, &mut objects);
        params.objects = store.add("table of objects", &objects)?;
        let materials = materials::upload(scene, space, &mut store, &mut params)?;
        let sky = (!scene.has_light()).then(environment::default_sky);
        if let Some(environment) = scene.environment.as_ref().or(sky.as_ref()) {
            params.environment = environment::upload(environment, &mut store)?;
        }
        let emissive_objects =
            (0..).zip(objects).filter(|(_, object)| object.first_density != NONE).collect();
        Ok(Self { space, store, params, materials, emissive_objects, _traversable: traversable })
    }

    /// Hiding is left to the any-hit program, so that it rebuilds no acceleration structure.
    pub fn show_all_but(&self, scene: &Scene, hidden: &BTreeSet<u32>) -> Result<Visible> {
        let mut store = self.store.sibling();
        let mut params = Params { lights: lights::upload(scene, self, hidden, &mut store)?, ..self.params };
        if !hidden.is_empty() {
            let flags: Vec<u32> =
                (0..scene.instances.len() as u32).map(|id| hidden.contains(&id).into()).collect();
            (params.hidden, params.ray_flags) =
                (store.add("table of hidden objects", &flags)?, ENFORCE_ANY_HIT);
        }
        Ok(Visible { store, params })
    }
}
