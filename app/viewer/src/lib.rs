//! The hotpixel window.
