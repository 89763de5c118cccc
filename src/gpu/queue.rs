//! The GPU's clock: launches wait here in order, and go to the driver in batches, each of them one compute pass.

use std::{collections::HashMap, num::NonZeroU64};

use smallvec::SmallVec;
use wgpu::BufferUsages;

use super::{
    Stats,
    allocator::Block,
    binding::{BINDING_ALIGNMENT, Binding},
    context::Context,
    platform,
    shader::{Access, Spec},
    timing::{self, Stamp},
};
use crate::profiler::{
    EventKind,
    recorder::{self, Ticket},
};

/// Enough to spread the cost of a submit, and few enough that the GPU starts early.
const BATCH_DISPATCHES: usize = 32;
/// The room for a batch's parameters.
const UNIFORM_BYTES: usize = 64 << 10;
/// The driver stages each upload, and loses the device if it cannot. So no more than this is left staged.
const UPLOAD_CHUNK: usize = 32 << 20;
/// Past this many, the cached bind groups are mostly those of blocks that are gone.
const MOST_BIND_GROUPS: usize = 8192;
/// The size of the record that `report_index` in `index.wgsl` fills.
pub(super) const FAULT_BYTES: u64 = 20;

/// One launch of one shader.
pub(super) struct Dispatch<'a> {
    pub spec: &'a Spec,
    pub parameters: &'a [u32],
    pub bindings: &'a [Binding],
    pub groups: usize,
    pub effort: u64,
    pub events: &'a [Ticket],
}

struct Pipeline {
    pipeline: wgpu::ComputePipeline,
    layout: wgpu::BindGroupLayout,
}

/// A dispatch in the batch that has not been submitted yet.
struct Waiting {
    pipeline: wgpu::ComputePipeline,
    bind_group: wgpu::BindGroup,
    parameters_at: u32,
    grid: [u32; 2],
    stamp: Option<Stamp>,
}

pub(super) struct Queue {
    queue: wgpu::Queue,
    pipelines: Vec<Pipeline>,
    pipeline_numbers: HashMap<Spec, usize>,
    /// By a pipeline's number, and then each binding's block, start and end.
    bind_groups: HashMap<SmallVec<[u64; 16]>, wgpu::BindGroup>,
    batch: Vec<Waiting>,
    batch_effort: u64,
    /// The ids of the blocks that `batch` uses.
    batch_blocks: Vec<u64>,
    /// Each batch's parameters start again at 0, as a write to this is ordered after the batches already submitted.
    uniform: wgpu::Buffer,
    /// The parameters of `batch`, which go to `uniform` when it is submitted.
    parameters: Vec<u8>,
    /// How much has been uploaded since the last submit.
    staged_bytes: usize,
    /// Where kernels record a bad index, and whether one that might has been launched since it was last read.
    pub fault: wgpu::Buffer,
    pub may_have_faulted: bool,
    /// The ops that a fault record can blame, by number.
    pub ops: Vec<&'static str>,
    pub stats: Stats,
}

impl Queue {
    pub fn new(device: &wgpu::Device, queue: wgpu::Queue) -> Self {
        let buffer = |size, usage| {
            let usage = usage | BufferUsages::COPY_DST;
            device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
        };
        Self {
            queue,
            pipelines: Vec::new(),
            pipeline_numbers: HashMap::new(),
            bind_groups: HashMap::new(),
            batch: Vec::new(),
            batch_effort: 0,
            batch_blocks: Vec::new(),
            uniform: buffer(UNIFORM_BYTES as u64, BufferUsages::UNIFORM),
            parameters: Vec::new(),
            staged_bytes: 0,
            fault: buffer(FAULT_BYTES, BufferUsages::STORAGE | BufferUsages::COPY_SRC),
            may_have_faulted: false,
            ops: Vec::new(),
            stats: Stats::default(),
        }
    }

    /// The number by which a fault record names `op`.
    pub fn op_number(&mut self, op: &'static str) -> usize {
        self.ops.iter().position(|&known| known == op).unwrap_or_else(|| {
            self.ops.push(op);
            self.ops.len() - 1
        })
    }

    /// Queues a kernel. Every launch comes through here.
    pub fn dispatch(&mut self, context: &Context, dispatch: Dispatch) {
        let Dispatch { spec, parameters, bindings, groups, effort, events } = dispatch;
        let number = self.pipeline_numbers.get(spec).copied().unwrap_or_else(|| {
            self.pipeline_numbers.insert(spec.clone(), self.pipelines.len());
            self.pipelines.push(Pipeline::new(&context.device, spec));
            self.stats.pipelines += 1;
            self.pipelines.len() - 1
        });
        let size = size_of_val(parameters).next_multiple_of(16);
        let is_long = !self.batch.is_empty() && self.batch_effort + effort > context.limits.effort_per_submit;
        if is_long || self.parameters.len() + size > UNIFORM_BYTES {
            self.submit(context);
        }
        let span = timing::dispatching(spec, events);
        let start = self.parameters.len();
        self.parameters.extend_from_slice(bytemuck::cast_slice(parameters));
        self.parameters.resize(start + size.next_multiple_of(BINDING_ALIGNMENT as usize), 0);

        let bind_group = self.bind_group(context, number, size as u64, bindings, spec.reports_faults);
        // Too many groups for one dimension are folded into rows, which `group_of` in `launch.wgsl` unfolds.
        let rows = (groups as u32).div_ceil(context.limits.groups_per_dimension);
        let (pipeline, grid) = (self.pipelines[number].pipeline.clone(), [(groups as u32).div_ceil(rows), rows]);
        let stamp = span.0.and_then(|event| timing::stamp(event, context, spec, &pipeline));
        self.batch.push(Waiting { pipeline, bind_group, parameters_at: start as u32, grid, stamp });
        drop(span);
        self.batch_blocks.extend(bindings.iter().map(|binding| binding.block.id));
        self.batch_effort += effort;
        self.may_have_faulted |= spec.reports_faults;
        self.stats.dispatches += 1;
        if self.batch.len() == BATCH_DISPATCHES {
            self.submit(context);
        }
    }

    /// A steady loop meets the same blocks at every step, and its parameters come by a dynamic offset.
    fn bind_group(
        &mut self,
        context: &Context,
        pipeline: usize,
        parameter_bytes: u64,
        bindings: &[Binding],
        reports_faults: bool,
    ) -> wgpu::BindGroup {
        let ranges = bindings.iter().flat_map(|binding| [binding.block.id, binding.bytes.start, binding.bytes.end]);
        let key = [pipeline as u64].into_iter().chain(ranges).collect();
        if self.bind_groups.len() == MOST_BIND_GROUPS {
            self.bind_groups.clear();
        }
        let make = || {
            let entries: Vec<_> = [(&self.uniform, 0..parameter_bytes)]
                .into_iter()
                .chain(bindings.iter().map(|binding| (&binding.block.buffer, binding.bytes.clone())))
                .chain(reports_faults.then_some((&self.fault, 0..FAULT_BYTES)))
                .zip(0..)
                .map(|((buffer, bytes), binding)| {
                    let size = NonZeroU64::new(bytes.end - bytes.start);
                    let range = wgpu::BufferBinding { buffer, offset: bytes.start, size };
                    wgpu::BindGroupEntry { binding, resource: wgpu::BindingResource::Buffer(range) }
                })
                .collect();
            let layout = &self.pipelines[pipeline].layout;
            context.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries })
        };
        self.bind_groups.entry(key).or_insert_with(make).clone()
    }

    /// Uploads `bytes`, and zeros up to the next whole word.
    pub fn write(&mut self, context: &Context, block: &Block, mut offset: u64, bytes: &[u8]) {
        // A write overtakes unsubmitted commands, which may still need what the block's last owner kept there.
        if self.batch_blocks.contains(&block.id) {
            self.submit(context);
        }
        let (words, tail) = bytes.split_at(bytes.len() & !3);
        for chunk in words.chunks(UPLOAD_CHUNK) {
            if self.staged_bytes + chunk.len() > UPLOAD_CHUNK {
                self.submit_with(context, &mut |_| ());
                platform::drain(context);
            }
            self.queue.write_buffer(&block.buffer, offset, chunk);
            self.staged_bytes += chunk.len();
            offset += chunk.len() as u64;
        }
        if !tail.is_empty() {
            let mut word = [0; 4];
            word[..tail.len()].copy_from_slice(tail);
            self.queue.write_buffer(&block.buffer, offset, &word);
            self.staged_bytes += word.len();
        }
    }

    /// Hands what is waiting to the driver, and frees the blocks that were evicted meanwhile.
    pub fn submit(&mut self, context: &Context) {
        if self.batch.is_empty() && self.staged_bytes == 0 {
            context.allocator.lock().destroy_evicted();
        } else {
            self.submit_with(context, &mut |_| ());
        }
    }

    /// Like [`Queue::submit`], with more commands after the batch.
    pub fn submit_with(&mut self, context: &Context, finish: &mut dyn FnMut(&mut wgpu::CommandEncoder)) {
        let _span = recorder::span(|| ("submit".into(), EventKind::Submit));
        let mut encoder = context.device.create_command_encoder(&Default::default());
        if !self.batch.is_empty() {
            self.queue.write_buffer(&self.uniform, 0, &self.parameters);
        }
        // One pass for all, but that a dispatch which is timed has its own.
        for together in self.batch.chunk_by(|a, b| a.stamp.is_none() && b.stamp.is_none()) {
            let timestamp_writes = together[0].stamp.as_ref().map(Stamp::writes);
            let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes });
            for Waiting { pipeline, bind_group, parameters_at, grid: [x, y], .. } in together {
                pass.set_pipeline(pipeline);
                pass.set_bind_group(0, bind_group, &[*parameters_at]);
                pass.dispatch_workgroups(*x, *y, 1);
            }
        }
        self.batch.clear();
        finish(&mut encoder);
        self.queue.submit([encoder.finish()]);
        self.stats.submits += 1;
        self.parameters.clear();
        self.batch_blocks.clear();
        self.batch_effort = 0;
        self.staged_bytes = 0;
        context.allocator.lock().destroy_evicted();
    }
}

impl Pipeline {
    fn new(device: &wgpu::Device, spec: &Spec) -> Self {
        let label = Some(spec.kernel);
        let entries: Vec<_> = [wgpu::BufferBindingType::Uniform]
            .into_iter()
            .chain(spec.storage().map(|access| wgpu::BufferBindingType::Storage { read_only: access < Access::Write }))
            .zip(0..)
            .map(|(ty, binding)| wgpu::BindGroupLayoutEntry {
                binding,
                visibility: wgpu::ShaderStages::COMPUTE,
                ty: wgpu::BindingType::Buffer { ty, has_dynamic_offset: binding == 0, min_binding_size: None },
                count: None,
            })
            .collect();
        let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries: &entries });
        let layouts = wgpu::PipelineLayoutDescriptor { label, bind_group_layouts: &[Some(&layout)], immediate_size: 0 };
        let source = spec.source();
        #[cfg(all(test, not(target_family = "wasm")))]
        super::tests::validate(&source);
        let source = wgpu::ShaderSource::Wgsl(source.into());
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: Some(&device.create_pipeline_layout(&layouts)),
            module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label, source }),
            entry_point: None,
            // Every kernel writes workgroup memory before it reads it.
            compilation_options: wgpu::PipelineCompilationOptions {
                zero_initialize_workgroup_memory: false,
                ..Default::default()
            },
            cache: None,
        });
        Self { pipeline, layout }
    }
}
