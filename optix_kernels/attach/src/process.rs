//! The two system calls that `std` lacks.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::process::Child;

/// A file with no place on disk, so neither a `noexec` mount nor a space in `TMPDIR` can keep it from
/// loading.
pub struct MemoryFile(File);

impl MemoryFile {
    pub fn holding(bytes: &[u8]) -> io::Result<Self> {
        let mut file = Self::create()?;
        file.write_all(bytes)?;
        Ok(Self(file))
    }

    #[cfg(target_os = "linux")]
    fn create() -> io::Result<File> {
        use std::os::fd::FromRawFd;

        // SAFETY: the name is a C string.
        match unsafe { libc::memfd_create(c"libhotpixel.so".as_ptr(), libc::MFD_CLOEXEC) } {
            -1 => Err(io::Error::last_os_error()),
            // SAFETY: the descriptor is new, so nothing else owns it.
            descriptor => Ok(unsafe { File::from_raw_fd(descriptor) }),
        }
    }

    #[cfg(not(target_os = "linux"))]
    fn create() -> io::Result<File> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Where other processes of this user find it, for as long as it lives.
    pub fn path(&self) -> String {
        format!("/proc/{}/fd/{}", std::process::id(), self.0.as_raw_fd())
    }
}

/// Asks a child to end, as `kill` does by default.
pub fn terminate(child: &mut Child) {
    if let Ok(None) = child.try_wait() {
        // SAFETY: the child has not been waited for, so the id is still its own.
        unsafe { libc::kill(child.id() as libc::pid_t, libc::SIGTERM) };
    }
}

pub fn signal_name(signal: i32) -> String {
    let name = match signal {
        libc::SIGABRT => "SIGABRT",
        libc::SIGBUS => "SIGBUS",
        libc::SIGFPE => "SIGFPE",
        libc::SIGHUP => "SIGHUP",
        libc::SIGILL => "SIGILL",
        libc::SIGINT => "SIGINT",
        libc::SIGKILL => "SIGKILL",
        libc::SIGPIPE => "SIGPIPE",
        libc::SIGSEGV => "SIGSEGV",
        libc::SIGTERM => "SIGTERM",
        _ => return format!("signal {signal}"),
    };
    name.to_owned()
}
