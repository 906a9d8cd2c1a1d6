//! Writing files so that nobody loses one or is misled by one.
//!
//! - A file is finished under a hidden name and then renamed, so it is whole or absent.
//! - One writer has the folder at a time. So two runs never mix their outputs, and a hidden file that is found
//!   there was left by a process that was killed.
//! - Only files that carry hotpixel's signature are replaced or removed. Anyone else's that is in the way is renamed.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufWriter, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use tempfile::TempPath;

use crate::file::SIGNATURE;
use crate::{Error, Result};

const UNFINISHED_PREFIX: &str = ".hotpixel-unfinished-";
/// How far into a file its signature can lie.
const SIGNATURE_REACH_BYTES: u64 = 1 << 16;
/// Whoever holds the folder for longer is not writing outputs.
const LOCK_PATIENCE: Duration = Duration::from_secs(60);

pub struct Folder<'a> {
    path: &'a Path,
    /// `None` where folders cannot be locked.
    _lock: Option<File>,
}

/// A finished file, which is removed unless it is given its name.
pub struct Staged {
    file: TempPath,
    destination: PathBuf,
}

impl<'a> Folder<'a> {
    /// Makes the folder if need be, and waits for other writers.
    pub fn claim(path: &'a Path) -> Result<Self> {
        fs::create_dir_all(path).map_err(|cause| match cause.kind() {
            io::ErrorKind::AlreadyExists => failed(path)(io::Error::other("it is a file, not a folder")),
            _ => failed(path)(cause),
        })?;
        let lock = lock(path);
        for entry in lock.iter().flat_map(|_| fs::read_dir(path)).flatten().flatten() {
            if entry.file_name().to_string_lossy().starts_with(UNFINISHED_PREFIX) {
                // One that will not go does no harm.
                let _ = fs::remove_file(entry.path());
            }
        }
        Ok(Self { path, _lock: lock })
    }

    pub fn stage(
        &self,
        name: &str,
        write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
    ) -> Result<Staged> {
        let destination = self.path.join(name);
        let attempt = || {
            // Opened here, so that it gets the permissions of any other new file.
            let file = tempfile::Builder::new()
                .prefix(UNFINISHED_PREFIX)
                .make_in(self.path, |path| File::create_new(path))?;
            let mut out = BufWriter::new(file.as_file());
            write(&mut out)?;
            out.into_inner()?.sync_data()?;
            Ok(file.into_temp_path())
        };
        Ok(Staged { file: attempt().map_err(failed(&destination))?, destination })
    }

    pub fn remove_if_ours(&self, name: &str) -> Result<()> {
        let path = self.path.join(name);
        if is_ours(&path) { fs::remove_file(&path).map_err(failed(&path)) } else { Ok(()) }
    }
}

impl Staged {
    /// Takes its name. If someone else's `depth.png` had it, gives that path and its new one, `depth.kept-1.png`.
    pub fn replace(self) -> Result<Option<(PathBuf, PathBuf)>> {
        let Self { file, destination: path } = self;
        let mut moved = None;
        if is_taken(&path) && !is_ours(&path) {
            let mut names = (1..).map(|number| with_suffix(&path, &format!(".kept-{number}")));
            let free = names.find(|name| !is_taken(name)).expect("the names are endless");
            fs::rename(&path, &free).map_err(failed(&path))?;
            moved = Some((path.clone(), free));
        }
        file.persist(&path).map_err(|error| failed(&path)(error.error))?;
        Ok(moved)
    }

    /// Takes the first free one of `name-1.png`, `name-2.png` and so on.
    pub fn add_numbered(self) -> Result<PathBuf> {
        let (mut file, mut number) = (self.file, 0);
        loop {
            number += 1;
            let path = with_suffix(&self.destination, &format!("-{number}"));
            match file.persist_noclobber(&path) {
                Ok(()) => return Ok(path),
                Err(taken) if taken.error.kind() == io::ErrorKind::AlreadyExists => file = taken.path,
                Err(other) => return Err(failed(&path)(other.error)),
            }
        }
    }
}

pub fn is_ours(path: &Path) -> bool {
    let mut start = Vec::new();
    path.is_file()
        && File::open(path).and_then(|file| file.take(SIGNATURE_REACH_BYTES).read_to_end(&mut start)).is_ok()
        && start.windows(SIGNATURE.len()).any(|window| window == SIGNATURE.as_bytes())
}

fn lock(path: &Path) -> Option<File> {
    let (folder, start) = (File::open(path).ok()?, Instant::now());
    loop {
        match folder.try_lock() {
            Ok(()) => return Some(folder),
            Err(TryLockError::WouldBlock) if start.elapsed() < LOCK_PATIENCE => {
                std::thread::sleep(Duration::from_millis(10))
            }
            Err(_) => return None,
        }
    }
}

/// A dangling link takes its name too.
fn is_taken(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let [stem, extension] =
        [path.file_stem(), path.extension()].map(|part| part.unwrap_or_default().to_string_lossy());
    path.with_file_name(format!("{stem}{suffix}.{extension}"))
}

fn failed(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| Error::Write { path: path.to_owned(), cause }
}
