//! Valid files, damaged at random: each is refused, or gives a scene that keeps its invariants.
//!
//! `HOTPIXEL_MUTATIONS` sets the number of seeds, for a longer search.

use fastrand::Rng;
use glam::{Mat4, Vec2, Vec3};
use hotpixel_tracer::scene::Scene;
use serde_json::{Value, json};

use crate::support::*;
use crate::{images, obj, ply};

fn for_each_seed(try_seed: impl Fn(&mut Rng)) {
    for seed in 0..std::env::var("HOTPIXEL_MUTATIONS").map_or(400, |count| count.parse().unwrap()) {
        let outcome =
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| try_seed(&mut Rng::with_seed(seed))));
        assert!(outcome.is_ok(), "seed {seed}");
    }
}

fn assert_sound(outcome: Result<Scene, String>) {
    let Ok(scene) = outcome else { return };
    let is_flagged = scene.problems.iter().any(|problem| problem.needs_memory_checks);
    assert!(is_flagged || scene.accessors.iter().all(|accessor| accessor.is_aligned()));
    assert!(scene.instances.iter().all(|instance| instance.world_from_object.inverse().is_finite()));
    assert_eq!(triangles(&scene).len() as u64, scene.triangle_count());
    for mesh in &scene.meshes {
        let indices = mesh.indices.map(|indices| scene[indices].elements::<u32>());
        assert!(indices.as_ref().is_none_or(|indices| indices.len() == 3 * mesh.triangle_count as usize));
        let largest = indices.map_or(3 * mesh.triangle_count - 1, |indices| *indices.iter().max().unwrap());
        let attributes =
            [Some(mesh.positions), mesh.normals, mesh.tangents, mesh.uvs[0], mesh.uvs[1], mesh.colors];
        assert!(
            is_flagged || attributes.into_iter().flatten().all(|id| scene[id].count() > largest as usize)
        );
        let material = &scene[mesh.material];
        assert!(
            material.base_color.is_finite()
                && material.emission.is_finite()
                && material.absorption.is_finite()
        );
        assert!(material.base_color_texture.is_none_or(|texture| !scene[texture.image].texels.is_empty()));
    }
    let camera = scene.default_camera(1.5);
    assert!(camera.world_from_camera.is_finite() && camera.pivot_distance > 0.0, "{camera:?}");
}

fn damage_bytes(rng: &mut Rng, bytes: &[u8]) -> Vec<u8> {
    const WORDS: [&[u8]; 9] =
        [b"0", b"-", b"4294967295", b"e38", b"nan", b"\n", b"/", b"\\\n", b"\xff\xff\xff\x7f"];
    let mut bytes = bytes.to_vec();
    for _ in 0..rng.usize(1..4) {
        let at = rng.usize(..bytes.len());
        match rng.u8(..10) {
            0 => bytes.truncate(at + 1),
            1..4 => drop(bytes.splice(at..at + rng.usize(..2), rng.choice(WORDS).unwrap().iter().copied())),
            4..7 => bytes[at] = rng.u8(b'0'..=b'9'),
            _ => bytes[at] = rng.u8(..),
        }
    }
    bytes
}

fn damage_json(rng: &mut Rng, json: &mut Value) {
    fn numbers<'a>(json: &'a mut Value, found: &mut Vec<&'a mut Value>) {
        match json {
            Value::Array(items) => items.iter_mut().for_each(|item| numbers(item, found)),
            Value::Object(fields) => fields.values_mut().for_each(|field| numbers(field, found)),
            Value::Number(_) => found.push(json),
            _ => {}
        }
    }
    let mut found = Vec::new();
    numbers(json, &mut found);
    let small = json!(rng.u8(..14));
    let odd = json!([0, 255, 5121, 5125, u32::MAX, u64::MAX, -1, 3e38, 1e39, 1e-30, null]);
    *rng.choice(found).unwrap() =
        if rng.bool() { small } else { rng.choice(odd.as_array().unwrap()).unwrap().clone() };
}

/// Uses most of what the loader reads.
fn rich_gltf() -> Gltf {
    let mut gltf = Gltf::quad();
    let normals = gltf.attribute("NORMAL", &[Vec3::Z; 4], "VEC3", F32);
    gltf.attribute("TEXCOORD_0", &[Vec2::ZERO; 4], "VEC2", F32);
    gltf.attribute("JOINTS_0", &[[0_u8; 4]; 4], "VEC4", U8);
    gltf.attribute("WEIGHTS_0", &[[1.0_f32, 0.0, 0.0, 0.0]; 4], "VEC4", F32);
    let (binds, image) = (gltf.accessor(&[Mat4::IDENTITY], "MAT4", F32), gltf.view(&png(&[[9; 4]; 2])));
    let sparse = json!({"count": 2, "indices": {"bufferView": 1, "componentType": U16}, "values": {"bufferView": 0, "byteOffset": 0}});
    let target =
        gltf.push("accessors", json!({"componentType": F32, "type": "VEC3", "count": 4, "sparse": sparse}));
    let extensions = json!({"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": normals}}, "KHR_lights_punctual": {"light": 0}});
    gltf.json["accessors"][normals]["byteOffset"] = 0.into();
    gltf.json["bufferViews"][0]["byteStride"] = 12.into();
    gltf.primitive()["targets"] = json!([{"POSITION": target}]);
    gltf.primitive()["material"] = 0.into();
    gltf.primitive()["mode"] = 4.into();
    let material =
        json!({"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}, "emissiveFactor": [1, 1, 1]});
    for (key, value) in [
        ("materials", json!([material])),
        ("textures", json!([{"source": 0}])),
        ("images", json!([{"bufferView": image}])),
        ("skins", json!([{"joints": [1], "inverseBindMatrices": binds}])),
        ("cameras", json!([{"perspective": {"yfov": 1}}])),
        ("extensions", json!({"KHR_lights_punctual": {"lights": [{"type": "spot", "intensity": 2}]}})),
        (
            "nodes",
            json!([
                {"mesh": 0, "skin": 0, "weights": [1], "children": [1]},
                {"mesh": 0, "camera": 0, "scale": [1, 2, 3], "translation": [1, 2, 3], "extensions": extensions},
            ]),
        ),
    ] {
        gltf.json[key] = value;
    }
    gltf
}

#[test]
fn gltf_with_wrong_numbers_never_panics() {
    let whole = rich_gltf();
    assert_eq!(whole.load().map(|scene| (scene.triangle_count(), scene.problems)), Ok((10, vec![])));
    for_each_seed(|rng| {
        let mut gltf = whole.clone();
        (0..rng.u8(1..4)).for_each(|_| damage_json(rng, &mut gltf.json));
        if rng.u8(..4) == 0 {
            gltf.binary = damage_bytes(rng, &gltf.binary);
        }
        assert_sound(gltf.load());
    });
}

#[test]
fn damaged_obj_and_mtl_never_panic() {
    for_each_seed(|rng| {
        let [model, materials] = [obj::MODEL, obj::MATERIALS].map(|text| damage_bytes(rng, text.as_bytes()));
        assert_sound(load_files(&[("a.obj", &model), ("materials/paint.mtl", &materials)]));
    });
}

#[test]
fn damaged_ply_never_panics() {
    let files = [ply::ASCII.into(), ply::binary(false), ply::binary(true)];
    for_each_seed(|rng| files.iter().for_each(|bytes| assert_sound(load("a.ply", damage_bytes(rng, bytes)))));
}

#[test]
fn damaged_environment_never_panics() {
    let files = [images::exr(&[("R", &[0.5; 8]), ("G", &[2.0; 8])]), images::RADIANCE.to_vec()];
    for_each_seed(|rng| {
        for bytes in &files {
            if let Ok(image) =
                hotpixel_scenes::load_environment(images::file(&damage_bytes(rng, bytes)).path())
            {
                assert_eq!(image.texels.len(), (image.width * image.height) as usize);
            }
        }
    });
}

#[test]
#[ignore = "needs the sample scenes in ../shared"]
fn damaged_draco_and_meshopt_streams_never_panic() {
    let read = |name: &str| {
        std::fs::read(format!("{}/../../../shared/scenes/gltf/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
    };
    let [meshopt, draco, stream] = ["BoxMeshopt.glb", "Box-Draco/Box.gltf", "Box-Draco/Box.bin"].map(read);
    for_each_seed(|rng| {
        let mut glb = meshopt.clone();
        glb[meshopt.len() - rng.usize(1..228)] = rng.u8(..);
        assert_sound(load("a.glb", glb));
        assert_sound(load("a.glb", damage_bytes(rng, &meshopt)));
        assert_sound(load_files(&[("a.gltf", &draco), ("Box.bin", &damage_bytes(rng, &stream))]));
    });
}
