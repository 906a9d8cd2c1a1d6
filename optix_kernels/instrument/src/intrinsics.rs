//! What the passes need to know about the `_optix_*` functions of OptiX 7.0 to 9.1.

use std::ops::Range;

use hotpixel_ptx::{Instruction, Operand};

use crate::analysis::Definitions;

pub fn is_intrinsic(callee: &str) -> bool {
    callee.starts_with("_optix_")
}

/// A call that runs other programs. Positions count the call's arguments.
pub struct Trace {
    /// The first of origin (3), direction (3), `tmin`, `tmax`, time and visibility mask. An invoke has none.
    pub ray: Option<usize>,
    /// The payload words in use; the results start with the same words.
    pub payload: Range<usize>,
    /// Whether it leaves its result in the hit object.
    pub traverses: bool,
}

impl Trace {
    pub const TMAX: usize = 7;
    pub const MASK: usize = 9;
    pub const MISS_INDEX: usize = 13;
    /// Origin, direction, `tmin` and `tmax`.
    pub const VALID_RAY: [f32; 8] = [0., 0., 0., 0., 0., 1., 0., 1.];

    pub fn of(instruction: &Instruction, definitions: &Definitions) -> Option<Self> {
        let (ray, first_word, counted) = Self::signature(instruction)?;
        let call = instruction.call()?;
        let mut words = call.arguments.len().checked_sub(first_word)?.min(call.results.len());
        if counted && let Some(&Operand::Int(count)) = definitions.constant(&call.arguments[first_word - 1]) {
            words = words.min(count as usize);
        }
        let traverses = call.callee.symbol() == Some("_optix_hitobject_traverse");
        Some(Self { ray, payload: first_word..first_word + words, traverses })
    }

    pub fn is_one(instruction: &Instruction) -> bool {
        Self::signature(instruction).is_some()
    }

    /// Where the ray and the payload start, and whether the payload's length comes before it.
    fn signature(instruction: &Instruction) -> Option<(Option<usize>, usize, bool)> {
        match instruction.callee()?.strip_prefix("_optix_")? {
            "trace_typed_32" | "hitobject_traverse" => Some((Some(2), 17, true)),
            "hitobject_invoke" => Some((None, 2, true)),
            name => name.strip_prefix("trace_")?.parse::<u8>().ok().map(|_| (Some(1), 15, false)),
        }
    }
}

/// The arguments of an intrinsic, other than a trace, that another program will read.
pub fn passed_arguments(callee: &str, count: usize) -> Range<usize> {
    let first = match callee.trim_end_matches(|c: char| c.is_ascii_digit()) {
        "_optix_set_payload" => 1,
        "_optix_set_payload_" => 0,
        "_optix_report_intersection_" => 2,
        _ => count,
    };
    first.min(count)..count
}

/// Whether the result is a value that another program passed.
pub fn returns_passed_value(callee: &str) -> bool {
    ["_optix_get_payload", "_optix_get_attribute", "_optix_hitobject_get_attribute"]
        .iter()
        .any(|prefix| callee.starts_with(prefix))
}

/// Whether a pointer that the intrinsic returns leads into OptiX's own structures.
pub fn returns_internal_pointer(callee: &str) -> bool {
    is_intrinsic(callee) && !callee.contains("sbt_data")
}

/// Whether the program ends here without returning.
pub fn ends_program(instruction: &Instruction) -> bool {
    instruction.opcode() == "exit"
        || matches!(instruction.callee(), Some("_optix_ignore_intersection" | "_optix_terminate_ray"))
}
