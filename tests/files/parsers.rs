//! A way into each parser for arbitrary bytes, and what must then hold. The fuzzer in `fuzz/` shares this file.

#[path = "../export/archive.rs"]
mod archive;

use std::{fs, path::Path};

use cresset::{
    ErrorKind, Result, export,
    io::{self, Data},
    nn::Module,
};
use rawzip::{CompressionMethod, ZipArchive};
use serde_json::{Value, json};

pub struct Parser {
    pub name: &'static str,
    /// The part of a file that it reads, if any.
    part_of: fn(&[u8]) -> Option<Vec<u8>>,
    /// A file that has the bytes as that part, and is otherwise sound.
    file_with: fn(&[u8]) -> Vec<u8>,
}

pub const PARSERS: [Parser; 9] = [
    Parser { name: "pickle", part_of: pickle_of, file_with: torch_file },
    Parser { name: "zip", part_of: |file| if_it_starts(file, b"PK"), file_with: <[u8]>::to_vec },
    Parser { name: "legacy", part_of: |file| if_it_starts(file, b"\x80"), file_with: <[u8]>::to_vec },
    Parser { name: "npy", part_of: |file| if_it_starts(file, b"\x93NUMPY"), file_with: <[u8]>::to_vec },
    Parser { name: "index", part_of: |file| if_it_starts(file, b"{"), file_with: <[u8]>::to_vec },
    Parser { name: "safetensors", part_of: |file| header_of(file).map(|_| file.to_vec()), file_with: <[u8]>::to_vec },
    Parser { name: "header", part_of: |file| header_of(file).map(<[u8]>::to_vec), file_with: file_with_header },
    Parser { name: "structure", part_of: structure_of, file_with: file_with_structure },
    Parser { name: "export", part_of: graph_of, file_with: program_with_graph },
];

impl Parser {
    /// Inputs to start from, out of the files in `tests/files`, which is `folder`.
    pub fn seeds(&self, folder: &Path) -> Vec<Vec<u8>> {
        let folders: &[_] = if self.name == "export" { &["../export/samples"] } else { &["samples", "saved"] };
        let listed = folders.iter().flat_map(|name| fs::read_dir(folder.join(name)).unwrap());
        let mut paths: Vec<_> = listed.map(|entry| entry.unwrap().path()).collect();
        // It is slow by design, and so is most of what it mutates to.
        paths.retain(|path| !path.ends_with("laughs.pt"));
        paths.sort();
        paths.iter().filter_map(|path| (self.part_of)(&fs::read(path).unwrap())).collect()
    }

    /// Panics unless `input` is refused as a bad file, or gives data that can be saved and loaded. Says if it loaded.
    pub fn check(&self, input: &[u8]) -> bool {
        match self.load(&(self.file_with)(input)) {
            Ok(data) if is_small(&data) => {
                let saved = io::to_bytes_blocking(&data).unwrap();
                assert!(io::to_bytes_blocking(&io::from_bytes(&saved).unwrap()).unwrap() == saved);
            }
            Ok(_) => {}
            Err(error) => {
                assert!(matches!(error.kind(), ErrorKind::Format | ErrorKind::Unsupported), "{error:?}");
                return false;
            }
        }
        true
    }

    fn load(&self, file: &[u8]) -> Result<Data> {
        if self.name != "export" {
            return io::from_bytes(file);
        }
        export::from_bytes(file)?.module().state_dict().map(Data::from)
    }
}

/// A stride of 0 lets a small file hold a tensor of any size.
fn is_small(data: &Data) -> bool {
    match data {
        Data::Tensor(tensor) => tensor.numel() < 1 << 16,
        Data::List(items) => items.iter().all(is_small),
        Data::Dict(dict) => dict.values().all(is_small),
        _ => true,
    }
}

fn if_it_starts(file: &[u8], start: &[u8]) -> Option<Vec<u8>> {
    file.starts_with(start).then(|| file.to_vec())
}

fn pickle_of(file: &[u8]) -> Option<Vec<u8>> {
    let archive = ZipArchive::from_slice(file).ok()?;
    let first = archive.entries().next_entry().ok()??;
    let is_pickle = first.file_path().as_bytes().ends_with(b"data.pkl");
    (is_pickle && first.compression_method() == CompressionMethod::STORE)
        .then(|| archive.get_entry(first.wayfinder()).unwrap().data().to_vec())
}

/// A `torch.save` file with 16 storages of 256 bytes.
pub fn torch_file(pickle: &[u8]) -> Vec<u8> {
    let storages = (0..16).map(|key| (format!("a/data/{key}"), &[1; 256][..]));
    archive::zip(storages.chain([("a/data.pkl".to_owned(), pickle)]))
}

fn graph_of(file: &[u8]) -> Option<Vec<u8>> {
    archive::record(file, archive::GRAPH).map(<[u8]>::to_vec)
}

fn program_with_graph(graph: &[u8]) -> Vec<u8> {
    archive::with_record(include_bytes!("../export/samples/language.pt2"), archive::GRAPH, graph)
}

fn header_of(file: &[u8]) -> Option<&[u8]> {
    let (length, rest) = file.split_first_chunk()?;
    rest.get(..u64::from_le_bytes(*length).try_into().ok()?)
}

pub fn safetensors_file(header: &[u8], elements: &[u8]) -> Vec<u8> {
    [&(header.len() as u64).to_le_bytes(), header, elements].concat()
}

/// It has as many elements as the header asks for, within reason.
fn file_with_header(header: &[u8]) -> Vec<u8> {
    let parsed: Value = serde_json::from_slice(header).unwrap_or_default();
    let ends = parsed.as_object().into_iter().flatten().filter_map(|(_, info)| info["data_offsets"][1].as_u64());
    safetensors_file(header, &vec![2; ends.max().unwrap_or(0).min(1 << 16) as usize])
}

fn structure_of(file: &[u8]) -> Option<Vec<u8>> {
    let header: Value = serde_json::from_slice(header_of(file)?).ok()?;
    header["__metadata__"]["cresset"].as_str().map(Into::into)
}

/// It has an empty tensor for each that the structure seems to name.
fn file_with_structure(structure: &[u8]) -> Vec<u8> {
    let structure = String::from_utf8_lossy(structure);
    let mut header = json!({});
    for name in structure.split(r#""tensor":""#).skip(1).filter_map(|rest| rest.split('"').next()) {
        header[name] = json!({ "dtype": "F32", "shape": [0], "data_offsets": [0, 0] });
    }
    header["__metadata__"] = json!({ "cresset": structure });
    safetensors_file(header.to_string().as_bytes(), &[])
}
