//! Swatches and colour ramps, as hotpixel-overlays defines them.

use egui::{
    Align, Align2, Color32, ColorImage, FontId, Id, Image, Mesh, Rect, Role, Sense, TextureOptions, Ui, Vec2,
    WidgetInfo, pos2, vec2,
};
use hotpixel_overlays::{Hatch, Kind, Legend};

use crate::theme::Colors;

const SWATCH_SIDE: usize = 12;
const RAMP_HEIGHT: f32 = 8.0;

pub fn color32([red, green, blue]: [u8; 3]) -> Color32 {
    Color32::from_rgb(red, green, blue)
}

pub fn kind_swatch(ui: &mut Ui, kind: Kind) {
    swatch(ui, kind.colour(), kind.hatch());
}

/// A patch of an overlay as it looks on the picture, hatch and all.
pub fn swatch(ui: &mut Ui, colour: [u8; 3], hatch: Hatch) {
    let id = Id::unique(("swatch", colour, hatch.0));
    let texture = ui.data(|data| data.get_temp(id)).unwrap_or_else(|| {
        let places = (0..SWATCH_SIDE as u32).flat_map(|y| (0..SWATCH_SIDE as u32).map(move |x| (x, y)));
        let pixels = places.map(|(x, y)| color32(hatch.shade(colour, x, y))).collect();
        let texture =
            ui.load_texture("swatch", ColorImage::new([SWATCH_SIDE; 2], pixels), TextureOptions::NEAREST);
        ui.data_mut(|data| data.insert_temp(id, texture.clone()));
        texture
    });
    let (rect, _) = ui.allocate_exact_size(Vec2::splat(SWATCH_SIDE as f32), Sense::hover());
    Image::from_texture(&texture).corner_radius(3.0).paint_at(ui, rect);
}

/// The ramp with its values under it. The last value carries the unit.
pub fn ramp(ui: &mut Ui, legend: &Legend) {
    let (rect, response) =
        ui.allocate_exact_size(vec2(ui.available_width(), RAMP_HEIGHT + 20.0), Sense::hover());
    response.widget_info(|| {
        let values: Vec<_> = legend.ticks.iter().map(|(_, text)| text.as_str()).collect();
        WidgetInfo::labeled(
            Role::Image,
            true,
            format!("{}: {} {}", legend.title, values.join(" to "), legend.unit),
        )
    });
    let bar = Rect::from_min_size(rect.min + vec2(0.0, 2.0), vec2(rect.width(), RAMP_HEIGHT));
    let mut mesh = Mesh::default();
    let step = bar.width() / legend.ramp.len() as f32;
    for (index, &colour) in legend.ramp.iter().enumerate() {
        let corner = bar.min + vec2(index as f32 * step, 0.0);
        mesh.add_colored_rect(Rect::from_min_size(corner, vec2(step, RAMP_HEIGHT)), color32(colour));
    }
    ui.painter().add(mesh);

    let mut labels = legend.ticks.clone();
    match labels.last_mut() {
        Some((_, text)) if text == "1" && legend.unit == "events" => *text = "1 event".into(),
        Some((_, text)) => *text = format!("{text} {}", legend.unit),
        None => labels.push((0.0, legend.unit.clone())),
    }
    // The ends go first, and the middle only where they leave room.
    labels.sort_by_key(|&(position, _)| 0.0 < position && position < 1.0);
    let mut taken = Vec::<Rect>::new();
    for (position, text) in labels {
        let galley = ui.painter().layout_no_wrap(text, FontId::proportional(10.5), Colors::of(ui).muted);
        let anchor = pos2(bar.left() + position * bar.width(), bar.bottom() + 2.0);
        let align = if position <= 0.0 {
            Align::Min
        } else if position >= 1.0 {
            Align::Max
        } else {
            Align::Center
        };
        let place = Align2([align, Align::Min]).anchor_size(anchor, galley.size());
        if !taken.iter().any(|other| other.expand(4.0).intersects(place)) {
            taken.push(place);
            ui.painter().galley(place.min, galley, Color32::PLACEHOLDER);
        }
    }
}
