//! Finds what a graph does with its parameters, and readies its matrix products for quantised ones.
//!
//! A quantised weight always has a row for each output, whichever way its floats lay. So a transposition passes it on
//! as it is, and a product with it is `linear`.

use super::graph::{Action, Expr, Graph, Slot, Step};
use crate::{
    Result,
    kernel::Packing,
    nn::Uses,
    options::LinearOptions,
    table::{Op, Value},
};

/// What is done with each of `parameters` and its transposes, by slot. Steps that multiply by one or transpose it
/// become [`Action::OnWeight`].
pub(super) fn trace_weights(graph: &mut Graph, parameters: &mut dyn Iterator<Item = Slot>) -> Vec<Uses> {
    let mut uses = vec![Uses::NONE; graph.slot_count];
    // The parameter that a slot holds, and whether it is transposed.
    let mut origins: Vec<Option<(Slot, bool)>> = vec![None; graph.slot_count];
    parameters.for_each(|slot| origins[slot] = Some((slot, false)));
    for step in &mut graph.steps {
        let mut followed = None;
        if let Action::Call { op, in_place: false } = step.action
            && let Some((at, effect)) = effect_of(op, step)
            && let Expr::Slot(slot, _) = step.args[at]
            && let Some((parameter, is_transposed)) = origins[slot]
        {
            followed = Some(at);
            uses[parameter] |= match (effect, is_transposed) {
                (Effect::Linear, false) | (Effect::Product, true) => Uses::LINEAR,
                (Effect::Linear, true) | (Effect::Product, false) => Uses::TRANSPOSED,
                (Effect::Lookup, false) => Uses::LOOKUP,
                (Effect::Lookup, true) => Uses::OTHER,
                (Effect::Transposition, _) => {
                    step.results.iter().for_each(|&result| origins[result] = Some((parameter, !is_transposed)));
                    Uses::NONE
                }
            };
            if matches!(effect, Effect::Product | Effect::Transposition) {
                step.action = Action::OnWeight { op, at };
            }
        }
        for (at, arg) in step.args.iter().enumerate() {
            if followed != Some(at) {
                note_other_use(arg, &origins, &mut uses);
            }
        }
    }
    graph.outputs.iter().for_each(|output| note_other_use(output, &origins, &mut uses));
    uses
}

fn note_other_use(expr: &Expr, origins: &[Option<(Slot, bool)>], uses: &mut [Uses]) {
    expr.visit_slots(&mut |slot| origins[slot].iter().for_each(|&(parameter, _)| uses[parameter] |= Uses::OTHER));
}

/// What an op does with a weight.
#[derive(Clone, Copy)]
enum Effect {
    Linear,
    Lookup,
    /// The weight is the right factor.
    Product,
    Transposition,
}

/// Which argument of `step` could be a quantised weight, and what is done with it.
fn effect_of(op: &Op, step: &Step) -> Option<(usize, Effect)> {
    let number =
        |expr: &Expr| if let Expr::Constant(Value::Scalar(number)) = expr { number.to_f64() } else { f64::NAN };
    let swaps = |a, b| (number(a) - number(b)).abs() % 2.0 == 1.0;
    Some(match (op.name, &*step.args) {
        ("linear", _) => (1, Effect::Linear),
        ("aten_embedding", _) => (0, Effect::Lookup),
        ("mm" | "matmul", _) => (1, Effect::Product),
        ("addmm", [.., beta, alpha]) if number(beta) == 1.0 && number(alpha) == 1.0 => (2, Effect::Product),
        ("t", _) => (0, Effect::Transposition),
        ("transpose", [_, a, b]) if swaps(a, b) => (0, Effect::Transposition),
        ("permute", [_, Expr::List(dims)]) if dims.first().map(number).is_some_and(|dim| dim.abs() == 1.0) => {
            (0, Effect::Transposition)
        }
        _ => return None,
    })
}

/// The result of an [`Action::OnWeight`], if its weight is quantised.
pub(super) fn with_quantized(args: &[Value], at: usize) -> Option<Result<Value>> {
    let weight = args[at].tensors().first().filter(|weight| Packing::of(&weight.window()).is_some())?;
    let result = match &args[..at] {
        [bias @ .., Value::Tensor(input)] => {
            input.linear_with(weight, LinearOptions::new().bias(bias.first().and_then(|bias| bias.tensors().first())))
        }
        _ => Ok(weight.clone()),
    };
    Some(result.map(Value::Tensor))
}
