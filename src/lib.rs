//! PyTorch's way of computing, on SIMD CPU kernels and on the GPU, natively and as wasm.

#![allow(dead_code, unused_macros)]

#[macro_use]
mod error;
#[macro_use]
mod cpu;
#[macro_use]
mod kernel;
#[cfg(feature = "gpu")]
pub mod gpu;
mod sync;
mod tensor;

pub use cpu::{num_threads, set_num_threads};
pub use error::{Error, ErrorKind, Result};
pub use tensor::{DType, Device, Dims, MemoryStats, Scalar};
