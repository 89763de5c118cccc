//! Checkpoints in several files, as Hugging Face splits them.

use super::{
    Data, Dict,
    json::{self, Json},
};
use crate::{Result, Tensor};

/// The file that each tensor is in.
pub(crate) struct ShardIndex(Dict<String>);

impl ShardIndex {
    pub fn parse(text: &[u8]) -> Result<Self> {
        let index = json::parse(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text), "its JSON")?;
        let Some(map) = index.get("weight_map").and_then(Json::as_object) else {
            bail!(Format, "it is JSON, but not the index of a sharded checkpoint: {:.100}", index.to_string());
        };
        // An index is data, so it cannot send its reader to other folders or hosts.
        let is_neighbour = |name: &&str| !name.contains(['/', '\\', ':']) && !["", ".", ".."].contains(name);
        let entry = |(key, file): (&String, &Json)| match file.as_str().filter(is_neighbour) {
            Some(file) => Ok((key.clone(), file.to_owned())),
            None => bail!(Format, "the shard {file} is not the name of a file beside the index"),
        };
        map.iter().map(entry).collect::<Result<_>>().map(Self)
    }

    /// Each file once.
    pub fn files(&self) -> Vec<&str> {
        let mut seen = Dict::new();
        self.0.values().map(|file| &**file).filter(|&file| seen.insert(file, Data::Null).is_none()).collect()
    }

    /// Every tensor of the index, from the contents of its [`files`](Self::files).
    pub fn join(&self, shards: &Dict) -> Result<Data> {
        let find = |key, file| -> Option<&Tensor> { shards.get(file)?.get(key).ok()?.as_tensor().ok() };
        let entry = |(key, file)| match find(key, file) {
            Some(tensor) => Ok((key, tensor.clone())),
            None => bail!(Format, "the shard {file} lacks the tensor {key}"),
        };
        self.0.iter().map(|(key, file)| entry((key, &**file))).collect()
    }
}
