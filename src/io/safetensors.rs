//! Safetensors: the length of a JSON header, the header, and then each tensor's elements in turn.
//!
//! The `safetensors` crate counts a tensor's bits in a `usize`, so in wasm it refuses any of 512 MiB. The tests hold
//! this file to it.

use std::{collections::BinaryHeap, ops::Range};

use serde_json::{Map, json};

use super::{
    Data, Dict,
    elements::{CHUNK_BYTES, Encoding, check_shape, file_size},
    json::{self, Json},
    source::{Source, check_header_size, cut_short},
    structure,
};
use crate::{DType, Device, Dims, Result, Tensor, tensor::Window};

/// The bytes that give the header's length.
pub(crate) const PREFIX: usize = 8;
/// The one entry of a header that is not a tensor.
pub(super) const METADATA: &str = "__metadata__";
/// In the order of [`DType::ALL`].
const DTYPES: [&str; 10] = ["BOOL", "U8", "I8", "I16", "I32", "I64", "F16", "BF16", "F32", "F64"];

/// Whether a file starts with a plausible length, and then with JSON.
pub(super) fn is_header(start: &[u8]) -> bool {
    matches!(start, [_, _, _, _, 0, 0, 0, 0, json @ ..] if json.trim_ascii_start().starts_with(b"{"))
}

/// Where the header ends.
pub(crate) fn header_end(prefix: [u8; PREFIX]) -> Result<u64> {
    let length = u64::from_le_bytes(prefix);
    check_header_size(length).map(|()| PREFIX as u64 + length)
}

pub(super) fn read(source: Source, device: Device) -> Result<Data> {
    let end = header_end(source.stream(0..PREFIX as u64)?.array()?)?;
    let mut reader = Reader::new(&source.stream(PREFIX as u64..end)?.rest()?, device)?;
    reader.check_size(source.size)?;
    let mut buffer = vec![0; source.size.min(CHUNK_BYTES) as usize];
    while let Some(wanted) = reader.wanted() {
        let chunk = &mut buffer[..(wanted.end - wanted.start).min(CHUNK_BYTES) as usize];
        source.stream(wanted)?.fill(chunk)?;
        reader.accept(chunk)?;
    }
    reader.finish()
}

/// A tensor of the header.
struct Entry {
    name: String,
    shape: Dims,
    encoding: Encoding,
    /// Counted from the header's end.
    bytes: Range<u64>,
    /// Its memory, from when its first chunk comes.
    window: Option<Window>,
}

impl Entry {
    fn parse(name: &str, info: &Json) -> Result<Self> {
        let damaged = || error!(Format, "it lacks a dtype, a shape or two offsets: {:.100}", info.to_string());
        let numbers = |key: &str| -> Option<Vec<i64>> { info[key].as_array()?.iter().map(Json::as_i64).collect() };
        let (Some(dtype), Some(shape), Some(&[from @ 0..=i64::MAX, to])) =
            (info["dtype"].as_str(), numbers("shape"), numbers("data_offsets").as_deref())
        else {
            return Err(damaged());
        };
        let encoding = match (DTYPES.iter().position(|&known| known == dtype), dtype.strip_prefix('U')) {
            (Some(at), _) => Encoding::of(DType::ALL[at]),
            (None, Some(bits)) => Encoding::named(&format!("uint{bits}"))?,
            (None, None) => Encoding::named(dtype)?,
        };
        let shape: Dims = shape.into_iter().map(file_size).collect::<Result<_>>()?;
        check_shape(&shape)?;
        let size = encoding.size_of(&shape)?;
        let fits = to >= from && to.abs_diff(from) == size;
        ensure!(fits, Format, "{dtype} of shape {shape} takes {size} bytes, and its offsets are {from} and {to}");
        Ok(Self { name: name.to_owned(), shape, encoding, bytes: from as u64..to as u64, window: None })
    }
}

/// Takes a file's elements as they arrive, in order.
pub(crate) struct Reader {
    device: Device,
    entries: Vec<Entry>,
    /// The entries whose elements have not all come, with the next one last.
    pending: Vec<usize>,
    header_end: u64,
    /// How much of the file has come.
    position: u64,
    size: u64,
    /// How the tensors nest, if the metadata says: see `structure.rs`.
    structure: Option<String>,
}

impl Reader {
    pub fn new(header: &[u8], device: Device) -> Result<Self> {
        let header_end = (PREFIX + header.len()) as u64;
        let header = json::parse(header, "its safetensors header")?;
        let mut entries = Vec::new();
        for (name, info) in header.as_object().into_iter().flatten().filter(|(name, _)| *name != METADATA) {
            entries
                .push(Entry::parse(name, info).map_err(|error| error.about(format_args!("the tensor {name:.200}")))?);
        }

        let places = entries.iter().enumerate().map(|(at, entry)| (entry.bytes.start, entry.bytes.end, at));
        let (mut pending, mut filled) = (Vec::new(), 0);
        // Sorting through a heap adds a tenth as much to the download as a slice's `sort`.
        for (start, end, at) in BinaryHeap::from_iter(places).into_sorted_vec() {
            let name = &entries[at].name;
            ensure!(start == filled, Format, "the tensor {name:.200} starts at {start}, and the last ends at {filled}");
            pending.push(at);
            filled = end;
        }
        pending.reverse();
        let structure = header[METADATA][structure::KEY].as_str().map(str::to_owned);
        Ok(Self { device, entries, pending, header_end, position: header_end, size: header_end + filled, structure })
    }

    /// How long the header says that the file is.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// Refuses a file of another size.
    pub fn check_size(&self, size: u64) -> Result<()> {
        ensure!(size >= self.size(), Format, "{}", cut_short(self.size, size));
        ensure!(size == self.size(), Format, "it goes on past the end of its last tensor, at {} bytes", self.size);
        Ok(())
    }

    /// What is still missing of the next tensor.
    pub fn wanted(&self) -> Option<Range<u64>> {
        self.pending.last().map(|&next| self.position..self.header_end + self.entries[next].bytes.end)
    }

    /// Takes all that is [`wanted`](Self::wanted), or its first [`CHUNK_BYTES`].
    pub fn accept(&mut self, chunk: &[u8]) -> Result<()> {
        let Some(&next) = self.pending.last() else { return Ok(()) };
        let Entry { name, shape, encoding, bytes, window } = &mut self.entries[next];
        let window = match window {
            Some(window) => window,
            None => window.insert(
                Window::empty(shape, encoding.dtype, self.device)
                    .map_err(|error| error.about(format_args!("the tensor {name:.200}")))?,
            ),
        };
        encoding.store(chunk, self.position - self.header_end - bytes.start, window)?;
        self.position += chunk.len() as u64;
        if self.position == self.header_end + bytes.end {
            self.pending.pop();
        }
        Ok(())
    }

    /// What the file holds, in the header's order, once nothing is wanted.
    pub fn finish(&self) -> Result<Data> {
        let tensor = |entry: &Entry| Some((entry.name.clone(), Tensor::from_window(entry.window.clone()?)));
        let tensors: Data = self.entries.iter().filter_map(tensor).collect();
        match &self.structure {
            Some(structure) => structure::rebuild(structure, tensors.as_dict()?),
            None => Ok(tensors),
        }
    }
}

/// A file to be written: the header, and then the elements of each window in row-major order.
pub(crate) struct Parts {
    pub header: Vec<u8>,
    pub windows: Vec<Window>,
}

impl Parts {
    pub fn of(data: &Data) -> Result<Self> {
        // Hugging Face's loaders look for this.
        let mut metadata = json!({ "format": "pt" });
        let tensors = match data.to_tensors() {
            Ok(tensors) if tensors.get(METADATA).is_none() => tensors,
            _ => {
                let (tensors, structure) = structure::flatten(data)?;
                metadata[structure::KEY] = structure.into();
                tensors
            }
        };
        let mut header = Map::new();
        header.insert(METADATA.into(), metadata);
        let windows = lay_out(&tensors, &mut header)?;

        let mut text = Json::Object(header).to_string().into_bytes();
        text.resize(text.len().next_multiple_of(PREFIX), b' ');
        json::check_limits(&text, "all that is not a tensor").map_err(|error| error!(Value, "{}", error.message()))?;
        Ok(Self { header: [&(text.len() as u64).to_le_bytes(), &*text].concat(), windows })
    }
}

/// Describes the tensors in their own order, and stores the widest first, so that each is aligned in a mapped file.
fn lay_out(tensors: &Dict<Tensor>, header: &mut Map<String, Json>) -> Result<Vec<Window>> {
    for name in tensors.keys() {
        header.insert(name.into(), Json::Null);
    }
    let (mut windows, mut end) = (Vec::new(), 0u64);
    for width in [8, 4, 2, 1] {
        for (name, tensor) in tensors.iter().filter(|(_, tensor)| tensor.dtype().itemsize() == width) {
            let (window, start) = (tensor.window(), end);
            let size = (window.layout.numel() as u64).checked_mul(width as u64);
            end = size
                .and_then(|size| start.checked_add(size))
                .ok_or_else(|| error!(OutOfMemory, "the file's size overflows"))?;
            let (dtype, shape) = (DTYPES[window.dtype as usize], &**window.shape());
            header[name] = json!({ "dtype": dtype, "shape": shape, "data_offsets": [start, end] });
            windows.push(window);
        }
    }
    Ok(windows)
}
