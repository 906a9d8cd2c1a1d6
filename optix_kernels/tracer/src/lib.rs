//! The hotpixel path tracer and the scene that it renders.

pub mod scene;
