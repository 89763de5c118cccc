//! A row's TypeScript signatures.

use super::table::{Accepts, Entry, Param, Place, Returns, Row};

/// Every parameter list that a row can be called with, after its first `receivers` parameters.
///
/// Keywords go in one last object, so there is a list for each point at which positions can give way to it.
pub fn parameter_lists(row: &Row, receivers: usize) -> Vec<String> {
    let params = &row.params[receivers..];
    let positional = row.positional - receivers;
    let required = params.iter().take_while(|param| param.default.is_none()).count();
    let operands = params[..required].iter().take_while(|param| param.takes(Accepts::Tensor)).count();
    let fewest = operands.max(1 - receivers).min(required);

    let mut lists: Vec<_> = (fewest..=positional).rev().map(|split| list(&params[..split], &params[split..])).collect();
    lists.rotate_left(positional - required);
    lists.extend(spread_list(row, receivers));
    lists
}

fn list(by_position: &[Param], by_keyword: &[Param]) -> String {
    let mut parts: Vec<_> =
        by_position.iter().map(|param| format!("{}: {}", identifier(&param.name), of(param))).collect();
    if !by_keyword.is_empty() {
        parts.push(format!(
            "options{}: {}",
            mark(by_keyword.iter().all(|param| param.default.is_some())),
            keywords(by_keyword)
        ));
    }
    parts.join(", ")
}

/// `view(2, 3)`, for the rows where `spread_from` in `src/table/bind.rs` allows it.
fn spread_list(row: &Row, receivers: usize) -> Option<String> {
    let last = row.positional.checked_sub(1).filter(|last| (receivers..=1).contains(last))?;
    let (before, param, by_keyword) = (&row.params[receivers..last], &row.params[last], &row.params[last + 1..]);
    row.params[..last].iter().all(|param| param.takes(Accepts::Tensor) || param.takes(Accepts::Text)).then_some(())?;
    let items = match param {
        _ if param.takes(Accepts::Tensors) => "Tensor[]",
        _ if param.takes(Accepts::Ints) => "Int[]",
        _ => return None,
    };
    let rest = match by_keyword {
        [] => items.to_owned(),
        _ => format!("{items} | [...{items}, {}]", keywords(by_keyword)),
    };
    let separator = if before.is_empty() { "" } else { ", " };
    Some(format!("{}{separator}...{}: {rest}", list(before, &[]), identifier(&param.name)))
}

fn keywords(params: &[Param]) -> String {
    let field = |param: &Param| format!("{}{}: {}", param.name, mark(param.default.is_some()), of(param));
    format!("{{ {} }}", params.iter().map(field).collect::<Vec<_>>().join("; "))
}

fn mark(is_optional: bool) -> &'static str {
    if is_optional { "?" } else { "" }
}

/// The type of a parameter, in the names of `pkg/src/types.ts`.
pub fn of(param: &Param) -> String {
    let takes = |accepts| param.takes(accepts);
    let takes_bool = takes(Accepts::False) && takes(Accepts::True);
    let named = [
        (takes(Accepts::Tensor), "Tensor"),
        (takes(Accepts::Tensors), "readonly Tensor[]"),
        (takes(Accepts::Float) && takes_bool, "Scalar"),
        (takes(Accepts::Float) && !takes_bool, "Real"),
        (takes(Accepts::Int) && !takes(Accepts::Float), "Int"),
        (takes_bool && !takes(Accepts::Float), "boolean"),
        (takes(Accepts::False) && !takes_bool, "false"),
        (takes(Accepts::True) && !takes_bool, "true"),
        (takes(Accepts::Floats), "readonly Real[]"),
        (takes(Accepts::Ints) && !takes(Accepts::Floats) && !takes(Accepts::Sizes), "readonly Int[]"),
        (takes(Accepts::Sizes), "readonly (Int | null)[]"),
        (takes(Accepts::Pair), "readonly [readonly Int[], readonly Int[]]"),
        (takes(Accepts::Text), "string"),
        (takes(Accepts::Indices), "readonly Index[]"),
        (takes(Accepts::Generator), "Generator"),
        (takes(Accepts::DType), "DType"),
        (takes(Accepts::Device), "Device"),
    ];
    let mut union: Vec<_> = named.iter().filter(|(applies, _)| *applies).map(|(_, name)| name.to_string()).collect();
    union.extend(param.words.iter().map(|word| format!("{word:?}")));
    union.extend(takes(Accepts::None).then(|| "null".into()));
    union.join(" | ")
}

pub fn result(entry: &Entry, row: &Row) -> String {
    match &row.returns {
        _ if entry.in_place && entry.place == Place::Method => "this".into(),
        _ if entry.gives_boolean() => "boolean".into(),
        Returns::Tensor => "Tensor".into(),
        Returns::List => "Tensor[]".into(),
        Returns::Fields(fields) => {
            let fields = fields.iter().map(|field| match field.strip_suffix('?') {
                Some(name) => (name, "Tensor | null"),
                None => (&**field, "Tensor"),
            });
            let typed = fields.clone().map(|(name, of)| format!("{}: {of}", identifier(name))).collect::<Vec<_>>();
            let named = fields.map(|(name, of)| format!("{name}: {of}")).collect::<Vec<_>>();
            format!("[{}] & {{ {} }}", typed.join(", "), named.join("; "))
        }
    }
}

/// `name`, changed if JavaScript reserves it.
pub fn identifier(name: &str) -> String {
    match name {
        "var" | "new" | "delete" | "default" | "function" | "class" | "in" | "eval" | "arguments" => format!("${name}"),
        _ => name.into(),
    }
}
