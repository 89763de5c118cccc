//! The layer that tells the profiler of each call, and of what went in and came out.

use super::{Call, anomaly};
use crate::{
    Result,
    profiler::{EventKind, TensorInfo, recorder},
    table::Value,
};

#[inline]
pub(super) fn layer(name: &'static str, call: &mut Call) -> Result<Value> {
    if recorder::is_on() { profiled(name, call) } else { anomaly::layer(call) }
}

#[cold]
fn profiled(name: &'static str, call: &mut Call) -> Result<Value> {
    let inputs = TensorInfo::of_each(&mut call.tensors());
    let span = recorder::span(|| (name.into(), EventKind::Op { layers: Vec::new(), inputs, outputs: Vec::new() }));
    let result = anomaly::layer(call)?;
    let Some(op) = span.0 else { return Ok(result) };
    // The op's time leaves out that of describing its tensors.
    drop(span);
    let mut results = TensorInfo::of_each(&mut result.tensors().iter());
    op.amend(&mut |event| {
        if let EventKind::Op { outputs, .. } = &mut event.kind {
            std::mem::swap(outputs, &mut results);
        }
    });
    Ok(result)
}
