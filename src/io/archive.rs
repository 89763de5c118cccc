//! Zip archives, as PyTorch and NumPy write them.

use flate2::read::DeflateDecoder;
use rawzip::{CompressionMethod, ReaderAt, ZipArchive, ZipArchiveEntryWayfinder, ZipLocator};

use super::{
    Dict,
    checksum::Verified,
    source::{Source, Stream},
};
use crate::{Error, Result};

/// Deflate cannot do better than this, so an entry that claims to is damaged.
const MAX_EXPANSION: u64 = 1032;

#[derive(Clone, Copy)]
struct Entry {
    place: ZipArchiveEntryWayfinder,
    method: CompressionMethod,
    checksum: u32,
}

pub(crate) struct Archive<'a> {
    source: Source<'a>,
    zip: ZipArchive<&'a dyn ReaderAt>,
    entries: Dict<Entry>,
    /// The folder, with its slash, that PyTorch puts everything in. It may have any name.
    root: String,
}

impl<'a> Archive<'a> {
    pub fn open(source: Source<'a>) -> Result<Self> {
        let mut buffer = vec![0; rawzip::RECOMMENDED_BUFFER_SIZE];
        let zip =
            ZipLocator::new().locate_in_reader(source.bytes, &mut buffer, source.size).map_err(|(_, error)| {
                error!(
                    Format,
                    "it starts as a zip archive but does not end as one, so it is probably cut short: {error}"
                )
            })?;
        let (mut entries, mut listing) = (Dict::new(), zip.entries(&mut buffer));
        while let Some(record) = listing.next_entry().map_err(damaged)? {
            if !record.is_dir() {
                let entry =
                    Entry { place: record.wayfinder(), method: record.compression_method(), checksum: record.crc32() };
                entries.insert(String::from_utf8_lossy(record.file_path().as_bytes()), entry);
            }
        }
        // Entries that overlap could make a small file into any amount of memory.
        let stored = entries.values().fold(0u64, |sum, entry| sum.saturating_add(entry.place.compressed_size_hint()));
        ensure!(stored <= source.size, Format, "its entries claim {stored} bytes, and it has {}", source.size);
        let root =
            entries.keys().next().and_then(|name| name.split_inclusive('/').next()).unwrap_or_default().to_owned();
        Ok(Self { source, zip, entries, root })
    }

    /// The full names of the entries.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.keys()
    }

    /// Whether PyTorch's root folder has `name`.
    pub fn has_record(&self, name: &str) -> bool {
        self.entries.get(&format!("{}{name}", self.root)).is_some()
    }

    /// The entry `name` in PyTorch's root folder.
    pub fn record(&self, name: &str) -> Result<Stream<'_>> {
        self.entry(&format!("{}{name}", self.root))
    }

    /// Whether PyTorch wrote it on a big-endian machine.
    pub fn is_big_endian(&self) -> Result<bool> {
        Ok(self.has_record("byteorder") && self.record("byteorder")?.rest()? == b"big")
    }

    pub fn entry(&self, name: &str) -> Result<Stream<'_>> {
        let Entry { place, method, checksum } =
            *self.entries.get(name).ok_or_else(|| error!(Format, "the archive has no entry {name}"))?;
        let entry = self.zip.get_entry(place).map_err(damaged)?;
        let (start, end) = entry.compressed_data_range();
        let stored = self.source.stream(start..end)?;
        let Stream { reader, left } = match method {
            CompressionMethod::STORE => stored,
            CompressionMethod::DEFLATE => {
                let size = place.uncompressed_size_hint();
                ensure!(
                    size / MAX_EXPANSION <= stored.left,
                    Format,
                    "{name} cannot expand from {} to {size} bytes",
                    stored.left
                );
                Stream { reader: Box::new(DeflateDecoder::new(stored.reader)), left: size }
            }
            other => bail!(Unsupported, "{name} is compressed by {other}, and only deflate is read"),
        };
        // PyTorch may leave the checksums out.
        Ok(Stream {
            reader: if checksum == 0 { reader } else { Box::new(Verified::new(reader, left, checksum)) },
            left,
        })
    }
}

fn damaged(error: rawzip::Error) -> Error {
    error!(Format, "the zip archive is damaged: {error}")
}
