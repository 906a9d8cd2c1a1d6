//! Small pieces that several panels share. None of them knows the window's state.

pub mod legend;
pub mod logo;
pub mod source;

use egui::text::{LayoutJob, TextFormat, TextWrapping};
use egui::{
    Align, Button, Color32, FontId, Frame, Label, Layout, Margin, Painter, Rect, Response, RichText, Role,
    Sense, Shape, Stroke, TextStyle, Ui, Vec2, WidgetInfo, vec2,
};
use hotpixel_overlays::printable;

use crate::theme::{self, CORNER_RADIUS, Colors};

/// The title of a section of a panel.
pub fn heading(ui: &mut Ui, text: &str) -> Response {
    let text = RichText::new(text.to_uppercase()).font(theme::bold(10.5)).extra_letter_spacing(0.7);
    ui.label(text.color(Colors::of(ui).muted))
}

pub fn bold(text: impl Into<String>) -> RichText {
    RichText::new(text).font(theme::bold(13.0))
}

pub fn caption(text: impl Into<String>) -> RichText {
    RichText::new(text).small().weak()
}

/// A line with `right` at its right end, laid out from there, and `left` in the room that remains.
pub fn row(ui: &mut Ui, right: impl FnOnce(&mut Ui), left: impl FnOnce(&mut Ui)) {
    let size = vec2(ui.available_width(), ui.spacing().interact_size.y);
    ui.allocate_ui_with_layout(size, Layout::right_to_left(Align::Center), |ui| {
        right(ui);
        ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
            ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Truncate);
            left(ui);
        });
    });
}

/// Users' text, wrapped, and cut short after `max_rows`.
pub fn paragraph(ui: &mut Ui, text: &str, color: Color32, max_rows: usize) -> Response {
    let format = TextFormat::simple(TextStyle::Body.resolve(ui.style()), color);
    let mut job = LayoutJob::single_section(printable(text), format);
    job.wrap = TextWrapping { max_width: ui.available_width(), max_rows, ..Default::default() };
    ui.add(Label::new(ui.painter().layout_job(job)))
}

/// A button that shows its frame only under the pointer, or while it is selected.
pub fn quiet_button(ui: &mut Ui, text: impl Into<RichText>, is_selected: bool) -> Response {
    ui.add(Button::new(text.into()).frame_when_inactive(is_selected).selected(is_selected))
}

/// The one button of a panel that most users want.
pub fn primary_button(ui: &mut Ui, text: &str) -> Response {
    let colors = Colors::of(ui);
    ui.add(Button::new(bold(text).color(colors.code_background)).fill(colors.accent))
}

/// Buttons joined in a strip. Returns the choice that was clicked.
pub fn segments<T: Copy + PartialEq>(ui: &mut Ui, current: T, choices: &[(T, &str)]) -> Option<T> {
    let colors = Colors::of(ui);
    let (strip, _) = ui.allocate_exact_size(vec2(ui.available_width(), 24.0), Sense::hover());
    ui.painter().rect_filled(strip, CORNER_RADIUS, colors.canvas);
    let font = FontId::proportional(12.0);
    let width_of = |text: &str| ui.painter().layout_no_wrap(text.into(), font.clone(), colors.text).size().x;
    let spare =
        (strip.width() - choices.iter().map(|(_, text)| width_of(text)).sum::<f32>()) / choices.len() as f32;
    let (mut left, mut clicked) = (strip.left(), None);
    for &(choice, text) in choices {
        let right = left + width_of(text) + spare;
        let rect =
            Rect::from_x_y_ranges(std::mem::replace(&mut left, right)..=right, strip.y_range()).shrink(2.0);
        let response = ui.interact(rect, ui.auto_id_with(text), Sense::click());
        response.widget_info(|| WidgetInfo::selected(Role::RadioButton, true, choice == current, text));
        if choice == current {
            ui.painter().rect_filled(
                rect,
                4.0,
                if ui.visuals().dark_mode { colors.control } else { colors.raised },
            );
        }
        let is_lit = choice == current || response.hovered() || response.has_focus();
        let color = if is_lit { colors.text } else { colors.muted };
        ui.painter().text(rect.center(), egui::Align2::CENTER_CENTER, text, font.clone(), color);
        clicked = clicked.or(response.clicked().then_some(choice));
    }
    clicked
}

/// The name of a key, drawn as one.
pub fn keycap(ui: &mut Ui, key: &str, color: Color32) {
    let galley = ui.painter().layout_no_wrap(key.to_owned(), FontId::proportional(10.5), color);
    let (rect, _) = ui.allocate_exact_size(vec2((galley.size().x + 8.0).max(17.0), 17.0), Sense::hover());
    ui.painter().rect_stroke(rect, 4.0, (1.0, Colors::of(ui).hovered), egui::StrokeKind::Inside);
    ui.painter().galley(rect.center() - galley.size() / 2.0, galley, color);
}

/// A box that floats over the picture.
pub fn floating_frame(ui: &Ui) -> Frame {
    Frame::popup(ui.style()).inner_margin(Margin::symmetric(10, 4))
}

#[derive(Clone, Copy)]
pub enum Icon {
    Close,
    Pause,
    Play,
    Stop,
    Previous,
    Next,
    Theme,
}

/// `name` is its tooltip, and its label for screen readers.
pub fn icon_button(ui: &mut Ui, icon: Icon, name: &str) -> Response {
    let colors = Colors::of(ui);
    let (rect, response) = ui.allocate_exact_size(Vec2::splat(ui.spacing().interact_size.y), Sense::click());
    response.widget_info(|| WidgetInfo::labeled(Role::Button, ui.is_enabled(), name));
    let is_lit = response.hovered() || response.has_focus();
    if is_lit {
        ui.painter().rect_filled(rect, CORNER_RADIUS, colors.hovered);
    }
    paint_icon(ui.painter(), icon, rect, if is_lit { colors.text } else { colors.muted });
    response.on_hover_text(name)
}

fn paint_icon(painter: &Painter, icon: Icon, rect: Rect, color: Color32) {
    let at = |x: f32, y: f32| rect.center() + vec2(x, y);
    let stroke = Stroke::new(1.5, color);
    let block =
        |left, right| Shape::rect_filled(Rect::from_min_max(at(left, -4.5), at(right, 4.5)), 1.0, color);
    let chevron = |tip: f32| Shape::line(vec![at(-tip, -4.5), at(tip, 0.0), at(-tip, 4.5)], stroke);
    painter.extend(match icon {
        Icon::Close => [4.0, -4.0].map(|y| Shape::line_segment([at(-4.0, y), at(4.0, -y)], stroke)).into(),
        Icon::Pause => vec![block(-4.0, -1.0), block(1.0, 4.0)],
        Icon::Stop => vec![block(-4.5, 4.5)],
        Icon::Play => vec![Shape::convex_polygon(
            vec![at(-3.5, -5.0), at(5.0, 0.0), at(-3.5, 5.0)],
            color,
            Stroke::NONE,
        )],
        Icon::Previous => vec![chevron(-2.2)],
        Icon::Next => vec![chevron(2.2)],
        Icon::Theme => {
            let half =
                (-6..=6).map(|step| rect.center() + 6.0 * Vec2::angled(step as f32 * 15_f32.to_radians()));
            vec![
                Shape::circle_stroke(rect.center(), 6.0, (1.2, color)),
                Shape::convex_polygon(half.collect(), color, Stroke::NONE),
            ]
        }
    });
}
