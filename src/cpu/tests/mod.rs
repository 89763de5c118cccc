//! Each kernel against a naive reference, at awkward sizes and strides, on every instruction set that is here.

mod degenerate;
mod folds;
mod indexing;
mod math;
mod pointwise;
mod products;
mod random;
mod support;
mod threads;
