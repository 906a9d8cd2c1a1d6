//! Load time and peak memory, by format and size: `cargo bench -p hotpixel-scenes [-- MILLIONS...]`.
//!
//! The scene is a wavy sheet with normals and UVs. Each file is written to a temporary folder and loaded three
//! times, each in a new process, so that the peak is the load's own; the fastest counts. Peaks need Linux.

use std::error::Error;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use bytemuck::bytes_of;
use serde_json::json;

type Writer = fn(Sheet, &mut dyn Write) -> io::Result<()>;

const FORMATS: [(&str, Writer); 4] = [
    ("sheet.glb", write_glb),
    ("binary.ply", write_binary_ply),
    ("ascii.ply", write_ascii_ply),
    ("sheet.obj", write_obj),
];

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    if let [flag, path] = &arguments[..]
        && flag == "--measure"
    {
        return measure(Path::new(path));
    }
    let mut sizes = arguments.iter().map(|millions| millions.parse()).collect::<Result<Vec<f64>, _>>()?;
    if sizes.is_empty() {
        sizes = vec![1.0, 3.0, 10.0];
    }
    println!("| File | Triangles | File size | Load | Per triangle | Scene | Peak memory | Peak / scene |");
    println!("|---|---|---|---|---|---|---|---|");
    for (name, write) in FORMATS {
        for &millions in &sizes {
            let folder = tempfile::tempdir()?;
            let path = folder.path().join(name);
            let mut file = BufWriter::new(File::create(&path)?);
            write(Sheet { side: (millions * 5e5).sqrt().ceil() as u32 + 1 }, &mut file)?;
            let file_mb = file.into_inner()?.metadata()?.len() as f64 / 1e6;
            let [seconds, triangles, scene_mb, peak_mb] = fastest_load(&path)?;
            let (nanoseconds, ratio) = (1e9 * seconds / triangles, peak_mb / scene_mb);
            println!(
                "| {name} | {millions} M | {file_mb:.0} MB | {seconds:.2} s | {nanoseconds:.0} ns | {scene_mb:.0} MB | {peak_mb:.0} MB | {ratio:.2} |"
            );
        }
    }
    Ok(())
}

fn fastest_load(path: &Path) -> Result<[f64; 4], Box<dyn Error>> {
    let mut fastest = [f64::INFINITY; 4];
    for _ in 0..3 {
        let output = Command::new(std::env::current_exe()?).arg("--measure").arg(path).output()?;
        io::stderr().write_all(&output.stderr)?;
        let figures: [f64; 4] = serde_json::from_slice(&output.stdout)?;
        fastest = std::cmp::min_by(fastest, figures, |a, b| a[0].total_cmp(&b[0]));
    }
    Ok(fastest)
}

fn measure(path: &Path) -> Result<(), Box<dyn Error>> {
    let start = Instant::now();
    let scene = hotpixel_scenes::load(path)?;
    let seconds = start.elapsed().as_secs_f64();
    assert_eq!(scene.problems, []);
    let scene_bytes: usize = scene.accessors.iter().map(|accessor| accessor.bytes.len()).sum();
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak_kib =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse().ok());
    let peak_mb = peak_kib.map_or(0.0, |kib: f64| kib * 1024.0 / 1e6);
    println!("{}", json!([seconds, scene.triangle_count(), scene_bytes as f64 / 1e6, peak_mb]));
    Ok(())
}

#[derive(Clone, Copy)]
struct Sheet {
    /// In vertices.
    side: u32,
}

impl Sheet {
    fn counts(self) -> [u32; 2] {
        [self.side.pow(2), 2 * (self.side - 1).pow(2)]
    }

    /// Position, normal and UV.
    fn vertices(self) -> impl Iterator<Item = [f32; 8]> {
        (0..self.side.pow(2)).map(move |vertex| {
            let [u, v] = [vertex % self.side, vertex / self.side].map(|step| step as f32 / self.side as f32);
            let (sine, cosine) = (20.0 * (u + v)).sin_cos();
            let normal = glam::vec3(-cosine, -cosine, 1.0).normalize();
            [u, v, sine / 20.0, normal.x, normal.y, normal.z, u, v]
        })
    }

    fn triangles(self) -> impl Iterator<Item = [u32; 3]> {
        let corners = (0..self.side * (self.side - 1)).filter(move |vertex| (vertex + 1) % self.side != 0);
        corners
            .flat_map(move |at| [[at, at + 1, at + self.side + 1], [at, at + self.side + 1, at + self.side]])
    }
}

fn write_glb(sheet: Sheet, out: &mut dyn Write) -> io::Result<()> {
    let [vertices, triangles] = sheet.counts();
    let arrays = [
        ("VEC3", 5126, vertices, 12),
        ("VEC3", 5126, vertices, 12),
        ("VEC2", 5126, vertices, 8),
        ("SCALAR", 5125, 3 * triangles, 4),
    ];
    let (mut views, mut accessors, mut length) = (Vec::new(), Vec::new(), 0);
    for (shape, component_type, count, element_bytes) in arrays {
        accessors.push(json!({"bufferView": views.len(), "type": shape, "componentType": component_type, "count": count}));
        views.push(json!({"buffer": 0, "byteOffset": length, "byteLength": count * element_bytes}));
        length += count * element_bytes;
    }
    (accessors[0]["min"], accessors[0]["max"]) = (json!([0, 0, -0.05]), json!([1, 1, 0.05]));
    let mesh =
        json!({"primitives": [{"attributes": {"POSITION": 0, "NORMAL": 1, "TEXCOORD_0": 2}, "indices": 3}]});
    let document = json!({
        "asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}], "nodes": [{"mesh": 0}], "meshes": [mesh],
        "accessors": accessors, "bufferViews": views, "buffers": [{"byteLength": length}],
    });
    let text = format!("{:2048}", document.to_string());
    let header = [2, 28 + text.len() as u32 + length, text.len() as u32];
    out.write_all(
        &[b"glTF", bytes_of(&header), b"JSON", text.as_bytes(), bytes_of(&length), b"BIN\0"].concat(),
    )?;
    for components in [0..3, 3..6, 6..8] {
        sheet
            .vertices()
            .try_for_each(|vertex| out.write_all(bytemuck::cast_slice(&vertex[components.clone()])))?;
    }
    sheet.triangles().try_for_each(|triangle| out.write_all(bytes_of(&triangle)))
}

fn write_ply_header(sheet: Sheet, format: &str, out: &mut dyn Write) -> io::Result<()> {
    let [vertices, triangles] = sheet.counts();
    writeln!(out, "ply\nformat {format} 1.0\nelement vertex {vertices}")?;
    ["x", "y", "z", "nx", "ny", "nz", "s", "t"]
        .iter()
        .try_for_each(|name| writeln!(out, "property float {name}"))?;
    writeln!(out, "element face {triangles}\nproperty list uchar uint vertex_indices\nend_header")
}

fn write_binary_ply(sheet: Sheet, out: &mut dyn Write) -> io::Result<()> {
    write_ply_header(sheet, "binary_little_endian", out)?;
    sheet.vertices().try_for_each(|vertex| out.write_all(bytes_of(&vertex)))?;
    sheet
        .triangles()
        .try_for_each(|triangle| out.write_all(&[3]).and_then(|()| out.write_all(bytes_of(&triangle))))
}

fn write_ascii_ply(sheet: Sheet, out: &mut dyn Write) -> io::Result<()> {
    write_ply_header(sheet, "ascii", out)?;
    sheet
        .vertices()
        .try_for_each(|[x, y, z, i, j, k, u, v]| writeln!(out, "{x} {y} {z} {i} {j} {k} {u} {v}"))?;
    sheet.triangles().try_for_each(|[a, b, c]| writeln!(out, "3 {a} {b} {c}"))
}

fn write_obj(sheet: Sheet, out: &mut dyn Write) -> io::Result<()> {
    sheet.vertices().try_for_each(|[x, y, z, i, j, k, u, v]| {
        writeln!(out, "v {x} {y} {z}\nvn {i} {j} {k}\nvt {u} {v}")
    })?;
    let mut from_one = sheet.triangles().map(|triangle| triangle.map(|index| index + 1));
    from_one.try_for_each(|[a, b, c]| writeln!(out, "f {a}/{a}/{a} {b}/{b}/{b} {c}/{c}/{c}"))
}
