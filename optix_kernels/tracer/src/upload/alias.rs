//! Alias tables, which choose among weighted entries in constant time (Vose, 1991).

use super::layout::Alias;

/// Weights that can be sampled: one that is negative or not finite counts as zero.
pub struct Distribution {
    /// They sum to 1, or are all 0.
    pub probabilities: Vec<f64>,
}

impl Distribution {
    pub fn new(weights: impl IntoIterator<Item = f64>) -> Self {
        let repaired = |weight: f64| if weight.is_finite() { weight.max(0.0) } else { 0.0 };
        let mut probabilities: Vec<f64> = weights.into_iter().map(repaired).collect();
        let total = probabilities.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        probabilities.iter_mut().for_each(|weight| *weight /= total);
        Self { probabilities }
    }

    pub fn is_empty(&self) -> bool {
        self.probabilities.iter().all(|&probability| probability == 0.0)
    }

    pub fn table(&self) -> Vec<Alias> {
        let count = self.probabilities.len();
        let mut loads: Vec<f64> =
            self.probabilities.iter().map(|probability| probability * count as f64).collect();
        let (mut light, mut heavy): (Vec<usize>, Vec<usize>) =
            (0..count).partition(|&index| loads[index] < 1.0);
        let mut table = vec![Alias { keep: 1.0, other: 0 }; count];
        while let (Some(entry), Some(&donor)) = (light.pop(), heavy.last()) {
            table[entry] = Alias { keep: loads[entry] as f32, other: donor as u32 };
            loads[donor] -= 1.0 - loads[entry];
            if loads[donor] < 1.0 {
                light.extend(heavy.pop());
            }
        }
        table
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_chooses_each_entry_in_proportion_and_never_a_bad_one() {
        let table = Distribution::new([1.0, f64::NAN, 5.0, 0.0, -3.0, 2.0, f64::INFINITY]).table();
        let mut chances = [0.0; 7];
        for (index, entry) in table.iter().enumerate() {
            chances[index] += entry.keep / 7.0;
            chances[entry.other as usize] += (1.0 - entry.keep) / 7.0;
        }
        for (chance, weight) in chances.into_iter().zip([1.0, 0.0, 5.0, 0.0, 0.0, 2.0, 0.0]) {
            assert!((chance - weight / 8.0).abs() <= 1e-6 * weight, "{chances:?}");
        }
    }
}
