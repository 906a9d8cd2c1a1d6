//! The passes, through `Recorder`: what they make of PTX, and what that PTX does when it runs.

mod assembler;
mod compiled;
mod floats;
mod harness;
mod memory;
mod mutations;
mod programs;
mod recording;
mod routes;
mod snapshots;
