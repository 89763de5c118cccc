//! Optimisers, learning-rate schedules and gradient clipping, as in `torch.optim`.
//!
//! ```
//! use cresset::{Tensor, optim::{Optimizer, Sgd, SgdOptions}};
//!
//! let weight = Tensor::ones([2])?.requires_grad_(true)?;
//! let mut optimizer = Sgd::new([weight.clone()], SgdOptions::new().lr(0.25))?;
//! optimizer.zero_grad();
//! weight.mul(&weight)?.sum()?.backward()?;
//! optimizer.step()?;
//! assert_eq!(weight.to_vec_blocking::<f32>()?, [0.5, 0.5]);
//! # Ok::<(), cresset::Error>(())
//! ```

#[macro_use]
pub(crate) mod settings;
mod algorithms;
pub(crate) mod clip;
pub mod lr_scheduler;
mod optimizer;
pub(crate) mod rules;
pub(crate) mod state;
#[cfg(all(test, not(target_family = "wasm")))]
mod tests;
pub(crate) mod update;

pub use algorithms::{Adagrad, Adam, AdamW, RmsProp, Sgd};
pub use clip::{ClipGradNormOptions, clip_grad_norm_, clip_grad_norm__with, clip_grad_value_};
pub use optimizer::{Optimizer, ParamGroup};
pub use rules::{AdagradOptions, AdamOptions, AdamWOptions, RmsPropOptions, SgdOptions};
