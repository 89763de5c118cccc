//! Tells the formats apart by content, and says what a file is if it is none of them.

use super::{Data, archive::Archive, npy, safetensors, shards::ShardIndex, source::Source, torch};
use crate::{Device, Result};

/// How many of a file's first bytes [`Format::of`] wants.
pub(crate) const SNIFF_BYTES: u64 = 64;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Format {
    Safetensors,
    Zip,
    Pickle,
    Npy,
    Json,
}

impl Format {
    pub fn of(start: &[u8]) -> Result<Self> {
        let text = start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(start).trim_ascii_start();
        Ok(match (start, text) {
            ([], _) => bail!(Format, "it is empty"),
            // First, since its header's length can look like the start of any other format.
            _ if safetensors::is_header(start) => Self::Safetensors,
            ([b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..], _) => Self::Zip,
            ([0x80, 2..=5, ..], _) => Self::Pickle,
            _ if start.starts_with(npy::MAGIC) => Self::Npy,
            (_, [b'{', ..]) => Self::Json,
            (_, [b'<', ..]) => {
                bail!(Format, "it is an HTML or XML page, which servers often send in place of a file that they lack")
            }
            _ if text.starts_with(b"version https://git-lfs") => {
                bail!(Format, "it is a Git LFS pointer, and not the file itself; run `git lfs pull`")
            }
            // Safetensors whose header has an impossible length, which reading it will say.
            ([_, _, _, _, _, _, _, _, b'{', b'"', ..], _) => Self::Safetensors,
            _ => {
                let start = start[..start.len().min(24)].escape_ascii();
                bail!(Format, "it is not a safetensors, torch.save, .npy or .npz file: it starts with \"{start}\"")
            }
        })
    }

    pub fn of_source(source: Source) -> Result<Self> {
        Self::of(&source.stream(0..source.size.min(SNIFF_BYTES))?.rest()?)
    }
}

/// What one file gives.
pub(crate) enum Contents {
    Data(Data),
    /// The data is in other files.
    #[cfg_attr(all(target_family = "wasm", not(feature = "__js")), expect(dead_code, reason = "shards need a path"))]
    Shards(ShardIndex),
}

impl Contents {
    /// For a caller that cannot reach other files.
    pub fn into_data(self) -> Result<Data> {
        match self {
            Self::Data(data) => Ok(data),
            Self::Shards(_) => {
                bail!(Format, "it is the index of a sharded checkpoint, which loads only from a path or URL")
            }
        }
    }
}

pub(crate) fn read(source: Source, device: Device) -> Result<Contents> {
    let mut whole = source.stream(0..source.size)?;
    let data = match Format::of_source(source)? {
        Format::Json => return ShardIndex::parse(&whole.rest()?).map(Contents::Shards),
        Format::Safetensors => safetensors::read(source, device),
        Format::Npy => npy::read(&mut whole, device).map(Data::Tensor),
        Format::Pickle => torch::read_legacy(source, device),
        Format::Zip => read_archive(&Archive::open(source)?, device),
    };
    data.map(Contents::Data)
}

/// Tells apart the formats that are zip archives.
fn read_archive(archive: &Archive, device: Device) -> Result<Data> {
    ensure!(!archive.has_record("archive_format"), Format, "it is an exported program; open it with export.load");
    ensure!(
        !archive.has_record("constants.pkl"),
        Format,
        "it is TorchScript, which is not read; use torch.export instead"
    );
    if archive.has_record("data.pkl") {
        return torch::read_archive(archive, device);
    }
    let array = |name: &str| match name.strip_suffix(".npy") {
        Some(key) => {
            let array = npy::read(&mut archive.entry(name)?, device);
            Ok((key.to_owned(), array.map_err(|error| error.about(format_args!("{name:.200}")))?))
        }
        None => bail!(Format, "it is a zip archive with {name:.200} in it, not one of torch.save or numpy.savez"),
    };
    archive.names().map(array).collect()
}
