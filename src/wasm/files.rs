//! `torch.load` and `torch.save`. A file stays on JavaScript's side, and comes in a piece at a time.

use std::io;

use js_sys::{Array, Function, Uint8Array};
use rawzip::ReaderAt;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::future_to_promise;

use super::tree;
use crate::{
    Device, Result,
    io::{
        Dict,
        elements::CHUNK_BYTES,
        format::{self, Contents, Format},
        safetensors::{self, PREFIX, Parts},
        source::Source,
    },
};

/// A file whose callback `(offset, length)` gives that many of its bytes.
pub(super) struct File {
    pub read: Function,
    pub size: f64,
}

impl File {
    pub fn source(&self) -> Source<'_> {
        Source::new(self, self.size as u64)
    }
}

impl ReaderAt for File {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let length = (self.size as u64).saturating_sub(offset).min(buffer.len() as u64).min(CHUNK_BYTES) as usize;
        let bytes = self.read.call2(&JsValue::UNDEFINED, &(offset as f64).into(), &length.into());
        let failure =
            |thrown: JsValue| io::Error::other(String::from(thrown.unchecked_ref::<js_sys::Error>().message()));
        let bytes: Uint8Array = bytes.map_err(failure)?.unchecked_into();
        bytes.copy_to(&mut buffer[..bytes.length() as usize]);
        Ok(bytes.length() as usize)
    }
}

fn loading<T>(outcome: Result<T>) -> Result<T> {
    outcome.map_err(|error| error.in_op("load"))
}

/// What one file held.
#[wasm_bindgen]
pub struct Loaded {
    contents: Contents,
    shards: Dict,
}

#[wasm_bindgen]
impl Loaded {
    /// Reads a file that is all there.
    #[wasm_bindgen(constructor)]
    pub fn read(read: Function, size: f64, device: usize) -> Result<Loaded> {
        loading(format::read(File { read, size }.source(), Device::ALL[device])).map(Self::of)
    }

    fn of(contents: Contents) -> Self {
        Self { contents, shards: Dict::new() }
    }

    /// The files that it needs, if it is an index.
    #[wasm_bindgen(js_name = shardFiles)]
    pub fn shard_files(&self) -> Vec<String> {
        let Contents::Shards(index) = &self.contents else { return Vec::new() };
        index.files().into_iter().map(str::to_owned).collect()
    }

    #[wasm_bindgen(js_name = addShard)]
    pub fn add_shard(&mut self, file: String, shard: Loaded) -> Result<()> {
        self.shards.insert(file, loading(shard.contents.into_data())?);
        Ok(())
    }

    #[wasm_bindgen(unchecked_return_type = "unknown")]
    pub fn tree(&self) -> Result<JsValue> {
        match &self.contents {
            Contents::Data(data) => Ok(tree::to_js(data)),
            Contents::Shards(index) => loading(index.join(&self.shards)).map(|data| tree::to_js(&data)),
        }
    }
}

/// Where the header ends if `start` is that of a safetensors file. Any file of no known format is an error.
#[wasm_bindgen(js_name = safetensorsHeaderEnd)]
pub fn safetensors_header_end(start: &[u8]) -> Result<Option<f64>> {
    let prefix = (loading(Format::of(start))? == Format::Safetensors).then(|| start.first_chunk()).flatten();
    prefix.map(|&prefix| loading(safetensors::header_end(prefix)).map(|end| end as f64)).transpose()
}

/// A safetensors file that is still arriving; see [`safetensors::Reader`].
#[wasm_bindgen]
pub struct Arriving(safetensors::Reader);

#[wasm_bindgen]
impl Arriving {
    /// From the file up to the end of its header.
    #[wasm_bindgen(constructor)]
    pub fn new(start: &[u8], device: usize) -> Result<Arriving> {
        loading(safetensors::Reader::new(&start[PREFIX..], Device::ALL[device])).map(Self)
    }

    pub fn size(&self) -> f64 {
        self.0.size() as f64
    }

    #[wasm_bindgen(js_name = checkSize)]
    pub fn check_size(&self, size: f64) -> Result<()> {
        loading(self.0.check_size(size as u64))
    }

    /// Where the next chunk starts and ends, and where its tensor ends; nothing after the last.
    pub fn wanted(&self) -> Vec<f64> {
        let places = self.0.wanted().map(|bytes| [bytes.start, bytes.end.min(bytes.start + CHUNK_BYTES), bytes.end]);
        places.into_iter().flatten().map(|place| place as f64).collect()
    }

    pub fn accept(&mut self, chunk: &[u8]) -> Result<()> {
        loading(self.0.accept(chunk))
    }

    pub fn finish(&mut self) -> Result<Loaded> {
        loading(self.0.finish()).map(|data| Loaded::of(Contents::Data(data)))
    }
}

/// The pieces of a safetensors file, or promises of them, as the tensors are at the call.
#[wasm_bindgen(js_name = saveParts, unchecked_return_type = "(Uint8Array | Promise<Uint8Array>)[]")]
pub fn save_parts(#[wasm_bindgen(unchecked_param_type = "unknown")] tree: &JsValue) -> Result<Array> {
    let copied = |bytes: &[u8]| JsValue::from(Uint8Array::from(bytes));
    let parts = Parts::of(&tree::from_js(tree)).and_then(|Parts { header, windows }| {
        let elements = windows.iter().map(|window| match window.device() {
            Device::Cpu => window.with_packed_bytes(window.dtype, copied),
            Device::Gpu => {
                let read = window.read(window.dtype);
                Ok(future_to_promise(async move { Ok(copied(&read.await?)) }).into())
            }
        });
        [Ok(copied(&header))].into_iter().chain(elements).collect()
    });
    parts.map_err(|error| error.in_op("save"))
}
