//! Turns an application's module into checked PTX, or says why it runs as it is.

use std::path::Path;

use hotpixel_instrument::{Checks, Options, Recorder};
use hotpixel_overlays::{Unchecked, counted};
use hotpixel_replay::Replay;

use crate::ledger::SharedLedger;

const OPTIX_IR_MAGIC: &[u8] = &[0xed, 0x43, 0x4e, 0x7f];
/// A checked module of so many lines compiles for long enough to be taken for a hang.
const MANY_LINES: u64 = 50_000;
const REPORT_IT: &str =
    "this is a defect of hotpixel: please report it, with the files that --keep-ptx DIR saves";

pub fn name(number: u64) -> String {
    format!("module-{number}.ptx")
}

/// The text of a module, if it is PTX.
pub fn text(input: &[u8], number: u64) -> Result<String, Unchecked> {
    if input.starts_with(OPTIX_IR_MAGIC) {
        return Err(Unchecked {
            module: format!("module {number} ({} bytes)", input.len()),
            reason: "it is OptiX-IR, which cannot be rewritten".to_owned(),
            remedy: "compile it with -ptx in place of -optix-ir".to_owned(),
        });
    }
    // Embedded PTX often comes with its terminating NUL.
    Ok(String::from_utf8_lossy(input.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned())
}

pub fn rewrite(
    text: &str,
    number: u64,
    recorder: &mut Recorder,
    replay: Option<&mut Replay>,
    ledger: &SharedLedger,
) -> Result<String, Unchecked> {
    let name = name(number);
    keep(&name, text, ledger);
    let mut module = hotpixel_ptx::parse(text).map_err(|error| failure(number, &error))?;
    if let Some(replay) = replay {
        replay.insert_probes(&mut module, &name);
    }
    let checks = ledger.options.checks;
    let options =
        Options { module_name: &name, checks, whole_pipeline: false, screened: Checks::NONE, focus: None };
    let instrumented = recorder.instrument(module, &options).map_err(|error| failure(number, &error))?;
    keep(&format!("module-{number}.checked.ptx"), &instrumented.ptx, ledger);
    let lines = instrumented.ptx.lines().count() as u64;
    if lines >= MANY_LINES {
        ledger.lock().news.push(format!(
            "{name} has {} with the checks, so OptiX may take minutes or longer to compile it, unless it is in \
             OptiX's cache; fewer --checks compile sooner",
            counted(lines, "line")
        ));
    }
    if !instrumented.has_line_table {
        ledger.lock().without_line_table.push(name);
    }
    Ok(instrumented.ptx)
}

pub fn failure(number: u64, error: &dyn std::fmt::Display) -> Unchecked {
    Unchecked {
        module: name(number),
        reason: format!("it could not be rewritten: {error}"),
        remedy: REPORT_IT.to_owned(),
    }
}

pub fn rejection(number: u64, log: &str) -> Unchecked {
    Unchecked {
        module: name(number),
        reason: format!("OptiX rejected the rewritten module: {}", gist(log)),
        remedy: format!("if OptiX takes the original, {REPORT_IT}"),
    }
}

pub fn pipeline_rejection(log: &str) -> String {
    format!("optixPipelineCreate failed ({}); if it succeeds without hotpixel, {REPORT_IT}", gist(log))
}

pub fn stack_rejection(bytes: u64) -> String {
    format!(
        "optixPipelineSetStackSize failed, for a continuation stack of {bytes} bytes; the checks add to \
         the stack, so compile with -lineinfo in place of -G, or lower the trace depth"
    )
}

/// The start of a compiler's log, on one line.
fn gist(log: &str) -> String {
    let lines: Vec<_> = log.lines().map(str::trim).filter(|line| !line.is_empty()).take(4).collect();
    lines.join("; ").chars().take(600).collect()
}

pub fn keep(file_name: &str, text: &str, ledger: &SharedLedger) {
    let save = |folder: &Path| {
        std::fs::create_dir_all(folder).and_then(|()| std::fs::write(folder.join(file_name), text))
    };
    if let Some(folder) = &ledger.options.keep_ptx
        && let Err(error) = save(folder)
    {
        ledger.lock().notice(format!("PTX could not be saved in {}: {error}", folder.display()));
    }
}
