//! From a capture to textures. Slow for large frames: never call it on the UI thread.
//!
//! Nothing here submits to the queue, since wgpu fails to resize a window while another thread does. The
//! writes go with the next frame.

use egui_wgpu::wgpu::{self, BindingResource, ErrorFilter, TextureFormat};
use half::f16;
use half::slice::HalfFloatSliceExt;
use hotpixel_overlays::{Capture, Plane, Scale};
use rayon::prelude::*;

use super::Gpu;
use super::draw::Uniforms;
use super::pyramid::{self, Level};

const PALETTE_ROW_ENTRIES: usize = 256;

/// The picture or one overlay, ready to be drawn, once in a frame.
#[derive(Clone)]
pub struct Sheet {
    pub(super) pipeline: wgpu::RenderPipeline,
    pub(super) bindings: wgpu::BindGroup,
    pub(super) uniforms: wgpu::Buffer,
    /// The levels of the pyramid that the texture has. A frame too large for the adapter lacks the first.
    pub(super) levels: std::ops::Range<u32>,
    /// The palette texture holds the linear palette, and from this row on the logarithmic one.
    pub(super) log_palette_row: u32,
}

impl Gpu {
    /// An unknown picture is black.
    pub fn upload_picture(&self, capture: &Capture) -> Option<Sheet> {
        self.unless_refused(|| self.picture_sheet(capture))
    }

    /// `plane` must not be empty.
    pub fn upload_overlay(&self, capture: &Capture, plane: &Plane) -> Option<Sheet> {
        self.unless_refused(|| self.overlay_sheet(capture, plane))
    }

    /// The renderer may have filled the adapter's memory, and by itself wgpu would panic. What is then done
    /// with a texture that was never made is invalid too.
    fn unless_refused(&self, upload: impl FnOnce() -> Sheet) -> Option<Sheet> {
        let scopes = [ErrorFilter::Validation, ErrorFilter::OutOfMemory]
            .map(|filter| self.device.push_error_scope(filter));
        let sheet = upload();
        let errors: Vec<_> =
            scopes.into_iter().rev().filter_map(|scope| pollster::block_on(scope.pop())).collect();
        let Some(error) = errors.first() else { return Some(sheet) };
        (self.report_failure)(format!("The graphics adapter can't hold this frame: {error}"));
        None
    }

    fn picture_sheet(&self, capture: &Capture) -> Sheet {
        let (size, pixels) = match capture.beauty.as_slice() {
            [] => ([1, 1], [[0.0; 3]].as_slice()),
            pixels => ([capture.width, capture.height], pixels),
        };
        let mean =
            |a: [f32; 3], b: [f32; 3]| [0, 1, 2].map(|index| 0.5 * (showable(a[index]) + showable(b[index])));
        let pyramid = pyramid::levels(size, pixels, mean);
        let (picture, levels) =
            self.pyramid_texture(TextureFormat::Rgba16Float, pyramid, |texture, mip, level| {
                self.write(texture, mip, level.size, bytemuck::cast_slice(&to_half(&level.texels)));
            });
        let resources =
            [(1, BindingResource::TextureView(&picture)), (2, BindingResource::Sampler(&self.trilinear))];
        self.sheet(&self.picture_pipeline, resources, levels)
    }

    fn overlay_sheet(&self, capture: &Capture, plane: &Plane) -> Sheet {
        let pyramid = pyramid::levels([capture.width, capture.height], &plane.levels, u16::max);
        let (indices, levels) =
            self.pyramid_texture(TextureFormat::R16Uint, pyramid, |texture, mip, level| {
                self.write(texture, mip, level.size, bytemuck::cast_slice(&level.texels));
            });

        let mut entries = Vec::new();
        for scale in [Scale::Linear, Scale::Log] {
            entries.extend(plane.palette(scale));
            entries.resize(entries.len().next_multiple_of(PALETTE_ROW_ENTRIES), [0; 4]);
        }
        let size = [PALETTE_ROW_ENTRIES, entries.len() / PALETTE_ROW_ENTRIES].map(|side| side as u32);
        let palette = self.texture(TextureFormat::Rgba8Unorm, size, 1);
        self.write(&palette, 0, size, entries.as_flattened());
        let palette = palette.create_view(&Default::default());

        let resources =
            [(3, BindingResource::TextureView(&indices)), (4, BindingResource::TextureView(&palette))];
        Sheet { log_palette_row: size[1] / 2, ..self.sheet(&self.overlay_pipeline, resources, levels) }
    }

    fn pyramid_texture<'a, T: Clone + 'a>(
        &self,
        format: TextureFormat,
        pyramid: impl Iterator<Item = Level<'a, T>>,
        write: impl Fn(&wgpu::Texture, u32, &Level<T>),
    ) -> (wgpu::TextureView, std::ops::Range<u32>) {
        let max_side = self.device.limits().max_texture_dimension_2d;
        let mut fitting =
            (0..).zip(pyramid).filter(|(_, level)| level.size.iter().all(|&side| side <= max_side));
        let (first, largest) = fitting.next().expect("the last level is one texel");
        let mips = largest.size[0].max(largest.size[1]).ilog2() + 1;
        let texture = self.texture(format, largest.size, mips);
        for (number, level) in std::iter::once((first, largest)).chain(fitting) {
            write(&texture, number - first, &level);
        }
        (texture.create_view(&Default::default()), first..first + mips)
    }

    fn texture(&self, format: TextureFormat, size: [u32; 2], mip_level_count: u32) -> wgpu::Texture {
        self.device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: extent(size),
            mip_level_count,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format,
            usage: wgpu::TextureUsages::TEXTURE_BINDING | wgpu::TextureUsages::COPY_DST,
            view_formats: &[],
        })
    }

    fn write(&self, texture: &wgpu::Texture, mip_level: u32, size: [u32; 2], bytes: &[u8]) {
        let bytes_per_row = Some((bytes.len() / size[1] as usize) as u32);
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row, ..Default::default() };
        let target = wgpu::TexelCopyTextureInfo { mip_level, ..texture.as_image_copy() };
        self.queue.write_texture(target, bytes, layout, extent(size));
    }

    fn sheet(
        &self,
        pipeline: &wgpu::RenderPipeline,
        resources: [(u32, BindingResource); 2],
        levels: std::ops::Range<u32>,
    ) -> Sheet {
        let uniforms = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: size_of::<Uniforms>() as u64,
            usage: wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        let resources = std::iter::once((0, uniforms.as_entire_binding())).chain(resources);
        let bindings = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &Vec::from_iter(
                resources.map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }),
            ),
        });
        Sheet { pipeline: pipeline.clone(), bindings, uniforms, levels, log_palette_row: 0 }
    }
}

fn extent([width, height]: [u32; 2]) -> wgpu::Extent3d {
    wgpu::Extent3d { width, height, depth_or_array_layers: 1 }
}

/// NaN and Inf would spread to their neighbours when filtered.
fn showable(value: f32) -> f32 {
    if value > 0.0 { value.min(f16::MAX.to_f32_const()) } else { 0.0 }
}

fn to_half(pixels: &[[f32; 3]]) -> Vec<[f16; 4]> {
    const BATCH: usize = 1024;
    let mut texels = vec![[f16::ZERO; 4]; pixels.len()];
    texels.par_chunks_mut(BATCH).zip(pixels.par_chunks(BATCH)).for_each(|(texels, pixels)| {
        let mut padded = [[0.0; 4]; BATCH];
        for (padded, &[red, green, blue]) in padded.iter_mut().zip(pixels) {
            *padded = [showable(red), showable(green), showable(blue), 1.0];
        }
        texels.as_flattened_mut().convert_from_f32_slice(padded[..pixels.len()].as_flattened());
    });
    texels
}
