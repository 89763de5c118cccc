//! Ops that bring groups of elements to a mean of 0 and a variance of 1.

mod channel;
mod layer;
mod standardize;

rows_of!(channel, layer, standardize);
