//! Products of vectors, matrices and tensors.

mod einsum;
mod matmul;
mod product;
pub(crate) mod quantized;
mod tensor_products;

rows_of!(einsum, matmul, product, quantized, tensor_products);
