//! Probes a program, adds the checks, runs it, and reads the trace.

mod faults;
mod harness;
mod pass;
mod stepping;
mod variables;
