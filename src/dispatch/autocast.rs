//! The layer that runs each op in the precision that suits it.

use super::{Call, record};
use crate::{
    DType, Result,
    mode::Modes,
    profiler::recorder,
    table::{Autocast, Value},
};

pub(super) fn layer(call: &mut Call) -> Result<Value> {
    let modes = Modes::current();
    let (Some(lower), Some(rule), false) = (modes.autocast, call.op.autocast, call.in_place) else {
        return record::layer(call);
    };
    recorder::acting("autocast");
    let _mode = Modes { autocast: None, ..modes }.enter();
    let dtype = match rule {
        Autocast::Lower => lower,
        Autocast::Float32 => DType::Float32,
        Autocast::Widest => {
            let dtypes = call.tensors().map(|tensor| tensor.dtype()).filter(|&dtype| is_eligible(dtype));
            dtypes.reduce(DType::promote).unwrap_or(lower)
        }
    };
    for tensor in call.args.iter_mut().flat_map(Value::tensors_mut).filter(|tensor| is_eligible(tensor.dtype())) {
        *tensor = tensor.to_dtype(dtype)?;
    }
    record::layer(call)
}

/// Whoever uses `float64` wants its precision.
fn is_eligible(dtype: DType) -> bool {
    dtype.widened() == DType::Float32
}
