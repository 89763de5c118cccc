//! The GPU: WGSL kernels through wgpu, on Vulkan, Metal, DirectX 12 or WebGPU.
//!
//! The GPU runs on its own clock. Ops return at once, and only reads wait. So a fault that only the GPU can see, such
//! as an index out of range, is reported by the next read or [`synchronize`], on whichever thread that is.

// Work goes this way:
//
// 1. `backend` hands each call to its family in `kernels`, which cuts it into pieces that can be bound.
// 2. The family describes a `launch`, or for pointwise work a recipe.
// 3. `fusion` puts recipes off, joins them to launches, and has `binding` choose what each launch binds.
// 4. `queue` batches the launches. For one of a new kind, `shader` writes WGSL, and `library` links it with `shaders/`.
// 5. `readback` submits the batch, and brings back bytes and errors.
//
// A storage's `memory` borrows a block from the `allocator`. All of these belong to one device's `context`.

mod allocator;
mod backend;
mod binding;
mod context;
mod fusion;
mod kernels;
mod launch;
mod library;
mod memory;
mod promise;
mod queue;
mod readback;
mod shader;
#[cfg(all(test, not(target_family = "wasm")))]
pub(crate) mod tests;
pub(crate) mod timing;

#[cfg_attr(not(target_family = "wasm"), path = "platform/native.rs")]
#[cfg_attr(target_family = "wasm", path = "platform/web.rs")]
mod platform;

pub(crate) use backend::Gpu;
pub use fusion::set_fusion;
pub(crate) use memory::Memory;

use crate::Result;

/// How [`init`] sets up the GPU.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    default_limits: bool,
}

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether to keep to WebGPU's default limits, which every browser grants, instead of asking for the adapter's.
    #[must_use]
    pub fn default_limits(mut self, default_limits: bool) -> Self {
        self.default_limits = default_limits;
        self
    }

    /// The most that is asked of the adapter, unless that is all it has.
    fn ceiling(self) -> Option<wgpu::Limits> {
        self.default_limits.then(wgpu::Limits::defaults)
    }
}

/// What serves [`Device::Gpu`](crate::Device::Gpu), or why nothing does.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Info {
    /// The adapter's name, or nothing if there is none.
    pub name: String,
    /// Whether the adapter is emulated on the CPU.
    pub software: bool,
    /// The limits that bear on computing, under WebGPU's names, such as `maxBufferSize`.
    pub limits: Vec<(&'static str, u64)>,
    /// Why [`is_available`] is false, if it is.
    pub unavailable_reason: Option<String>,
}

/// Counts that have been running since the device was made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Kernels launched.
    pub dispatches: u64,
    /// Batches handed to the driver.
    pub submits: u64,
    /// Shaders compiled.
    pub pipelines: u64,
}

/// Gets a device, unless there is a working one already, which then keeps its options.
///
/// In wasm this must come before any use of the GPU. Natively the first use does it, with the default options. After a
/// device is lost this gets a new one, but the old one's tensors stay lost. With no adapter it is a `Device` error.
pub async fn init(options: Options) -> Result<()> {
    platform::init(options).await
}

/// [`init`], without an executor.
#[cfg(not(target_family = "wasm"))]
pub fn init_blocking(options: Options) -> Result<()> {
    pollster::block_on(init(options))
}

/// Whether there is a working hardware GPU. A software adapter does not count, though it serves `Device::Gpu`.
pub fn is_available() -> bool {
    info().unavailable_reason.is_none()
}

/// Describes the adapter.
pub fn info() -> Info {
    match platform::context() {
        Ok(context) => context.info.clone(),
        Err(error) => Info { unavailable_reason: Some(error.to_string()), ..Info::default() },
    }
}

/// How much work the GPU has been given.
pub fn stats() -> Stats {
    flushed_context().map(|context| context.queue.lock().stats).unwrap_or_default()
}

/// The context, if there is one, with no launch left open: one would be missing from counts, and hold freed tensors.
fn flushed_context() -> Option<platform::Shared<context::Context>> {
    let context = platform::existing_context()?;
    // The launch was checked when it was made, so it cannot fail now.
    _ = context.fuser.lock().flush(&context);
    Some(context)
}

/// Resolves when all that was asked of the GPU before this call is done, with any error that it raised.
pub fn synchronize() -> impl Future<Output = Result<()>> {
    let finished =
        platform::existing_context().map(|context| context.settle().map(|()| readback::read(&context, None)));
    async {
        match finished {
            Some(finished) => finished?.await.map(drop),
            None => Ok(()),
        }
    }
}

/// [`synchronize`], without an executor.
#[cfg(not(target_family = "wasm"))]
pub fn synchronize_blocking() -> Result<()> {
    pollster::block_on(synchronize())
}
