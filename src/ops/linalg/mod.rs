//! Products of vectors, matrices and tensors.

mod matmul;
mod product;

rows_of!(matmul, product);
