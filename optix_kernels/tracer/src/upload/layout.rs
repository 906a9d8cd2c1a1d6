//! The structures of `cuda/scene.cuh`, which explains their fields. Pointers are `u64`.

use bytemuck::{Pod, Zeroable};

/// No object, texture or table entry.
pub const NONE: u32 = u32::MAX;

/// Declares plain data with C's layout, and asserts its size.
macro_rules! shared {
    ($($name:ident, $bytes:literal { $($field:ident: $type:ty),* $(,)? })*) => {$(
        #[repr(C)]
        #[derive(Debug, Clone, Copy, Default, Pod, Zeroable)]
        pub struct $name {
            $(pub $field: $type),*
        }

        const _: () = assert!(size_of::<$name>() == $bytes);
    )*};
}

shared! {
    Attribute, 16 { address: u64, stride_bytes: u32, components: u32 }

    Object, 224 {
        world_from_object: [f32; 12],
        normal_from_object: [f32; 12],
        positions: Attribute,
        normals: Attribute,
        uvs: [Attribute; 2],
        tangents: Attribute,
        colors: Attribute,
        indices: u64,
        material: u32,
        first_density: u32,
        handedness: f32,
        position_error: f32,
        padding: u64,
    }

    Texture, 48 {
        image_from_uv: [f32; 4],
        offset: [f32; 2],
        texels: u64,
        size: [u32; 2],
        slot: u32,
        wrap: [u8; 2],
        uv_set: u8,
        nearest: u8,
    }

    Material, 112 {
        base_color: [f32; 3],
        metallic: f32,
        emission: [f32; 3],
        roughness: f32,
        specular_color: [f32; 3],
        specular: f32,
        transmission: f32,
        ior: f32,
        thin_walled: u32,
        double_sided: u32,
        first_texture: u32,
        end_texture: u32,
        normal_scale: f32,
        emission_texture: u32,
        absorption: [f32; 3],
        alpha: f32,
        alpha_cutoff: f32,
        alpha_texture: u32,
        opaque: u32,
        padding: u32,
    }

    Alias, 8 { keep: f32, other: u32 }

    Emitter, 112 {
        corner: [f32; 3],
        inverse_density: f32,
        edge1: [f32; 3],
        position_error: f32,
        edge2: [f32; 3],
        texture: u32,
        normal: [f32; 3],
        double_sided: u32,
        emission: [f32; 3],
        padding: u32,
        uvs: [[f32; 2]; 3],
        end_padding: u64,
    }

    PunctualLight, 48 {
        position: [f32; 3],
        is_local: f32,
        intensity: [f32; 3],
        inverse_range_squared: f32,
        cone_axis: [f32; 3],
        cone_offset: f32,
    }

    Owner, 8 { object: u32, first_primitive: u32 }

    Environment, 40 { texels: u64, cells: u64, cell_densities: u64, size: [u32; 2], grid: [u32; 2] }

    Lights, 56 {
        emitters: u64,
        emitter_choice: u64,
        emitter_densities: u64,
        punctual: u64,
        punctual_choice: u64,
        emitter_count: u32,
        punctual_count: u32,
        environment_share: f32,
        environment_and_punctual_share: f32,
    }

    Camera, 56 {
        origin: [f32; 3],
        direction: [f32; 3],
        right: [f32; 3],
        down: [f32; 3],
        orthographic: u32,
        padding: u32,
    }

    Params, 288 {
        traversable: u64,
        objects: u64,
        owners: u64,
        materials: u64,
        textures: u64,
        merged_instances: u32,
        second_merged_owner: u32,
        first_instance_owner: u32,
        world_scale: f32,
        world_origin: [f32; 3],
        film_offset: u32,
        environment: Environment,
        lights: Lights,
        camera: Camera,
        film: u64,
        hidden: u64,
        data: u64,
        data_bytes: u64,
        first_pixel: [u32; 2],
        film_width: u32,
        seed: u32,
        first_sample: u32,
        end_sample: u32,
        max_depth: u32,
        ray_flags: u32,
    }
}
