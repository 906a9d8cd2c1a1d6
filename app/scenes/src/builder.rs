//! The scene while it is loaded: what all formats share.
//!
//! Loaders add everything that they read, drawn or not, so that all of it is audited.
//! [`Builder::finish`] then drops what no instance uses.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use glam::DAffine3;
use hotpixel_tracer::scene::{Accessor, AccessorId, Mesh, MeshId, Problem, Scene};

use crate::images::{Encoded, Images};
use crate::placement::Placements;
use crate::{Cause, audit, files, limits};

const LISTED_PROBLEMS: usize = 1000;
const LISTED_NOTICES: usize = 50;

#[derive(Default)]
pub struct Builder {
    pub scene: Scene,
    pub images: Images,
    pub placements: Placements,
    /// The file's name without its extension, for objects that have no name.
    pub name: String,
    /// Where references start from; `None` if the scene is embedded.
    folder: Option<PathBuf>,
    references: HashMap<PathBuf, Bytes>,

    /// The problems past those listed: how many, and whether any needs the memory checks.
    unlisted: Option<(usize, bool)>,

    triangles: u64,
    has_degenerate_triangles: bool,
}

impl Builder {
    pub fn for_embedded(path: &Path) -> Self {
        Self { name: path.file_stem().unwrap_or_default().to_string_lossy().into_owned(), ..Self::default() }
    }

    pub fn for_file(path: &Path) -> Self {
        let mut builder = Self { folder: path.parent().map(Path::to_owned), ..Self::for_embedded(path) };
        builder.scene.files.push(path.to_owned());
        builder
    }

    /// Reads a file that the scene names, once however often it is named.
    pub fn read_reference(&mut self, reference: &str) -> Result<Bytes, Cause> {
        let (folder, path) = self.folder.as_ref().zip(files::local_path(reference)).ok_or(Cause::NotLocal)?;
        let path = files::in_any_case(folder.join(path));
        if let Some(bytes) = self.references.get(&path) {
            return Ok(bytes.clone());
        }
        self.scene.files.push(path.clone());
        let bytes = files::read_rest(files::open(&path)?)?;
        self.references.insert(path, bytes.clone());
        Ok(bytes)
    }

    /// Reads a file that OBJ, MTL or PLY names. It is looked for from `folder`, which is empty or ends in a slash,
    /// then from the scene's file, and last by its bare name, as exporters write their own machine's paths.
    pub fn find_reference(&mut self, folder: &str, name: &str) -> Result<Bytes, Cause> {
        let bare = hotpixel_overlays::file_name(name);
        let (first, others) = (format!("{folder}{name}"), [name.to_owned(), format!("{folder}{bare}")]);
        self.read_reference(&first).or_else(|cause| {
            let mut others = others.iter().filter(|&other| *other != first);
            others.find_map(|other| self.read_reference(other).ok()).ok_or(cause)
        })
    }

    /// Finds an image that MTL or PLY names. Models are often shared without their textures, and may name any
    /// kind of image, so only a damaged one is a problem.
    pub fn optional_image(&mut self, folder: &str, name: &str) -> Result<Option<Encoded>, Cause> {
        match self.find_reference(folder, name).map(|bytes| Encoded::new(name, bytes)) {
            Ok(Ok(image)) => return Ok(Some(image)),
            Ok(Err(cause)) | Err(cause) if cause.is_over_limit() => return Err(cause.at(name)),
            Ok(Err(cause @ Cause::UnknownImageFormat)) => {
                self.notice(format!("texture {name} is not rendered: {cause}"))
            }
            Ok(Err(cause)) => self.problem(format!("image {name} was dropped: {cause}")),
            Err(cause) => self.notice(format!("texture {name} is missing: {cause}")),
        }
        Ok(None)
    }

    pub fn problem(&mut self, message: String) {
        self.list(Problem { message, needs_memory_checks: false });
    }

    /// A problem that makes kernels read out of bounds or at a misaligned address.
    pub fn memory_problem(&mut self, message: String) {
        self.list(Problem { message, needs_memory_checks: true });
    }

    fn list(&mut self, problem: Problem) {
        if self.scene.problems.len() < LISTED_PROBLEMS {
            self.scene.problems.push(problem);
        } else {
            let (count, needs_memory_checks) = self.unlisted.get_or_insert_default();
            *count += 1;
            *needs_memory_checks |= problem.needs_memory_checks;
        }
    }

    /// A repeated notice is listed once.
    pub fn notice(&mut self, message: impl Into<String>) {
        let is_full = self.scene.notices.len() >= LISTED_NOTICES;
        let message = if is_full { "further notices are not listed".to_owned() } else { message.into() };
        if !self.scene.notices.contains(&message) {
            self.scene.notices.push(message);
        }
    }

    pub fn notice_points_and_lines(&mut self) {
        self.notice("points and lines are not rendered");
    }

    pub fn add_floats(&mut self, accessor: Accessor) -> AccessorId {
        if let Some(message) = audit::non_finite(&accessor) {
            self.problem(message);
        }
        self.scene.add_accessor(accessor)
    }

    /// `None` if the mesh has nothing to draw.
    pub fn add_mesh(&mut self, mesh: Mesh) -> Result<Option<MeshId>, Cause> {
        self.triangles += u64::from(mesh.triangle_count);
        limits::TRIANGLES.check(self.triangles)?;
        if mesh.triangle_count == 0 {
            return Ok(None);
        }
        if let Some(message) = audit::indices_out_of_bounds(&self.scene, &mesh) {
            self.memory_problem(message);
        }
        if self.scene[mesh.positions].count() == 0 {
            self.problem(format!("mesh {} was dropped: it has no positions", mesh.name));
            return Ok(None);
        }
        self.has_degenerate_triangles =
            self.has_degenerate_triangles || audit::repeats_corner(&self.scene, &mesh);
        Ok(Some(self.scene.add_mesh(mesh)))
    }

    pub fn add_instance(
        &mut self,
        name: String,
        mesh: MeshId,
        world_from_object: DAffine3,
    ) -> Result<(), Cause> {
        limits::INSTANCES.check(self.placements.instance_count() as u64 + 1)?;
        if let Err(message) = self.placements.add_instance(name, mesh, world_from_object) {
            self.problem(message);
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Scene, Cause> {
        if self.has_degenerate_triangles {
            self.notice("some triangles are degenerate: they repeat a vertex, and no ray hits them");
        }
        self.references.clear();
        for message in std::mem::take(&mut self.images).decode_into(&mut self.scene) {
            self.problem(message);
        }
        for message in std::mem::take(&mut self.placements).place_in(&mut self.scene) {
            self.problem(message);
        }
        let mut scene = self.scene;
        drop_unused(&mut scene);
        if scene.instances.is_empty() {
            scene.notices.push("the scene has no triangles to draw".to_owned());
        }
        if let Some((count, needs_memory_checks)) = self.unlisted {
            scene
                .problems
                .push(Problem { message: format!("and {count} more problems"), needs_memory_checks });
        }
        Ok(scene)
    }
}

fn drop_unused(scene: &mut Scene) {
    keep_used(&mut scene.meshes, scene.instances.iter_mut().map(|instance| &mut instance.mesh.0));
    let accessors = scene.meshes.iter_mut().flat_map(|mesh| {
        let [uv0, uv1] = &mut mesh.uvs;
        let optional = [&mut mesh.indices, &mut mesh.normals, &mut mesh.tangents, uv0, uv1, &mut mesh.colors];
        optional.into_iter().flatten().chain([&mut mesh.positions])
    });
    keep_used(&mut scene.accessors, accessors.map(|id| &mut id.0));
}

/// Keeps the items that `ids` point at, in order of first use, and renumbers the ids.
fn keep_used<'a, T>(items: &mut Vec<T>, ids: impl Iterator<Item = &'a mut u32>) {
    let mut waiting: Vec<_> = items.drain(..).map(|item| (Some(item), 0)).collect();
    for id in ids {
        let (item, new_id) = &mut waiting[*id as usize];
        if let Some(item) = item.take() {
            *new_id = items.len() as u32;
            items.push(item);
        }
        *id = *new_id;
    }
}
