//! A trace for scripts. Unlike the form that a capture stores, each step stands on its own, with no indices
//! to look up but those of other steps.

use hotpixel_overlays::trace::{Trace, Value};
use serde_json::{Map, json};

const FORMAT: u32 = 1;

pub fn describe(trace: &Trace) -> serde_json::Result<String> {
    let rays = trace.rays.iter().map(|ray| {
        json!({
            "step": ray.step,
            "shadow": ray.is_shadow,
            "origin": ray.origin.text,
            "direction": ray.direction.text,
            "outcome": ray.describe_outcome(),
        })
    });
    let described = json!({
        "format": FORMAT,
        "pixel": trace.pixel,
        "sample": trace.sample,
        "radiance": trace.radiance.as_ref().map(|radiance| &radiance.text),
        "faults": trace.faults,
        "not_reproduced": trace.not_reproduced,
        "rays": rays.collect::<Vec<_>>(),
        "printf": trace.output,
        "notices": trace.notices,
        "steps": (0..trace.steps.len()).map(|index| step(trace, index)).collect::<Vec<_>>(),
    });
    Ok(serde_json::to_string_pretty(&described)? + "\n")
}

fn step(trace: &Trace, index: usize) -> serde_json::Value {
    let (step, line) = (&trace.steps[index], trace.line_of(index));
    let value = |value: &Value| json!({ "value": value.text, "flaw": value.flaw, "made_at": value.made_at });
    let assigned: Map<_, _> =
        trace.assigned_at(index).map(|(variable, it)| (variable.name.clone(), value(it))).collect();
    let computed =
        step.computed.iter().map(|it| json!({ "expression": it.expression(), "result": value(&it.result) }));
    json!({
        "file": trace.source_of(line).path,
        "line": line.number,
        "text": trace.text_of(line).trim(),
        "function": trace.function_of(index),
        "depth": trace.stack(index).len() - 1,
        "built_in": !trace.is_users_code(index),
        "dropped_before": step.dropped_before,
        "variables": assigned,
        "computed": computed.collect::<Vec<_>>(),
    })
}
