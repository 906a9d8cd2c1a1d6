//! PLY.

use glam::{Vec3, vec2};

use crate::support::*;

pub const ASCII: &str = "ply
format ascii 1.0
comment a quad
element vertex 4
property float x
property float y
property float z
property uchar red
property uchar green
property uchar blue
element face 1
property list uchar int vertex_indices
end_header
0 0 0 255 0 0
1 0 0 0 255 0
1 1 0 0 0 255
0 1 0 188 188 188
4 0 1 2 3
";

/// The same quad, with its face first and its positions as doubles.
pub fn binary(is_big_endian: bool) -> Vec<u8> {
    let order = if is_big_endian { "big" } else { "little" };
    let mut bytes = format!(
        "ply\nformat binary_{order}_endian 1.0\nelement face 1\nproperty list uchar ushort vertex_index\n\
         element vertex 4\nproperty double x\nproperty double y\nproperty double z\nend_header\n\x04"
    )
    .into_bytes();
    bytes.extend([0_u16, 1, 2, 3].into_iter().flat_map(if is_big_endian {
        u16::to_be_bytes
    } else {
        u16::to_le_bytes
    }));
    let coordinates = QUAD.into_iter().flatten().map(f64::from);
    bytes.extend(coordinates.flat_map(if is_big_endian { f64::to_be_bytes } else { f64::to_le_bytes }));
    bytes
}

#[test]
fn every_encoding_gives_the_same_triangles() {
    let with_extra_values = ASCII.replace("255 0 0\n", "255 0 0 255\n\n").into_bytes();
    // No value in the binary quad has the byte of a line feed.
    let with_cr = |bytes: &[u8]| bytes.iter().map(|&byte| if byte == b'\n' { b'\r' } else { byte }).collect();
    for bytes in variants(ASCII).map(String::into_bytes).into_iter().chain([
        with_extra_values,
        binary(true),
        binary(false),
        with_cr(ASCII.as_bytes()),
        with_cr(&binary(false)),
    ]) {
        let (scene, [a, b, c, d]) = (load("a.PLY", bytes).unwrap(), QUAD);
        assert_eq!((triangles(&scene), scene.problems.len()), (vec![[a, b, c], [a, c, d]], 0));
    }
}

#[test]
fn byte_colours_are_srgb() {
    let scene = load("a.ply", ASCII).unwrap();
    let colors = scene[scene.meshes[0].colors.unwrap()].elements::<Vec3>();
    assert!(colors[0] == Vec3::X && colors[3].abs_diff_eq(Vec3::splat(0.503), 1e-3), "{colors:?}");
}

#[test]
fn index_out_of_range_is_kept_with_and_without_uvs_on_the_face() {
    let with_uvs = ASCII.replace("end_header", "property list uchar float texcoord\nend_header");
    for (text, uvs) in [(ASCII, ""), (&with_uvs, " 6 0 0 1 0.25 1 1")] {
        for index in [40, -1] {
            let scene = load("a.ply", text.replace("4 0 1 2 3", &format!("3 {index} 1 2{uvs}"))).unwrap();
            assert_problem(&scene, "indices: element 0 is index", true);
            assert_eq!(triangles(&scene), [[QUAD[3], QUAD[1], QUAD[2]]]);
            assert_eq!(
                scene.meshes[0].uvs[0].and_then(|id| scene[id].get(0)),
                (!uvs.is_empty()).then_some(vec2(1.0, 0.75))
            );
        }
    }
}

#[test]
fn point_cloud_is_checked_though_it_draws_nothing() {
    let scene = load("a.ply", ASCII.replace("face 1", "face 0").replace("1 1 0 0", "1 -inf 0 0")).unwrap();
    assert_problem(&scene, "POSITION: element 2 is not finite: [1.0, -inf, 0.0]", false);
    assert_eq!(scene.triangle_count(), 0);
}

#[test]
fn file_that_holds_less_than_it_claims_is_refused() {
    let whole = binary(false);
    assert_refused(load("a.ply", &whole[..whole.len() - 9]), "truncated: it ends at vertex 3 of 4");
    assert_refused(load("a.ply", &ASCII[..ASCII.len() - 4]), "truncated: it ends at face 0 of 1");
    assert_refused(load("a.ply", &ASCII[..44]), "no end_header");
    assert_refused(
        load("a.ply", ASCII.replace("vertex 4", "vertex 4000000000")),
        "claims 4000000000 of element vertex",
    );
    assert_refused(
        load("a.ply", ASCII.replace("4 0 1", "4000000000 0 1")),
        "face 0 of 1: its line has fewer values",
    );
    assert_refused(load("a.ply", "solid cube"), "does not start with \"ply\"");
}

#[test]
fn properties_of_64_bit_integers_are_read() {
    let header = "ply\nformat binary_little_endian 1.0\nelement vertex 3\nproperty int64 x\nproperty uint64 y\n\
                  property int64 z\nelement face 1\nproperty list uint64 int64 vertex_indices\nend_header\n";
    let values = [0_i64, 0, -1, 1, 0, -1, 0, 2, -1, 3, 0, 1, 2].map(i64::to_le_bytes);
    let scene = load("a.ply", [header.as_bytes(), values.as_flattened()].concat()).unwrap();
    assert_eq!(triangles(&scene), [[[0., 0., -1.], [1., 0., -1.], [0., 2., -1.]]]);
}

#[test]
fn each_face_gets_the_texture_of_its_number() {
    let text = ASCII
        .replace("comment a quad", "comment TextureFile a.png\ncomment TextureFile C:\\scans\\b.png")
        .replace("face 1", "face 3")
        .replace("end_header", "property list uchar float texcoord\nproperty int texnumber\nend_header")
        .replace("4 0 1 2 3", "3 0 1 2 6 0 0 1 0 1 1 1\n3 0 2 3 6 0 0 1 1 0 1 0\n3 1 2 3 0 -1");
    let files = [("a.ply", text.as_bytes()), ("a.png", &png(&[[1; 4]])), ("b.png", &png(&[[2; 4]]))];
    let (scene, [a, b, c, d]) = (load_files(&files).unwrap(), QUAD);
    assert_eq!((triangles(&scene), scene.problems.len()), (vec![[a, c, d], [a, b, c], [b, c, d]], 0));
    let textures = scene.meshes.iter().map(|mesh| scene[mesh.material].base_color_texture);
    let texels: Vec<_> = textures.map(|texture| Some(scene[texture?.image].texels[0])).collect();
    assert_eq!(texels, [Some([1; 4]), Some([2; 4]), None]);
}
