//! The binding to NVRTC, loaded at run time. cudarc's own does not look for version 13 or inside pip wheels.
#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_int};
use std::path::Path;
use std::sync::OnceLock;

use libloading::Library;

use super::locate::{self, NvrtcInstall};
use crate::{Error, Result};

type Program = usize;
type Strings = *const *const c_char;
type GetSize = unsafe extern "C" fn(Program, &mut usize) -> c_int;
type GetText = unsafe extern "C" fn(Program, *mut u8) -> c_int;

pub struct Nvrtc {
    pub install: NvrtcInstall,
    create:
        unsafe extern "C" fn(&mut Program, *const c_char, *const c_char, c_int, Strings, Strings) -> c_int,
    compile: unsafe extern "C" fn(Program, c_int, Strings) -> c_int,
    destroy: unsafe extern "C" fn(&mut Program) -> c_int,
    log: (GetSize, GetText),
    ptx: (GetSize, GetText),
}

#[derive(Debug, Clone, Copy)]
pub struct Source<'a> {
    /// As an `#include` spells it.
    pub name: &'a str,
    pub text: &'a str,
}

pub struct Compiled {
    pub ptx: String,
    /// Warnings.
    pub log: String,
}

impl Nvrtc {
    /// The first that loads. A failure is not remembered, so NVRTC can be installed while a window is open.
    pub fn shared() -> Result<&'static Self> {
        static SHARED: OnceLock<Nvrtc> = OnceLock::new();
        if let Some(nvrtc) = SHARED.get() {
            return Ok(nvrtc);
        }
        let nvrtc = locate::candidates().find_map(|path| Self::load(&path)).ok_or(Error::NoNvrtc)?;
        Ok(SHARED.get_or_init(|| nvrtc))
    }

    pub fn load(path: &Path) -> Option<Self> {
        // SAFETY: the file is named as NVRTC in a place where the user installs libraries. It is never
        // unloaded, and the signatures are those of nvrtc.h in versions 12 and 13.
        unsafe {
            let open = |path: &Path| Library::new(path).ok().map(|library| &*Box::leak(Box::new(library)));
            let library = open(path)?;
            let (mut major, mut minor) = (0, 0);
            library.get::<unsafe extern "C" fn(&mut u32, &mut u32) -> c_int>("nvrtcVersion").ok()?(
                &mut major, &mut minor,
            );
            // NVRTC opens this by name when it compiles, and in a wheel the loader would not find it.
            open(&path.with_file_name(format!("libnvrtc-builtins.so.{major}.{minor}")));
            (12..=13).contains(&major).then_some(Self {
                install: NvrtcInstall { path: path.to_owned(), version: (major, minor) },
                create: *library.get("nvrtcCreateProgram").ok()?,
                compile: *library.get("nvrtcCompileProgram").ok()?,
                destroy: *library.get("nvrtcDestroyProgram").ok()?,
                log: (*library.get("nvrtcGetProgramLogSize").ok()?, *library.get("nvrtcGetProgramLog").ok()?),
                ptx: (*library.get("nvrtcGetPTXSize").ok()?, *library.get("nvrtcGetPTX").ok()?),
            })
        }
    }

    /// The error is NVRTC's log.
    pub fn compile(
        &self,
        main: Source,
        headers: &[Source],
        options: &[String],
    ) -> std::result::Result<Compiled, String> {
        let source = CStrings::new([main.text, main.name])?;
        let texts = CStrings::new(headers.iter().map(|header| header.text))?;
        let names = CStrings::new(headers.iter().map(|header| header.name))?;
        let flags = CStrings::new(options.iter().map(String::as_str))?;
        let mut program = 0;
        // SAFETY: the arrays have the stated lengths and outlive the program, which is destroyed once. Each
        // text is copied into a buffer of the size that NVRTC gave for it.
        unsafe {
            let (text, name, count) = (source.pointers[0], source.pointers[1], headers.len() as c_int);
            match (self.create)(
                &mut program,
                text,
                name,
                count,
                texts.pointers.as_ptr(),
                names.pointers.as_ptr(),
            ) {
                0 => {}
                status => return Err(format!("NVRTC could not start (error {status})")),
            }
            let status = (self.compile)(program, options.len() as c_int, flags.pointers.as_ptr());
            let [log, ptx] = [self.log, self.ptx].map(|(get_size, get_text)| {
                let mut size = 0;
                get_size(program, &mut size);
                let mut bytes = vec![0; size + 1];
                get_text(program, bytes.as_mut_ptr());
                String::from_utf8_lossy(&bytes).trim_end_matches('\0').to_owned()
            });
            (self.destroy)(&mut program);
            let log = log.trim().to_owned();
            if status == 0 { Ok(Compiled { ptx, log }) } else { Err(log) }
        }
    }
}

/// An array of C strings.
struct CStrings {
    pointers: Vec<*const c_char>,
    _owned: Vec<CString>,
}

impl CStrings {
    fn new<'a>(strings: impl IntoIterator<Item = &'a str>) -> std::result::Result<Self, String> {
        let owned: std::result::Result<Vec<_>, _> = strings.into_iter().map(CString::new).collect();
        let owned = owned.map_err(|error| error.to_string())?;
        Ok(Self { pointers: owned.iter().map(|string| string.as_ptr()).collect(), _owned: owned })
    }
}
