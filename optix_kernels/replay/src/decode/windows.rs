//! Which steps of a long trace are kept: its start, and above all what led up to each fault.

use std::ops::Range;

pub const MAX_STEPS: u32 = 20_000;
const OPENING_STEPS: u32 = MAX_STEPS / 10;

/// Ranges of step numbers, in order and apart.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Windows(Vec<Range<u32>>);

impl Windows {
    pub fn around(faults: &[u32]) -> Self {
        let mut faults = faults.to_vec();
        faults.sort_unstable();
        let share = (MAX_STEPS - OPENING_STEPS) / faults.len().max(1) as u32;
        let mut opening = 0..OPENING_STEPS;
        if faults.last().is_none_or(|&last| last < MAX_STEPS) {
            opening.end = MAX_STEPS;
            faults.clear();
        }
        let mut ranges = vec![opening];
        for fault in faults {
            let end = fault.saturating_add(1 + share / 10);
            match ranges.last_mut() {
                Some(last) if end.saturating_sub(share) <= last.end => last.end = last.end.max(end),
                _ => ranges.push(end - share..end),
            }
        }
        Self(ranges)
    }

    /// A step's place among those kept.
    pub fn index_of(&self, step: u32) -> Option<u32> {
        let window = self.0.iter().position(|range| range.contains(&step))?;
        let before: usize = self.0[..window].iter().map(Range::len).sum();
        Some(before as u32 + step - self.0[window].start)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_late_fault_keeps_the_start_and_what_led_up_to_it() {
        let windows = Windows::around(&[1_000_000]);
        assert_eq!(windows.0, [0..2_000, 983_801..1_001_801]);
        assert_eq!([5, 2_000, 983_801].map(|step| windows.index_of(step)), [Some(5), None, Some(2_000)]);
    }

    #[test]
    fn early_faults_need_no_second_window() {
        assert_eq!(Windows::around(&[19_999, 3]), Windows::around(&[]));
    }
}
