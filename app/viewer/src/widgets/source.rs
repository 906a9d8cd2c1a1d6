//! Lines of CUDA C++ or PTX, numbered and coloured. Each line is coloured alone, since an excerpt starts
//! anywhere: the inside of a block comment is taken for code.

use std::collections::BTreeMap;

use egui::text::{LayoutJob, TextFormat};
use egui::{
    Align2, Color32, Frame, Label, Margin, Rect, Response, Role, Sense, TextStyle, Ui, WidgetInfo, pos2, vec2,
};

use crate::theme::Colors;

pub const LINE_HEIGHT: f32 = 18.0;
pub const GUTTER_WIDTH: f32 = 52.0;
const MARK_OPACITY: f32 = 0.13;
/// Generated code can have lines of megabytes.
const MAX_LINE_CHARS: usize = 400;

const KEYWORDS: &str = "auto bool break case char class const constexpr continue default do double else enum \
    extern false float float2 float3 float4 for if inline int int2 int3 int4 long namespace nullptr return \
    short size_t sizeof static struct switch template this true typedef typename uchar4 uint2 uint3 uint4 \
    unsigned using void volatile while __device__ __forceinline__ __global__ __noinline__ __constant__";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    None,
    /// Where the debugger stands.
    Current,
    Fault,
}

/// One clickable line, [`LINE_HEIGHT`] high and at least as wide as the space that it is in.
pub fn line_ui(ui: &mut Ui, number: u32, text: &str, mark: Mark) -> Response {
    let colors = Colors::of(ui);
    let galley = ui.painter().layout_job(highlight(ui, text));
    let width = ui.available_width().max(GUTTER_WIDTH + galley.size().x + 8.0);
    let (rect, response) = ui.allocate_exact_size(vec2(width, LINE_HEIGHT), Sense::click());
    response.widget_info(|| WidgetInfo::selected(Role::ListItem, true, mark != Mark::None, text.trim()));

    let mark_color = match mark {
        Mark::None => None,
        Mark::Current => Some(colors.accent),
        Mark::Fault => Some(colors.bad),
    };
    let painter = ui.painter();
    if let Some(color) = mark_color {
        painter.rect_filled(rect, 0.0, color.gamma_multiply(MARK_OPACITY));
        paint_mark_bar(ui, rect, color);
    }
    painter.text(
        pos2(rect.left() + GUTTER_WIDTH - 12.0, rect.center().y),
        Align2::RIGHT_CENTER,
        number,
        TextStyle::Monospace.resolve(ui.style()),
        mark_color.unwrap_or(colors.muted.gamma_multiply(0.8)),
    );
    painter.galley(
        pos2(rect.left() + GUTTER_WIDTH, rect.center().y - galley.size().y / 2.0),
        galley,
        colors.text,
    );
    response
}

/// The lines within `radius` of a faulty one, with `note`, unless it is empty, written under that one.
pub fn excerpt_ui(ui: &mut Ui, lines: &BTreeMap<u32, String>, line: u32, radius: u32, note: &str) {
    let shown = lines.range(line.saturating_sub(radius)..=line.saturating_add(radius));
    let indent_of = |text: &str| text.find(|c| c != ' ' && c != '\t');
    let indent = shown.clone().filter_map(|(_, text)| indent_of(text)).min().unwrap_or(0);
    ui.scope(|ui| {
        ui.spacing_mut().item_spacing.y = 0.0;
        for (&number, text) in shown {
            let mark = if number == line { Mark::Fault } else { Mark::None };
            let code = text.get(indent..).unwrap_or_default();
            line_ui(ui, number, code, mark);
            if number == line && !note.is_empty() {
                note_ui(ui, note, code);
            }
        }
    });
}

/// The note starts under the first character of `code`.
fn note_ui(ui: &mut Ui, note: &str, code: &str) {
    let blanks = code[..code.len() - code.trim_start().len()].to_owned();
    let indent = ui
        .painter()
        .layout_no_wrap(blanks, TextStyle::Monospace.resolve(ui.style()), Color32::WHITE)
        .size()
        .x;
    let color = Colors::of(ui).bad;
    let margin = Margin { left: (GUTTER_WIDTH + indent) as i8, right: 8, top: 1, bottom: 3 };
    let band = Frame::new().fill(color.gamma_multiply(MARK_OPACITY)).inner_margin(margin).show(ui, |ui| {
        ui.take_available_width();
        // Long lines of code scroll sideways; the note wraps to what is in view.
        let width = ui.available_width().min(ui.clip_rect().width() - margin.sum().x);
        let note =
            ui.painter().layout(format!("↑ {note}"), TextStyle::Body.resolve(ui.style()), color, width);
        ui.add(Label::new(note).selectable(true));
    });
    paint_mark_bar(ui, band.response.rect, color);
}

fn paint_mark_bar(ui: &Ui, band: Rect, color: Color32) {
    ui.painter().rect_filled(band.with_max_x(band.left() + 3.0), 0.0, color);
}

/// One line of code, coloured.
pub fn highlight(ui: &Ui, line: &str) -> LayoutJob {
    let font = TextStyle::Monospace.resolve(ui.style());
    let mut rest = line.char_indices().nth(MAX_LINE_CHARS).map_or(line, |(end, _)| &line[..end]).trim_end();
    let mut job = LayoutJob::default();
    while !rest.is_empty() {
        let (length, color) = next_token(rest, Colors::of(ui));
        job.append(&rest[..length], 0.0, TextFormat::simple(font.clone(), color));
        rest = &rest[length..];
    }
    job
}

/// The length in bytes, never 0, and the colour of the token that `text` starts with.
fn next_token(text: &str, colors: &Colors) -> (usize, Color32) {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let run = |belongs: &dyn Fn(char) -> bool| text.find(|c| !belongs(c)).unwrap_or(text.len());
    let through =
        |skip: usize, end: &str| text[skip..].find(end).map_or(text.len(), |at| skip + at + end.len());
    if text.starts_with("//") {
        (text.len(), colors.muted)
    } else if text.starts_with("/*") {
        (through(2, "*/"), colors.muted)
    } else if text.starts_with('"') {
        (through(1, "\""), colors.literal)
    } else if text.starts_with(|c: char| c.is_ascii_digit()) {
        (run(&|c| is_word(c) || c == '.'), colors.literal)
    } else if text.starts_with(is_word) {
        let (word, after) = text.split_at(run(&is_word));
        if KEYWORDS.split(' ').any(|keyword| keyword == word) {
            (word.len(), colors.keyword)
        } else {
            (word.len(), if after.starts_with('(') { colors.function } else { colors.text })
        }
    } else {
        (run(&|c| !is_word(c) && c != '/' && c != '"').max(1), colors.text)
    }
}
