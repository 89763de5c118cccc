//! What differs natively: one context for all threads, made on first use, and a thread that waits for the GPU.

use std::{
    ops::Range,
    panic::{AssertUnwindSafe, catch_unwind},
    pin::Pin,
    sync::{Arc, atomic::AtomicU32, mpsc},
    thread::{self, JoinHandle},
};

use super::{
    Options,
    context::{Context, Health},
};
use crate::{Result, sync::Lock};

pub(super) type Shared<T> = Arc<T>;
type Task = Pin<Box<dyn Future<Output = ()> + Send>>;

/// The outcome of the last attempt to get a device.
static CURRENT: Lock<Option<Result<Shared<Context>>>> = Lock::new(None);

fn connect(options: Options) -> Result<Shared<Context>> {
    pollster::block_on(Context::new(options.ceiling())).map(Arc::new)
}

pub(super) async fn init(options: Options) -> Result<()> {
    let mut current = CURRENT.lock();
    match &*current {
        Some(Ok(context)) if context.health.check().is_ok() => Ok(()),
        _ => current.insert(connect(options)).clone().map(drop),
    }
}

/// The working context, which is made if this is the first use.
pub(super) fn context() -> Result<Shared<Context>> {
    let context = match existing_context() {
        Some(context) => context,
        None => CURRENT.lock().get_or_insert_with(|| connect(Options::new())).clone()?,
    };
    context.health.check().map(|()| context)
}

pub(super) fn existing_context() -> Option<Shared<Context>> {
    #[cfg(test)]
    if let Some(context) = super::tests::private_context() {
        return Some(context);
    }
    CURRENT.lock().as_ref()?.as_ref().ok().cloned()
}

pub(super) fn instance() -> Result<wgpu::Instance> {
    // A debug build would otherwise turn on the driver's own slow checks.
    let flags = wgpu::InstanceFlags::empty();
    let descriptor = wgpu::InstanceDescriptor { flags, ..wgpu::InstanceDescriptor::new_without_display_handle() };
    Ok(wgpu::Instance::new(descriptor.with_env()))
}

pub(super) fn adapter_name(adapter: &wgpu::Adapter, _: &wgpu::Device) -> String {
    adapter.get_info().name
}

/// A new buffer, unless there is no room for it even with the cache emptied.
pub(super) fn create_buffer(context: &Context, wanted: &wgpu::BufferDescriptor) -> Option<wgpu::Buffer> {
    let attempt = || {
        let scope = context.device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
        let buffer = context.device.create_buffer(wanted);
        pollster::block_on(scope.pop()).is_none().then_some(buffer)
    };
    attempt().or_else(|| {
        context.empty_cache();
        drain(context);
        attempt()
    })
}

/// Waits for the submitted work, so that the driver frees what it held for it.
pub(super) fn drain(context: &Context) {
    wait(&context.device, &context.health);
}

fn wait(device: &wgpu::Device, health: &Health) {
    // wgpu panics if the device is lost during the wait.
    let waited = catch_unwind(AssertUnwindSafe(|| device.poll(wgpu::PollType::wait_indefinitely())));
    if !matches!(waited, Ok(Ok(_))) {
        health.lose("it stopped answering");
    }
}

pub(super) fn copy_mapped(view: &wgpu::BufferView, range: Range<usize>, bytes: &mut Vec<u8>) {
    bytes.extend_from_slice(&view[range]);
}

/// Watches for the driver's errors, and for the end of the work that reads wait on.
pub(super) struct Watcher {
    first_error: Arc<Lock<Option<wgpu::Error>>>,
    /// How many of the driver's errors reads have reported.
    pub refusals: AtomicU32,
    /// Dropping this ends the thread, so it comes before `_thread`.
    tasks: mpsc::Sender<Task>,
    _thread: JoinOnDrop,
}

/// A thread that holds the device must not outlive its owner: drivers crash if one is closed while the process exits.
struct JoinOnDrop(Option<JoinHandle<()>>);

impl Drop for JoinOnDrop {
    fn drop(&mut self) {
        if let Some(other) = self.0.take().filter(|handle| handle.thread().id() != thread::current().id()) {
            _ = other.join();
        }
    }
}

impl Watcher {
    pub fn new(device: &wgpu::Device, health: &Arc<Health>) -> Result<Self> {
        let first_error = Arc::new(Lock::new(None));
        let kept = first_error.clone();
        device.on_uncaptured_error(Arc::new(move |error| _ = kept.lock().get_or_insert(error)));

        let (tasks, queued) = mpsc::channel::<Task>();
        let (device, health) = (device.clone(), health.clone());
        let thread = thread::Builder::new().name("cresset-gpu".into()).spawn(move || {
            for task in queued {
                wait(&device, &health);
                pollster::block_on(task);
            }
        });
        let thread =
            thread.map_err(|reason| error!(Device, "cannot start the thread that waits for the GPU: {reason}"))?;
        Ok(Self { first_error, refusals: AtomicU32::new(0), tasks, _thread: JoinOnDrop(Some(thread)) })
    }

    /// The driver's first error since the last call.
    pub fn driver_error(&self) -> impl Future<Output = Option<wgpu::Error>> + use<> {
        std::future::ready(self.first_error.lock().take())
    }

    /// Runs `task` once the work submitted so far is done.
    pub fn spawn(&self, task: Task) {
        self.tasks.send(task).expect("the thread runs for as long as this sender lives");
    }
}
