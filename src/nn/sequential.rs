//! Modules in a row.

use super::{Forward, Members, Module};
use crate::{Result, Tensor, sync::Shareable};

/// Modules and functions that run one after another. Their keys in the state dict are their positions, as in PyTorch.
///
/// ```
/// use cresset::{Tensor, nn::{Linear, Module, Sequential}};
///
/// let model = Sequential::new().then(Linear::new(4, 8)?).then_fn(Tensor::relu).then(Linear::new(8, 2)?);
/// assert!(model.state_dict()?.keys().eq(["0.weight", "0.bias", "2.weight", "2.bias"]));
/// # Ok::<(), cresset::Error>(())
/// ```
#[derive(Default)]
#[must_use]
pub struct Sequential(Vec<Box<dyn Step>>);

trait Step: Forward + Shareable {}
impl<M: Forward + Shareable> Step for M {}

impl Sequential {
    /// One with no steps, which gives its input back.
    pub fn new() -> Self {
        Self::default()
    }

    /// Appends a module.
    pub fn then(mut self, module: impl Forward + Shareable + 'static) -> Self {
        self.0.push(Box::new(module));
        self
    }

    /// Appends a function, in the place of a module without state.
    pub fn then_fn(self, function: impl Fn(&Tensor) -> Result<Tensor> + Shareable + 'static) -> Self {
        self.then(Stateless(function))
    }
}

impl Module for Sequential {
    fn members(&self, members: &mut Members) {
        self.0.members(members);
    }
}

impl Forward for Sequential {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        self.0.iter().try_fold(input.clone(), |value, step| step.forward(&value))
    }
}

struct Stateless<F>(F);

impl<F> Module for Stateless<F> {
    fn members(&self, _: &mut Members) {}
}

impl<F: Fn(&Tensor) -> Result<Tensor>> Forward for Stateless<F> {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        self.0(input)
    }
}
