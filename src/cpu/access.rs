//! Locks a kernel's buffers, and lends out their memory.
//!
//! Note [lock order]. A kernel takes all its locks at once, each buffer once, in order of address, and launches no other
//! kernel while it holds them. So no two kernels can wait for each other.

use std::{
    marker::PhantomData,
    ops::Range,
    ptr,
    sync::{RwLockReadGuard, RwLockWriteGuard},
};

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use smallvec::SmallVec;

use super::{
    Buffer,
    allocator::{Block, reserved},
};
use crate::{
    Result,
    tensor::{self, Storage, Window},
};

/// The most windows that one kernel takes: a formula's eight operands and its result.
pub(super) const MAX_WINDOWS: usize = 9;

pub(super) fn buffer(storage: &Storage) -> &Buffer {
    match &storage.buffer {
        tensor::Buffer::Cpu(buffer) => buffer,
        #[cfg(feature = "gpu")]
        tensor::Buffer::Gpu(_) => unreachable!("ops check devices before they launch kernels"),
    }
}

/// The bytes of its storage from a window's first element to its last.
pub(super) fn extent(window: &Window) -> Range<usize> {
    let (size, span) = (window.dtype.itemsize(), window.layout.span());
    if span == 0 { 0..0 } else { window.layout.offset * size..(window.layout.offset + span) * size }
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

/// The locks of one kernel. See Note [lock order].
#[derive(Default)]
pub(super) struct Locks<'a>(SmallVec<[(&'a Buffer, *mut [u8], Guard<'a>); MAX_WINDOWS]>);

impl<'a> Locks<'a> {
    /// Locks the first `outputs` of `windows` for writing, and the rest for reading.
    pub fn acquire(&mut self, windows: &[Option<&'a Window>], outputs: usize) {
        debug_assert!(self.0.is_empty());
        let address = |buffer: &Buffer| ptr::from_ref(buffer).addr();
        let buffers = |windows: &[Option<&'a Window>], above: usize| {
            let all = windows.iter().flatten().map(|window| buffer(&window.storage));
            all.filter(|buffer| address(buffer) > above).min_by_key(|buffer| address(buffer))
        };
        let mut last = 0;
        while let Some(next) = buffers(windows, last) {
            if buffers(&windows[..outputs], last).is_some_and(|output| ptr::eq(output, next)) {
                let mut guard = next.write();
                self.0.push((next, guard.bytes_mut(), Guard::Write(guard)));
            } else {
                let guard = next.read();
                self.0.push((next, ptr::from_ref(guard.bytes()).cast_mut(), Guard::Read(guard)));
            }
            last = address(next);
        }
    }

    /// The memory of one of the windows that were locked.
    pub fn region(&self, window: &Window) -> Region<'_> {
        let wanted = buffer(&window.storage);
        let (_, bytes, guard) = self.0.iter().find(|held| ptr::eq(held.0, wanted)).expect("the window is locked");
        let extent = extent(window);
        assert!(extent.start <= extent.end && extent.end <= bytes.len(), "a window lies inside its storage");
        let start = bytes.cast::<u8>().wrapping_add(extent.start);
        Region { start, len: extent.len(), written: matches!(guard, Guard::Write(_)), locks: PhantomData }
    }
}

/// Runs `kernel` on the [`extent`] of each window. A missing input is empty.
pub(super) fn with_bytes<const I: usize, const O: usize>(
    inputs: [Option<&Window>; I],
    outputs: [&Window; O],
    kernel: impl FnOnce([&[u8]; I], [&mut [u8]; O]) -> Result<()>,
) -> Result<()> {
    assert!((1..O).all(|i| outputs[..i].iter().all(|other| !other.shares_storage(outputs[i]))));
    let mut windows = [None; MAX_WINDOWS];
    windows[..O].copy_from_slice(&outputs.map(Some));
    windows[O..O + I].copy_from_slice(&inputs);
    let mut locks = Locks::default();
    locks.acquire(&windows[..O + I], O);

    let mut snapshots = [const { Vec::new() }; I];
    let mut input_bytes: [&[u8]; I] = [cast_slice::<u64, u8>(&[]); I];
    for ((input, bytes), snapshot) in inputs.iter().zip(&mut input_bytes).zip(&mut snapshots) {
        if let Some(input) = input {
            *bytes = readable(locks.region(input), snapshot)?;
        }
    }
    let output_bytes = outputs.map(|output| {
        let region = locks.region(output);
        // SAFETY: the buffer is locked for writing, no other output is in it, and no input points into it.
        unsafe { std::slice::from_raw_parts_mut(region.start, region.len) }
    });
    kernel(input_bytes, output_bytes)
}

/// An input's bytes. Those in a buffer that is also written may interleave with the output, so they are set aside.
fn readable<'a>(region: Region<'a>, snapshot: &'a mut Vec<u64>) -> Result<&'a [u8]> {
    // SAFETY: the region is locked and in bounds, and the slice outlives this call only if nothing writes its buffer.
    let bytes = unsafe { std::slice::from_raw_parts(region.start, region.len) };
    if !region.written {
        return Ok(bytes);
    }
    *snapshot = reserved(bytes.len().div_ceil(8))?;
    snapshot.resize(bytes.len().div_ceil(8), 0);
    let copy = &mut cast_slice_mut(snapshot)[..bytes.len()];
    copy.copy_from_slice(bytes);
    Ok(copy)
}

/// [`with_bytes`] for inputs of one element type, and one output.
pub(super) fn with_slices<T: Pod, U: Pod, const I: usize>(
    inputs: [Option<&Window>; I],
    out: &Window,
    kernel: impl FnOnce([&[T]; I], &mut [U]) -> Result<()>,
) -> Result<()> {
    with_bytes(inputs, [out], |inputs, [out]| kernel(inputs.map(cast_slice), cast_slice_mut(out)))
}
