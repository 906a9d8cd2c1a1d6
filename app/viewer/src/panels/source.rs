//! The source of one fault, under the picture.

use egui::{Frame, Margin, Panel, RichText, ScrollArea, Ui};
use hotpixel_overlays::{Capture, Fault, printable};

use super::pixel::fault_title_ui;
use super::{MIN_PICTURE_HEIGHT, PADDING};
use crate::prepare::Prepared;
use crate::state::{Command, State};
use crate::theme::Colors;
use crate::widgets::source::{LINE_HEIGHT, excerpt_ui};
use crate::widgets::{self, bold, caption, quiet_button};

const MIN_HEIGHT: f32 = 96.0;

/// A fault as it was seen at the pinned pixel if it struck there, or else as the list gives it.
struct Instance<'a> {
    fault: &'a Fault,
    /// The pinned pixel, or else the worst.
    pixel: Option<[u32; 2]>,
    sentence: String,
    /// The place itself, then the calls that lead to it.
    stack: &'a [hotpixel_overlays::Frame],
}

pub fn panel(ui: &mut Ui, state: &State, shown: &Prepared, commands: &mut Vec<Command>) {
    let capture = &*shown.order.capture;
    let colors = Colors::of(ui);
    let panel = Panel::bottom("source").frame(Frame::new().fill(colors.code_background)).resizable(true);
    let max_height = (ui.available_height() - MIN_PICTURE_HEIGHT).max(MIN_HEIGHT);
    panel.default_size(2.0 * MIN_HEIGHT).size_range(MIN_HEIGHT..=max_height).show(ui, |ui| {
        ui.take_available_space();
        let Some(fault) = state.explained_fault() else {
            ui.centered_and_justified(|ui| ui.weak("No line is failing in this picture"));
            return;
        };
        let instance = instance(state, shown, fault);
        let header = Frame::new().fill(colors.panel).inner_margin(Margin::symmetric(PADDING, 6));
        let depth = state.stack_frame.min(instance.stack.len() - 1);
        header.show(ui, |ui| header_ui(ui, state, &instance, depth, commands));
        let note = match depth {
            0 => printable(&instance.sentence),
            _ => format!("calls {}", bare_name(&instance.stack[depth - 1].function)),
        };
        code_ui(ui, capture, &instance.stack[depth], &note);
    });
}

fn instance<'a>(state: &State, shown: &'a Prepared, index: usize) -> Instance<'a> {
    let capture = &*shown.order.capture;
    let fault = &capture.findings.faults[index];
    let sightings = state.pinned.map_or([].as_slice(), |pixel| capture.sightings_at(pixel));
    let pinned = sightings.iter().find(|sighting| sighting.fault as usize == index);
    let here = pinned.and_then(|sighting| capture.evidence_of(sighting));
    let worst = || shown.places.clusters.iter().find(|cluster| cluster.fault == Some(index as u32));
    let site = here.or(capture.first_evidence(fault)).map(|evidence| capture.site_of(evidence));
    Instance {
        fault,
        pixel: pinned.and(state.pinned).or_else(|| Some(worst()?.hottest)).or(fault.first_pixel),
        sentence: here
            .map_or_else(|| shown.digest.sentences[index].clone(), |evidence| capture.sentence(evidence)),
        stack: site
            .map(|site| site.stack.as_slice())
            .filter(|stack| !stack.is_empty())
            .unwrap_or(std::slice::from_ref(&fault.place)),
    }
}

fn header_ui(ui: &mut Ui, state: &State, instance: &Instance, depth: usize, commands: &mut Vec<Command>) {
    let mut chosen = None;
    widgets::row(
        ui,
        |ui| {
            let Some(pixel @ [x, y]) = instance.pixel else { return };
            if state.can_debug(pixel) {
                let hint = "Step through this pixel line by line";
                commands.extend(
                    ui.button("Debug").on_hover_text(hint).clicked().then_some(Command::Debug(pixel)),
                );
            }
            commands.extend(ui.button(format!("Go to {x},{y}")).clicked().then_some(Command::GoTo(pixel)));
        },
        |ui| {
            fault_title_ui(ui, instance.fault.kind, &instance.stack[depth], bold);
            chosen = stack_ui(ui, instance.stack, depth);
        },
    );
    commands.extend(chosen.map(Command::StackFrame));
}

/// The functions from the innermost out, as many as fit. Returns the one that was clicked.
fn stack_ui(ui: &mut Ui, stack: &[hotpixel_overlays::Frame], current: usize) -> Option<usize> {
    ui.spacing_mut().item_spacing.x = 2.0;
    ui.spacing_mut().button_padding.x = 5.0;
    let mut clicked = None;
    for (depth, frame) in stack.iter().enumerate().filter(|(_, frame)| !frame.function.is_empty()) {
        if ui.available_width() < 70.0 {
            break;
        }
        ui.label(caption(if depth == 0 { " in" } else { "←" }));
        let name = RichText::new(bare_name(&frame.function)).small();
        let button = quiet_button(ui, name, depth == current && stack.len() > 1);
        clicked = clicked.or(button
            .on_hover_text(printable(&format!("{}, {}:{}", frame.function, frame.file, frame.line)))
            .clicked()
            .then_some(depth));
    }
    clicked
}

/// "extend", of "tracer::extend<tracer::Shader>".
fn bare_name(function: &str) -> String {
    let mut depth = 0_u32;
    let is_outside_arguments = |&character: &char| {
        depth += u32::from(character == '<');
        let is_outside = depth == 0;
        depth = depth.saturating_sub(u32::from(character == '>'));
        is_outside
    };
    let path: String = function.chars().filter(is_outside_arguments).collect();
    printable(path.rsplit("::").next().unwrap_or_default())
}

fn code_ui(ui: &mut Ui, capture: &Capture, frame: &hotpixel_overlays::Frame, note: &str) {
    let Some(lines) = capture.excerpts.get(&frame.file).filter(|lines| lines.contains_key(&frame.line))
    else {
        Frame::new().inner_margin(PADDING).show(ui, |ui| {
            widgets::paragraph(ui, note, Colors::of(ui).bad, 4);
            if frame.line > 0 {
                ui.label(caption(printable(&format!(
                    "{} could not be read when this was captured.",
                    frame.file
                ))));
            }
        });
        return;
    };
    let radius = ((ui.available_height() / LINE_HEIGHT - 2.0) / 2.0) as u32;
    let width = ui.available_width();
    ScrollArea::both().id_salt(frame).auto_shrink(false).min_scrolled_height(0.0).show(ui, |ui| {
        ui.set_max_width(width);
        excerpt_ui(ui, lines, frame.line, radius, note);
    });
}
