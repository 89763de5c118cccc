//! Ops that pick or write elements by position.

mod embedding;
mod gather;
mod mask;
mod positions;
mod slices;
mod subscript;

pub(super) use positions::{counting, spliced, take_slices};

rows_of!(embedding, gather, mask, slices, subscript);
