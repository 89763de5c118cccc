//! Trades time for memory: a stretch of the graph saves nothing, and is computed again when its gradient is wanted.

use std::{cell::RefCell, sync::Arc};

use super::saved::Snapshot;
use crate::{
    Generator, Result, Tensor,
    kernel::Philox,
    mode::Modes,
    sync::{Lock, Shareable},
};

trait Segment: Fn(&[Tensor]) -> Result<Vec<Tensor>> + Shareable {}
impl<F: Fn(&[Tensor]) -> Result<Vec<Tensor>> + Shareable> Segment for F {}

/// All that it takes to run a segment again with the same results.
struct Frame {
    segment: Box<dyn Segment>,
    /// With whether each requires a gradient, which decides what gets saved.
    inputs: Vec<(Snapshot, bool)>,
    modes: Modes,
    random: Philox,
    /// What the last run saved, until each node has taken its own.
    recomputed: Lock<Vec<Option<Snapshot>>>,
}

/// What becomes of the tensors that ops on this thread save.
enum Saving {
    AsUsual,
    /// They are only counted.
    Deferring(Arc<Frame>, usize),
    Collecting(Vec<Option<Snapshot>>),
}

thread_local! {
    static SAVING: RefCell<Saving> = const { RefCell::new(Saving::AsUsual) };
}

/// Runs `body` with `saving` in force, and gives that back as `body` left it.
fn while_saving<T>(saving: Saving, body: impl FnOnce() -> T) -> (T, Saving) {
    struct Restore(Saving);
    impl Drop for Restore {
        fn drop(&mut self) {
            SAVING.with_borrow_mut(|saving| std::mem::swap(saving, &mut self.0));
        }
    }
    let _outer = Restore(SAVING.replace(saving));
    (body(), SAVING.replace(Saving::AsUsual))
}

/// Runs `segment` on `inputs` without keeping its intermediate results, and once more during the backward pass, with
/// the same random numbers and autocast. Parameters that it captures get their gradients too.
pub fn checkpoint(
    segment: impl Fn(&[Tensor]) -> Result<Vec<Tensor>> + Shareable + 'static,
    inputs: &[&Tensor],
) -> Result<Vec<Tensor>> {
    let frame = Arc::new(Frame {
        segment: Box::new(segment),
        inputs: inputs.iter().map(|input| (Snapshot::of(input), input.requires_grad())).collect(),
        modes: Modes::current(),
        random: Generator::global().state(),
        recomputed: Lock::default(),
    });
    let inputs: Vec<Tensor> = inputs.iter().copied().cloned().collect();
    while_saving(Saving::Deferring(frame.clone(), 0), || (frame.segment)(&inputs)).0
}

/// The place of a tensor among those that a segment saves.
pub(super) struct Deferred {
    frame: Arc<Frame>,
    index: usize,
    shape: crate::Dims,
}

/// Sees each tensor that is about to be saved, and gives what to keep instead, if anything.
pub(super) fn intercept(tensor: &Tensor) -> Option<Deferred> {
    SAVING.with_borrow_mut(|saving| match saving {
        Saving::AsUsual => None,
        Saving::Deferring(frame, count) => {
            *count += 1;
            Some(Deferred { frame: frame.clone(), index: *count - 1, shape: tensor.shape() })
        }
        Saving::Collecting(saved) => {
            saved.push(Some(Snapshot::of(tensor)));
            None
        }
    })
}

impl Deferred {
    pub fn get(&self) -> Result<Tensor> {
        let take = || self.frame.recomputed.lock().get_mut(self.index).and_then(Option::take);
        let snapshot = match take() {
            Some(snapshot) => Some(snapshot),
            None => self.frame.recompute().map(|()| take())?,
        };
        let tensor = snapshot.map(|snapshot| snapshot.get().cloned()).transpose()?;
        let refusal = || error!(Autograd, "a checkpointed function did not do the same ops when it was run again");
        tensor.filter(|tensor| tensor.shape() == self.shape).ok_or_else(refusal)
    }
}

impl Frame {
    fn recompute(&self) -> Result<()> {
        let _mode = self.modes.enter();
        let revive = |(input, requires_grad): &(Snapshot, bool)| input.get()?.detach()?.requires_grad_(*requires_grad);
        let inputs: Vec<Tensor> = self.inputs.iter().map(revive).collect::<Result<_>>()?;
        let random = Generator::global().state();
        Generator::global().set_state(self.random);
        let (outcome, saving) = while_saving(Saving::Collecting(Vec::new()), || (self.segment)(&inputs));
        Generator::global().set_state(random);
        if let Saving::Collecting(saved) = saving {
            *self.recomputed.lock() = saved;
        }
        outcome.map(drop)
    }
}
