//! The instructions that checks watch, and their places in the source.

use std::collections::BTreeMap;

use hotpixel_overlays::{Frame, Site, file_name};
use hotpixel_ptx::{Function, Instruction, Location, LocationId, Locations, Name, demangle};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Options;

/// A site's number has to fit into the mantissa of a NaN, beside a signature.
pub const MAX_SITES: usize = 1 << 20;

/// The sites of all modules of one recorder. Site 0 stands for none.
pub struct Sites {
    pub all: Vec<Site>,
    /// For each site, the first site on the same line.
    pub places: Vec<u32>,
    first_on_line: FxHashMap<(String, u32), u32>,
    /// For modules with no line table, the text of the lines that have sites.
    pub ptx_excerpts: BTreeMap<String, BTreeMap<u32, String>>,
}

impl Default for Sites {
    fn default() -> Self {
        let none = Site { stack: vec![Frame::default()], ..Site::default() };
        Self {
            all: vec![none],
            places: vec![0],
            first_on_line: FxHashMap::default(),
            ptx_excerpts: BTreeMap::new(),
        }
    }
}

impl Sites {
    /// Completes `site` with the place and the text of the instruction, and returns its number.
    pub fn add(
        &mut self,
        mut site: Site,
        instruction: &Instruction,
        function: &Function,
        lines: &mut Lines,
    ) -> u32 {
        let number = self.all.len() as u32;
        site.ptx = instruction.display(function).to_string();
        site.stack = lines.stack(instruction.location, &function.name);
        if site.stack.is_empty() {
            let (file, line) = (lines.module_name.clone(), instruction.line);
            self.ptx_excerpts.entry(file.clone()).or_default().insert(line, site.ptx.clone());
            site.stack.push(Frame { file, line, column: 0, function: lines.demangled(&function.name) });
        }
        let line = (site.stack[0].file.clone(), site.stack[0].line);
        self.places.push(*self.first_on_line.entry(line).or_insert(number));
        self.all.push(site);
        number
    }
}

/// A module's line table, and which of its files the user wrote.
pub struct Lines {
    pub locations: Locations,
    module_name: String,
    user_files: FxHashSet<u32>,
    focused_files: FxHashSet<u32>,
    names: FxHashMap<Name, String>,
}

impl Lines {
    pub fn new(locations: Locations, options: &Options) -> Self {
        let files = |is_wanted: fn(&str) -> bool| {
            locations.files.iter().filter(|(_, path)| is_wanted(path)).map(|(&id, _)| id).collect()
        };
        Self {
            user_files: files(|path| !is_library(path)),
            focused_files: options.focus.map(files).unwrap_or_default(),
            locations,
            module_name: options.module_name.into(),
            names: FxHashMap::default(),
        }
    }

    /// See [`Options::focus`].
    pub fn is_in_focus(&self, id: Option<LocationId>) -> bool {
        self.user_location(id).is_some_and(|location| self.focused_files.contains(&location.file))
    }

    fn is_users(&self, location: &Location) -> bool {
        location.line > 0 && self.user_files.contains(&location.file)
    }

    /// The innermost location outside library headers, then the calls that it is inlined at.
    pub fn user_chain(&self, id: Option<LocationId>) -> impl Iterator<Item = &Location> {
        id.into_iter().flat_map(|id| self.locations.chain(id)).filter(|location| self.is_users(location))
    }

    pub fn user_location(&self, id: Option<LocationId>) -> Option<&Location> {
        self.user_chain(id).next()
    }

    /// Whether the innermost location outside library headers has a line.
    pub fn names_users_line(&self, id: Option<LocationId>) -> bool {
        let mut chain = id.into_iter().flat_map(|id| self.locations.chain(id));
        chain.find(|location| self.user_files.contains(&location.file)).is_some_and(|found| found.line > 0)
    }

    /// A copy of `inner`'s chain that goes on with `call`. `function` names the outermost frame of `inner`.
    pub fn inlined(&mut self, inner: LocationId, function: &Name, call: LocationId) -> LocationId {
        let chain: Vec<Location> = self.locations.chain(inner).cloned().collect();
        chain.into_iter().rev().fold(call, |outer, location| {
            let function = location.function.or_else(|| Some(function.clone()));
            self.locations.add(Location { function, inlined_at: Some(outer), ..location })
        })
    }

    fn stack(&mut self, id: Option<LocationId>, function: &Name) -> Vec<Frame> {
        let chain: Vec<Location> = self.user_chain(id).cloned().collect();
        let frame = |location: Location| Frame {
            file: self.locations.path(&location).unwrap_or_default().to_owned(),
            line: location.line,
            column: location.column,
            function: self.demangled(location.function.as_ref().unwrap_or(function)),
        };
        chain.into_iter().map(frame).collect()
    }

    fn demangled(&mut self, name: &Name) -> String {
        self.names.entry(name.clone()).or_insert_with(|| demangle(name)).clone()
    }
}

/// The headers of CUDA, OptiX and hotpixel, known by name because they are installed anywhere.
pub fn is_library(path: &str) -> bool {
    const CUDA_HEADERS: [&str; 11] = [
        "cuda_fp",
        "cuda_bf16",
        "cuda_runtime",
        "cuda_device_runtime",
        "curand_",
        "device_atomic_functions",
        "surface_functions",
        "surface_indirect_functions",
        "texture_fetch_functions",
        "texture_indirect_functions",
        "vector_functions.hpp",
    ];
    const OPTIX_HEADERS: [&str; 6] = [
        "optix_device",
        "optix_7_device",
        "optix_micromap",
        "optix_types",
        "optix_7_types",
        "optix_coop_vec",
    ];
    const FOLDERS: [&str; 4] = ["/include/crt/", "/cuda/std/", "/include/cccl/", "/include/c++/"];
    let path = path.replace('\\', "/");
    let name = file_name(&path);
    let is_header = name.ends_with(".h") || name.ends_with(".hpp");
    let is_for_architecture = name.strip_prefix("sm_").is_some_and(|rest| rest.starts_with(char::is_numeric));
    let is_cudas = is_for_architecture || CUDA_HEADERS.iter().any(|prefix| name.starts_with(prefix));
    name.starts_with("__nv_nvrtc")
        || (name.starts_with("hotpixel") && name.ends_with(".cuh"))
        || (is_header && OPTIX_HEADERS.iter().any(|prefix| name.starts_with(prefix)))
        || (is_header && is_cudas && path.contains("include/"))
        || FOLDERS.iter().any(|folder| path.contains(folder))
}

#[cfg(test)]
mod tests {
    use super::is_library;

    #[test]
    fn library_headers_are_told_from_the_users_own() {
        for path in [
            "/usr/local/cuda/bin/../targets/x86_64-linux/include/sm_30_intrinsics.hpp",
            r"C:\OptiX SDK\include\internal\optix_device_impl.h",
            "__nv_nvrtc_builtin_header.h",
            "/usr/include/crt/math_functions.hpp",
            "hotpixel.cuh",
        ] {
            assert!(is_library(path), "{path}");
        }
        for path in [
            "include/sm_shading.h",
            "math_functions.h",
            "include/vector_functions.h",
            "optix/include/shading.h",
            "optixPathTracer.cu",
            "hotpixel/a.cu",
        ] {
            assert!(!is_library(path), "{path}");
        }
    }
}
