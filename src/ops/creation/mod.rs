//! Ops that make a tensor from nothing but a shape and a rule.

mod filled;
mod range;
mod special;

rows_of!(filled, range, special);
