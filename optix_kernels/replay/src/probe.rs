//! Writes the instructions that [`insert_probes`](crate::insert_probes) adds to a function.

use hotpixel_ptx::{Function, Instruction, Name, RegId, Space, Statement, Type, at, op};

use crate::buffer::{Addresses, CURSOR_OFFSET, THREADS_OFFSET};
use crate::program::Slot;

/// In the order of the outputs of [`Action::Hit`](crate::program::Action::Hit).
pub const HIT_QUERIES: [(&str, Type); 3] = [
    ("_optix_get_ray_tmax", Type::F32),
    ("_optix_read_primitive_idx", Type::U32),
    ("_optix_read_instance_idx", Type::U32),
];
pub const HIT_OBJECT_QUERIES: [(&str, Type); 4] = [
    ("_optix_hitobject_get_ray_tmax", Type::F32),
    ("_optix_hitobject_get_primitive_idx", Type::U32),
    ("_optix_hitobject_get_instance_idx", Type::U32),
    ("_optix_hitobject_is_hit", Type::U32),
];

/// Builds the probed copy of a function.
pub struct Prober {
    function: Function,
    body: Vec<Statement>,
    /// Where the current segment's statements start in `body`.
    segment_start: usize,
    end_of_buffer: u64,
    buffer: RegId,
    is_chosen: RegId,
    /// A record's header, less its segment.
    thread: RegId,
}

impl Prober {
    pub fn new(original: &Function, addresses: Addresses) -> Self {
        let mut function = original.clone();
        let [buffer, thread] = [Type::U64; 2].map(|ty| function.new_register(ty));
        let is_chosen = function.new_register(Type::Pred);
        let end_of_buffer = addresses.end;
        let mut prober =
            Self { function, body: Vec::new(), segment_start: 0, end_of_buffer, buffer, is_chosen, thread };
        prober.choose_thread(addresses.start);
        prober
    }

    fn choose_thread(&mut self, buffer_address: u64) {
        let [x, y, z] = ["x", "y", "z"]
            .map(|axis| self.call_intrinsic(&format!("_optix_get_launch_index_{axis}"), Type::U32));
        let chosen @ [first_x, chosen_y, x_count, z_count] =
            [Type::U32; 4].map(|ty| self.function.new_register(ty));
        let other = self.function.new_register(Type::Pred);
        let Self { buffer, is_chosen, thread, .. } = *self;
        let load = |(register, offset)| op!("ld.global.u32", register, at(buffer, offset));
        self.copy(op!("mov.u64", buffer, buffer_address).into());
        self.body
            .extend(chosen.into_iter().zip((THREADS_OFFSET..).step_by(4)).map(load).map(Statement::from));
        let compare = [
            op!("sub.u32", x, x, first_x),
            op!("setp.lt.u32", is_chosen, x, x_count),
            op!("setp.eq.u32", other, y, chosen_y),
            op!("and.pred", is_chosen, is_chosen, other),
            op!("setp.lt.u32", other, z, z_count),
            op!("and.pred", is_chosen, is_chosen, other),
            op!("add.u32", x, x, z),
            op!("cvt.u64.u32", thread, x),
            op!("shl.b64", thread, thread, 32),
        ];
        self.body.extend(compare.map(Statement::from));
    }

    pub fn copy(&mut self, statement: Statement) {
        self.body.push(statement);
    }

    pub fn call_intrinsic(&mut self, name: &str, result: Type) -> RegId {
        let result = self.function.new_register(result);
        self.copy(Instruction::new_call(vec![result.into()], name, Vec::new()).into());
        result
    }

    /// Ends a segment with the stores of its record.
    pub fn probe(&mut self, segment: usize, record_bytes: usize, values: &[(RegId, Slot)]) {
        let [record, header] = [Type::U64; 2].map(|ty| self.function.new_register(ty));
        let done = Name::from(format!("$hotpixel_recorded{segment}"));
        let mut probe = vec![
            op!("bra", &done).unless(self.is_chosen),
            op!("atom.global.add.u64", record, at(self.buffer, CURSOR_OFFSET), record_bytes),
            op!("min.u64", record, record, self.end_of_buffer),
            op!("or.b64", header, self.thread, segment),
            op!("st.global.b64", at(record, 0), header),
        ];
        for &(register, slot) in values {
            let mut value = register;
            if self.function[register].ty == Type::Pred {
                value = self.function.new_register(Type::U32);
                probe.push(op!("selp.u32", value, 1, 0, register));
            }
            let store = format!("st.global.b{}", 8 * slot.size_bytes);
            probe.push(op!(store, at(record, slot.offset_bytes.into()), value));
        }

        // The stores of arguments must stay next to their call (PTX ISA section 5.1.6.4).
        let arguments =
            self.body[self.segment_start..].iter().rev().take_while(|it| prepares_call(it)).count();
        let position = self.body.len() - arguments;
        let probe = probe.into_iter().map(Statement::from).chain([Statement::Label(done)]);
        self.body.splice(position..position, probe);
        self.segment_start = self.body.len();
    }

    pub fn finish(self) -> Function {
        Function { body: Some(self.body), ..self.function }
    }
}

fn prepares_call(statement: &Statement) -> bool {
    match statement {
        Statement::Instruction(store) => store.opcode() == "st" && store.space() == Some(Space::Param),
        Statement::Open | Statement::Declare(_) | Statement::Prototype { .. } => true,
        _ => false,
    }
}
