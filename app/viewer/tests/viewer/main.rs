//! The window, driven as a user would drive it, with the test as its source of captures.

mod captures;
mod debugger;
mod faults;
mod files;
mod navigation;
mod overlays;
mod picture;
mod scene;
mod screen;
mod session;
