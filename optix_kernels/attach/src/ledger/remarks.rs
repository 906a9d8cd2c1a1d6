//! What a user should know about a run beside its faults: how it ended, and what the capture leaves out.

use std::cmp::Reverse;
use std::os::unix::process::ExitStatusExt;

use hotpixel_overlays::{Capture, counted, grouped};

use super::Ledger;
use crate::{Options, process};

const MAX_NAMES: usize = 6;

#[derive(Clone, Default, PartialEq)]
pub enum LastCall {
    #[default]
    None,
    Running(&'static str),
    Made(&'static str),
    Refused(&'static str),
    /// By its mangled name.
    Kernel(String),
}

impl LastCall {
    /// Adds itself to the news of a failure.
    pub fn after(&self, failure: String) -> String {
        let call = match self {
            Self::None => return failure,
            Self::Running(call) => format!("{call}, which had not returned"),
            Self::Made(call) => (*call).to_owned(),
            Self::Refused(call) => format!("{call}, which hotpixel refused"),
            Self::Kernel(name) => format!("a launch of the plain CUDA kernel {}", kernel_name(name)),
        };
        format!("{failure}; the last call seen was {call}")
    }
}

pub fn ending(ledger: &Ledger) -> Option<String> {
    let status = ledger.ending.filter(|status| !status.success())?;
    Some(ledger.last_call.after(match status.signal() {
        Some(signal) => format!("the application was ended by {}", process::signal_name(signal)),
        None => format!("the application exited with status {}", status.code()?),
    }))
}

pub fn no_launch(ledger: &Ledger) -> Option<String> {
    let status = ledger.ending.filter(|_| ledger.finished_launches == 0)?;
    let mut remark = "no OptiX launch was checked".to_owned();
    if status.success() && ledger.last_call == LastCall::None && ledger.unchecked.is_empty() {
        remark += "; if the application made one, it is setuid or something cleared LD_PRELOAD";
    }
    Some(remark)
}

pub fn other_sizes(shown: &Capture, sizes: &[[u32; 2]]) -> Option<String> {
    let others = listed(sizes.iter().map(|[width, height]| format!("{width}x{height}")))?;
    let Capture { width, height, .. } = shown;
    Some(format!(
        "the image is that of the {width}x{height} launches, and faults in those of {others} are \
         listed without pixels; --image WxH chooses"
    ))
}

pub fn unmapped(ledger: &Ledger, options: &Options) -> Option<String> {
    let (count, [width, height, depth]) = ledger.unmapped?;
    let advice = match options.image {
        Some([width, height]) => format!("that is neither {width}x{height} nor one row of a multiple of it"),
        None => "--image WxH folds a one-dimensional launch into an image".to_owned(),
    };
    Some(format!(
        "faults are listed by launch index for {count} of {} launches, the first of size \
         {width}x{height}x{depth}; {advice}",
        ledger.launches
    ))
}

pub fn line_tables(ledger: &Ledger) -> Option<String> {
    let modules = listed(ledger.without_line_table.iter().cloned())?;
    Some(format!("with no line table, faults in {modules} name lines of the PTX; compile with -lineinfo"))
}

pub fn kernels(ledger: &Ledger) -> Option<String> {
    let mut kernels: Vec<_> = ledger.kernels.iter().collect();
    kernels.sort_by_key(|&(_, count)| Reverse(count));
    let names =
        listed(kernels.iter().map(|&(name, &count)| format!("{} ({})", kernel_name(name), grouped(count))))?;
    let runs = counted(ledger.kernels.values().sum(), "time");
    Some(format!("plain CUDA kernels are not checked, and ran {runs}: {names}"))
}

pub fn picture(capture: &Capture, names: &[String], shown: usize, options: &Options) -> Option<String> {
    match (names.get(shown), options.picture) {
        _ if capture.width == 0 => None,
        (None, Some(number)) => {
            Some(format!("no picture: allocation #{number} does not have the image's size"))
        }
        (None, None) => Some("no picture: no launch wrote an allocation of the image's size".to_owned()),
        (Some(name), _) => {
            let others = listed(names.iter().filter(|&other| other != name).cloned())?;
            Some(format!("the picture is {name}; --picture N shows another: {others}"))
        }
    }
}

pub fn no_trace(ledger: &Ledger, options: &Options) -> Option<String> {
    let [x, y] = options.pixel.filter(|_| ledger.trace.is_none() && ledger.ending.is_some())?;
    Some(format!("no checked launch ran pixel {x},{y}, so there is no trace"))
}

fn kernel_name(mangled: &str) -> String {
    if mangled.is_empty() { "unnamed".to_owned() } else { hotpixel_ptx::demangle(mangled) }
}

/// `None` for no names.
fn listed(mut names: impl Iterator<Item = String>) -> Option<String> {
    let list = names.by_ref().take(MAX_NAMES).reduce(|list, name| format!("{list}, {name}"))?;
    Some(match names.count() {
        0 => list,
        more => format!("{list} and {more} more"),
    })
}
