//! Builds and launches whose arguments would make OptiX itself fail.

use std::sync::atomic::Ordering::Relaxed;

use crate::application::*;
use crate::{application, optix};

const REFUSED: i32 = 7001;

fn pair(low: u64, high: u64) -> u64 {
    low | high << 32
}

/// A mesh of four `float3` vertices and two triangles with 16-bit indices.
fn triangles(renderer: &Renderer, vertices: u64, indices: u64) -> Result<u64, i32> {
    renderer.build(0x2141, &[at(&vertices), pair(4, 0x2121), 0, indices, pair(2, 0x2102)])
}

fn quad(renderer: &Renderer) -> u64 {
    triangles(renderer, allocate(48), upload(&[0_u16, 1, 2, 0, 2, 3])).unwrap()
}

fn instances(renderer: &Renderer, children: &[u64]) -> Result<u64, i32> {
    let instances: Vec<_> = children.iter().map(|&child| [0, 0, 0, 0, 0, 0, 0, 255, child, 0]).collect();
    renderer.build(0x2143, &[upload(&instances), children.len() as u64])
}

fn freed(start: u64) -> u64 {
    cuda("cuMemFree_v2", &[start]);
    start
}

/// The stand-in's handles lie four bytes into their buffers.
fn with_buffer_freed(handle: u64) -> u64 {
    freed(handle - 4) + 4
}

#[test]
fn a_build_with_a_bad_buffer_is_refused_by_name() {
    let application = application(|case| {
        let renderer = Renderer::new();
        let (lost, indices) = (with_buffer_freed(quad(&renderer)), upload(&[0_u16, 1, 2, 0, 2, 3]));
        let points = allocate(48);
        let result = match case {
            "freed" => triangles(&renderer, freed(allocate(48)), indices),
            "short" => triangles(&renderer, allocate(44), indices),
            "askew" => triangles(&renderer, allocate(64) + 2, indices),
            "host" => triangles(&renderer, at(&[0.0_f32; 12]), indices),
            "index" => triangles(&renderer, points, upload(&[0_u16, 1, 2, 0, 2, 4])),
            "boxes" => renderer.build(0x2142, &[at(&points), 3]),
            "record" => renderer.build(0x2142, &[at(&points), 2, 0, 2, upload(&[1_u8, 2]), 1]),
            "curve" => renderer
                .build(0x2145, &[pair(0x2502, 1), at(&points), 4, at(&points), 0, 0, 0, upload(&[1_u32])]),
            "radii" => renderer.build(0x2146, &[at(&points), pair(0, 4), at(&allocate(4))]),
            "pointer" => renderer.build(0x2144, &[upload(&[freed(allocate(80))]), 1]),
            _ => instances(&renderer, &[0, lost]),
        };
        assert_eq!((result, optix::BUILDS.load(Relaxed)), (Err(REFUSED), 1));
    });
    for (case, kind, message) in [
        (
            "freed",
            "out_of_bounds",
            "triangleArray.vertexBuffers[0] points into cudaMalloc #9, which was freed",
        ),
        ("short", "out_of_bounds", "needs 48 bytes, but cudaMalloc #9 has only 44"),
        ("askew", "misaligned", "not a multiple of 4"),
        ("host", "out_of_bounds", "in no allocation"),
        ("index", "out_of_bounds", "indexBuffer[1] uses index 4, but numVertices is 4"),
        ("boxes", "out_of_bounds", "aabbBuffers[0] needs 72 bytes"),
        ("record", "out_of_bounds", "sbtIndexOffsetBuffer[1] uses index 2, but numSbtRecords is 2"),
        ("curve", "out_of_bounds", "curveArray.indexBuffer[0] uses index 4"),
        ("radii", "out_of_bounds", "radiusBuffers[0] needs 16 bytes"),
        ("pointer", "out_of_bounds", "instances[0] points into"),
        (
            "child",
            "out_of_bounds",
            "instances[1].traversableHandle names a structure whose buffer, cudaMalloc #6, was freed",
        ),
    ] {
        let outcome = application.run(case, &[]);
        assert_eq!((outcome.status, outcome.faults()), (0, vec![(kind, 0, 0)]), "{case}");
        outcome.assert_says("optixAccelBuild was refused: buildInputs[0]");
        outcome.assert_says(message);
    }
}

#[test]
fn a_launch_with_a_bad_argument_is_refused_by_name() {
    let application = application(|case| {
        let mut renderer = Renderer::new();
        let mesh = quad(&renderer);
        renderer.traversable = instances(&renderer, &[mesh]).unwrap();
        match case {
            "parameters" => _ = freed(renderer.parameters),
            "header" => renderer.sbt[0] = upload(&[0_u64; 4]),
            "miss" => renderer.sbt[2..4].copy_from_slice(&[allocate(64), pair(32, 3)]),
            "hit" => renderer.sbt[4..6].copy_from_slice(&[allocate(64) + 8, pair(32, 1)]),
            "top" => _ = with_buffer_freed(renderer.traversable),
            _ => _ = with_buffer_freed(mesh),
        }
        assert_eq!(renderer.launch(0, 0, 1, SIZE), REFUSED);
    });
    for (case, message) in [
        ("parameters", "pipelineParams points into cudaMalloc #1, which was freed"),
        ("header", "sbt.raygenRecord does not start with a header"),
        ("miss", "sbt.missRecordBase needs 96 bytes"),
        ("hit", "not a multiple of 16"),
        ("top", "the handle at byte 24 of pipelineParams names a structure whose buffer"),
        ("mesh", "names a structure that instances one whose buffer"),
    ] {
        let outcome = application.run(case, &[]);
        assert_eq!(
            (outcome.status, outcome.faults().len(), outcome.capture.run.launches),
            (0, 1, 0),
            "{case}"
        );
        outcome.assert_says(message);
    }
}

#[test]
fn inputs_may_be_freed_after_a_build_and_a_structure_after_its_compaction() {
    let application = application(|_| {
        let mut renderer = Renderer::new();
        let (vertices, indices) = (allocate(48), upload(&[0_u16, 1, 2, 0, 2, 3]));
        let mesh = triangles(&renderer, vertices, indices).unwrap();
        let compact =
            |handle| renderer.optix("AccelCompact", &[renderer.context, 0, mesh, allocate(128), 128, handle]);
        let compacted = output(compact).unwrap();
        _ = (freed(vertices), freed(indices), with_buffer_freed(mesh));
        renderer.traversable = instances(&renderer, &[compacted; 3]).unwrap();
        renderer.render(input_with_negatives(&[]));
    });
    let outcome = application.run("", &[]);
    outcome.assert_clean();
    assert_eq!(outcome.capture.run.triangles, 6);
}
