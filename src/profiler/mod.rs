//! Records what every floor does, as `torch.profiler` does. `docs/profiler.md` says how to read the result.
//!
//! ```
//! use cresset::{Tensor, profiler::Profiler};
//!
//! let x = Tensor::randn([64, 64])?;
//! let profiler = Profiler::start()?;
//! x.matmul(&x)?.relu()?;
//! let profile = profiler.stop_blocking()?;
//! assert!(profile.table().contains("cpu::matmul"));
//! # Ok::<(), cresset::Error>(())
//! ```

mod event;
pub(crate) mod recorder;
mod table;
mod trace;

use std::marker::PhantomData;

pub use event::{Event, EventKind, TensorInfo};

use crate::{Read, Result, Tensor};

/// Records this thread's work until it is stopped or dropped.
#[must_use = "recording ends when the profiler is dropped"]
pub struct Profiler {
    on_this_thread: PhantomData<*const ()>,
}

impl Profiler {
    /// Starts to record. A thread has one profiler at a time, and a second is a `Value` error.
    pub fn start() -> Result<Self> {
        ensure!(!recorder::is_on(), Value, "profile: another profile is still being recorded");
        #[cfg(feature = "gpu")]
        crate::gpu::timing::flush();
        recorder::start();
        Ok(Self { on_this_thread: PhantomData })
    }

    /// Stops at the call. If kernels went to the GPU, this is a read: it waits for them, and reports their errors.
    pub fn stop(self) -> impl Read<Profile> + use<> {
        #[cfg(feature = "gpu")]
        {
            crate::gpu::timing::flush();
            crate::gpu::timing::complete(recorder::stop())
        }
        #[cfg(not(feature = "gpu"))]
        std::future::ready(Ok(recorder::stop()))
    }

    /// [`Profiler::stop`], without an executor.
    #[cfg(not(target_family = "wasm"))]
    pub fn stop_blocking(self) -> Result<Profile> {
        pollster::block_on(self.stop())
    }
}

impl Drop for Profiler {
    fn drop(&mut self) {
        recorder::stop();
        #[cfg(feature = "gpu")]
        crate::gpu::timing::discard();
    }
}

/// What a [`Profiler`] saw.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Profile {
    /// In the order in which they began.
    pub events: Vec<Event>,
    /// The WGSL of each shader that was dispatched.
    pub shaders: Vec<String>,
    /// How many events came after the limit of 250,000, and were left out.
    pub dropped: usize,
}

/// Runs `body`, whose events a profile shows under `name`.
pub fn record_function<T>(name: &str, body: impl FnOnce() -> T) -> T {
    let _span = recorder::span(|| (name.to_owned().into(), EventKind::Scope));
    body()
}

/// Notes this moment in the profile, if one is being recorded, with the state of `tensors`.
pub fn mark(name: &str, tensors: &[&Tensor]) {
    recorder::note(|| {
        let tensors = TensorInfo::of_each(&mut tensors.iter().copied());
        (name.to_owned().into(), EventKind::Mark { tensors })
    });
}
