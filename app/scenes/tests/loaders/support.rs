//! Small files to load, and ways to look at the result.

use std::io::Cursor;

use base64::Engine;
use bytemuck::Pod;
use glam::Vec3;
use hotpixel_tracer::scene::Scene;
use serde_json::{Value, json};

pub const I8: u32 = 5120;
pub const U8: u32 = 5121;
pub const U16: u32 = 5123;
pub const F32: u32 = 5126;

pub const QUAD: [[f32; 3]; 4] = [[0., 0., 0.], [1., 0., 0.], [1., 1., 0.], [0., 1., 0.]];

/// Writes the files to a new folder and loads the first. An error comes back as its message.
pub fn load_files(files: &[(&str, &[u8])]) -> Result<Scene, String> {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }
    hotpixel_scenes::load(&folder.path().join(files[0].0)).map_err(|error| error.to_string())
}

pub fn load(name: &str, contents: impl AsRef<[u8]>) -> Result<Scene, String> {
    load_files(&[(name, contents.as_ref())])
}

/// Every triangle as drawn, in world space.
pub fn triangles(scene: &Scene) -> Vec<[[f32; 3]; 3]> {
    let of_instances = scene.instances.iter().map(|instance| {
        let mesh = &scene[instance.mesh];
        let positions = scene[mesh.positions].elements::<Vec3>();
        let place =
            |index: u32| instance.world_from_object.transform_point3(positions[index as usize]).to_array();
        scene.clamped_triangles(mesh).iter().map(|triangle| triangle.map(place)).collect::<Vec<_>>()
    });
    of_instances.flatten().collect()
}

#[track_caller]
pub fn assert_problem(scene: &Scene, part: &str, needs_memory_checks: bool) {
    let found = scene.problems.iter().find(|problem| problem.message.contains(part));
    assert_eq!(
        found.map(|problem| problem.needs_memory_checks),
        Some(needs_memory_checks),
        "{part:?} in {:#?}",
        scene.problems
    );
}

#[track_caller]
pub fn assert_refused(outcome: Result<Scene, String>, part: &str) {
    let message = outcome.err().unwrap_or_else(|| panic!("it loaded, despite {part:?}"));
    assert!(message.contains(part), "{part:?} is not in {message:?}");
}

/// A text file as other editors and systems save it.
pub fn variants(text: &str) -> [String; 3] {
    [format!("\u{feff}{text}"), text.replace('\n', "\r\n"), text.replace(' ', " \t")]
}

/// One row of texels.
pub fn png(texels: &[[u8; 4]]) -> Vec<u8> {
    let image = image::RgbaImage::from_raw(texels.len() as u32, 1, texels.as_flattened().to_vec()).unwrap();
    let mut bytes = Cursor::new(Vec::new());
    image.write_to(&mut bytes, image::ImageFormat::Png).unwrap();
    bytes.into_inner()
}

pub fn data_uri(bytes: &[u8]) -> String {
    format!(
        "data:application/octet-stream;base64,{}",
        base64::engine::general_purpose::STANDARD.encode(bytes)
    )
}

/// A glTF file with one buffer.
#[derive(Clone)]
pub struct Gltf {
    pub json: Value,
    pub binary: Vec<u8>,
}

impl Gltf {
    /// The mesh "Wheel" on one node: accessor 0 holds [`QUAD`], and accessor 1 the indices of two triangles.
    pub fn quad() -> Self {
        let json = json!({
            "asset": {"version": "2.0"},
            "scenes": [{"nodes": [0]}],
            "nodes": [{"mesh": 0}],
            "meshes": [{"name": "Wheel", "primitives": [{"attributes": {"POSITION": 0}, "indices": 1}]}],
            "accessors": [],
            "bufferViews": [],
        });
        let mut gltf = Self { json, binary: Vec::new() };
        gltf.accessor(&QUAD, "VEC3", F32);
        gltf.accessor(&[0_u16, 1, 2, 0, 2, 3], "SCALAR", U16);
        gltf
    }

    pub fn view<T: Pod>(&mut self, elements: &[T]) -> usize {
        self.binary.resize(self.binary.len().next_multiple_of(4), 0);
        let view = json!({"buffer": 0, "byteOffset": self.binary.len(), "byteLength": size_of_val(elements)});
        self.binary.extend_from_slice(bytemuck::cast_slice(elements));
        self.push("bufferViews", view)
    }

    pub fn accessor<T: Pod>(&mut self, elements: &[T], shape: &str, component_type: u32) -> usize {
        let view = self.view(elements);
        self.push("accessors", json!({"bufferView": view, "type": shape, "componentType": component_type, "count": elements.len()}))
    }

    pub fn attribute<T: Pod>(
        &mut self,
        semantic: &str,
        elements: &[T],
        shape: &str,
        component_type: u32,
    ) -> usize {
        let accessor = self.accessor(elements, shape, component_type);
        self.primitive()["attributes"][semantic] = accessor.into();
        accessor
    }

    pub fn primitive(&mut self) -> &mut Value {
        &mut self.json["meshes"][0]["primitives"][0]
    }

    pub fn push(&mut self, list: &str, item: Value) -> usize {
        let list = self.json[list].as_array_mut().unwrap();
        list.push(item);
        list.len() - 1
    }

    pub fn text(&self) -> String {
        let mut json = self.json.clone();
        if json.get("buffers").is_none() {
            json["buffers"] = json!([{"byteLength": self.binary.len(), "uri": data_uri(&self.binary)}]);
        }
        format!("{json:#}")
    }

    pub fn load(&self) -> Result<Scene, String> {
        load("scene.gltf", self.text())
    }

    /// Loads it with one JSON value replaced or added, at a path such as `nodes/0/scale`.
    pub fn load_with(&self, path: &str, value: Value) -> Result<Scene, String> {
        let mut changed = self.clone();
        *path.split('/').fold(&mut changed.json, |json, step| match step.parse::<usize>() {
            Ok(index) => &mut json[index],
            Err(_) => &mut json[step],
        }) = value;
        changed.load()
    }
}
