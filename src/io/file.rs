//! Loading and saving by path.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::Path,
    process,
    sync::atomic::{AtomicU64, Ordering},
};

use memmap2::Mmap;

use super::{
    Data, Dict, LoadOptions,
    format::{self, Contents},
    safetensors::Parts,
    source::Source,
};
use crate::{Error, Result};

/// Reads a safetensors file, the index of a sharded one, a `torch.save` file, `.npy` or `.npz`. They are told apart by
/// content. Nothing in a file is ever run.
///
/// ```
/// let array = cresset::io::load("tests/files/samples/fortran.npy")?;
/// println!("{}", array.as_tensor()?);
/// # Ok::<(), cresset::Error>(())
/// ```
pub fn load(path: impl AsRef<Path>) -> Result<Data> {
    load_with(path, LoadOptions::new())
}

/// [`load`] with its optional arguments.
pub fn load_with(path: impl AsRef<Path>, options: LoadOptions) -> Result<Data> {
    let path = path.as_ref();
    let read = |source: Source| format::read(source, options.device);
    match with_mapped("load", path, read)? {
        Contents::Data(data) => Ok(data),
        Contents::Shards(index) => {
            let shard =
                |file| Ok((file, with_mapped("load", &path.with_file_name(file), |source| read(source)?.into_data())?));
            let shards: Dict = index.files().into_iter().map(shard).collect::<Result<_>>()?;
            index.join(&shards).map_err(|error| error.in_file("load", path.display()))
        }
    }
}

/// Lends `read` the file at `path`, and names that in its errors.
pub(crate) fn with_mapped<T>(op: &'static str, path: &Path, read: impl FnOnce(Source) -> Result<T>) -> Result<T> {
    let map = || {
        let file = File::open(path)?;
        if file.metadata()?.is_dir() {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        // SAFETY: the bytes are only copied out, and are checked after that. As with any mapping, another process must
        // not shorten the file meanwhile; `save` never does, since it replaces files whole.
        unsafe { Mmap::map(&file) }
    };
    let contents = map().map_err(io_error).and_then(|mapped| read(Source::new(&&*mapped, mapped.len() as u64)));
    contents.map_err(|error| error.in_file(op, path.display()))
}

/// Writes what [`to_bytes`](super::to_bytes) gives, waiting for the device. The file at `path` is replaced whole or
/// not at all.
pub fn save(data: &Data, path: impl AsRef<Path>) -> Result<()> {
    static SAVES: AtomicU64 = AtomicU64::new(0);
    let path = path.as_ref();
    let draft =
        path.with_added_extension(format!("{}-{}.partial", process::id(), SAVES.fetch_add(1, Ordering::Relaxed)));
    let saved = write(data, &draft).and_then(|()| fs::rename(&draft, path).map_err(io_error));
    saved.map_err(|error| {
        let _ = fs::remove_file(&draft);
        error.in_file("save", path.display())
    })
}

fn write(data: &Data, path: &Path) -> Result<()> {
    let parts = Parts::of(data)?;
    let mut file = File::create_new(path).map_err(io_error)?;
    file.write_all(&parts.header).map_err(io_error)?;
    for window in parts.windows {
        file.write_all(&pollster::block_on(window.read(window.dtype))?).map_err(io_error)?;
    }
    file.sync_all().map_err(io_error)
}

fn io_error(error: io::Error) -> Error {
    error!(Io, "{error}")
}
