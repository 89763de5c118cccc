//! A storage's place on the GPU: a block that holds its elements, or a recipe that would compute them.

use std::sync::{
    Arc, MutexGuard, Weak,
    atomic::{AtomicU64, Ordering},
};

use super::{
    allocator::{Block, Purpose},
    context::{Context, Loan},
    fusion::Recipe,
    platform::Shared,
};
use crate::{
    Result,
    sync::Lock,
    tensor::{self, Storage},
};

/// Recipes and waiting launches hold this rather than the [`Storage`], so the floors above cannot tell that they exist.
#[derive(Clone)]
pub(crate) struct Memory(Arc<Inner>);

struct Inner {
    context: Shared<Context>,
    id: u64,
    bytes: u64,
    state: Lock<State>,
}

#[derive(Default)]
pub(super) struct State {
    /// Only a recipe may lack one.
    pub loan: Option<Loan>,
    pub recipe: Option<Arc<Recipe>>,
    /// Whether a kernel has computed the recipe on its way to something else. The next one that needs it stores it.
    pub was_inlined: bool,
    /// Whether anything has written or read it.
    pub is_used: bool,
    /// The recipes that read it, and so must be stored before it is written.
    pub readers: Recipes,
}

impl Memory {
    pub(super) fn new(context: Shared<Context>, bytes: u64) -> Result<Self> {
        static MADE: AtomicU64 = AtomicU64::new(0);
        let id = MADE.fetch_add(1, Ordering::Relaxed);
        let state = State { loan: Some(Loan::new(&context, bytes, Purpose::Tensor)?), ..State::default() };
        Ok(Self(Arc::new(Inner { context, id, bytes, state: Lock::new(state) })))
    }

    pub(super) fn of(storage: &Storage) -> Result<&Self> {
        match &storage.buffer {
            tensor::Buffer::Gpu(memory) => Ok(memory),
            tensor::Buffer::Cpu(_) => bail!(Device, "a GPU kernel was given a tensor on the CPU"),
        }
    }

    pub(super) fn context(&self) -> &Shared<Context> {
        &self.0.context
    }

    pub(super) fn bytes(&self) -> u64 {
        self.0.bytes
    }

    /// Tells it from every other. An address would not, since a recipe remembers leaves that have been freed.
    pub(super) fn id(&self) -> u64 {
        self.0.id
    }

    /// How many storages, recipes and operands hold it.
    pub(super) fn holders(&self) -> usize {
        Arc::strong_count(&self.0)
    }

    /// Whether one binding can reach all of it.
    pub(super) fn fits_a_binding(&self) -> bool {
        self.bytes() <= self.context().limits.binding_bytes
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock()
    }

    pub(super) fn recipe(&self) -> Option<Arc<Recipe>> {
        self.state().recipe.clone()
    }

    /// Its block, which a recipe gets only now.
    pub(super) fn block(&self) -> Result<Block> {
        let mut state = self.state();
        state.is_used = true;
        let loan = match state.loan.take() {
            Some(loan) => loan,
            None => Loan::new(self.context(), self.bytes(), Purpose::Tensor)?,
        };
        Ok(state.loan.insert(loan).block.clone())
    }
}

/// Memories that were recipes when they were added, oldest first. The list does not keep them alive.
#[derive(Default)]
pub(super) struct Recipes(Vec<Weak<Inner>>);

impl Recipes {
    pub fn push(&mut self, memory: &Memory) {
        // A full list sheds what is no longer waiting before it grows.
        if self.0.len() == self.0.capacity() {
            self.0 = self.waiting().iter().map(|memory| Arc::downgrade(&memory.0)).collect();
            self.0.reserve(self.0.len() + 1);
        }
        self.0.push(Arc::downgrade(&memory.0));
    }

    /// Those that are still alive, and still recipes.
    pub fn waiting(&self) -> Vec<Memory> {
        self.0.iter().filter_map(Weak::upgrade).map(Memory).filter(|memory| memory.recipe().is_some()).collect()
    }
}
