//! Checks a zip entry's CRC-32 as it is read.

use std::{
    hint::black_box,
    io::{self, Read},
    sync::LazyLock,
};

use crc::{CRC_32_ISO_HDLC, Crc, Digest, Table};

/// Made when first needed. rawzip's own check has these tables as constants, which adds 16 kB to the download.
static CRC_32: LazyLock<Crc<u32, Table<16>>> =
    LazyLock::new(|| Crc::<u32, Table<16>>::new(black_box(&CRC_32_ISO_HDLC)));

/// Fails the read that reaches the last of `left` bytes, unless they have the `expected` checksum.
pub(super) struct Verified<R> {
    reader: R,
    left: u64,
    expected: u32,
    digest: Digest<'static, u32, Table<16>>,
}

impl<R> Verified<R> {
    pub fn new(reader: R, left: u64, expected: u32) -> Self {
        Self { reader, left, expected, digest: CRC_32.digest() }
    }
}

impl<R: Read> Read for Verified<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        self.digest.update(&buffer[..count]);
        self.left = self.left.saturating_sub(count as u64);
        if self.left == 0 && self.digest.clone().finalize() != self.expected {
            return Err(io::Error::new(io::ErrorKind::InvalidData, "an entry does not match its checksum"));
        }
        Ok(count)
    }
}
