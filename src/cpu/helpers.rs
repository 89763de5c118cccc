//! Helper threads, which join a kernel's own thread in its tasks.
//!
//! The caller works too, and never waits for a helper that has not started. It never blocks either, which a page's main
//! thread may not. A helper spins for a moment before it sleeps, since in a model the next kernel is microseconds away.

use std::{
    any::Any,
    cell::Cell,
    hint,
    panic::{self, AssertUnwindSafe},
    ptr,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicBool, AtomicPtr, AtomicUsize, Ordering::*},
    },
    thread::{self, Thread},
};

use crate::sync::Lock;

/// Some hundred microseconds. wasm has no instruction that pauses, so a turn is shorter there.
const SPINS: usize = if cfg!(target_family = "wasm") { 1 << 19 } else { 1 << 13 };

static THREADS: LazyLock<AtomicUsize> = LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from).into());
/// Whoever holds this may post a job. Kernels that find it taken work alone.
static HELPERS: Lock<Vec<Helper>> = Lock::new(Vec::new());
/// Null between jobs.
static JOB: AtomicPtr<Job<'static>> = AtomicPtr::new(ptr::null_mut());
/// The helpers that may be looking at [`JOB`].
static VISITORS: AtomicUsize = AtomicUsize::new(0);
/// Set if a helper has trapped, and so will never leave its job.
pub static HAS_TRAPPED: AtomicBool = AtomicBool::new(false);

thread_local! {
    static IN_TASK: Cell<bool> = const { Cell::new(false) };
}

/// The most threads that a kernel may use, its own included.
pub fn threads() -> usize {
    THREADS.load(Relaxed)
}

/// The threads that a kernel may use here: inside a task, the others are busy already.
pub fn available() -> usize {
    if IN_TASK.get() { 1 } else { threads() }
}

pub fn resize(threads: usize) {
    THREADS.store(threads, Relaxed);
}

/// Numbered tasks that threads claim one at a time.
struct Job<'a> {
    task: &'a (dyn Fn(usize) + Sync),
    count: usize,
    claimed: AtomicUsize,
    panic: Lock<Option<Box<dyn Any + Send>>>,
}

impl Job<'_> {
    fn work(&self) {
        let outer = IN_TASK.replace(true);
        while let index = self.claimed.fetch_add(1, Relaxed)
            && index < self.count
        {
            if let Err(panic) = panic::catch_unwind(AssertUnwindSafe(|| (self.task)(index))) {
                *self.panic.lock() = Some(panic);
            }
        }
        IN_TASK.set(outer);
    }
}

struct Helper {
    is_called: Arc<AtomicBool>,
    thread: Thread,
}

#[cfg(any(not(target_family = "wasm"), feature = "__js"))]
fn help(is_called: &AtomicBool) -> ! {
    loop {
        let mut spins = 0;
        while !is_called.load(Relaxed) {
            spins += 1;
            if spins < SPINS { hint::spin_loop() } else { thread::park() }
        }
        is_called.swap(false, SeqCst);
        VISITORS.fetch_add(1, SeqCst);
        // SAFETY: this thread counted itself among the `VISITORS` before it read `JOB`, and `run` keeps its job alive
        // until it has cleared `JOB` and then seen no visitors.
        if let Some(job) = unsafe { JOB.load(SeqCst).as_ref() } {
            job.work();
        }
        VISITORS.fetch_sub(1, SeqCst);
    }
}

/// Makes the calling thread a helper for good. wasm cannot start threads, so JavaScript sends its workers here.
#[cfg(all(target_family = "wasm", feature = "__js"))]
pub fn become_helper() -> ! {
    let is_called = Arc::<AtomicBool>::default();
    HELPERS.lock().push(Helper { is_called: is_called.clone(), thread: thread::current() });
    help(&is_called)
}

/// Starts helpers until there are `count`, or the system refuses. The caller does the work of any that are missing.
#[cfg(not(target_family = "wasm"))]
fn start_helpers(helpers: &mut Vec<Helper>, count: usize) {
    while helpers.len() < count {
        let is_called = Arc::<AtomicBool>::default();
        let (builder, its_own) = (thread::Builder::new().name(format!("cresset-{}", helpers.len())), is_called.clone());
        let Ok(started) = builder.spawn(move || help(&its_own)) else { return };
        helpers.push(Helper { is_called, thread: started.thread().clone() });
    }
}

/// Runs `task` for each of `0..count`, on up to `threads` threads.
pub fn run(count: usize, threads: usize, task: &(dyn Fn(usize) + Sync)) {
    let mut job = Job { task, count, claimed: 0.into(), panic: Lock::new(None) };
    if let Some(helpers) = &mut HELPERS.try_lock() {
        let wanted = threads.min(count) - 1;
        #[cfg(not(target_family = "wasm"))]
        start_helpers(helpers, wanted);
        JOB.store(ptr::from_ref(&job).cast_mut().cast(), SeqCst);
        for helper in helpers.iter().take(wanted) {
            helper.is_called.store(true, SeqCst);
            helper.thread.unpark();
        }
        job.work();
        JOB.store(ptr::null_mut(), SeqCst);
        let mut spins = 0;
        while VISITORS.load(SeqCst) != 0 {
            assert!(!HAS_TRAPPED.load(Relaxed));
            spins += 1;
            if spins < SPINS { hint::spin_loop() } else { thread::yield_now() }
        }
    } else {
        job.work();
    }
    if let Some(panic) = job.panic.get_mut().take() {
        panic::resume_unwind(panic);
    }
}
