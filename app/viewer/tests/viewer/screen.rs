//! A screen with no window: egui-wgpu's own renderer, drawing into a texture.

use egui::ClippedPrimitive;
use egui_wgpu::{RenderState, ScreenDescriptor, WgpuConfiguration, wgpu};

pub struct Screen {
    pub graphics: RenderState,
    pub target: wgpu::Texture,
}

impl Screen {
    pub fn new([width, height]: [u32; 2]) -> Self {
        let graphics = pollster::block_on(async {
            let configuration = WgpuConfiguration::default();
            let instance = configuration.wgpu_setup.new_instance().await;
            RenderState::create(&configuration, &instance, None, Default::default()).await
        });
        let graphics = graphics.expect("a graphics adapter");
        let target = graphics.device.create_texture(&wgpu::TextureDescriptor {
            size: wgpu::Extent3d { width, height, ..Default::default() },
            format: graphics.target_format,
            usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC,
            dimension: wgpu::TextureDimension::D2,
            sample_count: 1,
            mip_level_count: 1,
            view_formats: &[],
            label: None,
        });
        Self { graphics, target }
    }

    /// All that the processor does for a frame. Submitting the result has the adapter do the rest.
    pub fn record(&self, primitives: &[ClippedPrimitive], pixels_per_point: f32) -> wgpu::CommandBuffer {
        let RenderState { device, queue, renderer, .. } = &self.graphics;
        let screen = ScreenDescriptor {
            size_in_pixels: [self.target.width(), self.target.height()],
            pixels_per_point,
        };
        let mut encoder = device.create_command_encoder(&Default::default());
        renderer.write().update_buffers(device, queue, &mut encoder, primitives, &screen);
        let attachment = wgpu::RenderPassColorAttachment {
            view: &self.target.create_view(&Default::default()),
            ops: Default::default(),
            resolve_target: None,
            depth_slice: None,
        };
        let pass =
            wgpu::RenderPassDescriptor { color_attachments: &[Some(attachment)], ..Default::default() };
        renderer.read().render(&mut encoder.begin_render_pass(&pass).forget_lifetime(), primitives, &screen);
        encoder.finish()
    }

    pub fn submit_and_wait(&self, commands: wgpu::CommandBuffer) {
        self.graphics.queue.submit([commands]);
        self.graphics.device.poll(wgpu::PollType::wait_indefinitely()).expect("the adapter finishes");
    }
}
