//! The mark: nine pixels, one of them hot.

use egui::{Color32, IconData, Rect, Sense, Ui, Vec2, vec2};

fn cell_color(column: usize, row: usize) -> Color32 {
    match (column, row) {
        (2, 0) => Color32::from_rgb(255, 59, 48),
        _ => Color32::from_gray(if (column + row).is_multiple_of(2) { 140 } else { 104 }),
    }
}

pub fn ui(ui: &mut Ui, cell_size: f32) {
    let (rect, _) = ui.allocate_exact_size(Vec2::splat(3.0 * cell_size), Sense::hover());
    for (column, row) in (0..9).map(|cell| (cell % 3, cell / 3)) {
        let corner = rect.min + vec2(column as f32, row as f32) * cell_size;
        let cell = Rect::from_min_size(corner, Vec2::splat(cell_size * 5.0 / 6.0));
        ui.painter().rect_filled(cell, cell_size / 6.0, cell_color(column, row));
    }
}

pub fn icon() -> IconData {
    const SIDE: usize = 64;
    const CELL: usize = 22;
    let color = |x: usize, y: usize| {
        let in_gap = x % CELL >= CELL - 2 || y % CELL >= CELL - 2;
        if in_gap { Color32::TRANSPARENT } else { cell_color(x / CELL, y / CELL) }
    };
    let rgba = (0..SIDE * SIDE).flat_map(|index| color(index % SIDE, index / SIDE).to_array()).collect();
    IconData { rgba, width: SIDE as u32, height: SIDE as u32 }
}
