//! What is at one pixel: briefly in the tooltip, and in full for the pinned one.

use egui::text::TextWrapping;
use egui::{Color32, Frame, Grid, Label, Margin, Rgba, RichText, ScrollArea, Sense, Ui, Vec2};
use hotpixel_overlays::{
    Capture, Channel, Kind, Overlay, PixelFault, PixelInfo, counted, printable, rounded,
};

use crate::state::{Command, Effect, State};
use crate::theme::Colors;
use crate::widgets::{self, Icon, bold, caption, icon_button, legend, quiet_button, source};

const TOOLTIP_FAULTS: usize = 3;
const TOOLTIP_WIDTHS: [f32; 2] = [290.0, 364.0];

pub fn tooltip_ui(ui: &mut Ui, state: &State, info: &PixelInfo) {
    ui.set_width(TOOLTIP_WIDTHS[usize::from(!info.faults.is_empty())]);
    ui.spacing_mut().interact_size.y = 17.0;
    widgets::row(ui, |ui| colour_ui(ui, state, info), |ui| _ = ui.label(title(info)));

    let mut faults: Vec<_> = info.faults.iter().collect();
    faults.sort_by_key(|fault| std::cmp::Reverse(fault.events));
    for (rank, fault) in faults.iter().take(TOOLTIP_FAULTS).enumerate() {
        ui.separator();
        fault_ui(ui, fault, state.capture().filter(|_| rank == 0));
    }
    if faults.len() > TOOLTIP_FAULTS {
        ui.label(caption(format!("and {} more: click to list them", faults.len() - TOOLTIP_FAULTS)));
    }

    let is_wanted = |name: &str| {
        state.is_on(&Overlay::Channel(name.into()))
            || faults.is_empty() && [Channel::OBJECT, Channel::PRIMITIVE].contains(&name)
    };
    channels_ui(ui, info.channels.iter().filter(|(name, _)| is_wanted(name)));
}

pub fn pinned_ui(ui: &mut Ui, state: &State, info: &PixelInfo, max_height: f32, commands: &mut Vec<Command>) {
    widgets::row(
        ui,
        |ui| {
            commands.extend(icon_button(ui, Icon::Close, "Unpin").clicked().then_some(Command::Pin(None)));
            let copy = quiet_button(ui, caption("Copy"), false).on_hover_text("Copy the pixel's values");
            commands.extend(copy.clicked().then(|| Effect::Copy(info.to_string()).into()));
        },
        |ui| _ = ui.label(title(info)),
    );
    let height = max_height - 80.0;
    ScrollArea::vertical()
        .id_salt("pixel")
        .min_scrolled_height(height)
        .max_height(height)
        .auto_shrink([false, true])
        .show(ui, |ui| {
            ui.spacing_mut().interact_size.y = 17.0;
            ui.horizontal(|ui| colour_ui(ui, state, info));
            for fault in &info.faults {
                ui.separator();
                fault_ui(ui, fault, None);
            }
            channels_ui(ui, info.channels.iter());
        });
    if state.can_debug(info.at) || state.abilities.edit_scene {
        ui.add_space(2.0);
        ui.horizontal(|ui| actions_ui(ui, state, info.at, commands));
    }
}

fn actions_ui(ui: &mut Ui, state: &State, pixel: [u32; 2], commands: &mut Vec<Command>) {
    if state.can_debug(pixel) {
        let button = widgets::primary_button(ui, "Debug this pixel");
        commands.extend(
            button
                .on_hover_text("Step through it line by line (Enter)")
                .clicked()
                .then_some(Command::Debug(pixel)),
        );
    }
    if let Some(object) =
        state.capture().filter(|_| state.abilities.edit_scene).and_then(|capture| object_at(capture, pixel))
    {
        let hide = ui.button("Hide").on_hover_text("Hide the object that the pixel shows");
        commands.extend(hide.clicked().then(|| Command::SetVisible(vec![object], false)));
        let solo = ui.button("Alone").on_hover_text("Hide all but the object that the pixel shows");
        commands.extend(solo.clicked().then(|| Command::ShowAlone(vec![object])));
    }
}

fn object_at(capture: &Capture, pixel: [u32; 2]) -> Option<u32> {
    capture.first_object(capture.index(pixel)).filter(|&id| (id as usize) < capture.objects.len())
}

fn title(info: &PixelInfo) -> RichText {
    bold(format!("Pixel {},{}", info.at[0], info.at[1]))
}

fn colour_ui(ui: &mut Ui, state: &State, info: &PixelInfo) {
    let Some(colour) = info.colour else { return };
    let [red, green, blue] = colour.map(|value| value.max(0.0) * state.look.exposure_stops.exp2());
    let (rect, _) = ui.allocate_exact_size(Vec2::splat(12.0), Sense::hover());
    let border = (1.0, Colors::of(ui).hovered);
    ui.painter().rect(
        rect,
        3.0,
        Color32::from(Rgba::from_rgb(red, green, blue)),
        border,
        egui::StrokeKind::Outside,
    );
    ui.label(caption(colour.map(rounded).join("  ")));
}

/// `style` is that of the kind's name.
pub fn fault_title_ui(
    ui: &mut Ui,
    kind: Kind,
    place: &hotpixel_overlays::Frame,
    style: fn(&'static str) -> RichText,
) {
    legend::kind_swatch(ui, kind);
    ui.label(style(kind.name()));
    ui.label(RichText::new(printable(&place.short())).color(Colors::of(ui).accent));
}

/// With the line of code, if there is a capture to take it from.
fn fault_ui(ui: &mut Ui, fault: &PixelFault, code_from: Option<&Capture>) {
    let colors = Colors::of(ui);
    widgets::row(ui, |_| {}, |ui| fault_title_ui(ui, fault.kind, &fault.place, bold));
    widgets::paragraph(ui, &fault.message, colors.text, 5);
    if let Some(&(_, line)) =
        code_from.map(|capture| capture.excerpt(&fault.place, 0)).unwrap_or_default().first()
    {
        Frame::new()
            .fill(colors.code_background)
            .corner_radius(4)
            .inner_margin(Margin::symmetric(7, 5))
            .show(ui, |ui| {
                ui.take_available_width();
                let mut code = source::highlight(ui, line.trim());
                code.wrap = TextWrapping {
                    max_width: ui.available_width(),
                    max_rows: 2,
                    break_anywhere: true,
                    ..Default::default()
                };
                ui.label(ui.painter().layout_job(code));
            });
    }
    let details = fault.whereabouts.iter().cloned().chain([counted(fault.events.into(), "event")]);
    ui.label(caption(printable(&details.collect::<Vec<_>>().join("  ·  "))));
}

fn channels_ui<'a>(ui: &mut Ui, channels: impl Iterator<Item = &'a (String, String)>) {
    let mut channels = channels.peekable();
    if channels.peek().is_none() {
        return;
    }
    ui.separator();
    Grid::new("channels").num_columns(2).min_row_height(15.0).spacing([12.0, 1.0]).show(ui, |ui| {
        for (name, value) in channels {
            ui.label(caption(printable(name)));
            ui.add(Label::new(RichText::new(printable(value)).small()).truncate());
            ui.end_row();
        }
    });
}
