//! Reads a frame's source variables, and puts values into words.

use std::collections::BTreeMap;

use hotpixel_overlays::number;
use hotpixel_overlays::trace::{self, Change, Value};
use hotpixel_ptx::dwarf::{Row, Scalar};

use super::datum::{Datum, as_float, flaw_of, sign_extend, truncate};
use super::frame::Frame;
use super::shadow::Shadow;
use super::windows::Windows;
use crate::program::{Home, Source, Variable};

const MAX_LANES: usize = 8;
type Lanes = [Option<Datum>; MAX_LANES];
const UNKNOWN: Lanes = [None; MAX_LANES];

/// What variables are read from.
pub struct State<'a> {
    pub frame: &'a Frame<'a>,
    pub shadow: &'a Shadow,
    pub windows: &'a Windows,
}

/// What the trace so far shows of one call's variables, by index into the routine's.
#[derive(Default)]
pub struct Shown(BTreeMap<usize, ShownVariable>);

struct ShownVariable {
    /// The index in the trace of its first row.
    first: u32,
    rows: Vec<Lanes>,
}

impl Shown {
    /// Returns what has changed since the last update.
    pub fn update(
        &mut self,
        state: &State,
        line: u32,
        call: u32,
        all: &mut Vec<trace::Variable>,
    ) -> Vec<Change> {
        let variables = &state.frame.routine.variables;
        let visible = state.visible(line);
        for &index in &visible {
            if !self.0.contains_key(&index) && state.read(index).any(|lanes| lanes != UNKNOWN) {
                let (variable, first) = (&variables[index], all.len() as u32);
                all.extend(rows(variable).map(|row| trace::Variable {
                    call,
                    name: format!("{}{}", variable.name, row.suffix),
                    type_name: row.type_name.clone(),
                }));
                self.0.insert(index, ShownVariable { first, rows: vec![UNKNOWN; rows(variable).count()] });
            }
        }

        let mut changes = Vec::new();
        for (&index, shown) in &mut self.0 {
            let mut values = visible.contains(&index).then(|| state.read(index)).into_iter().flatten();
            for ((variable, row), before) in (shown.first..).zip(rows(&variables[index])).zip(&mut shown.rows)
            {
                let lanes = values.next().unwrap_or(UNKNOWN);
                if std::mem::replace(before, lanes) != lanes {
                    let known = &lanes[..row.lanes.into()];
                    let value = || describe(known, &row.scalar, row.scalar_bytes.into(), state.windows);
                    changes.push(Change { variable, value: (lanes != UNKNOWN).then(value) });
                }
            }
        }
        changes
    }
}

fn rows(variable: &Variable) -> impl Iterator<Item = &Row> {
    variable.shape.rows.iter().chain(&variable.shape.pointee_rows)
}

/// The compiler names its own variables `__T` and a number. A range `for` has three, which only point. The
/// struct behind a structured binding has members, and is all that shows its values.
fn is_plumbing(variable: &Variable) -> bool {
    variable.name.strip_prefix("__T").is_some_and(|number| number.bytes().all(|byte| byte.is_ascii_digit()))
        && variable.shape.rows.iter().all(|row| row.scalar == Scalar::Pointer)
}

impl State<'_> {
    /// Outer scopes first. Before its declaration a variable holds only what an earlier turn of a loop left.
    fn visible(&self, line: u32) -> Vec<usize> {
        let routine = self.frame.routine;
        let innermost = self.frame.position.and_then(|position| position.scope);
        let scopes = std::iter::successors(innermost, |&scope| routine.scopes[scope].parent);
        let indices = scopes.flat_map(|scope| routine.scopes[scope].variables.clone());
        let is_shown = |variable: &Variable| variable.first_line <= line && !is_plumbing(variable);
        let mut visible: Vec<_> = indices.filter(|&index| is_shown(&routine.variables[index])).collect();
        visible.sort_by_key(|&index| (routine.variables[index].first_line, index));
        visible
    }

    /// The value of each row.
    fn read(&self, index: usize) -> impl Iterator<Item = Lanes> {
        let shape = &self.frame.routine.variables[index].shape;
        let home = self.frame.homes[index];
        let pointer = home.and_then(|home| self.scalar(home, 0, 8)).map(|pointer| pointer.bits);
        let pointee = pointer.map(|address| Home::At(Source::Constant(address)));
        let own = shape.rows.iter().map(move |row| self.lanes(home, row));
        own.chain(shape.pointee_rows.iter().map(move |row| self.lanes(pointee, row)))
    }

    fn lanes(&self, home: Option<Home>, row: &Row) -> Lanes {
        std::array::from_fn(|lane| {
            let offset_bytes = row.offset_bytes.wrapping_add(lane as u64 * u64::from(row.scalar_bytes));
            self.scalar(home.filter(|_| lane < row.lanes.into())?, offset_bytes, row.scalar_bytes.into())
        })
    }

    fn scalar(&self, home: Home, offset_bytes: u64, size_bytes: u32) -> Option<Datum> {
        let whole = match home {
            Home::At(address) => {
                return self
                    .shadow
                    .read(self.frame.whole(address)?.bits.wrapping_add(offset_bytes), size_bytes);
            }
            Home::Value(source) => self.frame.whole(source)?,
        };
        let bits = whole.bits.checked_shr(u32::try_from(offset_bytes).ok()?.checked_mul(8)?)?;
        Some(Datum { bits: truncate(bits, size_bytes), ..whole })
    }
}

pub fn describe(lanes: &[Option<Datum>], scalar: &Scalar, size_bytes: u32, windows: &Windows) -> Value {
    let text =
        |lane: &Option<Datum>| lane.map_or("?".to_owned(), |datum| text(datum.bits, scalar, size_bytes));
    let texts: Vec<String> = lanes.iter().map(text).collect();
    let known = || lanes.iter().flatten();
    let flawed = |datum: &Datum| Some((flaw_of(as_float(datum.bits, size_bytes))?, datum.made_at));
    let worst = known().filter(|_| *scalar == Scalar::Float).filter_map(flawed).min();
    let made_at = worst.map(|(_, made_at)| made_at).or_else(|| known().map(|datum| datum.made_at).max());
    Value {
        text: if let [only] = &texts[..] { only.clone() } else { format!("({})", texts.join(", ")) },
        flaw: worst.map(|(kind, _)| kind),
        made_at: made_at.and_then(|step| windows.index_of(step)),
    }
}

fn text(bits: u64, scalar: &Scalar, size_bytes: u32) -> String {
    let signed = sign_extend(bits, size_bytes);
    match scalar {
        Scalar::Float => number(as_float(bits, size_bytes)),
        Scalar::Signed => signed.to_string(),
        Scalar::Unsigned => bits.to_string(),
        Scalar::Bool => (bits != 0).to_string(),
        Scalar::Pointer => format!("{bits:#x}"),
        Scalar::Enum(names) => {
            let named = names.iter().find(|(value, _)| truncate(*value, size_bytes) == bits);
            // The DWARF does not give an enum's underlying type, but an enumerator may give it away.
            let is_unsigned = names.iter().any(|&(value, _)| sign_extend(value, size_bytes) != value as i64);
            match named {
                Some((_, name)) => name.clone(),
                None if is_unsigned => bits.to_string(),
                None => signed.to_string(),
            }
        }
    }
}
