//! The rays of the path: as a list, and drawn over the image.

use egui::emath::TSTransform;
use egui::{Align2, Color32, Painter, Pos2, Rect, ScrollArea, Shape, Stroke, Ui};
use hotpixel_overlays::trace::{Ray, RayOutcome, Trace};

use super::list::{self, Cell};
use super::{Debugger, Step};
use crate::theme::{self, Colors};
use crate::widgets;

/// These lie on the picture, so they do not follow the theme.
const PATH_COLOR: Color32 = Color32::WHITE;
const SHADOW_COLOR: Color32 = Color32::from_rgb(0xff, 0xd7, 0x6a);
const CURRENT_COLOR: Color32 = Color32::from_rgb(0x6a, 0xa9, 0xff);
const OUTLINE_COLOR: Color32 = Color32::from_black_alpha(150);
const DASH_POINTS: f32 = 4.0;

pub fn list_ui(ui: &mut Ui, debugger: &Debugger, steps: &mut Vec<Step>) {
    let (trace, colors) = (&debugger.trace, Colors::of(ui));
    widgets::heading(ui, "Path");
    if trace.rays.is_empty() {
        ui.label(widgets::caption("No ray was traced"));
    }
    let (current, numbers) = (trace.ray_at(debugger.step), trace.segment_numbers());
    let height = 0.42 * ui.available_height();
    let area = ScrollArea::vertical().max_height(height).min_scrolled_height(height);
    list::scrolled(ui, "path", area, trace.rays.len(), current.map(|ray| (ray, 0)), |ui, index| {
        let ray = &trace.rays[index];
        let number = if ray.is_shadow { String::new() } else { numbers[index].to_string() };
        let outcome = match &ray.outcome {
            _ if ray.is_shadow => format!("shadow ray: {}", ray.describe_outcome()),
            RayOutcome::Hit { object, .. } => object.clone(),
            _ => ray.describe_outcome(),
        };
        let color = match ray.origin.flaw.or(ray.direction.flaw) {
            Some(_) => colors.bad,
            None if ray.is_shadow => colors.muted,
            None => colors.text,
        };
        let cells = [Cell::plain(&number, colors.muted), Cell::plain(&outcome, color)];
        let row = list::row(ui, &cells, 22.0, (current == Some(index)).then_some(colors.accent));
        steps.extend(
            row.on_hover_ui(|ui| tooltip_ui(ui, ray)).clicked().then(|| Step::To(arrival(trace, index))),
        );
    });
}

/// The user's first step between a ray and the next, or else the ray's own.
fn arrival(trace: &Trace, ray: usize) -> usize {
    let start = trace.rays[ray].step as usize;
    let end = trace.rays.get(ray + 1).map_or(trace.steps.len(), |next| next.step as usize);
    (start..end).find(|&step| trace.is_users_code(step)).unwrap_or(start)
}

fn tooltip_ui(ui: &mut Ui, ray: &Ray) {
    let text = Colors::of(ui).text;
    widgets::paragraph(ui, &ray.describe_outcome(), text, 2);
    ui.monospace(format!("from   {}\nalong  {}", ray.origin.text, ray.direction.text));
}

/// Rays that the debugger has not reached yet are faint.
pub fn paint(painter: &Painter, debugger: &Debugger, image_size: [u32; 2], screen_from_image: TSTransform) {
    let trace = &debugger.trace;
    let (current, numbers) = (trace.ray_at(debugger.step), trace.segment_numbers());
    let mut vertices = Vec::new();
    for (index, ray) in trace.rays.iter().enumerate() {
        let opacity = if Some(index) > current { 0.55 } else { 1.0 };
        let color = match () {
            () if Some(index) == current => CURRENT_COLOR,
            () if ray.is_shadow => SHADOW_COLOR.gamma_multiply(opacity),
            () => PATH_COLOR.gamma_multiply(opacity),
        };
        // The camera's own ray is a point on screen, which rounding would smear into a line.
        if let Some(ends) = trace.project(ray, image_size).filter(|_| index > 0) {
            let ends = ends.map(|end| screen_from_image * Pos2::from(end));
            if ray.is_shadow {
                let ends = part_near(painter.clip_rect(), ends);
                painter.extend(Shape::dashed_line(&ends, Stroke::new(1.0, color), DASH_POINTS, DASH_POINTS));
            } else {
                painter.line_segment(ends, (3.5, OUTLINE_COLOR.gamma_multiply(opacity)));
                painter.line_segment(ends, (1.5, color));
            }
        }
        if let Some(hit) = trace.project_hit(ray, image_size).filter(|_| !ray.is_shadow) {
            vertices.push((screen_from_image * Pos2::from(hit), numbers[index], color));
        }
    }
    // The first comes last, so that it stays on top where hits coincide.
    for (center, number, color) in vertices.into_iter().rev() {
        painter.circle(center, 8.0, Color32::from_black_alpha(215), (1.5, color));
        painter.text(center, Align2::CENTER_CENTER, number, theme::bold(10.0), Color32::WHITE);
    }
}

/// The whole dashes of a line that can cross `view`. Zoomed far in, the line has a hundred thousand.
fn part_near(view: Rect, [from, to]: [Pos2; 2]) -> [Pos2; 2] {
    let (direction, period) = ((to - from).normalized(), 2.0 * DASH_POINTS);
    let (nearest, reach) = ((view.center() - from).dot(direction), view.size().length() / 2.0 + period);
    [nearest - reach, nearest + reach].map(|distance| {
        from + direction * ((distance / period).round() * period).clamp(0.0, from.distance(to))
    })
}

#[cfg(test)]
mod tests {
    use egui::pos2;

    use super::*;

    #[test]
    fn a_long_line_is_cut_to_the_view_and_a_short_one_is_kept() {
        let view = Rect::from_min_max(pos2(0.0, 0.0), pos2(64.0, 48.0));
        let long = [pos2(-80_000.0, 9.0), pos2(80_000.0, 9.0)];
        assert_eq!(part_near(view, long), [pos2(-16.0, 9.0), pos2(80.0, 9.0)]);
        let short = [pos2(3.0, 5.0), pos2(3.0, 30.0)];
        assert_eq!(part_near(view, short), short);
    }
}
