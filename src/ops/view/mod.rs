//! Ops that give another window on the same memory.

mod reorder;
mod reshape;
mod slice;
mod split;
mod strided;

rows_of!(reorder, reshape, slice, split, strided);
