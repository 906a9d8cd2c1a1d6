//! Rays against scenes whose answers are known.

use glam::{Affine3A, DVec3, Quat, Vec3};
use hotpixel_devices::cpu::CpuDevice;
use hotpixel_devices::{Device, HitGroup, Instance, TriangleMesh};

use crate::fixture::{Fixture, PAYLOAD_WORDS, REGISTERS};

on_both_devices!(
    hits_match_a_search_of_every_triangle,
    no_ray_leaks_from_a_closed_mesh,
    faces_are_told_in_object_space,
    masks_flags_and_any_hit_choose_the_hit,
    a_hit_object_is_read_and_then_invoked,
    a_nested_trace_leaves_the_outer_hit_alone,
);

const MISS: u32 = u32::MAX;
const TRIANGLE: TriangleMesh = TriangleMesh {
    positions: &[[-1.0, -1.0, 0.0], [3.0, -1.0, 0.0], [-1.0, 3.0, 0.0]],
    triangles: &[[0, 1, 2]],
    opaque: false,
};
/// So far out that the CPU keeps [`TRIANGLE`] in its own space.
const FAR: Vec3 = Vec3::new(65536.0, 0.0, 0.0);
/// From above, down onto [`TRIANGLE`].
const DOWN: [Vec3; 2] = [Vec3::new(0.0, 1.0, 10.0), Vec3::NEG_Z];

/// What the closest-hit program reports.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Report {
    instance: u32,
    primitive: u32,
    is_back: u32,
    t: f32,
    barycentrics: [f32; 2],
}

/// Traces from `%f0..2` along `%f3..5`, with the payload in `%r0..5`.
pub fn trace(intrinsic: &str, mask: u32, flags: u32) -> String {
    let words = (0..32).map(|index| format!("%r{index}")).collect::<Vec<_>>().join(", ");
    let ray = "%scene, %f0, %f1, %f2, %f3, %f4, %f5, %f6, %f7, %f6, %r33, %r34, %r32, %r32, %r32,";
    format!(
        "mov.f32 %f6, 0f00000000; mov.f32 %f7, 0f7F000000;
        mov.u32 %r32, 0; mov.u32 %r33, {mask}; mov.u32 %r34, {flags}; mov.u32 %r35, {PAYLOAD_WORDS};
        call ({words}), _optix_{intrinsic}, (%r32, {} %r35, {words});",
        if intrinsic.ends_with("invoke") { "" } else { ray }
    )
}

fn set_payload(words: std::ops::Range<usize>) -> String {
    words.map(|index| format!("mov.u32 %r39, {index}; call _optix_set_payload, (%r39, %r{index});")).collect()
}

struct Shot<'a> {
    meshes: &'a [TriangleMesh<'a>],
    instances: &'a [Instance],
    /// What the ray generation program does with each ray.
    raygen: String,
    /// What the closest-hit program does first.
    on_hit: String,
}

impl<'a> Shot<'a> {
    fn new(meshes: &'a [TriangleMesh], instances: &'a [Instance]) -> Self {
        Self { meshes, instances, raygen: trace("trace_typed_32", 255, 0), on_hit: String::new() }
    }

    /// The any-hit program ignores instance 0. At another, it ends a ray whose mask is 3.
    fn fire(&self, device: &dyn Device, rays: &[[Vec3; 2]]) -> Vec<Report> {
        let items = format!(
            ".visible .entry __miss__test() {{ {REGISTERS} mov.u32 %r0, -1; {} ret; }}
            .visible .entry __anyhit__test() {{ {REGISTERS}
                call (%r0), _optix_read_instance_idx, (); setp.ne.u32 %p0, %r0, 0; @%p0 bra keep;
                call _optix_ignore_intersection, ();
                keep: call (%r0), _optix_get_ray_visibility_mask, (); setp.ne.u32 %p0, %r0, 3; @%p0 bra done;
                call _optix_terminate_ray, (); call _optix_ignore_intersection, ();
                done: ret; }}
            .visible .entry __closesthit__test() {{ {REGISTERS} .reg .b64 %scene; ld.const.u64 %scene, [params+16];
                call (%r1), _optix_read_primitive_idx, (); {}
                call (%r0), _optix_read_instance_id, ();
                call (%r2), _optix_get_hit_kind, (); call (%r2), _optix_get_backface_from_hit_kind, (%r2);
                call (%f3), _optix_get_ray_tmax, (); call (%f4, %f5), _optix_get_triangle_barycentrics, ();
                mov.b32 %r3, %f3; mov.b32 %r4, %f4; mov.b32 %r5, %f5; {} ret; }}",
            set_payload(0..1),
            self.on_hit,
            set_payload(0..PAYLOAD_WORDS),
        );
        let load: String =
            (0..6).map(|n| format!("ld.global.f32 %f{n}, [%in+{}]; mov.u32 %r{n}, 77;", n * 4)).collect();
        let store: String = (0..6).map(|n| format!("st.global.u32 [%out+{}], %r{n};", n * 4)).collect();
        let scene = device.build(self.meshes, self.instances).unwrap();
        let fixture = Fixture {
            items: &items,
            raygen: &format!(
                "mad.wide.u32 %in, %x, 24, %in; mad.wide.u32 %out, %x, 24, %out; {load} {} {store}",
                self.raygen
            ),
            miss: &["__miss__test"],
            hit_groups: &[HitGroup {
                closest_hit: Some("__closesthit__test"),
                any_hit: Some("__anyhit__test"),
            }],
            scene: scene.handle(),
            input: bytemuck::cast_slice(rays),
        };
        fixture.run(device, rays.len() as u32, rays.len()).unwrap()
    }
}

fn place(transform: Affine3A) -> Instance {
    let columns = transform.to_cols_array_2d();
    Instance {
        mesh: 0,
        world_from_object: std::array::from_fn(|index| columns[index % 4][index / 4]),
        visibility_mask: 255,
    }
}

/// Copies of [`TRIANGLE`] that [`DOWN`] meets after 1, 2 and 3 units, with the masks 1, 2 and 4.
fn stack(offset: Vec3) -> [Instance; 3] {
    [0, 1, 2].map(|index| Instance {
        visibility_mask: 1 << index,
        ..place(Affine3A::from_translation(offset + Vec3::Z * (9 - index) as f32))
    })
}

fn point(random: &mut fastrand::Rng) -> Vec3 {
    Vec3::from_array(std::array::from_fn(|_| random.f32() * 2.0 - 1.0))
}

/// Möller and Trumbore's test: the distance and the barycentrics.
fn crossing([origin, direction]: [DVec3; 2], [a, b, c]: [DVec3; 3]) -> Option<DVec3> {
    let (p, q) = (direction.cross(c - a), (origin - a).cross(b - a));
    let found = DVec3::new((c - a).dot(q), (origin - a).dot(p), direction.dot(q)) / (b - a).dot(p);
    (found.min_element() > 0.0 && found.y + found.z < 1.0).then_some(found)
}

/// With few instances the CPU copies the mesh into one tree; with many it keeps two levels.
fn hits_match_a_search_of_every_triangle(device: &dyn Device) {
    let random = &mut fastrand::Rng::with_seed(1);
    let corners = (0..3000).flat_map(|_| {
        let centre = point(random);
        [(); 3].map(|()| (centre + 0.1 * point(random)).to_array())
    });
    let (positions, triangles): (Vec<_>, Vec<_>) =
        (corners.collect(), (0..3000).map(|n| [3 * n, 3 * n + 1, 3 * n + 2]).collect());
    for count in [3, 100] {
        let mut transform = |_| {
            Affine3A::from_scale_rotation_translation(
                point(random).signum() * 0.7,
                Quat::from_scaled_axis(point(random)),
                point(random),
            )
        };
        let transforms: Vec<_> = (0..count).map(&mut transform).collect();
        let rays: Vec<_> = (0..3000 / count).map(|_| [point(random), point(random)]).collect();
        let instances: Vec<_> = transforms.iter().copied().map(place).collect();
        let reports = Shot::new(
            &[TriangleMesh { positions: &positions, triangles: &triangles, opaque: true }],
            &instances,
        )
        .fire(device, &rays);
        assert!(reports.iter().filter(|report| report.instance != MISS).count() > rays.len() / 4);
        for (ray, report) in rays.iter().zip(reports) {
            let all = transforms.iter().zip(0..).flat_map(|(transform, instance)| {
                let inverse = transform.as_daffine3().inverse();
                let ray = [inverse.transform_point3(ray[0].into()), inverse.transform_vector3(ray[1].into())];
                let triangles =
                    positions.as_chunks().0.iter().map(|corners| corners.map(|at| Vec3::from(at).as_dvec3()));
                triangles.zip(0..).filter_map(move |(corners, primitive)| {
                    Some((crossing(ray, corners)?, instance, primitive))
                })
            });
            let Some((wanted, instance, primitive)) = all.min_by(|a, b| a.0.x.total_cmp(&b.0.x)) else {
                assert_eq!(report.instance, MISS);
                continue;
            };
            assert_eq!((report.instance, report.primitive), (instance, primitive));
            let got = Vec3::new(report.t, report.barycentrics[0], report.barycentrics[1]);
            assert!(got.abs_diff_eq(wanted.as_vec3(), 2e-3), "{got} is not {wanted}");
        }
    }
}

/// From inside a cube of 6 × 24 × 24 quads, straight at vertices and edges. The last cube is too far from the
/// origin for the CPU to move it to world space.
fn no_ray_leaks_from_a_closed_mesh(device: &dyn Device) {
    let (mut positions, mut triangles) = (Vec::new(), Vec::new());
    for (face, cell) in (0..6).flat_map(|face| (0..24 * 24).map(move |cell| (face, cell))) {
        let first = positions.len() as u32;
        for [u, v] in [[0, 0], [1, 0], [1, 1], [0, 1]] {
            let mut corner =
                [face / 3 * 24, cell % 24 + u, cell / 24 + v].map(|step| step as f32 / 12.0 - 1.0);
            corner.rotate_left(face % 3);
            positions.push(corner);
        }
        triangles.extend([[first, first + 1, first + 2], [first, first + 2, first + 3]]);
    }
    let (mesh, random) = (
        TriangleMesh { positions: &positions, triangles: &triangles, opaque: true },
        &mut fastrand::Rng::with_seed(2),
    );
    let turned = |scale, offset| {
        Affine3A::from_scale_rotation_translation(
            Vec3::splat(scale),
            Quat::from_scaled_axis(Vec3::new(0.3, 0.5, 0.7)),
            Vec3::splat(offset),
        )
    };
    for transform in [Affine3A::IDENTITY, turned(1e-3, 0.0), turned(1e3, 1e5), turned(1.0, 1e4)] {
        let mut rays = Vec::new();
        for corners in
            triangles.iter().map(|triangle| triangle.map(|vertex| Vec3::from(positions[vertex as usize])))
        {
            let targets =
                [corners[0], corners[0].midpoint(corners[1]), corners[1].lerp(corners[2], random.f32())];
            let straight = corners[0] - Vec3::AXES[corners[0].abs().max_position()] * corners[0];
            let pairs = targets
                .map(|target| [0.9 * point(random), target])
                .into_iter()
                .chain((straight.abs().max_element() < 0.99).then_some([straight, corners[0]]));
            rays.extend(
                pairs
                    .map(|pair| pair.map(|at| transform.transform_point3(at)))
                    .map(|[from, to]| [from, to - from]),
            );
        }
        let leaks = Shot::new(&[mesh], &[place(transform)])
            .fire(device, &rays)
            .iter()
            .filter(|report| report.instance == MISS)
            .count();
        assert_eq!(leaks, 0, "of {} rays, under {transform}", rays.len());
    }
}

fn faces_are_told_in_object_space(device: &dyn Device) {
    let meshes = [TriangleMesh { opaque: true, ..TRIANGLE }];
    for offset in [Vec3::ZERO, FAR] {
        let rays = [[DOWN[0] + offset, Vec3::NEG_Z], [Vec3::new(0.0, 1.0, -10.0) + offset, Vec3::Z]];
        for (scale, is_back) in [([1.0, 1.0, 1.0], 0), ([-1.0, 1.0, 1.0], 0), ([1.0, 1.0, -1.0], 1)] {
            let transform = Affine3A::from_translation(offset) * Affine3A::from_scale(scale.into());
            let reports = Shot::new(&meshes, &[place(transform)]).fire(device, &rays);
            assert_eq!([reports[0].is_back, reports[1].is_back], [is_back, 1 - is_back]);
            assert_eq!((reports[0].t, reports[0].barycentrics), (10.0, [0.25, 0.5]));
        }
    }
}

fn masks_flags_and_any_hit_choose_the_hit(device: &dyn Device) {
    let (disable_any_hit, enforce_any_hit, first_hit, disable_closest_hit, cull_back, cull_front) =
        (1, 2, 4, 8, 16, 32);
    let cases = [
        (false, 255, 0, 1),
        (true, 255, 0, 0),
        (false, 255, disable_any_hit, 0),
        (true, 255, enforce_any_hit, 1),
        (false, 5, first_hit, 2),
        (false, 3, 0, 1),
        (true, 0, 0, MISS),
        (true, 255, cull_back, 0),
        (true, 255, cull_front, MISS),
        (true, 255, disable_closest_hit, 77),
    ];
    for offset in [Vec3::ZERO, FAR] {
        for (opaque, mask, flags, instance) in cases {
            let (meshes, instances) = ([TriangleMesh { opaque, ..TRIANGLE }], stack(offset));
            let shot =
                Shot { raygen: trace("trace_typed_32", mask, flags), ..Shot::new(&meshes, &instances) };
            let report = shot.fire(device, &[[DOWN[0] + offset, DOWN[1]]])[0];
            assert_eq!(report.instance, instance, "opaque {opaque}, mask {mask}, flags {flags}, at {offset}");
        }
    }
}

fn a_hit_object_is_read_and_then_invoked(device: &dyn Device) {
    let read = "call (%r36), _optix_hitobject_is_hit, (); call (%r37), _optix_hitobject_get_instance_idx, ();
        mov.u32 %r38, 1; call (%r38), _optix_hitobject_get_attribute, (%r38); call (), _optix_hitobject_reorder, (%r32, %r32);";
    let report = "mov.u32 %r1, %r36; mov.u32 %r2, %r37; mov.u32 %r4, %r38;";
    let raygen = format!(
        "{} {read} {} {report}",
        trace("hitobject_traverse", 255, 0),
        trace("hitobject_invoke", 0, 0)
    );
    let reports = Shot { raygen, ..Shot::new(&[TRIANGLE], &stack(Vec3::ZERO)) }
        .fire(device, &[DOWN, [Vec3::ZERO, Vec3::X]]);
    assert_eq!(
        bytemuck::cast::<_, [u32; 6]>(reports[0]),
        [1, 1, 1, 2f32.to_bits(), 0.5f32.to_bits(), 0.5f32.to_bits()]
    );
    assert_eq!((reports[1].instance, reports[1].primitive), (MISS, 0));
}

/// The hit on instance 1 traces the same ray to instance 2, and reports that distance as its primitive.
fn a_nested_trace_leaves_the_outer_hit_alone(device: &dyn Device) {
    let ray = ["origin_x", "origin_y", "origin_z", "direction_x", "direction_y", "direction_z"];
    let ray: String = ray
        .iter()
        .zip(0..)
        .map(|(name, n)| format!("call (%f{n}), _optix_get_world_ray_{name}, ();"))
        .collect();
    let on_hit = format!(
        "call (%r0), _optix_read_instance_idx, (); setp.eq.u32 %p0, %r0, 2; @%p0 bra report;
        {ray} {} mov.u32 %r1, %r3; report:",
        trace("trace_typed_32", 4, 0)
    );
    let report = Shot { on_hit, ..Shot::new(&[TRIANGLE], &stack(Vec3::ZERO)) }.fire(device, &[DOWN])[0];
    assert_eq!((report.instance, report.t, f32::from_bits(report.primitive)), (1, 2.0, 3.0));
}

#[test]
fn what_is_not_finite_or_has_no_inverse_is_never_hit() {
    let positions =
        [TRIANGLE.positions, &[[f32::NAN, 0.0, 5.0], [f32::INFINITY; 3], [f32::MAX; 3], [f32::MIN; 3]]]
            .concat();
    let triangles = [[[0, 1, 3], [0, 4, 2], [0, 0, 0], [5, 6, 5]].repeat(9), vec![[0, 1, 2]; 99]].concat();
    let scales = [Vec3::NAN, Vec3::ZERO, Vec3::new(1.0, 1.0, 0.0), Vec3::ONE];
    let (meshes, instances) = (
        [TriangleMesh { positions: &positions, triangles: &triangles, opaque: true }],
        scales.map(|scale| place(Affine3A::from_scale(scale))),
    );
    let rays = [
        DOWN,
        [Vec3::NAN, DOWN[1]],
        [DOWN[0], Vec3::NAN],
        [DOWN[0], Vec3::ZERO],
        [DOWN[0], Vec3::NEG_INFINITY],
        [Vec3::INFINITY, DOWN[1]],
    ];
    let reports = Shot::new(&meshes, &instances).fire(&CpuDevice::new(), &rays);
    assert_eq!(
        reports.iter().map(|report| report.instance).collect::<Vec<_>>(),
        [3, MISS, MISS, MISS, MISS, MISS]
    );
    assert!(reports[0].primitive >= 36);
    assert_eq!(CpuDevice::new().build(&meshes, &instances[..3]).unwrap().handle(), 0);
}
