//! The dispatcher: a fixed stack of layers, each of which acts on a call or lets it pass to the next.
//!
//! | Layer | Acts | By |
//! | --- | --- | --- |
//! | [`profile`] | under a profiler | noting the call, its tensors and its time |
//! | [`anomaly`] | under `detect_anomaly` | looking for NaN in the result |
//! | [`autocast`] | under `autocast`, if the row has a rule | converting the arguments |
//! | [`record`] | if an argument requires a gradient | adding a node to the graph |
//! | [`aliases`] | on views and writes | linking a view to its base, and counting versions |
//! | [`execute`] | always | running the row's body |

#[macro_use]
mod pointwise;
mod aliases;
mod anomaly;
mod autocast;
mod execute;
mod overlap;
mod profile;
mod record;

use std::mem;

pub(crate) use anomaly::has_nan;
pub(crate) use pointwise::{Map, Promote, Term, Unpromoted};

use crate::{
    Result, Tensor,
    kernel::blamed_on,
    table::{Args, Body, Op, Output, Value, mismatch},
};

/// An op on its way down the layers.
struct Call<'a> {
    op: &'static Op,
    in_place: bool,
    args: &'a mut [Value],
}

impl Call<'_> {
    /// The tensor that an in-place call writes, or that a view looks at.
    fn subject(&self) -> &Tensor {
        let Value::Tensor(tensor) = &self.args[0] else { mismatch() };
        tensor
    }

    fn tensors(&self) -> impl Iterator<Item = &Tensor> {
        self.args.iter().flat_map(Value::tensors)
    }

    /// Whether the body is made of other ops, which the layers see one by one.
    fn is_composite(&self) -> bool {
        self.op.derivative.is_none() && matches!(self.op.body, Body::Compute(_) | Body::Write(_))
    }
}

/// Runs a row on one argument for each of its parameters. The layers may replace arguments.
pub(crate) fn dispatch(op: &'static Op, in_place: bool, args: &mut [Value]) -> Result<Value> {
    let name = op.in_place_name.filter(|_| in_place).unwrap_or(op.name);
    let in_place = in_place || op.always_in_place() || op.is_asked_in_place(args);
    blamed_on(name, || profile::layer(name, &mut Call { op, in_place, args }))
}

/// [`dispatch`] for a Rust method, which gives its receiver, the other required arguments and perhaps optional ones.
///
/// It takes the values out of both lists, so the hundreds of callers need no code to drop them.
#[inline(never)]
pub(crate) fn call<T: Output>(
    op: &'static Op,
    in_place: bool,
    receiver: Option<&Tensor>,
    given: &mut [Value],
    options: &mut [Option<Value>],
) -> Result<T> {
    let mut args = Args::new();
    if let Some(receiver) = receiver {
        args.push(Value::Tensor(receiver.clone()));
    }
    complete(op, given, options, &mut args);
    dispatch(op, in_place, &mut args).map(T::from_value)
}

fn complete(op: &Op, given: &mut [Value], options: &mut [Option<Value>], args: &mut Args) {
    for value in given {
        args.push(mem::take(value));
    }
    for (at, param) in op.params[args.len()..].iter().enumerate() {
        args.push(options.get_mut(at).and_then(Option::take).unwrap_or_else(|| param.default_value()));
    }
}
