//! Ops in which each query takes a weighted mean of values.

mod dot_product;
mod multi_head;

rows_of!(dot_product, multi_head);
