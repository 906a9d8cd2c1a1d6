//! The search of a scene for one ray's hit.

use std::ops::ControlFlow::{self, Break, Continue};

use fearless_simd::{Simd, dispatch};
use glam::Vec3A;

use super::tree::{Filled, Tree};
use super::triangles::{Crossing, Triangles};
use super::walk::{NearestFirst, room};
use super::{Candidate, Hit, Judge, Placement, Ray, Scene, Traits, Verdict};

pub struct Search<'a, 'b> {
    pub scene: &'a Scene,
    pub ray: &'a mut Ray,
    pub hit: &'a mut Hit,
    pub first_will_do: bool,
    pub judge: Option<Judge<'b>>,
}

impl Search<'_, '_> {
    #[inline(always)]
    pub fn run(&mut self) {
        let Scene { simd, world, instances, .. } = self.scene;
        let flow = match world {
            Some(world) if self.accepts_all() => dispatch!(*simd, simd => self.nearest(simd, world, None)),
            Some(world) => dispatch!(*simd, simd => self.each(simd, world, None)),
            None => Continue(()),
        };
        if let (Continue(()), Some(instances)) = (flow, instances) {
            _ = dispatch!(*simd, simd => self.instances(simd, instances));
        }
    }

    #[inline(always)]
    fn accepts_all(&self) -> bool {
        self.judge.is_none() && self.ray.visibility_mask as u8 & self.scene.common_mask != 0
    }

    #[inline(always)]
    fn instances<S: Simd>(&mut self, simd: S, instances: &Tree) -> ControlFlow<()> {
        if !can_hit(self.ray) {
            return Break(());
        }
        let (scene, mut room) = (self.scene, room());
        let tree = Filled { nodes: &instances.nodes, leaves: &scene.placements };
        let mut walk = NearestFirst::new(simd, tree, self.ray, &mut room);
        while let Some(leaf) = walk.next_leaf(simd, self.ray.t_max) {
            let Placement { object_from_world, instance, mesh } = &scene.placements[leaf];
            let Some(mesh) = &scene.meshes[*mesh as usize] else { continue };
            let in_object = Ray {
                origin: object_from_world.transform_point3a(self.ray.origin.into()).into(),
                direction: object_from_world.transform_vector3a(self.ray.direction.into()).into(),
                ..*self.ray
            };
            let inside = Some((*instance, &in_object));
            if self.accepts_all() {
                self.nearest(simd, mesh, inside)?
            } else {
                self.each(simd, mesh, inside)?
            }
        }
        Continue(())
    }

    #[inline(always)]
    fn nearest<S: Simd>(&mut self, simd: S, triangles: &Triangles, inside: Inside) -> ControlFlow<()> {
        let ray = inside.map_or(&*self.ray, |(_, ray)| ray);
        if !can_hit(ray) {
            return Continue(());
        }
        let Some(crossing) = triangles.nearest(simd, ray, self.first_will_do) else { return Continue(()) };
        self.accept(crossing.t, self.describe(&crossing, inside), Verdict::Accept)
    }

    #[inline(always)]
    fn each<S: Simd>(&mut self, simd: S, triangles: &Triangles, inside: Inside) -> ControlFlow<()> {
        let ray = inside.map_or(*self.ray, |(_, ray)| *ray);
        if !can_hit(&ray) {
            return Continue(());
        }
        triangles.each(simd, &ray, |crossing| {
            self.consider(crossing.t, self.describe(&crossing, inside))?;
            Continue(self.ray.t_max)
        })
    }

    #[inline(always)]
    fn describe(&self, crossing: &Crossing, inside: Inside) -> Hit {
        let &Crossing { barycentrics, primitive, is_back, .. } = crossing;
        let is_flipped = inside.is_none() && self.scene.traits[crossing.instance as usize].is_mirrored;
        let kind = Hit::FRONT_FACE + u32::from(is_back != is_flipped);
        Hit {
            barycentrics,
            primitive,
            instance: inside.map_or(crossing.instance, |(instance, _)| instance),
            kind,
        }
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
        (self.ray.t_max, *self.hit) = (t, hit);
        if self.first_will_do || verdict == Verdict::Terminate { Break(()) } else { Continue(()) }
    }
}

/// An instance, and the ray in its space. `None` for the triangles in world space, which each name their own.
type Inside<'a> = Option<(u32, &'a Ray)>;

/// Whether the ray is finite and has a length.
#[inline(always)]
fn can_hit(ray: &Ray) -> bool {
    let (origin, direction) = (Vec3A::from(ray.origin), Vec3A::from(ray.direction));
    (origin + direction).is_finite() && direction != Vec3A::ZERO && ray.t_max > 0.0
}
