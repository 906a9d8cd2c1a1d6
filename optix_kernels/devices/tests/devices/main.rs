//! One set of PTX fixtures, with expected values from the PTX ISA and from geometry, for both devices.

/// Makes each function a test on the CPU, and an ignored one on the GPU.
macro_rules! on_both_devices {
    ($($test:ident),+ $(,)?) => {
        mod cpu {
            $(#[test]
            fn $test() {
                super::$test(&hotpixel_devices::cpu::CpuDevice::new());
            })+
        }
        mod gpu {
            $(#[test]
            #[ignore = "needs an NVIDIA GPU"]
            fn $test() {
                super::$test(&*hotpixel_devices::open(hotpixel_devices::Choice::Optix).unwrap().0);
            })+
        }
    };
}

mod fixture;
mod instructions;
mod memory;
mod nonsense;
mod programs;
mod refusals;
mod tracing;
