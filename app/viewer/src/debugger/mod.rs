//! The pixel debugger: a trace, a position in it, and the panes that show that position.
//!
//! ```text
//! ┌─ controls ───────────────────────────────────────────┐
//! ├─ faults and warnings ────────────────────────────────┤
//! │ path  │ source              │ PTX       │ variables  │
//! │ stack │ printf              │           │            │
//! └───────┴─────────────────────┴───────────┴────────────┘
//! ```
//!
//! The panes only read the [`Debugger`] and emit [`Step`]s. All that stepping means is in [`Trace`].

mod code;
mod controls;
mod list;
mod path;
mod values;

use std::sync::Arc;

pub use controls::ui as controls_ui;
use egui::{Frame, Margin, Panel, Ui};
use hotpixel_overlays::trace::{Direction, Motion, StackFrame, Trace};
pub use path::paint as paint_path;

use crate::theme::Colors;

/// The PTX pane starts hidden in a narrower window.
const WIDTH_FOR_PTX: f32 = 1100.0;

pub struct Debugger {
    trace: Arc<Trace>,
    step: usize,
    /// The frame whose source and variables show, counted outward from the innermost.
    frame: usize,
    /// `None` until the user chooses.
    shows_ptx: Option<bool>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Move(Motion, Direction),
    /// Forward, and round to the start if need be.
    Seek(Motion),
    /// To where a NaN or Inf of this step was made.
    ToOrigin,
    To(usize),
    SelectFrame(usize),
    ShowPtx(bool),
}

impl Debugger {
    pub fn new(trace: Arc<Trace>) -> Self {
        Self { step: trace.opening_step(), trace, frame: 0, shows_ptx: None }
    }

    pub fn apply(&mut self, step: Step) {
        match step {
            Step::SelectFrame(frame) => self.frame = frame,
            Step::ShowPtx(shows) => self.shows_ptx = Some(shows),
            _ => {
                if let Some(destination) = self.destination(step) {
                    (self.step, self.frame) = (destination, 0);
                }
            }
        }
    }

    /// `None` if the step leads nowhere.
    fn destination(&self, step: Step) -> Option<usize> {
        match step {
            Step::Move(motion, direction) => self.trace.step(self.step, motion, direction),
            Step::Seek(motion) => self.trace.seek(self.step, motion),
            Step::ToOrigin => self.trace.origin_of_flaw(self.step),
            Step::To(step) => (step < self.trace.steps.len()).then_some(step),
            Step::SelectFrame(_) | Step::ShowPtx(_) => None,
        }
    }

    /// `None` only for a trace with no steps.
    fn selected_frame(&self) -> Option<StackFrame<'_>> {
        self.trace.stack(self.step).get(self.frame).copied()
    }

    fn shows_ptx(&self, ui: &Ui) -> bool {
        self.shows_ptx.unwrap_or(ui.ctx().content_rect().width() >= WIDTH_FOR_PTX)
    }
}

/// All but the controls.
pub fn ui(ui: &mut Ui, debugger: &Debugger, steps: &mut Vec<Step>) {
    controls::findings_ui(ui, debugger, steps);
    let Some(frame) = debugger.selected_frame() else { return };
    ui.add_space(2.0);
    let width = ui.available_width();
    let side = |panel: Panel, share: f32, margin: Margin| {
        panel
            .frame(Frame::new().inner_margin(margin))
            .default_size(share * width)
            .size_range(120.0..=0.35 * width)
    };
    side(Panel::left("debugger path"), 0.17, Margin { right: 8, ..Margin::ZERO }).show(ui, |ui| {
        ui.take_available_space();
        path::list_ui(ui, debugger, steps);
        ui.add_space(6.0);
        values::stack_ui(ui, debugger, steps);
    });
    side(Panel::right("debugger variables"), 0.27, Margin { left: 8, ..Margin::ZERO }).show(ui, |ui| {
        ui.take_available_space();
        values::variables_ui(ui, debugger, frame, steps);
    });
    let code = Frame::new().fill(Colors::of(ui).code_background);
    if debugger.shows_ptx(ui) {
        let panel = side(Panel::right("debugger ptx"), 0.15, Margin::ZERO).frame(code);
        panel.show(ui, |ui| code::ptx_ui(ui, frame.line));
    }
    if !debugger.trace.output.is_empty() {
        let panel = Panel::bottom("debugger output").resizable(true).default_size(66.0).min_size(44.0);
        panel.frame(code).show(ui, |ui| code::output_ui(ui, debugger, steps));
    }
    code.show(ui, |ui| code::source_ui(ui, debugger, frame, steps));
}
