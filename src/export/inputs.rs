//! What a program's caller passes: matched to the parameters of `forward`, and checked against what was exported.

use super::{
    graph::{Expr, Slot},
    run::Frame,
    schema::{self, Json},
    scope::{Scope, name_in},
    tree::{Tree, keys_of},
};
use crate::{
    DType, Result, Scalar, Tensor,
    io::{Data, Dict},
    table::Value,
};

/// What one leaf of the inputs was at the export.
enum Expected {
    Tensor(DType, Vec<Expr>),
    /// An integer that may vary.
    Size(Expr),
    /// A value that is built into the graph. It may be left out.
    Fixed(Value),
}

/// A dynamic size, such as `s77`, and its bounds.
struct Symbol {
    slot: Slot,
    least: i64,
    most: i64,
}

/// What a program takes.
pub(super) struct Inputs {
    /// The parameters of `forward`, with the keywords last.
    params: Vec<(String, Tree)>,
    positional: usize,
    leaves: Vec<(Slot, Expected)>,
    symbols: Vec<Symbol>,
}

impl Inputs {
    /// `signature` is the schema's `ModuleCallSignature`.
    pub fn new(signature: &Json) -> Result<Self> {
        let parts = if let Tree::List(parts) = Tree::parse(&signature["in_spec"])? { parts } else { Vec::new() };
        let Ok([Tree::List(args), Tree::Dict(keywords)]) = <[Tree; 2]>::try_from(parts) else {
            return Err(schema::unexpected("arguments and keywords", &signature["in_spec"]));
        };
        let name =
            |at: usize| signature["forward_arg_names"][at].as_str().map_or_else(|| format!("args_{at}"), str::to_owned);
        let positional = args.len();
        let params = args.into_iter().enumerate().map(|(at, tree)| (name(at), tree)).chain(keywords).collect();
        Ok(Self { params, positional, leaves: Vec::new(), symbols: Vec::new() })
    }

    /// Adds the next leaf, which is the `argument` of `graph` in `slot`.
    pub fn add(&mut self, slot: Slot, argument: &Json, graph: &Json, scope: &mut Scope) -> Result<()> {
        let (tag, value) = schema::tagged(argument)?;
        let expected = match (tag, name_in(value)) {
            ("as_tensor", Some(name)) => {
                let meta = &graph["tensor_values"][name];
                Expected::Tensor(schema::dtype(&meta["dtype"])?, scope.sizes(&meta["sizes"])?)
            }
            ("as_sym_int", Some(name)) => Expected::Size(scope.size(&graph["sym_int_values"][name])?),
            _ => match scope.read(argument)? {
                Expr::Constant(value) => Expected::Fixed(value),
                _ => bail!(Unsupported, "it has an input {tag:.40}, which cresset does not read"),
            },
        };
        self.leaves.push((slot, expected));
        Ok(())
    }

    /// Takes the bounds of the symbols that the leaves have.
    pub fn constrain(&mut self, ranges: &Json, scope: &Scope) {
        for (name, &slot) in scope.symbols.iter() {
            // Export reasons as if sizes were never 0 or 1, and PyTorch still runs a program on those.
            let least = ranges[name]["min_val"].as_i64().filter(|&least| least > 2).unwrap_or(0);
            let most = ranges[name]["max_val"].as_i64().unwrap_or(i64::MAX);
            self.symbols.push(Symbol { slot, least, most });
        }
    }

    /// Each leaf's path and value. A last dict holds keywords, unless its position takes a dict.
    pub fn flatten<'a>(&self, args: &'a [Data]) -> Result<Vec<(String, Option<&'a Data>)>> {
        let takes_dict = |at: usize| at < self.positional && matches!(self.params[at].1, Tree::Dict(_));
        let (args, keywords) = match args {
            [args @ .., Data::Dict(keywords)] if !takes_dict(args.len()) => (args, Some(keywords)),
            _ => (args, None),
        };
        let names = || keys_of(&self.params);
        ensure!(args.len() <= self.params.len(), Value, "{} inputs came, and it takes only {}", args.len(), names());
        for keyword in keywords.into_iter().flat_map(Dict::keys) {
            let at = self.params.iter().position(|(name, _)| name == keyword);
            let at =
                at.ok_or_else(|| error!(Value, "there is no input {keyword}; it was exported with {}", names()))?;
            ensure!(at >= args.len(), Value, "{keyword} is given both by position and by keyword");
        }
        let mut leaves = Vec::new();
        for (at, (name, tree)) in self.params.iter().enumerate() {
            tree.flatten(name.clone(), args.get(at).or_else(|| keywords?.get(name)), &mut leaves)?;
        }
        ensure!(leaves.len() == self.leaves.len(), Format, "the program's signature does not describe its inputs");
        Ok(leaves)
    }

    /// Checks what [`Inputs::flatten`] gave, and puts it and the dynamic sizes in their slots.
    /// A floating-point input may also have the dtype that the weights have been converted to.
    pub fn bind(&self, given: &[(String, Option<&Data>)], converted: Option<DType>, frame: &mut Frame) -> Result<()> {
        for ((name, data), (slot, expected)) in given.iter().zip(&self.leaves) {
            let value = match (data, expected) {
                (None, Expected::Fixed(value)) => value.clone(),
                (None, _) => bail!(Value, "the input {name} is missing"),
                (Some(data), _) => {
                    to_value(data).ok_or_else(|| error!(Value, "{name} was not exported as nested data"))?
                }
            };
            match (expected, &value) {
                (Expected::Tensor(dtype, shape), Value::Tensor(tensor)) => {
                    let (its, device) = (tensor.dtype(), tensor.device());
                    let fits = its == *dtype || dtype.is_floating_point() && Some(its) == converted;
                    ensure!(fits, DType, "{name} is {its}, but was exported as {dtype}");
                    ensure!(
                        device == frame.device,
                        Device,
                        "{name} is on the {device}, and the model on the {}",
                        frame.device
                    );
                    self.bind_shape(name, tensor, shape, frame)?;
                }
                (Expected::Tensor(..), _) => bail!(Value, "{name} is {value}, but was exported as a tensor"),
                (Expected::Size(size), _) => {
                    let fits = matches!(value, Value::Scalar(Scalar::Int(int)) if self.bind_size(size, int, frame));
                    ensure!(fits, Value, "{name} is {value}, but was exported as {}", self.describe(size, frame));
                }
                (Expected::Fixed(fixed), _) => {
                    let is_same = match (fixed, &value) {
                        (Value::Scalar(a), Value::Scalar(b)) => a.to_f64().total_cmp(&b.to_f64()).is_eq(),
                        _ => fixed.to_string() == value.to_string(),
                    };
                    ensure!(is_same, Value, "{name} is {value}, but the export fixed it at {fixed}");
                }
            }
            frame.slots[*slot] = value;
        }
        Ok(())
    }

    fn bind_shape(&self, name: &str, tensor: &Tensor, expected: &[Expr], frame: &mut Frame) -> Result<()> {
        let shape = tensor.shape();
        let before: Vec<_> = self.symbols.iter().map(|symbol| frame.slots[symbol.slot].clone()).collect();
        let mut sizes = expected.iter().zip(shape.iter());
        if shape.len() == expected.len() && sizes.all(|(size, &actual)| self.bind_size(size, actual as i64, frame)) {
            return Ok(());
        }
        // The error gives the shapes that would have done, so it forgets the symbols that this one has bound.
        self.symbols.iter().zip(before).for_each(|(symbol, value)| frame.slots[symbol.slot] = value);
        let wanted: Vec<_> = expected.iter().map(|size| self.describe(size, frame)).collect();
        bail!(Shape, "{name} has shape {shape}, but was exported for [{}]", wanted.join(", "))
    }

    /// Whether `size` can be `actual`. A symbol in it that has no value yet gets one.
    fn bind_size(&self, size: &Expr, actual: i64, frame: &mut Frame) -> bool {
        if let Some((&Symbol { slot, least, most }, base, step)) = self.unbound(size, frame) {
            let Some(symbol) = actual.checked_sub(base).and_then(|rest| rest.checked_div(step)) else { return false };
            if !(least..=most).contains(&symbol) {
                return false;
            }
            frame.slots[slot] = Value::Scalar(symbol.into());
        }
        evaluate(size, frame) == Some(actual)
    }

    /// The symbol without a value in `size`, which export makes `base + step * symbol`; and that base and step.
    fn unbound(&self, size: &Expr, frame: &mut Frame) -> Option<(&Symbol, i64, i64)> {
        let mut found = None;
        size.visit_slots(&mut |slot| found = found.or(matches!(frame.slots[slot], Value::None).then_some(slot)));
        let symbol = self.symbols.iter().find(|symbol| Some(symbol.slot) == found)?;
        let [base, next] = [0, 1].map(|trial| {
            frame.slots[symbol.slot] = Value::Scalar(Scalar::Int(trial));
            evaluate(size, frame)
        });
        frame.slots[symbol.slot] = Value::None;
        Some((symbol, base?, next?.checked_sub(base?)?))
    }

    /// The values that `size` may have, for an error.
    #[cold]
    fn describe(&self, size: &Expr, frame: &mut Frame) -> String {
        let Some((&Symbol { least, most, .. }, base, step)) = self.unbound(size, frame) else {
            return evaluate(size, frame).map_or_else(|| "?".into(), |size| size.to_string());
        };
        let at = |symbol: i64| symbol.saturating_mul(step).saturating_add(base);
        let range =
            if most == i64::MAX { format!("{} or more", at(least)) } else { format!("{} to {}", at(least), at(most)) };
        if step == 1 { range } else { format!("{range} in steps of {step}") }
    }
}

fn evaluate(size: &Expr, frame: &Frame) -> Option<i64> {
    if let Ok(Value::Scalar(size)) = frame.value(size) { Some(size.to_i64()) } else { None }
}

fn to_value(data: &Data) -> Option<Value> {
    Some(match data {
        Data::Null => Value::None,
        Data::Bool(flag) => Value::Scalar((*flag).into()),
        Data::Int(int) => Value::Scalar((*int).into()),
        Data::Float(float) => Value::Scalar((*float).into()),
        Data::Text(text) => Value::Word(text.clone().into()),
        Data::Tensor(tensor) => Value::Tensor(tensor.clone()),
        _ => return None,
    })
}
