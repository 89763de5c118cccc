//! PyTorch's way of computing, on SIMD CPU kernels and on the GPU, natively and as wasm.

#![warn(missing_docs)]
#![cfg_attr(target_family = "wasm", allow(clippy::arc_with_non_send_sync, reason = "GPU handles stay on one thread"))]

#[macro_use]
mod error;
#[macro_use]
mod cpu;
#[macro_use]
mod kernel;
#[macro_use]
mod table;
#[macro_use]
mod dispatch;

#[macro_use]
pub mod optim;

pub mod amp;
pub mod autograd;
pub mod data;
pub mod export;
#[cfg(all(test, not(target_family = "wasm")))]
mod fixtures;
#[cfg(feature = "gpu")]
pub mod gpu;
pub mod io;
mod mode;
pub mod nn;
mod ops;
mod print;
mod sync;
mod tensor;
#[cfg(all(target_family = "wasm", feature = "__js"))]
mod wasm;

pub use cpu::{num_threads, set_num_threads};
pub use error::{Error, ErrorKind, Result};
pub use half::{bf16, f16};
pub use mode::{ModeGuard, autocast, enable_grad, inference_mode, is_grad_enabled, no_grad};
pub use tensor::{DType, Device, Dims, Element, Generator, Index, MemoryStats, Read, Scalar, Tensor, manual_seed};

/// The Rust in the manual runs as tests.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/rust.md")]
struct Manual;

/// The optional arguments of ops, and the choices that some of them offer.
pub mod options {
    pub use crate::ops::*;
}

/// The types that stand in ops' signatures for what an argument may be. See [`IntoArg`](args::IntoArg).
pub mod args {
    pub use crate::table::{DimPairs, Flag, Floats, Indices, IntoArg, Ints, Operand, Sizes, Tensors};
}
