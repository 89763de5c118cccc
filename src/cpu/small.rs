//! The pointwise kernel for small dense operands of one type: one call of the formula's loop, and little else.

use std::sync::Arc;

use super::{
    Buffer,
    access::buffer,
    loops::{self, GROUP, Loops},
    map::splat,
    number::arithmetic,
    tile::{STAGE, Stage},
};
use crate::{
    DType, Device, Scalar,
    profiler::recorder::cpu_kernel,
    tensor::{self, Layout, Storage, Window},
};

/// Formulas with more take the general kernel.
pub(crate) const MAX_OPERANDS: usize = 3;

/// Where an operand's elements are.
pub(crate) enum Run {
    Absent,
    Repeated(Scalar),
    /// Side by side in a storage, from this byte on.
    Stored(Arc<Storage>, usize),
}

impl Run {
    #[inline]
    pub fn of(window: &Window) -> Option<Self> {
        let is_run = window.device() == Device::Cpu && window.layout.is_contiguous();
        is_run.then(|| Self::Stored(window.storage.clone(), window.layout.offset.wrapping_mul(window.dtype.itemsize())))
    }
}

/// The result, or `None` if the general kernel is needed, if only to wait for a lock or to report an error.
#[inline]
pub(crate) fn map(loops: &Loops, dtype: DType, shape: &[usize], runs: &[Run; MAX_OPERANDS]) -> Option<Window> {
    let (formula, len) = (loops.get(dtype)?, shape.iter().product::<usize>());
    if dtype != arithmetic(dtype) || !(1..=STAGE).contains(&len) {
        return None;
    }
    // Blocks are whole cache lines, so the loop can mostly run on to the end of its group.
    let bytes = len * dtype.itemsize();
    let padded = bytes.next_multiple_of(GROUP);
    let (mut guards, mut stages) = ([const { None }; MAX_OPERANDS], [const { Stage::new() }; MAX_OPERANDS]);
    let mut operands: [&[u8]; loops::MAX_OPERANDS] = [&[]; _];
    for (((operand, run), guard), stage) in operands.iter_mut().zip(runs).zip(&mut guards).zip(&mut stages) {
        *operand = match run {
            Run::Absent => break,
            Run::Repeated(scalar) => splat(*scalar, dtype, padded / dtype.itemsize(), stage),
            // Never waiting, it need not keep to Note [lock order].
            Run::Stored(storage, start) => {
                guard.insert(buffer(storage).try_read()?).bytes().get(*start..start + padded)?
            }
        };
    }
    assert!(operands[..loops.operands].iter().all(|operand| operand.len() == padded));
    let _span = cpu_kernel("small_map");
    let mut out = Buffer::allocate(bytes).ok()?;
    // SAFETY: the operands and the output are aligned runs of `dtype`, of one length.
    unsafe { formula.fill(&operands, &mut out.get_mut()[..padded]) };
    Some(Window::new(tensor::Buffer::Cpu(out), bytes, Layout::contiguous(shape).ok()?, dtype))
}
