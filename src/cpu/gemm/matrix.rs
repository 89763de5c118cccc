//! Matrices that are read and written where they lie.

use std::ops::Range;

/// Where a matrix's rows, or its columns, begin. So if its columns are dense, each row lies in one piece.
#[derive(Clone, Copy)]
pub enum Lines<'a> {
    Even {
        count: usize,
        stride: usize,
    },
    /// At any offsets, which is how a convolution reads overlapping runs of an image as rows.
    Listed(&'a [usize]),
}

impl Lines<'_> {
    pub fn dense(count: usize) -> Self {
        Self::Even { count, stride: 1 }
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        match *self {
            Self::Even { count, .. } => count,
            Self::Listed(offsets) => offsets.len(),
        }
    }

    #[inline(always)]
    pub fn offset(&self, index: usize) -> usize {
        match *self {
            Self::Even { stride, .. } => index * stride,
            Self::Listed(offsets) => offsets[index],
        }
    }

    #[inline(always)]
    pub fn is_dense(&self) -> bool {
        matches!(self, Self::Even { stride: 1, .. } | Self::Even { count: 1, .. })
    }

    fn furthest(&self) -> Option<usize> {
        match *self {
            Self::Even { count, stride } => Some(count.checked_sub(1)? * stride),
            Self::Listed(offsets) => offsets.iter().copied().max(),
        }
    }

    /// Some of the lines, and the offset that theirs now count from.
    fn narrowed(self, range: Range<usize>) -> (Self, usize) {
        assert!(range.start < range.end && range.end <= self.count());
        match self {
            Self::Even { stride, .. } => (Self::Even { count: range.len(), stride }, range.start * stride),
            Self::Listed(offsets) => (Self::Listed(&offsets[range]), 0),
        }
    }
}

/// Element `[i, j]` is at the sum of row `i`'s and column `j`'s offsets, which is always inside `data`.
#[derive(Clone, Copy)]
pub struct Matrix<'a, T> {
    data: &'a [T],
    rows: Lines<'a>,
    columns: Lines<'a>,
}

impl<'a, T> Matrix<'a, T> {
    #[inline(never)]
    pub fn new(data: &'a [T], rows: Lines<'a>, columns: Lines<'a>) -> Self {
        assert!(rows.furthest().zip(columns.furthest()).is_none_or(|(row, column)| row + column < data.len()));
        Self { data, rows, columns }
    }

    /// With dense rows that are `stride` apart.
    pub fn row_major(data: &'a [T], rows: usize, columns: usize, stride: usize) -> Self {
        Self::new(data, Lines::Even { count: rows, stride }, Lines::dense(columns))
    }

    #[inline(always)]
    pub fn rows(&self) -> &Lines<'a> {
        &self.rows
    }

    #[inline(always)]
    pub fn columns(&self) -> &Lines<'a> {
        &self.columns
    }

    pub fn transposed(self) -> Self {
        Self { data: self.data, rows: self.columns, columns: self.rows }
    }

    /// A part that is not empty.
    pub fn block(&self, rows: Range<usize>, columns: Range<usize>) -> Self {
        let ((rows, down), (columns, along)) = (self.rows.narrowed(rows), self.columns.narrowed(columns));
        Self { data: &self.data[down + along..], rows, columns }
    }

    /// The address of an element, which is valid if the indices are in range.
    #[inline(always)]
    pub fn at(&self, row: usize, column: usize) -> *const T {
        self.data.as_ptr().wrapping_add(self.rows.offset(row) + self.columns.offset(column))
    }
}

/// Rows that are `stride` apart, each dense.
#[derive(Clone, Copy)]
pub struct Rows<T> {
    pub start: *mut T,
    pub stride: usize,
}

impl<T> Rows<T> {
    pub fn read_only(start: *const T, stride: usize) -> Self {
        Self { start: start.cast_mut(), stride }
    }

    #[inline(always)]
    pub fn at(&self, row: usize, column: usize) -> *mut T {
        self.start.wrapping_add(row * self.stride + column)
    }

    pub fn starting_at(&self, row: usize, column: usize) -> Self {
        Self { start: self.at(row, column), stride: self.stride }
    }
}
