//! What a tensor is made of: a dtype, a layout and a storage.

mod device;
mod dims;
mod dtype;
mod layout;
mod scalar;
mod window;

pub use device::{Device, MemoryStats};
pub use dims::Dims;
pub use dtype::DType;
pub(crate) use layout::Layout;
pub use scalar::Scalar;
pub(crate) use window::{Buffer, Storage, Window};
