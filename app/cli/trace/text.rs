//! A trace for the terminal: its faults, the lines that led to them with their values, and then the path.
//! All users' text is escaped on the way out.

use hotpixel_overlays::trace::{Trace, Value};
use hotpixel_overlays::{counted, grouped, printable};

const STEPS_BEFORE: usize = 30;
const STEPS_AFTER: usize = 8;
/// Of a step that assigns more, as at the start of a function, only those that the listed lines name are shown.
const MAX_ASSIGNED: usize = 6;
const MAX_RAYS: usize = 40;

#[derive(Clone, Copy, PartialEq)]
enum Style {
    Plain,
    Strong,
    Faint,
    Value,
    Bad,
    Warning,
}

/// Lists only the steps around the first fault, or else the first of the user's code.
pub fn describe(trace: &Trace, colour: bool) -> String {
    let steps = telling_steps(trace);
    let code = steps.iter().map(|&step| trace.text_of(trace.line_of(step))).collect();
    Page { trace, colour, code: Some(code), text: String::new() }.write(&steps)
}

pub fn describe_every_step(trace: &Trace, colour: bool) -> String {
    Page { trace, colour, code: None, text: String::new() }.write(&Vec::from_iter(0..trace.steps.len()))
}

/// The user's steps, and those of the failing call, from the ray before the first fault to the ray after it.
fn telling_steps(trace: &Trace) -> Vec<usize> {
    let all = 0..trace.steps.len();
    let Some(fault) = trace.faults.iter().find_map(|fault| fault.step).map(|step| step as usize) else {
        return all.filter(|&step| trace.is_users_code(step)).take(STEPS_BEFORE + STEPS_AFTER).collect();
    };
    let rays = || trace.rays.iter().map(|ray| ray.step as usize);
    let start = rays().rfind(|&step| step < fault).unwrap_or(0);
    let end = rays().find(|&step| step > fault).unwrap_or(all.end);
    let tells =
        |&step: &usize| trace.is_users_code(step) || trace.steps[step].call == trace.steps[fault].call;
    let mut steps: Vec<_> = (start..fault).rev().filter(tells).take(STEPS_BEFORE).collect();
    steps.extend((fault..end).filter(tells).take(1 + STEPS_AFTER));
    steps.extend(trace.faults.iter().filter_map(|fault| Some(fault.step? as usize)));
    steps.sort_unstable();
    steps.dedup();
    steps
}

struct Page<'a> {
    trace: &'a Trace,
    colour: bool,
    /// The text of the listed lines; `None` if every variable is to be shown.
    code: Option<String>,
    text: String,
}

impl Page<'_> {
    fn write(mut self, steps: &[usize]) -> String {
        self.verdict();
        for (index, &step) in steps.iter().enumerate() {
            self.step(step, index.checked_sub(1).map(|before| steps[before]));
        }
        if let Some(fault) = self.trace.faults.iter().find_map(|fault| fault.step) {
            self.state_at(fault as usize, steps);
        }
        self.path();
        self.output();

        let (shown, all) = (steps.len() as u64, self.trace.steps.len() as u64);
        let omitted = format!(
            "{} of {} are shown; `hotpixel trace --all` lists every one",
            grouped(shown),
            counted(all, "step")
        );
        self.line(&[]);
        for notice in self.trace.notices.iter().chain((shown < all).then_some(&omitted)) {
            self.line(&[(Style::Strong, "note"), (Style::Plain, ": "), (Style::Plain, notice)]);
        }
        self.text
    }

    fn verdict(&mut self) {
        let trace = self.trace;
        let found = match trace.faults.len() {
            0 if trace.not_reproduced.is_empty() => "no fault was found".to_owned(),
            0 => "the replay did not reproduce the fault".to_owned(),
            count => counted(count as u64, "fault"),
        };
        self.line(&[(Style::Strong, &format!("{}: {found}", trace.title()))]);
        for fault in &trace.faults {
            let missing = if fault.step.is_none() { " (outside the recorded steps)" } else { "" };
            let rest = format!(" at {}: {}{missing}", fault.place(), fault.message);
            self.line(&[(Style::Bad, &format!("  {}", fault.kind.name())), (Style::Plain, &rest)]);
        }
        for fault in &trace.not_reproduced {
            let rest =
                format!(": the render had {} at {}: {}", fault.kind.name(), fault.place(), fault.message);
            self.line(&[(Style::Warning, "  not reproduced"), (Style::Plain, &rest)]);
        }
    }

    fn step(&mut self, index: usize, previous: Option<usize>) {
        let trace = self.trace;
        let (step, line) = (&trace.steps[index], trace.line_of(index));
        if step.dropped_before > 0 {
            self.line(&[(Style::Faint, &format!("  ... {} dropped", counted(step.dropped_before, "step")))]);
        }
        if previous.is_none_or(|previous| trace.steps[previous].call != step.call) {
            let file = format!(" in {}", trace.source_of(line).file_name());
            self.line(&[]);
            self.line(&[(Style::Strong, trace.function_of(index)), (Style::Faint, &file)]);
        }
        let is_fault = trace.faults_at(index).next().is_some();
        let gutter = format!("{}{:>5} | ", if is_fault { '>' } else { ' ' }, line.number);
        self.line(&[
            (if is_fault { Style::Bad } else { Style::Faint }, &gutter),
            (Style::Plain, trace.text_of(line).trim_end()),
        ]);
        let indent: String = trace.text_of(line).chars().take_while(|c| c.is_whitespace()).collect();
        let indent = format!("       | {indent}    ");
        for computed in &step.computed {
            self.value(&indent, &computed.expression(), &computed.result);
        }
        let is_crowded = trace.assigned_at(index).count() > MAX_ASSIGNED;
        for (variable, value) in trace.assigned_at(index) {
            let is_named = self.code.as_ref().is_none_or(|code| code.contains(&variable.name));
            if !is_crowded || is_named || value.flaw.is_some() {
                self.value(&indent, &variable.name, value);
            }
        }
    }

    fn value(&mut self, indent: &str, name: &str, value: &Value) {
        let style = if value.flaw.is_some() { Style::Bad } else { Style::Value };
        self.line(&[(Style::Faint, indent), (style, &format!("{name} = {}", value.text))]);
    }

    /// The call stack, and the variables whose assignments were not listed.
    fn state_at(&mut self, fault: usize, listed: &[usize]) {
        let trace = self.trace;
        let mut locals = trace.locals(fault, trace.steps[fault].call);
        locals.retain(|local| listed.binary_search(&local.changed_at).is_err());
        self.heading("other variables at the fault", !locals.is_empty());
        locals.iter().for_each(|local| self.value("  ", &local.variable.name, local.value));

        self.heading("call stack at the fault", true);
        let stack = trace.stack(fault);
        let width = stack.iter().map(|frame| frame.function.chars().count()).max().unwrap_or(0).min(60);
        for frame in stack {
            let function = format!("  {:width$}  ", frame.function);
            self.line(&[(Style::Plain, &function), (Style::Faint, &trace.place(frame.line))]);
        }
    }

    fn path(&mut self) {
        let trace = self.trace;
        self.heading("path", !trace.rays.is_empty());
        for (ray, number) in trace.rays.iter().zip(trace.segment_numbers()).take(MAX_RAYS) {
            if ray.is_shadow {
                self.line(&[(Style::Faint, &format!("     shadow ray: {}", ray.describe_outcome()))]);
                continue;
            }
            let style =
                if ray.origin.flaw.or(ray.direction.flaw).is_some() { Style::Bad } else { Style::Faint };
            self.line(&[(Style::Plain, &format!("{number:>3}  {}", ray.describe_outcome()))]);
            self.line(&[(style, &format!("     from {} along {}", ray.origin.text, ray.direction.text))]);
        }
        if trace.rays.len() > MAX_RAYS {
            self.line(&[(
                Style::Faint,
                &format!("     and {}", counted((trace.rays.len() - MAX_RAYS) as u64, "more ray")),
            )]);
        }
        trace.radiance.iter().for_each(|radiance| self.value("     ", "radiance", radiance));
    }

    fn output(&mut self) {
        let printed: String = self.trace.output.iter().map(|printed| printed.text.as_str()).collect();
        self.heading("printf", !printed.is_empty());
        printed.lines().for_each(|line| self.line(&[(Style::Plain, "  "), (Style::Plain, line)]));
    }

    fn heading(&mut self, title: &str, is_needed: bool) {
        if is_needed {
            self.line(&[]);
            self.line(&[(Style::Strong, title)]);
        }
    }

    fn line(&mut self, pieces: &[(Style, &str)]) {
        for &(style, text) in pieces {
            let text = printable(&text.replace('\t', "    "));
            let code = match style {
                Style::Plain => None,
                Style::Strong => Some("1"),
                Style::Faint => Some("2"),
                Style::Value => Some("36"),
                Style::Bad => Some("1;91"),
                Style::Warning => Some("1;33"),
            };
            match code.filter(|_| self.colour) {
                Some(code) => self.text += &format!("\x1b[{code}m{text}\x1b[0m"),
                None => self.text += &text,
            }
        }
        self.text.push('\n');
    }
}
