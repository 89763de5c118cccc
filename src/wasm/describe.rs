//! The op table as JSON, for the generator in `xtask/src/generate`. Published builds leave this out.

use std::ffi::{CString, c_char};

use serde_json::{Value as Json, json};

use super::entries::{ENTRIES, Entry, camel_case};
use crate::{
    DType, Device, ops,
    table::{Body, Kind, Literal, Op, Param, Returns},
};

/// A plain export, so that it can be called before there is any glue.
// SAFETY: no other symbol has this name.
#[unsafe(no_mangle)]
extern "C" fn cresset_describe() -> *const c_char {
    let table = Json::from_iter(ENTRIES.iter().map(entry));
    CString::new(table.to_string()).expect("JSON escapes zero bytes").into_raw()
}

fn entry(entry: &Entry) -> Json {
    let place = match entry.place {
        Op::TORCH => "Torch",
        Op::METHOD => "Method",
        Op::PROPERTY => "Property",
        Op::FUNCTIONAL => "Functional",
        _ => "Linalg",
    };
    let overloads = Json::from_iter(entry.overloads.iter().copied().map(row));
    json!({ "name": camel_case(entry.name), "place": place, "in_place": entry.in_place, "overloads": overloads })
}

fn row(op: &Op) -> Json {
    json!({
        "docs": respelt(op.about.docs.trim()),
        "rust_name": op.about.rust_name,
        "family": op.about.module.split("::").nth(2),
        "params": Json::from_iter(op.params.iter().map(param)),
        "positional": op.positional,
        "returns": match op.returns {
            Returns::Tensor => json!("Tensor"),
            Returns::List => json!("List"),
            Returns::Fields(fields) => json!({ "Fields": Json::from_iter(fields.iter().copied().map(camel_case)) }),
        },
        "is_view": matches!(op.body, Body::View(_) | Body::Views(_)),
        "node": op.derivative.map(|derivative| derivative.name),
        "autocast": op.autocast.map(|rule| format!("{rule:?}")),
    })
}

/// Docs with the names of ops and parameters as JavaScript spells them.
fn respelt(docs: &str) -> String {
    let is_name =
        |word: &str| ops::table().any(|op| op.name == word || op.params.iter().any(|param| param.name == word));
    let respell = |piece: &str| {
        let word = piece.trim_end_matches(ends_a_word);
        if word.contains('_') && is_name(word) { camel_case(word) + &piece[word.len()..] } else { piece.into() }
    };
    docs.split_inclusive(ends_a_word).map(respell).collect()
}

fn ends_a_word(letter: char) -> bool {
    !letter.is_alphanumeric() && letter != '_'
}

fn param(&Param { name, kind, default }: &Param) -> Json {
    let (is_dtype, is_device) = (kind.words == DType::NAMES, kind.words == Device::NAMES);
    let accepts = [
        (kind.has(Kind::NONE), "None"),
        (kind.has(Kind::FALSE), "False"),
        (kind.has(Kind::TRUE), "True"),
        (kind.has(Kind::INT), "Int"),
        (kind.has(Kind::FLOAT), "Float"),
        (kind.has(Kind::INTS), "Ints"),
        (kind.has(Kind::FLOATS), "Floats"),
        (kind.has(Kind::SIZES), "Sizes"),
        (kind.has(Kind::PAIR), "Pair"),
        (kind.has(Kind::TEXT), "Text"),
        (kind.has(Kind::TENSOR), "Tensor"),
        (kind.has(Kind::TENSORS), "Tensors"),
        (kind.has(Kind::INDICES), "Indices"),
        (kind.has(Kind::GENERATOR), "Generator"),
        (is_dtype, "DType"),
        (is_device, "Device"),
    ];
    json!({
        "name": camel_case(name),
        "accepts": Json::from_iter(accepts.into_iter().filter_map(|(applies, name)| applies.then_some(name))),
        "words": if is_dtype || is_device { &[] } else { kind.words },
        "default": default.map(|literal| match literal {
            Literal::None => "null".into(),
            Literal::Scalar(scalar) => scalar.to_string().replace("inf", "Infinity"),
            Literal::Word(word) => format!("{word:?}"),
        }),
    })
}
