//! Safetensors: the length of a JSON header, the header, and then each tensor's elements in turn.

use std::{cmp::Reverse, collections::VecDeque, ops::Range};

use safetensors::{
    Dtype,
    tensor::{Metadata, TensorInfo},
};

use super::{
    Data, Dict,
    elements::{CHUNK_BYTES, Encoding},
    source::{Source, check_header_size, cut_short},
    structure,
};
use crate::{
    DType, Device, Result, Tensor,
    tensor::{Layout, Window},
};

/// The bytes that give the header's length.
pub(crate) const PREFIX: usize = 8;

/// In the order of [`DType::ALL`].
const DTYPES: [Dtype; 10] = {
    use Dtype::*;
    [BOOL, U8, I8, I16, I32, I64, F16, BF16, F32, F64]
};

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

/// A tensor whose elements have not all come.
struct Pending {
    name: String,
    shape: Vec<usize>,
    encoding: Encoding,
    bytes: Range<u64>,
    window: Option<Window>,
}

/// Takes a file's elements as they arrive, in order.
pub(crate) struct Reader {
    device: Device,
    pending: VecDeque<Pending>,
    position: u64,
    size: u64,
    tensors: Dict<Tensor>,
    structure: Option<String>,
}

impl Reader {
    pub fn new(header: &[u8], device: Device) -> Result<Self> {
        let metadata: Metadata = serde_json::from_slice(header)
            .map_err(|error| error!(Format, "its safetensors header is damaged: {error}"))?;
        let start = (PREFIX + header.len()) as u64;
        let mut pending = VecDeque::new();
        for (name, info) in metadata.tensors() {
            let encoding = match DTYPES.iter().position(|&dtype| dtype == info.dtype) {
                Some(at) => Encoding::of(DType::ALL[at]),
                None => Encoding::named(&info.dtype.to_string().replace('U', "uint"))?,
            };
            Layout::check_shape(&info.shape).map_err(|error| error!(Format, "{name}: {}", error.message()))?;
            let [from, to] = <[usize; 2]>::from(info.data_offsets).map(|offset| start.saturating_add(offset as u64));
            pending.push_back(Pending { name, shape: info.shape.clone(), encoding, bytes: from..to, window: None });
        }
        pending
            .make_contiguous()
            .sort_unstable_by(|a, b| (a.bytes.start, a.bytes.end, &a.name).cmp(&(b.bytes.start, b.bytes.end, &b.name)));
        let size = pending.back().map_or(start, |last| last.bytes.end);
        let structure = metadata.metadata().as_ref().and_then(|entries| entries.get(structure::KEY)).cloned();
        Ok(Self { device, pending, position: start, size, tensors: Dict::new(), structure })
    }

    /// Refuses a file that is not as long as its header says.
    pub fn check_size(&self, size: u64) -> Result<()> {
        ensure!(size >= self.size, Format, "{}", cut_short(self.size, size));
        ensure!(size == self.size, Format, "it has {} bytes past the end of its last tensor", size - self.size);
        Ok(())
    }

    /// What is still missing of the next tensor. Its memory is taken when its first chunk comes.
    pub fn wanted(&self) -> Option<Range<u64>> {
        self.pending.front().map(|next| self.position..next.bytes.end)
    }

    /// Takes all that is [`wanted`](Self::wanted), or its first [`CHUNK_BYTES`].
    pub fn accept(&mut self, chunk: &[u8]) -> Result<()> {
        let Some(mut next) = self.pending.pop_front() else { return Ok(()) };
        let window = next.window.map_or_else(|| Window::empty(&next.shape, next.encoding.dtype, self.device), Ok)?;
        next.encoding.store(chunk, self.position - next.bytes.start, &window)?;
        self.position += chunk.len() as u64;
        if self.position < next.bytes.end {
            next.window = Some(window);
            self.pending.push_front(next);
        } else {
            self.tensors.insert(next.name, Tensor::from_window(window));
        }
        Ok(())
    }

    pub fn finish(&self) -> Result<Data> {
        match &self.structure {
            Some(structure) => structure::rebuild(structure, &self.tensors),
            None => Ok(self.tensors.clone().into()),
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
        let (tensors, note) = match data.to_tensors() {
            Ok(tensors) if tensors.get(structure::RESERVED_NAME).is_none() => (tensors, ("format", "pt".to_owned())),
            _ => structure::flatten(data).map(|(tensors, structure)| (tensors, (structure::KEY, structure)))?,
        };
        let mut windows: Vec<(&str, Window)> = tensors.iter().map(|(name, tensor)| (name, tensor.window())).collect();
        // The widest first, so that every tensor is aligned for readers that map the file.
        windows.sort_by_key(|(_, window)| Reverse(window.dtype.itemsize()));
        let (mut infos, mut end) = (Vec::new(), 0usize);
        for (name, window) in &windows {
            let start = end;
            let size = window.layout.numel().checked_mul(window.dtype.itemsize());
            end = size
                .and_then(|size| start.checked_add(size))
                .ok_or_else(|| error!(OutOfMemory, "the file's size overflows"))?;
            let (dtype, shape) = (DTYPES[window.dtype as usize], window.shape().to_vec());
            infos.push((name.to_string(), TensorInfo { dtype, shape, data_offsets: (start, end) }));
        }
        let metadata = Metadata::new(Some([(note.0.to_owned(), note.1)].into()), infos)
            .map_err(|error| error!(Value, "{error}"))?;
        let mut json = serde_json::to_vec(&metadata).map_err(|error| error!(Value, "{error}"))?;
        json.resize(json.len().next_multiple_of(PREFIX), b' ');
        check_header_size(json.len() as u64)?;
        let header = [&(json.len() as u64).to_le_bytes(), &*json].concat();
        Ok(Self { header, windows: windows.into_iter().map(|(_, window)| window).collect() })
    }
}
