//! Reads a module, and works out the [`Op`](crate::program::Op) and the source position of each instruction.

mod library;
mod lower;
mod places;
mod registers;
mod stack;

pub use library::Library;
pub use lower::Lowering;
pub use places::{Locator, Places};
pub use registers::Registers;
