//! What goes between Python's square brackets.

use std::ops::{Range, RangeFrom, RangeFull, RangeTo};

use super::{Integer, Tensor};

/// One part of an index for [`Tensor::get`] and [`Tensor::set`]. Integers, ranges and tensors convert to it, so
/// Python's `x[0, 1:3, None, ..., rows]` is `x.get((0, 1..3, Index::NewAxis, Index::Ellipsis, &rows))`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Index {
    /// One position, which may be counted from the end. The dimension is dropped.
    At(i64),
    /// `start:stop:step`, with a positive step.
    Slice {
        /// The first position, or the start.
        start: Option<i64>,
        /// The position after the last, or the end.
        stop: Option<i64>,
        /// The distance between positions.
        step: i64,
    },
    /// `None`: a new dimension of size 1.
    NewAxis,
    /// `...`: as many whole dimensions as the other parts leave.
    Ellipsis,
    /// Positions if the tensor holds integers, or a mask if it holds `bool`.
    Tensor(Tensor),
}

impl Index {
    fn range(start: Option<i64>, stop: Option<i64>) -> Self {
        Self::Slice { start, stop, step: 1 }
    }
}

impl<I: Integer> From<I> for Index {
    fn from(position: I) -> Self {
        Self::At(position.to_i64())
    }
}

impl<I: Integer> From<Range<I>> for Index {
    fn from(range: Range<I>) -> Self {
        Self::range(Some(range.start.to_i64()), Some(range.end.to_i64()))
    }
}

impl<I: Integer> From<RangeFrom<I>> for Index {
    fn from(range: RangeFrom<I>) -> Self {
        Self::range(Some(range.start.to_i64()), None)
    }
}

impl<I: Integer> From<RangeTo<I>> for Index {
    fn from(range: RangeTo<I>) -> Self {
        Self::range(None, Some(range.end.to_i64()))
    }
}

impl From<RangeFull> for Index {
    fn from(_: RangeFull) -> Self {
        Self::range(None, None)
    }
}

impl From<Tensor> for Index {
    fn from(tensor: Tensor) -> Self {
        Self::Tensor(tensor)
    }
}

impl From<&Tensor> for Index {
    fn from(tensor: &Tensor) -> Self {
        Self::Tensor(tensor.clone())
    }
}
