//! A file's bytes, wherever they are: in memory, in a mapping, or behind a JavaScript callback.

use std::{
    fmt,
    io::{self, Read},
    ops::Range,
};

use rawzip::{RangeReader, ReaderAt};

use crate::{Error, Result};

/// The most bytes of anything but elements that are read at once: a header, a pickle or a graph.
pub(crate) const MAX_HEADER_BYTES: u64 = 100 << 20;
/// The most numbers, strings, lists and other values in a header or a pickle.
pub(super) const MAX_VALUES: usize = 5_000_000;

/// A whole file, which can be read at any offset.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub bytes: &'a dyn ReaderAt,
    pub size: u64,
}

impl<'a> Source<'a> {
    pub fn new(bytes: &'a dyn ReaderAt, size: u64) -> Self {
        Self { bytes, size }
    }

    pub fn stream(self, range: Range<u64>) -> Result<Stream<'a>> {
        ensure!(range.start <= range.end && range.end <= self.size, Format, "{}", cut_short(range.end, self.size));
        Ok(Stream { left: range.end - range.start, reader: Box::new(RangeReader::new(self.bytes, range)) })
    }
}

/// Bytes in sequence, whose number is known, so that a size can be checked before anything is allocated for it.
pub(crate) struct Stream<'a> {
    pub reader: Box<dyn Read + 'a>,
    pub left: u64,
}

impl Stream<'_> {
    /// Refuses a size that the file cannot back.
    pub fn require(&self, count: u64) -> Result<()> {
        ensure!(
            count <= self.left,
            Format,
            "it is cut short: {count} more bytes are needed, and {} are left",
            self.left
        );
        Ok(())
    }

    pub fn fill(&mut self, buffer: &mut [u8]) -> Result<()> {
        self.require(buffer.len() as u64)?;
        self.left -= buffer.len() as u64;
        self.reader.read_exact(buffer).map_err(read_error)
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut array = [0; N];
        self.fill(&mut array).map(|()| array)
    }

    /// `count` bytes that are not elements.
    pub fn take(&mut self, count: u64) -> Result<Vec<u8>> {
        self.require(count)?;
        check_header_size(count)?;
        let mut bytes = vec![0; count as usize];
        self.fill(&mut bytes).map(|()| bytes)
    }

    pub fn rest(mut self) -> Result<Vec<u8>> {
        self.take(self.left)
    }
}

pub(crate) fn check_header_size(bytes: u64) -> Result<()> {
    ensure!(bytes <= MAX_HEADER_BYTES, Format, "a header of {bytes} bytes is past the limit of {MAX_HEADER_BYTES}");
    Ok(())
}

pub(crate) fn cut_short(needed: u64, size: u64) -> String {
    format!("it is cut short: it has {size} bytes, and needs {needed}")
}

fn read_error(error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => error!(Format, "it is cut short"),
        io::ErrorKind::InvalidData | io::ErrorKind::InvalidInput => error!(Format, "it is damaged: {error}"),
        _ => error!(Io, "{error}"),
    }
}

impl Error {
    /// Names the file that `op` was working on.
    pub(crate) fn in_file(self, op: &'static str, file: impl fmt::Display) -> Self {
        self.about(format_args!("{file}")).in_op(op)
    }

    /// Names the part of a file that is at fault.
    pub(super) fn about(self, part: fmt::Arguments) -> Self {
        Error::new(self.kind(), format_args!("{part}: {}", self.message()))
    }
}
