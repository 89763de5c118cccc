//! How the names in a row's `backward` part get their values.
//!
//! Every parameter is in scope: a tensor as its [`Meta`], anything else as the body saw it. That is [`Recall`]. A name
//! in the closure's list is the tensor itself, which is then saved. That is [`Load`].

use std::cell::OnceCell;

use smallvec::smallvec;

use super::{
    derivative::{Kept, RowRule},
    graph::Gradients,
    saved::Meta,
};
use crate::{
    Result, Scalar, Tensor,
    table::{Operand, Plain, Tensors, Value, mismatch},
};

/// One run of a row's node.
pub(crate) struct Context<'a> {
    pub(super) rule: &'a RowRule,
    pub(super) saved: Vec<(usize, Tensor)>,
    pub(super) grads: Gradients,
    pub(super) memo: OnceCell<Vec<Tensor>>,
}

pub(crate) trait Recall {
    type Recalled<'a>;
    fn recall<'a>(context: &Context<'a>, slot: usize) -> Self::Recalled<'a>;
}

impl<T: Plain> Recall for T {
    type Recalled<'a> = T::Seen<'a>;

    fn recall<'a>(context: &Context<'a>, slot: usize) -> T::Seen<'a> {
        let Kept::Plain(value) = &context.rule.args[slot] else { mismatch() };
        T::see(value)
    }
}

macro_rules! recall_tensors {
    ($($type:ty as $recalled:ty { $($pattern:pat => $value:expr),+ })+) => {$(
        impl Recall for $type {
            type Recalled<'a> = $recalled;

            fn recall<'a>(context: &Context<'a>, slot: usize) -> $recalled {
                match &context.rule.args[slot] { $($pattern => $value),+ }
            }
        }
    )+};
}

recall_tensors! {
    Tensor as &'a Meta { Kept::Tensor(meta) => meta, _ => mismatch() }
    Option<Tensor> as Option<&'a Meta> { Kept::Tensor(meta) => Some(meta), _ => None }
    Tensors as &'a [Meta] { Kept::Tensors(metas) => metas, _ => &[] }
    Operand as Option<Scalar> { Kept::Plain(Value::Scalar(number)) => Some(*number), _ => None }
    Option<Operand> as Option<Scalar> { Kept::Plain(Value::Scalar(number)) => Some(*number), _ => None }
}

pub(crate) trait Load<'a>: Sized {
    fn load(context: &'a Context, slot: usize) -> Result<Self>;
}

/// A number that stood for a tensor comes as a 0-d one.
impl Load<'_> for Option<Tensor> {
    fn load(context: &Context, slot: usize) -> Result<Self> {
        match context.rule.args.get(slot) {
            _ if slot == context.rule.grad_slot => Ok(context.grads[0].clone()),
            Some(Kept::Plain(Value::Scalar(number))) => {
                Tensor::from_scalar(*number, context.rule.outputs[0].dtype().widened()).map(Some)
            }
            _ => Ok(context.saved.iter().find(|(key, _)| *key == slot).map(|(_, tensor)| tensor.clone())),
        }
    }
}

impl Load<'_> for Tensor {
    fn load(context: &Context, slot: usize) -> Result<Self> {
        Ok(Option::load(context, slot)?.unwrap_or_else(|| mismatch()))
    }
}

/// A list, or `grads` with zeros for the results that got none.
impl Load<'_> for Vec<Tensor> {
    fn load(context: &Context, slot: usize) -> Result<Self> {
        if slot > context.rule.grad_slot {
            let or_zeros = |(grad, output): (&Option<Tensor>, &Meta)| grad.clone().map_or_else(|| output.zeros(), Ok);
            return context.grads.iter().zip(&context.rule.outputs).map(or_zeros).collect();
        }
        Ok(context.saved.iter().filter(|(key, _)| *key == slot).map(|(_, tensor)| tensor.clone()).collect())
    }
}

/// Work that the gradients of several parameters share.
pub(crate) struct Memo<'a>(&'a OnceCell<Vec<Tensor>>);

impl<'a> Memo<'a> {
    /// What `compute` gave the first time that this run of the node asked.
    pub fn get(&self, compute: impl FnOnce() -> Result<Vec<Tensor>>) -> Result<&'a [Tensor]> {
        match self.0.get() {
            Some(known) => Ok(known),
            None => compute().map(|computed| &**self.0.get_or_init(|| computed)),
        }
    }
}

impl<'a> Load<'a> for Memo<'a> {
    fn load(context: &'a Context, _: usize) -> Result<Self> {
        Ok(Self(&context.memo))
    }
}

/// What a gradient's closure may give.
pub(crate) trait IntoGradients {
    fn into_gradients(self) -> Result<Gradients>;
}

impl IntoGradients for Tensor {
    fn into_gradients(self) -> Result<Gradients> {
        Ok(smallvec![Some(self)])
    }
}

impl IntoGradients for Vec<Tensor> {
    fn into_gradients(self) -> Result<Gradients> {
        Ok(self.into_iter().map(Some).collect())
    }
}

impl<T: IntoGradients> IntoGradients for Result<T> {
    fn into_gradients(self) -> Result<Gradients> {
        self?.into_gradients()
    }
}
