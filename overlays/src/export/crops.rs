//! The sheet to hand to a colleague: magnified crops of the failing clusters, and how to make them again.

use image::RgbImage;

use super::canvas::{Canvas, INK, Line, MARGIN, MUTED, ROW, wrap};
use super::frame::heading;
use super::shell_line;
use crate::paint::Layers;
use crate::{Capture, Cluster, counted, number};

const TILE: u32 = 360;
const MAX_COLUMNS: usize = 3;
const MAX_TILES: usize = 12;

/// `None` if no shown overlay has a cluster. `clusters` are those of the view's selection.
pub fn sheet(layers: &Layers, clusters: &[Cluster]) -> Option<RgbImage> {
    let (capture, view) = (layers.capture, &layers.view);
    let is_shown =
        |cluster: &&Cluster| !cluster.is_faint && view.overlays.contains(&capture.overlay_of(cluster));
    let clusters: Vec<_> = clusters.iter().filter(is_shown).collect();
    let tiles = clusters.iter().take(MAX_TILES).map(|&cluster| (cluster, caption(capture, cluster)));
    let tiles: Vec<_> = tiles.collect();
    if tiles.is_empty() {
        return None;
    }

    let columns = if tiles.len() == 4 { 2 } else { tiles.len().clamp(2, MAX_COLUMNS) };
    let width = MARGIN + columns as u32 * (TILE + MARGIN);
    let heading = heading(capture, width - 2 * MARGIN);
    let footer = footer(capture, clusters.len() - tiles.len(), width - 2 * MARGIN);
    let row_height = |row: &[(_, Vec<Line>)]| {
        TILE + MARGIN / 2
            + row.iter().map(|(_, caption)| caption.len() as u32).max().unwrap_or(0) * ROW
            + MARGIN
    };
    let mut y = MARGIN + heading.len() as u32 * ROW + MARGIN / 2;
    let height = y + tiles.chunks(columns).map(row_height).sum::<u32>() + footer.len() as u32 * ROW + MARGIN;

    let mut canvas = Canvas::new([width, height], 1);
    canvas.lines([MARGIN, MARGIN], &heading);
    for row in tiles.chunks(columns) {
        for (column, (cluster, caption)) in (0..).zip(row) {
            let x = MARGIN + column * (TILE + MARGIN);
            // Each crop shows only the kind in its caption, which another could cover.
            let alone = layers.only(|overlay| *overlay == capture.overlay_of(cluster));
            canvas.paste([x, y], &crop(&alone, cluster));
            canvas.lines([x, y + TILE + MARGIN / 2], caption);
        }
        y += row_height(row);
    }
    canvas.lines([MARGIN, y], &footer);
    Some(canvas.image)
}

/// The cluster with some room round it, or of a large one the part at its hottest pixel, which is ringed.
fn crop(layers: &Layers, cluster: &Cluster) -> RgbImage {
    let frame = [layers.capture.width, layers.capture.height];
    let wanted = (cluster.extent() * 5 / 4).max(15).min(frame[0].max(frame[1]));
    let zoom = (TILE / wanted).max(2);
    let side = TILE.div_ceil(zoom);
    let size = frame.map(|length| length.min(side));
    let corner = [0, 1].map(|axis| {
        let fits = cluster.max[axis] - cluster.min[axis] + 2 < side;
        let centre =
            if fits { (cluster.min[axis] + cluster.max[axis]).div_ceil(2) } else { cluster.hottest[axis] };
        centre.saturating_sub(side / 2).min(frame[axis] - size[axis])
    });
    let mut tile = Canvas::new([TILE; 2], 1);
    tile.paste([0, 0], &layers.crop(corner, size, zoom));
    let centre = [0, 1].map(|axis| ((cluster.hottest[axis] - corner[axis]) as f32 + 0.5) * zoom as f32);
    tile.ring(centre, zoom as f32 * 0.71 + 5.0, INK);
    tile.image
}

fn caption(capture: &Capture, cluster: &Cluster) -> Vec<Line> {
    let overlay = capture.overlay_of(cluster);
    let [x, y] = cluster.hottest;
    let position = format!("at {x},{y}, in a cluster of {}", counted(cluster.pixels, "pixel"));
    let sighting =
        capture.sightings_at(cluster.hottest).iter().find(|sighting| Some(sighting.fault) == cluster.fault);
    let fault = sighting.map(|sighting| capture.pixel_fault(sighting));

    let place = fault.as_ref().map_or(String::new(), |fault| format!(" {}", fault.place.short()));
    let mut lines =
        wrap(&[(overlay.name(), overlay.mark().map_or(INK, |(colour, _)| colour)), (&place, INK)], TILE, 2);
    let mut add = |text: &str, colour, max_lines| lines.extend(wrap(&[(text, colour)], TILE, max_lines));
    add(&position, MUTED, 2);
    if let Some(fault) = &fault {
        add(fault.whereabouts.as_deref().unwrap_or_default(), MUTED, 2);
        add(&fault.message, INK, 4);
        capture
            .excerpt(&fault.place, 0)
            .iter()
            .for_each(|(_, source)| add(&source.trim().replace('\t', " "), MUTED, 3));
    }
    if let (true, Some(colour)) = (capture.is_image(), capture.beauty.get(capture.index(cluster.hottest))) {
        add(&colour.map(|value| number(value.into())).join(", "), INK, 2);
    }
    lines
}

fn footer(capture: &Capture, clusters_left_out: usize, width: u32) -> Vec<Line> {
    let mut lines = Vec::new();
    if clusters_left_out > 0 {
        lines.push(vec![(format!("and {}", counted(clusters_left_out as u64, "more cluster")), MUTED)]);
    }
    if !capture.run.command.is_empty() {
        lines.extend(wrap(&[("$ ", MUTED), (&shell_line(&capture.run.command), INK)], width, 40));
    }
    lines
}
