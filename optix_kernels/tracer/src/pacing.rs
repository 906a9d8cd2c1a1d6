//! Cuts a frame into launches short enough to pause, cancel and show.
//!
//! A pass adds some samples to every pixel: in one launch where the device is fast, and in bands of rows where it
//! is slow. Each pixel gets its samples in order either way, so the picture does not depend on timing.

use std::ops::Range;
use std::time::Duration;

/// How much larger than the last a launch may be, in case the last one saw only sky.
const MAX_GROWTH: f64 = 8.0;
/// A pixel's samples share nodes, vertices and texels in the cache, so passes grow to 1, 7 and then this many.
const PASS_SAMPLES: u32 = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    /// Launches are short enough for a window to follow the camera.
    Interactive,
    /// They are longer, since much of a GPU is idle while a launch ends.
    Unattended,
}

impl Pace {
    fn launch_seconds(self) -> f64 {
        match self {
            Self::Interactive => 0.05,
            Self::Unattended => 0.25,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Batch {
    /// Counted from the top of the region.
    pub rows: Range<u32>,
    pub samples: Range<u32>,
}

#[derive(Debug, Clone, Copy)]
pub struct Pacer {
    /// Every pixel has this many samples.
    pub samples: u32,
    /// The rows that the current pass has done, and the samples that they have.
    rows_ahead: u32,
    samples_ahead: u32,
    /// The size of the next launch, in paths.
    budget: f64,
}

impl Pacer {
    pub fn new(first_launch_paths: u32) -> Self {
        Self { samples: 0, rows_ahead: 0, samples_ahead: 0, budget: first_launch_paths.into() }
    }

    /// Starts again from no samples, at the speed learnt so far.
    pub fn restart(&mut self) {
        (self.samples, self.rows_ahead) = (0, 0);
    }

    pub fn is_between_passes(&self) -> bool {
        self.rows_ahead == 0
    }

    pub fn samples_of_row(&self, row: u32) -> u32 {
        if row < self.rows_ahead { self.samples_ahead } else { self.samples }
    }

    /// The next launch towards `total` samples, which must be more than there are.
    pub fn next(&self, [width, height]: [u32; 2], total: u32) -> Batch {
        let row_samples = (self.budget / f64::from(width)) as u32;
        let count = if self.is_between_passes() {
            let wanted = self.samples.saturating_mul(7).min(PASS_SAMPLES).min(row_samples);
            wanted.max(row_samples / height).clamp(1, total - self.samples)
        } else {
            self.samples_ahead - self.samples
        };
        Batch {
            rows: self.rows_ahead..self.rows_ahead.saturating_add((row_samples / count).max(1)).min(height),
            samples: self.samples..self.samples + count,
        }
    }

    pub fn finish(&mut self, batch: &Batch, [width, height]: [u32; 2], took: Duration, pace: Pace) {
        let paths = f64::from(width) * batch.rows.len() as f64 * batch.samples.len() as f64;
        self.budget =
            (paths * pace.launch_seconds() / took.as_secs_f64()).min(self.budget.max(paths * MAX_GROWTH));
        (self.rows_ahead, self.samples_ahead) = (batch.rows.end % height, batch.samples.end);
        if self.is_between_passes() {
            self.samples = self.samples_ahead;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_gets_every_sample_once_and_in_order_at_any_speed() {
        for seconds_per_path in [1e-9, 1e-6, 1e-4, 1.0] {
            let (size, total) = ([40, 30], 100);
            let mut pacer = Pacer::new(100);
            let mut samples_of_row = [0; 30];
            while pacer.samples < total {
                let batch = pacer.next(size, total);
                for row in batch.rows.clone() {
                    assert_eq!(samples_of_row[row as usize], batch.samples.start);
                    samples_of_row[row as usize] = batch.samples.end;
                }
                let seconds = seconds_per_path * (40 * batch.rows.len() * batch.samples.len()) as f64;
                assert!(seconds <= 1.01 * Pace::Interactive.launch_seconds() || batch.rows.len() <= 2);
                pacer.finish(&batch, size, Duration::from_secs_f64(seconds), Pace::Interactive);
            }
            assert_eq!(samples_of_row, [total; 30]);
        }
    }
}
