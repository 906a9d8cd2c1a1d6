//! Gives every instruction of a function that the user wrote a location in the user's code.
//!
//! Code with line 0, and library code whose inlining chain is missing, takes the user's location that came
//! last before it: compilers emit a call's `.loc` just before the code that replaced the call.

use hotpixel_ptx::Function;

use crate::sites::Lines;

pub fn run(function: &mut Function, lines: &Lines) {
    let is_users = |location| lines.user_location(location).is_some();
    let mut last = function.instructions().map(|i| i.location).find(|&location| is_users(location)).flatten();
    for instruction in function.instructions_mut() {
        if instruction.location == last || is_users(instruction.location) {
            last = instruction.location;
        } else {
            instruction.location = last;
        }
    }
}
