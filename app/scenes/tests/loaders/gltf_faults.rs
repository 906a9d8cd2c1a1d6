//! Faulty data is kept and listed; a faulty structure is refused with its cause.

use glam::Vec3;
use serde_json::json;

use crate::support::*;

#[test]
fn index_past_the_end_is_kept_and_clamped_only_for_the_acceleration_structure() {
    let mut gltf = Gltf::quad();
    gltf.primitive()["indices"] = gltf.accessor(&[0_u8, 1, 9], "SCALAR", U8).into();
    let scene = gltf.load().unwrap();
    assert_problem(
        &scene,
        "indices: element 2 is index 9, out of bounds for the 4 elements of mesh Wheel, POSITION",
        true,
    );
    assert_eq!(*scene[scene.meshes[0].indices.unwrap()].elements::<u32>(), [0, 1, 9]);
    assert_eq!(*scene.clamped_triangles(&scene.meshes[0]), [[0, 1, 3]]);
}

#[test]
fn misaligned_accessor_stays_misaligned_even_when_it_is_widened() {
    for (component_type, offset_bytes) in [(F32, 2), (U16, 1)] {
        let mut gltf = Gltf::quad();
        gltf.attribute("TEXCOORD_0", &[[0_u8; 12]; 4], "VEC2", component_type);
        let scene = gltf.load_with("accessors/2/byteOffset", offset_bytes.into()).unwrap();
        assert_problem(&scene, "mesh Wheel, TEXCOORD_0 (accessor 2): misaligned", true);
        assert_eq!(scene[scene.meshes[0].uvs[0].unwrap()].offset_bytes, 60 % 16 + offset_bytes);
    }
}

#[test]
fn accessor_longer_than_its_view_comes_out_short() {
    let scene = Gltf::quad().load_with("bufferViews/0/byteLength", 40.into()).unwrap();
    assert_problem(&scene, "too long", true);
    assert_eq!((scene[scene.meshes[0].positions].count(), scene.triangle_count()), (3, 2));
}

#[test]
fn bad_values_are_listed_whether_or_not_they_are_drawn() {
    let mut gltf = Gltf::quad();
    gltf.attribute("NORMAL", &[Vec3::Z, Vec3::ZERO, Vec3::ONE, Vec3::NAN], "VEC3", F32);
    gltf.attribute("COLOR_0", &[Vec3::splat(1.5); 5], "VEC3", F32);
    gltf.accessor(&[f32::INFINITY], "SCALAR", F32);
    for roots in [json!([0]), json!([])] {
        let scene = gltf.load_with("scenes/0/nodes", roots).unwrap();
        assert_problem(&scene, "mesh Wheel, NORMAL: element 1 is a normal of zero length", false);
        assert_problem(&scene, "mesh Wheel, NORMAL: element 2 is not of unit length", false);
        assert_problem(&scene, "mesh Wheel, NORMAL: element 3 is not finite: [NaN, NaN, NaN]", false);
        assert_problem(&scene, "mesh Wheel, COLOR_0: element 0 holds 1.5", false);
        assert_problem(&scene, "its count is 5, but that of POSITION is 4", false);
        assert_problem(&scene, "accessor 4: element 0 is not finite", false);
        assert_eq!(scene.problems.len(), 6);
    }
}

#[test]
fn declarations_that_disagree_with_the_data_are_listed() {
    let mut gltf = Gltf::quad();
    let shorts = gltf.accessor(&[0_u16, 9], "SCALAR", U16);
    gltf.json["accessors"][shorts]["min"] = json!([0]);
    for (path, value, problem) in [
        ("accessors/2/max", json!([8]), "accessor 2: element 1 is [9.0], outside the declared bounds"),
        ("nodes/0/weights", json!([1]), "0 morph targets, but is given 1 weights"),
        (
            "skins",
            json!([{"joints": [0, 0, 0], "inverseBindMatrices": shorts}]),
            "3 joints, but 2 inverse bind",
        ),
    ] {
        assert_problem(&gltf.load_with(path, value).unwrap(), problem, false);
    }
}

#[test]
fn vertex_that_spoilt_the_declared_bounds_is_named() {
    let mut gltf = Gltf::quad();
    let positions = gltf.attribute("POSITION", &[Vec3::ZERO, Vec3::X, Vec3::Y, Vec3::NAN], "VEC3", F32);
    gltf.json["accessors"][positions]["min"] = json!([0, null, 0]);
    gltf.json["accessors"][positions]["max"] = json!([null, 1, 0]);
    for spelling in ["null", "NaN", "-Infinity"] {
        let scene = load("a.gltf", gltf.text().replace("null", spelling)).unwrap();
        assert_problem(&scene, "mesh Wheel, POSITION: element 3 is not finite", false);
    }
}

#[test]
fn dropped_object_is_listed() {
    for (field, value) in [
        ("scale", json!([0, 0, 0])),
        ("translation", json!([1e300, 0, 0])),
        ("rotation", json!([0, 0, 0, 0])),
    ] {
        let scene = Gltf::quad().load_with(&format!("nodes/0/{field}"), value).unwrap();
        assert_problem(&scene, "object Wheel was dropped", false);
        assert!(scene.instances.is_empty() && scene.accessors.is_empty());
    }
}

#[test]
fn scene_goes_without_a_material_or_texture_that_cannot_be_had() {
    let mut gltf = Gltf::quad();
    gltf.primitive()["material"] = 0.into();
    assert_problem(&gltf.load().unwrap(), "there is no material 0", false);

    gltf.json["materials"] = json!([{"normalTexture": {"index": 0}}]);
    gltf.json["textures"] = json!([{"source": 0}]);
    let whole = png(&[[9; 4]; 50]);
    for (uri, cause) in [
        ("absent.png".to_owned(), "image 0: absent.png"),
        (data_uri(b"text"), "is not a PNG"),
        (data_uri(&whole[..whole.len() - 24]), "was dropped"),
    ] {
        let scene = gltf.load_with("images", json!([{"uri": uri}])).unwrap();
        assert_problem(&scene, cause, false);
        assert_eq!((scene.materials[0].normal_texture, scene.triangle_count()), (None, 2));
    }
}

#[test]
fn broken_structure_is_refused_with_its_cause() {
    let buffer = |uri: &str| json!([{"uri": uri, "byteLength": 60}]);
    let zeros = |count: u64| json!({"componentType": F32, "type": "VEC3", "count": count});
    for (path, value, cause) in [
        ("asset/version", json!("1.0"), "version 1.0 of glTF"),
        ("extensionsRequired", json!(["EXT_new_codec"]), "requires the extension EXT_new_codec"),
        ("nodes/0/children", json!([0]), "cycle"),
        ("nodes", json!([{"children": [1, 1]}, {}]), "node 1 has more than one parent"),
        ("nodes/0/mesh", json!(7), "there is no mesh 7"),
        ("nodes/0/mesh", json!("Wheel"), "invalid glTF"),
        ("meshes/0/primitives/0/indices", json!(0), "indices must be unsigned integer scalars"),
        ("meshes/0/primitives/0/attributes/NORMAL", json!(1), "it has 1 components, not 3"),
        ("accessors/0/count", json!(100_000_000), "claims 100000000 elements"),
        ("accessors/0", zeros(700_000_000), "over the limit"),
        ("accessors/0", zeros(u64::MAX), "over the limit"),
        ("bufferViews/0/byteLength", json!(u64::MAX), "too long for buffer 0"),
        ("buffers", buffer(&data_uri(&[0; 8])), "truncated at 8 bytes"),
        ("buffers", buffer("absent.bin"), "buffer 0: absent.bin"),
        ("buffers", buffer("."), "not a regular file"),
        ("buffers", buffer("https://example.invalid/a.bin"), "fetches nothing"),
    ] {
        assert_refused(Gltf::quad().load_with(path, value), cause);
    }
}

#[test]
fn nodes_may_nest_to_the_limit_and_no_deeper() {
    let chain =
        |depth: u64| (1..depth).map(|next| json!({"children": [next]})).chain([json!({"mesh": 0})]).collect();
    let most = hotpixel_scenes::limits::NODE_DEPTH.most;
    assert_eq!(Gltf::quad().load_with("nodes", chain(most)).unwrap().triangle_count(), 2);
    assert_refused(
        Gltf::quad().load_with("nodes", chain(most + 1)),
        "10001 levels of nodes is over the limit of 10000",
    );
}

#[test]
fn too_many_instances_are_refused_before_any_is_made() {
    let mut gltf = Gltf::quad();
    let zeros = gltf.push("accessors", json!({"componentType": F32, "type": "VEC3", "count": 5_000_000}));
    let instancing = json!({"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": zeros}}});
    assert_refused(gltf.load_with("nodes/0/extensions", instancing), "5000000 instances is over the limit");
}

#[test]
fn file_that_is_not_whole_gltf_is_refused_by_name_and_cause() {
    let text = Gltf::quad().text();
    assert_refused(load_files(&[("a.glb", b"")]), "a.glb: the file is empty");
    assert_refused(load("a.fbx", &text), "a.fbx: its name does not end in");
    assert_refused(load("a.gltf", &text[..text.len() / 2]), "a.gltf: the file is truncated");
    assert_refused(load("a.glb", b"glTF\x02\0\0\0\xff\0\0\0\x40\0\0\0JSON{"), "a.glb: the file is truncated");
    assert_refused(load("a.glb", "FLTG...."), "magic number");
    assert_refused(load("a.gltf", b"\xff\xfe{\0}\0"), "UTF-16");
    for number in ["1e309", "NaN", "-Infinity"] {
        let text =
            format!(r#"{{"asset": {{"version": "2.0"}}, "nodes": [{{"translation": [0, {number}, 0]}}]}}"#);
        assert_refused(load("a.gltf", text), &format!("{number} in \"translation\" is not finite"));
    }
}
