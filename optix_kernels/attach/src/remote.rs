//! The application's memory, reached through the hooked call that waits for an answer.

use std::io;
use std::os::unix::net::UnixStream;
use std::sync::{Mutex, MutexGuard, PoisonError};

use bytemuck::Pod;
use hotpixel_devices::{Error, Memory, Result};

use crate::protocol::{Answer, Connection, Message, Order, Reply};

/// Copies go in pieces that stay in the processor's cache on their way through the socket.
const PIECE_BYTES: usize = 2 << 20;
/// Keeps the next allocation from starting at the end of this one.
const PADDING_BYTES: u64 = 16;

/// Orders reach the device of the context that the waiting question names. With none waiting, they fail.
pub struct Remote(Mutex<State>);

struct State {
    connection: Connection,
    question_waits: bool,
}

impl Remote {
    pub fn new(stream: UnixStream) -> io::Result<Self> {
        Ok(Self(Mutex::new(State { connection: Connection::new(stream)?, question_waits: false })))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn receive(&self) -> io::Result<Message> {
        let mut state = self.state();
        let message = state.connection.receive()?;
        state.question_waits = matches!(message, Message::Question { .. });
        Ok(message)
    }

    pub fn answer(&self, answer: Answer) -> io::Result<()> {
        let mut state = self.state();
        state.question_waits = false;
        state.connection.send(&Order::Answer { answer })
    }

    fn order(&self, call: &'static str, order: Order) -> Result<Reply> {
        let mut state = self.state();
        if !state.question_waits {
            return Err(ended());
        }
        match state.connection.send(&order).and_then(|()| state.connection.receive()).map_err(|_| ended())? {
            Reply::Failed { description } => Err(Error::Call { call, cause: description }),
            reply => Ok(reply),
        }
    }

    fn fetch(&self, order: Order, into: &mut [u8]) -> Result<()> {
        match self.order("reading the application's memory", order)? {
            Reply::Bytes { bytes } if bytes.len() == into.len() => into.copy_from_slice(&bytes),
            _ => return Err(ended()),
        }
        Ok(())
    }

    fn range(&self, call: &'static str, order: Order) -> Result<(u64, u64)> {
        match self.order(call, order)? {
            Reply::Range { start, size_bytes } => Ok((start, size_bytes)),
            _ => Err(ended()),
        }
    }

    /// Reads what an argument of the hooked call points to. A null gives nothing, and is for OptiX to refuse.
    pub fn read_host<T: Pod>(&self, address: u64, count: u64) -> Result<Vec<T>> {
        if address == 0 || count == 0 {
            return Ok(Vec::new());
        }
        let size_bytes = count * size_of::<T>() as u64;
        match self.order("reading an argument", Order::ReadHost { address, size_bytes })? {
            Reply::Bytes { bytes } => Ok(bytemuck::pod_collect_to_vec(&bytes)),
            _ => Err(ended()),
        }
    }

    pub fn read_bytes(&self, address: u64, size_bytes: u64) -> Result<Vec<u8>> {
        let mut bytes = vec![0; size_bytes as usize];
        self.read(address, &mut bytes)?;
        Ok(bytes)
    }

    pub fn copy(&self, to: u64, from: u64, size_bytes: u64) -> Result<()> {
        self.order("copying on the device", Order::Copy { to, from, size_bytes }).map(drop)
    }

    /// The start and size of the memory that the driver knows around an address.
    pub fn locate(&self, address: u64) -> Result<Option<(u64, u64)>> {
        Ok(Some(self.range("asking the driver", Order::Locate { address })?).filter(|&(_, size)| size > 0))
    }

    fn allocate_by(&self, order: Order, bytes: u64) -> Result<u64> {
        let (start, _) = self.range("allocating device memory for the checks", order)?;
        self.zero(start, bytes)?;
        Ok(start)
    }
}

fn ended() -> Error {
    Error::Lost("the application has ended".to_owned())
}

impl Memory for Remote {
    fn allocate(&self, bytes: u64) -> Result<u64> {
        self.allocate_by(Order::Allocate { size_bytes: bytes + PADDING_BYTES }, bytes)
    }

    fn allocate_stable(&self, bytes: u64) -> Result<u64> {
        self.allocate_by(Order::AllocateStable { size_bytes: bytes + PADDING_BYTES }, bytes)
    }

    fn free(&self, address: u64) {
        // It fails only when the memory has gone with its context.
        _ = self.order("freeing device memory", Order::Free { address });
    }

    fn write(&self, address: u64, bytes: &[u8]) -> Result<()> {
        (address..).step_by(PIECE_BYTES).zip(bytes.chunks(PIECE_BYTES)).try_for_each(|(address, piece)| {
            self.order("writing device memory", Order::Write { address, bytes: piece.to_vec() }).map(drop)
        })
    }

    fn read(&self, address: u64, bytes: &mut [u8]) -> Result<()> {
        (address..).step_by(PIECE_BYTES).zip(bytes.chunks_mut(PIECE_BYTES)).try_for_each(
            |(address, piece)| self.fetch(Order::Read { address, size_bytes: piece.len() as u64 }, piece),
        )
    }

    fn zero(&self, address: u64, size_bytes: u64) -> Result<()> {
        if size_bytes == 0 {
            return Ok(());
        }
        self.order("clearing device memory", Order::Zero { address, size_bytes }).map(drop)
    }
}
