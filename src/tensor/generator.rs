//! The state of random number generation.

use std::sync::{Arc, LazyLock};

use crate::{kernel::Philox, sync::Lock};

/// The seed of a new generator in PyTorch.
const DEFAULT_SEED: u64 = 67_280_421_310_721;

/// As in PyTorch, a program that sets no seed draws other numbers in each run.
static DEFAULT: LazyLock<Generator> = LazyLock::new(|| Generator::new(fresh_seed()));

#[cfg(not(target_family = "wasm"))]
fn fresh_seed() -> u64 {
    std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), ())
}

#[cfg(target_family = "wasm")]
fn fresh_seed() -> u64 {
    (js_sys::Math::random() * (1u64 << 53) as f64) as u64
}

/// A stream of random numbers, the same on every device and for any number of threads. Clones share their place in it.
#[derive(Clone)]
pub struct Generator(Arc<Lock<Philox>>);

impl Default for Generator {
    fn default() -> Self {
        Self::new(DEFAULT_SEED)
    }
}

impl Generator {
    /// The start of the stream for `seed`.
    pub fn new(seed: u64) -> Self {
        Self(Arc::new(Lock::new(Philox { seed, counter: 0 })))
    }

    /// Goes to the start of the stream for `seed`.
    pub fn manual_seed(&self, seed: u64) {
        self.set_state(Philox { seed, counter: 0 });
    }

    /// The seed of the stream.
    pub fn initial_seed(&self) -> u64 {
        self.state().seed
    }

    /// The generator that ops use when they are given none.
    pub(crate) fn global() -> &'static Generator {
        &DEFAULT
    }

    pub(crate) fn state(&self) -> Philox {
        *self.0.lock()
    }

    pub(crate) fn set_state(&self, state: Philox) {
        *self.0.lock() = state;
    }

    /// Reserves the part of the stream for `count` elements.
    pub(crate) fn advance(&self, count: usize) -> Philox {
        let mut state = self.0.lock();
        let start = *state;
        state.counter = state.counter.wrapping_add(count as u64);
        start
    }
}

/// Seeds the generator that ops use when they are given none.
pub fn manual_seed(seed: u64) {
    Generator::global().manual_seed(seed);
}
