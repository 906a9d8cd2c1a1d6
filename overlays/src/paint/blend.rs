//! Laying overlays over the picture, on the CPU. `blend.wgsl` is the same three formulas for the GPU.

use std::sync::LazyLock;

use image::RgbImage;
use rayon::prelude::*;

use super::{Legend, Plane, View};
use crate::Capture;

/// The functions `backdrop`, `hatched` and `paint`, to be put in front of a shader.
pub const BLEND_WGSL: &str = include_str!("blend.wgsl");

/// What a hatch leaves of a colour.
pub const HATCH_SHADE: f32 = 0.65;

/// How the picture itself is shown.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Backdrop {
    /// Multiplies linear values.
    pub gain: f32,
    /// 0 keeps the colours, 1 leaves their luma.
    pub greyness: f32,
    /// Multiplies encoded values.
    pub brightness: f32,
}

impl Backdrop {
    pub fn plain(gain: f32) -> Self {
        Self { gain, greyness: 0.0, brightness: 1.0 }
    }

    pub fn dimmed(gain: f32) -> Self {
        Self { gain, greyness: 1.0, brightness: 0.55 }
    }

    fn colour(self, linear: [f32; 3], srgb: &[f32]) -> [f32; 3] {
        // The cast takes NaN and negative values to 0.
        let encoded = linear.map(|value| srgb[usize::from((value * self.gain * 65535.0 + 0.5) as u16)]);
        let luma = 0.2126 * encoded[0] + 0.7152 * encoded[1] + 0.0722 * encoded[2];
        encoded.map(|value| mix(value, luma, self.greyness) * self.brightness)
    }
}

/// The sRGB encoding of 16-bit linear values.
static SRGB: LazyLock<Vec<f32>> = LazyLock::new(|| {
    let encode = |x: f32| if x <= 0.003_130_8 { 12.92 * x } else { 1.055 * x.powf(1.0 / 2.4) - 0.055 };
    (0..=u16::MAX).map(|step| encode(f32::from(step) / 65535.0)).collect()
});

fn mix(from: f32, to: f32, amount: f32) -> f32 {
    from + (to - from) * amount
}

fn paint(under: [f32; 3], entry: [u8; 4], opacity: f32, is_hatched: bool) -> [f32; 3] {
    let shade = if is_hatched { HATCH_SHADE } else { 1.0 } / 255.0;
    let alpha = f32::from(entry[3]) / 255.0 * opacity;
    [0, 1, 2].map(|index| mix(under[index], f32::from(entry[index]) * shade, alpha))
}

/// The whole frame as the viewer shows it at 1:1.
pub fn composite(capture: &Capture, view: &View) -> RgbImage {
    Layers::new(capture, view.clone()).crop([0, 0], [capture.width, capture.height], 1)
}

/// A view, ready to be painted.
pub(crate) struct Layers<'a> {
    capture: &'a Capture,
    view: View,
    /// Bottom first, each with its palette.
    planes: Vec<(Plane, Vec<[u8; 4]>)>,
}

impl<'a> Layers<'a> {
    pub fn new(capture: &'a Capture, view: View) -> Self {
        let with_palette = |overlay| {
            let plane = Plane::new(capture, &overlay, &view.selection);
            let palette = plane.palette(view.scale);
            (plane, palette)
        };
        Self { capture, planes: view.paint_order().into_par_iter().map(with_palette).collect(), view }
    }

    /// In key order, of the overlays that show anything.
    pub fn legends(&self) -> Vec<Legend> {
        let shown = self.planes.iter().rev().filter(|(plane, _)| plane.pixels > 0);
        shown.map(|(plane, _)| plane.legend(self.view.scale)).collect()
    }

    /// `size` pixels from `corner` on, all inside the frame, each drawn `zoom` times as large.
    pub fn crop(&self, corner: [u32; 2], size: [u32; 2], zoom: u32) -> RgbImage {
        let mut image = RgbImage::new(size[0] * zoom, size[1] * zoom);
        let row_bytes = image.width().max(1) as usize * 3;
        let (backdrop, srgb) = (self.view.backdrop(), SRGB.as_slice());
        let shown = self.planes.iter().filter(|(plane, _)| plane.pixels > 0);
        let shown: Vec<_> = shown.map(|(plane, palette)| (&plane.levels, palette, plane.hatch())).collect();
        image.par_chunks_mut(row_bytes).enumerate().for_each(|(y, row)| {
            let y = y as u32;
            let row_start = self.capture.index([corner[0], corner[1] + y / zoom]);
            for (x, bytes) in (0..).zip(row.as_chunks_mut::<3>().0) {
                let index = row_start + (x / zoom) as usize;
                let mut colour =
                    backdrop.colour(self.capture.beauty.get(index).copied().unwrap_or_default(), srgb);
                for (levels, palette, hatch) in &shown {
                    if levels[index] != 0 {
                        let entry = palette[usize::from(levels[index])];
                        colour = paint(colour, entry, self.view.opacity, hatch.covers(x, y));
                    }
                }
                *bytes = colour.map(|value| (value * 255.0 + 0.5) as u8);
            }
        });
        image
    }
}
