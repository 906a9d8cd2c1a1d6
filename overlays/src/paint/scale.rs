//! Where a value falls between the ends of a legend.

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Scale {
    /// The default: an object that fails at every sample outshines the pixels that only bounce off it.
    #[default]
    Linear,
    Log,
}

/// How many levels a plane of amounts has, beside level 0.
pub(super) const LEVELS: u16 = 4095;

/// The values at the two ends of a legend. Those beyond it take the colour of its end.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Range {
    pub low: f64,
    pub high: f64,
    pub is_whole: bool,
}

impl Range {
    /// The distance from `low` at which the log scale turns from linear to logarithmic. With it the scale
    /// is a true logarithm for positive values, and still defined for zero and below.
    fn knee(self) -> f64 {
        match self.low {
            low if low > 0.0 => low.max(self.high * 1e-9),
            _ if self.is_whole => 1.0,
            _ => (self.high - self.low) * 1e-3,
        }
    }

    /// From 0 to 1. The only value of a range is at its top.
    pub fn position(self, value: f64, scale: Scale) -> f64 {
        let span = self.high - self.low;
        let offset = (value - self.low).clamp(0.0, span);
        match scale {
            _ if span == 0.0 => 1.0,
            Scale::Linear => offset / span,
            Scale::Log => (offset / self.knee()).ln_1p() / (span / self.knee()).ln_1p(),
        }
    }

    pub fn value_at(self, position: f64, scale: Scale) -> f64 {
        let span = self.high - self.low;
        match scale {
            _ if span == 0.0 => self.low,
            Scale::Linear => self.low + position * span,
            Scale::Log => self.low + (position * (span / self.knee()).ln_1p()).exp_m1() * self.knee(),
        }
    }

    /// Levels are spaced on the log scale, which leaves both scales finer than 8-bit colour.
    pub fn level(self, value: f64) -> u16 {
        1 + (self.position(value, Scale::Log) * f64::from(LEVELS - 1)).round() as u16
    }

    pub fn position_of_level(self, level: u16, scale: Scale) -> f64 {
        let value = self.value_at(f64::from(level - 1) / f64::from(LEVELS - 1), Scale::Log);
        self.position(value, scale)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_log_scale_puts_the_geometric_mean_in_the_middle() {
        let range = Range { low: 1.0, high: 100.0, is_whole: true };
        assert!((range.position(10.0, Scale::Log) - 0.5).abs() < 1e-9);
        assert!((range.value_at(0.5, Scale::Linear) - 50.5).abs() < 1e-9);
    }

    #[test]
    fn levels_lose_less_than_a_step_of_colour_on_either_scale() {
        for (low, high) in [(1.0, 64.0), (1.0, 4e6), (-3.0, 5.0), (0.0, 1e-20), (7.0, 7.0)] {
            let range = Range { low, high, is_whole: false };
            for scale in [Scale::Linear, Scale::Log] {
                for step in 0..=100 {
                    let value = range.value_at(f64::from(step) / 100.0, scale);
                    let shown = range.position_of_level(range.level(value), scale);
                    assert!((shown - range.position(value, scale)).abs() < 1.0 / 255.0, "{range:?} {value}");
                }
            }
        }
    }
}
