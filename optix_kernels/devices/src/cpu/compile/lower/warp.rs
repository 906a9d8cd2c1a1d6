//! Warp-level instructions and special registers, for a thread that is alone in its warp, in lane 0.

use std::sync::LazyLock;
use std::time::Instant;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, Value, types};
use hotpixel_ptx::Type;

use super::Emitter;
use crate::cpu::compile::operation::{Lowered, Operation, Unsupported};

impl Emitter<'_> {
    pub(super) fn warp(&mut self, operation: &Operation) -> Lowered {
        let (this_lane, truth) = (self.int(types::I32, 1), self.int(types::I8, 1));
        let (value, predicate) = match operation.opcode {
            "activemask" | "match" => (this_lane, truth),
            "vote" if operation.has("uni") => (truth, truth),
            "vote" => (self.source(operation, 1, Type::Pred)?, truth),
            "shfl" if operation.has("up") => {
                let [value, distance] = self.sources(operation, Type::B32)?;
                (value, self.ins().icmp_imm_u(IntCC::Equal, distance, 0))
            }
            _ => (self.read_bits(operation.operand(1)?, operation.ty()?)?, truth),
        };
        self.result_pair(operation, value, predicate)
    }

    /// PTX ISA section 10.
    pub(super) fn special_register(&mut self, name: &str) -> Lowered<Value> {
        let value = match name.split('.').next().unwrap_or(name) {
            "%clock" | "%clock64" => return Ok(self.call_helper(cycles as *const u8, &[], types::I64)),
            "%globaltimer" | "%globaltimer_lo" => {
                return Ok(self.call_helper(nanoseconds as *const u8, &[], types::I64));
            }
            "%tid" | "%ctaid" | "%laneid" | "%warpid" | "%smid" | "%gridid" | "%lanemask_lt" => 0,
            "%ntid" | "%nctaid" | "%nwarpid" | "%nsmid" | "%lanemask_eq" | "%lanemask_le" => 1,
            "%lanemask_ge" => -1,
            "%lanemask_gt" => -2,
            "WARP_SZ" => 32,
            _ => return Err(Unsupported),
        };
        Ok(self.int(types::I32, value))
    }
}

extern "C" fn cycles() -> u64 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the time stamp counter.
    return unsafe { std::arch::x86_64::_rdtsc() };
    #[cfg(not(target_arch = "x86_64"))]
    nanoseconds()
}

extern "C" fn nanoseconds() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_nanos() as u64
}
