//! Ops that pick or write elements by position.

mod combine;
mod embedding;
mod gather;
mod mask;
mod positions;
mod replace;
mod selection;
mod slices;
mod subscript;

pub(super) use positions::{counting, spliced, take_slices};
pub(super) use subscript::put_at;

rows_of!(combine, embedding, gather, mask, replace, slices, subscript);
