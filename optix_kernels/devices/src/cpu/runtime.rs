//! What compiled code calls: the parts of OptiX that traverse a scene and invoke programs.
//!
//! Every function here is unsafe on the same terms. `level` is the calling program's element of a
//! [`Worker`](super::worker::Worker)'s levels, and `frame` is the free part of that worker's data stack.
//! Compiled code changes levels behind Rust's back, so no reference to one is held across a program.

use std::sync::Arc;

use super::bvh::{Candidate, Hit, Scene, Verdict};
use super::compile::{Code, Entry};
use super::level::{Level, Outcome, Stop};

// `OptixRayFlags`
const DISABLE_ANYHIT: u32 = 1;
const ENFORCE_ANYHIT: u32 = 1 << 1;
const TERMINATE_ON_FIRST_HIT: u32 = 1 << 2;
const DISABLE_CLOSESTHIT: u32 = 1 << 3;
const CULL_BACK_FACING: u32 = 1 << 4;
const CULL_FRONT_FACING: u32 = 1 << 5;
const CULL_DISABLED_ANYHIT: u32 = 1 << 6;
const CULL_ENFORCED_ANYHIT: u32 = 1 << 7;

/// Recursion through pointers cannot be seen in advance, and the native stack has no other guard.
const MAX_POINTER_CALLS: u32 = 64;

/// What all threads of one launch share.
pub struct Launch<'a> {
    pub code: &'a Code,
    /// With their handles.
    pub scenes: Vec<(u64, Arc<Scene>)>,
}

/// Runs a program, and returns how it ended.
pub unsafe fn run(program: Entry, level: *mut Level, frame: *mut u8) -> Stop {
    // SAFETY: see the module. Below the limit there is room for any chain of direct calls, and a frame
    // begins with the address of its level.
    unsafe {
        if frame as usize > (*level).stack_limit {
            return Stop::STACK_FULL;
        }
        frame.cast::<*mut Level>().write(level);
        program(frame);
        std::mem::take(&mut (*level).stop)
    }
}

pub unsafe extern "C" fn trace(level: *mut Level, frame: *mut u8) {
    // SAFETY: see the module.
    unsafe {
        traverse(level, frame);
        if (*level).stop == Stop::RUNNING {
            invoke(level, frame);
        }
    }
}

/// Finds what the outgoing ray hits, and runs its any-hit program.
pub unsafe extern "C" fn traverse(level: *mut Level, frame: *mut u8) {
    // SAFETY: see the module. A worker has one level more than its deepest program uses, and the launch
    // outlives its threads.
    unsafe {
        let (launch, next) = (&*((*level).launch as *const Launch), level.add(1));
        (*next).outcome = Outcome::Miss;
        if (*level).traces_left == 0 {
            return (*level).stop = Stop::TOO_DEEP;
        } else if (*next).handle == 0 {
            return;
        }
        let Some((_, scene)) = launch.scenes.iter().find(|(handle, _)| *handle == (*next).handle) else {
            return (*level).stop = Stop::BAD_HANDLE;
        };
        let flags = (*next).flags;
        let first_will_do = flags & TERMINATE_ON_FIRST_HIT != 0;
        let is_plain = flags & !(DISABLE_ANYHIT | TERMINATE_ON_FIRST_HIT | DISABLE_CLOSESTHIT) == 0;
        let is_hit = if is_plain && (scene.is_opaque() || flags & DISABLE_ANYHIT != 0) {
            scene.intersect(&mut (*next).ray, &mut (*next).hit, first_will_do, None)
        } else {
            // The any-hit program sees each candidate in the level, so the search needs a place of its own.
            let Level { mut ray, mut hit, .. } = *next;
            let is_hit = scene.intersect(
                &mut ray,
                &mut hit,
                first_will_do,
                Some(&mut |candidate| judge(level, frame, candidate)),
            );
            ((*next).ray, (*next).hit) = (ray, hit);
            is_hit
        };
        if is_hit {
            (*next).outcome = Outcome::Hit;
        }
    }
}

unsafe fn judge(level: *mut Level, frame: *mut u8, candidate: Candidate) -> Verdict {
    // SAFETY: as in `traverse`.
    unsafe {
        let (launch, next) = (&*((*level).launch as *const Launch), level.add(1));
        let flags = (*next).flags;
        let is_opaque = flags & DISABLE_ANYHIT != 0 || (candidate.is_opaque && flags & ENFORCE_ANYHIT == 0);
        let by_face = if candidate.hit.kind == Hit::BACK_FACE { CULL_BACK_FACING } else { CULL_FRONT_FACING };
        if flags & (by_face | if is_opaque { CULL_DISABLED_ANYHIT } else { CULL_ENFORCED_ANYHIT }) != 0 {
            return Verdict::Ignore;
        }
        let any_hit = launch.code.hit_groups.get((*next).hit_group as usize).and_then(|group| group.any_hit);
        let Some(program) = any_hit.filter(|_| !is_opaque) else { return Verdict::Accept };
        ((*next).ray.t_max, (*next).hit) = (candidate.t, candidate.hit);
        match run(program, next, frame) {
            Stop::IGNORE => Verdict::Ignore,
            Stop::TERMINATE => Verdict::Terminate,
            stop if stop.is_fatal() => {
                (*level).stop = stop;
                Verdict::Terminate
            }
            _ => Verdict::Accept,
        }
    }
}

/// Runs the closest-hit or miss program of the outgoing hit object, and so uses it up.
pub unsafe extern "C" fn invoke(level: *mut Level, frame: *mut u8) {
    // SAFETY: as in `traverse`.
    unsafe {
        let (code, next) = ((*((*level).launch as *const Launch)).code, level.add(1));
        let program = match std::mem::take(&mut (*next).outcome) {
            Outcome::Hit if (*next).flags & DISABLE_CLOSESTHIT == 0 => {
                code.hit_groups.get((*next).hit_group as usize).map(|group| group.closest_hit)
            }
            Outcome::Miss if !code.miss.is_empty() => {
                code.miss.get((*next).miss_index as usize).copied().map(Some)
            }
            _ => Some(None),
        };
        let stop = match program {
            Some(Some(program)) => run(program, next, frame),
            Some(None) => return,
            None => Stop::BAD_PROGRAM,
        };
        if stop.is_fatal() {
            (*level).stop = stop;
        }
    }
}

/// The arguments are already in the frame. `if_bad` names the call, should the pointer be no function.
pub unsafe extern "C" fn call_pointer(level: *mut Level, pointer: usize, frame: *mut u8, if_bad: Stop) {
    // SAFETY: as in `traverse`.
    unsafe {
        let functions = &(*((*level).launch as *const Launch)).code.functions;
        let offset = pointer.wrapping_sub(functions.as_ptr() as usize);
        let function =
            functions.get(offset / size_of::<Entry>()).filter(|_| offset.is_multiple_of(size_of::<Entry>()));
        (*level).pointer_calls += 1;
        (*level).stop = match function {
            None => if_bad,
            Some(_) if (*level).pointer_calls > MAX_POINTER_CALLS => Stop::STACK_FULL,
            Some(&function) => run(function, level, frame),
        };
        (*level).pointer_calls -= 1;
    }
}
