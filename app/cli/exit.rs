//! Ending the process while other threads may still be in the GPU driver.
//!
//! A load is abandoned rather than awaited when its file is refused or its window closes. The exit handlers of
//! NVIDIA's libraries (seen with driver 580) tear down state under such a thread, and the segmentation fault
//! takes the place of the exit status. So they are not run; the system frees all that they would.

use std::io::Write;
use std::process::ExitCode;

use crate::outcome;

#[expect(unsafe_code, reason = "the standard library has no exit without handlers")]
pub fn now(code: ExitCode) -> ! {
    // An `ExitCode` can be compared, but not read.
    let status = (0..=u8::MAX).find(|&status| ExitCode::from(status) == code).unwrap_or(outcome::ERROR);
    let _ = std::io::stdout().flush();
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(status.into()) }
}
