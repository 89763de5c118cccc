//! The kernels against naive references, at awkward sizes and strides, on every instruction set that is here.
//!
//! Attention is not among them: `tests/fixtures` holds it to PyTorch's answers.

mod degenerate;
mod folds;
mod indexing;
mod math;
mod pointwise;
mod products;
mod random;
mod support;
mod threads;
