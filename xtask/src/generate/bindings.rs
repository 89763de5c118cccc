//! Writes the TypeScript through which JavaScript calls the table: signatures, and a one-line body for each name.

use super::{
    table::{Accepts, Entry, Place, Returns, Row, Timing},
    types,
};

const HEADER: &str = r#"// Made from the op table by `cargo xtask build`. Do not edit.

import * as $ from "../src/call.js";
import type { Index } from "../src/indexing.js";
import type { Generator } from "../src/random.js";
import type { Tensor } from "../src/tensor.js";
import type { Device, DType, Int, Real, Scalar } from "../src/types.js";
"#;

/// The name and source of each generated file.
pub fn bindings(table: &[Entry]) -> [(&'static str, String); 5] {
    // Indexing has a syntax of its own, which `pkg/src/tensor.ts` spells by hand.
    let takes_indices = |entry: &Entry| entry.overloads[0].params.iter().any(|param| param.takes(Accepts::Indices));
    let (indexing, ordinary): (Vec<_>, Vec<_>) = table.iter().enumerate().partition(|(_, entry)| takes_indices(entry));
    let all_at = |place| -> String {
        ordinary.iter().filter(|(_, entry)| entry.place == place).map(|&(id, entry)| forms(id, entry)).collect()
    };
    let ids = indexing.iter().filter(|(_, entry)| entry.place == Place::Method);
    let methods = format!(
        "{HEADER}import {{ Handle }} from \"../src/handle.js\";\n\n\
         /** The methods and properties of a tensor that are ops. */\n\
         export abstract class TensorOps extends Handle {{\n{}{}}}\n",
        all_at(Place::Property),
        all_at(Place::Method)
    );
    [
        ("torch.ts", format!("{HEADER}{}", all_at(Place::Torch))),
        ("functional.ts", format!("{HEADER}{}", all_at(Place::Functional))),
        ("linalg.ts", format!("{HEADER}{}", all_at(Place::Linalg))),
        ("methods.ts", methods),
        (
            "indexing.ts",
            ids.map(|(id, entry)| format!("export const {} = {id};\n", entry.name.to_uppercase())).collect(),
        ),
    ]
}

/// An entry under its name, and under its twin's.
fn forms(id: usize, entry: &Entry) -> String {
    let form = |suffix, is_promise| form(id, entry, &format!("{}{suffix}", entry.name), is_promise);
    match entry.timing() {
        Timing::Immediate => form("", false),
        Timing::Promised => form("", true) + &form("Sync", false),
        Timing::Twinned => form("", false) + &form("Async", true),
    }
}

fn form(id: usize, entry: &Entry, name: &str, is_promise: bool) -> String {
    let local = types::identifier(name);
    let (head, alias) = match entry.place {
        Place::Property => {
            let docs = docs(entry, &entry.overloads[0]);
            return format!("\n{docs}get {name}(): Tensor {{ return $.call({id}, [], this) as Tensor; }}\n");
        }
        Place::Method => (name.to_owned(), String::new()),
        _ if local == name => (format!("export function {name}"), String::new()),
        _ => (format!("function {local}"), format!("export {{ {local} as {name} }};\n")),
    };
    let mut source = String::from("\n");
    for row in &entry.overloads {
        let result = types::result(entry, row);
        let result = if is_promise { format!("Promise<{result}>") } else { result };
        for parameters in types::parameter_lists(row, entry.receivers()) {
            source += &format!("{}{head}({parameters}): {result};\n", docs(entry, row));
        }
    }
    format!("{source}{head}(...args: unknown[]): unknown {{ return {}; }}\n{alias}", body(id, entry, is_promise))
}

fn body(id: usize, entry: &Entry, is_promise: bool) -> String {
    let args = if entry.name == "full" { "$.withFloatFill(args)" } else { "args" };
    let receiver = if entry.place == Place::Method { ", this" } else { "" };
    let (name, operands) = (&entry.name, format!("{id}, {args}{receiver}"));
    let call = match entry.timing() {
        _ if entry.in_place => format!("$.callInPlace({operands})"),
        _ if is_promise => format!("$.callAsync({operands})"),
        Timing::Immediate => format!("$.call({operands})"),
        Timing::Promised => format!("$.callNow(\"{name}\", {operands})"),
        Timing::Twinned => format!("$.callNow(\"{name}Async\", {operands})"),
    };
    let fields = entry.overloads.iter().find_map(|row| match &row.returns {
        Returns::Fields(fields) => Some(fields.iter().map(|field| field.trim_end_matches('?')).collect::<Vec<_>>()),
        _ => None,
    });
    match (fields, is_promise) {
        (Some(fields), false) => format!("$.named({call}, {fields:?})"),
        (Some(fields), true) => format!("{call}.then((result) => $.named(result, {fields:?}))"),
        (None, false) if entry.gives_boolean() => format!("$.truthSync(\"{name}Sync\", {call})"),
        (None, true) if entry.gives_boolean() => format!("{call}.then($.truth)"),
        (None, _) => call,
    }
}

fn docs(entry: &Entry, row: &Row) -> String {
    let defaults = row.params.iter().filter_map(|param| {
        param
            .default
            .as_ref()
            .filter(|default| *default != "null")
            .map(|default| format!("`{} = {default}`", param.name))
    });
    let defaults = defaults.collect::<Vec<_>>().join(", ");
    let in_place = if entry.in_place { " In place." } else { "" };
    let defaults = if defaults.is_empty() { defaults } else { format!(" Defaults: {defaults}.") };
    format!("/** {}{in_place}{defaults} */\n", row.docs.replace("*/", "*\\/"))
}
