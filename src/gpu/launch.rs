//! Describes one run of a kernel: its operands, its parameters and its grid.

use smallvec::SmallVec;

use super::{
    context::Context,
    fusion::{OpenLaunch, Operand, View},
    memory::Memory,
    platform::{self, Shared},
    shader::{Access, Name, Part, Spec},
};
use crate::{DType, Result, Scalar, kernel, profiler::recorder, tensor::Window};

/// The threads in a workgroup, as in `launch.wgsl`.
pub(super) const LANES: usize = 256;

/// How many threads share a task, and how they are seated in their workgroup.
#[derive(Clone, Copy)]
pub(super) struct Team {
    pub size: usize,
    /// How many lanes apart its members sit.
    spacing: usize,
}

impl Team {
    /// For tasks whose `length` values lie side by side. Each thread gets at least 16 of them, so a short task has one
    /// thread, and meets no barrier.
    pub fn along(length: usize) -> Self {
        Self { size: 1 << (length / 16).clamp(1, LANES).ilog2(), spacing: 1 }
    }

    /// For tasks that lie side by side, so that neighbouring threads should take neighbouring tasks. The team
    /// leaves room in its workgroup for 16 tasks, if there are as many.
    pub fn across(length: usize, tasks: usize) -> Self {
        let size = Self::along(length).size.min(LANES / tasks.min(16).next_power_of_two());
        Self { size, spacing: LANES / size }
    }
}

/// What fusion may do with an operand.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Plain,
    /// See [`Launch::read_once`].
    ReadOnce,
    /// See [`Launch::result`].
    Result,
}

struct Argument<'a> {
    name: Name,
    window: &'a Window,
    value: DType,
    access: Access,
    role: Role,
}

/// A builder. Each call gives the kernel a name to use, and one of the `run` methods ends it.
pub(super) struct Launch<'a> {
    spec: Spec,
    words: Vec<u32>,
    arguments: Vec<Argument<'a>>,
    /// The greatest of the sizes and strides among the parameters, which must fit in 31 bits.
    largest_count: usize,
    effort: u64,
}

impl<'a> Launch<'a> {
    /// A launch of the function `kernel`, in which `T` holds values of `compute`.
    pub fn new(kernel: Name, compute: DType) -> Self {
        let (spec, words) = (Spec::new(kernel, compute), Vec::with_capacity(64));
        Self { spec, words, arguments: Vec::new(), largest_count: 0, effort: 0 }
    }

    fn part(&mut self, part: Part, words: &[u32]) -> &mut Self {
        self.spec.parts.push(part);
        self.words.extend_from_slice(words);
        self
    }

    /// Sets `p.name` to one, two or three raw words: a `u32`, a `vec2u` or a `vec3u`.
    pub fn words(&mut self, name: Name, words: &[u32]) -> &mut Self {
        // WGSL aligns a `vec2u` to two words, and a `vec3u` to four.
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

    /// An input that is `value`, converted to the compute type, everywhere.
    pub fn constant(&mut self, name: Name, value: Scalar) -> &mut Self {
        self.part(Part::Constant { name }, &constant_bits(value, self.spec.compute))
    }

    /// A window whose elements the kernel sees as `value`s. It counts places from the window's offset.
    pub fn operand(&mut self, name: Name, window: &'a Window, value: DType, access: Access) -> &mut Self {
        let shares_words = access == Access::Write && window.dtype.itemsize() < 4;
        let access = if shares_words { Access::Atomic } else { access };
        self.arguments.push(Argument { name, window, value, access, role: Role::Plain });
        self
    }

    /// Says that the kernel loads each element of the last operand about once, and does nothing else with it. If the
    /// operand is a recipe, the load then computes it.
    pub fn read_once(&mut self) -> &mut Self {
        self.set_role(Role::ReadOnce)
    }

    /// An output for a kernel that stores each element once, and then calls `TAIL` with its place, so that the
    /// pointwise ops that follow can run there.
    pub fn result(&mut self, name: Name, window: &'a Window) -> &mut Self {
        self.output(name, window).set_role(if window.layout.is_dense() { Role::Result } else { Role::Plain })
    }

    fn set_role(&mut self, role: Role) -> &mut Self {
        if let Some(last) = self.arguments.last_mut() {
            last.role = role;
        }
        self
    }

    /// A float input that also has `name_load4(i)`, where `i` plus the window's offset is a multiple of 4.
    pub fn quads(&mut self, name: Name, window: &'a Window) -> &mut Self {
        self.operand(name, window, DType::Float32, Access::ReadQuads)
    }

    /// How many multiply-adds the kernel makes in all. Drivers reset a GPU that stays too long on one submission.
    pub fn effort(&mut self, effort: u64) -> &mut Self {
        self.effort = effort;
        self
    }

    pub fn input(&mut self, name: Name, window: &'a Window) -> &mut Self {
        self.operand(name, window, self.spec.compute, Access::Read)
    }

    /// An input, or without a window, the constant `absent`.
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
        // From the fastest: each merged dimension's size, and the dimension of `shape` whose strides it has.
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
        check_count(self.largest_count.max(tasks))?;
        let context = context_of(self.arguments.iter().map(|argument| argument.window))?;
        let mut launch = OpenLaunch {
            spec: Spec { main, ..std::mem::replace(&mut self.spec, Spec::new("", DType::Bool)) },
            words: std::mem::take(&mut self.words),
            operands: Vec::new(),
            events: recorder::current().into_iter().collect(),
            tasks,
            tasks_per_group,
            effort: self.effort.max(tasks as u64),
            tail: None,
            op: kernel::current_op(),
        };
        for &Argument { name, window, value, access, role } in &self.arguments {
            let is_result = role == Role::Result;
            launch.tail = launch.tail.or(is_result.then(|| window.layout.numel()));
            let (view, per_thread) = (View::spanning(window)?, is_result.then_some(1));
            launch.operands.push(Operand { name, view, value, access, per_thread });
        }
        launch.check(&context)?;
        let mut roles = self.arguments.iter().map(|argument| argument.role);
        let once = launch.operands.extract_if(.., |_| roles.next() == Some(Role::ReadOnce)).collect();
        context.fuser.lock().launch(&context, launch, once)
    }
}

/// Shaders count in 31 bits.
pub(super) fn check_count(count: usize) -> Result<()> {
    ensure!(count < i32::MAX as usize, Unsupported, "a size of {count} is over the GPU's limit of 2^31 - 2");
    Ok(())
}

/// The two words of `value` as a number of the type `compute`.
pub(super) fn constant_bits(value: Scalar, compute: DType) -> [u32; 2] {
    let whole = value.to_i64();
    let bits = match (compute, value) {
        (DType::Bool, _) => (value.to_f64() != 0.0).into(),
        (DType::UInt8, _) => (whole as u8).into(),
        (DType::Int8, _) => (whole as i8).into(),
        (DType::Int16, _) => (whole as i16).into(),
        (DType::Int32 | DType::Int64, _) => whole,
        (_, Scalar::Float(value)) => (value as f32).to_bits().into(),
        _ => (whole as f32).to_bits().into(),
    };
    [bits as u32, (bits >> 32) as u32]
}

/// The context that holds all of `windows`. A context is replaced only when it is lost, so only one can be working.
pub(super) fn context_of<'a>(windows: impl Iterator<Item = &'a Window>) -> Result<Shared<Context>> {
    let mut context = None;
    for window in windows {
        context.insert(Memory::of(&window.storage)?.context()).health.check()?;
    }
    context.cloned().map_or_else(platform::context, Ok)
}
