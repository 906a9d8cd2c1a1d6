//! The path tracer against independent answers, on both devices.

/// Makes a test on the CPU and its twin on the GPU from each `fn(Device)`.
macro_rules! on_both_devices {
    ($(#[$cpu:meta])? [$($test:ident),* $(,)?]) => {
        on_both_devices!(@with {$(#[$cpu])?} $($test)*);
    };
    (@with $cpu:tt $($test:ident)*) => {
        mod cpu {
            $(on_both_devices!(@cpu $cpu $test);)*
        }
        mod gpu {
            $(
                #[test]
                #[ignore = "needs a GPU"]
                fn $test() {
                    super::$test(&crate::stage::gpu());
                }
            )*
        }
    };
    (@cpu {$($attribute:tt)*} $test:ident) => {
        #[test]
        $($attribute)*
        fn $test() {
            super::$test(&crate::stage::cpu());
        }
    };
}

mod faults;
mod frames;
mod lights;
mod materials;
mod shaders;
mod stage;
mod transport;
