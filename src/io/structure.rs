//! Nested data in a safetensors file: the tensors go under their dotted paths, and the rest in the metadata.
//!
//! The metadata's `cresset` entry is the JSON `{"version": 1, "value": …}`. In it null, booleans, integers, strings and
//! lists stand as they are, and the rest as `{"float": "1.5"}`, `{"tensor": name}`, `{"bytes": [0, 255]}` and
//! `{"dict": {…}}`.

use std::cell::Cell;

use serde_json::{Map, json};

use super::{
    Data, Dict,
    data::MAX_DEPTH,
    json::{self, Json},
    safetensors::METADATA,
};
use crate::{Result, Tensor};

pub(super) const KEY: &str = "cresset";
const VERSION: u64 = 1;

/// The tensors in `data` by name, and the JSON that describes the rest.
pub(super) fn flatten(data: &Data) -> Result<(Dict<Tensor>, String)> {
    let mut tensors = Dict::new();
    let value = describe(data, &mut Vec::new(), &mut tensors)?;
    Ok((tensors, json!({ "version": VERSION, "value": value }).to_string()))
}

fn describe(data: &Data, path: &mut Vec<String>, tensors: &mut Dict<Tensor>) -> Result<Json> {
    ensure!(path.len() <= MAX_DEPTH, Value, "the data is nested more than {MAX_DEPTH} deep");
    let mut inner = |key: String, item: &Data| {
        path.push(key);
        let json = describe(item, path, tensors);
        path.pop();
        json
    };
    Ok(match data {
        Data::Null => Json::Null,
        Data::Bool(flag) => json!(flag),
        Data::Int(int) => json!(int),
        // As text, since JSON has no NaN or infinity.
        Data::Float(float) => json!({ "float": format!("{float:?}") }),
        Data::Text(text) => json!(text),
        Data::List(items) => {
            items.iter().enumerate().map(|(at, item)| inner(at.to_string(), item)).collect::<Result<_>>()?
        }
        Data::Dict(dict) => {
            let entries = dict.iter().map(|(key, item)| Ok((key.to_owned(), inner(key.to_owned(), item)?)));
            json!({ "dict": entries.collect::<Result<Map<_, _>>>()? })
        }
        Data::Tensor(tensor) => json!({ "tensor": insert_tensor(tensor.clone(), path, tensors) }),
        Data::Bytes(bytes) => json!({ "bytes": bytes }),
    })
}

/// Adds `tensor` under a name that no other has, and gives that name.
fn insert_tensor(tensor: Tensor, path: &[String], tensors: &mut Dict<Tensor>) -> String {
    let mut name = if path.is_empty() { "value".to_owned() } else { path.join(".") };
    while name == METADATA || tensors.get(&name).is_some() {
        name.push('_');
    }
    tensors.insert(&name, tensor);
    name
}

/// The data that `structure` describes, with a file's `tensors` in their places.
pub(super) fn rebuild(structure: &str, tensors: &Dict) -> Result<Data> {
    let json = json::parse(structure.as_bytes(), "its metadata")?;
    let version = &json["version"];
    ensure!(
        *version == VERSION,
        Format,
        "its layout has version {:.20}, and this release reads {VERSION}; upgrade cresset",
        version.to_string()
    );
    let reviver = Reviver { tensors, placed: Cell::new(0) };
    // Another tool may have added tensors and kept the metadata, and those must not be dropped without a word.
    let value = json.get("value").and_then(|value| reviver.revive(value, 0));
    let value = value.filter(|_| reviver.placed.get() == tensors.len());
    value.ok_or_else(|| error!(Format, "its metadata does not describe its tensors"))
}

struct Reviver<'a> {
    tensors: &'a Dict,
    placed: Cell<usize>,
}

impl Reviver<'_> {
    fn revive(&self, json: &Json, depth: usize) -> Option<Data> {
        let inner = |item| self.revive(item, depth + 1);
        Some(match json {
            _ if depth > MAX_DEPTH => return None,
            Json::Null => Data::Null,
            Json::Bool(flag) => Data::Bool(*flag),
            Json::Number(int) => Data::Int(int.as_i64()?),
            Json::String(text) => Data::Text(text.clone()),
            Json::Array(items) => Data::List(items.iter().map(inner).collect::<Option<_>>()?),
            Json::Object(tagged) => match tagged.iter().next().map(|(tag, value)| (&**tag, value))? {
                ("float", Json::String(digits)) => Data::Float(super::json::float(digits)?),
                ("tensor", Json::String(name)) => {
                    self.placed.update(|placed| placed + 1);
                    self.tensors.get(name)?.clone()
                }
                ("bytes", Json::Array(bytes)) => {
                    Data::Bytes(bytes.iter().map(|byte| byte.as_u64()?.try_into().ok()).collect::<Option<_>>()?)
                }
                ("dict", Json::Object(entries)) => {
                    entries.iter().map(|(key, item)| Some((key, inner(item)?))).collect::<Option<_>>()?
                }
                _ => return None,
            },
        })
    }
}
