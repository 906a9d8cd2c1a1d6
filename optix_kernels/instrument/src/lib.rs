//! Rewrites PTX so that faults are recorded against their pixel and source line, and decodes the records.
#![forbid(unsafe_code)]
