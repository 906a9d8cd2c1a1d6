//! The call stack, and the values of the selected frame.

use egui::{ScrollArea, TextStyle, Ui};
use hotpixel_overlays::trace::{StackFrame, Trace, Value};
use hotpixel_overlays::{printable, rounded};

use super::list::{self, Cell};
use super::{Debugger, Step};
use crate::theme::Colors;
use crate::widgets::{self, caption};

pub fn stack_ui(ui: &mut Ui, debugger: &Debugger, steps: &mut Vec<Step>) {
    let (trace, colors) = (&debugger.trace, Colors::of(ui));
    widgets::heading(ui, "Call stack");
    let stack = trace.stack(debugger.step);
    let area = ScrollArea::vertical().auto_shrink(false).min_scrolled_height(0.0);
    list::scrolled(ui, "stack", area, stack.len(), Some((debugger.frame, debugger.step)), |ui, index| {
        let frame = stack[index];
        let color = if trace.source_of(frame.line).built_in { colors.muted } else { colors.text };
        let place = trace.place(frame.line);
        let cells =
            [Cell::plain(frame.function, color), Cell::plain(&place, colors.muted.gamma_multiply(0.8))];
        let row = list::row(ui, &cells, 0.0, (index == debugger.frame).then_some(colors.accent));
        steps.extend(row.clicked().then_some(Step::SelectFrame(index)));
    });
}

/// A row of the list of variables.
struct Entry<'a> {
    name: String,
    type_name: &'a str,
    value: &'a Value,
    is_fresh: bool,
}

/// What the line computed comes first, and then the variables, the latest declared on top.
fn entries<'a>(debugger: &'a Debugger, frame: StackFrame) -> Vec<Entry<'a>> {
    let trace = &debugger.trace;
    let computed = trace.steps[debugger.step].computed.iter().filter(|_| debugger.frame == 0);
    let mut entries: Vec<_> = computed
        .map(|it| Entry { name: it.expression(), type_name: &it.register, value: &it.result, is_fresh: true })
        .collect();
    let locals = trace.locals(debugger.step, frame.call);
    let variables = locals.chunk_by(|a, b| a.variable.root() == b.variable.root());
    entries.extend(variables.rev().flatten().map(|local| Entry {
        name: local.variable.name.clone(),
        type_name: &local.variable.type_name,
        value: local.value,
        is_fresh: local.changed_at == debugger.step,
    }));
    entries
}

pub fn variables_ui(ui: &mut Ui, debugger: &Debugger, frame: StackFrame, steps: &mut Vec<Step>) {
    let (trace, colors) = (&debugger.trace, Colors::of(ui));
    ui.horizontal(|ui| {
        widgets::heading(ui, if trace.variables.is_empty() { "Values" } else { "Variables" });
        let moment = if debugger.frame == 0 { "after" } else { "at" };
        ui.label(caption(format!("{moment} line {}", frame.line.number)));
    });
    let entries = entries(debugger, frame);
    if entries.is_empty() {
        ui.label(caption("None here"));
    }
    let char_width = ui.fonts_mut(|fonts| fonts.glyph_width(&TextStyle::Monospace.resolve(ui.style()), '0'));
    let columns = (ui.available_width() / char_width) as usize;
    let name_columns =
        entries.iter().map(|entry| entry.name.len() + 2).max().unwrap_or(0).min(2 * columns / 5);
    let area = ScrollArea::vertical().auto_shrink(false).min_scrolled_height(0.0);
    list::scrolled(ui, "variables", area, entries.len(), None, |ui, index| {
        let entry = &entries[index];
        let is_flawed = entry.value.flaw.is_some();
        let name = Cell::code(ui, &entry.name, if entry.is_fresh { colors.text } else { colors.muted });
        let text =
            fitted(&entry.value.text, columns.saturating_sub(name_columns.max(entry.name.len() + 2) + 2));
        let value = Cell::code(ui, &text, if is_flawed { colors.bad } else { colors.text });
        let wash = entry.is_fresh.then_some(if is_flawed { colors.bad } else { colors.accent });
        let tab = (name_columns + 1) as f32 * char_width;
        let row = list::row(ui, &[name, value], tab, wash).on_hover_ui(|ui| tooltip_ui(ui, trace, entry));
        steps.extend(entry.value.made_at.filter(|_| row.clicked()).map(|step| Step::To(step as usize)));
    });
}

/// A vector that is too long loses digits rather than lanes. The tooltip has them all.
fn fitted(text: &str, columns: usize) -> String {
    let lanes = text.strip_prefix('(').and_then(|text| text.strip_suffix(')'));
    let Some(lanes) = lanes.filter(|_| text.len() > columns) else { return text.to_owned() };
    let shorten =
        |lane: &str| lane.parse().ok().filter(|_| lane.contains('.')).map_or(lane.to_owned(), rounded);
    format!("({})", lanes.split(", ").map(shorten).collect::<Vec<_>>().join(", "))
}

fn tooltip_ui(ui: &mut Ui, trace: &Trace, entry: &Entry) {
    ui.monospace(printable(
        format!("{} {} = {}", entry.type_name, entry.name, entry.value.text).trim_start(),
    ));
    if let Some(step) = entry.value.made_at {
        let place = trace.place(trace.line_of(step as usize));
        ui.label(caption(printable(&format!("Made at {place}. Click to go there."))));
    }
}
