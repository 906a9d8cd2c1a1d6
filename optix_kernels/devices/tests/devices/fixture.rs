//! Wraps a few lines of PTX into a module, and runs it.

use bytemuck::Pod;
use hotpixel_devices::{Buffer, Device, HitGroup, Pipeline, Programs, Result};

#[derive(Default)]
pub struct Fixture<'a> {
    /// Variables, functions and programs.
    pub items: &'a str,
    /// Has `%in`, `%out`, `%scene`, the launch index `%x`, and `%r`, `%rd`, `%h`, `%f` and `%p` registers.
    pub raygen: &'a str,
    pub miss: &'a [&'a str],
    pub hit_groups: &'a [HitGroup<'a>],
    pub scene: u64,
    pub input: &'a [u8],
}

pub const PAYLOAD_WORDS: usize = 6;

pub const REGISTERS: &str =
    ".reg .b32 %r<40>; .reg .b64 %rd<8>; .reg .b16 %h<8>; .reg .f32 %f<16>; .reg .pred %p<8>;";

impl Fixture<'_> {
    pub fn compile(&self, device: &dyn Device) -> Result<Box<dyn Pipeline>> {
        let Self { items, raygen, miss, hit_groups, .. } = *self;
        let ptx = format!(
            ".version 8.2\n.target sm_80\n.address_size 64\n.visible .const .align 8 .b8 params[24];\n{items}
            .visible .entry __miss__nothing() {{ ret; }}
            .visible .entry __raygen__test() {{
                {REGISTERS} .reg .b64 %in, %out, %scene; .reg .b32 %x;
                ld.const.u64 %in, [params]; ld.const.u64 %out, [params+8]; ld.const.u64 %scene, [params+16];
                call (%x), _optix_get_launch_index_x, ();
                {raygen}
                ret;
            }}"
        );
        device.compile(&Programs {
            ptx: &ptx.replace(';', ";\n"),
            parameters: "params",
            raygen: "__raygen__test",
            // OptiX insists on one.
            miss: if miss.is_empty() { &["__miss__nothing"] } else { miss },
            hit_groups,
            payload_words: PAYLOAD_WORDS as u32,
            max_trace_depth: 3,
        })
    }

    /// Launches `threads` threads, and returns the first `count` values of the output.
    pub fn run<T: Pod>(&self, device: &dyn Device, threads: u32, count: usize) -> Result<Vec<T>> {
        let (pipeline, input) = (self.compile(device)?, Buffer::holding(device.memory(), self.input)?);
        let output = Buffer::zeroed(device.memory(), (count * size_of::<T>()) as u64)?;
        pipeline
            .launch(bytemuck::bytes_of(&[input.address(), output.address(), self.scene]), [threads, 1])?;
        output.read(0, count)
    }
}
