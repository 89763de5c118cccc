//! Writes the reference page: one line for each row of the table.

use std::collections::BTreeMap;

use super::{
    table::{Entry, Place, Row, Timing},
    types,
};

pub const REFERENCE: &str = "docs/ops.md";

const INTRODUCTION: &str = "\
# Ops

Made from the op table by `cargo xtask build`. Do not edit.

Every op runs on `\"cpu\"` and `\"gpu\"`. The dtypes are `bool`, `uint8`, `int8`, `int16`, `int32`, `int64`, `float16`,
`bfloat16`, `float32` and, on the CPU only, `float64`. They are promoted as in PyTorch, and an op that does not take one
raises a `dtype` error.

Arguments are listed as in Python: those after `*` are keywords only. In JavaScript, keywords go in one last object.
`x` stands for the first argument, and `F` for `torch.nn.functional`. In Rust, the name is a method or an associated
function of `Tensor`, and optional arguments go to its `…_with` form.

| Type | Takes |
| --- | --- |
| `Int` | a safe integer or a `BigInt` |
| `Real` | a number, a `BigInt` or `torch.asFloat(n)` |
| `Scalar` | a `Real` or a boolean |
";

pub fn reference(table: &[Entry]) -> String {
    let mut families: BTreeMap<&str, BTreeMap<&str, (&Row, Vec<&Entry>)>> = BTreeMap::new();
    for entry in table {
        for row in &entry.overloads {
            let family = families.entry(&row.family).or_default();
            family.entry(&row.rust_name).or_insert((row, Vec::new())).1.push(entry);
        }
    }
    let mut page = String::from(INTRODUCTION);
    for (family, rows) in families {
        let title = family[..1].to_uppercase() + &family[1..].replace('_', " ");
        page +=
            &format!("\n## {title}\n\n| JavaScript | Rust | Arguments | What it does |\n| --- | --- | --- | --- |\n");
        page.extend(rows.values().map(|(row, entries)| line(row, entries)));
    }
    page
}

fn line(row: &Row, entries: &[&Entry]) -> String {
    let spellings: Vec<_> = entries.iter().map(|entry| spelling(entry)).collect();
    let signature = format!("`({}): {}`", arguments(row), types::result(entries[0], row).replace("this", "Tensor"));
    let name = &entries[0].name;
    let notes = [
        Some(row.docs.clone()),
        row.is_view.then(|| "A view.".into()),
        (entries[0].timing() == Timing::Promised).then(|| format!("A promise; `{name}Sync` is for CPU tensors.")),
        (entries[0].timing() == Timing::Twinned).then(|| format!("`{name}Async` can wait for a GPU tensor's values.")),
        row.node.as_ref().map(|node| format!("Records `{node}`.")),
        row.autocast.as_ref().map(|rule| format!("Autocast: {}.", rule.to_lowercase())),
    ];
    let notes: Vec<_> = notes.into_iter().flatten().collect();
    let cells = [spellings.join(" "), format!("`{}`", row.rust_name), signature, notes.join(" ")];
    format!("| {} |\n", cells.map(|cell| cell.replace('|', "\\|")).join(" | "))
}

fn spelling(entry: &Entry) -> String {
    let owner = match entry.place {
        Place::Torch => "torch",
        Place::Method | Place::Property => "x",
        Place::Functional => "F",
        Place::Linalg => "torch.linalg",
    };
    format!("`{owner}.{}{}`", entry.name, if entry.place == Place::Property { "" } else { "()" })
}

fn arguments(row: &Row) -> String {
    let mut parts = Vec::new();
    for (at, param) in row.params.iter().enumerate() {
        parts.extend((at == row.positional).then(|| "*".into()));
        let default = param.default.as_ref().map(|default| format!(" = {default}")).unwrap_or_default();
        parts.push(format!("{}: {}{default}", param.name, types::of(param)));
    }
    parts.join(", ")
}
