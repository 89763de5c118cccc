//! Lets an op wait for the values of a GPU tensor, though nothing in a browser can block.
//!
//! The op runs until it asks for values that have not arrived, and fails there. Once they are here it runs again from the
//! start, on copies of its arguments that were made at the call, and this time is given them.

use std::{any::Any, cell::RefCell, pin::Pin};

use crate::{
    Index, Result, Tensor,
    dispatch::dispatch,
    mode::Modes,
    table::{Args, Op, Value},
    tensor::Element,
};

/// A `Vec` of some element type.
type Values = Box<dyn Any>;

#[derive(Default)]
struct Replay {
    /// The answers to the op's requests, in the order in which it makes them.
    arrived: Vec<Values>,
    answered: usize,
    pending: Option<Pin<Box<dyn Future<Output = Result<Values>>>>>,
}

thread_local! {
    /// Set while an op that may wait is running.
    static REPLAY: RefCell<Option<Replay>> = const { RefCell::new(None) };
}

/// The values of a GPU tensor, if an earlier run of this op asked for them. Otherwise they are sent for.
pub(crate) fn arrived_values<T: Element>(tensor: &Tensor) -> Option<Vec<T>> {
    REPLAY.with_borrow_mut(|replay| {
        let replay = replay.as_mut()?;
        let Some(values) = replay.arrived.get(replay.answered) else {
            let read = tensor.to_vec::<T>();
            replay.pending = Some(Box::pin(async { Ok(Box::new(read.await?) as Values) }));
            return None;
        };
        replay.answered += 1;
        values.downcast_ref().cloned()
    })
}

/// Runs `op` as of now: what is written to its arguments afterwards, and the modes by then, make no difference.
pub(super) fn run(op: &'static Op, args: Args) -> Result<impl Future<Output = Result<Value>>> {
    let mut call = Waiting { op, modes: Modes::current(), replay: Replay::default() };
    let mut outcome = call.attempt(&args);
    let mut copies =
        if call.replay.pending.is_some() { args.iter().map(copy).collect::<Result<_>>()? } else { Args::new() };
    Ok(async move {
        while let Some(values) = call.replay.pending.take() {
            call.replay.arrived.push(values.await?);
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
        REPLAY.set(Some(Replay { answered: 0, ..std::mem::take(&mut self.replay) }));
        let outcome = dispatch(self.op, false, &mut args.clone());
        self.replay = REPLAY.take().unwrap_or_default();
        outcome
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
