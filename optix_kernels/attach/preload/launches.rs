//! The hooks that put work on the device. Each waits for its stream, so that hotpixel sees the memory that
//! the call will see, and waits again afterwards, so that a failure is laid at the right call.

use std::collections::BTreeSet;
use std::sync::{Mutex, Once};
use std::time::Duration;

use crate::abi::ABIS;
use crate::driver::{self, Current, cuStreamSynchronize};
use crate::link::{Link, cuda_error, explain, tell};
use crate::optix_hooks::{self, original};
use crate::protocol::{Answer, Event, Question};
use crate::serve::Context;
use crate::{SUCCESS, Status, compile, lock};

const OPTIX_INVALID_VALUE: Status = 7001;
const IDLE_INTERVAL: Duration = Duration::from_millis(100);

/// The contexts with results that hotpixel has not read. Changed only while the link is held.
static UNREAD: Mutex<BTreeSet<Context>> = Mutex::new(BTreeSet::new());
/// The largest launch that went into a CUDA graph.
static CAPTURED: Mutex<Option<Captured>> = Mutex::new(None);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Captured {
    threads: u64,
    context: Context,
    pipeline: u64,
    size: [u64; 3],
}

unsafe extern "C" {
    fn atexit(handler: extern "C" fn()) -> i32;
}

/// Makes the call unless hotpixel refuses it, and passes `conclude` whether the device got through it.
fn checked(
    context: Context,
    stream: u64,
    question: Question,
    call: impl FnOnce() -> Status,
    conclude: impl FnOnce(&mut Link, bool),
) -> Status {
    // The wait comes before the link is taken, since the stream may be waiting for another thread.
    if let Err(status) = cuStreamSynchronize(stream) {
        tell(cuda_error(status));
        return call();
    }
    let Some(mut link) = Link::take() else { return call() };
    let needs_tables = matches!(question, Question::Launch { .. }) && compile::has_rewritten();
    let refusal = match link.ask(context, question) {
        Some(Answer::Refuse { reason }) => Some(reason),
        None if needs_tables => {
            Some("hotpixel has ended, and the checked programs cannot run without it".into())
        }
        _ => None,
    };
    if let Some(reason) = refusal {
        explain(&reason);
        return OPTIX_INVALID_VALUE;
    }
    let status = call();
    let finished = cuStreamSynchronize(stream).inspect_err(|&status| link.tell(cuda_error(status)));
    conclude(&mut link, status == SUCCESS && finished.is_ok());
    status
}

/// Makes a call that writes a traversable at `start`, and its handle to `handle`.
unsafe fn make_traversable(
    optix: u64,
    stream: u64,
    question: Option<Question>,
    start: u64,
    handle: *const u64,
    call: impl FnOnce() -> Status,
) -> Status {
    let Some(context) = optix_hooks::context(optix).filter(|_| !handle.is_null()) else { return call() };
    let _current = Current::enter(context.cuda);
    // SAFETY: it is read only after the call has written it.
    let built = || Event::Built { handle: unsafe { *handle }, start };
    if let Some(question) = question.filter(|_| !driver::is_capturing(stream)) {
        return checked(context, stream, question, call, |link, ran| {
            if ran {
                link.tell(built());
            }
            link.tell(Event::Returned);
        });
    }
    let status = call();
    if status == SUCCESS {
        tell(built());
    }
    status
}

pub unsafe extern "C" fn build<const A: usize>(
    optix: u64,
    stream: u64,
    options: u64,
    inputs: u64,
    input_count: u32,
    temporary: u64,
    temporary_bytes: u64,
    output: u64,
    output_bytes: u64,
    handle: *mut u64,
    emitted: u64,
    emitted_count: u32,
) -> Status {
    let question = Question::Build {
        abi: ABIS[A].version as u64,
        options,
        inputs: [inputs, input_count.into()],
        buffers: [temporary, temporary_bytes, output, output_bytes],
        emitted: [emitted, emitted_count.into()],
    };
    // SAFETY: the arguments are the caller's.
    unsafe {
        make_traversable(optix, stream, Some(question), output, handle, || {
            original!(
                A,
                AccelBuild(
                    optix,
                    stream,
                    options,
                    inputs,
                    input_count,
                    temporary,
                    temporary_bytes,
                    output,
                    output_bytes,
                    handle,
                    emitted,
                    emitted_count
                )
            )
        })
    }
}

pub unsafe extern "C" fn compact<const A: usize>(
    optix: u64,
    stream: u64,
    input: u64,
    output: u64,
    output_bytes: u64,
    handle: *mut u64,
) -> Status {
    let question = Question::Compact { handle: input, output, output_bytes };
    // SAFETY: the arguments are the caller's.
    unsafe {
        make_traversable(optix, stream, Some(question), output, handle, || {
            original!(A, AccelCompact(optix, stream, input, output, output_bytes, handle))
        })
    }
}

pub unsafe extern "C" fn relocate<const A: usize>(
    optix: u64,
    stream: u64,
    information: u64,
    inputs: u64,
    input_count: u64,
    target: u64,
    target_bytes: u64,
    handle: *mut u64,
) -> Status {
    // SAFETY: the arguments are the caller's.
    unsafe {
        make_traversable(optix, stream, None, target, handle, || {
            original!(
                A,
                AccelRelocate(optix, stream, information, inputs, input_count, target, target_bytes, handle)
            )
        })
    }
}

pub unsafe extern "C" fn pack_header<const A: usize>(group: u64, header: *mut [u8; 32]) -> Status {
    static TOLD: Mutex<BTreeSet<[u8; 32]>> = Mutex::new(BTreeSet::new());
    // SAFETY: the arguments are the caller's, and a success has filled the header.
    unsafe {
        let status = original!(A, SbtRecordPackHeader(group, header));
        if status == SUCCESS && lock(&TOLD).insert(*header) {
            tell(Event::HeaderPacked { header: (*header).into() });
        }
        status
    }
}

pub unsafe extern "C" fn launch<const A: usize>(
    pipeline: u64,
    stream: u64,
    parameters: u64,
    parameter_bytes: u64,
    sbt: u64,
    width: u32,
    height: u32,
    depth: u32,
) -> Status {
    // SAFETY: the arguments are the caller's.
    let call = || unsafe {
        original!(A, Launch(pipeline, stream, parameters, parameter_bytes, sbt, width, height, depth))
    };
    let size = [width, height, depth].map(u64::from);
    let threads = size.into_iter().fold(1, u64::saturating_mul);
    let Some(context) = compile::context_of(pipeline).filter(|_| sbt != 0 && threads > 0) else {
        return call();
    };
    let _current = Current::enter(context.cuda);
    if driver::is_capturing(stream) {
        let mut captured = lock(&CAPTURED);
        *captured = (*captured).max(Some(Captured { threads, context, pipeline, size }));
        return call();
    }
    checked_launch(
        context,
        stream,
        Question::Launch { pipeline, parameters, parameter_bytes, sbt, size },
        call,
    )
}

/// Which graph holds a launch is not known, so once one does, each is given up-to-date tables.
pub fn replay_graph(stream: u64, call: impl FnOnce() -> Status) -> Status {
    let captured = *lock(&CAPTURED);
    let Some(Captured { context, pipeline, size, .. }) = captured else { return call() };
    let question = Question::Launch { pipeline, parameters: 0, parameter_bytes: 0, sbt: 0, size };
    checked_launch(context, stream, question, call)
}

fn checked_launch(
    context: Context,
    stream: u64,
    question: Question,
    call: impl FnOnce() -> Status,
) -> Status {
    checked(context, stream, question, call, |link, ran| {
        if link.ask(context, Question::Launched { ran: ran.into() }) == Some(Answer::Unread) {
            lock(&UNREAD).insert(context);
            keep_reading_back();
        }
    })
}

/// Reading results back after every launch would slow short launches many times over. hotpixel skips most,
/// and is given a chance while the application pauses and when it exits.
fn keep_reading_back() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        // SAFETY: the handler is safe to call at any time. It runs before the driver's, which is older.
        unsafe { atexit(read_back) };
        _ = std::thread::Builder::new().name("hotpixel".into()).spawn(|| {
            loop {
                std::thread::sleep(IDLE_INTERVAL);
                offer(&Question::Idle);
            }
        });
    });
}

pub extern "C" fn read_back() {
    offer(&Question::Closing);
}

fn offer(question: &Question) {
    if let Some(mut link) = Link::take() {
        lock(&UNREAD).retain(|&context| link.ask(context, question.clone()) == Some(Answer::Unread));
    }
}

pub fn forget(context: Context) {
    lock(&UNREAD).remove(&context);
    lock(&CAPTURED).take_if(|captured| captured.context == context);
}
