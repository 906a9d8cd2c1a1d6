//! Where in the user's source an instruction belongs.
//!
//! A line table gives inlined calls through `inlined_at`; a `-G` build gives them only in its DWARF. Frames
//! in library headers are left out either way, so `normalize(v)` is part of the line that calls it.

use std::fmt::Write;

use hotpixel_instrument::is_library;
use hotpixel_ptx::dwarf::{self, Scope, innermost_scopes};
use hotpixel_ptx::{Function, Instruction, Location, LocationId, Module, demangle};
use rustc_hash::FxHashMap;

use crate::program::Position;

/// A line's PTX is cut off here.
const MAX_PTX_BYTES: usize = 16 << 10;

#[derive(Default)]
pub struct Places {
    pub files: Vec<File>,
    pub places: Vec<Place>,
    pub instances: Vec<Instance>,
}

pub struct File {
    pub path: String,
    /// It is a module with no line table, whose lines are instructions.
    pub is_ptx: bool,
}

/// One line of one instance.
pub struct Place {
    pub instance: usize,
    pub file: usize,
    pub line: u32,
    pub ptx: String,
}

/// A function's body, or one inlined copy of it.
pub struct Instance {
    pub function: String,
    /// The place that it is inlined at.
    pub caller: Option<usize>,
}

/// One level of an inlining chain.
struct Level {
    function: String,
    file: u32,
    line: u32,
    /// Tells apart two calls on one line.
    copy: usize,
    scope: Option<usize>,
}

/// Finds the positions of one function's instructions.
pub struct Locator<'a> {
    module: &'a Module,
    module_name: &'a str,
    function: &'a Function,
    function_name: String,
    scopes: &'a [Scope],
    /// The innermost scope of each statement.
    scope_at: Vec<Option<usize>>,
    positions: FxHashMap<(LocationId, Option<usize>), Option<Position>>,
    instances: FxHashMap<(Option<usize>, String, usize), usize>,
    places: FxHashMap<(usize, usize, u32), usize>,
}

impl<'a> Locator<'a> {
    pub fn new(
        module: &'a Module,
        module_name: &'a str,
        function: &'a Function,
        scopes: &'a [Scope],
    ) -> Self {
        Self {
            module,
            module_name,
            function,
            function_name: demangle(&function.name),
            scopes,
            scope_at: innermost_scopes(scopes, function.statements().len()),
            positions: FxHashMap::default(),
            instances: FxHashMap::default(),
            places: FxHashMap::default(),
        }
    }

    /// Also adds the instruction to its place's PTX.
    pub fn locate(
        &mut self,
        all: &mut Places,
        statement: usize,
        instruction: &Instruction,
    ) -> Option<Position> {
        let position = if self.module.locations.files.is_empty() {
            let instance = self.instance(all, None, self.function_name.clone(), 0);
            let file = all.file(self.module_name, true);
            Position { place: self.place(all, instance, file, instruction.line), scope: None }
        } else {
            let key = (instruction.location?, self.scope_at[statement]);
            let position = self.positions.get(&key).copied().unwrap_or_else(|| self.position(all, key));
            self.positions.insert(key, position);
            position?
        };
        let ptx = &mut all.places[position.place].ptx;
        if ptx.len() < MAX_PTX_BYTES {
            let _ = writeln!(ptx, "{}", instruction.display(self.function));
            if ptx.len() >= MAX_PTX_BYTES {
                ptx.push_str("// …\n");
            }
        }
        Some(position)
    }

    fn position(&mut self, all: &mut Places, (id, scope): (LocationId, Option<usize>)) -> Option<Position> {
        let locations = &self.module.locations;
        let levels = match scope {
            Some(scope) => self.levels_from_dwarf(&locations[id], scope),
            None => self.levels_from_line_table(id),
        };
        let mut position: Option<Position> = None;
        for level in levels.into_iter().rev() {
            let Some(path) = locations.files.get(&level.file).filter(|path| !is_library(path)) else {
                continue;
            };
            if level.line == 0 {
                return None;
            }
            let instance = self.instance(all, position.map(|outer| outer.place), level.function, level.copy);
            let file = all.file(path, false);
            position =
                Some(Position { place: self.place(all, instance, file, level.line), scope: level.scope });
        }
        position
    }

    /// Innermost first.
    fn levels_from_line_table(&self, id: LocationId) -> Vec<Level> {
        let locations = &self.module.locations;
        let level = |location: &Location| Level {
            function: location.function.as_deref().map_or_else(|| self.function_name.clone(), demangle),
            file: location.file,
            line: location.line,
            copy: location.inlined_at.map_or(0, |call| locations[call].column as usize),
            scope: None,
        };
        locations.chain(id).map(level).collect()
    }

    /// Innermost first.
    fn levels_from_dwarf(&self, location: &Location, innermost: usize) -> Vec<Level> {
        let level = |dwarf::Level { function, file, line, outer_scope, scope }| {
            let function = function.unwrap_or(&self.function_name).to_owned();
            Level { function, file, line, copy: outer_scope, scope: Some(scope) }
        };
        dwarf::levels(self.scopes, innermost, location).into_iter().map(level).collect()
    }

    fn instance(&mut self, all: &mut Places, caller: Option<usize>, function: String, copy: usize) -> usize {
        *self.instances.entry((caller, function, copy)).or_insert_with_key(|(_, function, _)| {
            all.instances.push(Instance { function: function.clone(), caller });
            all.instances.len() - 1
        })
    }

    fn place(&mut self, all: &mut Places, instance: usize, file: usize, line: u32) -> usize {
        *self.places.entry((instance, file, line)).or_insert_with(|| {
            all.places.push(Place { instance, file, line, ptx: String::new() });
            all.places.len() - 1
        })
    }
}

impl Places {
    fn file(&mut self, path: &str, is_ptx: bool) -> usize {
        self.files.iter().position(|file| file.path == path).unwrap_or_else(|| {
            self.files.push(File { path: path.to_owned(), is_ptx });
            self.files.len() - 1
        })
    }
}
