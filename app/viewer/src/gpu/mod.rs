//! The picture and its overlays, coloured by the graphics adapter inside egui's render pass.
//!
//! A capture is uploaded once, off the UI thread, as one [`Sheet`] for the picture and one for each overlay.
//! After that a toggle, a pan or a change of exposure costs 64 bytes of uniforms for each sheet, whatever
//! the size of the frame.
//!
//! Zoomed out, an overlay is read from a pyramid of maxima, on a level whose texels are no smaller than
//! screen pixels. So no bad pixel is averaged away or falls between two samples.

mod draw;
mod pyramid;
mod upload;

pub use draw::{Draws, overlay_level};
use egui_wgpu::{RenderState, wgpu};
pub use upload::Sheet;

/// What lasts as long as the window.
pub struct Gpu {
    device: wgpu::Device,
    queue: wgpu::Queue,
    picture_pipeline: wgpu::RenderPipeline,
    overlay_pipeline: wgpu::RenderPipeline,
    trilinear: wgpu::Sampler,
    report_failure: Box<dyn Fn(String) + Send + Sync>,
}

impl Gpu {
    pub fn new(graphics: &RenderState, report_failure: Box<dyn Fn(String) + Send + Sync>) -> Self {
        let device = graphics.device.clone();
        let source = [hotpixel_overlays::BLEND_WGSL, include_str!("canvas.wgsl")].concat();
        let module = device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: Some("canvas"),
            source: wgpu::ShaderSource::Wgsl(source.into()),
        });
        let pipeline = |entry_point| pipeline(&device, &module, entry_point, graphics.target_format);
        Self {
            picture_pipeline: pipeline("draw_picture"),
            overlay_pipeline: pipeline("draw_overlay"),
            trilinear: device.create_sampler(&wgpu::SamplerDescriptor {
                mag_filter: wgpu::FilterMode::Linear,
                min_filter: wgpu::FilterMode::Linear,
                mipmap_filter: wgpu::MipmapFilterMode::Linear,
                ..Default::default()
            }),
            queue: graphics.queue.clone(),
            report_failure,
            device,
        }
    }
}

/// egui's target holds sRGB-encoded values that the hardware blends as they are, as exports do.
fn pipeline(
    device: &wgpu::Device,
    module: &wgpu::ShaderModule,
    entry_point: &str,
    format: wgpu::TextureFormat,
) -> wgpu::RenderPipeline {
    let blend = Some(wgpu::BlendState::PREMULTIPLIED_ALPHA_BLENDING);
    device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: Some(entry_point),
        layout: None,
        vertex: wgpu::VertexState {
            module,
            entry_point: Some("cover_viewport"),
            compilation_options: Default::default(),
            buffers: &[],
        },
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: Some(entry_point),
            compilation_options: Default::default(),
            targets: &[Some(wgpu::ColorTargetState { format, blend, write_mask: wgpu::ColorWrites::ALL })],
        }),
        primitive: Default::default(),
        depth_stencil: None,
        multisample: Default::default(),
        multiview_mask: None,
        cache: None,
    })
}
