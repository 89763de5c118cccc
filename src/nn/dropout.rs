//! Dropout, whose only state is the training flag.

use super::{Forward, Training};
use crate::{Result, Tensor, options::DropoutOptions};

/// In training, zeroes each element with a probability, and scales the others to keep the mean.
#[derive(Debug)]
pub struct Dropout {
    p: f64,
    training: Training,
}

crate::module!(Dropout { training });

impl Dropout {
    /// Drops with probability `p`.
    pub fn new(p: f64) -> Result<Self> {
        ensure!((0.0..=1.0).contains(&p), Value, "Dropout: the probability must be from 0 to 1, not {p}");
        Ok(Self { p, training: Training::default() })
    }

    /// The probability that is in force: 0 in evaluation.
    pub(super) fn probability(&self) -> f64 {
        if self.training.is_on() { self.p } else { 0.0 }
    }
}

impl Forward for Dropout {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        input.dropout_with(DropoutOptions::new().p(self.probability()))
    }
}
