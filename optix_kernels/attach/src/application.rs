//! Starts an application under the preloaded library, and serves each of its processes on a thread.

use std::ffi::OsString;
use std::fs::Permissions;
use std::net::Shutdown;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::process::{Child, Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};

use tempfile::TempDir;

use crate::ledger::SharedLedger;
use crate::process::{self, MemoryFile};
use crate::protocol::SOCKET_VARIABLE;
use crate::{Error, Options, Snapshot, session};

/// Empty on platforms that it does not support.
const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libhotpixel_preload.so"));
const SOCKET_NAME: &str = "socket";

pub struct Application {
    child: Child,
    ledger: SharedLedger,
    /// `None` once the application has ended and all that it said has been heard.
    server: Option<Server>,
    _library: MemoryFile,
}

impl Application {
    pub fn start(mut command: Command, options: Options) -> Result<Self, Error> {
        if LIBRARY.is_empty() {
            return Err(Error::Unsupported);
        }
        let library = MemoryFile::holding(LIBRARY)?;
        let ledger = SharedLedger::new(options);
        let server = Server::start(ledger.clone())
            .map_err(|cause| Error::Socket { folder: std::env::temp_dir(), cause })?;
        // Libraries that are preloaded already stay first: sanitisers insist on it.
        let mut preload = std::env::var_os("LD_PRELOAD").unwrap_or_default();
        preload.extend([" ", &library.path()].map(OsString::from));
        command.env("LD_PRELOAD", preload).env(SOCKET_VARIABLE, server.folder.path().join(SOCKET_NAME));
        let program = command.get_program().to_string_lossy().into_owned();
        let child = command.spawn().map_err(|cause| Error::Start { program, cause })?;
        Ok(Self { child, ledger, server: Some(server), _library: library })
    }

    /// The application's status, once it has ended. From then on snapshots are complete.
    pub fn try_wait(&mut self) -> Result<Option<ExitStatus>, Error> {
        let status = self.child.try_wait()?;
        if let Some(status) = status
            && let Some(server) = self.server.take()
        {
            drop(server);
            let mut ledger = self.ledger.lock();
            ledger.ending = Some(status);
            ledger.revision += 1;
        }
        Ok(status)
    }

    pub fn terminate(&mut self) {
        process::terminate(&mut self.child);
    }

    pub fn kill(&mut self) -> Result<(), Error> {
        Ok(self.child.kill()?)
    }

    /// What the user should hear now, such as why the application seems to hang. Each is given once.
    pub fn take_news(&self) -> Vec<String> {
        std::mem::take(&mut self.ledger.lock().news)
    }

    /// Grows whenever a snapshot would show something new.
    pub fn revision(&self) -> u64 {
        self.ledger.lock().revision
    }

    /// `picture` is an index into [`Snapshot::pictures`].
    pub fn snapshot(&self, picture: usize) -> Snapshot {
        self.ledger.snapshot(picture)
    }
}

/// Listens in a folder that only this user can enter. Dropping it waits for the sessions to finish what they
/// have been sent.
struct Server {
    folder: TempDir,
    stopping: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Server {
    fn start(ledger: SharedLedger) -> std::io::Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix("hotpixel-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir()?;
        let listener = UnixListener::bind(folder.path().join(SOCKET_NAME))?;
        let stopping = Arc::new(AtomicBool::new(false));
        let thread = thread::spawn({
            let stopping = Arc::clone(&stopping);
            move || accept(&listener, &stopping, &ledger)
        });
        Ok(Self { folder, stopping, thread: Some(thread) })
    }
}

fn accept(listener: &UnixListener, stopping: &AtomicBool, ledger: &SharedLedger) {
    let mut sessions: Vec<(UnixStream, JoinHandle<()>)> = Vec::new();
    for stream in listener.incoming().map_while(Result::ok) {
        sessions.retain(|(_, thread)| !thread.is_finished());
        if let Ok(handle) = stream.try_clone() {
            let ledger = ledger.clone();
            sessions.push((handle, thread::spawn(move || session::serve(stream, &ledger))));
        }
        if stopping.load(Ordering::Acquire) {
            // Take the connections that still wait, and no more.
            _ = listener.set_nonblocking(true);
        }
    }
    // A descendant that lives on, or merely inherited a socket, must not keep the run from ending.
    for (stream, thread) in sessions {
        _ = stream.shutdown(Shutdown::Both);
        _ = thread.join();
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stopping.store(true, Ordering::Release);
        if UnixStream::connect(self.folder.path().join(SOCKET_NAME)).is_ok() {
            _ = self.thread.take().map(JoinHandle::join);
        }
    }
}
