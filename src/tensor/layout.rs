//! Shape, strides and offset: how indices map to places in a storage.

use super::Dims;
use crate::Result;

/// The most dimensions that a tensor may have, as in PyTorch.
pub(crate) const MAX_RANK: usize = 64;

/// Element `[i, j, …]` lives at `offset + i * strides[0] + j * strides[1] + …`, counted in elements.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    pub shape: Dims,
    pub strides: Dims,
    pub offset: usize,
}

impl Layout {
    /// Row-major. Fails where the sizes overflow, so that no later arithmetic on them can.
    pub fn contiguous(shape: &[usize]) -> Result<Self> {
        Self::dense(shape, (0..shape.len()).rev())
    }

    /// Without gaps, with the dimensions in the given order from the fastest to the slowest.
    pub fn dense(shape: &[usize], fastest_first: impl Iterator<Item = usize>) -> Result<Self> {
        Self::check_shape(shape)?;
        let mut strides = Dims::filled(0, shape.len());
        let mut stride = 1;
        for dim in fastest_first {
            strides[dim] = stride;
            stride *= shape[dim].max(1);
        }
        Ok(Self { shape: shape.into(), strides, offset: 0 })
    }

    /// Without gaps, with the dimensions in the order that they have in `operands`, which are of `shape`. The first
    /// operand that tells two dimensions apart decides, as in PyTorch, whose users rely on the strides of a result.
    pub fn following<'a>(shape: &[usize], operands: impl Iterator<Item = &'a Layout> + Clone) -> Result<Self> {
        if shape.len() < 2 || operands.clone().all(Layout::is_contiguous) {
            return Self::contiguous(shape);
        }
        let is_slower = |a: usize, b: usize| {
            let mut strides = operands.clone().map(|operand| (operand.strides[a], operand.strides[b]));
            strides.find_map(|strides| match strides {
                (0, _) | (_, 0) => None,
                (of_a, of_b) if of_a == of_b => (shape[a] > shape[b]).then_some(true),
                (of_a, of_b) => Some(of_a > of_b),
            })
        };
        // An insertion sort that steps over undecided pairs, since they make the order partial.
        let mut order: Dims = (0..shape.len()).rev().collect();
        for next in 1..order.len() {
            let mut moving = next;
            for earlier in (0..next).rev() {
                match is_slower(order[earlier], order[moving]) {
                    Some(true) => order.swap(earlier, std::mem::replace(&mut moving, earlier)),
                    Some(false) => break,
                    None => {}
                }
            }
        }
        Self::dense(shape, order.iter().copied())
    }

    /// The layout of a copy: the same strides if they leave no gaps, else the same order of dimensions.
    pub fn compacted(&self) -> Result<Self> {
        if self.is_dense() {
            Ok(Self { offset: 0, ..self.clone() })
        } else {
            Self::following(&self.shape, [self].into_iter())
        }
    }

    /// Refuses a shape with too many dimensions, or whose non-zero sizes multiply past `isize::MAX`.
    pub fn check_shape(shape: &[usize]) -> Result<()> {
        ensure!(shape.len() <= MAX_RANK, Shape, "{} dimensions are more than the limit of {MAX_RANK}", shape.len());
        let count = shape.iter().try_fold(1usize, |count, &size| count.checked_mul(size.max(1)));
        ensure!(count.is_some_and(|count| isize::try_from(count).is_ok()), Shape, "the size of {shape:?} overflows");
        Ok(())
    }

    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    pub fn numel(&self) -> usize {
        self.shape.iter().product()
    }

    /// Each dimension's size and stride.
    pub fn dims(&self) -> impl DoubleEndedIterator<Item = (usize, usize)> + ExactSizeIterator {
        self.shape.iter().copied().zip(self.strides.iter().copied())
    }

    /// The distance from the first element to just past the last; 0 if there is none.
    pub fn span(&self) -> usize {
        if self.shape.contains(&0) { 0 } else { 1 + self.dims().map(|(size, step)| (size - 1) * step).sum::<usize>() }
    }

    /// Whether every element lies among a storage's first `count`. The strides and offset may be any numbers.
    pub fn fits_in(&self, count: usize) -> bool {
        let reach = |last: usize, (size, stride): (usize, usize)| last.checked_add((size - 1).checked_mul(stride)?);
        self.shape.contains(&0) || self.dims().try_fold(self.offset, reach).is_some_and(|last| last < count)
    }

    /// Whether the elements lie in row-major order without gaps. Strides of size-1 dimensions do not count.
    pub fn is_contiguous(&self) -> bool {
        let mut expected = 1;
        self.shape.contains(&0)
            || self.dims().rev().filter(|&(size, _)| size != 1).all(|(size, stride)| {
                let fits = stride == expected;
                expected *= size;
                fits
            })
    }

    /// Whether some order of the dimensions is contiguous.
    pub fn is_dense(&self) -> bool {
        self.is_contiguous() || (self.span() == self.numel() && !self.may_overlap_itself())
    }

    /// Whether a dimension repeats one element, as after `expand`.
    pub fn is_expanded(&self) -> bool {
        self.dims().any(|(size, stride)| size > 1 && stride == 0)
    }

    /// False only if each stride steps over everything that the smaller ones reach, so that no two indices meet.
    pub fn may_overlap_itself(&self) -> bool {
        let mut order: Dims = (0..self.rank()).filter(|&dim| self.shape[dim] > 1).collect();
        order.sort_unstable_by_key(|&dim| self.strides[dim]);
        let mut reach = 0;
        order.iter().any(|&dim| {
            let overlaps = self.strides[dim] <= reach;
            reach += (self.shape[dim] - 1) * self.strides[dim];
            overlaps
        })
    }

    /// Whether both name the same places in the same order.
    pub fn same_elements(&self, other: &Layout) -> bool {
        self.offset == other.offset
            && self.shape == other.shape
            && self.dims().zip(other.strides.iter()).all(|((size, stride), &theirs)| size == 1 || stride == theirs)
    }

    /// Repeats size-1 and missing leading dimensions, by a stride of 0, to make `shape`.
    pub fn broadcast_to(&self, shape: &[usize]) -> Result<Self> {
        let refusal = || error!(Shape, "cannot broadcast {} to {shape:?}", self.shape);
        let added = shape.len().checked_sub(self.rank()).ok_or_else(refusal)?;
        let mut strides = Dims::filled(0, shape.len());
        for (dim, (size, stride)) in self.dims().enumerate() {
            if size == shape[added + dim] {
                strides[added + dim] = stride;
            } else if size != 1 {
                return Err(refusal());
            }
        }
        Ok(Self { shape: shape.into(), strides, offset: self.offset })
    }

    /// Dimension `i` of the result is dimension `order[i]` of this one.
    pub fn permuted(&self, order: &[usize]) -> Self {
        Self {
            shape: order.iter().map(|&dim| self.shape[dim]).collect(),
            strides: order.iter().map(|&dim| self.strides[dim]).collect(),
            offset: self.offset,
        }
    }

    pub fn transposed(mut self, a: usize, b: usize) -> Self {
        self.shape.swap(a, b);
        self.strides.swap(a, b);
        self
    }

    pub fn narrowed(mut self, dim: usize, start: usize, length: usize) -> Self {
        self.offset += start * self.strides[dim];
        self.shape[dim] = length;
        self
    }

    /// Fixes `dim` at `index`, and drops it.
    pub fn selected(mut self, dim: usize, index: usize) -> Self {
        self.shape.remove(dim);
        self.offset += index * self.strides.remove(dim);
        self
    }

    /// Adds a dimension of size 1 before `dim`.
    pub fn unsqueezed(mut self, dim: usize) -> Self {
        let stride = self.dims().nth(dim).map_or(1, |(size, stride)| size * stride);
        self.shape.insert(dim, 1);
        self.strides.insert(dim, stride);
        self
    }

    /// The same elements in the same order under `shape`, which has as many, if strides can express that.
    pub fn viewed(&self, shape: &[usize]) -> Option<Self> {
        let mut viewed = Self { offset: self.offset, ..Self::contiguous(shape).ok()? };
        if self.is_contiguous() {
            return Some(viewed);
        }
        // Adjacent dimensions that step evenly form a run, and each new dimension must fall inside one run.
        let mut old = self.dims().rev().filter(|&(size, _)| size != 1).peekable();
        let (mut left_in_run, mut stride) = (1, 1);
        for (dim, &size) in shape.iter().enumerate().rev() {
            if left_in_run == 1 && size != 1 {
                (left_in_run, stride) = old.next()?;
                while let Some((outer, _)) = old.next_if(|&(_, outer_stride)| outer_stride == left_in_run * stride) {
                    left_in_run *= outer;
                }
            }
            if !left_in_run.is_multiple_of(size) {
                return None;
            }
            viewed.strides[dim] = stride;
            left_in_run /= size;
            stride *= size;
        }
        Some(viewed)
    }
}
