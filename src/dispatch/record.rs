//! The layer that builds the autograd graph.

use super::{Call, aliases, execute};
use crate::{
    Result, Tensor,
    autograd::{Edge, PendingNode},
    is_grad_enabled,
    profiler::recorder,
    table::{Body, Value},
    tensor::room::ensure_room_for_nodes,
};

pub(super) fn layer(call: &mut Call) -> Result<Value> {
    if !is_grad_enabled() || !call.tensors().any(Tensor::requires_grad) {
        return aliases::layer(call);
    }
    let Some(derivative) = call.op.derivative else {
        let overwrites_its_input = call.in_place && !matches!(call.op.body, Body::Write(_));
        return if overwrites_its_input { compute_then_copy(call) } else { aliases::layer(call) };
    };
    if !derivative.reaches_a_gradient(call.args) {
        return aliases::layer(call);
    }
    recorder::acting("autograd");
    ensure_room_for_nodes()?;
    if call.in_place {
        call.subject().check_writable()?;
    }
    let pending = PendingNode::before(derivative, call.args, call.in_place)?;
    let result = aliases::layer(call)?;
    let node = pending.after(call.op.returns, result.tensors())?;
    for (output, tensor) in result.tensors().iter().enumerate().filter(|(_, tensor)| tensor.is_floating_point()) {
        let edge = Edge { node: node.clone(), output };
        match call.in_place && !matches!(call.op.body, Body::View(_)) {
            true => tensor.record_write(edge)?,
            false => tensor.set_edge(edge),
        }
    }
    Ok(result)
}

/// The in-place form of a row that has no node of its own. It works on a copy, since its ops may save their input.
fn compute_then_copy(call: &mut Call) -> Result<Value> {
    let target = call.subject().clone();
    call.args[0] = Value::Tensor(target.deep_clone()?);
    let result = aliases::layer(&mut Call { op: call.op, in_place: false, args: call.args })?;
    execute::store(call.op, &result, &target)
}
