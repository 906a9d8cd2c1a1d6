//! The search of a scene for one ray's hit.

use std::ops::ControlFlow::{self, Break, Continue};

use fearless_simd::{Simd, dispatch};

use super::tree::{Stack, Tree, Walk};
use super::triangles::{Crossing, Triangles};
use super::{Candidate, Hit, Judge, Placement, Ray, Scene, Traits, Verdict};

pub struct Search<'a, 'b> {
    pub scene: &'a Scene,
    pub ray: &'a Ray,
    pub first_will_do: bool,
    pub judge: Option<Judge<'b>>,
    /// The distance of what was found, or the ray's own limit.
    pub t_max: f32,
    pub found: Option<Hit>,
}

impl Search<'_, '_> {
    #[inline(always)]
    pub fn run(&mut self) {
        if !self.ray.can_hit() {
            return;
        }
        let Scene { simd, world, instances, .. } = self.scene;
        if let Some(world) = world {
            let flow = if self.accepts_all() {
                dispatch!(*simd, simd => self.world::<_, true>(simd, world))
            } else {
                dispatch!(*simd, simd => self.world::<_, false>(simd, world))
            };
            if flow.is_break() {
                return;
            }
        }
        if let Some(instances) = instances {
            _ = dispatch!(*simd, simd => self.instances(simd, instances));
        }
    }

    #[inline(always)]
    fn accepts_all(&self) -> bool {
        self.judge.is_none() && self.ray.visibility_mask as u8 & self.scene.common_mask != 0
    }

    #[inline(always)]
    fn world<S: Simd, const ACCEPTS_ALL: bool>(&mut self, simd: S, world: &Triangles) -> ControlFlow<()> {
        self.triangles(simd, world, self.ray, None, ACCEPTS_ALL)
    }

    #[inline(always)]
    fn instances<S: Simd>(&mut self, simd: S, instances: &Tree) -> ControlFlow<()> {
        let (ray, scene, mut stack) = (self.ray, self.scene, Stack::new());
        let mut walk = Walk::new(simd, instances, ray, &mut stack);
        while let Some(leaf) = walk.next_leaf(simd, self.t_max) {
            let Placement { object_from_world, instance, mesh } = &scene.placements[leaf];
            let in_object = Ray {
                origin: object_from_world.transform_point3a(ray.origin.into()).into(),
                direction: object_from_world.transform_vector3a(ray.direction.into()).into(),
                ..*ray
            };
            if let Some(mesh) = scene.meshes[*mesh as usize].as_ref().filter(|_| in_object.can_hit()) {
                self.triangles(simd, mesh, &in_object, Some(*instance), self.accepts_all())?;
            }
        }
        Continue(())
    }

    /// Without an `instance`, the triangles are in world space and each has its own.
    #[inline(always)]
    fn triangles<S: Simd>(
        &mut self,
        simd: S,
        triangles: &Triangles,
        ray: &Ray,
        instance: Option<u32>,
        accepts_all: bool,
    ) -> ControlFlow<()> {
        let mut t_max = self.t_max;
        if accepts_all {
            let Some(crossing) = triangles.nearest(simd, ray, t_max, self.first_will_do) else {
                return Continue(());
            };
            return self.accept(crossing.t, self.hit(&crossing, instance), Verdict::Accept);
        }
        triangles.each(simd, ray, &mut t_max, |crossing, t_max| {
            let flow = self.consider(crossing.t, self.hit(&crossing, instance));
            *t_max = self.t_max;
            flow
        })
    }

    #[inline(always)]
    fn hit(&self, crossing: &Crossing, instance: Option<u32>) -> Hit {
        let &Crossing { barycentrics, primitive, is_back, .. } = crossing;
        let is_flipped = instance.is_none() && self.scene.traits[crossing.instance as usize].is_mirrored;
        let kind = Hit::FRONT_FACE + u32::from(is_back != is_flipped);
        Hit { barycentrics, primitive, instance: instance.unwrap_or(crossing.instance), kind }
    }

    fn consider(&mut self, t: f32, hit: Hit) -> ControlFlow<()> {
        let Traits { visibility_mask, is_opaque, .. } = self.scene.traits[hit.instance as usize];
        let verdict = match &mut self.judge {
            _ if visibility_mask & self.ray.visibility_mask as u8 == 0 => Verdict::Ignore,
            Some(judge) => judge(Candidate { t, hit, is_opaque }),
            None => Verdict::Accept,
        };
        if verdict == Verdict::Ignore { Continue(()) } else { self.accept(t, hit, verdict) }
    }

    #[inline(always)]
    fn accept(&mut self, t: f32, hit: Hit, verdict: Verdict) -> ControlFlow<()> {
        (self.t_max, self.found) = (t, Some(hit));
        if self.first_will_do || verdict == Verdict::Terminate { Break(()) } else { Continue(()) }
    }
}
