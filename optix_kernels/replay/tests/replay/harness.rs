//! Replays launch index 2 of a row of four.

use hotpixel_devices::{Buffer, Choice, HitGroup, Instance, Programs, TriangleMesh};
use hotpixel_instrument::{Checks, Launch, Mapping, Options, Recorder};
use hotpixel_overlays::trace::{Source, Trace, Value};
use hotpixel_overlays::{Allocation, Capture};
use hotpixel_replay::{Context, Replay};

pub const SOURCE: &str = include_str!("lantern.cu");
pub const DEBUG: &str = include_str!("lantern.debug.ptx");
pub const LINES: &str = include_str!("lantern.lines.ptx");

/// Only NVRTC 13 makes these two, and no other test needs it. So this stands in for compiling them again.
#[test]
fn the_ptx_is_of_this_very_source() {
    let bytes = SOURCE.lines().flat_map(|line| line.bytes().chain(*b"\n"));
    let checksum = bytes.fold(0_u32, |sum, byte| sum.wrapping_mul(31).wrapping_add(byte.into()));
    assert_eq!(checksum, 3_295_110_288, "compile lantern.cu again as its top says, then update this number");
}

/// As in lantern.cu.
#[derive(Debug, Clone, Copy)]
pub enum Mode {
    Healthy,
    BadRoot,
    ReadPastEnd,
    StackOverrun,
    LateFault,
    Endless,
    BadPayload,
    TwoRoots,
}

pub struct Case {
    pub ptx: &'static str,
    pub mode: Mode,
    pub device: Choice,
    pub capacity_bytes: u64,
    /// With more than 1, the four threads are the samples of fewer pixels.
    pub threads_per_pixel: u32,
    pub pixel: u32,
}

pub fn replay(ptx: &'static str, mode: Mode) -> Trace {
    Case::new(ptx, mode).run().unwrap().0
}

impl Case {
    pub fn new(ptx: &'static str, mode: Mode) -> Self {
        Self { ptx, mode, device: Choice::Cpu, capacity_bytes: 16 << 20, threads_per_pixel: 1, pixel: 2 }
    }

    /// The trace and the image. The table holds 0 to 7, and the scene is a triangle at z = 1.
    pub fn run(&self) -> hotpixel_replay::Result<(Trace, Vec<f32>)> {
        let device = hotpixel_devices::open(self.device)?.0;
        let mut module = hotpixel_ptx::parse(self.ptx).unwrap();
        let mut replay = Replay::with_capacity(device.memory(), self.capacity_bytes)?;
        replay.insert_probes(&mut module, "lantern.ptx");
        let mut recorder = Recorder::new(device.memory()).unwrap();
        let options = Options {
            module_name: "lantern.ptx",
            checks: Checks::ALL,
            whole_pipeline: false,
            screened: Checks::NONE,
            focus: None,
        };
        let pipeline = device.compile(&Programs {
            ptx: &recorder.instrument(module, &options).unwrap().ptx,
            parameters: "params",
            raygen: "__raygen__main",
            miss: &["__miss__main"],
            hit_groups: &[HitGroup { closest_hit: Some("__closesthit__main"), any_hit: None }],
            payload_words: 1,
            max_trace_depth: 1,
        })?;

        let positions = &[[-9., -9., 1.], [9., -9., 1.], [0., 9., 1.]];
        let world_from_object = std::array::from_fn(|index| f32::from(index % 5 == 0));
        let mesh = TriangleMesh { positions, triangles: &[[0, 1, 2]], opaque: true };
        let scene = device.build(&[mesh], &[Instance { mesh: 0, world_from_object, visibility_mask: 1 }])?;
        let table = Buffer::holding(device.memory(), &[0_f32, 1., 2., 3., 4., 5., 6., 7.])?;
        let image = Buffer::holding(device.memory(), &[0_f32; 4])?;
        let known = |it: &Buffer| Allocation {
            start: it.address(),
            size_bytes: it.size_bytes(),
            ..Default::default()
        };
        recorder.set_allocations(&[known(&table), known(&image)]).unwrap();

        let mapping = Mapping::Folded { threads_per_pixel: self.threads_per_pixel };
        let (launch, width) =
            (Launch { size: [4, 1, 1], mapping, max_trace_depth: 1 }, 4 / self.threads_per_pixel);
        recorder.begin_frame(width, 1).unwrap();
        let parameters = [table.address(), image.address(), scene.handle(), self.mode as u64];
        recorder.begin_launch(&launch, &parameters).unwrap();
        replay.begin_launch(&launch, [self.pixel, 0], width)?;

        pipeline.launch(&parameters.map(u64::to_le_bytes).concat(), [4, 1])?;
        recorder.end_launch().unwrap();
        let recording = replay.end_launch()?;

        let mut capture = Capture { width, height: 1, ..Capture::default() };
        recorder.read_into(&mut capture).unwrap();
        let sources = |path: &str| Some(Source::new(path, SOURCE));
        let context = Context { capture: &capture, pixel: [self.pixel, 0], launch: 0, sources: &sources };
        let trace = replay.decode(&recording, &context)?;
        trace.validate().unwrap();
        Ok((trace, image.read(0, 4)?))
    }
}

/// Questions that tests ask of a trace. Lines are named by a part of their text.
pub trait Questions {
    fn steps_at(&self, code: &str) -> Vec<usize>;
    fn last_at(&self, code: &str) -> usize;
    fn code_at(&self, step: usize) -> &str;
    fn value(&self, step: usize, name: &str) -> Option<&Value>;
    fn text(&self, step: usize, name: &str) -> Option<&str>;
    fn only_fault(&self) -> usize;
}

impl Questions for Trace {
    fn steps_at(&self, code: &str) -> Vec<usize> {
        (0..self.steps.len()).filter(|&step| self.code_at(step).contains(code)).collect()
    }

    fn last_at(&self, code: &str) -> usize {
        self.steps_at(code).pop().unwrap_or_else(|| panic!("no step ran `{code}`"))
    }

    fn code_at(&self, step: usize) -> &str {
        self.text_of(self.line_of(step)).trim()
    }

    fn value(&self, step: usize, name: &str) -> Option<&Value> {
        let locals = self.locals(step, self.steps[step].call);
        locals.into_iter().find(|local| local.variable.name == name).map(|local| local.value)
    }

    fn text(&self, step: usize, name: &str) -> Option<&str> {
        Some(&self.value(step, name)?.text)
    }

    fn only_fault(&self) -> usize {
        assert_eq!(self.faults.len(), 1, "{:#?}", self.faults);
        self.faults[0].step.expect("the fault is among the steps") as usize
    }
}
