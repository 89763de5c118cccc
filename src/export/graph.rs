//! A program as it is run: a flat list of steps over numbered slots.

use super::host::HostOp;
use crate::{
    DType,
    table::{Kind, Op, Value},
};

/// The position of a value among those of a run.
pub(super) type Slot = usize;

/// How a step gets the value of an argument.
#[derive(Clone)]
pub(super) enum Expr {
    Constant(Value),
    /// The value in a slot, and what that is, as one of the constants of [`Kind`].
    Slot(Slot, u16),
    List(Vec<Expr>),
    /// A number that the host works out.
    Host(HostOp, Vec<Expr>),
    /// The device that the program runs on, whichever it was exported on.
    Device,
}

impl Expr {
    pub const NONE: Self = Self::Constant(Value::None);

    pub fn scalar(value: impl Into<crate::Scalar>) -> Self {
        Self::Constant(Value::Scalar(value.into()))
    }

    pub fn word(word: &'static str) -> Self {
        Self::Constant(Value::Word(word.into()))
    }

    /// Whether a parameter of `kind` takes it.
    pub fn fits(&self, kind: Kind) -> bool {
        match self {
            Self::Constant(value) => kind.admits(value),
            Self::Slot(_, holds) => kind.has(*holds),
            Self::Host(..) => kind.has(Kind::INT),
            Self::Device => kind.admits(&Value::Word("cpu".into())),
            Self::List(items) => {
                let all = |wanted| items.iter().all(|item| item.fits(Kind::of(wanted)));
                kind.has(Kind::INTS) && all(Kind::INT)
                    || kind.has(Kind::FLOATS) && all(Kind::INT | Kind::FLOAT)
                    || kind.has(Kind::TENSORS) && all(Kind::TENSOR)
                    || kind.has(Kind::INDICES) && all(Kind::TENSOR | Kind::NONE)
            }
        }
    }

    pub fn visit_slots(&self, visit: &mut dyn FnMut(Slot)) {
        match self {
            Self::Slot(slot, _) => visit(*slot),
            Self::List(items) | Self::Host(_, items) => items.iter().for_each(|item| item.visit_slots(visit)),
            Self::Constant(_) | Self::Device => {}
        }
    }
}

/// What a step does with its arguments.
#[derive(Clone, Copy)]
pub(super) enum Action {
    /// Dispatches a row, with one argument for each of its parameters.
    Call {
        op: &'static Op,
        in_place: bool,
    },
    /// A call whose argument `at` is a parameter that may be quantised: see `products.rs`.
    OnWeight {
        op: &'static Op,
        at: usize,
    },
    /// Gives the arguments as the results.
    Assign,
    /// Sets grad mode until the matching [`Action::Leave`].
    Grad(bool),
    /// Likewise for autocast.
    Autocast(Option<DType>),
    Leave,
    /// Skips so many steps unless the argument is true.
    SkipUnless(usize),
}

pub(super) struct Step {
    /// The node that it comes from, for error messages.
    pub label: String,
    pub action: Action,
    pub args: Vec<Expr>,
    pub results: Vec<Slot>,
    /// The slots that nothing reads after this step.
    pub frees: Vec<Slot>,
}

pub(super) struct Graph {
    pub steps: Vec<Step>,
    pub outputs: Vec<Expr>,
    pub slot_count: usize,
}

impl Graph {
    /// Has each slot freed by the last step that uses it, unless it is an output.
    pub fn new(mut steps: Vec<Step>, outputs: Vec<Expr>, slot_count: usize) -> Self {
        let mut is_used_later = vec![false; slot_count];
        outputs.iter().for_each(|output| output.visit_slots(&mut |slot| is_used_later[slot] = true));
        for Step { args, results, frees, .. } in steps.iter_mut().rev() {
            let mut note = |slot: Slot| {
                if !std::mem::replace(&mut is_used_later[slot], true) {
                    frees.push(slot);
                }
            };
            results.iter().copied().for_each(&mut note);
            args.iter().for_each(|arg| arg.visit_slots(&mut note));
        }
        Self { steps, outputs, slot_count }
    }
}
