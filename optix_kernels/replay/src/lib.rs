//! Records one pixel's execution step by step, with its variables and printf output.
