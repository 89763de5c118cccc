//! Runs an op that may wait for the values of a GPU tensor, by a [`Replay`] on copies of its arguments.

use crate::{
    Index, Result,
    dispatch::dispatch,
    mode::Modes,
    table::{Args, Op, Value},
    tensor::replay::Replay,
};

/// Runs `op` as of now: what is written to its arguments afterwards, and the modes by then, make no difference.
pub(super) fn run(op: &'static Op, args: Args) -> Result<impl Future<Output = Result<Value>>> {
    let mut call = Waiting { op, modes: Modes::current(), replay: Replay::default() };
    let mut outcome = call.attempt(&args);
    let mut copies = if call.replay.is_waiting() { args.iter().map(copy).collect::<Result<_>>()? } else { Args::new() };
    Ok(async move {
        while call.replay.is_waiting() {
            call.replay.wait().await?;
            outcome = call.attempt(&copies);
        }
        let result = outcome?;
        let Some(Value::Tensor(subject)) = copies.first() else { return Ok(result) };
        if !result.tensors().iter().any(|tensor| tensor.shares_storage(subject)) {
            return Ok(result);
        }
        // A view must be of the tensor itself.
        copies[0] = args[0].clone();
        call.attempt(&copies)
    })
}

struct Waiting {
    op: &'static Op,
    modes: Modes,
    replay: Replay,
}

impl Waiting {
    fn attempt(&mut self, args: &Args) -> Result<Value> {
        let _mode = self.modes.enter();
        self.replay.attempt(|| dispatch(self.op, false, &mut args.clone()))
    }
}

fn copy(argument: &Value) -> Result<Value> {
    let mut copy = argument.clone();
    for tensor in copy.tensors_mut() {
        *tensor = tensor.deep_clone()?;
    }
    if let Value::Indices(indices) = &mut copy {
        for index in indices {
            if let Index::Tensor(tensor) = index {
                *tensor = tensor.deep_clone()?;
            }
        }
    }
    Ok(copy)
}
