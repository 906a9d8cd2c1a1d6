//! Builds acceleration structures.
//!
//! All structures of one level share their input, scratch and output buffers, and the host waits once for
//! the whole level, so a mesh costs two queued calls and no allocation.

use std::borrow::Cow;

use super::abi::{self, BuildInput};
use super::context::Context;
use crate::{Buffer, Instance, Result, Traversable, TriangleMesh};

pub struct Accel {
    handle: u64,
    _levels: Vec<Buffer>,
}

impl Traversable for Accel {
    fn handle(&self) -> u64 {
        self.handle
    }
}

pub fn build(context: &Context, meshes: &[TriangleMesh], instances: &[Instance]) -> Result<Accel> {
    if instances.iter().all(|instance| meshes[instance.mesh as usize].triangles.is_empty()) {
        return Ok(Accel { handle: 0, _levels: Vec::new() });
    }
    let (bottom, children) = build_meshes(context, meshes)?;
    let records: Vec<_> = (0..)
        .zip(instances)
        .map(|(id, instance)| abi::Instance {
            transform: instance.world_from_object,
            id,
            record_offset: 0,
            visibility_mask: instance.visibility_mask.into(),
            flags: 0,
            child: children[instance.mesh as usize],
            padding: 0,
        })
        .collect();
    let buffer = Buffer::holding(context.cuda.clone(), &records)?;
    let (top, handles) =
        build_level(context, &[BuildInput::instances(buffer.address(), records.len() as u32)])?;
    Ok(Accel { handle: handles[0], _levels: vec![bottom, top] })
}

pub fn build_flat(context: &Context, mesh: TriangleMesh) -> Result<Accel> {
    let (memory, handles) = build_meshes(context, &[mesh])?;
    Ok(Accel { handle: handles[0], _levels: vec![memory] })
}

/// Returns the structures' memory and a handle for each mesh, which is 0 for an empty one.
fn build_meshes(context: &Context, meshes: &[TriangleMesh]) -> Result<(Buffer, Vec<u64>)> {
    let drawn = || meshes.iter().filter(|mesh| !mesh.triangles.is_empty());
    let (offsets, bytes) = pack(
        drawn().flat_map(|mesh| [size_of_val(mesh.positions) as u64, size_of_val(mesh.triangles) as u64]),
    );
    let geometry = Buffer::zeroed(context.cuda.clone(), bytes)?;
    let addresses: Vec<_> = offsets.iter().map(|offset| geometry.address() + offset).collect();
    let mut inputs = Vec::new();
    for (index, mesh) in drawn().enumerate() {
        let (positions, triangles) = collapse_non_finite(mesh);
        geometry.write(offsets[2 * index], &positions)?;
        geometry.write(offsets[2 * index + 1], &triangles)?;
        let flags: &'static u32 = if mesh.opaque { &abi::GEOMETRY_DISABLE_ANY_HIT } else { &0 };
        inputs.push(BuildInput::triangles(&abi::TriangleArray {
            vertex_buffers: (&raw const addresses[2 * index]).expose_provenance(),
            vertex_count: positions.len() as u32,
            vertex_format: abi::VERTICES_FLOAT3,
            indices: addresses[2 * index + 1],
            triangle_count: triangles.len() as u32,
            index_format: abi::INDICES_U32X3,
            flags: std::ptr::from_ref(flags).expose_provenance(),
            record_count: 1,
            ..Default::default()
        }));
    }
    let (memory, handles) = build_level(context, &inputs)?;
    let mut handles = handles.into_iter();
    let handle_of =
        |mesh: &TriangleMesh| if mesh.triangles.is_empty() { 0 } else { handles.next().unwrap_or(0) };
    Ok((memory, meshes.iter().map(handle_of).collect()))
}

type Triples<'a, T> = Cow<'a, [[T; 3]]>;

/// OptiX leaves non-finite vertices undefined, but never reports a hit on a triangle that is one point.
fn collapse_non_finite<'a>(mesh: &TriangleMesh<'a>) -> (Triples<'a, f32>, Triples<'a, u32>) {
    let finite = |position: &[f32; 3]| position.iter().all(|x| x.is_finite());
    if mesh.positions.iter().all(finite) {
        return (mesh.positions.into(), mesh.triangles.into());
    }
    let stand_in = mesh.positions.iter().copied().find(finite).unwrap_or_default();
    let whole = |triangle: &[u32; 3]| triangle.iter().all(|&corner| finite(&mesh.positions[corner as usize]));
    (
        mesh.positions.iter().map(|position| if finite(position) { *position } else { stand_in }).collect(),
        mesh.triangles.iter().map(|triangle| if whole(triangle) { *triangle } else { [0; 3] }).collect(),
    )
}

/// Builds and compacts one structure for each input, all in one buffer.
fn build_level(context: &Context, inputs: &[BuildInput]) -> Result<(Buffer, Vec<u64>)> {
    let Context { api, handle: optix, .. } = *context;
    let allocate = |bytes| Buffer::zeroed(context.cuda.clone(), bytes);
    let options = abi::BuildOptions {
        flags: abi::BUILD_ALLOW_COMPACTION | abi::BUILD_PREFER_FAST_TRACE,
        operation: abi::OPERATION_BUILD,
        no_motion: [0; 3],
    };
    let mut sizes: Vec<_> = inputs.iter().map(|_| abi::BuildSizes::default()).collect();
    for (input, size) in inputs.iter().zip(&mut sizes) {
        // SAFETY: the host pointers in the input are alive in the caller.
        let measure = || unsafe { (api.accel_memory_usage)(optix, &options, input, 1, size) };
        context.call("optixAccelComputeMemoryUsage", measure)?;
    }

    let scratch = allocate(sizes.iter().map(|size| size.scratch_bytes).max().unwrap_or(0))?;
    let (offsets, bytes) = pack(sizes.iter().map(|size| size.output_bytes));
    let loose = allocate(bytes)?;
    let compacted_sizes = allocate(8 * inputs.len() as u64)?;
    let mut handles = vec![0; inputs.len()];
    for (index, handle) in handles.iter_mut().enumerate() {
        let address = compacted_sizes.address() + 8 * index as u64;
        let emit = abi::Emit { address, property: abi::PROPERTY_COMPACTED_SIZE };
        // SAFETY: the buffers have the sizes that OptiX asked for, and outlive the read below, which waits.
        context.call("optixAccelBuild", || unsafe {
            (api.accel_build)(
                optix,
                0,
                &options,
                &inputs[index],
                1,
                scratch.address(),
                scratch.size_bytes(),
                loose.address() + offsets[index],
                sizes[index].output_bytes,
                handle,
                &emit,
                1,
            )
        })?;
    }
    let sizes: Vec<u64> = compacted_sizes.read(0, inputs.len())?;
    drop(scratch);

    let (offsets, bytes) = pack(sizes.iter().copied());
    let tight = allocate(bytes)?;
    for ((handle, offset), size) in handles.iter_mut().zip(offsets).zip(sizes) {
        // SAFETY: the handle was built above, and the output has its compacted size.
        let compact =
            || unsafe { (api.accel_compact)(optix, 0, *handle, tight.address() + offset, size, handle) };
        context.call("optixAccelCompact", compact)?;
    }
    context.cuda.wait()?;
    Ok((tight, handles))
}

/// Aligned offsets for parts of these sizes, and their total.
fn pack(sizes_bytes: impl Iterator<Item = u64>) -> (Vec<u64>, u64) {
    let mut end = 0;
    let mut place = |bytes: u64| {
        let start = end;
        end += bytes.next_multiple_of(abi::BUILD_ALIGNMENT);
        start
    };
    (sizes_bytes.map(&mut place).collect(), end)
}
