//! The pool of a target without threads: the caller does everything.

use std::num::NonZero;

use crate::Result;

pub fn threads() -> usize {
    1
}

pub fn available() -> usize {
    1
}

pub fn resize(_threads: NonZero<usize>) -> Result<()> {
    Ok(())
}

pub fn run(count: usize, _threads: usize, task: &(dyn Fn(usize) + Sync)) {
    (0..count).for_each(task);
}
