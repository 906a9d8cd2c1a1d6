//! The process's one connection to hotpixel. Holding it also keeps launches apart, and keeps other threads
//! from changing the set of allocations during one.

use std::cell::Cell;
use std::io::{self, Write};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex, MutexGuard};

use crate::protocol::{Answer, Connection, Event, Message, Order, Question, SOCKET_VARIABLE};
use crate::serve::Context;
use crate::{Status, driver, lock};

static CONNECTION: LazyLock<Mutex<Option<Connection>>> = LazyLock::new(|| {
    let stream = std::env::var_os(SOCKET_VARIABLE).and_then(|path| UnixStream::connect(path).ok());
    Mutex::new(stream.and_then(|stream| Connection::new(stream).ok()))
});

thread_local! {
    static HELD: Cell<bool> = const { Cell::new(false) };
}

pub struct Link(MutexGuard<'static, Option<Connection>>);

impl Link {
    /// `None` if the thread holds it already, and in a forked child, which shares its parent's socket and may
    /// have copied the lock while it was held.
    pub fn take() -> Option<Self> {
        static OWNER: AtomicU32 = AtomicU32::new(0);
        let process = std::process::id();
        let forked =
            OWNER.compare_exchange(0, process, Relaxed, Relaxed).is_err_and(|owner| owner != process);
        (!forked && !HELD.replace(true)).then(|| Self(lock(&CONNECTION)))
    }

    pub fn tell(&mut self, event: Event) {
        self.exchange(|connection| connection.send(&Message::Event { event }));
    }

    /// Carries out hotpixel's orders until it answers. `None` if hotpixel has gone.
    pub fn ask(&mut self, context: Context, question: Question) -> Option<Answer> {
        self.exchange(|connection| {
            connection.send(&Message::Question { context: context.optix, question })?;
            let mut server = None;
            loop {
                match connection.receive()? {
                    Order::Answer { answer } => return Ok(answer),
                    order => {
                        connection.send(&server.get_or_insert_with(|| context.server()).carry_out(order))?
                    }
                }
            }
        })
    }

    fn exchange<T>(&mut self, talk: impl FnOnce(&mut Connection) -> io::Result<T>) -> Option<T> {
        let outcome = talk(self.0.as_mut()?).ok();
        if outcome.is_none() {
            *self.0 = None;
        }
        outcome
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        HELD.set(false);
    }
}

pub fn tell(event: Event) {
    if let Some(mut link) = Link::take() {
        link.tell(event);
    }
}

pub fn cuda_error(status: Status) -> Event {
    Event::CudaError { code: status as u64, description: driver::describe(status) }
}

/// The application will print an error code of its own next; this says what is behind it.
pub fn explain(reason: &str) {
    _ = writeln!(io::stderr(), "hotpixel: {reason}");
}
