//! The crate through its public interface, on captures that are made by hand.

mod exports;
mod file;
mod images;
mod painting;
mod queries;
mod sample;
mod sentences;
