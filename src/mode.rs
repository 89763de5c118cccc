//! The switches that tell the dispatcher's layers whether to act. Each thread has its own.

use std::{cell::Cell, marker::PhantomData};

use crate::{DType, Result};

#[derive(Clone, Copy)]
pub(crate) struct Modes {
    pub grad: bool,
    /// Keeps `grad` off, whoever asks for it.
    pub inference: bool,
    pub autocast: Option<DType>,
    pub anomaly: bool,
    /// Inside a primitive op, whose temporaries nobody sees: views and writes are not tracked.
    pub untracked: bool,
}

thread_local! {
    static MODES: Cell<Modes> =
        const { Cell::new(Modes { grad: true, inference: false, autocast: None, anomaly: false, untracked: false }) };
}

impl Modes {
    /// Every layer lets calls pass.
    pub const BARE: Modes = Modes { grad: false, inference: false, autocast: None, anomaly: false, untracked: true };

    pub fn current() -> Self {
        MODES.get()
    }

    pub fn enter(self) -> ModeGuard {
        ModeGuard { outer: MODES.replace(self), on_this_thread: PhantomData }
    }
}

/// Holds a mode on this thread until it is dropped. Guards must be dropped in the reverse order of their making, so
/// do not keep one across an `await`. [`no_grad`] and its kin do the same for a closure.
#[must_use = "the mode ends when the guard is dropped"]
pub struct ModeGuard {
    outer: Modes,
    on_this_thread: PhantomData<*const ()>,
}

impl ModeGuard {
    /// Turns the recording of gradients on or off.
    pub fn grad(enabled: bool) -> Self {
        let modes = Modes::current();
        Modes { grad: enabled && !modes.inference, ..modes }.enter()
    }

    /// See [`inference_mode`].
    pub fn inference() -> Self {
        Modes { grad: false, inference: true, ..Modes::current() }.enter()
    }

    /// See [`autocast`].
    pub fn autocast(dtype: impl Into<Option<DType>>) -> Result<Self> {
        let autocast = dtype.into();
        if let Some(dtype) = autocast {
            ensure!(dtype.widened() != dtype, DType, "autocast: the dtype must be float16 or bfloat16, not {dtype}");
        }
        Ok(Modes { autocast, ..Modes::current() }.enter())
    }

    /// See [`detect_anomaly`](crate::autograd::detect_anomaly).
    pub fn detect_anomaly() -> Self {
        Modes { anomaly: true, ..Modes::current() }.enter()
    }
}

impl Drop for ModeGuard {
    fn drop(&mut self) {
        MODES.set(self.outer);
    }
}

/// Whether ops on this thread record gradients.
pub fn is_grad_enabled() -> bool {
    Modes::current().grad
}

/// Runs `body` without recording gradients.
pub fn no_grad<T>(body: impl FnOnce() -> T) -> T {
    let _mode = ModeGuard::grad(false);
    body()
}

/// Runs `body` with gradients recorded, also inside [`no_grad`].
pub fn enable_grad<T>(body: impl FnOnce() -> T) -> T {
    let _mode = ModeGuard::grad(true);
    body()
}

/// Like [`no_grad`], but [`enable_grad`] cannot undo it.
pub fn inference_mode<T>(body: impl FnOnce() -> T) -> T {
    let _mode = ModeGuard::inference();
    body()
}

/// Runs `body` in mixed precision: products and convolutions in `dtype`, which is `float16` or `bfloat16`, and ops that
/// need the range in `float32`. `None` turns it off again.
pub fn autocast<T>(dtype: impl Into<Option<DType>>, body: impl FnOnce() -> Result<T>) -> Result<T> {
    let _mode = ModeGuard::autocast(dtype)?;
    body()
}
