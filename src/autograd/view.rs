//! Gradients through shared memory.
//!
//! Note [views and writes]. A view knows its base: the tensor, itself no view, whose memory it looks at. A recorded
//! write through a view becomes part of the *base's* history, as a `CopySlices` node. Every view of that base, the
//! written one too, then finds that the version has moved since its own node was made, and takes a new node that reads
//! its window from the base as it is now.

use std::sync::Arc;

use smallvec::smallvec;

use super::graph::{Edge, Gradients, Input, Node, Rule};
use crate::{
    Result, Tensor,
    options::{ArangeOptions, AsStridedOptions},
    tensor::Layout,
};

#[derive(Clone)]
pub(super) struct View {
    pub base: Tensor,
    /// The version that the view's node describes.
    version: u32,
    origin: ViewOrigin,
}

/// How a view came about. Only an ordinary one can take a new node without changing what the user asked for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ViewOrigin {
    Ordinary,
    NoGrad,
    OneOfMany,
    CustomFunction,
}

impl ViewOrigin {
    fn check_rewritable(self) -> Result<()> {
        let made = match self {
            Self::Ordinary => return Ok(()),
            Self::NoGrad => "without recording gradients",
            Self::OneOfMany => "by an op that returns several views",
            Self::CustomFunction => "by a custom function",
        };
        bail!(
            Autograd,
            "a view that was made {made} cannot follow an in-place write to it or to its base; clone it first"
        )
    }
}

impl Tensor {
    /// The tensor whose memory it looks at, if it is a view.
    pub fn base(&self) -> Option<Tensor> {
        self.as_view().map(|view| view.base)
    }

    fn as_view(&self) -> Option<View> {
        self.history()?.lock().view.clone()
    }

    /// Marks a new tensor as a view of `parent`.
    pub(crate) fn link_to_base(&self, parent: &Tensor, origin: ViewOrigin) {
        let (base, origin) = match parent.as_view() {
            Some(view) => (view.base, if origin == ViewOrigin::Ordinary { view.origin } else { origin }),
            None => (parent.clone(), origin),
        };
        self.history_or_new().lock().view = Some(View { base, version: self.version(), origin });
    }

    /// A composite op's result is often a view of a temporary.
    /// With nobody else to see that, it is a tensor like any other.
    pub(crate) fn forget_unreachable_base(&self) {
        let Some(history) = self.history() else { return };
        let is_alone = history.lock().view.as_ref().is_some_and(|view| view.base.is_unshared());
        if is_alone && self.is_unshared() && self.catch_up_with_base().is_ok() {
            history.lock().view = None;
        }
    }

    /// See Note [views and writes].
    pub(super) fn catch_up_with_base(&self) -> Result<()> {
        let Some(view) = self.as_view().filter(|view| view.version != self.version()) else { return Ok(()) };
        let history = self.history_or_new();
        if history.lock().edge.is_none() && !view.base.requires_grad() {
            return Ok(());
        }
        view.origin.check_rewritable()?;
        let rule = AsStrided { base: view.base.layout(), view: self.layout() };
        let node = Node::new("AsStridedBackward0", smallvec![Input::of(&view.base)?], Box::new(rule));
        self.set_edge(Edge { node, output: 0 });
        history.lock().view = Some(View { version: self.version(), ..view });
        Ok(())
    }

    /// Refuses a recorded write that would leave some gradient wrong.
    pub(crate) fn check_writable(&self) -> Result<()> {
        let is_trained = |tensor: &Tensor| self.requires_grad() && tensor.is_leaf();
        const ADVICE: &str = "that requires a gradient cannot be written in place; clone it, or turn gradients off";
        if let Some(view) = self.as_view() {
            view.origin.check_rewritable()?;
            ensure!(!is_trained(&view.base), Autograd, "a view of a leaf {ADVICE}");
            // PyTorch takes such a view for a leaf, until an op reads it and so gives it a node.
            ensure!(
                !view.base.requires_grad() || self.history_or_new().lock().edge.is_some(),
                Autograd,
                "this view was made before its base required a gradient, so it cannot be written; make it again"
            );
        }
        ensure!(!is_trained(self), Autograd, "a leaf {ADVICE}");
        Ok(())
    }

    /// Makes `edge` the source of the values that were just written. See Note [views and writes].
    pub(crate) fn record_write(&self, edge: Edge) -> Result<()> {
        let Some(base) = self.base() else {
            self.set_edge(edge);
            return Ok(());
        };
        let written = Input { edge, shape: self.shape(), dtype: self.dtype() };
        let rule = CopySlices { base: base.layout(), view: self.layout() };
        let node = Node::new("CopySlices", smallvec![Input::of(&base)?, Some(written)], Box::new(rule));
        base.set_edge(Edge { node, output: 0 });
        self.catch_up_with_base()
    }
}

/// Reads a view's window from its base.
struct AsStrided {
    base: Layout,
    view: Layout,
}

impl Rule for AsStrided {
    fn backward(&self, _: &Arc<Node>, mut grads: Gradients, wanted: &[bool]) -> Result<Gradients> {
        let grad = grads.pop().flatten().filter(|_| wanted[0]);
        Ok(smallvec![grad.map(|grad| as_strided_backward(&grad, &self.base, &self.view)).transpose()?])
    }
}

/// Joins the old base and the values written through a view into the new base.
struct CopySlices {
    base: Layout,
    view: Layout,
}

impl Rule for CopySlices {
    fn backward(&self, _: &Arc<Node>, mut grads: Gradients, _: &[bool]) -> Result<Gradients> {
        let Some(grad) = grads.pop().flatten() else { return Ok(smallvec![None, None]) };
        let stretch = Stretch::spanning(&grad, &self.base, &self.view)?;
        stretch.add(&grad, &self.base)?;
        let written = stretch.at(&self.view)?.deep_clone()?;
        stretch.at(&self.view)?.zero_()?;
        Ok(smallvec![Some(stretch.shared_out(&self.base)?), Some(written)])
    }
}

/// The gradient for the window `input`, given that for the window `view` on the same storage.
pub(crate) fn as_strided_backward(grad: &Tensor, input: &Layout, view: &Layout) -> Result<Tensor> {
    let stretch = Stretch::spanning(grad, input, view)?;
    stretch.add(grad, view)?;
    stretch.shared_out(input)
}

/// A gradient for each place in a stretch of a storage. It is made with ops, so that it has a gradient in turn.
struct Stretch {
    places: Tensor,
    start: usize,
}

impl Stretch {
    /// Zeros like `grad`, for every place that either layout reaches.
    fn spanning(grad: &Tensor, a: &Layout, b: &Layout) -> Result<Self> {
        let (start, end) = (a.offset.min(b.offset), (a.offset + a.span()).max(b.offset + b.span()));
        Ok(Self { places: grad.new_zeros(end - start)?, start })
    }

    fn at(&self, layout: &Layout) -> Result<Tensor> {
        let offset = AsStridedOptions::new().storage_offset(layout.offset - self.start);
        self.places.as_strided_with(&layout.shape, &layout.strides, offset)
    }

    /// Fills a fresh stretch with `values`, adding up those that share a place.
    fn add(&self, values: &Tensor, layout: &Layout) -> Result<()> {
        if !layout.may_overlap_itself() {
            return self.at(layout)?.copy_(values).map(drop);
        }
        let numbers = Tensor::arange_with(self.places.numel(), ArangeOptions::new().device(values.device()))?;
        let positions = Self { places: numbers, start: self.start }.at(layout)?;
        self.places.scatter_add_(0, positions.reshape(-1)?, values.reshape(-1)?).map(drop)
    }

    /// The gradient at each element of `layout`. Elements that share a place share its gradient evenly.
    fn shared_out(&self, layout: &Layout) -> Result<Tensor> {
        if !layout.may_overlap_itself() {
            return self.at(layout);
        }
        let sharers = Self { places: self.places.zeros_like()?, start: self.start };
        sharers.add(&self.places.new_ones(&layout.shape)?, layout)?;
        self.at(layout)? / sharers.at(layout)?
    }
}
