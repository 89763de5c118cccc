//! Ops that compute each element of the result from the same element of their operands.

mod arithmetic;
mod operators;

rows_of!(arithmetic);
