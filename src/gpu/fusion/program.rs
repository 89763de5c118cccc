//! Flattens a formula, and the recipes that it reads, into the steps of one shader function.

use smallvec::SmallVec;

use super::{Recipe, Term, View, is_enabled};
use crate::{
    gpu::{memory::Memory, shader::Step},
    profiler::recorder::Ticket,
};

/// Longer programs gain nothing more, and are slow to compile.
const MOST_STEPS: usize = 160;
/// Step 0 is the function's argument: the number of the element.
const ELEMENT: usize = 0;

/// Each step is a place or an element's bits, and the last is the result.
#[derive(Default)]
pub(in crate::gpu) struct Program {
    pub steps: Vec<Step>,
    /// The steps' parameters.
    pub words: Vec<u32>,
    /// What its loads read, and whether each walks from the element's own number.
    pub loads: Vec<(View, bool)>,
    /// The recipes that it computes on the way, each before those that it reads.
    pub inlined: Vec<Memory>,
    /// The profiler's events for the ops that it computes, in order.
    pub events: Vec<Ticket>,
    /// Each view that has been met, the step that it walks from, and the step that holds its bits.
    known: Vec<(View, usize, usize)>,
}

/// A step's number, or a recipe that has to be stored before the program can be written.
type Outcome<T = usize> = Result<T, Memory>;

impl Program {
    /// Computes `recipe`, from at most `bindings` memories.
    pub fn of(recipe: &Recipe, bindings: usize) -> Outcome<Self> {
        let mut program = Self::default();
        program.apply(recipe, ELEMENT)?;
        program.within(bindings)
    }

    /// Gives the elements of `view`.
    pub fn reading(view: &View, bindings: usize) -> Outcome<Self> {
        let mut program = Self::default();
        program.read(view, ELEMENT)?;
        program.within(bindings)
    }

    /// Itself if it is short enough and needs at most `bindings`, else the recipe to store first.
    fn within(self, bindings: usize) -> Outcome<Self> {
        let fits = self.steps.len() <= MOST_STEPS && count_bindings(self.memories()) <= bindings;
        match self.inlined.first() {
            Some(outermost) if !fits => Err(outermost.clone()),
            _ => Ok(self),
        }
    }

    pub fn memories(&self) -> impl Iterator<Item = &Memory> {
        self.loads.iter().map(|(view, _)| &view.memory)
    }

    fn push(&mut self, step: Step) -> usize {
        self.steps.push(step);
        self.steps.len()
    }

    fn place(&mut self, view: &View, offset: usize, of: usize) -> usize {
        self.words.push(offset as u32);
        self.words.extend(view.walk.dims.iter().flat_map(|&(size, stride)| [size as u32, stride as u32]));
        self.push(Step::Place { of, rank: view.walk.dims.len() })
    }

    fn apply(&mut self, recipe: &Recipe, element: usize) -> Outcome {
        let mut operands = SmallVec::new();
        for term in &recipe.terms {
            operands.push(match term {
                Term::View(view) => (self.read(view, element)?, view.dtype),
                Term::Constant(words) => {
                    let is_wide = recipe.compute.itemsize() == 8;
                    self.words.extend(&words[..=usize::from(is_wide)]);
                    (self.push(Step::Constant { is_wide }), recipe.compute)
                }
            });
        }
        self.events.extend(recipe.event);
        Ok(self.push(Step::Apply { text: recipe.text, compute: recipe.compute, operands, stored: recipe.dtype }))
    }

    fn read(&mut self, view: &View, element: usize) -> Outcome {
        let View { memory, dtype, walk } = view;
        let is_same = |(known, from, _): &&(View, usize, usize)| {
            (known.memory.id(), known.dtype.itemsize(), &known.walk, *from)
                == (memory.id(), dtype.itemsize(), walk, element)
        };
        if let Some(&(.., step)) = self.known.iter().find(is_same) {
            return Ok(step);
        }
        let step = match memory.recipe() {
            None => {
                let place = self.place(view, 0, element);
                self.loads.push((view.clone(), element == ELEMENT));
                self.push(Step::Load { place })
            }
            Some(recipe) if !is_enabled() || recipe.dtype.itemsize() != dtype.itemsize() => return Err(memory.clone()),
            Some(recipe) if recipe.is_fill() => self.apply(&recipe, element)?,
            Some(recipe) => {
                // Computing it at two places in one program could double the work at each level.
                if memory.state().was_inlined || self.inlined.iter().any(|other| other.id() == memory.id()) {
                    return Err(memory.clone());
                }
                self.inlined.push(memory.clone());
                let place = if walk.is_identity() { element } else { self.place(view, walk.offset, element) };
                self.apply(&recipe, place)?
            }
        };
        self.known.push((view.clone(), element, step));
        Ok(step)
    }
}

/// The most bindings that `memories` can need.
pub(super) fn count_bindings<'a>(memories: impl Iterator<Item = &'a Memory>) -> usize {
    let mut seen = SmallVec::<[u64; 16]>::new();
    for memory in memories {
        // One that is too large may need a binding for each use.
        if !memory.fits_a_binding() || !seen.contains(&memory.id()) {
            seen.push(memory.id());
        }
    }
    seen.len()
}
