//! One wgpu device with all that belongs to it. Each tensor keeps its context alive, so a lost device's tensors stay
//! apart from those of the next.
//!
//! Locks are taken in this order: the fuser's, a memory's, the queue's, the allocator's. wgpu's callbacks may run under
//! any of them, so they take only the locks of [`Health`], of the watcher and of promises.

use std::sync::Arc;

use super::{
    Info,
    allocator::{Allocator, Block, Purpose},
    binding::QUAD_BYTES,
    fusion::Fuser,
    memory::Memory,
    platform::{self, Shared},
    queue::Queue,
};
use crate::{Error, Result, sync::Lock, tensor::Window};

/// The workgroup memory that WebGPU promises. An adapter with no more is small, and may lack registers for wide tiles.
const LEAST_WORKGROUP_BYTES: u32 = 16 << 10;

/// The limits that launches are planned around.
#[derive(Clone, Copy)]
pub(super) struct Limits {
    pub buffer_bytes: u64,
    pub binding_bytes: u64,
    /// How many storage buffers one launch may bind.
    pub bindings: usize,
    pub groups_per_dimension: u32,
    /// The most multiply-adds in one submission: about a seventh of a second's work for an integrated GPU.
    pub effort_per_submit: u64,
    /// A matrix product of fewer terms in all fills too few tiles to gain from them, or to repay compiling them.
    pub least_tiled_terms: u64,
    /// With fewer tiles of 128 by 128 than this, a matrix product takes smaller ones.
    pub least_wide_tiles: usize,
    /// About how many turns a thread's loops may take in one launch. See Note [short loops].
    pub loop_turns: usize,
}

impl Limits {
    fn new(granted: &wgpu::Limits, is_small: bool) -> Self {
        // On Metal, the uniform buffer of parameters takes the place of a storage buffer.
        let beside_parameters = granted.max_buffers_and_acceleration_structures_per_shader_stage - 1;
        Self {
            buffer_bytes: granted.max_buffer_size & !(QUAD_BYTES - 1),
            // Shaders count elements in 31 bits.
            binding_bytes: granted.max_storage_buffer_binding_size.min(i32::MAX as u64) & !(QUAD_BYTES - 1),
            bindings: granted.max_storage_buffers_per_shader_stage.min(beside_parameters) as usize,
            groups_per_dimension: granted.max_compute_workgroups_per_dimension,
            effort_per_submit: 1 << 36,
            least_tiled_terms: 1 << 20,
            least_wide_tiles: if is_small { usize::MAX } else { 128 },
            loop_turns: 1 << 15,
        }
    }

    /// Those of the device that holds `window`.
    pub fn of(window: &Window) -> Result<Self> {
        Ok(Memory::of(&window.storage)?.context().limits)
    }
}

/// What has gone wrong on the GPU's own clock.
#[derive(Default)]
pub(super) struct Health {
    loss: Lock<Option<String>>,
    unreported: Lock<Option<Error>>,
}

impl Health {
    pub fn lose(&self, reason: &str) {
        self.loss.lock().get_or_insert_with(|| reason.to_owned());
    }

    /// Fails once the device is lost.
    pub fn check(&self) -> Result<()> {
        match &*self.loss.lock() {
            Some(reason) => bail!(DeviceLost, "the GPU was lost with its tensors ({reason}); `init` gets a new one"),
            None => Ok(()),
        }
    }

    /// Keeps `error` for the next read, unless an earlier one, its likely cause, is waiting.
    pub fn report(&self, error: Error) {
        self.unreported.lock().get_or_insert(error);
    }

    pub fn take_report(&self) -> Option<Error> {
        self.unreported.lock().take()
    }
}

pub(super) struct Context {
    pub device: wgpu::Device,
    pub info: Info,
    pub limits: Limits,
    /// The unit of timestamp queries, if the device has them.
    pub nanoseconds_per_tick: Option<f32>,
    pub health: Arc<Health>,
    pub fuser: Lock<Fuser>,
    pub queue: Lock<Queue>,
    pub allocator: Lock<Allocator>,
    pub watcher: platform::Watcher,
}

impl Context {
    /// Asks for the adapter's limits, or where `ceiling` is lower, for that.
    pub async fn new(ceiling: Option<wgpu::Limits>) -> Result<Self> {
        let preference = wgpu::PowerPreference::HighPerformance;
        let wanted = wgpu::RequestAdapterOptions { power_preference: preference, ..Default::default() };
        let adapter = platform::instance()?.request_adapter(&wanted).await;
        let adapter = adapter.map_err(|reason| error!(Device, "there is no GPU adapter: {reason}"))?;
        let mut granted = adapter.limits();
        let is_small = granted.max_compute_workgroup_storage_size <= LEAST_WORKGROUP_BYTES;
        if let Some(ceiling) = &ceiling {
            granted = granted.or_worse_values_from(ceiling);
        }
        let required_features = adapter.features() & wgpu::Features::TIMESTAMP_QUERY;
        let request =
            wgpu::DeviceDescriptor { required_features, required_limits: granted.clone(), ..Default::default() };
        let device = adapter.request_device(&request).await;
        let (device, queue) = device.map_err(|reason| error!(Device, "the GPU adapter refused a device: {reason}"))?;

        let health = Arc::new(Health::default());
        let callback_health = health.clone();
        device.set_device_lost_callback(move |_, reason| {
            callback_health.lose(if reason.is_empty() { "it was destroyed" } else { &reason });
        });
        let software = adapter.get_info().device_type == wgpu::DeviceType::Cpu;
        Ok(Self {
            info: describe(platform::adapter_name(&adapter, &device), software, &granted),
            watcher: platform::Watcher::new(&device, &health)?,
            nanoseconds_per_tick: required_features
                .contains(wgpu::Features::TIMESTAMP_QUERY)
                .then(|| queue.get_timestamp_period()),
            queue: Lock::new(Queue::new(&device, queue)),
            fuser: Lock::default(),
            allocator: Lock::default(),
            limits: Limits::new(&granted, is_small),
            health,
            device,
        })
    }

    /// A block of at least `bytes`, from the cache if it has one. A [`Loan`] gives it back.
    fn acquire(&self, bytes: u64, purpose: Purpose) -> Result<Block> {
        let limit = self.limits.buffer_bytes;
        ensure!(bytes <= limit, OutOfMemory, "{bytes} bytes are more than the GPU's maxBufferSize of {limit}");
        let size = Allocator::size_class(bytes).min(limit);
        let evicted = {
            let mut allocator = self.allocator.lock();
            if let Some(block) = allocator.reuse(size, purpose) {
                return Ok(block);
            }
            allocator.make_room(size)
        };
        if evicted {
            self.queue.lock().submit(self);
        }
        let wanted = wgpu::BufferDescriptor { label: None, size, usage: purpose.usage(), mapped_at_creation: false };
        let Some(buffer) = platform::create_buffer(self, &wanted) else {
            self.health.check()?;
            return Err(self.out_of_memory(format_args!("{bytes} more bytes")));
        };
        Ok(self.allocator.lock().adopt(buffer, purpose))
    }

    /// Queues all the work that fusion has put off, unless the device is lost.
    pub fn settle(&self) -> Result<()> {
        self.health.check()?;
        self.fuser.lock().settle(self)
    }

    pub fn empty_cache(&self) {
        self.allocator.lock().evict_all();
        self.queue.lock().submit(self);
    }

    pub fn out_of_memory(&self, wanted: std::fmt::Arguments) -> Error {
        let held = self.allocator.lock().stats().allocated_bytes;
        error!(OutOfMemory, "the GPU has no room for {wanted}, with {held} bytes in tensors; free some of them")
    }
}

fn describe(name: String, software: bool, limits: &wgpu::Limits) -> Info {
    Info {
        unavailable_reason: software.then(|| format!("the only adapter, {name}, is emulated in software")),
        name,
        software,
        limits: vec![
            ("maxBufferSize", limits.max_buffer_size),
            ("maxStorageBufferBindingSize", limits.max_storage_buffer_binding_size),
            ("maxStorageBuffersPerShaderStage", limits.max_storage_buffers_per_shader_stage.into()),
            ("maxComputeWorkgroupStorageSize", limits.max_compute_workgroup_storage_size.into()),
            ("maxComputeInvocationsPerWorkgroup", limits.max_compute_invocations_per_workgroup.into()),
            ("maxComputeWorkgroupsPerDimension", limits.max_compute_workgroups_per_dimension.into()),
        ],
    }
}

/// A block on loan from its device's cache, to which it returns when dropped.
pub(super) struct Loan {
    pub context: Shared<Context>,
    pub block: Block,
}

impl Loan {
    pub fn new(context: &Shared<Context>, bytes: u64, purpose: Purpose) -> Result<Self> {
        Ok(Self { block: context.acquire(bytes, purpose)?, context: context.clone() })
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.context.allocator.lock().release(self.block.clone());
    }
}
