//! What a tensor is made of: a dtype, a layout and a storage.

mod device;
mod dims;
mod dtype;
mod generator;
mod handle;
mod host;
mod index;
mod layout;
mod promotion;
#[cfg(all(target_family = "wasm", feature = "__js"))]
pub(crate) mod replay;
pub(crate) mod room;
mod scalar;
mod window;

pub use device::{Device, MemoryStats};
pub use dims::Dims;
pub(crate) use dims::{to_shape, to_size, wrap_dim, wrap_dims};
pub use dtype::DType;
pub use generator::{Generator, manual_seed};
pub use handle::Tensor;
pub(crate) use handle::WeakTensor;
pub use host::{Element, Read};
pub use index::Index;
pub(crate) use layout::Layout;
pub(crate) use promotion::Promotion;
pub(crate) use scalar::Integer;
pub use scalar::Scalar;
pub(crate) use window::{Buffer, Storage, Window};
