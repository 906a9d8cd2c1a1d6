//! Instruments a module, runs it on eight pixels in a row, and gathers the capture.

use std::sync::Arc;

use hotpixel_devices::{Buffer, Choice, Device, HitGroup, Instance, Programs, TriangleMesh};
use hotpixel_instrument::{Checks, Launch, Mapping, Options, Recorder};
use hotpixel_overlays::{Allocation, Capture, Cause, Evidence, Kind, Observed};

pub const WIDTH: u32 = 8;
/// The floats in each of the three arrays.
pub const LENGTH: usize = 128;

/// Declares each test for the CPU, and a twin for the GPU.
#[macro_export]
macro_rules! on_both_devices {
    ($($name:ident),* $(,)?) => {
        mod cpu {
            $(#[test]
            fn $name() {
                super::$name(&$crate::harness::open(hotpixel_devices::Choice::Cpu));
            })*
        }
        mod gpu {
            $(#[test]
            #[ignore = "needs a GPU"]
            fn $name() {
                super::$name(&$crate::harness::open(hotpixel_devices::Choice::Optix));
            })*
        }
    };
}

pub fn open(choice: Choice) -> Arc<dyn Device> {
    hotpixel_devices::open(choice).unwrap().0
}

pub const OPTIONS: Options = Options {
    module_name: "case.ptx",
    checks: Checks::ALL,
    whole_pipeline: false,
    screened: Checks::NONE,
    focus: None,
};

/// A ray generation program around `body`, which starts on PTX line [`FIRST_LINE`]. It finds its launch index
/// in `%i` and as a float in `%x`, the arrays in `%in` and `%out`, and its own element of `%out` in `%mine`.
pub fn program(functions: &str, body: &str) -> String {
    format!(
        ".version 7.8\n.target sm_60\n.address_size 64\n.const .align 8 .b8 params[32];\n{}\n\
         .visible .entry __raygen__main() {{ .reg .b32 %i, %r<40>; .reg .f32 %x, %f<20>; .reg .f64 %d<9>; \
         .reg .b64 %in, %out, %mine, %rd<20>; .reg .pred %p<9>; .reg .b16 %h<9>;\n\
         call (%i), _optix_get_launch_index_x, (); cvt.rn.f32.u32 %x, %i;\n\
         ld.const.u64 %in, [params]; ld.const.u64 %out, [params+16]; mad.wide.u32 %mine, %i, 4, %out;\n\
         {}\nret;\n}}\n",
        functions.replace('\n', " "),
        body.trim()
    )
}

pub const FIRST_LINE: u32 = 9;

pub struct Case<'a> {
    pub ptx: &'a str,
    pub raygen: &'a str,
    pub options: Options<'a>,
    /// The first floats of the input; the others hold their own index.
    pub input: &'a [f32],
    pub launches: u32,
    pub launch: Launch,
    pub frame: [u32; 2],
}

pub struct Outcome {
    pub capture: Capture,
    pub suspected: Checks,
    pub output: Vec<f32>,
    /// The array that follows the input in the same buffer.
    pub neighbour: Vec<f32>,
}

impl<'a> Case<'a> {
    pub fn new(ptx: &'a str) -> Self {
        let launch =
            Launch { size: [WIDTH, 1, 1], mapping: Mapping::Grid { origin: [0, 0] }, max_trace_depth: 2 };
        Self {
            ptx,
            raygen: "__raygen__main",
            options: OPTIONS,
            input: &[],
            launches: 1,
            launch,
            frame: [WIDTH, 1],
        }
    }

    /// The launch parameters are the input, its neighbour, the output, and a scene with one triangle at z = 1.
    pub fn run(&self, device: &Arc<dyn Device>) -> Outcome {
        let mut floats: Vec<f32> = (0..3 * LENGTH).map(|index| index as f32).collect();
        floats[..self.input.len()].copy_from_slice(self.input);
        let inputs = Buffer::holding(device.memory(), &floats).unwrap();
        let output = Buffer::holding(device.memory(), &[0f32; LENGTH]).unwrap();
        let bytes = 4 * LENGTH as u64;
        let array = |label: &str, start| Allocation {
            start,
            size_bytes: bytes,
            label: label.into(),
            ..Allocation::default()
        };
        let [input, neighbour, freed] = [0, 1, 2].map(|index| inputs.address() + index * bytes);

        let mut recorder = Recorder::new(device.memory()).unwrap();
        let mut ptx = recorder.instrument(hotpixel_ptx::parse(self.ptx).unwrap(), &self.options).unwrap().ptx;
        let freed = Allocation { freed: true, ..array("freed", freed + 256) };
        recorder
            .set_allocations(&[
                array("input", input),
                array("neighbour", neighbour),
                array("output", output.address()),
                freed,
            ])
            .unwrap();

        let (closest_hit, miss) = ("__closesthit__main", "__miss__main");
        if !ptx.contains(miss) {
            ptx += &format!(".visible .entry {closest_hit}() {{ ret; }} .visible .entry {miss}() {{ ret; }}");
        }
        let programs = Programs {
            ptx: &ptx,
            parameters: "params",
            raygen: self.raygen,
            miss: &[miss],
            hit_groups: &[HitGroup { closest_hit: Some(closest_hit), any_hit: None }],
            payload_words: 2,
            max_trace_depth: self.launch.max_trace_depth.max(1),
        };
        let pipeline = device.compile(&programs).unwrap_or_else(|error| panic!("{error}"));
        let triangle = TriangleMesh {
            positions: &[[-9., -9., 1.], [9., -9., 1.], [0., 9., 1.]],
            triangles: &[[0, 1, 2]],
            opaque: true,
        };
        let identity = [1., 0., 0., 0., 0., 1., 0., 0., 0., 0., 1., 0.];
        let scene = device
            .build(&[triangle], &[Instance { mesh: 0, world_from_object: identity, visibility_mask: 1 }])
            .unwrap();

        recorder.begin_frame(self.frame[0], self.frame[1]).unwrap();
        for _ in 0..self.launches {
            let parameters = [input, neighbour, output.address(), scene.handle()];
            recorder.begin_launch(&self.launch, &parameters).unwrap();
            pipeline
                .launch(bytemuck::cast_slice(&parameters), [self.launch.size[0], self.launch.size[1]])
                .unwrap();
            recorder.end_launch().unwrap();
        }
        let mut capture = Capture { width: self.frame[0], height: self.frame[1], ..Capture::default() };
        recorder.read_into(&mut capture).unwrap();
        Outcome {
            capture,
            suspected: recorder.suspected(),
            output: output.read(0, LENGTH).unwrap(),
            neighbour: inputs.read(bytes, LENGTH).unwrap(),
        }
    }
}

/// Runs [`program`] once.
pub fn run(device: &Arc<dyn Device>, body: &str) -> Outcome {
    Case::new(&program("", body)).run(device)
}

impl Outcome {
    /// Kind, line (from 1, in the body) and pixels of each fault, by line.
    pub fn faults(&self) -> Vec<(Kind, i64, u64)> {
        let faults = self.capture.findings.faults.iter();
        let mut faults: Vec<_> =
            faults.map(|f| (f.kind, i64::from(f.place.line) - i64::from(FIRST_LINE) + 1, f.pixels)).collect();
        faults.sort_by_key(|&(kind, line, _)| (line, kind));
        faults
    }

    pub fn evidence(&self, kind: Kind) -> Evidence {
        let findings = &self.capture.findings;
        match findings.faults.iter().find(|fault| fault.kind == kind).map(|fault| &fault.cause) {
            Some(&Cause::Evidence(index)) => findings.evidence[index as usize],
            other => panic!("no evidence of {kind:?}: {other:?}"),
        }
    }

    pub fn observed(&self, kind: Kind) -> Observed {
        self.evidence(kind).observed
    }

    pub fn pixels(&self) -> &[f32] {
        &self.output[..WIDTH as usize]
    }
}
