//! Automatic differentiation, as in `torch.autograd`.
//!
//! ```
//! use cresset::{Tensor, autograd};
//!
//! let x = Tensor::from_slice(&[1.0f32, 2.0], [2])?.requires_grad_(true)?;
//! let y = (&x * &x)?.sum()?;
//! let gradients = autograd::grad(&[&y], &[&x])?;
//! assert_eq!(gradients[0].to_vec_blocking::<f32>()?, [2.0, 4.0]);
//! # Ok::<(), cresset::Error>(())
//! ```

mod backward;
mod checkpoint;
mod derivative;
mod dot;
mod engine;
mod function;
mod gradcheck;
mod graph;
mod history;
mod hooks;
mod recall;
mod saved;
mod view;

pub use backward::{BackwardOptions, backward, detect_anomaly, grad, grad_with};
pub use checkpoint::checkpoint;
pub(crate) use derivative::{Derivative, Gradient, PendingNode};
pub use function::{BackwardContext, ForwardContext, Function};
pub use gradcheck::{GradcheckOptions, gradcheck, gradcheck_with};
pub(crate) use graph::Edge;
pub use graph::GradFn;
pub(crate) use history::History;
pub use hooks::HookHandle;
pub(crate) use recall::{IntoGradients, Load, Memo, Recall};
pub(crate) use saved::Meta;
pub(crate) use view::{ViewOrigin, as_strided_backward};
