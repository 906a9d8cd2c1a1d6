//! Valid glTF gives the right scene, and no problems.

use glam::{Mat4, Vec2, Vec3, vec2, vec3};
use hotpixel_tracer::scene::{Alpha, Filter, LightShape, Projection, Scene, Wrap};
use serde_json::json;

use crate::support::*;

#[track_caller]
fn clean(outcome: Result<Scene, String>) -> Scene {
    let scene = outcome.unwrap();
    assert_eq!(scene.problems, []);
    scene
}

#[test]
fn bom_crlf_tabs_and_upper_case_extension_change_nothing() {
    for text in variants(&Gltf::quad().text()) {
        let [a, b, c, d] = QUAD;
        assert_eq!(triangles(&clean(load("My Scene.GLTF", text))), [[a, b, c], [a, c, d]]);
    }
}

#[test]
fn integers_may_be_written_as_floats() {
    assert_eq!(clean(Gltf::quad().load_with("accessors/1/count", json!(3.0))).triangle_count(), 1);
}

#[test]
fn fields_that_are_null_are_absent() {
    for path in ["nodes/0/name", "nodes/0/children", "accessors/0/min", "extensions"] {
        assert_eq!(clean(Gltf::quad().load_with(path, json!(null))).triangle_count(), 2);
    }
}

#[test]
fn strips_and_fans_keep_their_winding() {
    let [a, b, c, d] = QUAD;
    let mut gltf = Gltf::quad();
    gltf.primitive()["indices"] = json!(null);
    let drawn = |mode: u32| triangles(&clean(gltf.load_with("meshes/0/primitives/0/mode", mode.into())));
    assert_eq!(drawn(5), [[a, b, c], [b, d, c]]);
    assert_eq!(drawn(6), [[b, c, a], [c, d, a]]);
}

#[test]
fn points_and_lines_get_one_notice() {
    let primitives =
        [0, 1, 3, 4].map(|mode| json!({"attributes": {"POSITION": 0}, "indices": 1, "mode": mode}));
    let scene = clean(Gltf::quad().load_with("meshes/0/primitives", json!(primitives)));
    assert_eq!(scene.triangle_count(), 2);
    assert_eq!(scene.notices, ["points and lines are not rendered"]);
}

#[test]
fn interleaved_accessor_keeps_its_stride_and_offset() {
    let mut gltf = Gltf::quad();
    let index =
        gltf.attribute("TEXCOORD_0", &[0, 1, 2, 3].map(|i| [9.0, i as f32, 0.5, 9.0, 9.0]), "VEC2", F32);
    gltf.json["bufferViews"][index]["byteStride"] = 20.into();
    let scene = clean(gltf.load_with("accessors/2/byteOffset", 4.into()));
    let uvs = &scene[scene.meshes[0].uvs[0].unwrap()];
    assert_eq!(
        (uvs.label.as_str(), uvs.stride_bytes, uvs.offset_bytes),
        ("mesh Wheel, TEXCOORD_0", 20, (60 + 4) % 16)
    );
    assert_eq!((uvs.count(), uvs.get(3)), (4, Some(vec2(3.0, 0.5))));
}

#[test]
fn quantised_normals_become_floats() {
    let mut gltf = Gltf::quad();
    let index = gltf.attribute(
        "NORMAL",
        &[[0_i8, 0, 127, 0], [0, -128, 0, 0], [-127, 0, 0, 0], [0, 0, 127, 0]],
        "VEC3",
        I8,
    );
    gltf.json["bufferViews"][index]["byteStride"] = 4.into();
    let scene = clean(gltf.load_with("accessors/2/normalized", true.into()));
    assert_eq!(
        *scene[scene.meshes[0].normals.unwrap()].elements::<Vec3>(),
        [Vec3::Z, -Vec3::Y, -Vec3::X, Vec3::Z]
    );
}

#[test]
fn sparse_accessor_replaces_only_its_elements() {
    let mut gltf = Gltf::quad();
    let (indices, values) = (gltf.view(&[2_u8]), gltf.view(&[[5.0_f32, 6.0, 7.0]]));
    let sparse = json!({"count": 1, "indices": {"bufferView": indices, "componentType": U8}, "values": {"bufferView": values}});
    assert_eq!(
        triangles(&clean(gltf.load_with("accessors/0/sparse", sparse)))[0],
        [QUAD[0], QUAD[1], [5.0, 6.0, 7.0]]
    );
}

#[test]
fn meshes_share_the_accessors_that_they_share_in_the_file() {
    let mut gltf = Gltf::quad();
    for _ in 0..2 {
        gltf.push("meshes", gltf.json["meshes"][0].clone());
    }
    gltf.json["nodes"] = json!([{"mesh": 0, "children": [1, 2]}, {"mesh": 2}, {"mesh": 2}]);
    let scene = clean(gltf.load());
    assert_eq!([scene.instances.len(), scene.meshes.len(), scene.accessors.len()], [3, 2, 2]);
}

#[test]
fn instanced_copies_are_placed_inside_their_node() {
    let mut gltf = Gltf::quad();
    let translations = gltf.accessor(&[[0.0_f32, 0.0, 0.0], [0.0, 0.0, 3.0]], "VEC3", F32);
    let instancing = json!({"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": translations}}});
    let scene =
        clean(gltf.load_with("nodes/0", json!({"mesh": 0, "scale": [-2, 2, 2], "extensions": instancing})));
    assert_eq!((scene.instances[1].name.as_str(), triangles(&scene)[2][1]), ("Wheel #1", [-2.0, 0.0, 6.0]));
}

#[test]
fn morph_targets_take_the_weights_of_the_node_before_those_of_the_mesh() {
    let mut gltf = Gltf::quad();
    gltf.primitive()["targets"] = json!([{"POSITION": gltf.accessor(&[Vec3::Z; 4], "VEC3", F32)}]);
    gltf.json["meshes"][0]["weights"] = json!([0.5]);
    assert_eq!(triangles(&clean(gltf.load()))[0][0], [0.0, 0.0, 0.5]);
    assert_eq!(triangles(&clean(gltf.load_with("nodes/0/weights", json!([2]))))[0][0], [0.0, 0.0, 2.0]);
}

#[test]
fn skinned_mesh_follows_its_joints_and_not_its_node() {
    let mut gltf = Gltf::quad();
    gltf.attribute("JOINTS_0", &[[0_u8, 1, 0, 0]; 4], "VEC4", U8);
    gltf.attribute("WEIGHTS_0", &[[0.75_f32, 0.25, 0.0, 0.0]; 4], "VEC4", F32);
    let inverse_binds =
        gltf.accessor(&[Mat4::IDENTITY, Mat4::from_translation(vec3(0.0, 0.0, -4.0))], "MAT4", F32);
    gltf.json["skins"] = json!([{"joints": [1, 2], "inverseBindMatrices": inverse_binds}]);
    gltf.json["nodes"] =
        json!([{"mesh": 0, "skin": 0, "translation": [9, 9, 9]}, {}, {"translation": [0, 0, 12]}]);
    assert_eq!(triangles(&clean(gltf.load()))[0][1], [1.0, 0.0, 2.0]);
}

#[test]
fn object_that_is_scaled_flat_is_still_drawn() {
    let scene = clean(Gltf::quad().load_with("nodes/0/scale", json!([2, 2, 0])));
    assert_eq!(triangles(&scene)[0][2], [2.0, 2.0, 0.0]);
    assert!(scene.instances[0].world_from_object.inverse().is_finite());
}

#[test]
fn material_carries_its_extensions_and_its_textures() {
    let mut gltf = Gltf::quad();
    let transform =
        json!({"offset": [0.5, 0], "rotation": std::f32::consts::FRAC_PI_2, "scale": [2, 2], "texCoord": 1});
    gltf.primitive()["material"] = 0.into();
    gltf.json["images"] = json!([{"uri": "a%20b.png"}]);
    gltf.json["samplers"] = json!([{"magFilter": 9728, "wrapS": 33071, "wrapT": 33648}]);
    gltf.json["textures"] = json!([{"source": 0, "sampler": 0}]);
    gltf.json["extensionsRequired"] = json!(["KHR_materials_sheen", "KHR_materials_volume"]);
    gltf.json["materials"] = json!([{
        "pbrMetallicRoughness": {"baseColorTexture": {"index": 0, "extensions": {"KHR_texture_transform": transform}}},
        "emissiveFactor": [1, 0.5, 0],
        "alphaMode": "MASK",
        "extensions": {
            "KHR_materials_emissive_strength": {"emissiveStrength": 4},
            "KHR_materials_volume": {"thicknessFactor": 1, "attenuationDistance": 2, "attenuationColor": [1, 0.5, 0]},
        },
    }]);
    let scene = clean(load_files(&[("a.gltf", gltf.text().as_bytes()), ("a b.png", &png(&[[1, 2, 3, 4]]))]));

    let (material, texture) = (&scene.materials[0], scene.materials[0].base_color_texture.unwrap());
    assert_eq!((material.emission, material.alpha), (vec3(4.0, 2.0, 0.0), Alpha::Mask { cutoff: 0.5 }));
    assert!(material.has_volume && (material.absorption * -2.0).exp().abs_diff_eq(vec3(1.0, 0.5, 0.0), 1e-6));
    assert_eq!((texture.uv_set, texture.filter), (1, Filter::Nearest));
    assert_eq!(texture.wrap, [Wrap::ClampToEdge, Wrap::MirroredRepeat]);
    assert!(texture.image_from_uv.transform_point2(Vec2::X).abs_diff_eq(vec2(0.5, -2.0), 1e-6));
    assert_eq!(scene[texture.image].texels, [[1, 2, 3, 4]]);
    assert_eq!(scene.notices, ["these extensions are not rendered: KHR_materials_sheen"]);
    assert_eq!(scene.files.len(), 2);
}

#[test]
fn far_scene_is_moved_to_the_origin_with_its_cameras_and_lights() {
    let mut gltf = Gltf::quad();
    let light = json!({"KHR_lights_punctual": {"light": 0}});
    gltf.json["cameras"] = json!([{"orthographic": {"xmag": 4, "ymag": 2}}]);
    gltf.json["extensions"] = json!({"KHR_lights_punctual": {"lights": [{"type": "point"}]}});
    gltf.json["nodes"] = json!([
        {"mesh": 0, "translation": [6e9, 0, 0], "children": [1]},
        {"name": "Top", "camera": 0, "translation": [0.75, 0.5, 3], "scale": [5, 5, 5], "extensions": light},
    ]);
    let scene = clean(gltf.load());
    let (camera, position) = (&scene.cameras[0], vec3(0.25, 0.0, 3.0));
    assert_eq!(triangles(&scene)[0][0], [-0.5, -0.5, 0.0]);
    assert_eq!(scene.lights[0].shape, LightShape::Point { position });
    assert_eq!(camera.world_from_camera, glam::Affine3A::from_translation(position));
    assert_eq!(camera.projection, Projection::Orthographic { half_height: 2.0 });
    assert_eq!((camera.name.as_str(), camera.aspect_ratio, camera.pivot_distance), ("Top", Some(2.0), 3.0));
}

#[test]
fn scene_with_no_camera_fills_the_picture_from_its_front_at_any_scale() {
    for (scale, aspect_ratio) in [(1e-4, 1.0), (1.0, 0.5), (1e5, 2.0), (-1.0, 1.0)] {
        let scene = clean(Gltf::quad().load_with("nodes/0/scale", json!([scale, scale, scale])));
        let camera = scene.default_camera(aspect_ratio);
        let Projection::Perspective { yfov_radians } = camera.projection else { panic!("{camera:?}") };
        let reach = scene.bounds.corners().map(|corner| {
            let seen = camera.world_from_camera.inverse().transform_point3(corner);
            (seen.x.abs() / aspect_ratio).max(seen.y.abs()) / -seen.z / (yfov_radians / 2.0).tan()
        });
        assert!((0.85..1.0).contains(&reach.fold(0.0, f32::max)), "scale {scale}");
        assert!(camera.world_from_camera.translation.z * scale > 0.0, "scale {scale}");
    }
}

#[test]
fn sheet_at_any_angle_is_never_seen_edge_on_or_from_behind() {
    for degrees in (0..360).step_by(15) {
        let turn = glam::Quat::from_rotation_y((degrees as f32).to_radians());
        let scene = clean(Gltf::quad().load_with("nodes/0/rotation", json!(turn.to_array())));
        let backward = scene.default_camera(1.0).world_from_camera.transform_vector3(Vec3::Z);
        assert!(backward.dot(turn * Vec3::Z) >= 0.3, "{degrees} degrees");
    }
}
