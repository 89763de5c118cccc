//! A short list with one number for each dimension.

use std::{
    fmt,
    ops::{Deref, DerefMut},
};

use smallvec::SmallVec;

use crate::Result;

/// A tensor's shape or strides. It reads as a slice, and stays off the heap up to five dimensions.
#[derive(Default, PartialEq, Eq, Hash)]
pub struct Dims(SmallVec<[usize; 5]>);

impl Dims {
    pub(crate) fn filled(value: usize, rank: usize) -> Self {
        Self(SmallVec::from_elem(value, rank))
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

impl From<&[usize]> for Dims {
    fn from(values: &[usize]) -> Self {
        Self(SmallVec::from_slice(values))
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
