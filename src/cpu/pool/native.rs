//! Helper threads, from a rayon pool of our own.
//!
//! The caller works too, and never waits for a helper that has not started. Nor does it wait through rayon, which would
//! let a thread of the user's own pool pick up other work while it holds a kernel's locks.

use std::{
    any::Any,
    cell::Cell,
    num::NonZero,
    panic::{self, AssertUnwindSafe},
    sync::{
        Arc, LazyLock,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
};

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Result, sync::Lock};

/// `None` when there is one thread.
static HELPERS: LazyLock<Lock<Option<ThreadPool>>> =
    LazyLock::new(|| Lock::new(thread::available_parallelism().ok().and_then(|cores| start(cores).ok()?)));

thread_local! {
    static IN_TASK: Cell<bool> = const { Cell::new(false) };
}

fn start(threads: NonZero<usize>) -> Result<Option<ThreadPool>> {
    let helpers = threads.get() - 1;
    let builder = ThreadPoolBuilder::new().num_threads(helpers).thread_name(|index| format!("cresset-{index}"));
    let pool = (helpers > 0).then(|| builder.build()).transpose();
    pool.map_err(|cause| error!(Device, "cannot start {threads} threads: {cause}"))
}

pub fn threads() -> usize {
    1 + HELPERS.lock().as_ref().map_or(0, ThreadPool::current_num_threads)
}

/// The threads that a kernel may use here: inside a task, the others are busy already.
pub fn available() -> usize {
    if IN_TASK.get() { 1 } else { threads() }
}

pub fn resize(threads: NonZero<usize>) -> Result<()> {
    *HELPERS.lock() = start(threads)?;
    Ok(())
}

type Task<'a> = dyn Fn(usize) + Sync + 'a;

/// Numbered tasks that threads claim one at a time.
struct Job {
    /// Valid only while a task is unfinished.
    task: *const Task<'static>,
    count: usize,
    claimed: AtomicUsize,
    finished: AtomicUsize,
    panic: Lock<Option<Box<dyn Any + Send>>>,
}

// SAFETY: the pointer is a shared reference to a `Sync` closure, and the other fields are `Send + Sync`.
unsafe impl Send for Job {}
// SAFETY: as for `Send`.
unsafe impl Sync for Job {}

impl Job {
    fn work(&self) {
        let outer = IN_TASK.replace(true);
        while let index = self.claimed.fetch_add(1, Ordering::Relaxed)
            && index < self.count
        {
            // SAFETY: this task is unfinished, so `run` has not returned.
            let task = unsafe { &*self.task };
            if let Err(panic) = panic::catch_unwind(AssertUnwindSafe(|| task(index))) {
                *self.panic.lock() = Some(panic);
            }
            self.finished.fetch_add(1, Ordering::Release);
        }
        IN_TASK.set(outer);
    }
}

/// Runs `task` for each of `0..count`, on up to `threads` threads.
pub fn run(count: usize, threads: usize, task: &Task) {
    // SAFETY: only the lifetime changes, and nothing below returns or unwinds before every task has finished.
    let task = unsafe { std::mem::transmute::<*const Task<'_>, *const Task<'static>>(task) };
    let job = Arc::new(Job { task, count, claimed: 0.into(), finished: 0.into(), panic: Lock::new(None) });
    if let Some(helpers) = &*HELPERS.lock() {
        for _ in 1..threads.min(count) {
            let job = job.clone();
            helpers.spawn(move || job.work());
        }
    }
    job.work();
    while job.finished.load(Ordering::Acquire) < count {
        thread::yield_now();
    }
    if let Some(panic) = job.panic.lock().take() {
        panic::resume_unwind(panic);
    }
}
