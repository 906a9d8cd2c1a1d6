//! Checks the launches of an unmodified OptiX application.
