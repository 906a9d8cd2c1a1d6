//! Which graphics adapter would draw the window.

use egui_wgpu::{WgpuSetupCreateNew, wgpu};

/// Its name on one line and its driver on the next; `None` if there is none. It needs no display.
pub fn describe_adapter() -> Option<String> {
    let setup = WgpuSetupCreateNew::without_display_handle();
    let options =
        wgpu::RequestAdapterOptions { power_preference: setup.power_preference, ..Default::default() };
    let instance = wgpu::Instance::new(setup.instance_descriptor);
    let info = pollster::block_on(instance.request_adapter(&options)).ok()?.get_info();
    Some(format!("{}, through {:?}\n{} {}", info.name, info.backend, info.driver, info.driver_info))
}
