//! The panes of text: source, PTX and `printf` output.

use egui::{Align2, Frame, Label, Margin, ScrollArea, TextStyle, Ui, pos2};
use hotpixel_overlays::printable;
use hotpixel_overlays::trace::{Line, Motion, StackFrame, Trace};

use super::list::{self, Cell};
use super::{Debugger, Step};
use crate::theme::Colors;
use crate::widgets::source::{GUTTER_WIDTH, LINE_HEIGHT, Mark, highlight, line_ui};
use crate::widgets::{self, caption};

/// A step that changes more, as at the start of a function, leaves its values to the list of variables.
const MAX_INLINE_VALUES: usize = 3;

fn title_ui(ui: &mut Ui, title: &str, remark: &str) {
    Frame::new().inner_margin(Margin::symmetric(8, 0)).show(ui, |ui| {
        widgets::row(
            ui,
            |_| {},
            |ui| {
                widgets::heading(ui, title);
                ui.label(caption(printable(remark)));
            },
        );
    });
}

pub fn source_ui(ui: &mut Ui, debugger: &Debugger, frame: StackFrame, steps: &mut Vec<Step>) {
    let trace = &debugger.trace;
    let source = trace.source_of(frame.line);
    ui.take_available_space();
    title_ui(ui, "Source", &format!("{}  ·  click a line to run to it", trace.place(frame.line)));
    if source.text.is_empty() {
        Frame::new()
            .inner_margin(8)
            .show(ui, |ui| ui.label(caption("This file could not be read when the trace was made.")));
    }
    let lines: Vec<_> = source.text.iter().collect();
    let current = lines.iter().position(|&(&number, _)| number == frame.line.number);
    let is_faulty =
        |number| trace.faults.iter().any(|fault| fault.line == number && fault.file == source.path);
    let area = ScrollArea::both().auto_shrink(false);
    list::scrolled(
        ui,
        ("source", frame.line.source),
        area,
        lines.len(),
        current.map(|row| (row, debugger.step)),
        |ui, row| {
            let (&number, text) = lines[row];
            let is_current = current == Some(row);
            let is_at_fault =
                is_current && debugger.frame == 0 && trace.faults_at(debugger.step).next().is_some();
            let mark = match (is_at_fault, is_current) {
                (true, _) => Mark::Fault,
                (false, true) => Mark::Current,
                (false, false) => Mark::None,
            };
            let response = line_ui(ui, number, text, mark);
            if is_faulty(number) {
                ui.painter().circle_filled(
                    response.rect.left_center() + egui::vec2(11.0, 0.0),
                    3.0,
                    Colors::of(ui).bad,
                );
            }
            if is_current && debugger.frame == 0 {
                let text_width = ui.painter().layout_job(highlight(ui, text)).size().x;
                let corner =
                    pos2(response.rect.left() + GUTTER_WIDTH + text_width + 24.0, response.rect.center().y);
                paint_values(ui, trace, debugger.step, corner);
            }
            let motion = Motion::ToLine { source: frame.line.source, number };
            steps.extend(response.clicked().then_some(Step::Seek(motion)));
        },
    );
}

/// What the line assigned, after its text, as far as it fits.
fn paint_values(ui: &Ui, trace: &Trace, step: usize, mut corner: egui::Pos2) {
    let colors = Colors::of(ui);
    let font = TextStyle::Monospace.resolve(ui.style());
    let assigned: Vec<_> = trace.assigned_at(step).collect();
    for (variable, value) in assigned.iter().filter(|_| assigned.len() <= MAX_INLINE_VALUES) {
        let color = if value.flaw.is_some() { colors.bad } else { colors.accent };
        let text = format!("{} = {}", variable.name, value.text);
        let galley = ui.painter().layout_no_wrap(text, font.clone(), color);
        let rect = Align2::LEFT_CENTER.anchor_size(corner, galley.size());
        if rect.right() <= ui.clip_rect().right() {
            ui.painter().galley(rect.min, galley, color);
        }
        corner.x = rect.right() + 16.0;
    }
}

pub fn ptx_ui(ui: &mut Ui, line: &Line) {
    ui.take_available_space();
    title_ui(ui, "PTX", "of this line");
    let instructions: Vec<_> = line.ptx.lines().collect();
    let area = ScrollArea::both().auto_shrink(false);
    list::scrolled(ui, ("ptx", line.source, line.number), area, instructions.len(), None, |ui, row| {
        let layout = egui::Layout::left_to_right(egui::Align::Center);
        ui.allocate_ui_with_layout(egui::vec2(ui.available_width(), LINE_HEIGHT), layout, |ui| {
            ui.set_height(LINE_HEIGHT);
            ui.add_space(8.0);
            ui.add(Label::new(highlight(ui, instructions[row])).extend().selectable(true));
        });
    });
}

/// What is still to be printed is faint.
pub fn output_ui(ui: &mut Ui, debugger: &Debugger, steps: &mut Vec<Step>) {
    let colors = Colors::of(ui);
    ui.take_available_space();
    title_ui(ui, "printf", "");
    let output = &debugger.trace.output;
    let lines: Vec<_> = output
        .iter()
        .flat_map(|printed| printed.text.lines().map(|line| (printed.step as usize, line)))
        .collect();
    let latest = lines.iter().rposition(|&(step, _)| step <= debugger.step);
    let area = ScrollArea::vertical().auto_shrink(false).min_scrolled_height(0.0);
    list::scrolled(ui, "output", area, lines.len(), latest.map(|row| (row, 0)), |ui, row| {
        let (step, text) = (lines[row].0, lines[row].1.replace('\t', "    "));
        let cell = Cell::code(ui, &text, if step <= debugger.step { colors.text } else { colors.muted });
        let row = list::row(ui, &[cell], 0.0, (step == debugger.step).then_some(colors.accent));
        steps.extend(row.clicked().then_some(Step::To(step)));
    });
}
