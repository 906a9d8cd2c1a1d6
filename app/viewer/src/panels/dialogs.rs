//! The list of keys, and going to a pixel.

use egui::{Context, Frame, Grid, Id, Key, Modal, ScrollArea, TextEdit, Ui};

use crate::keys::{Binding, SECTIONS};
use crate::state::{Command, Dialog, State};
use crate::theme::Colors;
use crate::widgets::{self, Icon, caption, icon_button};

pub fn ui(ctx: &Context, state: &State, commands: &mut Vec<Command>) {
    let Some(dialog) = &state.dialog else { return };
    let frame = Frame::popup(&ctx.global_style()).inner_margin(18);
    let id = Id::unique(("dialog", std::mem::discriminant(dialog)));
    let modal = Modal::new(id).frame(frame).show(ctx, |ui| match dialog {
        Dialog::Keys => keys_ui(ui, commands),
        Dialog::GoTo(typed) => go_to_ui(ui, state, typed, commands),
    });
    commands.extend(modal.should_close().then_some(Command::Dialog(None)));
}

fn keys_ui(ui: &mut Ui, commands: &mut Vec<Command>) {
    let window = ui.ctx().content_rect().size();
    ui.set_width(760.0_f32.min(window.x - 60.0));
    widgets::row(
        ui,
        |ui| {
            commands.extend(icon_button(ui, Icon::Close, "Close").clicked().then_some(Command::Dialog(None)))
        },
        |ui| _ = ui.heading("Keys and mouse"),
    );
    let height = window.y - 110.0;
    ScrollArea::vertical().min_scrolled_height(height).max_height(height).show(ui, |ui| {
        ui.columns(2, |columns| {
            for (column, sections) in columns.iter_mut().zip(SECTIONS.chunks(3)) {
                sections.iter().for_each(|(title, bindings)| section_ui(column, title, bindings));
            }
        });
    });
}

fn section_ui(ui: &mut Ui, title: &str, bindings: &[Binding]) {
    ui.add_space(10.0);
    widgets::heading(ui, title);
    Grid::new(title).num_columns(2).min_col_width(125.0).spacing([8.0, 0.0]).show(ui, |ui| {
        for Binding { keys, meaning, .. } in bindings {
            ui.horizontal(|ui| {
                ui.spacing_mut().item_spacing.x = 3.0;
                keys.split(" / ").for_each(|key| widgets::keycap(ui, key, Colors::of(ui).text));
            });
            ui.label(*meaning);
            ui.end_row();
        }
    });
}

fn go_to_ui(ui: &mut Ui, state: &State, typed: &str, commands: &mut Vec<Command>) {
    ui.set_width(250.0);
    let title = ui.heading("Go to pixel");
    ui.add_space(4.0);
    let mut text = typed.to_owned();
    let field = TextEdit::singleline(&mut text).hint_text("x, y").desired_width(f32::INFINITY).margin(6);
    let field = ui.add(field).labelled_by(title.id);
    field.request_focus();

    let pixel =
        parse_pixel(&text).filter(|&pixel| state.capture().is_some_and(|capture| capture.contains(pixel)));
    let last = state.viewport.image_size - egui::Vec2::ONE;
    let hint = caption(format!("From 0,0 at the top left to {},{}", last.x.max(0.0), last.y.max(0.0)));
    let is_wrong = pixel.is_none() && parse_pixel(&text).is_some();
    ui.label(if is_wrong { hint.color(Colors::of(ui).bad) } else { hint });

    if field.changed() {
        commands.push(Command::Dialog(Some(Dialog::GoTo(text))));
    }
    if ui.input(|input| input.key_pressed(Key::Enter)) {
        commands.extend(pixel.map(Command::GoTo));
    }
}

/// Two whole numbers, in whatever brackets and with whatever between them a log might have had.
fn parse_pixel(text: &str) -> Option<[u32; 2]> {
    let numbers =
        text.split(|c: char| !c.is_ascii_digit() && c != '-' && c != '.').filter(|part| !part.is_empty());
    numbers.map(|number| number.parse().ok()).collect::<Option<Vec<u32>>>()?.try_into().ok()
}
