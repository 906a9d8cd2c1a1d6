//! Exit statuses, and ending the process while other threads may still be in the GPU driver.
//!
//! A load is abandoned rather than awaited when its file is refused or its window closes. The exit handlers of
//! NVIDIA's libraries (seen with driver 580) tear down state under such a thread, and the segmentation fault
//! takes the place of the exit status. So they are not run; the system frees all that they would.

use std::io::Write;

pub type Status = u8;

pub const SUCCESS: Status = 0;
/// `--fail-on` matches.
pub const MATCHED: Status = 1;
pub const ERROR: Status = 2;
/// What a shell reports for a process that Ctrl+C ended.
pub const INTERRUPTED: Status = 130;

#[expect(unsafe_code, reason = "the standard library has no exit without handlers")]
pub fn now(status: Status) -> ! {
    let _ = std::io::stdout().flush();
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(status.into()) }
}
