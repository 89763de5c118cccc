//! The op table as `src/wasm/describe.rs` gives it, with every name already spelt for JavaScript.

use std::path::Path;

use anyhow::Result;
use serde::Deserialize;

use crate::shell::{self, Run, command};

/// One name in one place. JavaScript calls it by its position in the table.
#[derive(Deserialize)]
pub struct Entry {
    pub name: String,
    pub place: Place,
    pub in_place: bool,
    pub overloads: Vec<Row>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
pub enum Place {
    Torch,
    Method,
    Property,
    Functional,
    Linalg,
}

#[derive(Deserialize)]
pub struct Row {
    pub docs: String,
    pub rust_name: String,
    /// The source file that declares it.
    pub family: String,
    pub params: Vec<Param>,
    /// How many of `params` can be given by position.
    pub positional: usize,
    pub returns: Returns,
    pub is_view: bool,
    /// The name of its node in the graph, if it has one of its own.
    pub node: Option<String>,
    pub autocast: Option<String>,
}

#[derive(Deserialize)]
pub struct Param {
    pub name: String,
    pub accepts: Vec<Accepts>,
    pub words: Vec<String>,
    /// As JavaScript source. A parameter without one is required.
    pub default: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
pub enum Accepts {
    None,
    False,
    True,
    Int,
    Float,
    Ints,
    Floats,
    Sizes,
    Pair,
    Text,
    Tensor,
    Tensors,
    Indices,
    Generator,
    DType,
    Device,
}

#[derive(Deserialize)]
pub enum Returns {
    Tensor,
    List,
    Fields(Vec<String>),
}

/// Whether an op returns a promise, which its name alone decides.
#[derive(Clone, Copy, PartialEq)]
pub enum Timing {
    /// It returns at once.
    Immediate,
    /// Its result's shape depends on values: it returns a promise, and has a `…Sync` twin.
    Promised,
    /// Only some of its forms need values: it returns at once, and has an `…Async` twin.
    Twinned,
}

impl Entry {
    pub fn timing(&self) -> Timing {
        match self.name.as_str() {
            "equal" | "allclose" | "nonzero" | "argwhere" | "maskedSelect" | "unique" | "uniqueConsecutive"
            | "bincount" => Timing::Promised,
            "narrow" | "tensorSplit" | "oneHot" | "repeatInterleave" => Timing::Twinned,
            _ => Timing::Immediate,
        }
    }

    /// Whether the row's 0-d `bool` tensor reaches JavaScript as a boolean.
    pub fn gives_boolean(&self) -> bool {
        matches!(self.name.as_str(), "equal" | "allclose")
    }

    /// How many leading parameters `this` stands for.
    pub fn receivers(&self) -> usize {
        usize::from(matches!(self.place, Place::Method | Place::Property))
    }
}

impl Param {
    pub fn takes(&self, accepts: Accepts) -> bool {
        self.accepts.contains(&accepts)
    }
}

/// Asks a wasm file that was built with the feature `__describe`, and leaves the answer for the fuzzer of the ops.
pub fn read_table(wasm: &Path) -> Result<Vec<Entry>> {
    let json = command("node xtask/js/describe.js").arg(wasm).read()?;
    shell::write("pkg/generated/table.json", &json)?;
    Ok(serde_json::from_str(&json)?)
}
