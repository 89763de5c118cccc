//! Runs and trains models that PyTorch saved with `torch.export.save`. `docs/export.md` has the details and limits.
//!
//! ```
//! use cresset::{Tensor, export};
//!
//! let model = export::load("tests/export/samples/classifier.pt2")?.module();
//! let logits = model.call(&[Tensor::randn([5, 3, 8, 8])?.into()])?;
//! assert_eq!(logits.as_tensor()?.shape(), [5, 4]);
//! # Ok::<(), cresset::Error>(())
//! ```

// `program` reads an archive. It has `compile` turn the JSON of the `schema` into a `graph` of steps, with `scope` for
// the names of values, and `resolve` and `spelling` for those of ops. A call checks its `inputs`, and `run` then takes
// the steps. Sizes are worked out on the `host`.
mod compile;
mod graph;
mod host;
mod inputs;
mod module;
mod products;
pub(crate) mod program;
mod resolve;
mod run;
mod schema;
mod scope;
mod spelling;
mod tree;
mod weights;

pub use module::{ExportedModule, ExportedProgram};

pub use crate::io::LoadOptions;
use crate::{Result, io::source::Source};

/// Reads a `.pt2` file of PyTorch 2.9 or later. If cresset lacks any of its ops, the error names them all.
/// Nothing in a file is ever run as code.
#[cfg(not(target_family = "wasm"))]
pub fn load(path: impl AsRef<std::path::Path>) -> Result<ExportedProgram> {
    load_with(path, LoadOptions::new())
}

/// [`load`] with its optional arguments.
#[cfg(not(target_family = "wasm"))]
pub fn load_with(path: impl AsRef<std::path::Path>, options: LoadOptions) -> Result<ExportedProgram> {
    crate::io::file::with_mapped("export.load", path.as_ref(), |source| ExportedProgram::read(source, options.device))
}

/// Reads a `.pt2` file that is in memory.
pub fn from_bytes(bytes: &[u8]) -> Result<ExportedProgram> {
    from_bytes_with(bytes, LoadOptions::new())
}

/// [`from_bytes`] with its optional arguments.
pub fn from_bytes_with(bytes: &[u8], options: LoadOptions) -> Result<ExportedProgram> {
    let program = ExportedProgram::read(Source::new(&bytes, bytes.len() as u64), options.device);
    program.map_err(|error| error.in_file("export.load", "the bytes given"))
}
