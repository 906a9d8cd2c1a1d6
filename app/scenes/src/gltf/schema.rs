//! The part of glTF 2.0's JSON that is rendered or checked, with the specification's names and defaults.
//!
//! Nothing is validated here. The `gltf` crate was the alternative, but it refuses files whose faults must be
//! kept, and panics on dangling references.

use std::collections::BTreeMap;

use serde::Deserialize;

/// Declares structs whose fields are all optional, each with its type's default unless one is given.
macro_rules! objects {
    ($($name:ident { $($(#[$attribute:meta])* $field:ident: $type:ty $(= $default:expr)?,)* })*) => {$(
        #[derive(Debug, Clone, Deserialize)]
        #[serde(default, rename_all = "camelCase", expecting = "an object")]
        pub struct $name { $($(#[$attribute])* pub $field: $type,)* }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: objects!(@default $($default)?),)* }
            }
        }
    )*};
    (@default) => { Default::default() };
    (@default $default:expr) => { $default };
}

/// Stands for a required index that is absent, and dangles like any other.
pub const MISSING: usize = usize::MAX;

/// Accessors by semantic, such as `POSITION`.
pub type Attributes = BTreeMap<String, usize>;

objects! {
    Document {
        asset: Asset,
        extensions_used: Vec<String>,
        extensions_required: Vec<String>,
        scene: Option<usize>,
        scenes: Vec<Scene>,
        nodes: Vec<Node>,
        meshes: Vec<Mesh>,
        skins: Vec<Skin>,
        cameras: Vec<Camera>,
        materials: Vec<Material>,
        textures: Vec<Texture>,
        samplers: Vec<Sampler>,
        images: Vec<Image>,
        accessors: Vec<Accessor>,
        buffer_views: Vec<BufferView>,
        buffers: Vec<Buffer>,
        extensions: DocumentExtensions,
    }
    Asset { version: String, }
    DocumentExtensions { #[serde(rename = "KHR_lights_punctual")] punctual: Lights, }
    Lights { lights: Vec<Light>, }
    Light {
        name: String,
        #[serde(rename = "type")] kind: String,
        color: [f32; 3] = [1.0; 3],
        intensity: f32 = 1.0,
        range: Option<f32>,
        spot: Spot,
    }
    Spot { inner_cone_angle: f32, outer_cone_angle: f32 = std::f32::consts::FRAC_PI_4, }

    Scene { nodes: Vec<usize>, }
    Node {
        name: String,
        children: Vec<usize>,
        matrix: Option<Box<[f64; 16]>>,
        translation: [f64; 3],
        rotation: [f64; 4] = [0.0, 0.0, 0.0, 1.0],
        scale: [f64; 3] = [1.0; 3],
        mesh: Option<usize>,
        skin: Option<usize>,
        camera: Option<usize>,
        weights: Vec<f32>,
        extensions: NodeExtensions,
    }
    NodeExtensions {
        #[serde(rename = "KHR_lights_punctual")] punctual: Option<NodeLight>,
        #[serde(rename = "EXT_mesh_gpu_instancing")] instancing: Instancing,
        #[serde(rename = "KHR_node_visibility")] visibility: Visibility,
    }
    NodeLight { light: usize = MISSING, }
    Instancing { attributes: Attributes, }
    Visibility { visible: bool = true, }
    Skin { joints: Vec<usize>, inverse_bind_matrices: Option<usize>, }
    Camera { name: String, perspective: Option<Perspective>, orthographic: Option<Orthographic>, }
    Perspective { yfov: f32, aspect_ratio: Option<f32>, }
    Orthographic { xmag: f32, ymag: f32, }

    Mesh { name: String, primitives: Vec<Primitive>, weights: Vec<f32>, }
    Primitive {
        attributes: Attributes,
        indices: Option<usize>,
        material: Option<usize>,
        mode: u32 = 4,
        targets: Vec<Attributes>,
        extensions: PrimitiveExtensions,
    }
    PrimitiveExtensions { #[serde(rename = "KHR_draco_mesh_compression")] draco: Option<Draco>, }
    Draco { buffer_view: usize = MISSING, attributes: Attributes, }

    Accessor {
        buffer_view: Option<usize>,
        byte_offset: u32,
        component_type: u32,
        normalized: bool,
        count: u64,
        #[serde(rename = "type")] shape: String,
        min: Vec<f64>,
        max: Vec<f64>,
        sparse: Option<Sparse>,
    }
    Sparse { count: u32, indices: SparseArray, values: SparseArray, }
    SparseArray { buffer_view: usize = MISSING, byte_offset: u32, component_type: u32, }
    BufferView {
        buffer: usize = MISSING,
        byte_offset: usize,
        byte_length: usize,
        byte_stride: Option<u32>,
        extensions: ViewExtensions,
    }
    ViewExtensions { #[serde(rename = "EXT_meshopt_compression")] meshopt: Option<Meshopt>, }
    Meshopt {
        buffer: usize = MISSING,
        byte_offset: usize,
        byte_length: usize,
        byte_stride: u32,
        count: u32,
        mode: String,
        filter: String = "NONE".to_owned(),
    }
    Buffer { uri: Option<String>, byte_length: usize, extensions: BufferExtensions, }
    BufferExtensions { #[serde(rename = "EXT_meshopt_compression")] meshopt: MeshoptBuffer, }
    MeshoptBuffer { fallback: bool, }

    Material {
        name: String,
        pbr_metallic_roughness: MetallicRoughness,
        normal_texture: Option<TextureInfo>,
        emissive_factor: [f32; 3],
        emissive_texture: Option<TextureInfo>,
        alpha_mode: String,
        alpha_cutoff: f32 = 0.5,
        double_sided: bool,
        extensions: MaterialExtensions,
    }
    MetallicRoughness {
        base_color_factor: [f32; 4] = [1.0; 4],
        base_color_texture: Option<TextureInfo>,
        metallic_factor: f32 = 1.0,
        roughness_factor: f32 = 1.0,
        metallic_roughness_texture: Option<TextureInfo>,
    }
    MaterialExtensions {
        #[serde(rename = "KHR_materials_emissive_strength")] emission: EmissiveStrength,
        #[serde(rename = "KHR_materials_ior")] ior: Ior,
        #[serde(rename = "KHR_materials_specular")] specular: Specular,
        #[serde(rename = "KHR_materials_transmission")] transmission: Transmission,
        #[serde(rename = "KHR_materials_volume")] volume: Volume,
        #[serde(rename = "KHR_materials_pbrSpecularGlossiness")] glossy: Option<SpecularGlossiness>,
    }
    EmissiveStrength { emissive_strength: f32 = 1.0, }
    Ior { ior: f32 = 1.5, }
    Specular {
        specular_factor: f32 = 1.0,
        specular_texture: Option<TextureInfo>,
        specular_color_factor: [f32; 3] = [1.0; 3],
    }
    Transmission { transmission_factor: f32, transmission_texture: Option<TextureInfo>, }
    Volume {
        thickness_factor: f32,
        attenuation_distance: f32 = f32::INFINITY,
        attenuation_color: [f32; 3] = [1.0; 3],
    }
    SpecularGlossiness {
        diffuse_factor: [f32; 4] = [1.0; 4],
        diffuse_texture: Option<TextureInfo>,
        glossiness_factor: f32 = 1.0,
    }
    TextureInfo { index: usize = MISSING, tex_coord: u32, scale: f32 = 1.0, extensions: TextureInfoExtensions, }
    TextureInfoExtensions { #[serde(rename = "KHR_texture_transform")] transform: TextureTransform, }
    TextureTransform { offset: [f32; 2], rotation: f32, scale: [f32; 2] = [1.0; 2], tex_coord: Option<u32>, }
    Texture { source: Option<usize>, sampler: Option<usize>, extensions: TextureExtensions, }
    TextureExtensions { #[serde(rename = "EXT_texture_webp")] webp: WebpTexture, }
    WebpTexture { source: Option<usize>, }
    Sampler { mag_filter: u32, wrap_s: u32, wrap_t: u32, }
    Image { name: String, uri: Option<String>, buffer_view: Option<usize>, }
}
