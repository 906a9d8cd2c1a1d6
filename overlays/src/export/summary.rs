//! The faults as a compiler would print them. All users' text is escaped before it reaches the terminal.

use annotate_snippets::{Annotation, AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};

use super::shell_line;
use crate::{Capture, Fault, Frame, NO_ID, Observed, counted, grouped, printable};

/// In a terminal, of the faults and of each sort of remark.
const MAX_LISTED: usize = 12;
const MAX_NAMES: usize = 3;
const CONTEXT_LINES: u32 = 1;

/// Faults, scene problems, unchecked modules and notices, each ending in a newline. The verdict is left to the caller.
pub fn summary(capture: &Capture, colour: bool) -> String {
    listing(capture, &if colour { Renderer::styled() } else { Renderer::plain() }, MAX_LISTED)
}

/// Text to hand on: the verdict, the command, and a [`summary`] that leaves nothing out.
pub fn text_report(capture: &Capture) -> String {
    let heading = printable(&format!("{}: {}", capture.title(), capture.verdict()));
    let command = match capture.run.command.as_slice() {
        [] => String::new(),
        command => format!("$ {}\n", shell_line(command)),
    };
    format!("{heading}\n{command}\n{}", listing(capture, &Renderer::plain(), usize::MAX))
}

fn listing(capture: &Capture, renderer: &Renderer, max_listed: usize) -> String {
    let mut text = String::new();
    let faults = &capture.findings.faults;
    for ((fault, objects), launch) in
        faults.iter().zip(capture.fault_objects()).zip(capture.first_launches()).take(max_listed)
    {
        text += &(renderer.render(&[diagnostic(capture, fault, &objects, launch)]) + "\n\n");
    }

    let remark = |level: Level<'static>, text: &str| Group::with_title(level.primary_title(printable(text)));
    let rest = |all: usize, noun: &str| {
        let more = all.checked_sub(max_listed).filter(|&more| more > 0)?;
        Some(remark(
            Level::NOTE,
            &format!("report.json lists {}", counted(more as u64, &format!("more {noun}"))),
        ))
    };
    let problems = capture.scene_problems.iter().take(max_listed);
    let problems = problems.map(|problem| {
        Group::with_title(Level::WARNING.primary_title(printable(&problem.message)).id("scene"))
    });
    let unchecked = capture.unchecked.iter().take(max_listed).map(|unchecked| {
        let title = printable(&format!("{} ran without checks: {}", unchecked.module, unchecked.reason));
        Level::WARNING
            .primary_title(title)
            .id("unchecked")
            .element(Level::HELP.message(printable(&unchecked.remedy)))
    });
    let notices = capture.run.notices.iter().take(max_listed).map(|notice| remark(Level::NOTE, notice));
    let remarks = (rest(faults.len(), "fault").into_iter())
        .chain(problems)
        .chain(rest(capture.scene_problems.len(), "scene problem"))
        .chain(unchecked)
        .chain(rest(capture.unchecked.len(), "unchecked module"))
        .chain(notices)
        .chain(rest(capture.run.notices.len(), "notice"));
    remarks.fold(text, |text, remark| text + &renderer.render(&[remark]) + "\n")
}

fn diagnostic<'a>(
    capture: &'a Capture,
    fault: &'a Fault,
    objects: &[u32],
    first_launch: Option<u32>,
) -> Group<'a> {
    let evidence = capture.first_evidence(fault);
    let extent = match (fault.first_pixel, evidence) {
        (Some([x, y]), _) => format!("{}, the first at {x},{y}", counted(fault.pixels, "pixel")),
        (None, Some(evidence)) => format!("at launch index {}", evidence.thread),
        (None, None) => counted(fault.events, "time"),
    };
    let mut elements = Vec::<Element>::new();
    let mut notes = Vec::new();
    match snippet(capture, &fault.place, AnnotationKind::Primary, extent.clone()) {
        Some(snippet) => elements.push(snippet.into()),
        None => {
            elements.extend(origin(&fault.place).map(Element::from));
            notes.push(extent);
        }
    }
    if let Some(Observed::Computed { inf_site: Some(site), .. }) = evidence.map(|evidence| evidence.observed)
        && let Some(place) = capture.findings.sites[site as usize].stack.first()
        && (&place.file, place.line) != (&fault.place.file, fault.place.line)
    {
        elements.extend(
            snippet(capture, place, AnnotationKind::Context, "the inf came from here".into())
                .map(Element::from),
        );
    }

    notes.extend(call_chain(capture, fault));
    notes.extend(shading(capture, objects));
    // How the built-in tracer, which alone knows its samples, cuts a frame into launches is of no interest.
    let launch = first_launch
        .filter(|_| capture.run.launches > 1 && evidence.is_some_and(|first| first.sample == NO_ID));
    if launch.is_some() || evidence.is_some() && fault.events > fault.pixels {
        let since = launch.map_or(String::new(), |launch| format!(", from launch {launch}"));
        notes.push(format!("{} in all{since}", counted(fault.events, "event")));
    }
    let title = Level::ERROR.primary_title(printable(&capture.message(fault))).id(fault.kind.name());
    title.elements(elements).elements(notes.iter().map(|note| Level::NOTE.no_name().message(printable(note))))
}

fn origin(place: &Frame) -> Option<Origin<'static>> {
    let origin = (!place.file.is_empty()).then(|| Origin::path(printable(&place.file)))?;
    Some(if place.line == 0 { origin } else { origin.line(place.line as usize) })
}

/// The place's line among its neighbours, underlined from its column on; `None` if its text was not kept.
fn snippet<'a>(
    capture: &Capture,
    place: &Frame,
    kind: AnnotationKind,
    label: String,
) -> Option<Snippet<'a, Annotation<'a>>> {
    let lines = capture.excerpt(place, CONTEXT_LINES);
    let shown = |text: &str| text.split('\t').map(printable).collect::<Vec<_>>().join("\t");
    let mut source = String::new();
    let mut span = None;
    for &(number, line) in &lines {
        let line = line.trim_end();
        if number == place.line {
            let column = (place.column as usize).saturating_sub(1);
            let rest = line.get(column..).filter(|rest| !rest.is_empty()).unwrap_or(line).trim_start();
            let end = source.len() + shown(line).len();
            span = Some(end - shown(rest).len()..end);
        }
        source += &(shown(line) + "\n");
    }
    let snippet = Snippet::source(source).line_start(lines.first()?.0 as usize).path(printable(&place.file));
    Some(snippet.fold(false).annotation(kind.span(span?).label(label)))
}

/// "in fresnel, called from wood.cu:12, from path.cuh:80".
fn call_chain(capture: &Capture, fault: &Fault) -> Option<String> {
    let callers: Vec<_> = capture.callers(fault).iter().take(MAX_NAMES).map(Frame::short).collect();
    let called = if callers.is_empty() { "" } else { ", called from " };
    let function = &fault.place.function;
    (!function.is_empty()).then(|| format!("in {function}{called}{}", callers.join(", from ")))
}

/// "while shading Wheel, Door and 3 more".
fn shading(capture: &Capture, objects: &[u32]) -> Option<String> {
    let names: Vec<_> = objects.iter().take(MAX_NAMES).map(|&id| capture.object_name(id)).collect();
    let more = objects.len() - names.len();
    let more = if more == 0 { String::new() } else { format!(" and {} more", grouped(more as u64)) };
    (!names.is_empty()).then(|| format!("while shading {}{more}", names.join(", ")))
}
