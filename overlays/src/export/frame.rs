//! The annotated frame: the picture with its overlays at the top left, and below it what they mean.

use image::RgbImage;

use super::canvas::{COLUMN, Canvas, INK, Line, MARGIN, MUTED, ROW, text_width, wrap};
use crate::paint::Layers;
use crate::{Capture, Cluster, Legend, Overlay, Selection, View, counted};

/// In points.
const MIN_WIDTH: u32 = 512;
const LEGEND_SIZE: [u32; 2] = [26 * COLUMN, 2 * ROW + 24];
const LEGEND_GAP: u32 = 24;

/// Beyond this a frame is a strip, such as a launch of 1,000,000 by 2, which a legend would outweigh many times.
const MAX_ANNOTATED_SIDE: u32 = 32_768;
const MAX_LISTED_FAULTS: usize = 6;
/// A fault with more clusters than this is plain to see, and only its first gets a ring.
const MAX_RINGS_PER_FAULT: usize = 24;

/// At `zoom` 1, pixel x,y of the image is pixel x,y of the capture. `clusters` are those of the view's selection.
pub fn annotated(layers: &Layers, clusters: &[Cluster], zoom: u32) -> RgbImage {
    let (capture, view) = (layers.capture, &layers.view);
    let picture = layers.crop([0, 0], [capture.width, capture.height], zoom);
    if picture.width().max(picture.height()) > MAX_ANNOTATED_SIDE {
        return picture;
    }
    // Text grows with the picture, so that it can still be read when the picture is fitted to a screen.
    let scale = (picture.width() / 1280).min(picture.height() / 360).max(1);
    let mut picture = Canvas::over(picture, scale);
    ring_small_clusters(&mut picture, capture, view, clusters, zoom);

    let width_pixels = picture.image.width().max(MIN_WIDTH * scale);
    let text_width = width_pixels / scale - 2 * MARGIN;
    let heading = heading(capture, text_width);
    let legends = layers.legends();
    let faults = fault_lines(capture, view, text_width);
    let per_row = (text_width + LEGEND_GAP) / (LEGEND_SIZE[0] + LEGEND_GAP);

    let top = MARGIN * 3 / 4;
    let legends_top = top + heading.len() as u32 * ROW + MARGIN / 2;
    let faults_top = legends_top + (legends.len() as u32).div_ceil(per_row) * LEGEND_SIZE[1];
    let height = faults_top + faults.len() as u32 * ROW + MARGIN * 3 / 4;
    let mut canvas = Canvas::new([width_pixels, height * scale], scale);
    canvas.lines([MARGIN, top], &heading);
    for (index, legend) in (0..).zip(&legends) {
        let x = MARGIN + index % per_row * (LEGEND_SIZE[0] + LEGEND_GAP);
        draw_legend(&mut canvas, [x, legends_top + index / per_row * LEGEND_SIZE[1]], legend);
    }
    canvas.lines([MARGIN, faults_top], &faults);
    canvas.below(picture.image)
}

pub fn heading(capture: &Capture, width: u32) -> Vec<Line> {
    wrap(&[(&capture.title(), MUTED), (": ", MUTED), (&capture.verdict(), INK)], width, 3)
}

/// A few pixels vanish when a large frame is scaled to fit a screen; a ring does not.
fn ring_small_clusters(canvas: &mut Canvas, capture: &Capture, view: &View, clusters: &[Cluster], zoom: u32) {
    let small = capture.width.max(capture.height) / 100;
    let mut by_fault = std::collections::BTreeMap::<_, Vec<&Cluster>>::new();
    for cluster in clusters.iter().filter(|cluster| view.overlays.contains(&capture.overlay_of(cluster))) {
        by_fault.entry(cluster.fault).or_default().push(cluster);
    }
    for clusters in by_fault.values() {
        let ringed = if clusters.len() > MAX_RINGS_PER_FAULT { &clusters[..1] } else { clusters };
        for cluster in ringed.iter().filter(|cluster| !cluster.is_faint && cluster.extent() <= small) {
            let centre = [0, 1].map(|axis| ((cluster.min[axis] + cluster.max[axis] + 1) * zoom) as f32 / 2.0);
            let radius = ((small + cluster.extent() / 2 + 2) * zoom) as f32;
            canvas.ring(centre, radius, capture.overlay_of(cluster).mark().map_or(INK, |(colour, _)| colour));
        }
    }
}

fn draw_legend(canvas: &mut Canvas, [x, y]: [u32; 2], legend: &Legend) {
    let width = LEGEND_SIZE[0];
    canvas.lines([x, y], &wrap(&[(&legend.title, INK)], width, 1));
    if !legend.ticks.is_empty() && text_width(&legend.title) + text_width(&legend.unit) < width {
        canvas.text([x + width - text_width(&legend.unit), y], &legend.unit, MUTED);
    }
    canvas.ramp([x, y + ROW + 1], [width, 12], &legend.ramp, legend.hatch);
    let labels_top = y + ROW + 14;
    if legend.ticks.is_empty() {
        canvas.text([x, labels_top], &legend.unit, MUTED);
    }
    // From the right, since the highest value is the one that must not give way.
    let mut free_until = width + COLUMN;
    for (position, label) in legend.ticks.iter().rev() {
        let label_width = text_width(label).min(width);
        let left =
            ((position * width as f32) as u32).saturating_sub(label_width / 2).min(width - label_width);
        if left + label_width + COLUMN <= free_until {
            canvas.text([x + left, labels_top], label, MUTED);
            free_until = left;
        }
    }
}

fn fault_lines(capture: &Capture, view: &View, width: u32) -> Vec<Line> {
    let mut is_selected = vec![view.selection == Selection::All; capture.findings.faults.len()];
    if view.selection != Selection::All {
        capture.selected(&view.selection).for_each(|sighting| is_selected[sighting.fault as usize] = true);
    }
    let faults = capture.findings.faults.iter().zip(is_selected);
    let faults = faults
        .filter(|(fault, is_selected)| *is_selected && view.overlays.contains(&Overlay::Fault(fault.kind)));
    let faults: Vec<_> = faults.map(|(fault, _)| fault).collect();

    let mut lines = Vec::new();
    for fault in faults.iter().take(MAX_LISTED_FAULTS) {
        let place = format!(" {}", fault.place.short());
        let pixels = format!(", {}: ", counted(fault.pixels, "pixel"));
        let message = capture.message(fault);
        let runs =
            [(fault.kind.name(), fault.kind.colour()), (&place, INK), (&pixels, MUTED), (&message, INK)];
        lines.extend(wrap(&runs, width, 3));
    }
    if let Some(more @ 1..) = faults.len().checked_sub(MAX_LISTED_FAULTS) {
        lines.push(vec![(format!("and {}", counted(more as u64, "more fault")), MUTED)]);
    }
    lines
}
