//! The damping and the tolerance, and the number of rounds that they can need.

use dynpar_kernels::pagerank::Goal;

use crate::harness::{Error, Result};

/// The ranks add up to 1, so rounding them to `f32` can alone change them by about this much.
const MIN_TOLERANCE: f32 = 1e-7;

/// No run has more rounds than this.
pub(super) const MAX_ROUNDS: u32 = 10_000;

/// A damping and a tolerance that make sense.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    damping: f32,
    tolerance: f32,
}

impl Default for Settings {
    /// A damping of 0.85 and a tolerance of 1e-6.
    fn default() -> Self {
        Self { damping: 0.85, tolerance: 1e-6 }
    }
}

impl Settings {
    /// `damping` must be at least 0 and below 1, and `tolerance` finite and at least 1e-7.
    pub fn new(damping: f32, tolerance: f32) -> Result<Self> {
        let refuse = |text| Err(Error::Unsupported(text));
        if !(0.0..1.0).contains(&damping) {
            return refuse(format!(
                "the damping is {damping:?}; give one of at least 0 and below 1, such as 0.85"
            ));
        }
        if !(tolerance.is_finite() && tolerance > 0.0) {
            return refuse(format!(
                "the tolerance is {tolerance:?}; give a finite one above 0, such as 1e-6"
            ));
        }
        if tolerance < MIN_TOLERANCE {
            return refuse(format!(
                "the tolerance is {tolerance:?}, which is lost in the rounding of f32; give at least {MIN_TOLERANCE:?}"
            ));
        }
        Ok(Self { damping, tolerance })
    }

    /// The part of a rank that follows the edges. The rest goes to all.
    pub fn damping(self) -> f32 {
        self.damping
    }

    /// A run ends with the first round that changes the ranks by less than this, summed over all vertices.
    pub fn tolerance(self) -> f32 {
        self.tolerance
    }

    /// With exact sums, round k changes the ranks by at most 2·dampingᵏ. Once that is a hundredth of the tolerance,
    /// what is left is rounding, which more rounds do not cure.
    pub(super) fn goal(self) -> Goal {
        let enough = (f64::from(self.tolerance) / 200.0).ln() / f64::from(self.damping).ln();
        Goal { tolerance: self.tolerance, max_rounds: (enough as u32).saturating_add(2).min(MAX_ROUNDS) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rounds_are_bounded_at_both_ends() {
        let rounds = |damping, tolerance| Settings::new(damping, tolerance).unwrap().goal().max_rounds;
        assert_eq!(
            [rounds(0.0, 1e-6), rounds(0.85, 1e-6), rounds(0.85, 1e30), rounds(0.999_999, 1e-6)],
            [2, 119, 2, MAX_ROUNDS]
        );
    }
}
