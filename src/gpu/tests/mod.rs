//! The GPU's kernels, held to the CPU's. Each test has a device of its own, mostly at WebGPU's default limits.
//!
//! naga validates every shader on its way to the driver. With `CRESSET_SHADER_DIR` set, each is also saved there, so
//! that another compiler can be tried on them.

mod attention;
mod draw;
mod folds;
mod fusion;
mod indexing;
mod layouts;
mod numerics;
mod ops;
mod pointwise;
mod products;
mod quantized;
mod rig;
mod runtime;
mod spatial;

use std::{
    cell::RefCell,
    hash::{DefaultHasher, Hash, Hasher},
    path::Path,
    sync::Arc,
};

pub(super) use self::products::note_product;
use super::context::{Context, Limits};

thread_local! {
    static PRIVATE: RefCell<Option<Arc<Context>>> = const { RefCell::new(None) };
}

/// The context that stands in for the shared one on this thread.
pub(super) fn private_context() -> Option<Arc<Context>> {
    PRIVATE.with_borrow(Clone::clone)
}

/// Gives this thread a new device, which lasts until the guard is dropped. wgpu holds it to `ceiling`, and `adjust`
/// changes the limits that launches are planned around.
fn private_device(ceiling: wgpu::Limits, adjust: impl FnOnce(&mut Limits)) -> DeviceGuard {
    let mut context = pollster::block_on(Context::new(Some(ceiling))).expect("a GPU adapter");
    adjust(&mut context.limits);
    PRIVATE.set(Some(Arc::new(context)));
    DeviceGuard
}

/// A device just as a user gets it at the default limits, whatever other tests have made of the shared one.
pub(crate) fn plain_device() -> impl Drop {
    private_device(wgpu::Limits::defaults(), |_| ())
}

/// Like [`device`], with further changes to the limits.
fn device_with(tighten: fn(&mut Limits)) -> DeviceGuard {
    private_device(wgpu::Limits::defaults(), |limits| {
        // Small cases must reach the tiled product too. Those with few rows or columns still reach the thin one.
        limits.least_tiled_terms = 0;
        tighten(limits);
    })
}

/// The device for most tests of kernels: a plain one, but that small products are tiled.
fn device() -> DeviceGuard {
    device_with(|_| ())
}

/// A device on which small tensors need pieces and folded grids.
fn cramped_device() -> DeviceGuard {
    device_with(|limits| (limits.binding_bytes, limits.groups_per_dimension) = (4096, 3))
}

#[must_use]
struct DeviceGuard;

impl Drop for DeviceGuard {
    fn drop(&mut self) {
        // An open launch holds tensors, which hold the context.
        super::stats();
        PRIVATE.set(None);
    }
}

pub(super) fn validate(source: &str) {
    if let Some(folder) = std::env::var_os("CRESSET_SHADER_DIR") {
        let mut hasher = DefaultHasher::new();
        source.hash(&mut hasher);
        std::fs::write(Path::new(&folder).join(format!("{:016x}.wgsl", hasher.finish())), source).unwrap();
    }
    let module =
        naga::front::wgsl::parse_str(source).unwrap_or_else(|error| panic!("{}", error.emit_to_string(source)));
    let mut validator =
        naga::valid::Validator::new(naga::valid::ValidationFlags::all(), naga::valid::Capabilities::empty());
    if let Err(error) = validator.validate(&module) {
        panic!("{}", error.emit_to_string(source));
    }
}
