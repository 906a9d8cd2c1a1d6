//! Ctrl+C as a request to stop and save.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use crate::exit;

/// `timeout` and some shells deliver one interrupt twice, and that must not cost the results.
const ECHO: Duration = Duration::from_secs(2);

static FIRST: OnceLock<Instant> = OnceLock::new();

/// From now on SIGINT, SIGTERM and SIGHUP only set [`requested`]; one that comes a while after the first
/// ends the process. Under `nohup`, SIGHUP stays ignored.
pub fn defer() -> anyhow::Result<()> {
    let is_under_nohup = ignore_hangups();
    ctrlc::set_handler(|| {
        if FIRST.get_or_init(Instant::now).elapsed() > ECHO {
            exit::now(exit::INTERRUPTED);
        }
    })?;
    if is_under_nohup {
        ignore_hangups();
    }
    Ok(())
}

/// Returns whether they were ignored already.
#[cfg(unix)]
#[expect(unsafe_code, reason = "ctrlc takes over its three signals together")]
fn ignore_hangups() -> bool {
    // SAFETY: ignoring a signal installs no code.
    unsafe { libc::signal(libc::SIGHUP, libc::SIG_IGN) == libc::SIG_IGN }
}

#[cfg(not(unix))]
fn ignore_hangups() -> bool {
    false
}

pub fn requested() -> bool {
    FIRST.get().is_some()
}
