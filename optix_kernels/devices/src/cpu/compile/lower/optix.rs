//! The OptiX intrinsics. Most are a load from a [`Level`]; tracing is a call into [`runtime`].

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, Value, types};
use hotpixel_ptx::{Call, Operand, Type};

use super::Emitter;
use crate::cpu::compile::operation::{Lowered, Unsupported};
use crate::cpu::level::{Level, MAX_PAYLOAD_WORDS, Outcome, Stop};
use crate::cpu::runtime;

/// A program's own level holds the ray that called it. The rays that it traces go in the next.
const OUTGOING: usize = size_of::<Level>();

/// The arguments of a trace that follow its payload type, handle, origin, direction and limits.
const TRACE_OPTIONS: [usize; 6] = [
    offset_of!(Level, time),
    offset_of!(Level, ray.visibility_mask),
    offset_of!(Level, flags),
    offset_of!(Level, hit_group),
    offset_of!(Level, hit_group_stride),
    offset_of!(Level, miss_index),
];

const PRIMITIVE_TYPE_TRIANGLE: i64 = 0x2531;

impl Emitter<'_> {
    /// `name` lacks its `_optix_`.
    pub(super) fn optix_intrinsic(&mut self, name: &str, call: &Call) -> Lowered {
        match (name, call.arguments) {
            ("trace_typed_32", [_, rest @ ..]) => self.trace(runtime::trace as *const u8, call.results, rest),
            ("hitobject_traverse", [_, rest @ ..]) => {
                self.trace(runtime::traverse as *const u8, call.results, rest)
            }
            ("hitobject_invoke", [_, rest @ ..]) => {
                self.with_payload(runtime::invoke as *const u8, call.results, rest)
            }
            ("hitobject_reorder" | "set_payload_types", _) => Ok(()),
            ("hitobject_make_nop", _) => {
                let (level, outcome) = (self.level_address(), self.int(types::I32, Outcome::Nothing as i64));
                self.store(outcome, level, (OUTGOING + offset_of!(Level, outcome)) as i32);
                Ok(())
            }
            ("set_payload", [index, value]) => {
                let (word, value) =
                    (self.element(index, MAX_PAYLOAD_WORDS)?, self.read_bits(value, Type::B32)?);
                self.store(value, word, offset_of!(Level, payload) as i32);
                Ok(())
            }
            ("get_payload", [index]) => {
                let word = self.element(index, MAX_PAYLOAD_WORDS)?;
                self.load_words(call.results, word, offset_of!(Level, payload))
            }
            ("hitobject_get_attribute", [index]) => {
                let word = self.element(index, 2)?;
                self.load_words(call.results, word, OUTGOING + offset_of!(Level, hit.barycentrics))
            }
            ("ignore_intersection" | "terminate_ray", _) => {
                self.stop(if name == "terminate_ray" { Stop::TERMINATE } else { Stop::IGNORE })?;
                self.return_if_stopped();
                Ok(())
            }
            _ => self.query(name, call),
        }
    }

    fn query(&mut self, name: &str, call: &Call) -> Lowered {
        let (question, base) = name.strip_prefix("hitobject_").map_or((name, 0), |rest| (rest, OUTGOING));
        let question = question.trim_start_matches("get_").trim_start_matches("read_");
        let level = self.level_address();
        if let Some(offset) = field_offset(question) {
            return self.load_words(call.results, level, base + offset);
        }
        let mut outcome_is = |wanted: Outcome| {
            let outcome = self.load(types::I32, level, (base + offset_of!(Level, outcome)) as i32);
            self.ins().icmp_imm_u(IntCC::Equal, outcome, wanted as i64)
        };
        let answer = match (question, call.arguments) {
            ("is_hit", _) => outcome_is(Outcome::Hit),
            ("is_miss", _) => outcome_is(Outcome::Miss),
            ("is_nop", _) => outcome_is(Outcome::Nothing),
            ("undef_value" | "launch_index_z" | "sbt_gas_idx", _) => self.int(types::I32, 0),
            ("launch_dimension_z", _) => self.int(types::I32, 1),
            ("primitive_type_from_hit_kind", _) => self.int(types::I32, PRIMITIVE_TYPE_TRIANGLE),
            ("backface_from_hit_kind", [kind]) => {
                let kind = self.read(kind, Type::U32)?;
                self.ins().band_imm_u(kind, 1)
            }
            _ => return Err(Unsupported),
        };
        self.write(call.results.first().ok_or(Unsupported)?, answer, false)
    }

    /// The level's address, moved on by a number of words below `count`, a power of two.
    fn element(&mut self, index: &Operand, count: usize) -> Lowered<Value> {
        let (level, index) = (self.level_address(), self.read(index, Type::U32)?);
        let offset = match self.known_bits(index) {
            Some(index) => self.constant(types::I64, index % count as u64 * 4),
            None => {
                let index = self.cast(index, types::I64, false);
                let index = self.ins().band_imm_u(index, count as i64 - 1);
                self.ins().ishl_imm_u(index, 2)
            }
        };
        Ok(self.ins().iadd(level, offset))
    }

    fn load_words(&mut self, results: &[Operand], base: Value, offset_bytes: usize) -> Lowered {
        for (index, result) in results.iter().take(MAX_PAYLOAD_WORDS).enumerate() {
            let value =
                self.load(self.preferred_type(result, Type::B32), base, (offset_bytes + index * 4) as i32);
            self.write(result, value, false)?;
        }
        Ok(())
    }

    fn trace(&mut self, function: *const u8, results: &[Operand], arguments: &[Operand]) -> Lowered {
        let [handle, ox, oy, oz, dx, dy, dz, t_min, t_max, rest @ ..] = arguments else {
            return Err(Unsupported);
        };
        let (options, payload) = rest.split_at_checked(TRACE_OPTIONS.len()).ok_or(Unsupported)?;
        let (level, handle) = (self.level_address(), self.read(handle, Type::U64)?);
        self.store(handle, level, (OUTGOING + offset_of!(Level, handle)) as i32);
        // Traversal may load several of these at once, which would stall if they were stored one by one.
        for (floats, offset) in [
            ([ox, oy, oz, t_min], offset_of!(Level, ray.origin)),
            ([dx, dy, dz, t_max], offset_of!(Level, ray.direction)),
        ] {
            let first = self.read(floats[0], Type::F32)?;
            let mut vector = self.ins().splat(types::F32X4, first);
            for (float, lane) in floats[1..].iter().zip(1u8..) {
                let value = self.read(float, Type::F32)?;
                vector = self.ins().insertlane(vector, value, lane);
            }
            self.store(vector, level, (OUTGOING + offset) as i32);
        }
        for (option, offset) in options.iter().zip(TRACE_OPTIONS) {
            let value = self.read_bits(option, Type::B32)?;
            self.store(value, level, (OUTGOING + offset) as i32);
        }
        self.with_payload(function, results, payload)
    }

    /// The arguments are a count and 32 words, of which only those in use are passed.
    fn with_payload(&mut self, function: *const u8, results: &[Operand], arguments: &[Operand]) -> Lowered {
        let (count, words) = arguments.split_first().ok_or(Unsupported)?;
        let count = self.read(count, Type::U32)?;
        let count = self
            .known_bits(count)
            .map_or(self.shared.payload_words, |count| count as usize)
            .min(MAX_PAYLOAD_WORDS);
        let payload = OUTGOING + offset_of!(Level, payload);
        let level = self.level_address();
        for (index, word) in words.iter().take(count).enumerate() {
            let value = self.read_bits(word, Type::B32)?;
            self.store(value, level, (payload + index * 4) as i32);
        }
        let frame = self.next_frame();
        self.call_runtime(function, &[frame]);
        let (used, unused) = results.split_at(count.min(results.len()));
        let (level, zero) = (self.level_address(), self.int(types::I32, 0));
        unused.iter().try_for_each(|result| self.write(result, zero, false))?;
        self.load_words(used, level, payload)
    }
}

fn field_offset(question: &str) -> Option<usize> {
    let (vector, axis) = question.rsplit_once('_').unwrap_or((question, ""));
    let axis_offset = ["x", "y", "z"].iter().position(|name| *name == axis).map(|index| index * 4);
    Some(match (question, vector) {
        (_, "launch_index") => offset_of!(Level, launch_index) + axis_offset.filter(|&offset| offset < 8)?,
        (_, "launch_dimension") => {
            offset_of!(Level, launch_size) + axis_offset.filter(|&offset| offset < 8)?
        }
        (_, "world_ray_origin") => offset_of!(Level, ray.origin) + axis_offset?,
        (_, "world_ray_direction") => offset_of!(Level, ray.direction) + axis_offset?,
        ("ray_tmin", _) => offset_of!(Level, ray.t_min),
        ("ray_tmax", _) => offset_of!(Level, ray.t_max),
        ("ray_time", _) => offset_of!(Level, time),
        ("ray_flags", _) => offset_of!(Level, flags),
        ("ray_visibility_mask", _) => offset_of!(Level, ray.visibility_mask),
        ("primitive_idx", _) => offset_of!(Level, hit.primitive),
        ("instance_idx" | "instance_id", _) => offset_of!(Level, hit.instance),
        ("hit_kind" | "hitkind", _) => offset_of!(Level, hit.kind),
        ("triangle_barycentrics" | "attribute_0", _) => offset_of!(Level, hit.barycentrics),
        ("attribute_1", _) => offset_of!(Level, hit.barycentrics) + 4,
        _ => return None,
    })
}
