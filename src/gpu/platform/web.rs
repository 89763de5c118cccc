//! What differs in wasm: the context belongs to one thread, nothing may block, and errors come as promises.

use std::{
    cell::RefCell,
    ops::Range,
    pin::Pin,
    rc::Rc,
    sync::{Arc, atomic::AtomicU32},
};

use wasm_bindgen::JsValue;
use wgpu::ErrorFilter;

use super::{
    Options,
    context::{Context, Health},
};
use crate::Result;

pub(super) type Shared<T> = Rc<T>;

thread_local! {
    /// The outcome of the last attempt to get a device.
    static CURRENT: RefCell<Option<Result<Shared<Context>>>> = const { RefCell::new(None) };
}

pub(super) async fn init(options: Options) -> Result<()> {
    if context().is_err() {
        let made = Context::new(options.ceiling()).await;
        // An overlapping call may have finished first, and its device may hold tensors by now.
        match (context(), made) {
            (Ok(_), Ok(spare)) => spare.device.destroy(),
            (Ok(_), Err(_)) => {}
            (Err(_), made) => CURRENT.set(Some(made.map(Rc::new))),
        }
    }
    context().map(drop)
}

/// The working context.
pub(super) fn context() -> Result<Shared<Context>> {
    let Some(outcome) = CURRENT.with_borrow(Clone::clone) else {
        bail!(Device, "the GPU has not been set up: await `init`, with the GPU turned on, before using it");
    };
    outcome.and_then(|context| context.health.check().map(|()| context))
}

pub(super) fn existing_context() -> Option<Shared<Context>> {
    CURRENT.with_borrow(Clone::clone)?.ok()
}

/// `object.a.b`, unless a step is missing.
fn property(object: &JsValue, path: &[&str]) -> Option<JsValue> {
    path.iter().try_fold(object.clone(), |object, &name| {
        js_sys::Reflect::get(&object, &name.into()).ok().filter(JsValue::is_truthy)
    })
}

pub(super) fn instance() -> Result<wgpu::Instance> {
    let global = |path: &[&str]| property(&js_sys::global(), path).is_some();
    // wgpu panics anywhere but in a window or a worker.
    ensure!(
        global(&["navigator", "gpu"]) && (global(&["Window"]) || global(&["WorkerGlobalScope"])),
        Device,
        "there is no WebGPU here: it needs a browser that has it, and a page on https or localhost"
    );
    Ok(wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle()))
}

/// wgpu gives only the adapter's description, which browsers mostly leave empty.
pub(super) fn adapter_name(_: &wgpu::Adapter, device: &wgpu::Device) -> String {
    let field = |name| property(device.as_webgpu()?, &["adapterInfo", name])?.as_string();
    let family = || Some(format!("{} {}", field("vendor")?, field("architecture")?));
    field("description").or_else(family).or_else(|| field("vendor")).unwrap_or_else(|| "WebGPU".into())
}

/// A new buffer. If there was no room for it, the next read finds out.
pub(super) fn create_buffer(context: &Context, wanted: &wgpu::BufferDescriptor) -> Option<wgpu::Buffer> {
    Some(context.device.create_buffer(wanted))
}

/// A browser cannot wait, and paces uploads by itself.
pub(super) fn drain(_: &Context) {}

/// Copies straight from JavaScript's memory, where dereferencing the view would copy twice.
pub(super) fn copy_mapped(view: &wgpu::BufferView, range: Range<usize>, bytes: &mut Vec<u8>) {
    bytes.resize(range.len(), 0);
    view.as_uint8array().subarray(range.start as u32, range.end as u32).copy_to(bytes);
}

/// Keeps error scopes open from each read to the next. An uncaptured error might arrive after the read it spoils.
pub(super) struct Watcher {
    device: wgpu::Device,
    /// How many of the driver's errors reads have reported.
    pub refusals: AtomicU32,
    /// The innermost comes first, which is the order in which they must close.
    scopes: RefCell<Option<[wgpu::ErrorScopeGuard; 3]>>,
}

impl Watcher {
    pub fn new(device: &wgpu::Device, _: &Arc<Health>) -> Result<Self> {
        let watcher = Self { device: device.clone(), refusals: AtomicU32::new(0), scopes: RefCell::new(None) };
        watcher.open_scopes();
        Ok(watcher)
    }

    fn open_scopes(&self) {
        let filters = [ErrorFilter::Validation, ErrorFilter::Internal, ErrorFilter::OutOfMemory];
        let mut scopes = filters.map(|filter| self.device.push_error_scope(filter));
        scopes.reverse();
        self.scopes.replace(Some(scopes));
    }

    /// The driver's error since the last call. Running out of memory comes first, as it causes the other kinds.
    pub fn driver_error(&self) -> impl Future<Output = Option<wgpu::Error>> + use<> {
        let verdicts = self.scopes.take().map(|scopes| scopes.map(wgpu::ErrorScopeGuard::pop));
        self.open_scopes();
        async {
            for verdict in verdicts? {
                if let Some(error) = verdict.await {
                    return Some(error);
                }
            }
            None
        }
    }

    /// Runs `task` on the event loop.
    pub fn spawn(&self, task: Pin<Box<dyn Future<Output = ()>>>) {
        wasm_bindgen_futures::spawn_local(task);
    }
}
