//! Ctrl+C as a request to stop and save.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

/// What a shell reports for a process that Ctrl+C ended.
pub const STATUS: u8 = 130;

/// `timeout` and some shells deliver one interrupt twice, and that must not cost the results.
const ECHO: Duration = Duration::from_secs(2);

static FIRST: OnceLock<Instant> = OnceLock::new();

/// From now on SIGINT, SIGTERM and SIGHUP only set [`requested`]; one that comes a while after the first
/// ends the process.
pub fn defer() -> anyhow::Result<()> {
    Ok(ctrlc::set_handler(|| {
        if FIRST.get_or_init(Instant::now).elapsed() > ECHO {
            crate::exit::now(STATUS.into());
        }
    })?)
}

pub fn requested() -> bool {
    FIRST.get().is_some()
}
