//! Modules that hold state, as in `torch.nn`. Those without any are methods of [`Tensor`](crate::Tensor).
//!
//! ```
//! use cresset::{Result, Tensor, nn::{self, Forward, Module}};
//!
//! struct Mlp {
//!     hidden: nn::Linear,
//!     head: nn::Linear,
//! }
//! cresset::module!(Mlp { hidden, head });
//!
//! impl Forward for Mlp {
//!     fn forward(&self, input: &Tensor) -> Result<Tensor> {
//!         self.head.forward(&self.hidden.forward(input)?.relu()?)
//!     }
//! }
//!
//! let model = Mlp { hidden: nn::Linear::new(4, 8)?, head: nn::Linear::new(8, 2)? };
//! assert_eq!(model.forward(&Tensor::randn([5, 4])?)?.shape(), [5, 2]);
//! assert!(model.state_dict()?.keys().eq(["hidden.weight", "hidden.bias", "head.weight", "head.bias"]));
//! # Ok::<(), cresset::Error>(())
//! ```

#[macro_use]
mod builder;

mod attention;
mod channel_norm;
mod convolution;
mod dropout;
mod embedding;
pub mod init;
mod layer_norm;
mod linear;
mod member;
mod module;
mod prelu;
mod recurrent;
mod sequential;
mod transformer;

pub use attention::*;
pub use channel_norm::*;
pub use convolution::*;
pub use dropout::Dropout;
pub use embedding::*;
pub use layer_norm::*;
pub use linear::*;
pub use member::{Buffer, Members, Parameter, Training};
pub(crate) use member::{Member, Role, Uses};
pub use module::{Forward, IncompatibleKeys, Module};
pub use prelu::PRelu;
pub use recurrent::*;
pub use sequential::Sequential;
pub use transformer::*;
