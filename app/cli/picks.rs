//! From the cameras, objects and materials that the options name to their ids in a scene.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use hotpixel_tracer::scene::Scene;

use crate::options::{Framing, Pick};

const MAX_LISTED_NAMES: usize = 20;

impl Framing {
    pub fn camera_index(&self, scene: &Scene) -> Result<usize> {
        Ok(Names::of_cameras(scene).resolve(self.camera.as_slice())?.pop_first().unwrap_or(0) as usize)
    }

    pub fn hidden(&self, scene: &Scene) -> Result<BTreeSet<u32>> {
        let mut hidden = objects(scene, &self.hide, &self.hide_material)?;
        if !self.solo.is_empty() || !self.solo_material.is_empty() {
            let shown = objects(scene, &self.solo, &self.solo_material)?;
            hidden.extend((0..scene.instances.len() as u32).filter(|id| !shown.contains(id)));
        }
        Ok(hidden)
    }

    /// For a scene that was edited: what is gone from it is no mistake of the user's.
    pub fn forget_missing(&mut self, scene: &Scene) {
        let (objects, materials) = (Names::of_objects(scene), Names::of_materials(scene));
        self.camera.take_if(|pick| Names::of_cameras(scene).find(pick).is_empty());
        for (picks, names) in [
            (&mut self.hide, &objects),
            (&mut self.solo, &objects),
            (&mut self.hide_material, &materials),
            (&mut self.solo_material, &materials),
        ] {
            picks.retain(|pick| !names.find(pick).is_empty());
        }
    }
}

/// The picked objects, and those of the picked materials.
fn objects(scene: &Scene, objects: &[Pick], materials: &[Pick]) -> Result<BTreeSet<u32>> {
    let mut ids = Names::of_objects(scene).resolve(objects)?;
    let materials = Names::of_materials(scene).resolve(materials)?;
    let instances = (0..).zip(&scene.instances);
    ids.extend(
        instances.filter(|(_, one)| materials.contains(&scene[one.mesh].material.0)).map(|(id, _)| id),
    );
    Ok(ids)
}

struct Names<'a> {
    noun: &'static str,
    by_id: Vec<&'a str>,
}

impl<'a> Names<'a> {
    fn of_cameras(scene: &'a Scene) -> Self {
        Self { noun: "camera", by_id: scene.cameras.iter().map(|camera| camera.name.as_str()).collect() }
    }

    fn of_objects(scene: &'a Scene) -> Self {
        Self { noun: "object", by_id: scene.instances.iter().map(|object| object.name.as_str()).collect() }
    }

    fn of_materials(scene: &'a Scene) -> Self {
        Self {
            noun: "material",
            by_id: scene.materials.iter().map(|material| material.name.as_str()).collect(),
        }
    }

    /// A name stands for all that have it.
    fn find(&self, pick: &Pick) -> Vec<u32> {
        match pick {
            Pick::Id(id) => self.by_id.get(*id as usize).map(|_| *id).into_iter().collect(),
            Pick::Name(name) => {
                (0..).zip(&self.by_id).filter(|(_, known)| *known == name).map(|(id, _)| id).collect()
            }
        }
    }

    fn resolve(&self, picks: &[Pick]) -> Result<BTreeSet<u32>> {
        let mut ids = BTreeSet::new();
        for pick in picks {
            match self.find(pick) {
                found if found.is_empty() => {
                    bail!("the scene has no {} \"{pick}\"{}", self.noun, self.listing())
                }
                found => ids.extend(found),
            }
        }
        Ok(ids)
    }

    fn listing(&self) -> String {
        let names = self.by_id.iter().take(MAX_LISTED_NAMES).enumerate();
        let lines: String = names.map(|(id, name)| format!("\n  id:{id}  {name}")).collect();
        match self.by_id.len() {
            0 => ", nor any other".to_owned(),
            1..=MAX_LISTED_NAMES => format!("; it has:{lines}"),
            all => format!("; it has:{lines}\n  and {} more", all - MAX_LISTED_NAMES),
        }
    }
}
