//! Splits a kernel's work among threads. Kernels split only where the result does not depend on how.

use std::ops::Range;

use super::helpers;
use crate::{Result, sync::Lock};

/// The least work that is worth waking a thread for, in units of one cheap operation on one element.
const GRAIN: usize = 1 << 16;
/// More tasks than threads, so that a thread that starts late or runs slowly holds up little.
const TASKS_PER_THREAD: usize = 4;
const MAX_THREADS: usize = 1024;

/// How many threads CPU kernels may use. Natively it starts as the number of cores; in wasm it is 1.
pub fn num_threads() -> usize {
    helpers::threads()
}

/// Sets how many threads CPU kernels may use, the calling one included. Results do not depend on it.
///
/// wasm cannot start threads, so outside the npm package its kernels keep to one whatever the count.
pub fn set_num_threads(count: usize) -> Result<()> {
    ensure!(
        (1..=MAX_THREADS).contains(&count),
        Value,
        "the number of threads must be from 1 to {MAX_THREADS}, not {count}"
    );
    helpers::resize(count);
    Ok(())
}

/// How many threads to spend on `work`.
pub(super) fn threads_for(work: usize) -> usize {
    if work < 2 * GRAIN { 1 } else { helpers::available().min(work / GRAIN) }
}

/// Runs `task` on ranges that together cover `0..count` once. Each item takes `cost` units of work.
#[inline(never)]
pub(super) fn for_ranges(count: usize, cost: usize, task: &(dyn Fn(Range<usize>) -> Result<()> + Sync)) -> Result<()> {
    let threads = threads_for(count.saturating_mul(cost));
    if threads == 1 || count == 1 {
        return task(0..count);
    }
    let step = count.div_ceil(threads * TASKS_PER_THREAD);
    let outcome = Lock::new(Ok(()));
    helpers::run(count.div_ceil(step), threads, &|index| {
        // Any one error will do, and a page's main thread may not wait for a lock.
        if let Err(error) = task(index * step..count.min((index + 1) * step))
            && let Some(mut outcome) = outcome.try_lock()
        {
            *outcome = Err(error);
        }
    });
    outcome.lock().clone()
}

/// A slice that tasks write disjoint parts of.
pub(super) struct Disjoint<'a, T>(*mut [T], std::marker::PhantomData<&'a mut [T]>);

// SAFETY: it only hands each element to one thread, as sending parts of a `&mut [T]` would.
unsafe impl<T: Send> Sync for Disjoint<'_, T> {}

impl<'a, T> Disjoint<'a, T> {
    pub fn new(slice: &'a mut [T]) -> Self {
        Self(slice, std::marker::PhantomData)
    }

    /// The start of `range`, which is checked to be inside the slice.
    pub fn pointer(&self, range: Range<usize>) -> *mut T {
        assert!(range.start <= range.end && range.end <= self.0.len());
        self.0.cast::<T>().wrapping_add(range.start)
    }

    /// # Safety
    /// Nothing else may touch `range` while the result lives.
    pub unsafe fn part(&self, range: Range<usize>) -> &'a mut [T] {
        // SAFETY: the range is in bounds, and the caller has it alone.
        unsafe { std::slice::from_raw_parts_mut(self.pointer(range.clone()), range.len()) }
    }
}

/// Runs `task` on each row of `out`, with its number. Rows are `width` long, but for the last, and take `cost` each.
#[inline(never)]
pub(super) fn for_rows<T: Send>(
    out: &mut [T],
    width: usize,
    cost: usize,
    task: &(dyn Fn(usize, &mut [T]) -> Result<()> + Sync),
) -> Result<()> {
    let (len, out) = (out.len(), Disjoint::new(out));
    for_ranges(len.div_ceil(width.max(1)), cost, &|mut rows| {
        // SAFETY: each row is in one range, and so is lent once.
        rows.try_for_each(|row| task(row, unsafe { out.part(row * width..len.min((row + 1) * width)) }))
    })
}
