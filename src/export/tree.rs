//! How a program's flat inputs and outputs nest in lists and dicts: PyTorch's `TreeSpec`.

use super::schema::{self, Json};
use crate::{Result, io::Data};

pub(super) enum Tree {
    Leaf,
    /// A tuple, named or not, or a list.
    List(Vec<Tree>),
    /// A dict, a dataclass or one of Hugging Face's output classes.
    Dict(Vec<(String, Tree)>),
}

impl Tree {
    /// From the JSON in a string.
    pub fn parse(spec: &Json) -> Result<Self> {
        Self::from_json(&schema::parse(schema::text(spec)?.as_bytes())?[1])
    }

    fn from_json(spec: &Json) -> Result<Self> {
        let children = schema::list(&spec["children_spec"])?.iter().map(Self::from_json).collect::<Result<Vec<_>>>()?;
        if spec["type"].is_null() {
            return Ok(Self::Leaf);
        }
        // Each class has its own context, as JSON or as JSON in a string. Those with keys have them in one of three
        // places: first for a dataclass, under `dict_context` for a `defaultdict`, and as the whole for a dict.
        let parsed = spec["context"].as_str().and_then(|text| schema::parse(text.as_bytes()).ok());
        let context = parsed.as_ref().unwrap_or(&spec["context"]);
        let keys = [&context[0], &context["dict_context"], context].into_iter().find_map(Json::as_array);
        let key = |key: &Json| key.as_str().map_or_else(|| key.to_string(), str::to_owned);
        Ok(match keys.filter(|keys| keys.len() == children.len()) {
            Some(keys) => Self::Dict(keys.iter().map(key).zip(children).collect()),
            None => Self::List(children),
        })
    }

    /// Nests `leaves`. Nothing if there are too few.
    pub fn build(&self, leaves: &mut dyn Iterator<Item = Data>) -> Option<Data> {
        match self {
            Self::Leaf => leaves.next(),
            Self::List(items) => items.iter().map(|item| item.build(leaves)).collect::<Option<_>>().map(Data::List),
            Self::Dict(entries) => entries.iter().map(|(key, item)| Some((key, item.build(leaves)?))).collect(),
        }
    }

    /// Adds each leaf's path, and what `data` has there, to `leaves`.
    pub fn flatten<'a>(
        &self,
        path: String,
        data: Option<&'a Data>,
        leaves: &mut Vec<(String, Option<&'a Data>)>,
    ) -> Result<()> {
        match self {
            Self::Leaf => leaves.push((path, data)),
            Self::List(items) => {
                let (count, given) = (items.len(), data.map(Data::as_list).transpose().ok());
                let given = given.filter(|given| given.is_none_or(|given| given.len() == count));
                let given = given.ok_or_else(|| error!(Value, "{path} was exported as a list of {count}"))?;
                for (at, item) in items.iter().enumerate() {
                    item.flatten(format!("{path}[{at}]"), given.map(|given| &given[at]), leaves)?;
                }
            }
            Self::Dict(entries) => {
                let is_known = |key: &str| entries.iter().any(|(known, _)| known == key);
                let given = data.map(Data::as_dict).transpose().ok();
                let Some(given) = given.filter(|given| given.is_none_or(|given| given.keys().all(is_known))) else {
                    bail!(Value, "{path} was exported as a dict of {}", keys_of(entries));
                };
                for (key, item) in entries {
                    item.flatten(format!("{path}.{key}"), given.and_then(|given| given.get(key)), leaves)?;
                }
            }
        }
        Ok(())
    }
}

pub(super) fn keys_of(entries: &[(String, Tree)]) -> String {
    entries.iter().map(|(key, _)| &**key).collect::<Vec<_>>().join(", ")
}
