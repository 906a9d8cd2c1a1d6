//! Reading files. Only regular ones are opened, as a pipe or a device could block or never end.

use std::fs::File;
use std::io::{Read, Take};
use std::path::Path;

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

/// Whether a reference is a URL or a network share.
pub fn is_remote(reference: &str) -> bool {
    reference.contains("://") || reference.starts_with("//") || reference.starts_with(r"\\")
}
