//! Which bytes of which buffers a launch must bind to reach its windows, and whether the device allows that many.

use std::ops::Range;

use super::{
    allocator::{Allocator, Block},
    fusion::View,
    memory::Memory,
    shader::Access,
};
use crate::{Result, tensor::Window};

/// WebGPU's alignment for the start of a binding.
pub(super) const BINDING_ALIGNMENT: u64 = 256;
/// A binding ends after a whole `vec4u`.
pub(super) const QUAD_BYTES: u64 = 16;

/// A range of bytes in a block, bound to a shader.
pub(super) struct Binding {
    pub block: Block,
    pub bytes: Range<u64>,
    pub access: Access,
}

/// The bytes of a memory that must be bound.
#[derive(Clone)]
pub(super) struct Reach<'a> {
    memory: &'a Memory,
    bytes: Range<u64>,
    access: Access,
}

impl<'a> Reach<'a> {
    /// The whole block where that is allowed, so that its bind groups serve every window on it.
    pub fn of(View { memory, dtype, walk }: &'a View, access: Access) -> Self {
        let limits = memory.context().limits;
        let [first, end] = [walk.offset, walk.offset + walk.span()].map(|at| at as u64 * dtype.itemsize() as u64);
        let bytes = match memory.fits_a_binding() {
            true => 0..Allocator::size_class(memory.bytes()).min(limits.binding_bytes).min(limits.buffer_bytes),
            false => first / BINDING_ALIGNMENT * BINDING_ALIGNMENT..end.next_multiple_of(QUAD_BYTES),
        };
        Self { memory, bytes, access }
    }

    pub fn bind(self) -> Result<Binding> {
        Ok(Binding { block: self.memory.block()?, bytes: self.bytes, access: self.access })
    }

    fn limit(&self) -> u64 {
        self.memory.context().limits.binding_bytes
    }

    /// The bytes of both, unless they are disjoint and too far apart for one binding.
    fn union(&self, other: &Self) -> Option<Range<u64>> {
        let (a, b) = (&self.bytes, &other.bytes);
        let bytes = a.start.min(b.start)..a.end.max(b.end);
        let is_near = (a.start < b.end && b.start < a.end) || bytes.end - bytes.start <= self.limit();
        (self.memory.id() == other.memory.id() && is_near).then_some(bytes)
    }
}

/// Whether one launch can bind all of `windows`.
pub(super) fn fits(windows: &[&Window]) -> Result<bool> {
    if windows.iter().all(|window| Memory::of(&window.storage).is_ok_and(Memory::fits_a_binding)) {
        return Ok(true);
    }
    let views = windows.iter().map(|window| View::spanning(window)).collect::<Result<Vec<_>>>()?;
    let reaches: Vec<_> = views.iter().map(|view| Reach::of(view, Access::Read)).collect();
    Ok(oversized(&plan(&reaches).0).is_none())
}

/// The size of the first binding that is over the limit.
pub(super) fn oversized(bindings: &[Reach]) -> Option<u64> {
    bindings.iter().find_map(|reach| Some(reach.bytes.end - reach.bytes.start).filter(|&bytes| bytes > reach.limit()))
}

/// The bindings that cover `reaches`, and which of them each is in.
///
/// They are numbered in the order of `reaches`, so that a shader does not depend on which buffers it is given.
pub(super) fn plan<'a>(reaches: &[Reach<'a>]) -> (Vec<Reach<'a>>, Vec<usize>) {
    let mut bindings = reaches.to_vec();
    let mut places: Vec<usize> = (0..reaches.len()).collect();
    let mut later = 1;
    while later < bindings.len() {
        let Some((kept, bytes)) = (0..later).find_map(|at| Some((at, bindings[at].union(&bindings[later])?))) else {
            later += 1;
            continue;
        };
        let has_grown = std::mem::replace(&mut bindings[kept].bytes, bytes) != bindings[kept].bytes;
        bindings.remove(later);
        for place in &mut places {
            *place = if *place == later { kept } else { *place - usize::from(*place > later) };
        }
        // It may now meet one that it was apart from.
        if has_grown {
            later = 1;
        }
    }
    // A buffer may not be read-only in one binding and writable in another.
    for binding in &mut bindings {
        let siblings = reaches.iter().filter(|reach| reach.memory.id() == binding.memory.id());
        binding.access = siblings.fold(binding.access, |access, sibling| access.max(sibling.access));
    }
    (bindings, places)
}
