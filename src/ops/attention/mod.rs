//! Ops in which each query takes a weighted mean of values.

mod dot_product;
mod fused;
mod multi_head;

rows_of!(dot_product, fused, multi_head);
