//! A short list with one number for each dimension.

use std::{
    fmt,
    hash::{Hash, Hasher},
    ops::{Deref, DerefMut},
};

use smallvec::SmallVec;

use crate::Result;

/// A tensor's shape or strides. It reads as a slice, and stays off the heap up to five dimensions.
#[derive(Default, Eq)]
pub struct Dims(SmallVec<[usize; INLINE]>);

const INLINE: usize = 5;

impl Dims {
    pub(crate) fn filled(value: usize, rank: usize) -> Self {
        if rank > INLINE {
            return Self(vec![value; rank].into());
        }
        Self(SmallVec::from_buf_and_len([value; INLINE], rank))
    }

    pub(crate) fn push(&mut self, value: usize) {
        self.0.push(value);
    }

    pub(crate) fn insert(&mut self, dim: usize, value: usize) {
        self.0.insert(dim, value);
    }

    pub(crate) fn remove(&mut self, dim: usize) -> usize {
        self.0.remove(dim)
    }

    /// The shape that both shapes broadcast to.
    pub(crate) fn broadcast(a: &[usize], b: &[usize]) -> Result<Self> {
        let (long, short) = if a.len() >= b.len() { (a, b) } else { (b, a) };
        let mut shape = Self::from(long);
        for (size, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
            if *size == 1 {
                *size = other;
            } else if other != 1 && other != *size {
                bail!(Shape, "cannot broadcast {a:?} with {b:?}: sizes {size} and {other} differ, and neither is 1");
            }
        }
        Ok(shape)
    }
}

// By hand, because `SmallVec` clones element by element, and every op clones shapes.
impl Clone for Dims {
    fn clone(&self) -> Self {
        Self::from(&**self)
    }
}

// By hand, because slices compare by `memcmp`, which in wasm goes byte by byte.
impl PartialEq for Dims {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && (0..self.len()).all(|dim| self[dim] == other[dim])
    }
}

impl Hash for Dims {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl Deref for Dims {
    type Target = [usize];

    fn deref(&self) -> &[usize] {
        &self.0
    }
}

impl DerefMut for Dims {
    fn deref_mut(&mut self) -> &mut [usize] {
        &mut self.0
    }
}

impl AsRef<[usize]> for Dims {
    fn as_ref(&self) -> &[usize] {
        self
    }
}

impl From<&[usize]> for Dims {
    fn from(values: &[usize]) -> Self {
        if values.len() > INLINE {
            return Self(values.to_vec().into());
        }
        // Not by `memcpy`, which is a slow call in wasm.
        let at = |dim: usize| if dim < values.len() { values[dim] } else { 0 };
        Self(SmallVec::from_buf_and_len([at(0), at(1), at(2), at(3), at(4)], values.len()))
    }
}

impl FromIterator<usize> for Dims {
    fn from_iter<I: IntoIterator<Item = usize>>(values: I) -> Self {
        Self(values.into_iter().collect())
    }
}

impl<const N: usize> PartialEq<[usize; N]> for Dims {
    fn eq(&self, other: &[usize; N]) -> bool {
        **self == *other
    }
}

impl fmt::Debug for Dims {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for Dims {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", &**self)
    }
}

/// A dimension that may be counted from the end, as a position. As in PyTorch, a 0-d tensor takes 0 and -1.
pub(crate) fn wrap_dim(dim: i64, rank: usize) -> Result<usize> {
    let count = rank.max(1) as i64;
    ensure!((-count..count).contains(&dim), Index, "dimension {dim} is out of range for {rank} dimensions");
    Ok(dim.rem_euclid(count) as usize)
}

/// [`wrap_dim`] for each of `dims`, none of which may come twice.
pub(crate) fn wrap_dims(dims: &[i64], rank: usize) -> Result<Dims> {
    let mut wrapped = Dims::default();
    for &dim in dims {
        let dim = wrap_dim(dim, rank)?;
        ensure!(!wrapped.contains(&dim), Value, "dimension {dim} comes more than once in {dims:?}");
        wrapped.push(dim);
    }
    Ok(wrapped)
}

/// An argument that counts something, which its error message calls `what`.
pub(crate) fn to_size(value: i64, what: &str) -> Result<usize> {
    ensure!(value >= 0, Value, "{what} cannot be negative, but is {value}");
    isize::try_from(value).map(isize::unsigned_abs).map_err(|_| error!(Value, "{what} of {value} is too large"))
}

/// A shape as an argument gives it.
pub(crate) fn to_shape(sizes: &[i64]) -> Result<Dims> {
    ensure!(sizes.iter().all(|&size| size >= 0), Shape, "a shape cannot have a negative size, as {sizes:?} does");
    // On a 32-bit target one size can overflow by itself, which is the same fault as a product that does.
    sizes
        .iter()
        .map(|&size| to_size(size, "a size").map_err(|_| error!(Shape, "the size of {sizes:?} overflows")))
        .collect()
}
