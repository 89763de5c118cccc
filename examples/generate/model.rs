//! A language model's files, and the family that can run them.

use std::fs;

use cresset::{
    Device, Tensor,
    io::{self, Data, LoadOptions},
    quantization::Scheme,
};
use serde::Deserialize;
use serde_json::Value;
use tokenizers::Tokenizer;

use crate::{
    common::{Result, download::model_file},
    gpt2::{self, Gpt2},
    llama::{self, Llama},
};

/// The `read` of a [`Gpt2`] or a [`Llama`], which takes the ids and `scores_all`.
pub type Reader = Box<dyn FnMut(&[u32], bool) -> cresset::Result<Tensor>>;

enum Family {
    Gpt2(gpt2::Config),
    Llama(llama::Config),
}

/// All of a model but its weights.
pub struct Model {
    name: String,
    family: Family,
    pub tokenizer: Tokenizer,
    /// The token that stands for an empty prompt.
    start: Option<u32>,
    /// The tokens that end a text.
    pub ends: Vec<u32>,
}

impl Model {
    /// `name` is a folder, or a repository on Hugging Face.
    pub fn open(name: &str) -> Result<Self> {
        let config = read_json(name, "config.json")?;
        let family = match config["model_type"].as_str() {
            Some("llama") => llama::Config::deserialize(&config).map(Family::Llama),
            _ => gpt2::Config::deserialize(&config).map(Family::Gpt2),
        };
        let family = family.map_err(|error| format!("{name} is no GPT-2 or Llama that this example runs: {error}"))?;
        if let Family::Llama(config) = &family
            && let Some(feature) = config.unsupported()
        {
            return Err(format!("{name} uses {feature:?}, which this example lacks").into());
        }
        // The file has one id, a list of them, or none.
        let ids =
            |key| Vec::deserialize(&config[key]).unwrap_or_else(|_| Vec::from_iter(u32::deserialize(&config[key])));
        let tokenizer = Tokenizer::from_file(model_file(name, "tokenizer.json")?).map_err(tokenizer_error)?;
        let (starts, ends) = (ids("bos_token_id"), ids("eos_token_id"));
        Ok(Self { name: name.into(), family, tokenizer, start: starts.first().or(ends.first()).copied(), ends })
    }

    /// The tokens of a prompt. Unless a chat template has done it, a Llama's tokenizer may mark the start.
    pub fn encode(&self, text: &str, is_templated: bool) -> Result<Vec<u32>> {
        let marks_start = matches!(self.family, Family::Llama(_)) && !is_templated;
        let ids = self.tokenizer.encode(text, marks_start).map_err(tokenizer_error)?.get_ids().to_vec();
        Ok(if ids.is_empty() { vec![self.start.ok_or("the model needs a prompt")?] } else { ids })
    }

    /// Refuses a text of more tokens than the model reads.
    pub fn check_length(&self, length: usize) -> Result<()> {
        let name = &self.name;
        let most = match &self.family {
            Family::Gpt2(config) => config.n_positions,
            Family::Llama(config) => config.max_position_embeddings,
        };
        if length > most {
            return Err(format!("the prompt and its continuation take {length} tokens, but {name} reads {most}").into());
        }
        Ok(())
    }

    /// The weights, as `float32` where they are not quantised.
    pub fn load_weights(&self, device: Device, scheme: Option<Scheme>) -> Result<Data> {
        let path = model_file(&self.name, "model.safetensors")?;
        let quantized = if let Family::Gpt2(_) = self.family { gpt2::quantized } else { llama::quantized };
        let ready = |(key, weight): (String, Tensor)| {
            let weight = match scheme.and_then(|scheme| quantized(&key, &weight, scheme)) {
                Some(packed) => packed?,
                None if weight.is_floating_point() => weight.float()?,
                None => weight,
            };
            Ok((key, weight.into()))
        };
        let stored = io::load_with(path, LoadOptions::new().device(device))?.to_tensors()?;
        Ok(Data::Dict(stored.into_iter().map(ready).collect::<Result<_>>()?))
    }

    /// Begins a text, with room for `capacity` tokens.
    pub fn begin(&self, weights: &Data, capacity: usize) -> Result<Reader> {
        Ok(match &self.family {
            Family::Gpt2(config) => {
                let mut gpt2 = Gpt2::new(*config, weights, capacity)?;
                Box::new(move |ids, scores_all| gpt2.read(&to_tensor(ids)?, scores_all))
            }
            Family::Llama(config) => {
                let mut llama = Llama::new(config, weights, capacity)?;
                Box::new(move |ids, scores_all| llama.read(&to_tensor(ids)?, scores_all))
            }
        })
    }
}

pub fn to_tensor(ids: &[u32]) -> cresset::Result<Tensor> {
    Tensor::from_slice(&ids.iter().copied().map(i64::from).collect::<Vec<_>>(), [ids.len()])
}

pub fn read_json(model: &str, name: &str) -> Result<Value> {
    let text = fs::read(model_file(model, name)?).map_err(|error| format!("{model}/{name}: {error}"))?;
    Ok(serde_json::from_slice(&text).map_err(|error| format!("{model}/{name}: {error}"))?)
}

pub fn tokenizer_error(error: tokenizers::Error) -> Box<dyn std::error::Error> {
    format!("the tokenizer: {error}").into()
}
