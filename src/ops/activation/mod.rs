//! The activation functions of `nn.functional`.

mod piecewise;
mod smooth;

rows_of!(piecewise, smooth);
