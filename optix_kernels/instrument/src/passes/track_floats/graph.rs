//! Reachability between registers.

use hotpixel_ptx::RegId;

#[derive(Default)]
pub struct Edges(Vec<(RegId, RegId)>);

impl Edges {
    pub fn add(&mut self, from: RegId, to: RegId) {
        self.0.push((from, to));
    }

    pub fn reversed(&self) -> Self {
        Self(self.0.iter().map(|&(from, to)| (to, from)).collect())
    }

    /// Gives each register with no value that of one with an edge to it, until none is left.
    pub fn spread<T: Copy + Default + PartialEq>(&mut self, values: &mut [T]) {
        self.0.sort_unstable();
        let mut pending: Vec<usize> =
            (0..values.len()).filter(|&index| values[index] != T::default()).collect();
        while let Some(from) = pending.pop() {
            let first = self.0.partition_point(|edge| edge.0.index() < from);
            for (_, to) in self.0[first..].iter().take_while(|edge| edge.0.index() == from) {
                if values[to.index()] == T::default() {
                    values[to.index()] = values[from];
                    pending.push(to.index());
                }
            }
        }
    }
}
