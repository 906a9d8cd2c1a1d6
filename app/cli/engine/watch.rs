//! Noticing that a file was saved.
//!
//! Editors save by renaming a new file over the old one, which ends a watch on the file itself; so its folder
//! is watched. A save is several events, so nothing is reloaded until they have stopped for a moment.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use notify::event::{AccessKind, AccessMode};
use notify::{EventKind, RecommendedWatcher, RecursiveMode, Watcher};

use crate::outcome;

const SETTLING_TIME: Duration = Duration::from_millis(60);

pub struct Watch {
    /// `None` if the system has no watch to spare.
    watcher: Option<RecommendedWatcher>,
    folders: BTreeSet<PathBuf>,
    scene_files: BTreeSet<PathBuf>,
    shader_files: BTreeSet<PathBuf>,
    settles_at: Option<Instant>,
}

impl Watch {
    /// `on_change` is called on another thread, with paths to pass to [`note`](Self::note).
    pub fn new(on_change: impl Fn(Vec<PathBuf>) + Send + 'static) -> Self {
        let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| match event {
            // Reading a file is reported too, and a reload must not cause the next.
            Ok(event)
                if event.kind.is_access()
                    && event.kind != EventKind::Access(AccessKind::Close(AccessMode::Write)) => {}
            Ok(event) => on_change(event.paths),
            Err(_) => {}
        });
        let watcher =
            watcher.inspect_err(|error| outcome::note(&format!("saved files will not reload: {error}")));
        let none = BTreeSet::new;
        Self {
            watcher: watcher.ok(),
            folders: none(),
            scene_files: none(),
            shader_files: none(),
            settles_at: None,
        }
    }

    pub fn set(
        &mut self,
        scene_files: impl Iterator<Item = PathBuf>,
        shader_files: impl Iterator<Item = PathBuf>,
    ) {
        self.scene_files = scene_files.flat_map(|file| spellings(&file)).collect();
        self.shader_files = shader_files.flat_map(|file| spellings(&file)).collect();
        let files = self.scene_files.iter().chain(&self.shader_files);
        let folders: BTreeSet<_> = files.filter_map(|file| Some(file.parent()?.to_owned())).collect();
        let Some(watcher) = &mut self.watcher else { return };
        for folder in self.folders.difference(&folders) {
            // It fails for a folder that was removed, whose watch went with it.
            let _ = watcher.unwatch(folder);
        }
        for folder in folders.difference(&self.folders) {
            if let Err(error) = watcher.watch(folder, RecursiveMode::NonRecursive) {
                outcome::note(&format!("files saved in {} will not reload: {error}", folder.display()));
            }
        }
        self.folders = folders;
    }

    /// Returns whether one of the scene's files is among `paths`.
    pub fn note(&mut self, paths: &[PathBuf]) -> bool {
        let [in_scene, in_shader] = [&self.scene_files, &self.shader_files]
            .map(|files| paths.iter().any(|path| files.contains(path)));
        if in_scene || in_shader {
            self.settles_at = Some(Instant::now() + SETTLING_TIME);
        }
        in_scene
    }

    pub fn is_settling(&self) -> bool {
        self.settles_at.is_some()
    }

    pub fn time_to_settle(&self) -> Duration {
        self.settles_at.map_or(Duration::MAX, |time| time.saturating_duration_since(Instant::now()))
    }

    /// True once for each save, when it has ended.
    pub fn take_settled(&mut self) -> bool {
        self.settles_at.take_if(|time| *time <= Instant::now()).is_some()
    }
}

/// The paths that events for this file come under: its own, also if it is missing, and a link's target.
fn spellings(file: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let in_folder =
        || Some(std::path::absolute(file).ok()?.parent()?.canonicalize().ok()?.join(file.file_name()?));
    in_folder().into_iter().chain(file.canonicalize().ok())
}
