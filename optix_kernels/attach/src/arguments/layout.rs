//! The leading fields of the OptiX structures that are checked. They are the same from 7.0 to 9.1, but where
//! noted. Fields of type `u64` are pointers: to the host where the name is plural, one for each motion key.

use std::mem::offset_of;

use bytemuck::{Pod, Zeroable};

pub const TRIANGLES: u32 = 0x2141;
pub const CUSTOM_PRIMITIVES: u32 = 0x2142;
pub const INSTANCES: u32 = 0x2143;
pub const INSTANCE_POINTERS: u32 = 0x2144;
pub const CURVES: u32 = 0x2145;
pub const SPHERES: u32 = 0x2146;
pub const OPERATION_UPDATE: u32 = 0x2162;

/// The first versions that have these fields: OptiX 7.1 and 7.6.
pub const TRANSFORM_FORMAT_ABI: u64 = 36;
pub const INSTANCE_STRIDE_ABI: u64 = 68;

pub const STRUCTURE_ALIGNMENT_BYTES: u32 = 128;
pub const RECORD_ALIGNMENT_BYTES: u32 = 16;
pub const RECORD_HEADER_BYTES: u32 = 32;

macro_rules! structures {
    ($($(#[$note:meta])* $name:ident { $($(#[$field_note:meta])* $field:ident: $type:ty,)* })*) => {$(
        $(#[$note])*
        #[repr(C)]
        #[derive(Debug, Clone, Copy, PartialEq, Pod, Zeroable)]
        pub struct $name { $($(#[$field_note])* pub $field: $type,)* }
    )*};
}

structures! {
    BuildOptions {
        _flags: u32,
        operation: u32,
        motion_keys: u16,
        _motion_flags: u16,
    }

    BuildInput {
        kind: u32,
        _padding: u32,
        union: [u64; 128],
    }

    /// Which of an input's SBT records each primitive uses.
    RecordChoice {
        _flags: u64,
        records: u32,
        _padding: u32,
        buffer: u64,
        element_bytes: u32,
        stride_bytes: u32,
    }

    Triangles {
        vertex_buffers: u64,
        vertices: u32,
        vertex_format: u32,
        vertex_stride_bytes: u32,
        _padding: u32,
        index_buffer: u64,
        triplets: u32,
        index_format: u32,
        index_stride_bytes: u32,
        _more_padding: u32,
        pre_transform: u64,
        record_choice: RecordChoice,
        _primitive_offset: u32,
        /// From [`TRANSFORM_FORMAT_ABI`].
        transform_format: u32,
    }

    CustomPrimitives {
        box_buffers: u64,
        primitives: u32,
        stride_bytes: u32,
        record_choice: RecordChoice,
    }

    Curves {
        basis: u32,
        segments: u32,
        vertex_buffers: u64,
        vertices: u32,
        vertex_stride_bytes: u32,
        width_buffers: u64,
        width_stride_bytes: u32,
        _normals: [u32; 5],
        index_buffer: u64,
        index_stride_bytes: u32,
        _flag: u32,
    }

    Spheres {
        vertex_buffers: u64,
        vertex_stride_bytes: u32,
        vertices: u32,
        radius_buffers: u64,
        radius_stride_bytes: u32,
        single_radius: u32,
        record_choice: RecordChoice,
    }

    Instances {
        buffer: u64,
        count: u32,
        /// From [`INSTANCE_STRIDE_ABI`].
        stride_bytes: u32,
    }

    Instance {
        _transform_id_and_sbt_offset: [u32; 14],
        visibility_mask: u32,
        _flags: u32,
        traversable: u64,
        _padding: u64,
    }

    EmittedProperty {
        result: u64,
        _kind: u64,
    }

    Records {
        base: u64,
        stride_bytes: u32,
        count: u32,
    }

    ShaderBindingTable {
        raygen: u64,
        exception: u64,
        miss: Records,
        hit_groups: Records,
        callables: Records,
    }
}

const _: () = {
    assert!(size_of::<BuildInput>() == 1032);
    assert!(offset_of!(Triangles, index_buffer) == 24 && offset_of!(Triangles, record_choice.buffer) == 72);
    assert!(offset_of!(Triangles, transform_format) == 92);
    assert!(offset_of!(CustomPrimitives, record_choice.buffer) == 32);
    assert!(offset_of!(Curves, index_buffer) == 56);
    assert!(offset_of!(Spheres, record_choice.buffer) == 48);
    assert!(size_of::<Instance>() == 80 && offset_of!(Instance, traversable) == 64);
    assert!(size_of::<ShaderBindingTable>() == 64);
};

impl BuildInput {
    pub fn as_variant<T: Pod>(&self) -> T {
        bytemuck::pod_read_unaligned(&bytemuck::bytes_of(&self.union)[..size_of::<T>()])
    }
}

impl Triangles {
    /// The size of a vertex's components, and how many it has, by `OptixVertexFormat`: floats, or else halves
    /// or normalised shorts.
    pub fn vertex_shape(&self) -> Option<(u32, u32)> {
        match self.vertex_format {
            0x2121 => Some((4, 3)),
            0x2122 => Some((4, 2)),
            0x2123 | 0x2125 => Some((2, 3)),
            0x2124 | 0x2126 => Some((2, 2)),
            _ => None,
        }
    }

    /// By `OptixIndicesFormat`; `None` for a mesh without indices.
    pub fn index_bytes(&self) -> Option<u32> {
        match self.index_format {
            0x2101 => Some(1),
            0x2102 => Some(2),
            0x2103 => Some(4),
            _ => None,
        }
    }
}

impl Curves {
    /// By `OptixPrimitiveType`: linear, quadratic or cubic.
    pub fn vertices_per_segment(&self) -> u32 {
        match self.basis {
            0x2503 => 2,
            0x2501 | 0x2505 | 0x2508 => 3,
            _ => 4,
        }
    }
}
