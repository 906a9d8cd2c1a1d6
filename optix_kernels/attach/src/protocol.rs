//! What the preloaded library and hotpixel say to each other. Both compile this file, so it needs only `std`
//! and the two sides never differ in version.
//!
//! ```text
//! library                          hotpixel
//!    ├── Message::Event ─────────────►│      no answer
//!    ├── Message::Question ──────────►│      the hooked call waits,
//!    │◄───────────────────── Order ───┤  ┐   and meanwhile lends its access
//!    ├── Reply ──────────────────────►│  ┘   to the device, any number of times
//!    │◄───────────── Order::Answer ───┤
//! ```
//!
//! Each process has one connection, and hotpixel never speaks unasked. Numbers are 64-bit little-endian, and
//! lists and text follow their length.

use std::io::{self, BufReader, BufWriter, Read, Write};
use std::os::unix::net::UnixStream;

/// The environment variable that holds the path of hotpixel's socket.
pub const SOCKET_VARIABLE: &str = "HOTPIXEL_SOCKET";

/// Declares enums that are sent as the variant's name followed by its fields.
macro_rules! messages {
    ($($(#[$meta:meta])* pub enum $name:ident {
        $($(#[$note:meta])* $variant:ident $({ $($field:ident: $type:ty),* })?,)*
    })*) => {$(
        $(#[$meta])*
        #[derive(Debug, Clone, PartialEq)]
        pub enum $name { $($(#[$note])* $variant $({ $($field: $type),* })?,)* }

        impl Wire for $name {
            fn put(&self, out: &mut impl Write) -> io::Result<()> {
                match self {$(
                    Self::$variant $({ $($field),* })? => {
                        put_bytes(stringify!($variant).as_bytes(), out)?;
                        $($($field.put(out)?;)*)?
                    }
                )*}
                Ok(())
            }

            fn take(input: &mut impl Read) -> io::Result<Self> {
                match String::take(input)?.as_str() {
                    $(stringify!($variant) => Ok(Self::$variant $({ $($field: Wire::take(input)?),* })?),)*
                    _ => Err(io::ErrorKind::InvalidData.into()),
                }
            }
        }
    )*};
}

messages! {
    pub enum Message {
        Event { event: Event },
        /// `context` is the `OptixDeviceContext` whose device the orders will reach.
        Question { context: u64, question: Question },
    }

    pub enum Event {
        /// `handle` is what the application will free it by: mostly `start`. The pitch is 0 if there is none.
        Allocated { handle: u64, start: u64, size_bytes: u64, pitch_bytes: u64, allocator: String },
        /// Sent before the memory goes, since another thread may be given the address at once.
        Freed { handle: u64 },
        Unmapped { start: u64, size_bytes: u64 },
        /// A plain CUDA kernel is launched. The name is empty if the driver does not tell it.
        Kernel { name: String },
        /// The device reported an error while the application or the library waited for it.
        CudaError { code: u64, description: String },
        UnknownAbi { version: u64 },
        /// OptiX refused the rewritten module, and is given the original.
        ModuleRejected { module: u64, log: String },
        PipelineCreated { pipeline: u64, max_trace_depth: u64 },
        PipelineRejected { log: String },
        /// OptiX refused the stack sizes that the application asked for.
        StackRejected { bytes: u64 },
        HeaderPacked { header: Vec<u8> },
        /// The last build, compaction or relocation has made a traversable.
        Built { handle: u64, start: u64 },
        /// The build or compaction has finished, well or not.
        Returned,
    }

    /// Arguments keep their OptiX meaning: `options`, `inputs`, `emitted` and `sbt` point to host memory.
    pub enum Question {
        Module { input: Vec<u8> },
        /// `buffers` are the temporary and the output buffer, each with its size.
        Build { abi: u64, options: u64, inputs: [u64; 2], buffers: [u64; 4], emitted: [u64; 2] },
        Compact { handle: u64, output: u64, output_bytes: u64 },
        /// `sbt` is 0 when a CUDA graph replays launches, of which this is the largest.
        Launch { pipeline: u64, parameters: u64, parameter_bytes: u64, sbt: u64, size: [u64; 3] },
        /// The launch has finished; `ran` is 0 if OptiX or the device failed it.
        Launched { ran: u64 },
        /// There is time to read results back.
        Idle,
        /// The device may be about to go: this is the last chance to read results back.
        Closing,
        /// As `Closing`, and the context will not be used again.
        Destroying,
    }

    pub enum Answer {
        Proceed,
        /// Return an error without making the call.
        Refuse { reason: String },
        Rewritten { module: u64, ptx: String },
        /// Results remain on the device: ask `Idle` and `Closing`.
        Unread,
    }

    /// Each has finished on the device when its reply is sent.
    pub enum Order {
        Answer { answer: Answer },
        ReadHost { address: u64, size_bytes: u64 },
        Read { address: u64, size_bytes: u64 },
        Write { address: u64, bytes: Vec<u8> },
        Zero { address: u64, size_bytes: u64 },
        Copy { to: u64, from: u64, size_bytes: u64 },
        Allocate { size_bytes: u64 },
        /// At the same address in every run, where the driver allows it.
        AllocateStable { size_bytes: u64 },
        Free { address: u64 },
        /// Asks the driver for the application's memory around an address; the size is 0 if there is none.
        Locate { address: u64 },
    }

    pub enum Reply {
        Done,
        Bytes { bytes: Vec<u8> },
        Range { start: u64, size_bytes: u64 },
        Failed { description: String },
    }
}

pub struct Connection {
    input: BufReader<UnixStream>,
    output: BufWriter<UnixStream>,
}

impl Connection {
    pub fn new(stream: UnixStream) -> io::Result<Self> {
        Ok(Self { input: BufReader::new(stream.try_clone()?), output: BufWriter::new(stream) })
    }

    pub fn send(&mut self, message: &impl Wire) -> io::Result<()> {
        message.put(&mut self.output)?;
        self.output.flush()
    }

    pub fn receive<T: Wire>(&mut self) -> io::Result<T> {
        T::take(&mut self.input)
    }
}

pub trait Wire: Sized {
    fn put(&self, out: &mut impl Write) -> io::Result<()>;
    fn take(input: &mut impl Read) -> io::Result<Self>;
}

impl Wire for u64 {
    fn put(&self, out: &mut impl Write) -> io::Result<()> {
        out.write_all(&self.to_le_bytes())
    }

    fn take(input: &mut impl Read) -> io::Result<Self> {
        let mut bytes = [0; 8];
        input.read_exact(&mut bytes)?;
        Ok(Self::from_le_bytes(bytes))
    }
}

impl<const N: usize> Wire for [u64; N] {
    fn put(&self, out: &mut impl Write) -> io::Result<()> {
        self.iter().try_for_each(|word| word.put(out))
    }

    fn take(input: &mut impl Read) -> io::Result<Self> {
        let mut words = [0; N];
        for word in &mut words {
            *word = u64::take(input)?;
        }
        Ok(words)
    }
}

impl Wire for Vec<u8> {
    fn put(&self, out: &mut impl Write) -> io::Result<()> {
        put_bytes(self, out)
    }

    fn take(input: &mut impl Read) -> io::Result<Self> {
        let length = u64::take(input)?;
        let mut bytes = Self::new();
        bytes.try_reserve_exact(length as usize)?;
        if input.take(length).read_to_end(&mut bytes)? as u64 == length {
            Ok(bytes)
        } else {
            Err(io::ErrorKind::UnexpectedEof.into())
        }
    }
}

impl Wire for String {
    fn put(&self, out: &mut impl Write) -> io::Result<()> {
        put_bytes(self.as_bytes(), out)
    }

    fn take(input: &mut impl Read) -> io::Result<Self> {
        Self::from_utf8(Vec::take(input)?).map_err(io::Error::other)
    }
}

fn put_bytes(bytes: &[u8], out: &mut impl Write) -> io::Result<()> {
    (bytes.len() as u64).put(out)?;
    out.write_all(bytes)
}
