//! PyTorch's way of computing, on SIMD CPU kernels and on the GPU, natively and as wasm.
//!
//! This fits a line:
//!
//! ```
//! use cresset::{Tensor, nn::{Forward, Linear, Module}, optim::{Optimizer, Sgd, SgdOptions}};
//!
//! let x = Tensor::from_slice(&[-1f32, 0.0, 1.0], [3, 1])?;
//! let y = x.mul(3)?.add(2)?;
//! let model = Linear::new(1, 1)?;
//! let mut optimizer = Sgd::new(model.parameters(), SgdOptions::new().lr(0.3))?;
//! for _ in 0..50 {
//!     optimizer.zero_grad();
//!     model.forward(&x)?.mse_loss(&y)?.backward()?;
//!     optimizer.step()?;
//! }
//! assert!((model.weight.item_blocking::<f32>()? - 3.0).abs() < 1e-3);
//! # Ok::<(), cresset::Error>(())
//! ```
//!
//! # Ops
//!
//! Each op is a function of [`Tensor`] with PyTorch's name. Required arguments are positional, and the others go to its
//! `…_with` twin, in a builder from [`options`]. A name that ends in `_` works in place, and the write shows through
//! every view. Bad input is an [`Error`], never a panic.
//!
//! ```
//! use cresset::{ErrorKind, Tensor, options::Conv2dOptions};
//!
//! let (images, filters) = (Tensor::randn([1, 3, 8, 8])?, Tensor::randn([4, 3, 3, 3])?);
//! let features = images.conv2d_with(&filters, Conv2dOptions::new().padding(1))?;
//! assert_eq!(features.get((0, .., 2..4))?.relu_()?.shape(), [4, 2, 8]);
//! assert_eq!(images.matmul(&filters).unwrap_err().kind(), ErrorKind::Shape);
//! # Ok::<(), cresset::Error>(())
//! ```
//!
//! # Gradients
//!
//! [`Tensor::backward`] adds to the leaves' [`Tensor::grad`], and [`no_grad`] records nothing.
//! [`autograd`] has the rest.
//!
//! ```
//! use cresset::{Tensor, no_grad};
//!
//! let x = Tensor::from_slice(&[1f32, 2.0], [2])?.requires_grad_(true)?;
//! x.square()?.sum()?.backward()?;
//! let gradient = x.grad().expect("x took part");
//! no_grad(|| x.sub_(&gradient))?;
//! assert_eq!(x.to_vec_blocking::<f32>()?, [-1.0, -2.0]);
//! # Ok::<(), cresset::Error>(())
//! ```
//!
//! # Devices
//!
//! A tensor is on the CPU until [`Tensor::to`] moves it. Ops on the GPU return at once, and only reads wait:
//! [`Tensor::item`], [`Tensor::to_vec`] and [`Tensor::cpu`] are futures, which natively have `…_blocking` twins.
//! The default feature `gpu` brings that device, and wgpu with it.
//!
//! ```
//! use cresset::{Device, Tensor};
//!
//! # #[cfg(feature = "gpu")] {
//! let device = if cresset::gpu::is_available() { Device::Gpu } else { Device::Cpu };
//! let total = Tensor::ones([64, 64])?.to(device)?.sum()?;
//! assert_eq!(total.item_blocking::<f32>()?, 4096.0);
//! # }
//! # Ok::<(), cresset::Error>(())
//! ```

#![warn(missing_docs, clippy::undocumented_unsafe_blocks)]
#![deny(unsafe_code)]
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
pub mod profiler;
pub mod quantization;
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
#[doc = include_str!("../docs/export.md")]
#[doc = include_str!("../docs/files.md")]
#[doc = include_str!("../docs/profiler.md")]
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
