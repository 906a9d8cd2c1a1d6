//! Follows one process of the application, from its first CUDA call to its end.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use hotpixel_overlays::{Kind, Unchecked};

use crate::arguments::{Inspector, Knowledge, LaunchArguments, Stop};
use crate::checker::{self, Checker, map_launch};
use crate::ledger::{LastCall, SharedLedger};
use crate::modules;
use crate::protocol::{Answer, Event, Message, Question};
use crate::remote::Remote;

const IN_A_GRAPH: &str = "launches were captured in a CUDA graph; every graph launch since counts as one \
    launch of the largest of them, and its arguments are not checked";

pub fn serve(stream: UnixStream, ledger: &SharedLedger) {
    if let Ok(remote) = stream.try_clone().and_then(Remote::new) {
        let mut session = Session::new(Arc::new(remote), ledger.clone());
        // The application waits for answers, and must not be left to wait for a thread that has panicked.
        if catch_unwind(AssertUnwindSafe(|| session.follow())).is_err() {
            ledger.lock().unchecked(Unchecked {
                module: "the rest of the run".to_owned(),
                reason: "hotpixel failed while following the application".to_owned(),
                remedy: "please report the message above".to_owned(),
            });
        }
        _ = stream.shutdown(Shutdown::Both);
        session.end();
    }
}

/// The kind of fault that a `CUresult` stands for, if it stands for one.
fn kind_of_error(code: u64) -> Option<Kind> {
    const ILLEGAL_ADDRESS: u64 = 700;
    const ASSERT: u64 = 710;
    const MISALIGNED_ADDRESS: u64 = 716;
    const INVALID_ADDRESS_SPACE: u64 = 717;
    match code {
        ILLEGAL_ADDRESS | INVALID_ADDRESS_SPACE => Some(Kind::OutOfBounds),
        MISALIGNED_ADDRESS => Some(Kind::Misaligned),
        ASSERT => Some(Kind::Assert),
        _ => None,
    }
}

struct Session {
    remote: Arc<Remote>,
    ledger: SharedLedger,
    known: Knowledge,
    /// By `OptixDeviceContext`, for those with a PTX module.
    checkers: HashMap<u64, Checker>,
    /// By `OptixPipeline`.
    max_trace_depths: HashMap<u64, u32>,
    /// The build or launch that is on the device, and when it began.
    running: Option<(&'static str, Instant)>,
    /// The device has failed, and every later error is an echo.
    has_failed: bool,
    /// Some module runs as it is, and may be linked into any pipeline.
    has_unchecked_code: bool,
    /// Launches whose contexts were destroyed before they could be read back.
    lost_launches: u32,
}

impl Session {
    fn new(remote: Arc<Remote>, ledger: SharedLedger) -> Self {
        let (known, checkers, max_trace_depths) = Default::default();
        Self {
            remote,
            ledger,
            known,
            checkers,
            max_trace_depths,
            running: None,
            has_failed: false,
            has_unchecked_code: false,
            lost_launches: 0,
        }
    }

    fn follow(&mut self) {
        while let Ok(message) = self.remote.receive() {
            match message {
                Message::Event { event } => self.note(event),
                Message::Question { context, question } => {
                    let answer = self.answer(context, question);
                    // If the process has gone, the next receive says so.
                    _ = self.remote.answer(answer);
                }
            }
        }
    }

    fn end(self) {
        let unread = self.lost_launches + self.checkers.values().map(Checker::unread_launches).sum::<u32>();
        if unread > 0 {
            self.ledger.lock().notice(format!(
                "the last {unread} of the launches could not be read back; every fault is listed, but its \
                 pixels and events may be too few"
            ));
        }
    }

    fn note(&mut self, event: Event) {
        let allocations = &mut self.known.allocations;
        match event {
            Event::Allocated { handle, start, size_bytes, pitch_bytes, allocator } => {
                allocations.allocate(handle, start, size_bytes, pitch_bytes, allocator);
            }
            Event::Freed { handle } => allocations.free(handle),
            Event::Unmapped { start, size_bytes } => allocations.unmap(start, size_bytes),
            Event::Kernel { name } => {
                let mut ledger = self.ledger.lock();
                ledger.last_call = LastCall::Kernel(name.clone());
                *ledger.kernels.entry(name).or_default() += 1;
            }
            Event::CudaError { code, description } => self.note_failure(code, &description),
            Event::UnknownAbi { version } => {
                let unchecked = Unchecked {
                    module: format!("every module of OptiX ABI {version}"),
                    reason: "hotpixel does not know this version of OptiX's function table".to_owned(),
                    remedy: "build against the headers of OptiX 7.0 to 9.1, or update hotpixel".to_owned(),
                };
                self.ledger.lock().unchecked(unchecked);
            }
            Event::ModuleRejected { module, log } => {
                modules::keep(&format!("module-{module}.log"), &log, &self.ledger);
                let mut ledger = self.ledger.lock();
                self.has_unchecked_code = true;
                ledger.checked_modules -= 1;
                ledger.without_line_table.retain(|name| *name != modules::name(module));
                ledger.unchecked(modules::rejection(module, &log));
            }
            Event::PipelineCreated { pipeline, max_trace_depth } => {
                self.max_trace_depths.insert(pipeline, max_trace_depth as u32);
                self.ledger.lock().last_call = LastCall::Made("optixPipelineCreate");
            }
            Event::PipelineRejected { log } => self.ledger.lock().notice(modules::pipeline_rejection(&log)),
            Event::StackRejected { bytes } => self.ledger.lock().notice(modules::stack_rejection(bytes)),
            Event::HeaderPacked { header } => drop(self.known.packed_headers.insert(header)),
            Event::Built { handle, start } => self.known.traversables.add(handle, start),
            Event::Returned => self.returned(),
        }
    }

    fn note_failure(&mut self, code: u64, description: &str) {
        if std::mem::replace(&mut self.has_failed, true) {
            return;
        }
        let mut ledger = self.ledger.lock();
        match (self.running, kind_of_error(code)) {
            (Some((call, _)), Some(kind)) => {
                let message = format!("{call} failed with {description}, inside OptiX or in unchecked code");
                ledger.call_fault(call, kind, message);
            }
            (Some((call, _)), None) => ledger.unchecked(Unchecked {
                module: format!("a call of {call}"),
                reason: format!("the device failed with {description}, and took the results with it"),
                remedy: "OptiX's validation mode may tell more".to_owned(),
            }),
            (None, _) => {
                let notice = ledger.last_call.after(format!("the device failed with {description}"));
                ledger.notice(notice);
            }
        }
    }

    fn answer(&mut self, context: u64, question: Question) -> Answer {
        let mut inspector = Inspector { known: &mut self.known, remote: &self.remote };
        match question {
            Question::Module { input } => self.module(context, &input),
            Question::Build { abi, options, inputs, buffers, emitted } => {
                let checked = inspector.build(abi, options, inputs, buffers, emitted);
                self.admit("optixAccelBuild", checked).err().unwrap_or(Answer::Proceed)
            }
            Question::Compact { handle, output, output_bytes } => {
                let checked = inspector.compact(handle, output, output_bytes);
                self.admit("optixAccelCompact", checked).err().unwrap_or(Answer::Proceed)
            }
            Question::Launch { pipeline, parameters, parameter_bytes, sbt, size } => {
                let checked = inspector.launch(parameters, parameter_bytes, sbt);
                if sbt == 0 {
                    self.ledger.lock().notice(IN_A_GRAPH.to_owned());
                }
                match self.admit("optixLaunch", checked) {
                    Ok(arguments) => self.launch(context, pipeline, size.map(|side| side as u32), arguments),
                    Err(refusal) => refusal,
                }
            }
            Question::Launched { ran } => self.launched(context, ran != 0),
            // What these fail to read is owned up to when the session ends.
            Question::Idle => self.attempt(context, Checker::read_back_if_due).unwrap_or(Answer::Proceed),
            Question::Closing => self.attempt(context, Checker::read_back).unwrap_or(Answer::Proceed),
            Question::Destroying => {
                _ = self.attempt(context, Checker::close_frame);
                self.lost_launches +=
                    self.checkers.remove(&context).map_or(0, |checker| checker.unread_launches());
                Answer::Proceed
            }
        }
    }

    fn module(&mut self, context: u64, input: &[u8]) -> Answer {
        let module = {
            let mut ledger = self.ledger.lock();
            ledger.last_call = LastCall::Made("optixModuleCreate");
            ledger.modules += 1;
            ledger.modules
        };
        let rewritten = modules::text(input, module).and_then(|text| {
            let checker = match self.checkers.entry(context) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(place) => {
                    let checker = Checker::new(Arc::clone(&self.remote), self.ledger.clone());
                    place.insert(checker.map_err(|error| modules::failure(module, &error))?)
                }
            };
            // A module that trips up a pass must not cost the checks of the others.
            catch_unwind(AssertUnwindSafe(|| checker.rewrite(&text, module)))
                .unwrap_or_else(|_| Err(modules::failure(module, &"hotpixel panicked")))
        });
        let mut ledger = self.ledger.lock();
        match rewritten {
            Ok(ptx) => {
                ledger.checked_modules += 1;
                Answer::Rewritten { module, ptx }
            }
            Err(unchecked) => {
                self.has_unchecked_code = true;
                ledger.unchecked(unchecked);
                Answer::Proceed
            }
        }
    }

    /// Lets a call go to the device, unless its arguments are at fault.
    fn admit<T: Default>(&mut self, call: &'static str, checked: Result<T, Stop>) -> Result<T, Answer> {
        let mut ledger = self.ledger.lock();
        if let Err(Stop::Fault(kind, problem)) = checked {
            let reason = format!("{call} was refused: {problem}");
            ledger.call_fault(call, kind, reason.clone());
            ledger.last_call = LastCall::Refused(call);
            return Err(Answer::Refuse { reason });
        }
        ledger.last_call = LastCall::Running(call);
        self.running = Some((call, Instant::now()));
        // The library asks only after a wait that succeeded, so the device has been reset if it had failed.
        self.has_failed = false;
        Ok(checked.unwrap_or_default())
    }

    fn returned(&mut self) {
        if let Some((call, _)) = self.running.take() {
            self.ledger.lock().last_call = LastCall::Made(call);
        }
    }

    fn launch(&mut self, context: u64, pipeline: u64, size: [u32; 3], arguments: LaunchArguments) -> Answer {
        let number = {
            let mut ledger = self.ledger.lock();
            ledger.triangles = ledger.triangles.max(arguments.triangles);
            if let Some(doubt) = arguments.doubt {
                ledger.notice(format!("in optixLaunch, {doubt}; a ray traced against it would fail"));
            }
            if map_launch(size, &self.ledger.options).is_none() {
                ledger.unmapped.get_or_insert((0, size)).0 += 1;
            }
            ledger.launches += 1;
            ledger.launches - 1
        };
        let Some(checker) = self.checkers.get_mut(&context) else { return Answer::Proceed };
        if self.has_unchecked_code {
            checker.forbid_restarts();
        }
        let max_trace_depth = self.max_trace_depths.get(&pipeline).copied().unwrap_or(u32::MAX);
        match checker.begin_launch(number, size, max_trace_depth, &self.known.allocations, &arguments.words) {
            Ok(()) => Answer::Proceed,
            // Rewritten programs that ran on stale tables would take valid memory for invalid.
            Err(error) => {
                let reason =
                    format!("optixLaunch was refused, because its checks could not be set up: {error}");
                self.running = None;
                self.lose_launch(reason.clone());
                Answer::Refuse { reason }
            }
        }
    }

    fn launched(&mut self, context: u64, ran: bool) -> Answer {
        let answer = self.attempt(context, Checker::end_launch).unwrap_or_else(|error| {
            self.lose_launch(format!("its results could not be read: {error}"));
            Answer::Proceed
        });
        if let Some((_, start)) = self.running.filter(|_| ran) {
            let mut ledger = self.ledger.lock();
            ledger.finished_launches += 1;
            ledger.launch_time += start.elapsed();
        }
        self.returned();
        answer
    }

    /// Has a context's checker read results back, unless the device has failed, and tells whether any remain.
    fn attempt(
        &mut self,
        context: u64,
        work: fn(&mut Checker) -> checker::Result,
    ) -> checker::Result<Answer> {
        let Some(checker) = self.checkers.get_mut(&context).filter(|_| !self.has_failed) else {
            return Ok(Answer::Proceed);
        };
        work(checker)?;
        Ok(if checker.unread_launches() > 0 { Answer::Unread } else { Answer::Proceed })
    }

    fn lose_launch(&self, reason: String) {
        let remedy = "if device memory ran out, try a smaller launch".to_owned();
        self.ledger.lock().unchecked(Unchecked { module: "a launch".to_owned(), reason, remedy });
    }
}
