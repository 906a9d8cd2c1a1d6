//! Source locations, from the `.file` and `.loc` directives (PTX ISA section 11.5).

use std::collections::BTreeMap;

use crate::Name;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct LocationId(pub u32);

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Location {
    /// A key of [`Locations::files`].
    pub file: u32,
    /// From 1; 0 for code that the compiler could not attribute to a line.
    pub line: u32,
    pub column: u32,
    /// For inlined code, the mangled name of the function that this line is in.
    pub function: Option<Name>,
    /// For inlined code, the call that it replaced.
    pub inlined_at: Option<LocationId>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Locations {
    pub files: BTreeMap<u32, String>,
    all: Vec<Location>,
}

impl Locations {
    pub fn add(&mut self, location: Location) -> LocationId {
        self.all.push(location);
        LocationId(self.all.len() as u32 - 1)
    }

    /// The location and the calls that it is inlined at, innermost first.
    pub fn chain(&self, id: LocationId) -> impl Iterator<Item = &Location> {
        std::iter::successors(Some(&self[id]), |location| location.inlined_at.map(|outer| &self[outer]))
    }

    pub fn path(&self, location: &Location) -> Option<&str> {
        self.files.get(&location.file).map(String::as_str)
    }

    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Location> {
        self.all.iter_mut()
    }
}

impl std::ops::Index<LocationId> for Locations {
    type Output = Location;

    fn index(&self, id: LocationId) -> &Location {
        &self.all[id.0 as usize]
    }
}

/// A function's name as its author wrote it, without parameters: `shade` for `_Z5shadeRK3HitR7Surface`.
pub fn demangle(name: &str) -> String {
    let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    let symbol = name.starts_with("_Z").then(|| cpp_demangle::Symbol::new(name).ok()).flatten();
    let Some(plain) = symbol.and_then(|symbol| symbol.demangle_with_options(&options).ok()) else {
        return name.to_owned();
    };
    // NVVM puts static functions into a namespace named after the file.
    let inner = plain
        .split_once("::")
        .filter(|_| plain.starts_with("_INTERNAL_"))
        .map_or(&*plain, |(_, inner)| inner);
    match inner.split_once("::{lambda") {
        Some((around, _)) => format!("{}::lambda", around.rsplit_once('(').map_or(around, |(name, _)| name)),
        None => inner.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::demangle;

    #[test]
    fn names_are_as_short_as_their_authors_wrote_them() {
        assert_eq!(demangle("_Z5shadeRK3HitR7Surface"), "shade");
        assert_eq!(demangle("_ZZ5shadeRK3HitR7SurfaceENKUlfE_clEf"), "shade::lambda");
        assert_eq!(demangle("__raygen__path"), "__raygen__path");
    }
}
