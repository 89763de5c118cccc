//! Takes uncompressed zip archives apart and puts them together. The tests in `tests/files` share this file.

use std::io::Write;

use rawzip::{ZipArchive, ZipArchiveWriter};

pub const GRAPH: &str = "models/model.json";

pub fn zip<'a>(entries: impl IntoIterator<Item = (String, &'a [u8])>) -> Vec<u8> {
    let mut archive = ZipArchiveWriter::new(Vec::new());
    for (name, bytes) in entries {
        let (mut entry, config) = archive.new_file(&*name).start().unwrap();
        let mut writer = config.wrap(&mut entry);
        writer.write_all(bytes).unwrap();
        let (_, descriptor) = writer.finish().unwrap();
        entry.finish(descriptor).unwrap();
    }
    archive.finish().unwrap()
}

fn unzip(file: &[u8]) -> Vec<(String, &[u8])> {
    let archive = ZipArchive::from_slice(file).unwrap();
    let entry = |record: rawzip::ZipFileHeaderRecord| {
        let (start, end) = archive.get_entry(record.wayfinder()).unwrap().compressed_data_range();
        (String::from_utf8_lossy(record.file_path().as_bytes()).into(), &file[start as usize..end as usize])
    };
    archive.entries().map(|record| entry(record.unwrap())).collect()
}

/// The entry whose name ends so.
pub fn record<'a>(file: &'a [u8], ending: &str) -> Option<&'a [u8]> {
    unzip(file).into_iter().find_map(|(name, bytes)| name.ends_with(ending).then_some(bytes))
}

/// `file` with other contents for that entry.
pub fn with_record(file: &[u8], ending: &str, contents: &[u8]) -> Vec<u8> {
    zip(unzip(file)
        .into_iter()
        .map(|(name, bytes)| if name.ends_with(ending) { (name, contents) } else { (name, bytes) }))
}
