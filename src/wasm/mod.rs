//! The JavaScript boundary: what `pkg/src` calls. It exists only in the npm package's own build.
//!
//! Ops go through [`call`], with their arguments in a scratch area. The rest are ordinary wasm-bindgen exports, whose
//! arguments TypeScript has checked.

mod autograd;
mod call;
mod callback;
mod decode;
#[cfg(feature = "__describe")]
#[expect(unsafe_code, reason = "exports a function by its plain name")]
mod describe;
mod device;
mod dtypes;
mod elements;
mod entries;
mod error;
mod export;
mod files;
mod memory;
mod modes;
mod optim;
mod profiler;
mod quantization;
mod random;
mod slots;
mod tensor;
mod threads;
mod tree;
mod waiting;
