//! Ops that arrange elements in new memory.

mod grid;
mod join;
mod matrix;
mod pad;
mod rearrange;
mod repeat;

rows_of!(grid, join, matrix, pad, rearrange, repeat);
