//! The layer that stops at the first NaN.

use super::{Call, autocast};
use crate::{Result, Tensor, mode::Modes, profiler::recorder, table::Value};

pub(super) fn layer(call: &mut Call) -> Result<Value> {
    let modes = Modes::current();
    if !modes.anomaly {
        return autocast::layer(call);
    }
    recorder::acting("anomaly");
    // An op may make a NaN on the way and then mask it, so only what the user gets is looked at.
    let _mode = Modes { anomaly: false, ..modes }.enter();
    let came_with_nan = has_nan(call.tensors())?;
    let result = autocast::layer(call)?;
    // A tensor that is made from no other holds the NaN that was asked for, or is not written yet.
    let is_computed = call.tensors().next().is_some() && !call.op.name.contains("empty");
    ensure!(
        came_with_nan || !is_computed || !has_nan(result.tensors())?,
        Autograd,
        "made NaN from inputs that had none"
    );
    Ok(result)
}

/// Waits for the device.
pub(crate) fn has_nan<'a>(tensors: impl IntoIterator<Item = &'a Tensor>) -> Result<bool> {
    let _mode = Modes::BARE.enter();
    for input in tensors.into_iter().filter(|tensor| tensor.is_floating_point()) {
        if map!(Predicate, |input| float: truth(is_nan(input)))?.evaluate()?.sum()?.values_now::<bool>()?[0] {
            return Ok(true);
        }
    }
    Ok(false)
}
