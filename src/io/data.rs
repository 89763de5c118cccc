//! Nested data: what a file holds, an optimiser saves, and an exported model takes and gives.

use std::ops::Index;

use indexmap::IndexMap;

use crate::{Error, Result, Tensor};

/// How deeply lists and dicts may nest, in what is loaded and in what is saved.
pub(crate) const MAX_DEPTH: usize = 48;

/// Tensors, numbers and text, nested in lists and dicts. Python's tuples and sets come as lists.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Data {
    /// Python's `None`.
    #[default]
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// An integer.
    Int(i64),
    /// A floating-point number.
    Float(f64),
    /// A string.
    Text(String),
    /// A string of bytes.
    Bytes(Vec<u8>),
    /// A tensor.
    Tensor(Tensor),
    /// Values in a row.
    List(Vec<Data>),
    /// Values by name.
    Dict(Dict),
}

/// Values by name, in the order of their insertion. A Python dict's integer keys come as their digits.
#[derive(Clone, Debug)]
pub struct Dict<T = Data>(IndexMap<String, T>);

macro_rules! accessors {
    ($($method:ident -> $type:ty, $noun:literal, $($pattern:pat => $value:expr),+;)+) => {
        impl Data {$(
            #[doc = concat!("The value if it is ", $noun, ", else a `Format` error.")]
            pub fn $method(&self) -> Result<$type> {
                match self {
                    $($pattern => Ok($value),)+
                    other => bail!(Format, "expected {}, but found {}", $noun, other.noun()),
                }
            }
        )+}
    };
}

accessors! {
    as_bool -> bool, "a boolean", Data::Bool(flag) => *flag;
    as_int -> i64, "an integer", Data::Int(int) => *int;
    as_float -> f64, "a number", Data::Float(float) => *float, Data::Int(int) => *int as f64;
    as_text -> &str, "a string", Data::Text(text) => text;
    as_tensor -> &Tensor, "a tensor", Data::Tensor(tensor) => tensor;
    as_list -> &[Data], "a list", Data::List(list) => list;
    as_dict -> &Dict, "a dict", Data::Dict(dict) => dict;
}

impl Data {
    /// The value under `key` of a dict, else a `Format` error.
    pub fn get(&self, key: &str) -> Result<&Data> {
        self.as_dict()?.get(key).ok_or_else(|| error!(Format, "the dict has no key {key:?}"))
    }

    /// The tensors of a dict that holds nothing else, such as a module's state.
    pub fn to_tensors(&self) -> Result<Dict<Tensor>> {
        let tensor = |(key, value): (&str, &Data)| match value {
            Data::Tensor(tensor) => Ok((key.to_owned(), tensor.clone())),
            other => Err::<_, Error>(error!(Format, "expected a tensor under {key:?}, but found {}", other.noun())),
        };
        self.as_dict()?.iter().map(tensor).collect()
    }

    pub(crate) fn noun(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "a boolean",
            Self::Int(_) => "an integer",
            Self::Float(_) => "a float",
            Self::Text(_) => "a string",
            Self::Bytes(_) => "bytes",
            Self::Tensor(_) => "a tensor",
            Self::List(_) => "a list",
            Self::Dict(_) => "a dict",
        }
    }
}

macro_rules! data_from {
    ($($type:ty => $variant:ident),+) => {$(
        impl From<$type> for Data {
            fn from(value: $type) -> Self {
                Self::$variant(value.into())
            }
        }
    )+};
}

data_from! {
    bool => Bool, i32 => Int, i64 => Int, f32 => Float, f64 => Float, &str => Text, String => Text, Tensor => Tensor
}

impl<T: Into<Data>> From<Option<T>> for Data {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl<T: Into<Data>> From<Vec<T>> for Data {
    fn from(list: Vec<T>) -> Self {
        Self::List(list.into_iter().map(Into::into).collect())
    }
}

impl<T: Into<Data>> From<Dict<T>> for Data {
    fn from(dict: Dict<T>) -> Self {
        dict.into_iter().collect()
    }
}

/// Makes a dict.
impl<K: Into<String>, T: Into<Data>> FromIterator<(K, T)> for Data {
    fn from_iter<I: IntoIterator<Item = (K, T)>>(entries: I) -> Self {
        Self::Dict(entries.into_iter().map(|(key, value)| (key, value.into())).collect())
    }
}

impl<T> Dict<T> {
    /// An empty dict.
    pub fn new() -> Self {
        Self(IndexMap::new())
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether it has no entry.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The value under `key`.
    pub fn get(&self, key: &str) -> Option<&T> {
        self.0.get(key)
    }

    /// Sets the value under `key`, and gives the one that was there.
    pub fn insert(&mut self, key: impl Into<String>, value: T) -> Option<T> {
        self.0.insert(key.into(), value)
    }

    /// Takes out the value under `key`. The others keep their order.
    pub fn remove(&mut self, key: &str) -> Option<T> {
        self.0.shift_remove(key)
    }

    /// The entries.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &T)> {
        self.0.iter().map(|(key, value)| (&**key, value))
    }

    /// The keys.
    pub fn keys(&self) -> impl ExactSizeIterator<Item = &str> {
        self.0.keys().map(|key| &**key)
    }

    /// The values.
    pub fn values(&self) -> impl ExactSizeIterator<Item = &T> {
        self.0.values()
    }
}

impl<T> Default for Dict<T> {
    fn default() -> Self {
        Self::new()
    }
}

/// Panics if there is no such key, as a map does.
impl<T> Index<&str> for Dict<T> {
    type Output = T;

    fn index(&self, key: &str) -> &T {
        &self.0[key]
    }
}

impl<K: Into<String>, T> FromIterator<(K, T)> for Dict<T> {
    fn from_iter<I: IntoIterator<Item = (K, T)>>(entries: I) -> Self {
        Self(entries.into_iter().map(|(key, value)| (key.into(), value)).collect())
    }
}

impl<T> IntoIterator for Dict<T> {
    type Item = (String, T);
    type IntoIter = std::vec::IntoIter<(String, T)>;

    fn into_iter(self) -> Self::IntoIter {
        Vec::from_iter(self.0).into_iter()
    }
}
