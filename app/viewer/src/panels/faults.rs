//! The fault list, and under it what else the capture has to say.

use egui::{
    Color32, Frame, Label, Margin, Response, RichText, Role, ScrollArea, Sense, Stroke, Ui, UiBuilder,
    WidgetInfo,
};
use hotpixel_overlays::{Capture, Group, GroupBy, counted, grouped, printable};

use crate::prepare::{Focus, Prepared};
use crate::state::{Command, Effect, State};
use crate::theme::Colors;
use crate::widgets::{self, bold, caption, legend, quiet_button};

/// The most rows in one list. The report has them all.
const MAX_ROWS: usize = 200;
const GUESSED_ROW_HEIGHT: f32 = 60.0;
const GROUPINGS: [(Option<GroupBy>, &str); 4] = [
    (None, "Ranked"),
    (Some(GroupBy::Line), "By line"),
    (Some(GroupBy::Object), "By object"),
    (Some(GroupBy::Material), "By material"),
];

pub fn ui(ui: &mut Ui, state: &State, shown: &Prepared, commands: &mut Vec<Command>) {
    let capture = &*shown.order.capture;
    let faults = &capture.findings.faults;
    ui.take_available_space();
    verdict_ui(ui, state, shown, commands);
    if faults.len() > 1 && !capture.is_image() || !faults.is_empty() && !capture.objects.is_empty() {
        let groupings = &GROUPINGS[..if capture.objects.is_empty() { 2 } else { 4 }];
        commands.extend(widgets::segments(ui, state.group_by, groupings).map(Command::GroupBy));
    }
    ui.add_space(4.0);
    ScrollArea::vertical().id_salt("faults").auto_shrink(false).min_scrolled_height(0.0).show(ui, |ui| {
        match shown.order.group_by {
            None => rows(ui, "faults", faults.len(), |ui, index| fault_ui(ui, state, shown, index, commands)),
            Some(_) => rows(ui, "groups", shown.groups.len(), |ui, index| {
                group_ui(ui, state, capture, &shown.groups[index], commands)
            }),
        }
        remarks_ui(ui, capture, commands);
    });
}

fn verdict_ui(ui: &mut Ui, state: &State, shown: &Prepared, commands: &mut Vec<Command>) {
    let mut clauses = shown.digest.verdict.split("; ").map(capitalized);
    let headline = clauses.next().unwrap_or_default();
    let hint = "Copy every fault, with its values and source, as text";
    widgets::row(
        ui,
        |ui| {
            let button = quiet_button(ui, caption("Copy report"), false).on_hover_text(hint);
            commands.extend(button.clicked().then_some(Effect::CopyReport.into()));
        },
        |ui| _ = ui.add(Label::new(bold(headline)).wrap()),
    );
    let in_region = state.region.map(|_| "Only the region is rendered".to_owned());
    let without_hidden = (!state.hidden.is_empty()).then(|| "Hidden objects are not rendered".to_owned());
    for caveat in clauses.chain(in_region).chain(without_hidden) {
        ui.label(caption(caveat).color(Colors::of(ui).warning));
    }
    ui.add_space(2.0);
}

fn capitalized(clause: &str) -> String {
    let (first, rest) = clause.split_at_checked(1).unwrap_or(("", clause));
    first.to_uppercase() + rest
}

/// Draws only the rows in view. The others get the room that they last took, or a guess if they never had any.
fn rows(ui: &mut Ui, name: &str, count: usize, mut row: impl FnMut(&mut Ui, usize)) {
    let id = ui.scope_id().with(name);
    let mut heights = ui.data_mut(|data| std::mem::take(data.get_temp_mut_or_default::<Vec<f32>>(id)));
    heights.resize(count.min(MAX_ROWS), GUESSED_ROW_HEIGHT);
    let in_view = ui.clip_rect().y_range();
    let skip = |ui: &mut Ui, heights: &[f32]| {
        ui.add_space(heights.iter().sum());
        ui.skip_ahead_auto_ids(heights.len());
    };

    let mut bottom = ui.cursor().top();
    let is_above = |height: &&f32| {
        bottom += **height;
        bottom < in_view.min
    };
    let mut index = heights.iter().take_while(is_above).count();
    skip(ui, &heights[..index]);
    while index < heights.len() && ui.cursor().top() < in_view.max {
        let top = ui.cursor().top();
        ui.scope(|ui| row(ui, index));
        heights[index] = ui.cursor().top() - top;
        index += 1;
    }
    skip(ui, &heights[index..]);
    ui.data_mut(|data| data.insert_temp(id, heights));

    let left_out = count.saturating_sub(MAX_ROWS);
    if left_out > 0 {
        ui.label(caption(format!("and {} more, which Copy report includes", grouped(left_out as u64))));
    }
}

fn fault_ui(ui: &mut Ui, state: &State, shown: &Prepared, index: usize, commands: &mut Vec<Command>) {
    let colors = Colors::of(ui);
    let capture = &shown.order.capture;
    let fault = &capture.findings.faults[index];
    let place = printable(&fault.place.short());
    let is_selected = state.focus.is_on(fault);
    let response = card(ui, &format!("{} at {place}", fault.kind.name()), is_selected, |ui| {
        widgets::row(
            ui,
            |ui| _ = ui.label(caption(extent(fault.pixels, fault.events))),
            |ui| {
                legend::kind_swatch(ui, fault.kind);
                ui.label(bold(fault.kind.name()));
            },
        );
        widgets::paragraph(ui, &shown.digest.sentences[index], colors.text, 3);
        widgets::row(
            ui,
            |_| {},
            |ui| {
                ui.label(caption(&place).color(colors.accent));
                ui.label(caption(object_names(capture, &shown.digest.fault_objects[index])));
            },
        );
    });
    if response.clicked() {
        commands.push(Command::Focus(if is_selected { Focus::All } else { Focus::on(fault) }));
    }
}

fn group_ui(ui: &mut Ui, state: &State, capture: &Capture, group: &Group, commands: &mut Vec<Command>) {
    const MAX_FAULTS: usize = 6;
    let focus = Focus::Group { label: group.label.clone(), selection: group.selection.clone() };
    let is_selected = state.focus == focus;
    let label = printable(&group.label);
    let response = card(ui, &format!("Faults in {label}"), is_selected, |ui| {
        widgets::row(
            ui,
            |ui| _ = ui.label(caption(extent(group.pixels, group.events))),
            |ui| _ = ui.label(bold(&label)),
        );
        for fault in
            group.faults.iter().take(MAX_FAULTS).map(|&index| &capture.findings.faults[index as usize])
        {
            widgets::row(
                ui,
                |_| {},
                |ui| super::pixel::fault_title_ui(ui, fault.kind, &fault.place, RichText::new),
            );
        }
        if group.faults.len() > MAX_FAULTS {
            ui.label(caption(format!("and {} more", group.faults.len() - MAX_FAULTS)));
        }
    });
    if response.clicked() {
        commands.push(Command::Focus(if is_selected { Focus::All } else { focus }));
    }
}

fn extent(pixels: u64, events: u64) -> String {
    if pixels > 0 { counted(pixels, "pixel") } else { counted(events, "event") }
}

fn object_names(capture: &Capture, objects: &[u32]) -> String {
    printable(&match *objects {
        [] => String::new(),
        [only] => capture.object_name(only),
        [first, ..] => format!("{} and {} more", capture.object_name(first), objects.len() - 1),
    })
}

fn card(ui: &mut Ui, name: &str, is_selected: bool, contents: impl FnOnce(&mut Ui)) -> Response {
    let colors = Colors::of(ui);
    let card = ui.scope_builder(UiBuilder::new().sense(Sense::click()), |ui| {
        let response = ui.response();
        let (fill, border) = match is_selected {
            true => (colors.tint(colors.accent), colors.accent),
            false if response.hovered() || response.has_focus() => (colors.raised, colors.muted),
            false => (colors.raised, colors.border),
        };
        let frame = Frame::new().fill(fill).stroke(Stroke::new(1.0, border)).corner_radius(7);
        frame.inner_margin(Margin::symmetric(10, 7)).show(ui, |ui| {
            ui.spacing_mut().interact_size.y = 17.0;
            ui.spacing_mut().item_spacing.y = 3.0;
            contents(ui);
        });
    });
    card.response.widget_info(|| WidgetInfo::selected(Role::Button, true, is_selected, name));
    card.response.on_hover_cursor(egui::CursorIcon::PointingHand)
}

fn remarks_ui(ui: &mut Ui, capture: &Capture, commands: &mut Vec<Command>) {
    let colors = Colors::of(ui);
    section(ui, "Saved traces", &capture.traces, |ui, trace| {
        commands
            .extend(ui.link(capitalized(&trace.title())).clicked().then_some(Command::Debug(trace.pixel)));
    });
    section(ui, "Not checked", &capture.unchecked, |ui, module| {
        remark(ui, colors.warning, &format!("{}: {}", module.module, module.reason), &module.remedy);
    });
    section(ui, "Scene problems", &capture.scene_problems, |ui, problem| {
        remark(ui, colors.warning, &problem.message, "")
    });
    section(ui, "Notices", &capture.run.notices, |ui, notice| remark(ui, colors.hovered, "", notice));
}

fn section<T>(ui: &mut Ui, title: &str, items: &[T], mut row: impl FnMut(&mut Ui, &T)) {
    if !items.is_empty() {
        ui.add_space(10.0);
        widgets::heading(ui, title);
        rows(ui, title, items.len(), |ui, index| row(ui, &items[index]));
    }
}

/// Text with a coloured bar beside it. Either of `text` and `aside` may be empty.
fn remark(ui: &mut Ui, bar: Color32, text: &str, aside: &str) {
    let colors = Colors::of(ui);
    let block = Frame::new().inner_margin(Margin { left: 10, right: 4, top: 2, bottom: 2 }).show(ui, |ui| {
        for (text, color) in [(text, colors.text), (aside, colors.muted)] {
            if !text.is_empty() {
                ui.add(
                    Label::new(RichText::new(printable(text)).size(12.0).color(color))
                        .wrap()
                        .selectable(true),
                );
            }
        }
    });
    let rect = block.response.rect.shrink2(egui::vec2(0.0, 2.0));
    ui.painter().rect_filled(rect.with_max_x(rect.left() + 2.0), 1.0, bar);
}
