//! The optimisers' own types, which differ only in their rule and options.

use super::{
    optimizer::{Engine, Optimizer, Sealed},
    rules::{self, AdagradOptions, AdamOptions, AdamWOptions, RmsPropOptions, SgdOptions},
};
use crate::{Result, Tensor};

macro_rules! optimizers {
    ($($(#[$doc:meta])+ $name:ident($options:ident) = $algorithm:ident;)+) => {$(
        $(#[$doc])+
        pub struct $name(Engine);

        impl $name {
            /// An optimiser of `params`, which must be leaves.
            pub fn new(params: impl IntoIterator<Item = Tensor>, options: $options) -> Result<Self> {
                Engine::new(&rules::$algorithm, params.into_iter().collect(), options.0).map(Self)
            }

            /// Adds more parameters. What `options` leaves unset is as it was given to [`Self::new`].
            pub fn add_param_group(
                &mut self,
                params: impl IntoIterator<Item = Tensor>,
                options: $options,
            ) -> Result<()> {
                self.0.add_group(params.into_iter().collect(), options.0)
            }
        }

        impl Optimizer for $name {}

        impl Sealed for $name {
            fn engine(&self) -> &Engine {
                &self.0
            }

            fn engine_mut(&mut self) -> &mut Engine {
                &mut self.0
            }
        }
    )+};
}

optimizers! {
    /// Stochastic gradient descent, optionally with momentum.
    Sgd(SgdOptions) = SGD;
    /// Adam: steps along the average gradient, scaled by the root of its average square.
    Adam(AdamOptions) = ADAM;
    /// [`Adam`] with weight decay that shrinks the parameters directly.
    AdamW(AdamWOptions) = ADAM_W;
    /// RMSprop: steps along the gradient, scaled by the root of its average square.
    RmsProp(RmsPropOptions) = RMS_PROP;
    /// Adagrad: steps along the gradient, scaled by the root of the sum of its squares so far.
    Adagrad(AdagradOptions) = ADAGRAD;
}
