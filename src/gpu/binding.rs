//! Which bytes of which buffers a launch must bind to reach its windows, and whether the device allows that many.

use std::ops::Range;

use super::{
    allocator::Block,
    context::{Buffer, Limits},
    shader::Access,
};
use crate::{Result, tensor::Window};

/// WebGPU's alignment for the start of a binding.
pub(super) const BINDING_ALIGNMENT: u64 = 256;

/// A range of bytes in a block, bound to a shader.
pub(super) struct Binding<'a> {
    pub block: &'a Block,
    pub bytes: Range<u64>,
    pub access: Access,
}

/// Whether one launch can bind all of `windows`, of which there is at least one.
pub(super) fn fits(windows: &[&Window]) -> Result<bool> {
    let limit = Limits::of(windows[0])?.binding_bytes;
    let held: u64 = windows.iter().map(|window| window.storage.bytes as u64).fold(0, u64::max);
    Ok(held <= limit || oversized(&plan_bindings(windows, limit)?.0, limit).is_none())
}

/// The size of the first binding that is over `limit`.
pub(super) fn oversized(bindings: &[Binding], limit: u64) -> Option<u64> {
    bindings.iter().map(|binding| binding.bytes.end - binding.bytes.start).find(|&bytes| bytes > limit)
}

/// The bytes that must be bound to reach all of `window`.
fn reach(window: &Window) -> Range<u64> {
    let (first, span) = (window.layout.offset as u64, window.layout.span() as u64);
    let size = window.dtype.itemsize() as u64;
    // No binding may be empty.
    if span == 0 {
        0..4
    } else {
        first * size / BINDING_ALIGNMENT * BINDING_ALIGNMENT..((first + span) * size).next_multiple_of(4)
    }
}

/// Read-only bindings that cover `windows`, and which of them each window is in.
///
/// Windows on one buffer share a binding, unless they are disjoint and too far apart for one. Bindings are numbered in
/// the order of `windows`, so that a shader does not depend on which buffers it is given.
pub(super) fn plan_bindings<'a>(windows: &[&'a Window], limit: u64) -> Result<(Vec<Binding<'a>>, Vec<usize>)> {
    let mut bindings: Vec<Binding> = Vec::with_capacity(windows.len());
    for window in windows {
        bindings.push(Binding {
            block: &Buffer::of(&window.storage)?.block,
            bytes: reach(window),
            access: Access::Read,
        });
    }
    let union = |a: &Binding, b: &Binding| {
        let bytes = a.bytes.start.min(b.bytes.start)..a.bytes.end.max(b.bytes.end);
        let overlap = a.bytes.start < b.bytes.end && b.bytes.start < a.bytes.end;
        (a.block.id == b.block.id && (overlap || bytes.end - bytes.start <= limit)).then_some(bytes)
    };
    let mut places: Vec<usize> = (0..windows.len()).collect();
    while let Some((kept, merged, bytes)) = (0..bindings.len()).find_map(|later| {
        (0..later).find_map(|earlier| Some((earlier, later, union(&bindings[earlier], &bindings[later])?)))
    }) {
        bindings[kept].bytes = bytes;
        bindings.remove(merged);
        for place in &mut places {
            *place = if *place == merged { kept } else { *place - usize::from(*place > merged) };
        }
    }
    Ok((bindings, places))
}
