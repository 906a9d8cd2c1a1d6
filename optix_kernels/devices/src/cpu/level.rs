//! The state of a thread that compiled code and the runtime share.
//!
//! A thread has an array of levels, one for each depth of tracing. The ray generation program runs at level
//! 0. A program at level `n` describes a ray in level `n + 1`, which then holds the result: it is that
//! program's outgoing hit object, and the incoming one of the programs that the ray calls.

use super::bvh::{Hit, Ray};

pub const MAX_PAYLOAD_WORDS: usize = 32;

#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub struct Level {
    pub stop: Stop,
    pub outcome: Outcome,
    pub launch_index: [u32; 2],
    pub launch_size: [u32; 2],
    pub handle: u64,
    /// After a hit, `t_max` is its distance.
    pub ray: Ray,
    pub time: f32,
    pub flags: u32,
    pub hit_group: u32,
    pub hit_group_stride: u32,
    pub miss_index: u32,
    pub hit: Hit,
    /// The address of the [`Launch`](super::runtime::Launch).
    pub launch: usize,
    /// The last address of the data stack at which a program may begin.
    pub stack_limit: usize,
    /// How many more traces may nest below this level.
    pub traces_left: u32,
    /// How many calls through pointers are under way at this level.
    pub pointer_calls: u32,
    pub payload: [u32; MAX_PAYLOAD_WORDS],
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(u32)]
pub enum Outcome {
    #[default]
    Nothing,
    Hit,
    Miss,
}

/// Why a program is returning from all its frames.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Stop(pub u32);

impl Stop {
    pub const RUNNING: Self = Self(0);
    pub const EXIT: Self = Self(1);
    pub const IGNORE: Self = Self(2);
    pub const TERMINATE: Self = Self(3);
    pub const TOO_DEEP: Self = Self(4);
    pub const STACK_FULL: Self = Self(5);
    pub const BAD_HANDLE: Self = Self(6);
    pub const BAD_PROGRAM: Self = Self(7);
    const FIRST_COMPILED: u32 = 8;

    /// A trap, a failed assertion or a bad call, by its number in the compiled module.
    pub fn failure(index: usize) -> Self {
        Self(Self::FIRST_COMPILED + index as u32)
    }

    /// Whether the launch ends, and not just this program.
    pub fn is_fatal(self) -> bool {
        self.0 >= Self::TOO_DEEP.0
    }

    pub fn describe(self, failures: &[String]) -> &str {
        match self {
            Self::TOO_DEEP => "a trace nests deeper than the pipeline declared",
            Self::STACK_FULL => {
                "calls nest too deep for the stack; one through a pointer is probably recursive"
            }
            Self::BAD_HANDLE => "a trace was given a handle that is no live acceleration structure",
            Self::BAD_PROGRAM => {
                "a trace chose a hit group or a miss program that the pipeline does not have"
            }
            _ => &failures[(self.0 - Self::FIRST_COMPILED) as usize],
        }
    }
}
