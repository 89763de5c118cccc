//! Products of vectors, matrices and tensors.

mod einsum;
mod matmul;
mod product;
mod tensor_products;

rows_of!(einsum, matmul, product, tensor_products);
