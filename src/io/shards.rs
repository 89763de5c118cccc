//! Checkpoints in several files, as Hugging Face splits them.

use serde_json::Value as Json;

use super::{Data, Dict};
use crate::{Result, Tensor};

/// The file that each tensor is in.
pub(crate) struct ShardIndex(Dict<String>);

impl ShardIndex {
    pub fn parse(json: &[u8]) -> Result<Self> {
        let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
        let index: Json = serde_json::from_slice(json).map_err(|error| error!(Format, "it is broken JSON: {error}"))?;
        let Some(map) = index.get("weight_map").and_then(Json::as_object) else {
            let start: String = index.to_string().chars().take(100).collect();
            bail!(Format, "it is JSON, but not the index of a sharded checkpoint: {start}");
        };
        // An index is data, so it cannot send its reader to other folders or hosts.
        let is_neighbour = |name: &&str| !name.contains(['/', '\\', ':']) && !["", ".", ".."].contains(name);
        let entry = |(key, file): (&String, &Json)| match file.as_str().filter(is_neighbour) {
            Some(file) => Ok((key.clone(), file.to_owned())),
            None => bail!(Format, "the shard {file} is not the name of a file beside the index"),
        };
        map.iter().map(entry).collect::<Result<_>>().map(Self)
    }

    pub fn files(&self) -> Vec<&str> {
        let mut files: Vec<&str> = self.0.values().map(|file| &**file).collect();
        files.sort_unstable();
        files.dedup();
        files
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
