//! Each kernel against a naive reference, at awkward sizes and strides, on every instruction set that is here.

mod pointwise;
mod products;
mod support;
