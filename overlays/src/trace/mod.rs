//! The recorded execution of one sample of one pixel, as plain data.
//!
//! A trace holds its own source text, PTX and formatted values, so it can be stepped through on a machine
//! with no sources, scene or GPU.
//!
//! ```text
//! Step ──► Line ──► Source
//!   ├────► Call ──► parent Call
//!   └────► Change ──► Variable ──► Call
//! ```
//!
//! A step shows the state *after* its line ran, so the step of a fault shows the bad value. A line that calls
//! a function has one step before the call and one after it. Steps store only what they changed.

mod path;
mod stepping;
mod validate;

use std::collections::BTreeMap;

pub use path::{Ray, RayOutcome};
use serde::{Deserialize, Serialize};
pub use stepping::{Direction, Local, Motion, StackFrame};
pub use validate::InvalidTrace;

use crate::text::{file_name, numbered_lines};
use crate::{Fault, Frame, Kind};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Trace {
    pub pixel: [u32; 2],
    pub sample: u32,
    pub sources: Vec<Source>,
    pub lines: Vec<Line>,
    /// A call comes after its parent.
    pub calls: Vec<Call>,
    pub variables: Vec<Variable>,
    pub steps: Vec<Step>,
    pub rays: Vec<Ray>,
    pub output: Vec<Printed>,
    /// In the order that they struck.
    pub faults: Vec<TracedFault>,
    /// The faults that the render had in this sample and the replay did not.
    pub not_reproduced: Vec<TracedFault>,
    /// What the sample added to the pixel, if a marker declared it.
    pub radiance: Option<Value>,
    /// Three rows that take a point (x, y, z, 1) to (pixel x · w, pixel y · w, w), with w > 0 in front of
    /// the camera; `None` if the camera is unknown.
    pub pixel_from_world: Option<[[f32; 4]; 3]>,
    /// What limits this trace: dropped steps, missing variable names.
    pub notices: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Source {
    pub path: String,
    /// Part of hotpixel's own path tracer, not the user's code.
    pub built_in: bool,
    /// By line number; empty if the file could not be read.
    pub text: BTreeMap<u32, String>,
}

impl Source {
    pub fn new(path: &str, text: &str) -> Self {
        let text = numbered_lines(text).map(|(number, line)| (number, line.to_owned())).collect();
        Self { path: path.to_owned(), built_in: false, text }
    }

    pub fn file_name(&self) -> &str {
        file_name(&self.path)
    }
}

/// A source line that ran.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Line {
    /// An index into [`Trace::sources`].
    pub source: u32,
    pub number: u32,
    /// The instructions compiled from it, one to a line of text.
    pub ptx: String,
}

/// One activation of a function, inlined or not, or of a program that a ray started.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub function: String,
    pub caller: Option<Caller>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Caller {
    /// An index into [`Trace::calls`].
    pub call: u32,
    /// An index into [`Trace::lines`].
    pub line: u32,
}

/// A scalar, a vector or a short array. A struct is one variable for each member: `hit.uv`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Variable {
    /// An index into [`Trace::calls`].
    pub call: u32,
    pub name: String,
    pub type_name: String,
}

impl Variable {
    /// `hit`, for `hit.uv`.
    pub fn root(&self) -> &str {
        self.name.split(['.', '[', '-']).next().unwrap_or_default()
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Step {
    /// An index into [`Trace::lines`].
    pub line: u32,
    /// An index into [`Trace::calls`].
    pub call: u32,
    /// How many steps were dropped just before this one.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub dropped_before: u64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Change>,
    /// Watches, and operations that made a NaN or an Inf. With no variable names, also the line's results.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub computed: Vec<Computed>,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Change {
    /// An index into [`Trace::variables`].
    pub variable: u32,
    /// `None` once the variable is out of scope.
    pub value: Option<Value>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Value {
    /// `1.5`, `(0, NaN, 1)` or `0x7f00a000`, with `?` for a part that the thread never read or wrote.
    pub text: String,
    /// [`Kind::Nan`] or [`Kind::Inf`], if any part is not finite.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub flaw: Option<Kind>,
    /// The step that computed it, looking through copies; for a flawed value, the step that made the flaw.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub made_at: Option<u32>,
}

/// One operation with its operands and result.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Computed {
    /// The PTX register that took the result; empty where variables have names.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub register: String,
    /// A PTX opcode, a library function, or `watch NAME`.
    pub operation: String,
    pub operands: Vec<Value>,
    pub result: Value,
}

impl Computed {
    /// `div(0.05, 0)`
    pub fn expression(&self) -> String {
        if self.operands.is_empty() {
            return self.operation.clone();
        }
        let operands: Vec<&str> = self.operands.iter().map(|operand| operand.text.as_str()).collect();
        format!("{}({})", self.operation, operands.join(", "))
    }
}

/// What one `printf` wrote. Control characters other than newline and tab are escaped.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Printed {
    /// The step that printed it or, if that was dropped, the last one kept before it.
    pub step: u32,
    pub text: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TracedFault {
    pub kind: Kind,
    pub file: String,
    pub line: u32,
    pub message: String,
    /// `None` if the fault lies outside the steps kept.
    pub step: Option<u32>,
}

impl TracedFault {
    pub fn new(fault: &Fault, message: String) -> Self {
        Self { kind: fault.kind, file: fault.place.file.clone(), line: fault.place.line, message, step: None }
    }

    /// `shader.cu:6`
    pub fn place(&self) -> String {
        Frame { file: self.file.clone(), line: self.line, ..Frame::default() }.short()
    }
}

impl Trace {
    pub fn line_of(&self, step: usize) -> &Line {
        &self.lines[self.steps[step].line as usize]
    }

    pub fn source_of(&self, line: &Line) -> &Source {
        &self.sources[line.source as usize]
    }

    /// `shader.cu:6`
    pub fn place(&self, line: &Line) -> String {
        format!("{}:{}", self.source_of(line).file_name(), line.number)
    }

    /// Empty if the source could not be read.
    pub fn text_of(&self, line: &Line) -> &str {
        self.source_of(line).text.get(&line.number).map_or("", String::as_str)
    }

    pub fn function_of(&self, step: usize) -> &str {
        &self.calls[self.steps[step].call as usize].function
    }

    /// The variables that a step gave a value.
    pub fn assigned_at(&self, step: usize) -> impl Iterator<Item = (&Variable, &Value)> {
        let changes = self.steps[step].changes.iter();
        changes.filter_map(|change| Some((&self.variables[change.variable as usize], change.value.as_ref()?)))
    }

    pub fn faults_at(&self, step: usize) -> impl Iterator<Item = &TracedFault> {
        self.faults.iter().filter(move |fault| fault.step == Some(step as u32))
    }

    /// "pixel 3,3, sample 0"
    pub fn title(&self) -> String {
        format!("pixel {},{}, sample {}", self.pixel[0], self.pixel[1], self.sample)
    }

    pub fn is_users_code(&self, step: usize) -> bool {
        !self.source_of(self.line_of(step)).built_in
    }
}
