//! The losses of `nn.functional`.

mod classes;
mod likelihood;
mod margin;
mod reduction;
mod regression;

pub use reduction::Reduction;

rows_of!(classes, likelihood, margin, regression);
