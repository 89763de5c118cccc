//! Where the `i`th element of a pointwise kernel's operand lies, and whether two operands can meet.

use smallvec::SmallVec;

use crate::{DType, Result, gpu::memory::Memory, tensor::Window};

/// Maps the number of an element to its place in a storage.
#[derive(Clone, PartialEq)]
pub(in crate::gpu) struct Walk {
    pub offset: usize,
    /// Sizes and strides, from the fastest. There is at least one.
    pub dims: SmallVec<[(usize, usize); 3]>,
}

impl Walk {
    /// `count` elements side by side.
    pub fn run(offset: usize, count: usize) -> Self {
        Self { offset, dims: [(count, 1)].into_iter().collect() }
    }

    /// Whether element `i` lies at `i`.
    pub fn is_identity(&self) -> bool {
        self.offset == 0 && self.is_run()
    }

    pub fn is_run(&self) -> bool {
        matches!(*self.dims, [(_, 1)])
    }

    /// The distance from the first element to just past the last, within the fastest `dims` dimensions.
    fn span_within(&self, dims: usize) -> usize {
        1 + self.dims[..dims].iter().map(|(size, stride)| (size - 1) * stride).sum::<usize>()
    }

    pub fn span(&self) -> usize {
        self.span_within(self.dims.len())
    }

    /// True only if the two share no place: one ends before the other begins, or does so in every row, as in `cat`.
    pub fn avoids(&self, other: &Self) -> bool {
        let (first, second) = if self.offset <= other.offset { (self, other) } else { (other, self) };
        let gap = second.offset - first.offset;
        let [(row, pitch), (next_row, next_pitch)] = [first, second].map(|walk| {
            let slowest = walk.dims.len() - 1;
            (walk.span_within(slowest), walk.dims[slowest].1)
        });
        first.span() <= gap || (pitch == next_pitch && row <= gap && gap + next_row <= pitch)
    }
}

/// A window that is not empty, with its elements in the order in which a kernel takes them.
#[derive(Clone)]
pub(in crate::gpu) struct View {
    pub memory: Memory,
    pub dtype: DType,
    pub walk: Walk,
}

impl View {
    /// `order` lists the dimensions from the slowest. Those that step evenly are merged.
    pub fn new(window: &Window, order: &[usize]) -> Result<Self> {
        let mut dims = SmallVec::<[(usize, usize); 3]>::new();
        for &dim in order.iter().rev().filter(|&&dim| window.shape()[dim] != 1) {
            let (size, stride) = (window.shape()[dim], window.layout.strides[dim]);
            match dims.last_mut() {
                Some((run, step)) if stride == *run * *step => *run *= size,
                _ => dims.push((size, stride)),
            }
        }
        if dims.is_empty() {
            dims.push((1, 1));
        }
        let walk = Walk { offset: window.layout.offset, dims };
        Ok(Self { memory: Memory::of(&window.storage)?.clone(), dtype: window.dtype, walk })
    }

    /// All that lies from a window's first element to its last.
    pub fn spanning(window: &Window) -> Result<Self> {
        // The offset of an empty window may lie anywhere, and no binding may be empty.
        let span = window.layout.span();
        let walk = if span == 0 { Walk::run(0, 1) } else { Walk::run(window.layout.offset, span) };
        Ok(Self { memory: Memory::of(&window.storage)?.clone(), dtype: window.dtype, walk })
    }
}
