//! The arguments of `optixAccelBuild` and `optixAccelCompact`.

use hotpixel_overlays::Kind;

use super::layout::*;
use super::traversables::Contents;
use super::{Array, Checked, Inspector, Stop, number};

/// One element of `buildInputs`.
struct Input {
    /// Such as `buildInputs[0].triangleArray`.
    name: String,
    motion_keys: u64,
    is_update: bool,
    abi: u64,
}

impl Input {
    fn field(&self, field: &str) -> String {
        format!("{}.{field}", self.name)
    }
}

impl Inspector<'_> {
    pub fn build(
        &mut self,
        abi: u64,
        options: u64,
        inputs: [u64; 2],
        buffers: [u64; 4],
        emitted: [u64; 2],
    ) -> Checked {
        let Some(&options) = self.remote.read_host::<BuildOptions>(options, 1)?.first() else {
            return Ok(());
        };
        let mut contents = Contents::default();
        for (index, raw) in self.remote.read_host::<BuildInput>(inputs[0], inputs[1])?.iter().enumerate() {
            let input = |variant: &str| Input {
                name: format!("buildInputs[{index}].{variant}"),
                motion_keys: options.motion_keys.max(1).into(),
                is_update: options.operation == OPERATION_UPDATE,
                abi,
            };
            match raw.kind {
                TRIANGLES => {
                    contents.triangles += self.triangles(&input("triangleArray"), raw.as_variant())?
                }
                CUSTOM_PRIMITIVES => {
                    self.custom_primitives(&input("customPrimitiveArray"), raw.as_variant())?
                }
                CURVES => self.curves(&input("curveArray"), raw.as_variant())?,
                SPHERES => self.spheres(&input("sphereArray"), raw.as_variant())?,
                INSTANCES => contents = self.instances(&input("instanceArray"), raw.as_variant())?,
                INSTANCE_POINTERS => {
                    contents = self.instance_pointers(&input("instanceArray"), raw.as_variant())?
                }
                _ => {}
            }
        }
        let [temporary, temporary_bytes, output, output_bytes] = buffers;
        self.structure_buffer("tempBuffer", temporary, temporary_bytes)?;
        self.structure_buffer("outputBuffer", output, output_bytes)?;
        for (index, property) in
            self.remote.read_host::<EmittedProperty>(emitted[0], emitted[1])?.iter().enumerate()
        {
            self.check(&Array::of_bytes(format!("emittedProperties[{index}].result"), property.result, 8))?;
        }
        self.known.traversables.next = contents;
        Ok(())
    }

    pub fn compact(&mut self, handle: u64, output: u64, output_bytes: u64) -> Checked {
        if let Some(loss) = self.known.traversables.loss(handle, &self.known.allocations) {
            return Err(Stop::Fault(Kind::OutOfBounds, format!("inputHandle names a structure {loss}")));
        }
        self.structure_buffer("outputBuffer", output, output_bytes)?;
        self.known.traversables.next = self.known.traversables.contents(handle).cloned().unwrap_or_default();
        Ok(())
    }

    fn structure_buffer(&mut self, name: &str, start: u64, size_bytes: u64) -> Checked {
        self.check(&Array::of_bytes(name, start, size_bytes).aligned(STRUCTURE_ALIGNMENT_BYTES))
    }

    /// Checks the array of each motion key. `arrays.start` is the host's list of their starts.
    fn keyed(&mut self, input: &Input, arrays: Array) -> Checked {
        let keys = if arrays.count == 0 { 0 } else { input.motion_keys };
        self.remote.read_host(arrays.start, keys)?.into_iter().enumerate().try_for_each(|(key, start)| {
            self.check(&Array {
                name: format!("{}[{key}]", input.field(&arrays.name)),
                start,
                ..arrays.clone()
            })
        })
    }

    /// Checks an array of indices into `limit` things. Each index uses `reach` of them in a row: one for a
    /// triangle's corner, and several for a curve's segment.
    fn indices(
        &mut self,
        array: &Array,
        index_bytes: u32,
        reach: u32,
        limit: u32,
        limit_name: &str,
    ) -> Checked {
        self.check_elements(array, |position, element| {
            let mut used =
                element.chunks(index_bytes as usize).map(|index| number(index) + u64::from(reach) - 1);
            used.find(|&index| index >= limit.into()).map_or(Ok(()), |index| {
                let message =
                    format!("{}[{position}] uses index {index}, but {limit_name} is {limit}", array.name);
                Err(Stop::Fault(Kind::OutOfBounds, message))
            })
        })
    }

    fn record_choice(&mut self, input: &Input, choice: RecordChoice, primitives: u32) -> Checked {
        let RecordChoice { buffer, element_bytes, stride_bytes, records, .. } = choice;
        // With one record there is nothing to choose, and OptiX does not read the buffer.
        if buffer == 0 || records < 2 || !matches!(element_bytes, 1 | 2 | 4) {
            return Ok(());
        }
        let array =
            Array::new(input.field("sbtIndexOffsetBuffer"), buffer, primitives, element_bytes, stride_bytes);
        self.indices(&array.aligned(element_bytes), element_bytes, 1, records, "numSbtRecords")
    }

    /// Gives the number of triangles.
    fn triangles(&mut self, input: &Input, mesh: Triangles) -> Checked<u64> {
        let Some((component_bytes, components)) = mesh.vertex_shape() else { return Ok(0) };
        let vertex_bytes = component_bytes * components;
        let vertices = Array::new(
            "vertexBuffers",
            mesh.vertex_buffers,
            mesh.vertices,
            vertex_bytes,
            mesh.vertex_stride_bytes,
        );
        self.keyed(input, vertices.aligned(component_bytes))?;
        if let Some(bytes) = mesh.index_bytes()
            && !(input.is_update && mesh.index_buffer == 0)
        {
            let name = input.field("indexBuffer");
            let triplets =
                Array::new(name, mesh.index_buffer, mesh.triplets, 3 * bytes, mesh.index_stride_bytes);
            self.indices(&triplets.aligned(bytes), bytes, 1, mesh.vertices, "numVertices")?;
        }
        if mesh.pre_transform != 0 && (input.abi < TRANSFORM_FORMAT_ABI || mesh.transform_format != 0) {
            self.check(&Array::of_bytes(input.field("preTransform"), mesh.pre_transform, 48).aligned(16))?;
        }
        let count =
            if mesh.index_buffer != 0 || mesh.triplets != 0 { mesh.triplets } else { mesh.vertices / 3 };
        self.record_choice(input, mesh.record_choice, count)?;
        Ok(count.into())
    }

    fn custom_primitives(&mut self, input: &Input, boxes: CustomPrimitives) -> Checked {
        let corners =
            Array::of_floats("aabbBuffers", boxes.box_buffers, boxes.primitives, 6, boxes.stride_bytes);
        self.keyed(input, corners.aligned(8))?;
        self.record_choice(input, boxes.record_choice, boxes.primitives)
    }

    fn curves(&mut self, input: &Input, curves: Curves) -> Checked {
        let Curves {
            vertices, vertex_buffers, vertex_stride_bytes, width_buffers, width_stride_bytes, ..
        } = curves;
        self.keyed(
            input,
            Array::of_floats("vertexBuffers", vertex_buffers, vertices, 3, vertex_stride_bytes),
        )?;
        self.keyed(input, Array::of_floats("widthBuffers", width_buffers, vertices, 1, width_stride_bytes))?;
        let name = input.field("indexBuffer");
        let firsts = Array::new(name, curves.index_buffer, curves.segments, 4, curves.index_stride_bytes);
        self.indices(&firsts.aligned(4), 4, curves.vertices_per_segment(), vertices, "numVertices")
    }

    fn spheres(&mut self, input: &Input, spheres: Spheres) -> Checked {
        let Spheres { vertex_buffers, vertex_stride_bytes, radius_buffers, radius_stride_bytes, .. } =
            spheres;
        let count = spheres.vertices;
        let radii = if spheres.single_radius != 0 { count.min(1) } else { count };
        self.keyed(input, Array::of_floats("vertexBuffers", vertex_buffers, count, 3, vertex_stride_bytes))?;
        self.keyed(input, Array::of_floats("radiusBuffers", radius_buffers, radii, 1, radius_stride_bytes))?;
        self.record_choice(input, spheres.record_choice, count)
    }

    fn instances(&mut self, input: &Input, list: Instances) -> Checked<Contents> {
        let stride_bytes = if input.abi >= INSTANCE_STRIDE_ABI { list.stride_bytes } else { 0 };
        let mut instances = Vec::new();
        self.read_instances(input.field("instances"), list.buffer, list.count, stride_bytes, &mut instances)?;
        self.instanced(input, &instances)
    }

    fn instance_pointers(&mut self, input: &Input, list: Instances) -> Checked<Contents> {
        let name = input.field("instances");
        let mut pointers = Vec::new();
        self.check_elements(&Array::new(&name, list.buffer, list.count, 8, 0).aligned(8), |_, pointer| {
            pointers.push(number(pointer));
            Ok(())
        })?;
        // Neighbours are read together.
        let mut instances = Vec::new();
        for run in
            pointers.chunk_by(|&first, &second| second.wrapping_sub(first) == size_of::<Instance>() as u64)
        {
            self.read_instances(
                format!("{name}[{}]", instances.len()),
                run[0],
                run.len() as u32,
                0,
                &mut instances,
            )?;
        }
        self.instanced(input, &instances)
    }

    fn read_instances(
        &mut self,
        name: String,
        start: u64,
        count: u32,
        stride_bytes: u32,
        into: &mut Vec<Instance>,
    ) -> Checked {
        let array = Array::new(name, start, count, size_of::<Instance>() as u32, stride_bytes).aligned(16);
        self.check_elements(&array, |_, instance| {
            into.push(bytemuck::pod_read_unaligned(instance));
            Ok(())
        })
    }

    fn instanced(&self, input: &Input, instances: &[Instance]) -> Checked<Contents> {
        let (traversables, mut contents) = (&self.known.traversables, Contents::default());
        for (index, instance) in
            instances.iter().enumerate().filter(|(_, instance)| instance.visibility_mask != 0)
        {
            if let Some(loss) = traversables.loss(instance.traversable, &self.known.allocations) {
                let message = format!(
                    "{}[{index}].traversableHandle names a structure {loss}",
                    input.field("instances")
                );
                return Err(Stop::Fault(Kind::OutOfBounds, message));
            }
            contents.children.push(instance.traversable);
            contents.triangles +=
                traversables.contents(instance.traversable).map_or(0, |child| child.triangles);
        }
        contents.children.sort_unstable();
        contents.children.dedup();
        Ok(contents)
    }
}
