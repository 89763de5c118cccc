//! Room for a kernel's cache-sized temporaries, kept by each thread between calls.

use std::{
    cell::RefCell,
    marker::PhantomData,
    ops::{Deref, DerefMut},
};

use bytemuck::Pod;

use super::allocator::Block;
use crate::{Result, tensor::room::out_of_memory};

/// Larger blocks are not kept.
const KEPT_BYTES: usize = 4 << 20;

thread_local! {
    /// A stack, so that nested users each find the block that they last had.
    static SPARE: RefCell<Vec<Block>> = const { RefCell::new(Vec::new()) };
}

/// An aligned slice that holds whatever its last user left.
pub(super) struct Workspace<T> {
    block: Block,
    bytes: usize,
    element: PhantomData<T>,
}

impl<T: Pod> Workspace<T> {
    #[inline(never)]
    pub fn new(len: usize) -> Result<Self> {
        let bytes = len.saturating_mul(size_of::<T>());
        let spare = SPARE.with_borrow_mut(Vec::pop).filter(|block| block.len() >= bytes);
        let block = spare.or_else(|| Block::zeroed(bytes)).ok_or_else(|| out_of_memory(bytes))?;
        Ok(Self { block, bytes, element: PhantomData })
    }
}

impl<T: Pod> Deref for Workspace<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.block.bytes()[..self.bytes])
    }
}

impl<T: Pod> DerefMut for Workspace<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.block.bytes_mut()[..self.bytes])
    }
}

impl<T> Drop for Workspace<T> {
    #[inline(never)]
    fn drop(&mut self) {
        if self.block.len() <= KEPT_BYTES {
            SPARE.with_borrow_mut(|spare| spare.push(std::mem::take(&mut self.block)));
        }
    }
}
