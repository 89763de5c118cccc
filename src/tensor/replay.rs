//! Lets code wait for the values of a GPU tensor, though nothing in a browser can block.
//!
//! The code runs until it asks for values that have not arrived, and fails there. Once they are here it runs again from
//! the start, and this time is given them.

use std::{any::Any, cell::RefCell, mem, pin::Pin};

use super::{Element, Tensor};
use crate::Result;

/// A `Vec` of some element type.
type Values = Box<dyn Any>;

#[derive(Default)]
pub(crate) struct Replay {
    /// The answers to the code's requests, in the order in which it makes them.
    arrived: Vec<Values>,
    answered: usize,
    pending: Option<Pin<Box<dyn Future<Output = Result<Values>>>>>,
}

thread_local! {
    /// Set during an attempt.
    static REPLAY: RefCell<Option<Replay>> = const { RefCell::new(None) };
}

impl Replay {
    /// Runs `body` with the values that have arrived so far.
    pub fn attempt<T>(&mut self, body: impl FnOnce() -> T) -> T {
        REPLAY.set(Some(Self { answered: 0, ..mem::take(self) }));
        let outcome = body();
        *self = REPLAY.take().unwrap_or_default();
        outcome
    }

    /// Whether the last attempt failed for want of values.
    pub fn is_waiting(&self) -> bool {
        self.pending.is_some()
    }

    /// Waits for those values.
    pub async fn wait(&mut self) -> Result<()> {
        if let Some(values) = self.pending.take() {
            self.arrived.push(values.await?);
        }
        Ok(())
    }
}

/// The values of a GPU tensor, if an earlier attempt asked for them. Otherwise they are sent for.
pub(super) fn arrived_values<T: Element>(tensor: &Tensor) -> Option<Vec<T>> {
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
