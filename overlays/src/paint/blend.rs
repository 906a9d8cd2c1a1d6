//! Laying overlays over the picture, on the CPU. `blend.wgsl` is the same three formulas for the GPU.

use std::sync::{Arc, LazyLock};

use image::RgbImage;
use rayon::prelude::*;

use super::{Legend, Overlay, Plane, View};
use crate::Capture;

/// The functions `backdrop`, `hatched` and `paint`, to be put in front of a shader.
pub const BLEND_WGSL: &str = include_str!("blend.wgsl");

/// What a hatch leaves of a colour.
pub(super) const HATCH_SHADE: f32 = 0.65;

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

    /// The whole picture; black if it is unknown.
    pub(crate) fn image(self, capture: &Capture) -> RgbImage {
        let mut image = RgbImage::new(capture.width, capture.height);
        let (srgb, row_pixels) = (SRGB.as_slice(), capture.width.max(1) as usize);
        let rows = image.as_chunks_mut::<3>().0.par_chunks_mut(row_pixels);
        rows.zip(capture.beauty.par_chunks(row_pixels)).for_each(|(row, linear)| {
            for (pixel, &[red, green, blue]) in row.iter_mut().zip(linear) {
                // The cast takes NaN and negative values to 0.
                let encode = |value: f32| srgb[usize::from((value * self.gain * 65535.0 + 0.5) as u16)];
                let (red, green, blue) = (encode(red), encode(green), encode(blue));
                let luma = 0.2126 * red + 0.7152 * green + 0.0722 * blue;
                let byte = |value| (mix(value, luma, self.greyness) * self.brightness * 255.0 + 0.5) as u8;
                *pixel = [byte(red), byte(green), byte(blue)];
            }
        });
        image
    }
}

pub fn linear_from_srgb(value: f32) -> f32 {
    if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }
}

/// The sRGB encoding of 16-bit linear values.
static SRGB: LazyLock<Vec<f32>> = LazyLock::new(|| {
    let encode = |x: f32| if x <= 0.003_130_8 { 12.92 * x } else { 1.055 * x.powf(1.0 / 2.4) - 0.055 };
    (0..=u16::MAX).map(|step| encode(f32::from(step) / 65535.0)).collect()
});

fn mix(from: f32, to: f32, amount: f32) -> f32 {
    from + (to - from) * amount
}

fn paint(under: &mut [u8; 3], entry: [u8; 4], opacity: f32, is_hatched: bool) {
    let shade = if is_hatched { HATCH_SHADE } else { 1.0 };
    let alpha = f32::from(entry[3]) / 255.0 * opacity;
    for (under, over) in under.iter_mut().zip(entry) {
        *under = (mix(f32::from(*under), f32::from(over) * shade, alpha) + 0.5) as u8;
    }
}

/// The whole frame as the viewer shows it at 1:1.
pub fn composite(capture: &Capture, view: &View) -> RgbImage {
    Layers::new(capture, view.clone()).crop([0, 0], [capture.width, capture.height], 1)
}

/// A view, ready to be painted. Making it costs passes over the capture, which all pictures of it then share.
pub(crate) struct Layers<'a> {
    pub capture: &'a Capture,
    pub view: View,
    backdrop: Arc<RgbImage>,
    /// Bottom first, each with its palette. Those with nothing to show are left out.
    planes: Vec<Arc<(Plane, Vec<[u8; 4]>)>>,
}

impl<'a> Layers<'a> {
    pub fn new(capture: &'a Capture, view: View) -> Self {
        let with_palette = |overlay| {
            let plane = Plane::new(capture, &overlay, &view.selection);
            let palette = (plane.pixels > 0).then(|| plane.palette(view.scale))?;
            Some(Arc::new((plane, palette)))
        };
        let (backdrop, planes) = rayon::join(
            || Arc::new(view.backdrop().image(capture)),
            || view.paint_order().into_par_iter().filter_map(with_palette).collect(),
        );
        Self { capture, view, backdrop, planes }
    }

    /// The same backdrop, under only those of the overlays that are wanted.
    pub fn only(&self, is_wanted: impl Fn(&Overlay) -> bool) -> Self {
        let overlays = self.view.overlays.iter().filter(|overlay| is_wanted(overlay)).cloned().collect();
        Self {
            capture: self.capture,
            view: View { overlays, ..self.view.clone() },
            backdrop: self.backdrop.clone(),
            planes: self.planes.iter().filter(|layer| is_wanted(&layer.0.overlay)).cloned().collect(),
        }
    }

    /// In key order, of the overlays that show anything.
    pub fn legends(&self) -> Vec<Legend> {
        self.planes.iter().rev().map(|layer| layer.0.legend(self.view.scale)).collect()
    }

    /// `size` pixels from `corner` on, all inside the frame, each drawn `zoom` times as large.
    pub fn crop(&self, corner: [u32; 2], size: [u32; 2], zoom: u32) -> RgbImage {
        let mut image = RgbImage::new(size[0] * zoom, size[1] * zoom);
        let row_pixels = image.width().max(1) as usize;
        let backdrop = self.backdrop.as_chunks::<3>().0;
        image.as_chunks_mut::<3>().0.par_chunks_mut(row_pixels).enumerate().for_each(|(y, row)| {
            let y = y as u32;
            let start = self.capture.index([corner[0], corner[1] + y / zoom]);
            let source = start..start + size[0] as usize;
            if zoom == 1 {
                row.copy_from_slice(&backdrop[source.clone()]);
            } else {
                row.chunks_mut(zoom as usize)
                    .zip(&backdrop[source.clone()])
                    .for_each(|(run, &pixel)| run.fill(pixel));
            }
            for (plane, palette) in self.planes.iter().map(Arc::as_ref) {
                let hatch = plane.hatch();
                for (column, &level) in
                    (0..).zip(&plane.levels[source.clone()]).filter(|&(_, &level)| level != 0)
                {
                    for x in column * zoom..(column + 1) * zoom {
                        paint(
                            &mut row[x as usize],
                            palette[usize::from(level)],
                            self.view.opacity,
                            hatch.covers(x, y),
                        );
                    }
                }
            }
        });
        image
    }
}
