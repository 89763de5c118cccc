//! Finds the row for an ATen target, and puts the node's arguments in the row's order.
//!
//! Rows have PyTorch's names, so most targets are found by name, and their overload by the arguments. An argument goes
//! to the parameter of its name. Those that ATen names differently fill the required parameters that are left, in
//! order.

use super::{
    graph::Expr,
    spelling::{self, Arguments},
};
use crate::{
    DType, ops,
    table::{Kind, Op, Value},
};

/// Arguments that cannot change a result here, if the row has no parameter for them.
const IGNORED: [&str; 13] = [
    "layout",
    "pin_memory",
    "memory_format",
    "physical_layout",
    "non_blocking",
    "implicit",
    "half_to_float",
    "path",
    "cudnn_enable",
    "cudnn_enabled",
    "benchmark",
    "deterministic",
    "allow_tf32",
];

/// How a row is called to serve a target.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Plain,
    InPlace,
    /// The row only writes in place, and the target does not.
    OnCopy,
}

pub(super) struct Resolved {
    pub op: &'static Op,
    pub form: Form,
    pub args: Vec<Expr>,
}

/// `name` is without its leading underscores.
pub(super) fn resolve(name: &str, overload: &str, mut args: Arguments) -> Option<Resolved> {
    // Names are compared without `linalg_`, so it is the places that tell `linalg_norm` from `norm`.
    let (name, places) = match name.strip_prefix("linalg_") {
        Some(name) => (name, Op::LINALG),
        None => (name, !Op::LINALG),
    };
    let name = spelling::respell(name, overload, &mut args);
    let aten_only = ops::aten_rows().filter(|op| op.name.starts_with("aten_linalg_") == (places == Op::LINALG));
    let public = ops::table().filter(|op| op.places & places != 0);
    let rows: Vec<_> = aten_only.chain(public).filter_map(|op| Some((op, form_of(op, name)?))).collect();
    // A number stands for a tensor only where no overload takes it as it is.
    [false, true].into_iter().find_map(|wraps_numbers| {
        rows.iter().find_map(|&(op, form)| {
            let mut args = arrange(op, &args, wraps_numbers)?;
            // A row without an in-place form may have an `inplace` flag instead.
            let flag = op.params.iter().position(|param| param.name == "inplace");
            let Some(flag) = flag.filter(|_| form == Form::InPlace && op.in_place_name.is_none()) else {
                return Some(Resolved { op, form, args });
            };
            args[flag] = Expr::scalar(true);
            Some(Resolved { op, form: Form::Plain, args })
        })
    })
}

/// How `op` serves the target `name`, if it does.
fn form_of(op: &Op, name: &str) -> Option<Form> {
    let bare = |name: &'static str| name.trim_start_matches("aten_").trim_start_matches("linalg_");
    let (plain, in_place) = (bare(op.name), op.in_place_name.map(bare));
    let has_flag = || op.params.iter().any(|param| param.name == "inplace");
    if in_place == Some(name) || name.strip_suffix('_') == Some(plain) && has_flag() {
        Some(Form::InPlace)
    } else if plain == name {
        Some(Form::Plain)
    } else {
        (plain.strip_suffix('_') == Some(name)).then_some(Form::OnCopy)
    }
}

/// One expression for each parameter of `op`, if it takes these arguments.
fn arrange(op: &Op, args: &Arguments, wraps_numbers: bool) -> Option<Vec<Expr>> {
    let mut given: Vec<Option<&Expr>> = vec![None; op.params.len()];
    let mut unplaced = Vec::new();
    let position = |name: &str| op.params.iter().position(|param| param.name == name);
    for (name, arg) in args {
        match position(name).or_else(|| position(spelling::synonym(name)?)) {
            Some(at) => given[at] = Some(arg),
            None if IGNORED.contains(name) || matches!(arg, Expr::Constant(Value::None)) => {}
            None => unplaced.push(arg),
        }
    }
    let mut unplaced = unplaced.into_iter();
    // The GPU has no `float64`, so what a program makes in it from nothing waits on the CPU until it is converted.
    let is_double = |arg: &Expr| matches!(arg, Expr::Constant(Value::Word(word)) if word == DType::Float64.name());
    let stays_on_cpu = position("input").is_none() && args.iter().any(|(_, arg)| is_double(arg));
    let mut exprs = Vec::new();
    for (param, arg) in op.params.iter().zip(given) {
        let arg =
            if arg.is_none() && param.default.is_none() && param.name != "device" { unplaced.next() } else { arg };
        let is_wrapped = |arg: &Expr| wraps_numbers && param.kind.has(Kind::TENSOR) && arg.fits(Kind::of(Kind::NUMBER));
        exprs.push(match arg {
            _ if param.name == "device" && stays_on_cpu => Expr::word("cpu"),
            _ if param.name == "device" => Expr::Device,
            Some(arg) if arg.fits(param.kind) || is_wrapped(arg) => arg.clone(),
            None | Some(Expr::Constant(Value::None)) if param.default.is_some() || param.kind.has(Kind::NONE) => {
                Expr::Constant(param.default_value())
            }
            _ => return None,
        });
    }
    unplaced.next().is_none().then_some(exprs)
}
