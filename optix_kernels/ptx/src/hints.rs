//! Names by which a pass tells a device what is rare. To PTX they are names like any other.

/// Starts the label of a block that seldom runs.
pub const COLD_LABEL: &str = "$hp_cold";
/// Starts the name of a function that is seldom called, if the call has a guard.
pub const COLD_FUNCTION: &str = "hotpixel_";
/// Starts the name of a predicate that is seldom true.
pub const RARE_PREDICATE: &str = "%hp_rare";
