//! Reading files. Only regular ones are opened, as a pipe or a device could block or never end.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{Read, Take};
use std::path::{Path, PathBuf};

use bytes::Bytes;

use crate::{Cause, limits};

/// The file, cut off at the size that it has now.
pub fn open(path: &Path) -> Result<Take<File>, Cause> {
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(Cause::NotRegular);
    }
    limits::FILE_BYTES.check(metadata.len())?;
    Ok(File::open(path)?.take(metadata.len()))
}

pub fn read_rest(mut file: Take<File>) -> Result<Bytes, Cause> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(file.limit() as usize).map_err(std::io::Error::from)?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes.into())
}

/// `path`, or if there is no such file, one whose folders and name differ only in case, which Windows would have
/// opened.
pub fn in_any_case(path: PathBuf) -> PathBuf {
    let step = |folder: PathBuf, name: &OsStr| {
        Some(folder.join(name)).filter(|exact| exact.exists()).or_else(|| {
            let mut entries = Path::new(".").join(&folder).read_dir().ok()?.flatten();
            Some(folder.join(entries.find(|entry| entry.file_name().eq_ignore_ascii_case(name))?.file_name()))
        })
    };
    if path.exists() { path } else { path.iter().try_fold(PathBuf::new(), step).unwrap_or(path) }
}

/// A reference as a path with forward slashes; `None` for a URL or a network share.
pub fn local_path(reference: &str) -> Option<String> {
    Some(reference.replace('\\', "/")).filter(|path| !path.contains("://") && !path.starts_with("//"))
}
