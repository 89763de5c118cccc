//! Walks the indices of several windows of one shape together, with as few dimensions as their strides allow.

use std::{array, ops::Range};

use smallvec::SmallVec;

use crate::tensor::Layout;

/// `layout`, with a size of 1 for each dimension that only repeats.
pub(super) fn distinct(layout: &Layout) -> Layout {
    Layout { shape: layout.dims().map(|(size, stride)| if stride == 0 { 1 } else { size }).collect(), ..layout.clone() }
}

/// One dimension, and its stride in each of `N` windows.
#[derive(Clone, Copy)]
pub(super) struct Axis<const N: usize> {
    pub size: usize,
    pub strides: [usize; N],
}

impl<const N: usize> Axis<N> {
    pub const UNIT: Self = Self { size: 1, strides: [0; N] };

    /// `offsets`, moved `steps` along this axis.
    pub fn advance(&self, offsets: [usize; N], steps: usize) -> [usize; N] {
        array::from_fn(|window| offsets[window] + steps * self.strides[window])
    }
}

/// Dimensions from the fastest to the slowest, none of size 1.
pub(super) struct Axes<const N: usize>(SmallVec<[Axis<N>; 6]>);

impl<const N: usize> Axes<N> {
    /// Orders `dims` by the strides of the first window, and merges neighbours that step evenly in all.
    pub fn new(dims: impl DoubleEndedIterator<Item = Axis<N>>) -> Self {
        let mut axes = Self(SmallVec::new());
        dims.rev().filter(|axis| axis.size != 1).for_each(|axis| axes.insert(axis));
        if axes.0.len() > 1 {
            axes.merge();
        }
        axes
    }

    #[inline(never)]
    fn insert(&mut self, axis: Axis<N>) {
        let place = self.0.iter().rposition(|other| other.strides[0] <= axis.strides[0]);
        self.0.insert(place.map_or(0, |place| place + 1), axis);
    }

    #[inline(never)]
    fn merge(&mut self) {
        self.0.dedup_by(|outer, inner| {
            let even = inner.advance([0; N], inner.size) == outer.strides;
            inner.size *= if even { outer.size } else { 1 };
            even
        });
    }

    pub fn as_slice(&self) -> &[Axis<N>] {
        &self.0
    }

    pub fn fastest(&self) -> Axis<N> {
        self.0.first().copied().unwrap_or(Axis::UNIT)
    }

    /// Takes out an axis, for the caller to loop over. Past the last, there are axes of size 1.
    pub fn take(&mut self, index: usize) -> Axis<N> {
        if index < self.0.len() { self.0.remove(index) } else { Axis::UNIT }
    }

    /// How many indices there are.
    pub fn count(&self) -> usize {
        self.0.iter().map(|axis| axis.size).product()
    }

    /// Each window's offset at the `index`th index.
    #[inline(never)]
    pub fn offsets(&self, mut index: usize) -> [usize; N] {
        let mut offsets = [0; N];
        for axis in &self.0 {
            if index < axis.size {
                return axis.advance(offsets, index);
            }
            offsets = axis.advance(offsets, index % axis.size);
            index /= axis.size;
        }
        offsets
    }

    /// The offsets of a range of indices. It divides only when the fastest axis wraps.
    pub fn walk(&self, indices: Range<usize>) -> impl Iterator<Item = [usize; N]> {
        let fastest = self.fastest();
        let (mut offsets, mut left) = ([0; N], 0);
        indices.map(move |index| {
            (offsets, left) = match left {
                0 => (self.offsets(index), fastest.size - 1 - index % fastest.size),
                _ => (fastest.advance(offsets, 1), left - 1),
            };
            offsets
        })
    }
}
