//! Locks a kernel's buffers, and lends out their memory.
//!
//! Note [lock order]. A kernel takes all its locks at once, each buffer once, in order of address, and launches no
//! other kernel while it holds them. So no two kernels can wait for each other.

use std::{
    marker::PhantomData,
    ops::Range,
    ptr,
    sync::{Arc, RwLockReadGuard, RwLockWriteGuard},
};

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::{
    Buffer,
    allocator::{Block, try_with_capacity},
};
use crate::{
    Result,
    tensor::{self, Storage, Window},
};

/// The most windows that a pointwise kernel takes: a formula's eight operands and its result.
pub(super) const MAX_WINDOWS: usize = 9;

pub(super) fn buffer(storage: &Storage) -> &Buffer {
    match &storage.buffer {
        tensor::Buffer::Cpu(buffer) => buffer,
        #[cfg(feature = "gpu")]
        tensor::Buffer::Gpu(_) => unreachable!("ops check devices before they launch kernels"),
    }
}

/// The bytes of its storage from a window's first element to its last.
#[inline]
pub(super) fn extent(window: &Window) -> Range<usize> {
    let (itemsize, first) = (window.dtype.itemsize(), window.layout.offset);
    let last = window.layout.dims().try_fold(first, |last, (size, stride)| Some(last + size.checked_sub(1)? * stride));
    last.map_or(0..0, |last| first * itemsize..(last + 1) * itemsize)
}

/// The [`extent`] of a locked window, aligned to its elements. Other regions may overlap it.
#[derive(Clone, Copy)]
pub(super) struct Region<'a> {
    pub start: *mut u8,
    pub len: usize,
    /// Whether the kernel writes to this buffer, and so holds it alone.
    pub written: bool,
    locks: PhantomData<&'a ()>,
}

// SAFETY: only `unsafe` code can use the pointer, and that code answers for races.
unsafe impl Sync for Region<'_> {}

#[expect(dead_code, reason = "guards are only held")]
enum Guard<'a> {
    Read(RwLockReadGuard<'a, Block>),
    Write(RwLockWriteGuard<'a, Block>),
}

/// The locks of one kernel, on up to `N` windows. See Note [lock order].
pub(super) struct Locks<'a, const N: usize> {
    guards: [Option<Guard<'a>>; N],
    /// Each window's whole block, and whether it is locked for writing.
    blocks: [(*mut [u8], bool); N],
}

impl<'a, const N: usize> Locks<'a, N> {
    pub fn new() -> Self {
        Self { guards: [const { None }; N], blocks: [(&mut [], false); N] }
    }

    /// Locks the first `outputs` of `windows` for writing, and the rest for reading.
    #[inline]
    pub fn acquire(&mut self, windows: &[Option<&'a Window>], outputs: usize) {
        let address = |index: usize| windows[index].map_or(0, |window| Arc::as_ptr(&window.storage).addr());
        // The sort is stable, so an output comes before the inputs that share its buffer.
        let mut order = [0; N];
        for index in 0..windows.len() {
            let mut place = index;
            while place > 0 && address(order[place - 1]) > address(index) {
                (order[place], place) = (order[place - 1], place - 1);
            }
            order[place] = index;
        }
        let mut previous = None;
        for &index in &order[..windows.len()] {
            let Some(window) = windows[index] else { continue };
            self.blocks[index] = match previous.replace(index) {
                Some(previous) if address(previous) == address(index) => self.blocks[previous],
                _ if index < outputs => {
                    let mut guard = buffer(&window.storage).write();
                    let block = ptr::from_mut(guard.bytes_mut());
                    self.guards[index] = Some(Guard::Write(guard));
                    (block, true)
                }
                _ => {
                    let guard = buffer(&window.storage).read();
                    let block = ptr::from_ref(guard.bytes()).cast_mut();
                    self.guards[index] = Some(Guard::Read(guard));
                    (block, false)
                }
            };
        }
    }

    /// The memory of the `index`th of the windows that were locked.
    #[inline]
    pub fn region(&self, index: usize, window: &Window) -> Region<'_> {
        let ((block, written), extent) = (self.blocks[index], extent(window));
        assert!(extent.start <= extent.end && extent.end <= block.len(), "a window lies inside its storage");
        Region { start: block.cast::<u8>().wrapping_add(extent.start), len: extent.len(), written, locks: PhantomData }
    }
}

/// The most inputs and outputs of a kernel that is not pointwise.
pub(super) const MAX_INPUTS: usize = 3;
const MAX_OUTPUTS: usize = 2;

/// Takes inputs and outputs, of which those that it was not given are empty.
pub(super) type ByteKernel<'a> = dyn Fn([&[u8]; MAX_INPUTS], [&mut [u8]; MAX_OUTPUTS]) -> Result<()> + 'a;

/// Runs `kernel` on the [`extent`] of each window. It is not generic, so that all kernels share one copy of it.
#[inline(never)]
pub(super) fn with_bytes(inputs: &[Option<&Window>], outputs: &[&Window], kernel: &ByteKernel) -> Result<()> {
    assert!(!matches!(outputs, [first, second] if first.shares_storage(second)));
    let mut windows = [None; MAX_OUTPUTS + MAX_INPUTS];
    windows.iter_mut().zip(outputs).for_each(|(window, &output)| *window = Some(output));
    windows[MAX_OUTPUTS..][..inputs.len()].copy_from_slice(inputs);
    let mut locks = Locks::<{ MAX_OUTPUTS + MAX_INPUTS }>::new();
    locks.acquire(&windows, MAX_OUTPUTS);

    let mut snapshots = [const { Vec::new() }; MAX_INPUTS];
    // Even an absent input must be aligned, since kernels cast it.
    let mut input_bytes = [cast_slice::<u64, u8>(&[]); MAX_INPUTS];
    for (index, (input, snapshot)) in inputs.iter().zip(&mut snapshots).enumerate() {
        if let Some(input) = input {
            input_bytes[index] = readable(locks.region(MAX_OUTPUTS + index, input), snapshot)?;
        }
    }
    let mut output_bytes: [&mut [u8]; MAX_OUTPUTS] = Default::default();
    for (index, output) in outputs.iter().enumerate() {
        let region = locks.region(index, output);
        // SAFETY: the buffer is locked for writing, no other output is in it, and no input points into it.
        output_bytes[index] = unsafe { std::slice::from_raw_parts_mut(region.start, region.len) };
    }
    kernel(input_bytes, output_bytes)
}

/// The first `I` inputs of a [`ByteKernel`], as `T`.
pub(super) fn typed<T: Pod, const I: usize>(inputs: [&[u8]; MAX_INPUTS]) -> [&[T]; I] {
    std::array::from_fn(|index| cast_slice(inputs[index]))
}

/// An input's bytes. Those in a buffer that is also written may interleave with the output, so they are set aside.
fn readable<'a>(region: Region<'a>, snapshot: &'a mut Vec<u64>) -> Result<&'a [u8]> {
    // SAFETY: the region is locked and in bounds, and the slice outlives this call only if nothing writes its buffer.
    let bytes = unsafe { std::slice::from_raw_parts(region.start, region.len) };
    if !region.written {
        return Ok(bytes);
    }
    *snapshot = try_with_capacity(bytes.len().div_ceil(8))?;
    snapshot.resize(bytes.len().div_ceil(8), 0);
    let copy = &mut cast_slice_mut(snapshot)[..bytes.len()];
    copy.copy_from_slice(bytes);
    Ok(copy)
}

/// [`with_bytes`] for inputs of one element type, and one output.
pub(super) fn with_slices<T: Pod, U: Pod, const I: usize>(
    inputs: [Option<&Window>; I],
    out: &Window,
    kernel: impl Fn([&[T]; I], &mut [U]) -> Result<()>,
) -> Result<()> {
    with_bytes(&inputs, &[out], &|inputs, [out, _]| kernel(typed(inputs), cast_slice_mut(out)))
}
