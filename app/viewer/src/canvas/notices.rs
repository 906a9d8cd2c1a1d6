//! Words over the picture: what narrows it, what went wrong, and what was just done.

use egui::{
    Align, Align2, Area, Frame, Id, Label, Layout, Margin, Order, Rect, RichText, ScrollArea, Stroke, Ui,
    Vec2, vec2,
};
use hotpixel_overlays::{counted, printable};

use crate::prepare::Focus;
use crate::state::{Command, State, Toast};
use crate::theme::Colors;
use crate::widgets::{self, Icon, bold, icon_button, logo, source};
use crate::{Problem, Status};

const INSET: f32 = 10.0;
/// A compiler's log can be endless, and the first errors are the ones that count.
const MAX_DETAIL_LINES: usize = 200;

pub fn ui(ui: &Ui, state: &State, commands: &mut Vec<Command>) {
    let canvas = state.viewport.canvas;
    // A problem that the picture has no room for lies over the panels beside and below it.
    float(ui, Rect::from_min_max(canvas.min, ui.ctx().content_rect().max), Align2::LEFT_TOP, |ui| {
        for (text, undo, command) in narrowings(state) {
            widgets::floating_frame(ui).show(ui, |ui| {
                ui.horizontal(|ui| {
                    ui.add(Label::new(RichText::new(text).size(12.0)).extend());
                    commands.extend(icon_button(ui, Icon::Close, undo).clicked().then_some(command));
                });
            });
        }
        if let Some(problem) = &state.problem {
            problem_ui(ui, state, problem, commands);
        }
    });
    if ui.input(|input| !input.raw.hovered_files.is_empty()) && state.abilities.open {
        float(ui, canvas, Align2::CENTER_CENTER, |ui| {
            widgets::floating_frame(ui)
                .inner_margin(24)
                .show(ui, |ui| ui.add(Label::new(bold("Drop to open")).extend()));
        });
    }
    if let Some(toast) = &state.toast {
        float(ui, canvas, Align2::CENTER_BOTTOM, |ui| toast_ui(ui, state, toast));
    }
}

/// Stands in for a picture that has not come, or never will.
pub fn placeholder_ui(ui: &mut Ui, state: &State) {
    let text = match (&state.status, state.capture()) {
        (_, Some(_)) => "These launches are not an image. Give --image WxH to fold them into one.".to_owned(),
        (Status::Busy { stage, .. }, None) => format!("{}…", printable(stage)),
        _ if state.abilities.open => "Drop a scene, a capture or an EXR or HDR image here".to_owned(),
        _ => "Waiting for the first frame…".to_owned(),
    };
    ui.with_layout(Layout::top_down(Align::Center), |ui| {
        ui.add_space(ui.available_height() / 2.0 - 50.0);
        logo::ui(ui, 18.0);
        ui.add_space(10.0);
        ui.weak(text);
    });
}

fn float(ui: &Ui, room: Rect, corner: Align2, contents: impl FnOnce(&mut Ui)) {
    Area::new(Id::unique(("notice", corner)))
        .order(Order::Middle)
        .constrain_to(room.shrink(INSET))
        .anchor(corner, Vec2::ZERO)
        .fade_in(false)
        .show(ui.ctx(), contents);
}

/// Each way in which the picture shows less than all: its words, and the name and command of its undoing.
fn narrowings(state: &State) -> Vec<(String, &'static str, Command)> {
    let focus = match &state.focus {
        Focus::All => None,
        Focus::Fault(kind, place) => Some(format!("Only {} at {}", kind.name(), place.short())),
        Focus::Group { label, .. } => Some(format!("Only faults in {label}")),
    };
    let region = state.region.map(|[x, y, width, height]| format!("Region {x},{y},{width},{height}"));
    let hidden = (!state.hidden.is_empty()).then(|| counted(state.hidden.len() as u64, "hidden object"));
    let all = [
        (focus, "Show all faults", Command::Focus(Focus::All)),
        (state.overlays_off.then(|| "Overlays are off".into()), "Turn overlays on", Command::ToggleOverlays),
        (region, "Render the whole frame", Command::ClearRegion),
        (
            state.region_tool.then(|| "Drag a box to render only that".into()),
            "Keep the region",
            Command::ToggleRegionTool,
        ),
        (hidden, "Show all objects", Command::ShowAllObjects),
        (state.panels_off.then(|| "Panels are hidden".into()), "Show the panels", Command::TogglePanels),
    ];
    all.into_iter().filter_map(|(text, undo, command)| Some((printable(&text?), undo, command))).collect()
}

fn problem_ui(ui: &mut Ui, state: &State, problem: &Problem, commands: &mut Vec<Command>) {
    let colors = Colors::of(ui);
    let room = state.viewport.canvas.size() - vec2(46.0, 120.0);
    widgets::floating_frame(ui).stroke(Stroke::new(1.0, colors.bad)).inner_margin(12).show(ui, |ui| {
        ui.set_width(room.x.clamp(520.0, 760.0));
        widgets::row(
            ui,
            |ui| {
                commands.extend(
                    icon_button(ui, Icon::Close, "Dismiss").clicked().then_some(Command::DismissProblem),
                )
            },
            |ui| _ = ui.label(bold(printable(&problem.title)).color(colors.bad)),
        );
        let height = room.y.clamp(240.0, 320.0);
        ScrollArea::vertical().min_scrolled_height(height).max_height(height).show(ui, |ui| {
            let detail: Vec<_> = problem.detail.lines().take(MAX_DETAIL_LINES).map(printable).collect();
            let mut detail = RichText::new(detail.join("\n"));
            if let Some(excerpt) = &problem.excerpt {
                ui.label(widgets::caption(format!("{}:{}", printable(&excerpt.file), excerpt.line)));
                Frame::new()
                    .fill(colors.code_background)
                    .corner_radius(5)
                    .inner_margin(Margin::symmetric(0, 5))
                    .show(ui, |ui| {
                        ScrollArea::horizontal()
                            .show(ui, |ui| source::excerpt_ui(ui, &excerpt.lines, excerpt.line, 2, ""));
                    });
                ui.add_space(4.0);
                detail = detail.monospace();
            }
            ui.add(Label::new(detail).wrap().selectable(true));
        });
        if state.shown.is_some() {
            ui.add_space(2.0);
            ui.label(widgets::caption("The last good picture stays."));
        }
    });
}

fn toast_ui(ui: &mut Ui, state: &State, toast: &Toast) {
    let colors = Colors::of(ui);
    let (text, color) = match &toast.message {
        Ok(text) => (text, colors.text),
        Err(text) => (text, colors.bad),
    };
    ui.set_max_width((state.viewport.canvas.width() - 40.0).max(120.0));
    widgets::floating_frame(ui)
        .inner_margin(Margin::symmetric(14, 8))
        .show(ui, |ui| widgets::paragraph(ui, text, color, 4));
    ui.request_repaint_after_secs((toast.until_seconds - state.now_seconds) as f32);
}
