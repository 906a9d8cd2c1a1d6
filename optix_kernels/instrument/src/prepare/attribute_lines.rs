//! Gives every instruction of a function that the user wrote a location in the user's code.
//!
//! Code with line 0, and library code whose inlining chain is missing, takes the user's location that came
//! last before it: compilers emit a call's `.loc` just before the code that replaced the call.

use hotpixel_ptx::Function;

use crate::sites::Lines;

pub fn run(function: &mut Function, lines: &Lines) {
    let is_users = |location| lines.names_users_line(location);
    let mut last = function.instructions().map(|i| i.location).find(|&location| is_users(location)).flatten();
    // An optimised build takes a local's address from this register, under the first line of the whole function.
    let frame = function.registers.iter().position(|register| register.name == "%SPL");
    let mut of_frame = None;
    for instruction in function.instructions_mut() {
        let mut takes_address = false;
        instruction.for_each_read(|register| takes_address |= Some(register.index()) == frame);
        if takes_address {
            of_frame = instruction.location;
        }
        if instruction.location != last && !is_users(instruction.location) {
            instruction.location = last;
        } else if instruction.location != of_frame {
            last = instruction.location;
        }
    }
}
