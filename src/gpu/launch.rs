//! Describes one run of a kernel: its operands, its parameters and its grid.

use smallvec::SmallVec;

use super::{
    binding::{oversized, plan_bindings},
    context::{Buffer, Context, Limits},
    platform::{self, Shared},
    queue::Dispatch,
    shader::{Access, Name, Part, Spec},
};
use crate::{DType, Result, Scalar, kernel, tensor::Window};

/// The threads in a workgroup, as in `launch.wgsl`.
pub(super) const LANES: usize = 256;

/// How many threads share a task, and how they are seated in their workgroup.
#[derive(Clone, Copy)]
pub(super) struct Team {
    pub size: usize,
    spacing: usize,
}

impl Team {
    /// For tasks whose `length` values lie side by side. A short task gets one thread, and meets no barrier.
    pub fn along(length: usize) -> Self {
        Self { size: 1 << (length / 16).clamp(1, LANES).ilog2(), spacing: 1 }
    }

    /// For tasks that lie side by side, so that neighbouring threads should take neighbouring tasks.
    pub fn across(length: usize, tasks: usize) -> Self {
        let size = Self::along(length).size.min(LANES / tasks.min(16).next_power_of_two());
        Self { size, spacing: LANES / size }
    }
}

struct Operand<'a> {
    name: Name,
    window: &'a Window,
    value: DType,
    access: Access,
}

pub(super) struct Launch<'a> {
    spec: Spec,
    words: Vec<u32>,
    operands: Vec<Operand<'a>>,
    largest_count: usize,
}

impl<'a> Launch<'a> {
    /// A launch of the function `kernel`, in which `T` holds values of `compute`.
    pub fn new(kernel: Name, compute: DType) -> Self {
        let parts = Vec::with_capacity(32);
        let spec = Spec { main: "", kernel, compute, parts, bindings: Vec::new(), reports_faults: false };
        Self { spec, words: Vec::with_capacity(64), operands: Vec::new(), largest_count: 0 }
    }

    fn part(&mut self, part: Part, words: &[u32]) -> &mut Self {
        self.spec.parts.push(part);
        self.words.extend_from_slice(words);
        self
    }

    /// Sets `p.name` to one, two or three raw words: a `u32`, a `vec2u` or a `vec3u`.
    pub fn words(&mut self, name: Name, words: &[u32]) -> &mut Self {
        self.words.resize(self.words.len().next_multiple_of(words.len().next_power_of_two()), 0);
        self.part(Part::Parameter { name, ty: ["u32", "vec2u", "vec3u"][words.len() - 1] }, words)
    }

    /// Sets `p.name` to a size or a stride.
    pub fn count(&mut self, name: Name, count: usize) -> &mut Self {
        self.counts(name, &[count])
    }

    pub fn counts(&mut self, name: Name, counts: &[usize]) -> &mut Self {
        self.largest_count = counts.iter().copied().fold(self.largest_count, usize::max);
        self.words(name, &counts.iter().map(|&count| count as u32).collect::<SmallVec<[_; 4]>>())
    }

    pub fn float(&mut self, name: Name, value: f64) -> &mut Self {
        self.part(Part::Parameter { name, ty: "f32" }, &[(value as f32).to_bits()])
    }

    /// Makes `name` stand for `meaning`. Unlike a parameter, each meaning makes another shader.
    pub fn define(&mut self, name: Name, meaning: Name) -> &mut Self {
        self.part(Part::Meaning { name, meaning }, &[])
    }

    pub fn flag(&mut self, name: Name, value: bool) -> &mut Self {
        self.define(name, if value { "true" } else { "false" })
    }

    pub fn formula(&mut self, operands: &'static [Name], text: Name) -> &mut Self {
        self.part(Part::Formula { operands, text }, &[])
    }

    /// An input that is `value`, converted to the compute type, everywhere.
    pub fn constant(&mut self, name: Name, value: Scalar) -> &mut Self {
        let whole = value.to_i64();
        let bits = match (self.spec.compute, value) {
            (DType::Bool, _) => (value.to_f64() != 0.0).into(),
            (DType::UInt8, _) => (whole as u8).into(),
            (DType::Int8, _) => (whole as i8).into(),
            (DType::Int16, _) => (whole as i16).into(),
            (DType::Int32 | DType::Int64, _) => whole,
            (_, Scalar::Float(value)) => (value as f32).to_bits().into(),
            _ => (whole as f32).to_bits().into(),
        };
        self.part(Part::Constant { name }, &[bits as u32, (bits >> 32) as u32])
    }

    /// A window whose elements the kernel sees as `value`s. It counts places from the window's offset.
    pub fn operand(&mut self, name: Name, window: &'a Window, value: DType, access: Access) -> &mut Self {
        let shares_words = access == Access::Write && window.dtype.itemsize() < 4;
        self.operands.push(Operand { name, window, value, access: if shares_words { Access::Atomic } else { access } });
        self
    }

    pub fn input(&mut self, name: Name, window: &'a Window) -> &mut Self {
        self.operand(name, window, self.spec.compute, Access::Read)
    }

    pub fn input_or(&mut self, name: Name, window: Option<&'a Window>, absent: Scalar) -> &mut Self {
        match window {
            Some(window) => self.input(name, window),
            None => self.constant(name, absent),
        }
    }

    /// The positions that an earlier pass left in `earlier`, as `POSITION(slot, fresh)`. A first pass gets `fresh`.
    pub fn positions(&mut self, earlier: Option<&'a Window>) -> &mut Self {
        match earlier {
            Some(window) => {
                self.operand("earlier", window, DType::Int32, Access::Read).define("POSITION", "earlier_position")
            }
            None => self.define("POSITION", "fresh_position"),
        }
    }

    pub fn output(&mut self, name: Name, window: &'a Window) -> &mut Self {
        self.operand(name, window, self.spec.compute, Access::Write)
    }

    /// Defines `name_operand(i)`, the place in each operand of the `i`th element of `shape`.
    ///
    /// Strides that are left out are 0, and negative ones wrap. Dimensions are merged where every operand allows it.
    pub fn walk(&mut self, name: Name, shape: &[usize], operands: &[(Name, &[usize])]) -> &mut Self {
        let stride = |strides: &[usize], dim: usize| strides.get(dim).copied().unwrap_or(0);
        let mut merged: SmallVec<[(usize, usize); 6]> = SmallVec::new();
        for (dim, &size) in shape.iter().enumerate().rev().filter(|&(_, &size)| size != 1) {
            let continues = |run: usize, inner: usize| {
                operands.iter().all(|(_, strides)| stride(strides, dim) == stride(strides, inner).wrapping_mul(run))
            };
            match merged.last_mut() {
                Some((run, inner)) if continues(*run, *inner) => *run *= size,
                _ => merged.push((size, dim)),
            }
        }
        // A lone element shares the shader of a line.
        if merged.is_empty() {
            merged.push((1, shape.len()));
        }
        for &(size, dim) in &merged {
            self.words.push(size as u32);
            self.words.extend(operands.iter().map(|(_, strides)| stride(strides, dim) as u32));
        }
        self.part(
            Part::Walk { name, rank: merged.len(), operands: operands.iter().map(|named| named.0).collect() },
            &[],
        )
    }

    /// Lets the kernel call `report_index`, which blames the current op.
    pub fn reporting_faults(&mut self) -> &mut Self {
        self.spec.reports_faults = true;
        self
    }

    /// Runs `kernel(task)` on one thread for each task.
    pub fn run(&mut self, tasks: usize) -> Result<()> {
        self.finish("main_threads", tasks, LANES)
    }

    /// Runs `kernel(task, lane)` on one workgroup for each task.
    pub fn run_groups(&mut self, tasks: usize) -> Result<()> {
        self.finish("main_groups", tasks, 1)
    }

    /// Runs `kernel(seat)` on one team for each task. `TEAM_TOTAL` folds values of type `share` with `combine`.
    pub fn run_teams(&mut self, tasks: usize, team: Team, share: Name, combine: Name) -> Result<()> {
        self.count("team", team.size).count("spacing", team.spacing).define("SHARE", share).define("COMBINE", combine);
        self.define("TEAM_TOTAL", if team.size == 1 { "lone_total" } else { "tree_total" });
        self.finish("main_teams", tasks, LANES / team.size)
    }

    fn finish(&mut self, main: Name, tasks: usize, tasks_per_group: usize) -> Result<()> {
        if tasks == 0 {
            return Ok(());
        }
        let windows: SmallVec<[_; 4]> = self.operands.iter().map(|operand| operand.window).collect();
        let context = context_of(&windows)?;
        let Limits { binding_bytes, bindings: most_bindings, groups_per_dimension, .. } = context.limits;
        let (mut bindings, places) = plan_bindings(&windows, binding_bytes)?;
        if let Some(bytes) = oversized(&bindings, binding_bytes) {
            bail!(
                Unsupported,
                "this needs {bytes} bytes at once, over the GPU's maxStorageBufferBindingSize of {binding_bytes}"
            );
        }
        for (Operand { name, window, value, access }, binding) in
            std::mem::take(&mut self.operands).into_iter().zip(places)
        {
            // A buffer may not be read-only in one binding and writable in another.
            let block = bindings[binding].block.id;
            for sibling in bindings.iter_mut().filter(|sibling| sibling.block.id == block) {
                sibling.access = sibling.access.max(access);
            }
            let skipped = bindings[binding].bytes.start as usize / window.dtype.itemsize();
            let offset = window.layout.offset.saturating_sub(skipped) as u32;
            self.part(Part::Operand { name, stored: window.dtype, value, binding }, &[offset]);
        }
        self.spec.main = main;
        self.spec.bindings = bindings.iter().map(|binding| binding.access).collect();
        self.count("tasks", tasks).words("infinity", &[f32::INFINITY.to_bits()]);

        let (buffers, count) = (self.spec.storage().count(), self.largest_count);
        ensure!(
            buffers <= most_bindings,
            Unsupported,
            "this needs {buffers} buffers at once, over the GPU's maxStorageBuffersPerShaderStage of {most_bindings}"
        );
        ensure!(count < i32::MAX as usize, Unsupported, "a size of {count} is over the GPU's limit of 2^31 - 2");
        let groups = tasks.div_ceil(tasks_per_group) as u32;
        let rows = groups.div_ceil(groups_per_dimension);

        let mut queue = context.queue.lock();
        if self.spec.reports_faults {
            self.count("op", queue.op_number(kernel::current_op()));
        }
        let grid = [groups.div_ceil(rows), rows];
        queue.dispatch(&context, Dispatch { spec: &self.spec, parameters: &self.words, bindings: &bindings, grid });
        Ok(())
    }
}

/// The context that holds all of `windows`. A context is replaced only when it is lost, so only one can be working.
fn context_of(windows: &[&Window]) -> Result<Shared<Context>> {
    let mut context = None;
    for window in windows {
        context.insert(&Buffer::of(&window.storage)?.context).health.check()?;
    }
    context.cloned().map_or_else(platform::context, Ok)
}
