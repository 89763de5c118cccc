//! Reads the JSON of PyTorch's export schema, in which anything missing or mistyped is a `Format` error.

pub(super) use serde_json::Value as Json;

use crate::{DType, Error, Result, io::elements::Encoding};

pub(super) fn parse(bytes: &[u8]) -> Result<Json> {
    serde_json::from_slice(bytes).map_err(|error| error!(Format, "its JSON is damaged: {error}"))
}

/// The refusal of `json` where the schema has `wanted`.
#[cold]
pub(super) fn unexpected(wanted: &str, json: &Json) -> Error {
    error!(Format, "it is damaged: expected {wanted}, but found {:.80}", json.to_string())
}

pub(super) fn list(json: &Json) -> Result<&[Json]> {
    json.as_array().map(Vec::as_slice).ok_or_else(|| unexpected("a list", json))
}

pub(super) fn text(json: &Json) -> Result<&str> {
    json.as_str().ok_or_else(|| unexpected("a string", json))
}

pub(super) fn int(json: &Json) -> Result<i64> {
    json.as_i64().ok_or_else(|| unexpected("an integer", json))
}

/// Infinities and NaN are strings.
pub(super) fn float(json: &Json) -> Result<f64> {
    json.as_f64().or_else(|| crate::io::json::float(json.as_str()?)).ok_or_else(|| unexpected("a number", json))
}

/// The tag and the value of a union, which is an object with one entry.
pub(super) fn tagged(json: &Json) -> Result<(&str, &Json)> {
    let entry = json.as_object().and_then(|object| object.iter().next());
    entry.map(|(tag, value)| (&**tag, value)).ok_or_else(|| unexpected("a tagged value", json))
}

/// How the elements of the schema's `ScalarType` are stored.
pub(super) fn encoding(json: &Json) -> Result<Encoding> {
    const NAMES: [&str; 13] = [
        "uint8",
        "int8",
        "int16",
        "int32",
        "int64",
        "float16",
        "float32",
        "float64",
        "complex32",
        "complex64",
        "complex128",
        "bool",
        "bfloat16",
    ];
    match int(json)? {
        number @ 1..=13 => Encoding::named(NAMES[number as usize - 1]),
        28 => Encoding::named("uint16"),
        29..=33 => Encoding::named("float8"),
        other => bail!(Unsupported, "it holds the dtype numbered {other}, which is no dtype of cresset's"),
    }
}

pub(super) fn dtype(json: &Json) -> Result<DType> {
    encoding(json).map(|encoding| encoding.dtype)
}
