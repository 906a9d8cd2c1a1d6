//! The rows that the debugger's lists are made of.

use egui::text::{LayoutJob, TextFormat, TextWrapping};
use egui::{Color32, FontId, Response, Role, ScrollArea, Sense, TextStyle, Ui, WidgetInfo, pos2, vec2};
use hotpixel_overlays::printable;

use crate::theme::Colors;
use crate::widgets::source::LINE_HEIGHT;

const PADDING: f32 = 6.0;

pub struct Cell<'a> {
    pub text: &'a str,
    pub color: Color32,
    pub font: FontId,
}

impl<'a> Cell<'a> {
    pub fn plain(text: &'a str, color: Color32) -> Self {
        Self { text, color, font: FontId::proportional(12.0) }
    }

    pub fn code(ui: &Ui, text: &'a str, color: Color32) -> Self {
        Self { text, color, font: TextStyle::Monospace.resolve(ui.style()) }
    }
}

/// One line of cells. Each but the first starts no further left than `tab`, and what does not fit is cut.
pub fn row(ui: &mut Ui, cells: &[Cell], tab: f32, wash: Option<Color32>) -> Response {
    let colors = Colors::of(ui);
    let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), LINE_HEIGHT), Sense::click());
    let label = || cells.iter().map(|cell| cell.text).collect::<Vec<_>>().join(" ");
    response.widget_info(|| WidgetInfo::selected(Role::ListItem, true, wash.is_some(), label()));
    if let Some(fill) = wash.map(|color| colors.tint(color)).or(response.hovered().then_some(colors.raised)) {
        ui.painter().rect_filled(rect, 3.0, fill);
    }
    let mut x = PADDING;
    for cell in cells {
        let room = rect.width() - x - PADDING;
        if room < 2.0 * PADDING {
            break;
        }
        let mut job = LayoutJob::single_section(
            printable(cell.text),
            TextFormat::simple(cell.font.clone(), cell.color),
        );
        job.wrap = TextWrapping::truncate_at_width(room);
        let galley = ui.painter().layout_job(job);
        let corner = pos2(rect.left() + x, rect.center().y - galley.size().y / 2.0);
        x = tab.max(x + galley.size().x + 8.0);
        ui.painter().galley(corner, galley, cell.color);
    }
    response
}

/// Draws only the rows in view, and brings the `current` one into view whenever it, or its key, changes.
pub fn scrolled(
    ui: &mut Ui,
    name: impl egui::AsIdSalt,
    area: ScrollArea,
    count: usize,
    current: Option<(usize, usize)>,
    mut row_ui: impl FnMut(&mut Ui, usize),
) {
    ui.push_id(name, |ui| {
        ui.spacing_mut().item_spacing.y = 0.0;
        area.animated(false).show_rows(ui, LINE_HEIGHT, count, |ui, rows| {
            // The height is part of the key, since panels settle over the first frames.
            let key = Some((current, ui.clip_rect().height() as u32));
            let id = ui.scope_id().with("revealed");
            let revealed = ui.data_mut(|data| std::mem::replace(data.get_temp_mut_or_default(id), key));
            if let Some((index, _)) = current.filter(|_| revealed != key) {
                let top = ui.max_rect().top() + (index as f32 - rows.start as f32) * LINE_HEIGHT;
                let row = ui.clip_rect().with_min_y(top).with_max_y(top + LINE_HEIGHT);
                if !ui.clip_rect().contains_rect(row.expand2(vec2(0.0, LINE_HEIGHT))) {
                    ui.scroll_to_rect(row, Some(egui::Align::Center));
                }
            }
            rows.for_each(|index| row_ui(ui, index));
        });
    });
}
