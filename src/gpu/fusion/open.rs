//! A launch that has not gone to the queue yet, and so can still take on pointwise statements.

use super::{Program, View, Walk, program::count_bindings};
use crate::{
    DType, Result,
    gpu::{
        binding::{Reach, oversized, plan},
        context::{Context, Limits},
        launch::LANES,
        memory::Memory,
        queue::Dispatch,
        shader::{Access, Name, Part, Spec},
    },
    kernel,
    profiler::recorder::Ticket,
};

/// Bounds the time that a shader takes to compile, and the size of its parameters.
const MOST_WORDS: usize = 512;

pub(in crate::gpu) struct Operand {
    /// Empty for one of a program.
    pub name: Name,
    pub view: View,
    /// The dtype that the kernel sees its elements as.
    pub value: DType,
    pub access: Access,
    /// If thread `t` touches only elements `t * n..(t + 1) * n` of the view, this is `n`.
    pub per_thread: Option<usize>,
}

impl Operand {
    /// Whether the order of the two could matter, if different threads ran them.
    fn races(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.view, &other.view);
        let is_in_step = self.per_thread.is_some() && (self.per_thread, &ours.walk) == (other.per_thread, &theirs.walk);
        ours.memory.id() == theirs.memory.id()
            && self.access.max(other.access) >= Access::Write
            && !(ours.dtype.itemsize() == theirs.dtype.itemsize() && (is_in_step || ours.walk.avoids(&theirs.walk)))
    }
}

pub(in crate::gpu) struct OpenLaunch {
    pub spec: Spec,
    /// The values of the fields of `p`, in the order of the parts of `spec`.
    pub words: Vec<u32>,
    pub operands: Vec<Operand>,
    pub tasks: usize,
    pub tasks_per_group: usize,
    /// Its multiply-adds, or the like.
    pub effort: u64,
    /// How many elements the kernel calls `TAIL` for. `None` for a launch of statements alone, and for a kernel that
    /// does not call it, which is never left open.
    pub tail: Option<usize>,
    /// The op to blame for a bad index.
    pub op: &'static str,
    /// The profiler's events for the ops whose work it does.
    pub events: Vec<Ticket>,
}

impl OpenLaunch {
    /// A launch of statements alone.
    pub(super) fn pointwise() -> Self {
        let spec = Spec { main: "main_threads", ..Spec::new("kernel_map", DType::Float32) };
        let (words, operands, op) = (Vec::new(), Vec::new(), kernel::current_op());
        Self { spec, words, operands, tasks: 0, tasks_per_group: LANES, effort: 0, tail: None, op, events: Vec::new() }
    }

    /// The most storage bindings that it can need.
    pub fn bindings(&self) -> usize {
        count_bindings(self.memories()) + usize::from(self.spec.reports_faults)
    }

    fn memories(&self) -> impl Iterator<Item = &Memory> {
        self.operands.iter().map(|operand| &operand.view.memory)
    }

    /// Refuses a launch that the device could not bind.
    pub fn check(&self, context: &Context) -> Result<()> {
        let Limits { binding_bytes, bindings: most, .. } = context.limits;
        let mut buffers = self.bindings();
        if !self.memories().all(Memory::fits_a_binding) {
            let (planned, _) = plan(&self.reaches());
            if let Some(bytes) = oversized(&planned) {
                bail!(
                    Unsupported,
                    "this needs {bytes} bytes at once, over the GPU's maxStorageBufferBindingSize of {binding_bytes}"
                );
            }
            buffers = planned.len() + usize::from(self.spec.reports_faults);
        }
        ensure!(
            buffers <= most,
            Unsupported,
            "this needs {buffers} buffers at once, over the GPU's maxStorageBuffersPerShaderStage of {most}"
        );
        Ok(())
    }

    fn reaches(&self) -> Vec<Reach<'_>> {
        self.operands.iter().map(|operand| Reach::of(&operand.view, operand.access)).collect()
    }

    /// Whether it alone keeps alive a memory of more than `bytes`.
    pub(super) fn hoards(&self, bytes: u64) -> bool {
        let uses = |memory: &Memory| self.memories().filter(|other| other.id() == memory.id()).count();
        self.memories().any(|memory| memory.bytes() > bytes && memory.holders() == uses(memory))
    }

    /// Whether it writes the memory with this id.
    pub(super) fn writes(&self, id: u64) -> bool {
        self.operands.iter().any(|operand| operand.access >= Access::Write && operand.view.memory.id() == id)
    }

    /// Makes `name_load` compute its elements by `program`.
    pub(super) fn compute_input(&mut self, input: &Operand, program: &Program) {
        let first = self.operands.len();
        self.operands.extend(loads(program, None));
        let (name, stored, value) = (input.name, input.view.dtype, input.value);
        self.add(program, Part::Computed { name, stored, value, steps: program.steps.clone(), first });
    }

    /// Adds a statement that stores `count` results of `program` in `out`, if the launch is empty or it is safe to.
    pub(super) fn join(&mut self, program: &Program, out: &View, count: usize, may_overlap: bool) -> bool {
        // Alone, a thread makes a whole word of a packed dtype, which spares it two atomic steps for each element.
        let per_word = (4 / out.dtype.itemsize()).max(1);
        let by_words = self.tail.is_none() && out.walk.is_run() && out.walk.offset.is_multiple_of(per_word);
        let per_thread = if by_words { per_word } else { 1 };
        let mut operands: Vec<_> = loads(program, Some(per_thread)).collect();
        let access = if per_word > 1 { Access::Atomic } else { Access::Write };
        let in_step = (!may_overlap).then_some(per_thread);
        operands.push(Operand { name: "", view: out.clone(), value: out.dtype, access, per_thread: in_step });
        if !self.operands.is_empty() && !self.admits(&operands, count, program.words.len()) {
            return false;
        }
        let (steps, first, rank) = (program.steps.clone(), self.operands.len(), out.walk.dims.len());
        self.operands.append(&mut operands);
        self.add(program, Part::Statement { steps, first, rank, by_words: per_thread > 1 });
        // As in `Writer::statement`. The place starts from 0, since the operand has the offset.
        self.words.extend([count as u32, 0]);
        self.words.extend(out.walk.dims.iter().flat_map(|&(size, stride)| [size as u32, stride as u32]));
        self.effort += count as u64 * program.steps.len() as u64;
        if self.tail.is_none() {
            self.tasks = self.tasks.max(count.div_ceil(per_thread));
        }
        true
    }

    /// Whether a statement of `count` elements, with these operands and `words` of parameters, may join.
    fn admits(&self, operands: &[Operand], count: usize, words: usize) -> bool {
        let memories = || operands.iter().map(|operand| &operand.view.memory);
        let room = operands[0].view.memory.context().limits.bindings - usize::from(self.spec.reports_faults);
        // An unrelated statement would gain little, and cost one more variant of a large shader.
        let follows_kernel = |tail| tail == count && memories().any(|memory| self.writes(memory.id()));
        let is_apart_if_large = |ours: &Operand, theirs: &Operand| {
            ours.view.memory.fits_a_binding() || ours.view.memory.id() != theirs.view.memory.id()
        };
        self.tail.is_none_or(follows_kernel)
            && self.words.len() + words <= MOST_WORDS
            && count_bindings(self.memories().chain(memories())) <= room
            && operands
                .iter()
                .all(|ours| self.operands.iter().all(|theirs| !ours.races(theirs) && is_apart_if_large(ours, theirs)))
    }

    fn add(&mut self, program: &Program, part: Part) {
        self.spec.parts.push(part);
        self.words.extend(&program.words);
        self.events.extend(&program.events);
    }

    /// Hands it to the queue. Long work goes in slices, between which the queue submits.
    pub(super) fn dispatch(mut self, context: &Context) -> Result<()> {
        let (planned, places) = plan(&self.reaches());
        let bindings = planned.into_iter().map(Reach::bind).collect::<Result<Vec<_>>>()?;
        for (Operand { name, view, value, .. }, binding) in self.operands.iter().zip(places) {
            let View { dtype, walk: Walk { offset, .. }, .. } = *view;
            self.spec.parts.push(Part::Operand { name, stored: dtype, value: *value, binding });
            self.words.push(offset.saturating_sub(bindings[binding].bytes.start as usize / dtype.itemsize()) as u32);
        }
        self.spec.bindings = bindings.iter().map(|binding| binding.access).collect();

        let mut queue = context.queue.lock();
        let (op, fixed) = (if self.spec.reports_faults { queue.op_number(self.op) } else { 0 }, self.words.len());
        let groups = self.tasks.div_ceil(self.tasks_per_group);
        let slices = self.effort.div_ceil(context.limits.effort_per_submit).max(1);
        let step = (groups as u64).div_ceil(slices).max(1) as usize;
        for first in (0..groups).step_by(step) {
            let end = groups.min(first + step);
            self.words.truncate(fixed);
            let tasks = self.tasks.min(end * self.tasks_per_group);
            // The last fields of `p`, as in `Spec::source`.
            self.words.extend([first as u32, tasks as u32, op as u32, f32::INFINITY.to_bits()]);
            let (spec, parameters, effort) = (&self.spec, &*self.words, self.effort / slices);
            let (bindings, groups, events) = (&*bindings, end - first, &*self.events);
            queue.dispatch(context, Dispatch { spec, parameters, bindings, groups, effort, events });
        }
        Ok(())
    }
}

/// The operands that `program` reads. Only those that walk from the element's own number keep in step with a thread.
fn loads(program: &Program, per_thread: Option<usize>) -> impl Iterator<Item = Operand> {
    program.loads.iter().map(move |(view, is_direct)| Operand {
        name: "",
        view: view.clone(),
        value: view.dtype,
        access: Access::Read,
        per_thread: per_thread.filter(|_| *is_direct),
    })
}
