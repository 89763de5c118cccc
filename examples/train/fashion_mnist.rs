//! Fashion-MNIST, by Han Xiao, Kashif Rasul and Roland Vollgraf of Zalando Research (MIT licence).

use std::{
    fs,
    io::Read,
    path::{Path, PathBuf},
};

use cresset::{DType, Device, Tensor};
use flate2::read::GzDecoder;

use crate::common::{Result, download};

const DEBIAN: &str = "/usr/share/datasets/fashion-mnist";
const HOME: &str = "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion";

pub struct Samples {
    /// `[count, 1, 28, 28]`, in bytes.
    pixels: Tensor,
    labels: Tensor,
}

impl Samples {
    /// `part` is `train` or `t10k`. Without a `folder`, it is Debian's copy or a download.
    pub fn load(part: &str, folder: Option<&Path>, device: Device) -> Result<Self> {
        let folder = folder.or(Some(Path::new(DEBIAN)).filter(|debian| debian.is_dir()));
        let pixels = read_idx(&locate(folder, &format!("{part}-images-idx3-ubyte"))?)?;
        let labels = read_idx(&locate(folder, &format!("{part}-labels-idx1-ubyte"))?)?;
        let pixels = pixels.view([labels.numel(), 1, 28, 28])?.to(device)?;
        Ok(Self { pixels, labels: labels.to_dtype(DType::Int64)?.to(device)? })
    }

    pub fn count(&self) -> usize {
        self.labels.numel()
    }

    /// The images at `positions`, with values from 0 to 1, and their labels.
    pub fn batch(&self, positions: &Tensor) -> Result<(Tensor, Tensor)> {
        Ok((self.pixels.get(positions)?.div(255)?, self.labels.get(positions)?))
    }
}

fn locate(folder: Option<&Path>, name: &str) -> Result<PathBuf> {
    match folder {
        Some(folder) if folder.join(name).exists() => Ok(folder.join(name)),
        Some(folder) => Ok(folder.join(format!("{name}.gz"))),
        None => download::cached(&format!("{HOME}/{name}.gz"), &format!("fashion-mnist/{name}.gz")),
    }
}

/// An IDX file of bytes, perhaps gzipped: 0, 0, 8, the rank, each size in four big-endian bytes, then the values.
fn read_idx(path: &Path) -> Result<Tensor> {
    let read = || -> Result<Tensor> {
        let mut bytes = fs::read(path)?;
        if bytes.starts_with(&[0x1f, 0x8b]) {
            GzDecoder::new(&*std::mem::take(&mut bytes)).read_to_end(&mut bytes)?;
        }
        let [0, 0, 8, rank, ref rest @ ..] = *bytes else { return Err("it is not an IDX file of bytes".into()) };
        let (sizes, values) = rest.split_at_checked(4 * usize::from(rank)).ok_or("it is cut short")?;
        let shape: Vec<_> = sizes.as_chunks().0.iter().map(|&size| u32::from_be_bytes(size) as usize).collect();
        Ok(Tensor::from_slice(values, shape)?)
    };
    read().map_err(|error| format!("cannot read {}: {error}", path.display()).into())
}
