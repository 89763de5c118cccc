//! Reads checkpoints and arrays as people save them, and writes safetensors. `docs/files.md` has the details.
//!
//! ```
//! use cresset::{Tensor, io::{self, Data}};
//!
//! let checkpoint = Data::from_iter([("epoch", Data::from(3)), ("weight", Tensor::ones([2, 2])?.into())]);
//! let loaded = io::from_bytes(&io::to_bytes_blocking(&checkpoint)?)?;
//! assert_eq!(loaded.get("epoch")?.as_int()?, 3);
//! assert_eq!(loaded.get("weight")?.as_tensor()?.shape(), [2, 2]);
//! # Ok::<(), cresset::Error>(())
//! ```

pub(crate) mod archive;
mod checksum;
mod data;
pub(crate) mod elements;
#[cfg(not(target_family = "wasm"))]
#[allow(unsafe_code)]
pub(crate) mod file;
pub(crate) mod format;
pub(crate) mod json;
mod npy;
pub(crate) mod pickle;
pub(crate) mod safetensors;
#[cfg_attr(all(target_family = "wasm", not(feature = "__js")), expect(dead_code, reason = "shards need a path"))]
pub(crate) mod shards;
pub(crate) mod source;
mod structure;
pub(crate) mod torch;

pub use data::{Data, Dict};
#[cfg(not(target_family = "wasm"))]
pub use file::{load, load_with, save};

use self::{format::Contents, source::Source};
use crate::{Device, Error, Read, Result};

/// The optional arguments of loading.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct LoadOptions {
    pub(crate) device: Device,
}

impl LoadOptions {
    /// Loads to the CPU.
    pub fn new() -> Self {
        Self::default()
    }

    /// Where the tensors go, whichever device they were saved from.
    pub fn device(self, device: Device) -> Self {
        Self { device }
    }
}

/// Reads a safetensors, `torch.save`, `.npy` or `.npz` file that is in memory. They are told apart by content.
pub fn from_bytes(bytes: &[u8]) -> Result<Data> {
    from_bytes_with(bytes, LoadOptions::new())
}

/// [`from_bytes`] with its optional arguments.
pub fn from_bytes_with(bytes: &[u8], options: LoadOptions) -> Result<Data> {
    let data = format::read(Source::new(&bytes, bytes.len() as u64), options.device).and_then(Contents::into_data);
    data.map_err(|error| error.in_file("load", "the bytes given"))
}

/// A safetensors file of `data` as it is at the call. A [`Dict`] of tensors gives a plain one; anything else also has
/// metadata from which loading rebuilds it.
pub fn to_bytes(data: &Data) -> impl Read<Vec<u8>> + use<> {
    let parts = safetensors::Parts::of(data).map(|parts| {
        let reads: Vec<_> = parts.windows.iter().map(|window| window.read(window.dtype)).collect();
        (parts.header, reads)
    });
    async move {
        let blame = |error: Error| error.in_op("save");
        let (mut bytes, reads) = parts.map_err(blame)?;
        for read in reads {
            bytes.extend(read.await.map_err(blame)?);
        }
        Ok(bytes)
    }
}

/// [`to_bytes`], waiting for the device.
#[cfg(not(target_family = "wasm"))]
pub fn to_bytes_blocking(data: &Data) -> Result<Vec<u8>> {
    pollster::block_on(to_bytes(data))
}
