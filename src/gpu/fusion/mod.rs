//! Fusion: since only reads wait for the GPU, pointwise work can be put off, and then done together.
//!
//! - A pointwise result stays a [`Recipe`], which takes no buffer. Whatever reads it computes it on the way, once;
//!   after that, or before one of its inputs is written, it is stored.
//! - Storing is a *statement*. Statements join the launch that is still open, as long as no thread could see another's
//!   writes. That launch may be a kernel such as a matrix product, which then runs them on each result that it stores.
//!
//! Every step rounds to its dtype, so the bits are those that separate kernels would give.

mod open;
mod program;
mod view;

use std::{cell::Cell, sync::Arc};

use smallvec::SmallVec;

pub(super) use self::{
    open::{OpenLaunch, Operand},
    program::Program,
    view::{View, Walk},
};
use super::{
    context::Context,
    memory::{Memory, Recipes},
    shader::{Access, Text},
};
use crate::{
    DType, Result,
    profiler::recorder::{self, Ticket},
};

/// The longest chain of recipes, which bounds every recursion here.
const MOST_DEPTH: usize = 32;
/// The most stored memories that one recipe keeps alive. With its result, they fill WebGPU's default bindings.
const MOST_LEAVES: usize = 7;
/// A recipe may always keep alive an input of this many bytes.
const SMALL_BYTES: u64 = 64 << 10;

thread_local! {
    static IS_ENABLED: Cell<bool> = const { Cell::new(true) };
}

fn is_enabled() -> bool {
    IS_ENABLED.get()
}

/// Turns fusion on or off for this thread. It starts on. While it is off, each op launches its own kernels at once.
pub fn set_fusion(enabled: bool) {
    IS_ENABLED.set(enabled);
}

/// An operand of a formula.
pub(super) enum Term {
    View(View),
    /// The bits of a number of the compute type.
    Constant([u32; 2]),
}

/// A formula with its operands, for `count` elements.
pub(super) struct Recipe {
    text: Text,
    compute: DType,
    /// The dtype of the result.
    dtype: DType,
    count: usize,
    terms: Vec<Term>,
    /// The length of the longest chain of recipes that ends in it.
    depth: usize,
    /// The ids of the stored memories that it came to rest on when it was made.
    leaves: SmallVec<[u64; MOST_LEAVES]>,
    /// The op that asked for it, if a profiler saw that.
    event: Option<Ticket>,
}

impl Recipe {
    pub fn new(text: Text, compute: DType, dtype: DType, count: usize, terms: Vec<Term>) -> Self {
        Self { text, compute, dtype, count, terms, depth: 0, leaves: SmallVec::new(), event: recorder::current() }
    }

    fn inputs(&self) -> impl Iterator<Item = &Memory> {
        self.terms.iter().filter_map(|term| if let Term::View(view) = term { Some(&view.memory) } else { None })
    }

    fn is_fill(&self) -> bool {
        self.inputs().next().is_none()
    }

    /// Works out its depth and its leaves, and says whether they are within bounds.
    fn measure(&mut self) -> bool {
        let (mut depth, mut leaves) = (0, SmallVec::new());
        for input in self.inputs() {
            let (recipe, itself) = (input.recipe(), [input.id()]);
            depth = depth.max(recipe.as_ref().map_or(0, |recipe| recipe.depth));
            for &leaf in recipe.as_ref().map_or(&itself[..], |recipe| &recipe.leaves) {
                if !leaves.contains(&leaf) {
                    leaves.push(leaf);
                }
            }
        }
        (self.depth, self.leaves) = (depth + 1, leaves);
        self.depth <= MOST_DEPTH && self.leaves.len() <= MOST_LEAVES
    }

    /// Whether `out` is all of a new storage. A small result must not keep a large input alive, either.
    fn can_stand_for(&self, out: &View) -> bool {
        let bytes = self.count as u64 * self.dtype.itemsize() as u64;
        let most_held = bytes.max(4 * self.count as u64).max(SMALL_BYTES);
        let may_hold = |input: &Memory| input.bytes() <= most_held && input.fits_a_binding();
        out.walk.is_identity()
            && out.memory.bytes() == bytes
            && out.memory.fits_a_binding()
            && !out.memory.state().is_used
            && self.inputs().all(|input| may_hold(input) && input.id() != out.memory.id())
    }
}

/// Stands before a device's queue. Its lock comes before all others of that device.
#[derive(Default)]
pub(super) struct Fuser {
    open: Option<OpenLaunch>,
    recipes: Recipes,
}

impl Fuser {
    /// Makes `out` hold what `recipe` gives: by keeping the recipe if that is allowed, else by a statement.
    /// If `may_overlap`, two of its elements may share a place.
    pub fn assign(&mut self, context: &Context, mut recipe: Recipe, out: &View, may_overlap: bool) -> Result<()> {
        if !is_enabled() || !recipe.can_stand_for(out) {
            self.prepare_to_write(context, &out.memory)?;
            return self.add_statement(context, &recipe, out, may_overlap);
        }
        if !recipe.measure() {
            recipe.inputs().try_for_each(|input| self.ensure_stored(context, input))?;
            recipe.measure();
        }
        for input in recipe.inputs() {
            let mut state = input.state();
            state.is_used = true;
            state.readers.push(&out.memory);
        }
        self.recipes.push(&out.memory);
        let mut state = out.memory.state();
        // A recipe needs no block. A fill keeps its own, since `zeros` and its kin are how a program claims memory.
        state.loan.take_if(|_| !recipe.is_fill());
        (state.recipe, state.is_used) = (Some(Arc::new(recipe)), true);
        Ok(())
    }

    /// Runs a kernel. It reads the elements of `once` about once each, so those may be computed where they are read.
    pub fn launch(&mut self, context: &Context, mut launch: OpenLaunch, once: Vec<Operand>) -> Result<()> {
        for Operand { view, access, .. } in &launch.operands {
            match *access >= Access::Write {
                true => self.prepare_to_write(context, &view.memory)?,
                false => self.ensure_stored(context, &view.memory)?,
            }
        }
        let mut unplaced = once.len();
        for input in once {
            unplaced -= 1;
            let room = context.limits.bindings.saturating_sub(launch.bindings() + unplaced);
            let rests_on_open = |recipe: Arc<Recipe>| {
                let open = self.open.as_ref().filter(|open| open.tail == Some(recipe.count));
                open.is_some_and(|open| recipe.leaves.iter().any(|&leaf| open.writes(leaf)))
            };
            // Stored by the kernel that is still open, it costs no dispatch, now or when it is needed again.
            if input.view.memory.recipe().is_some_and(rests_on_open) {
                self.ensure_stored(context, &input.view.memory)?;
            }
            let program = self.flatten(context, &|| Program::reading(&input.view, room))?;
            match input.view.memory.recipe() {
                Some(_) => launch.compute_input(&input, &program),
                None => launch.operands.push(input),
            }
        }
        self.flush(context)?;
        if launch.tail.is_none() || !is_enabled() {
            return launch.dispatch(context);
        }
        self.open = Some(launch);
        Ok(())
    }

    /// Sees to it that `memory` is stored by the time that the open launch has run.
    pub fn ensure_stored(&mut self, context: &Context, memory: &Memory) -> Result<()> {
        let Some(recipe) = memory.recipe() else { return Ok(()) };
        let out = View { memory: memory.clone(), dtype: recipe.dtype, walk: Walk::run(0, recipe.count) };
        self.add_statement(context, &recipe, &out, false)?;
        memory.state().recipe = None;
        Ok(())
    }

    /// Queues the open launch.
    pub fn flush(&mut self, context: &Context) -> Result<()> {
        self.open.take().map_or(Ok(()), |open| open.dispatch(context))
    }

    /// Before an allocation, queues the open launch if nothing else keeps one of its large blocks alive. One with a
    /// kernel stays open, since the allocation is likely to be for a statement that can join it.
    pub fn release_orphans(&mut self, context: &Context) -> Result<()> {
        let hoards = self.open.as_ref().is_some_and(|open| open.tail.is_none() && open.hoards(SMALL_BYTES));
        if hoards { self.flush(context) } else { Ok(()) }
    }

    /// Queues all the work that has been asked for: every recipe that nothing has computed, even on its way.
    pub fn settle(&mut self, context: &Context) -> Result<()> {
        // The newest come first, and take care of those that they read.
        for memory in self.recipes.waiting().iter().rev() {
            if !memory.state().was_inlined {
                self.ensure_stored(context, memory)?;
            }
        }
        self.flush(context)
    }

    /// Stores `memory`, and the recipes that read it, while it still holds its old values.
    fn prepare_to_write(&mut self, context: &Context, memory: &Memory) -> Result<()> {
        self.ensure_stored(context, memory)?;
        let readers = memory.state().readers.waiting();
        readers.iter().try_for_each(|reader| self.ensure_stored(context, reader))?;
        let mut state = memory.state();
        (state.readers, state.is_used) = (Recipes::default(), true);
        Ok(())
    }

    /// Has the open launch write what `recipe` gives to `out`, or if it cannot, opens a new one that does.
    fn add_statement(&mut self, context: &Context, recipe: &Recipe, out: &View, may_overlap: bool) -> Result<()> {
        let program = self.flatten(context, &|| Program::of(recipe, context.limits.bindings - 1))?;
        // Whatever can fail does so now, at the op, and not when a later one closes the launch.
        out.memory.block()?;
        if !self.open.as_mut().is_some_and(|open| open.join(&program, out, recipe.count, may_overlap)) {
            self.flush(context)?;
            let mut open = OpenLaunch::pointwise();
            open.join(&program, out, recipe.count, may_overlap);
            open.check(context)?;
            self.open = Some(open);
        }
        if is_enabled() { Ok(()) } else { self.flush(context) }
    }

    /// The program that `write` gives, once the recipes that it cannot take in are stored.
    fn flatten(&mut self, context: &Context, write: &dyn Fn() -> Result<Program, Memory>) -> Result<Program> {
        loop {
            match write() {
                Ok(program) => {
                    program.inlined.iter().for_each(|memory| memory.state().was_inlined = true);
                    return Ok(program);
                }
                Err(obstacle) => self.ensure_stored(context, &obstacle)?,
            }
        }
    }
}
