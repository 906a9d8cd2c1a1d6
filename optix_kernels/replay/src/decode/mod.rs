//! Turns a recording into a trace.
//!
//! The first walk keeps the opening steps and finds the faults. If one lies beyond the steps kept, a second
//! walk keeps the steps that led up to it instead.

mod datum;
mod execute;
mod faults;
mod frame;
mod machine;
mod printf;
mod rays;
mod shadow;
mod timeline;
mod variables;
mod windows;

use std::collections::BTreeMap;

use faults::{FaultSearch, Sought};
use hotpixel_overlays::trace::{Source, Trace, TracedFault};
use hotpixel_overlays::{Capture, Cause, Evidence, Fault, counted, grouped};
use machine::Machine;
use timeline::Timeline;
use windows::Windows;

use crate::plan::Places;
use crate::program::Program;
use crate::{Error, Recording, Result};

/// What a recording does not hold.
pub struct Context<'a> {
    /// Read after the recorded launch. It gives the faults, and the names of objects.
    pub capture: &'a Capture,
    pub pixel: [u32; 2],
    /// The recorded launch, as in [`Evidence::launch`].
    pub launch: u32,
    /// Gives a file's text by its path in the line table; see [`read_source`](crate::read_source).
    pub sources: &'a dyn Fn(&str) -> Option<Source>,
}

pub fn run(program: &Program, recording: &Recording, context: &Context) -> Result<Trace> {
    let (thread, sought) = first_failing_thread(recording, context);
    let thread = thread.or_else(|| recording.records(program).map(|record| record.thread).min());
    let walk = |windows| {
        let timeline = Timeline::new(&program.places, windows);
        let machine = Machine::new(
            program,
            context.capture,
            timeline,
            FaultSearch::new(&program.places, sought.clone()),
        );
        machine.run(recording.records(program).filter(|record| Some(record.thread) == thread))
    };
    let is_complete = recording.lost_bytes == 0;
    let (mut timeline, faults) = walk(Windows::around(&[]));
    let fault_steps: Vec<u32> = faults.sought.iter().filter_map(|sought| sought.step(is_complete)).collect();
    let windows = Windows::around(&fault_steps);
    if windows != timeline.windows {
        timeline = walk(windows).0;
    }
    if timeline.trace.steps.is_empty() {
        return Err(Error::NothingRecorded { pixel: context.pixel });
    }

    let notices = notices(program, recording, &timeline);
    let mut trace = Trace { pixel: context.pixel, notices, ..timeline.trace };
    trace.sample += thread.unwrap_or(0);
    for sought in faults.sought {
        let step = sought.step(is_complete).and_then(|step| timeline.windows.index_of(step));
        trace.faults.push(TracedFault { step, ..sought.fault });
    }
    trace.faults.sort_by_key(|fault| fault.step.unwrap_or(u32::MAX));
    add_sources(&mut trace, &program.places, context);
    Ok(trace)
}

/// The recorded thread that the checks saw fail first, and its faults.
fn first_failing_thread(recording: &Recording, context: &Context) -> (Option<u32>, Vec<Sought>) {
    let Context { capture, pixel, .. } = *context;
    let findings = &capture.findings;
    let sightings = if capture.contains(pixel) { capture.sightings_at(pixel) } else { &[] };
    let at_pixel = sightings.iter().filter_map(|it| Some((it.fault as usize, it.evidence?)));
    // A launch that is no image has no sightings, only the first evidence of each fault.
    let firsts = findings.faults.iter().enumerate().filter_map(|(index, fault)| match fault.cause {
        Cause::Evidence(evidence) => Some((index, evidence)),
        Cause::Message(_) => None,
    });

    let mut found: Vec<(u32, &Fault, &Evidence)> = Vec::new();
    for (fault, evidence) in at_pixel.chain(firsts) {
        let (fault, evidence) = (&findings.faults[fault], &findings.evidence[evidence as usize]);
        let thread = recording.thread_of(evidence.thread).filter(|_| evidence.launch == context.launch);
        if !found.iter().any(|known| std::ptr::eq(known.1, fault)) {
            found.extend(thread.map(|thread| (thread, fault, evidence)));
        }
    }
    let first = found.first().map(|&(thread, ..)| thread);
    let sought =
        found.into_iter().filter(|&(thread, ..)| Some(thread) == first).map(|(_, fault, evidence)| {
            Sought::new(TracedFault::new(fault, capture.sentence(evidence)), evidence.observed)
        });
    (first, sought.collect())
}

fn notices(program: &Program, recording: &Recording, timeline: &Timeline) -> Vec<String> {
    let mut notices = program.notices.clone();
    let (kept, all) = (timeline.trace.steps.len() as u64, u64::from(timeline.step_count));
    if kept < all {
        notices.push(format!("{} of {} were dropped", grouped(all - kept), counted(all, "step")));
    }
    if recording.lost_bytes > 0 {
        let lost = counted(recording.lost_bytes, "byte");
        notices.push(format!("the thread ran on after the recording was full; {lost} of records were lost"));
    }
    if timeline.dropped_rays > 0 {
        notices.push(format!("the list of rays leaves out the last {}", grouped(timeline.dropped_rays)));
    }
    if timeline.is_output_full() {
        notices.push("the printf output is cut off".to_owned());
    }
    notices
}

/// Keeps only the files that steps are in.
fn add_sources(trace: &mut Trace, places: &Places, context: &Context) {
    let mut index_of_file = BTreeMap::new();
    for line in &mut trace.lines {
        let file = &places.files[line.source as usize];
        line.source = *index_of_file.entry(line.source).or_insert_with(|| {
            let source = if file.is_ptx { None } else { (context.sources)(&file.path) };
            if source.is_none() && !file.is_ptx {
                trace.notices.push(format!("the source {} could not be read", file.path));
            }
            trace
                .sources
                .push(source.unwrap_or_else(|| Source { path: file.path.clone(), ..Source::default() }));
            trace.sources.len() as u32 - 1
        });
        if file.is_ptx {
            trace.sources[line.source as usize].text.insert(line.number, line.ptx.replace('\n', " "));
        }
    }
}
