//! glTF 2.0 and GLB.
//!
//! ```text
//! container ──► schema ──► buffers ──► layout ──► accessors, draco ──► primitives ──► pose ──► nodes
//!                  └─────► hierarchy, materials ───────────────────────────────────────────────┘
//! ```
//!
//! The whole file is audited (`validate`), and its default scene is drawn. A fault in the structure of what
//! is drawn refuses the file; anywhere else it is listed as a problem.

mod accessors;
mod buffers;
mod container;
mod draco;
mod hierarchy;
mod layout;
mod materials;
mod nodes;
mod pose;
mod primitives;
mod schema;
mod validate;

use std::collections::{HashMap, HashSet};

use bytes::Bytes;
use hotpixel_tracer::scene::{AccessorId, ImageId, MaterialId};

use self::buffers::Views;
use self::layout::Layout;
use self::schema::Document;
use crate::builder::Builder;
use crate::error::malformed;
use crate::{Cause, text};

const SUPPORTED_EXTENSIONS: [&str; 13] = [
    "EXT_mesh_gpu_instancing",
    "EXT_meshopt_compression",
    "EXT_texture_webp",
    "KHR_draco_mesh_compression",
    "KHR_lights_punctual",
    "KHR_materials_emissive_strength",
    "KHR_materials_ior",
    "KHR_materials_specular",
    "KHR_materials_transmission",
    "KHR_materials_volume",
    "KHR_mesh_quantization",
    "KHR_node_visibility",
    "KHR_texture_transform",
];

pub fn read(file: Bytes, builder: &mut Builder) -> Result<(), Cause> {
    let (document, binary) = container::read(file, builder)?;
    check_extensions(&document, builder)?;
    let world_from_nodes = hierarchy::world_from_nodes(&document.nodes, builder)?;
    let drawn = hierarchy::drawn_nodes(&document, builder)?;

    let mut loader = Loader::new(&document, binary, builder)?;
    loader.audit_layouts();
    loader.audit_lengths();
    loader.place_nodes(&drawn, &world_from_nodes)?;
    loader.audit_values()
}

/// Material extensions change only the look, so a scene can do without them even where it says it cannot.
fn check_extensions(document: &Document, builder: &mut Builder) -> Result<(), Cause> {
    let is_unsupported = |name: &&str| !SUPPORTED_EXTENSIONS.contains(name);
    let is_harmless = |name: &str| name.contains("_materials_") || name.starts_with("KHR_xmp");
    let required = document.extensions_required.iter().map(String::as_str).filter(is_unsupported);
    if let Some(name) = required.clone().find(|name| !is_harmless(name)) {
        return Err(Cause::Unsupported(format!("the extension {name}")));
    }
    let used = document.extensions_used.iter().map(String::as_str).filter(is_unsupported);
    let mut ignored: Vec<&str> = used.chain(required).filter(|name| !name.starts_with("KHR_xmp")).collect();
    ignored.sort_unstable();
    ignored.dedup();
    if !ignored.is_empty() {
        builder.notice(format!("these extensions are not rendered: {}", ignored.join(", ")));
    }
    Ok(())
}

/// One file while it is read. The maps hold what has been read so far, by the file's own indices.
struct Loader<'a> {
    document: &'a Document,
    builder: &'a mut Builder,
    views: Views,
    /// For each accessor.
    layouts: Vec<Layout>,
    labels: Vec<String>,
    spent_bytes: u64,
    float_ids: HashMap<usize, AccessorId>,
    index_ids: HashMap<usize, AccessorId>,
    material_ids: HashMap<Option<usize>, MaterialId>,
    image_ids: HashMap<usize, Option<ImageId>>,
    /// Each with the name of a check that it has had.
    audited: HashSet<(AccessorId, &'static str)>,
}

impl<'a> Loader<'a> {
    fn new(document: &'a Document, binary: Option<Bytes>, builder: &'a mut Builder) -> Result<Self, Cause> {
        let labels = accessor_labels(document);
        let layout =
            |(accessor, label): (_, &String)| Layout::of(document, accessor).map_err(|cause| cause.at(label));
        Ok(Self {
            layouts: document.accessors.iter().zip(&labels).map(layout).collect::<Result<_, _>>()?,
            views: Views::read(document, binary, builder)?,
            document,
            builder,
            labels,
            spent_bytes: 0,
            float_ids: HashMap::new(),
            index_ids: HashMap::new(),
            material_ids: HashMap::new(),
            image_ids: HashMap::new(),
            audited: HashSet::new(),
        })
    }

    /// An accessor's label with its index, for faults that are found in the JSON.
    fn describe(&self, accessor: usize) -> String {
        match &self.labels[accessor] {
            label if label.starts_with("accessor") => label.clone(),
            label => format!("{label} (accessor {accessor})"),
        }
    }

    /// Lists the failure of a part that the scene can do without as a problem.
    fn tolerate<T>(&mut self, outcome: Result<T, Cause>) -> Result<Option<T>, Cause> {
        match outcome {
            Err(cause) if !cause.is_over_limit() => {
                self.builder.problem(cause.to_string());
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }
}

/// Names each accessor after its first use in a mesh: "mesh Wheel, NORMAL".
fn accessor_labels(document: &Document) -> Vec<String> {
    let mut labels = vec![None; document.accessors.len()];
    for (index, mesh) in document.meshes.iter().enumerate() {
        for (part, primitive) in mesh.primitives.iter().enumerate() {
            let attributes =
                primitive.attributes.iter().map(|(semantic, accessor)| (semantic.as_str(), accessor));
            for (role, &accessor) in
                attributes.chain(primitive.indices.iter().map(|accessor| ("indices", accessor)))
            {
                if let Some(label @ None) = labels.get_mut(accessor) {
                    *label = Some(format!("mesh {}, {role}", part_name(mesh, index, part)));
                }
            }
        }
    }
    (0..)
        .zip(labels)
        .map(|(index, label): (usize, _)| label.unwrap_or_else(|| format!("accessor {index}")))
        .collect()
}

fn part_name(mesh: &schema::Mesh, index: usize, part: usize) -> String {
    let name = name_or(&mesh.name, index);
    if mesh.primitives.len() == 1 { name } else { format!("{name}, primitive {part}") }
}

fn name_or(name: &str, index: usize) -> String {
    if name.is_empty() { format!("#{index}") } else { text::name(name) }
}

/// Follows one of the file's references.
fn lookup<'a, T>(items: &'a [T], kind: &str, index: usize) -> Result<&'a T, Cause> {
    items.get(index).ok_or_else(|| match index {
        schema::MISSING => malformed!("it names no {kind}"),
        _ => malformed!(
            "there is no {kind} {index}: that index is out of range, as the file has {}",
            items.len()
        ),
    })
}
