//! OBJ and MTL.

use glam::{Vec2, Vec3, vec2, vec3, vec4};
use hotpixel_tracer::scene::{Alpha, Scene, Wrap};

use crate::support::*;

const CORNERS: &str = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\n";

pub const MODEL: &str = r"# exported to C:\models\
mtllib materials\paint.mtl
v 0 0 0 1 0 0
v 1 0 0 0 1 0
v 1 1 0 0 0 1
v 0 1 0 1 1 1 # white
vt 0 0.25
vn 0 0 2
o Wheel
usemtl Material #25
f -4/1/1 -3/1/1 \
  -2/1/1 -1/1/1
usemtl lamp
f 1 2 3
l 1 2
";

pub const MATERIALS: &str = r"newmtl Material #25
Kd 0.5 0.25 1
d 0.5
map_Kd -s 2 2 -clamp on ..\wood.png
newmtl lamp
Ke 3
";

#[test]
fn model_loads_the_same_however_it_was_saved() {
    let old_mac = [MODEL, MATERIALS].map(|text| text.replace('\n', "\r"));
    let saved = variants(MODEL).into_iter().zip(variants(MATERIALS)).chain([old_mac.into()]);
    for (model, materials) in saved {
        let texture = png(&[[7; 4]]);
        let files = [
            ("A.OBJ", model.as_bytes()),
            ("materials/paint.mtl", materials.as_bytes()),
            ("wood.png", &texture),
        ];
        let scene = load_files(&files).unwrap();
        assert_eq!(
            (&scene.problems[..], &scene.notices[..]),
            (&[][..], &["points and lines are not rendered".to_owned()][..])
        );

        let [a, b, c, d] = QUAD;
        assert_eq!(triangles(&scene), [[a, b, c], [a, c, d], [a, b, c]]);
        let (painted, lamp) = (&scene.meshes[0], &scene.meshes[1]);
        assert_eq!(scene[painted.uvs[0].unwrap()].get(3), Some(vec2(0.0, 0.75)));
        assert_eq!(scene[painted.colors.unwrap()].get(1), Some(Vec3::Y));
        assert_eq!((lamp.normals, scene[lamp.material].emission), (None, Vec3::splat(3.0)));

        let (paint, texture) =
            (&scene[painted.material], scene[painted.material].base_color_texture.unwrap());
        assert_eq!((paint.base_color, paint.alpha), (vec4(0.5, 0.25, 1.0, 0.5), Alpha::Blend));
        assert_eq!(
            (texture.wrap[0], texture.image_from_uv.transform_point2(Vec2::ONE)),
            (Wrap::ClampToEdge, vec2(2.0, 1.0))
        );
    }
}

#[test]
fn missing_materials_and_textures_are_notices() {
    let alone = load("a.obj", MODEL).unwrap();
    assert!(
        alone.problems.is_empty() && alone.notices[0].contains("paint.mtl is missing"),
        "{:?}",
        alone.notices
    );
    let scene =
        load_files(&[("a.obj", MODEL.as_bytes()), ("materials/paint.mtl", MATERIALS.as_bytes())]).unwrap();
    assert!(
        scene.problems.is_empty() && scene.notices[1].contains("wood.png is missing"),
        "{:?}",
        scene.notices
    );
}

#[test]
fn opacity_map_becomes_the_alpha_of_the_colour_map() {
    let model = format!("mtllib my leaf.mtl\nusemtl leaf\n{CORNERS}f 1 2 3");
    let scene = load_files(&[
        ("a.obj", model.as_bytes()),
        ("my leaf.mtl", b"newmtl leaf\nmap_Kd C:\\Users\\leaf color.png\nmap_d mask.png"),
        ("leaf color.png", &png(&[[1, 2, 3, 255]])),
        ("Mask.PNG", &png(&[[0, 0, 0, 40]])),
    ]);
    assert_eq!(scene.unwrap().images[0].texels, [[1, 2, 3, 40]]);
}

#[test]
fn position_index_out_of_range_is_kept_whether_or_not_the_mesh_is_renumbered() {
    for other_object in ["", "o other\nf 1 2 3\n"] {
        for index in [99, 0, -99] {
            let scene = load("a.obj", format!("{CORNERS}f 1 2 {index}\n{other_object}")).unwrap();
            assert_problem(&scene, &format!("line 5: vertex index {index} is out of bounds"), false);
            assert_problem(&scene, "elements of mesh a, POSITION", true);
            assert_eq!(triangles(&scene)[0], [QUAD[0], QUAD[1], QUAD[3]]);
        }
    }
}

#[test]
fn normal_index_out_of_range_spoils_only_its_own_corner() {
    let scene = load("a.obj", format!("{CORNERS}vn 0 0 1\nf 1//7 2//1 3//1\nf 1//1 3//1 4//1")).unwrap();
    let mesh = &scene.meshes[0];
    let normal_count = scene[mesh.normals.unwrap()].count() as u32;
    let is_past_the_end = scene
        .clamped_triangles(mesh)
        .iter()
        .map(|corners| corners.map(|index| index >= normal_count))
        .collect::<Vec<_>>();
    assert_eq!(is_past_the_end, [[true, false, false], [false; 3]]);
    assert_problem(&scene, "line 6: normal index 7 is out of bounds: the file has 1", false);
}

#[test]
fn values_that_are_not_finite_are_read_in_every_spelling() {
    let scene = load(
        "a.obj",
        format!("{CORNERS}v nan 0 0\nv -1.#IND 0 0\nv 0 1.#INF00 0\nv -nan(ind) 0 0\nf 1 2 3\nf 5 6 7"),
    )
    .unwrap();
    assert_problem(&scene, "line 5: \"v nan 0 0\" is not finite (and 3 more)", false);
    assert_problem(&scene, "mesh a: 1 of 2 triangles were dropped", false);
    assert_eq!((scene.triangle_count(), scene.bounds.max), (2, vec3(1.0, 1.0, 0.0)));
}

#[test]
fn small_model_far_from_the_origin_keeps_its_digits() {
    let scene =
        load("a.obj", "v 5000000.001 0 0\nv 5000000.003 0 0\nv 5000000.002 0.002 0\nf 1 2 3").unwrap();
    assert!(
        Vec3::from(triangles(&scene)[0][0]).abs_diff_eq(vec3(-0.001, -0.001, 0.0), 1e-8),
        "{:?}",
        triangles(&scene)
    );
}

#[test]
fn text_that_cannot_be_read_is_refused_with_its_line() {
    assert_refused(load("a.obj", "v 0 0 0\nv 1 0"), "a.obj: line 2: it has 2 numbers but needs 3");
    assert_refused(load("a.obj", "v 0,5 0 0"), "line 1: \"0,5\" has a decimal comma");
    assert_refused(load("a.obj", "v 0 0 0\nf 1 x 3"), "line 2: \"x\" is not a corner");
    assert_refused(load("a.obj", b"\x7fELF\x02\x01\xff"), "no vertices");
    assert_refused(
        load("a.obj", format!("{CORNERS}f{}", " 1".repeat(70_000))),
        "corners in a polygon is over the limit",
    );
}

#[test]
fn zero_normal_is_a_problem_only_on_a_face_with_an_area() {
    let problems =
        |face: &str| load("a.obj", format!("{CORNERS}v 2 0 0\nvn 0 0 0\n{face}")).unwrap().problems.len();
    assert_eq!([problems("f 1//1 2//1 3//1"), problems("f 1//1 2//1 5//1")], [1, 0]);
}

/// A triangle whose material has these statements, beside one more file.
fn painted(statements: &str, file: (&str, &[u8])) -> Scene {
    let (model, materials) =
        (format!("mtllib a.mtl\nusemtl a\n{CORNERS}f 1 2 3"), format!("newmtl a\n{statements}"));
    let scene = load_files(&[("a.obj", model.as_bytes()), ("a.mtl", materials.as_bytes()), file]).unwrap();
    assert_eq!(scene.problems, []);
    scene
}

#[test]
fn black_colour_gives_way_to_its_own_map_only() {
    for (maps, diffuse, emission) in [
        ("map_Kd a.png", 1.0, 0.0),
        ("map_Ke a.png", 0.0, 1.0),
        ("map_d a.png", 0.0, 0.0),
        ("map_Kd no.png", 0.7, 0.0),
    ] {
        let scene = painted(&format!("Kd 0.00 0.00 0.00\nKe 0 0 0\n{maps}"), ("a.png", &png(&[[9; 4]])));
        assert_eq!(
            [scene.materials[0].base_color.x, scene.materials[0].emission.x],
            [diffuse, emission],
            "{maps}"
        );
    }
}

#[test]
fn blenders_see_through_material_keeps_its_colour() {
    let scene = painted("Kd 0 0 1\nNi 1.45\nd 0.5\nillum 9", ("unused", b""));
    let material = &scene.materials[0];
    assert_eq!(
        (material.base_color, material.alpha, material.transmission),
        (vec4(0., 0., 1., 0.5), Alpha::Blend, 0.0)
    );
}

#[test]
fn map_is_found_under_the_paths_of_another_machine() {
    for (reference, file) in
        [(r"Maps\WOOD\Oak.png", "maps/wood/oak.png"), (r"\\server.invalid\maps\oak.png", "oak.png")]
    {
        let scene = painted(&format!("map_Kd {reference}"), (file, &png(&[[9; 4]])));
        assert_eq!(scene.images[0].texels, [[9; 4]], "{reference}");
    }
}

#[test]
fn map_in_a_format_that_is_not_read_is_a_notice() {
    for (name, start) in [("a.tif", b"II*\0"), ("a.dds", b"DDS "), ("a.psd", b"8BPS")] {
        let notices = painted(&format!("map_Kd {name}"), (name, start)).notices;
        assert_eq!(
            notices,
            [format!("texture {name} is not rendered: it is not a PNG, JPEG, WebP, BMP or TGA image")]
        );
    }
}
