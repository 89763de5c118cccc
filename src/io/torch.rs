//! `torch.save` files: a pickle, and the storages that its tensors are windows on.

use std::cell::RefCell;

use super::{
    Data, Dict,
    archive::Archive,
    pickle::{Pickle, StorageRef},
    source::{MAX_HEADER_BYTES, Source},
};
use crate::{Device, Result, tensor::Window};

/// The first pickle of a legacy file is this number, as a 10-byte integer.
const LEGACY_MAGIC: [u8; 10] = [0x6c, 0xfc, 0x9c, 0x46, 0xf9, 0x20, 0x6a, 0xa8, 0x50, 0x19];

/// The format since PyTorch 1.6: a zip archive with a record for each storage.
pub(crate) fn read_archive(archive: &Archive, device: Device) -> Result<Data> {
    let (pickle, big_endian) = (archive.record("data.pkl")?.rest()?, archive.is_big_endian()?);
    let loaded = RefCell::new(Dict::new());
    let load = |storage: &StorageRef| {
        if loaded.borrow().get(&storage.key).is_none() {
            let mut record = archive.record(&format!("data/{}", storage.key))?;
            let window = storage.encoding.big_endian(big_endian).read(&mut record, &[storage.count], device)?;
            loaded.borrow_mut().insert(&storage.key, window);
        }
        find(&loaded.borrow(), storage)
    };
    Pickle::parse(&mut &*pickle)?.to_data(&load, device)
}

/// The older format: five pickles, of which the fourth is the data and the fifth lists the storages that follow.
pub(super) fn read_legacy(source: Source, device: Device) -> Result<Data> {
    let start = legacy_pickles(source)?;
    let rest = &mut &*start;
    let [.., data, keys] = parse_five(rest)?;
    let described: Dict<StorageRef> =
        data.storages()?.into_iter().map(|storage| (storage.key.clone(), storage)).collect();

    let mut stream = source.stream((start.len() - rest.len()) as u64..source.size)?;
    let mut loaded = Dict::new();
    // The list of keys is plain text, and refers to no storage.
    for key in keys.to_data(&|storage| find(&Dict::new(), storage), device)?.as_list()? {
        let key = key.as_text()?;
        let storage =
            described.get(key).ok_or_else(|| error!(Format, "it lists a storage, {key}, that it does not use"))?;
        let count = u64::from_le_bytes(stream.array()?);
        ensure!(count == storage.count as u64, Format, "the storage {key} has {count} elements, not {}", storage.count);
        loaded.insert(key, storage.encoding.read(&mut stream, &[storage.count], device)?);
    }
    data.to_data(&|storage| find(&loaded, storage), device)
}

/// Enough of the file's start to hold its pickles, whose length only parsing them tells.
fn legacy_pickles(source: Source) -> Result<Vec<u8>> {
    let most = source.size.min(MAX_HEADER_BYTES);
    let mut length = most.min(1 << 20);
    loop {
        let start = source.stream(0..length)?.rest()?;
        let is_torch = start[..start.len().min(32)].array_windows().any(|bytes| *bytes == LEGACY_MAGIC);
        ensure!(is_torch, Format, "it is a pickle that torch.save did not write, or is cut short");
        if length == most || parse_five(&mut &*start).is_ok() {
            return Ok(start);
        }
        length = most.min(length * 8);
    }
}

fn parse_five<'a>(input: &mut &'a [u8]) -> Result<[Pickle<'a>; 5]> {
    let mut next = || Pickle::parse(input);
    Ok([next()?, next()?, next()?, next()?, next()?])
}

fn find(loaded: &Dict<Window>, storage: &StorageRef) -> Result<Window> {
    let window = loaded.get(&storage.key).filter(|window| window.dtype == storage.encoding.dtype);
    window
        .cloned()
        .ok_or_else(|| error!(Format, "the storage {:.40} is missing, or is used with two dtypes", storage.key))
}
