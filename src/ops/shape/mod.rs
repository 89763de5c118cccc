//! Ops that arrange elements in new memory.

mod join;
mod matrix;
mod pad;
mod rearrange;
mod repeat;

rows_of!(join, matrix, pad, rearrange, repeat);
