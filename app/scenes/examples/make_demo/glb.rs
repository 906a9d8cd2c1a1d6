//! Just enough of a GLB writer.

use bytemuck::Pod;
use glam::{Affine3A, Mat4};
use hotpixel_tracer::scene::Bounds;
use serde_json::{Value, json};

use crate::shapes::Shape;

const U16: u32 = 5123;
const F32: u32 = 5126;

#[derive(Default)]
pub struct Glb {
    binary: Vec<u8>,
    views: Vec<Value>,
    accessors: Vec<Value>,
    materials: Vec<Value>,
    meshes: Vec<Value>,
    nodes: Vec<Value>,
    cameras: Vec<Value>,
}

impl Glb {
    /// Returns a primitive with no material. Its normals start `normals_offset_bytes` into their view.
    pub fn primitive(&mut self, shape: &Shape, normals_offset_bytes: usize) -> Value {
        let bounds: Bounds = shape.positions.iter().copied().collect();
        let positions = self.accessor(&shape.positions, "VEC3", F32, 0);
        self.accessors[positions]["min"] = json!(bounds.min.to_array());
        self.accessors[positions]["max"] = json!(bounds.max.to_array());
        let normals = self.accessor(&shape.normals, "VEC3", F32, normals_offset_bytes);
        let mut attributes = json!({"POSITION": positions, "NORMAL": normals});
        if !shape.uvs.is_empty() {
            attributes["TEXCOORD_0"] = self.accessor(&shape.uvs, "VEC2", F32, 0).into();
        }
        if !shape.colors.is_empty() {
            attributes["COLOR_0"] = self.accessor(&shape.colors, "VEC3", F32, 0).into();
        }
        json!({"attributes": attributes, "indices": self.accessor(&shape.indices, "SCALAR", U16, 0)})
    }

    pub fn object(&mut self, name: &str, primitive: &Value, material: Value, world_from_object: Affine3A) {
        let mut primitive = primitive.clone();
        primitive["material"] = push(&mut self.materials, material).into();
        let mesh = push(&mut self.meshes, json!({"name": name, "primitives": [primitive]}));
        self.nodes.push(
            json!({"name": name, "mesh": mesh, "matrix": Mat4::from(world_from_object).to_cols_array()}),
        );
    }

    pub fn camera(&mut self, world_from_camera: Affine3A, yfov_radians: f64) {
        let lens = json!({"yfov": yfov_radians, "aspectRatio": 16.0 / 9.0, "znear": 0.1});
        let camera =
            push(&mut self.cameras, json!({"name": "Studio", "type": "perspective", "perspective": lens}));
        self.nodes.push(json!({"camera": camera, "matrix": Mat4::from(world_from_camera).to_cols_array()}));
    }

    pub fn finish(mut self) -> Vec<u8> {
        let extensions = ["emissive_strength", "specular", "transmission", "volume"];
        let document = json!({
            "asset": {"version": "2.0", "generator": "hotpixel's make_demo"},
            "extensionsUsed": extensions.map(|name| format!("KHR_materials_{name}")),
            "scene": 0,
            "scenes": [{"nodes": (0..self.nodes.len()).collect::<Vec<_>>()}],
            "nodes": self.nodes,
            "cameras": self.cameras,
            "meshes": self.meshes,
            "materials": self.materials,
            "accessors": self.accessors,
            "bufferViews": self.views,
            "buffers": [{"byteLength": self.binary.len()}],
        });
        let mut text = document.to_string().into_bytes();
        text.resize(text.len().next_multiple_of(4), b' ');
        self.binary.resize(self.binary.len().next_multiple_of(4), 0);
        let word = |value: usize| (value as u32).to_le_bytes();
        let header =
            [*b"glTF", word(2), word(28 + text.len() + self.binary.len()), word(text.len()), *b"JSON"];
        [header.as_flattened(), &text, &word(self.binary.len()), b"BIN\0", &self.binary].concat()
    }

    fn accessor<T: Pod>(
        &mut self,
        elements: &[T],
        shape: &str,
        component_type: u32,
        offset_bytes: usize,
    ) -> usize {
        let start = self.binary.len().next_multiple_of(4);
        self.binary.resize(start + offset_bytes, 0);
        self.binary.extend_from_slice(bytemuck::cast_slice(elements));
        let view = json!({"buffer": 0, "byteOffset": start, "byteLength": self.binary.len() - start});
        let accessor = json!({
            "bufferView": push(&mut self.views, view),
            "byteOffset": offset_bytes,
            "componentType": component_type,
            "type": shape,
            "count": elements.len(),
        });
        push(&mut self.accessors, accessor)
    }
}

fn push(list: &mut Vec<Value>, item: Value) -> usize {
    list.push(item);
    list.len() - 1
}
