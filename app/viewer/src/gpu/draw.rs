//! What one frame draws: the egui-wgpu callback.

use egui::{PaintCallbackInfo, Painter};
use egui_wgpu::{Callback, CallbackResources, CallbackTrait, ScreenDescriptor, wgpu};
use hotpixel_overlays::{Backdrop, Hatch, Scale};

use super::Sheet;
use crate::viewport::Viewport;

/// As in `canvas.wgsl`.
#[repr(C)]
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
pub(super) struct Uniforms {
    corner: [f32; 2],
    image_size: [u32; 2],
    hatch: [u32; 2],
    magnification: f32,
    hatch_size: f32,
    level: f32,
    first_level: u32,
    palette_row: u32,
    opacity: f32,
    gain: f32,
    greyness: f32,
    brightness: f32,
    padding: u32,
}

const _: () = assert!(size_of::<Uniforms>() == 64 && std::mem::offset_of!(Uniforms, level) == 32);

/// The level on which a texel is at least `dot_pixels` physical pixels wide. From 1:1 up, pixels are true.
pub fn overlay_level(magnification: f32, dot_pixels: f32) -> f32 {
    if magnification > 0.999 { 0.0 } else { (dot_pixels / magnification).log2().ceil() }
}

/// Sheets, bottom first.
pub struct Draws {
    placement: Uniforms,
    sheets: Vec<(Sheet, Uniforms)>,
}

impl Draws {
    pub fn new(viewport: &Viewport) -> Self {
        let placement = Uniforms {
            corner: (viewport.screen_from_image().translation * viewport.pixels_per_point).round().into(),
            image_size: [viewport.image_size.x as u32, viewport.image_size.y as u32],
            magnification: viewport.magnification(),
            hatch_size: viewport.pixels_per_point.round().max(1.0),
            ..Default::default()
        };
        Self { placement, sheets: Vec::new() }
    }

    pub fn picture(&mut self, sheet: &Sheet, Backdrop { gain, greyness, brightness }: Backdrop) {
        let level = -self.placement.magnification.log2();
        self.push(sheet, Uniforms { level, gain, greyness, brightness, ..self.placement });
    }

    pub fn overlay(&mut self, sheet: &Sheet, level: f32, hatch: Hatch, scale: Scale, opacity: f32) {
        let palette_row = if scale == Scale::Log { sheet.log_palette_row } else { 0 };
        self.push(sheet, Uniforms { level, hatch: hatch.words(), palette_row, opacity, ..self.placement });
    }

    pub fn submit(self, painter: &Painter, viewport: &Viewport) {
        let rect = (viewport.screen_from_image() * viewport.image_rect()).intersect(viewport.canvas);
        painter.add(Callback::new_paint_callback(rect, self));
    }

    fn push(&mut self, sheet: &Sheet, uniforms: Uniforms) {
        let level = uniforms.level.clamp(sheet.levels.start as f32, (sheet.levels.end - 1) as f32);
        self.sheets.push((sheet.clone(), Uniforms { level, first_level: sheet.levels.start, ..uniforms }));
    }
}

impl CallbackTrait for Draws {
    fn prepare(
        &self,
        _: &wgpu::Device,
        queue: &wgpu::Queue,
        _: &ScreenDescriptor,
        _: &mut wgpu::CommandEncoder,
        _: &mut CallbackResources,
    ) -> Vec<wgpu::CommandBuffer> {
        for (sheet, uniforms) in &self.sheets {
            queue.write_buffer(&sheet.uniforms, 0, bytemuck::bytes_of(uniforms));
        }
        Vec::new()
    }

    fn paint(&self, _: PaintCallbackInfo, pass: &mut wgpu::RenderPass<'static>, _: &CallbackResources) {
        for (sheet, _) in &self.sheets {
            pass.set_pipeline(&sheet.pipeline);
            pass.set_bind_group(0, &sheet.bindings, &[]);
            pass.draw(0..3, 0..1);
        }
    }
}
