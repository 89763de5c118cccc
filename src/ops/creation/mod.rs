//! Ops that make a tensor from nothing but a shape and a rule.

mod filled;
mod range;

rows_of!(filled, range);
