//! The last layer, which runs the row's body.

use std::mem;

use super::{Call, overlap};
use crate::{
    DType, Result, Tensor, is_grad_enabled,
    mode::Modes,
    table::{Body, Op, Value, mismatch},
    tensor::{Layout, Window},
};

pub(super) fn layer(call: &mut Call) -> Result<Value> {
    let view = |layout: Layout| call.subject().alias(call.subject().window().with_layout(layout));
    match (call.op.body, call.in_place) {
        (Body::Pointwise(choose), false) => choose(call.args)?.evaluate().map(Value::Tensor),
        (Body::Pointwise(choose), true) => {
            choose(call.args)?.evaluate_into(&call.subject().window())?;
            Ok(call.args[0].clone())
        }
        (Body::View(look), false) => Ok(Value::Tensor(view(look(call.args)?))),
        (Body::View(look), true) => {
            call.subject().set_window(view(look(call.args)?).window());
            Ok(call.args[0].clone())
        }
        (Body::Views(look), _) => Ok(Value::Tensors(look(call.args)?.into_iter().map(view).collect())),
        (Body::Compute(body), _) => compute(body, call),
        (Body::Write(body), _) => write(body, call),
    }
}

fn compute(body: fn(&[Value]) -> Result<Value>, call: &Call) -> Result<Value> {
    let _mode = (!call.is_composite()).then(|| Modes::BARE.enter());
    let mut result = body(call.args)?;
    if call.in_place {
        return store(call.op, &result, call.subject());
    }
    // A primitive's results get a history of their own, so they cannot be its arguments in disguise.
    for tensor in result.tensors_mut().iter_mut().filter(|_| !call.is_composite()) {
        if tensor.history().is_some() || call.tensors().any(|argument| argument.shares_storage(tensor)) {
            *tensor = tensor.deep_clone()?;
        }
    }
    Ok(result)
}

fn write(body: fn(&[Value]) -> Result<()>, call: &mut Call) -> Result<Value> {
    let _mode = (!call.is_composite()).then(|| Modes::BARE.enter());
    if !call.in_place {
        let copy = Value::Tensor(call.subject().deep_clone()?);
        let original = mem::replace(&mut call.args[0], copy);
        let outcome = body(call.args);
        let copy = mem::replace(&mut call.args[0], original);
        return outcome.map(|()| copy);
    }
    if !call.is_composite() {
        let target = call.subject().window();
        overlap::check_target(&target)?;
        for source in call.args[1..].iter_mut().flat_map(Value::tensors_mut) {
            if let Some(copy) = overlap::copy_if_in_the_way(&source.window(), &target)? {
                *source = Tensor::from_window(copy);
            }
        }
    }
    body(call.args)?;
    Ok(call.args[0].clone())
}

/// Ends an in-place call whose result was computed elsewhere.
pub(super) fn store(op: &Op, result: &Value, target: &Tensor) -> Result<Value> {
    let Value::Tensor(result) = result else { mismatch() };
    if op.grows_in_place && result.shape() != target.shape() {
        if is_grad_enabled() && target.requires_grad() {
            // Its history is that of the old shape, and lives on in `result`.
            target.check_writable()?;
            target.detach_()?;
        }
        target.set_data(&result.zeros_like()?)?;
    }
    check_fits(&result.shape(), result.dtype(), &target.window())?;
    target.copy_(result).map(Value::Tensor)
}

/// An in-place op changes neither the shape of its target nor the kind of number that it holds.
pub(super) fn check_fits(shape: &[usize], dtype: DType, target: &Window) -> Result<()> {
    ensure!(
        **target.shape() == *shape,
        Shape,
        "a result of shape {shape:?} cannot be written in place to a tensor of shape {}",
        target.shape()
    );
    ensure!(dtype.can_cast(target.dtype), DType, "a {dtype} result cannot be written in place to {}", target.dtype);
    Ok(())
}
