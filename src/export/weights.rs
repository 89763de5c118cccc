//! The tensors in an archive: windows on raw storages, which two JSON files index.

use super::schema::{self, Json};
use crate::{
    Device, Dims, Result, Tensor,
    io::{
        Dict,
        archive::Archive,
        elements::{file_size, window_on},
    },
    tensor::Window,
};

const FOLDERS: [&str; 2] = ["weights", "constants"];

/// Reads each storage once, when a tensor first needs it.
pub(super) struct Weights<'a> {
    archive: &'a Archive<'a>,
    /// The index of each folder.
    indexes: Vec<Json>,
    storages: Dict<Window>,
    /// By storage and layout, so that tied weights are one tensor.
    tensors: Dict<Tensor>,
}

impl<'a> Weights<'a> {
    pub fn open(archive: &'a Archive<'a>, model: &str) -> Result<Self> {
        let index = |folder| {
            let record = format!("data/{folder}/{model}_{folder}_config.json");
            ensure!(archive.has_record(&record), Format, "it has no {record}; export it with PyTorch 2.9 or later");
            schema::parse(&archive.record(&record)?.rest()?)
        };
        let indexes = FOLDERS.into_iter().map(index).collect::<Result<_>>()?;
        Ok(Self { archive, indexes, storages: Dict::new(), tensors: Dict::new() })
    }

    /// The tensor `name`. If it is a `parameter`, it requires a gradient as it did in PyTorch.
    pub fn tensor(&mut self, name: &str, parameter: bool, device: Device) -> Result<Tensor> {
        let found =
            FOLDERS.iter().zip(&self.indexes).find_map(|(folder, index)| Some((folder, index["config"].get(name)?)));
        let (folder, entry) = found.ok_or_else(|| error!(Format, "it lacks the tensor {name:.200}"))?;
        ensure!(entry["use_pickle"] != true, Unsupported, "{name} is a pickled object, such as a quantised tensor");
        let (meta, record) = (&entry["tensor_meta"], format!("data/{folder}/{}", schema::text(&entry["path_name"])?));
        let encoding = schema::encoding(&meta["dtype"])?.big_endian(self.archive.is_big_endian()?);
        let storage_key = format!("{record} {} {device}", encoding.dtype);
        if self.storages.get(&storage_key).is_none() {
            let mut stream = self.archive.record(&record)?;
            let count = file_size((stream.left / encoding.width()) as i64)?;
            self.storages.insert(&storage_key, encoding.read(&mut stream, &[count], device)?);
        }
        let size = |size: &Json| file_size(schema::int(&size["as_int"])?);
        let sizes = |field: &str| schema::list(&meta[field])?.iter().map(size).collect::<Result<Dims>>();
        let (shape, strides, offset) = (sizes("sizes")?, sizes("strides")?, size(&meta["storage_offset"])?);
        let key = format!("{storage_key} {shape} {strides} {offset} {parameter}");
        if self.tensors.get(&key).is_none() {
            let tensor = window_on(&self.storages[&storage_key], shape, strides, offset)?;
            tensor.set_requires_grad(parameter && meta["requires_grad"] == true && tensor.is_floating_point())?;
            self.tensors.insert(&key, tensor);
        }
        Ok(self.tensors[&key].clone())
    }
}
