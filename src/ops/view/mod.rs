//! Ops that give another window on the same memory.

mod rank;
mod reorder;
mod reshape;
mod slice;
mod split;
mod strided;

rows_of!(rank, reorder, reshape, slice, split, strided);
