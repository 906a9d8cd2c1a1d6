//! The buttons and timeline that move through a trace, and the lines that say what it found.

use egui::{Button, Rect, Role, Sense, Ui, WidgetInfo, pos2, vec2};
use hotpixel_overlays::grouped;
use hotpixel_overlays::trace::Direction::{Backward, Forward};
use hotpixel_overlays::trace::{self, Motion};

use super::list::{self, Cell};
use super::{Debugger, Step};
use crate::theme::{self, Colors};
use crate::widgets::{self, bold, caption};

/// Groups of buttons, each with its label and its tooltip.
const BUTTONS: [&[(Step, &str, &str)]; 3] = [
    &[
        (Step::Move(Motion::Out, Backward), "← Out", "Back to before this call (Ctrl+Shift+F11)"),
        (Step::Move(Motion::Into, Backward), "← Into", "Back one step, into calls (Ctrl+F11)"),
        (Step::Move(Motion::Over, Backward), "← Over", "Back one line, over calls (Ctrl+F10 or ,)"),
    ],
    &[
        (Step::Move(Motion::Over, Forward), "Over →", "Next line, over calls (F10 or .)"),
        (Step::Move(Motion::Into, Forward), "Into →", "Next step, into calls (F11)"),
        (Step::Move(Motion::Out, Forward), "Out →", "To the end of this call (Shift+F11)"),
    ],
    &[
        (Step::Seek(Motion::ToFault), "Fault", "To the next fault (F5)"),
        (Step::ToOrigin, "Origin", "To where the NaN or Inf here was made (F9)"),
        (Step::Seek(Motion::ToUsersCode), "My code", "To the next step outside the built-in tracer (F6)"),
    ],
];

/// With less room than this, the buttons are drawn tighter.
const ROOMY_WIDTH: f32 = 900.0;

/// Lays itself out from left to right, in all the width that there is.
pub fn ui(ui: &mut Ui, debugger: &Debugger, steps: &mut Vec<Step>) {
    let trace = &debugger.trace;
    ui.label(bold(format!("Pixel {},{}", trace.pixel[0], trace.pixel[1])));
    ui.label(caption(format!("sample {}", trace.sample)));
    ui.spacing_mut().item_spacing.x = 2.0;
    if ui.available_width() < ROOMY_WIDTH {
        ui.spacing_mut().button_padding.x = 4.0;
    }
    for group in BUTTONS {
        ui.add_space(10.0);
        for &(step, label, tooltip) in group {
            let button = ui.add_enabled(debugger.destination(step).is_some(), Button::new(label));
            steps.extend(button.on_hover_text(tooltip).clicked().then_some(step));
        }
    }
    ui.add_space(10.0);
    let (shows_ptx, mut toggles_ptx) = (debugger.shows_ptx(ui), false);
    let count = grouped(trace.steps.len() as u64);
    widgets::row(
        ui,
        |ui| toggles_ptx = widgets::quiet_button(ui, "PTX", shows_ptx).clicked(),
        |ui| {
            // Room for the longest that the caption gets, so that the timeline holds still under a drag.
            let caption_width = 64.0 + 14.0 * count.len() as f32;
            timeline_ui(ui, debugger, ui.available_width() - caption_width, steps);
            ui.add_space(6.0);
            ui.label(caption(format!("step {} of {count}", grouped(debugger.step as u64 + 1))));
        },
    );
    steps.extend(toggles_ptx.then_some(Step::ShowPtx(!shows_ptx)));
}

/// The whole trace as a bar to scrub along: the user's code in the accent colour, and a tick at each fault.
fn timeline_ui(ui: &mut Ui, debugger: &Debugger, width: f32, steps: &mut Vec<Step>) {
    let (trace, colors) = (&debugger.trace, Colors::of(ui));
    if width < 40.0 || trace.steps.is_empty() {
        return;
    }
    let (rect, response) = ui.allocate_exact_size(vec2(width, 22.0), Sense::click_and_drag());
    response.widget_info(|| WidgetInfo::labeled(Role::Slider, true, "Timeline"));
    let count = trace.steps.len();
    let x_of = |step: usize| rect.left() + rect.width() * step as f32 / count as f32;
    let span = |steps: std::ops::Range<usize>, min_width: f32, height: f32| {
        let (left, right) = (x_of(steps.start), x_of(steps.end));
        Rect::from_center_size(
            pos2((left + right) / 2.0, rect.center().y),
            vec2(min_width.max(right - left), height),
        )
    };
    let painter = ui.painter();
    painter.rect_filled(span(0..count, 0.0, 6.0), 3.0, colors.hovered);
    let mut start = 0;
    let is_users = |step: &trace::Step| !trace.source_of(&trace.lines[step.line as usize]).built_in;
    for run in trace.steps.chunk_by(|a, b| is_users(a) == is_users(b)) {
        if is_users(&run[0]) {
            painter.rect_filled(span(start..start + run.len(), 2.0, 6.0), 1.0, colors.accent);
        }
        start += run.len();
    }
    for step in trace.faults.iter().filter_map(|fault| fault.step) {
        let center = span(step as usize..step as usize + 1, 0.0, 0.0).center();
        painter.rect_filled(Rect::from_center_size(center, vec2(3.0, 20.0)), 1.0, colors.bad);
    }
    let handle = span(debugger.step..debugger.step + 1, 0.0, 0.0).center();
    painter.circle(handle, 5.0, colors.text, (2.0, colors.panel));
    if let Some(pointer) = response.interact_pointer_pos() {
        let step = ((pointer.x - rect.left()) / rect.width() * count as f32) as usize;
        steps.push(Step::To(step.min(count - 1)));
    }
}

/// At most this many lines, so that the panes keep their room; the rest scroll.
const FINDINGS_SHOWN: f32 = 3.0;

pub fn findings_ui(ui: &mut Ui, debugger: &Debugger, steps: &mut Vec<Step>) {
    let (trace, colors) = (&debugger.trace, Colors::of(ui));
    let mut lines = Vec::new();
    for fault in &trace.faults {
        lines.push((colors.bad, fault.kind.name(), fault.place(), &fault.message, fault.step));
    }
    for fault in &trace.not_reproduced {
        lines.push((
            colors.warning,
            "not reproduced",
            format!("{} at {}", fault.kind.name(), fault.place()),
            &fault.message,
            None,
        ));
    }
    lines.extend(trace.notices.iter().map(|notice| (colors.muted, "note", String::new(), notice, None)));

    let height = FINDINGS_SHOWN * widgets::source::LINE_HEIGHT;
    let area = egui::ScrollArea::vertical().max_height(height).min_scrolled_height(height);
    list::scrolled(ui, "findings", area, lines.len(), None, |ui, index| {
        let (color, title, place, message, step) = &lines[index];
        let title = Cell { font: theme::bold(12.0), ..Cell::plain(title, *color) };
        let cells = [title, Cell::plain(place, colors.muted), Cell::plain(message, colors.text)];
        let row = list::row(ui, &cells, 0.0, (*color != colors.muted).then_some(*color));
        steps.extend(step.filter(|_| row.clicked()).map(|step| Step::To(step as usize)));
    });
}
