//! The layer that keeps track of shared memory: which tensor is a view of which, and when each was written.

use super::{Call, execute};
use crate::{
    Result,
    autograd::ViewOrigin,
    mode::Modes,
    profiler::recorder,
    table::{Body, Value},
};

pub(super) fn layer(call: &mut Call) -> Result<Value> {
    let result = execute::layer(call)?;
    let modes = Modes::current();
    match call.op.body {
        _ if modes.untracked => {}
        Body::Compute(_) if call.is_composite() && !call.in_place => {
            result.tensors().iter().for_each(|tensor| tensor.forget_unreachable_base());
        }
        // The ops that it is made of have counted.
        _ if call.is_composite() => {}
        _ if call.in_place => {
            recorder::acting("version");
            call.subject().bump_version();
        }
        Body::View(_) | Body::Views(_) => {
            recorder::acting("view");
            let origin = match call.op.body {
                _ if !modes.grad => ViewOrigin::NoGrad,
                Body::Views(_) => ViewOrigin::OneOfMany,
                _ => ViewOrigin::Ordinary,
            };
            result.tensors().iter().for_each(|view| view.link_to_base(call.subject(), origin));
        }
        _ => {}
    }
    Ok(result)
}
