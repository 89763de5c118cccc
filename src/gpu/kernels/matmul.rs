//! Matrix products of any strides, without a copy. Convolutions are products too.

use std::ops::Range;

use super::{pieces::Cut, reduce::in_parts, reshaped, scratch};
use crate::{
    DType, Dims, Result, Scalar,
    gpu::{
        context::Limits,
        launch::{Launch, Team},
    },
    kernel::Fold,
    tensor::{Layout, Window},
};

/// The side of a tile, as in `matmul.wgsl`.
const TILE: usize = 64;
/// With fewer tiles than this a GPU idles, so a deep sum is split among more workgroups.
const BUSY_GROUPS: usize = 128;
/// The depths that a tiled part may have. See Note [short loops].
const TILED_DEPTHS: Range<usize> = 1024..16384;
/// With fewer rows or columns than this, most of a tile would be wasted.
const THIN: usize = 8;
/// So it would be with no more outputs than this in each matrix.
const FEW_OUTPUTS: usize = 256;
/// How deep a part of a thin product is, for each thread of its team.
const THIN_TERMS_PER_THREAD: usize = 256;

/// `out = left × right + bias`, over a space whose dimensions are those of batches, rows, columns and depth, in that
/// order. Each window has all the dimensions, at size 1 where it does not depend on one.
pub(super) struct Product<'a> {
    pub shape: Dims,
    /// Where the dimensions of the rows, of the columns and of the depth start.
    pub starts: [usize; 3],
    pub left: Window,
    pub right: Window,
    pub bias: Option<Window>,
    pub out: Window,
    pub patches: Option<&'a Patches<'a>>,
}

/// Makes the right factor a matrix of patches of `image`. The factor's own strides then lead only to a plane.
pub(super) struct Patches<'a> {
    pub image: &'a Window,
    /// Along each spatial axis, the coordinate is `(origin + Σ index × step) / spread`. An element is 0 unless all
    /// three are whole and in the image.
    pub steps: [Dims; 3],
    pub origin: [u32; 3],
    pub spread: [usize; 3],
    /// Whether neighbours in the image are neighbours in depth.
    pub runs_deep: bool,
}

/// A quad is four neighbouring elements, loaded as one vector. The kernels of quads, in `quad_product.wgsl`, serve
/// where the factors allow such loads. The others serve any factors.
#[derive(Clone, Copy)]
enum Kernel {
    Thin(Team),
    ThinQuads(Team),
    Tiled,
    /// With the side of its tiles.
    TiledQuads(usize),
}

/// Which kernel runs, and on how deep a part of the sum.
struct Plan {
    kernel: Kernel,
    /// How many teams or workgroups share a part.
    tasks: usize,
    part_depth: usize,
    parts: usize,
}

impl Product<'_> {
    /// The dimensions of the batches, the rows, the columns and the depth.
    fn groups(&self) -> [Range<usize>; 4] {
        let [rows, columns, depth] = self.starts;
        [0..rows, rows..columns, columns..depth, depth..self.shape.len()]
    }

    fn sizes(&self) -> [usize; 4] {
        self.groups().map(|dims| self.shape[dims].iter().product())
    }

    /// For the left factor and the right, whether neighbours in memory are neighbours in depth.
    fn run_deep(&self) -> [bool; 2] {
        let [_, rows, columns, depth] = self.groups();
        let runs_deep = |window: &Window, across| {
            let step =
                |dims: Range<usize>| dims.rev().find(|&dim| self.shape[dim] > 1).map(|dim| window.layout.strides[dim]);
            step(depth.clone()).unwrap_or(usize::MAX) < step(across).unwrap_or(usize::MAX)
        };
        [runs_deep(&self.left, rows), self.patches.map_or(runs_deep(&self.right, columns), |patches| patches.runs_deep)]
    }

    /// Whether every line of a plain factor along the dimension `dense` is side by side, from a multiple of 4.
    fn has_quads(&self, factor: &Window, dense: usize) -> bool {
        let suits = |(dim, (size, stride)): (usize, (usize, usize))| {
            if dim == dense { stride == 1 } else { size == 1 || stride.is_multiple_of(4) }
        };
        self.patches.is_none() && factor.layout.offset.is_multiple_of(4) && factor.layout.dims().enumerate().all(suits)
    }

    fn plan(&self) -> Result<Plan> {
        let ([batches, rows, columns, depth], limits) = (self.sizes(), Limits::of(&self.out)?);
        let terms = self.out.layout.numel() as u64 * depth as u64;
        let ([left_runs_deep, right_runs_deep], [m, n, k]) = (self.run_deep(), self.starts);
        let left_has_quads = self.has_quads(&self.left, if left_runs_deep { k } else { m });
        let right_has_quads = self.has_quads(&self.right, if right_runs_deep { k } else { n });
        let plan =
            |kernel, tasks, part_depth| Plan { kernel, tasks, part_depth, parts: depth.div_ceil(part_depth).max(1) };

        let streams_right = rows < THIN && columns >= THIN && 16 * terms >= limits.least_tiled_terms;
        if streams_right && right_has_quads && (!right_runs_deep || depth.is_multiple_of(4)) {
            let tasks = batches * rows * columns.div_ceil(4);
            // Across, as few tasks share a workgroup as fill a memory transaction, unless there are plenty.
            let team = if right_runs_deep {
                Team::along(depth)
            } else {
                Team::across(4 * depth, (tasks / BUSY_GROUPS).max(4))
            };
            return Ok(plan(Kernel::ThinQuads(team), tasks, team.size * THIN_TERMS_PER_THREAD));
        }
        if terms < limits.least_tiled_terms || rows.min(columns) < THIN || rows * columns <= FEW_OUTPUTS {
            let larger_runs_deep = if columns >= rows { right_runs_deep } else { left_runs_deep };
            let tasks = batches * rows * columns;
            let team = if larger_runs_deep { Team::along(depth) } else { Team::across(depth, tasks) };
            return Ok(plan(Kernel::Thin(team), tasks, team.size * THIN_TERMS_PER_THREAD));
        }
        let tiles = |side: usize| batches * rows.div_ceil(side) * columns.div_ceil(side);
        // Wide tiles load half as much, if there are enough of them and they do not hang far over the edges.
        let is_wide = tiles(2 * TILE) >= limits.least_wide_tiles && 16 * tiles(2 * TILE) <= 5 * tiles(TILE);
        let (kernel, tasks) = match left_has_quads && right_has_quads {
            true if is_wide => (Kernel::TiledQuads(2 * TILE), tiles(2 * TILE)),
            true => (Kernel::TiledQuads(TILE), tiles(TILE)),
            false => (Kernel::Tiled, tiles(TILE)),
        };
        let part_depth = depth.div_ceil(BUSY_GROUPS.div_ceil(tasks)).clamp(TILED_DEPTHS.start, TILED_DEPTHS.end);
        Ok(plan(kernel, tasks, part_depth.next_multiple_of(4)))
    }

    pub fn run(&self) -> Result<()> {
        let outputs = self.out.layout.numel();
        if outputs == 0 {
            return Ok(());
        }
        let Plan { kernel, tasks, part_depth, parts } = self.plan()?;
        let name = match kernel {
            Kernel::Thin(_) => "kernel_thin_product",
            Kernel::ThinQuads(_) => "kernel_thin_quads",
            Kernel::Tiled => "kernel_tiled_product",
            Kernel::TiledQuads(_) => "kernel_tiled_quads",
        };
        #[cfg(all(test, not(target_family = "wasm")))]
        crate::gpu::tests::note_product(name, matches!(kernel, Kernel::TiledQuads(side) if side > TILE), parts);
        in_parts(parts, Fold::Sum, 1.0, &self.out, &mut |target, _| {
            let mut launch = Launch::new(name, DType::Float32);
            self.describe(&mut launch, &target.layout.strides[1..]);
            let (left, right) = (&self.left, self.patches.map_or(&self.right, |patches| patches.image));
            match kernel {
                Kernel::TiledQuads(side) => launch.quads("left", left).quads("right", right).flag("WIDE", side > TILE),
                Kernel::ThinQuads(_) => launch.input("left", left).quads("right", right),
                _ => launch.input("left", left).input("right", right),
            };
            launch.result("out", target).count("outputs", outputs).count("part_depth", part_depth);
            launch.effort(outputs as u64 * self.sizes()[3] as u64);
            match kernel {
                Kernel::Thin(team) => launch.run_teams(parts * tasks, team, "T", "T_add"),
                Kernel::ThinQuads(team) => launch.run_teams(parts * tasks, team, "vec4f", "add_quads"),
                _ => launch.run_groups(parts * tasks),
            }
        })
    }

    /// Gives `launch` the walks over the four groups of dimensions, the bias, and the way to read the right factor.
    fn describe<'a>(&'a self, launch: &mut Launch<'a>, out_strides: &[usize]) {
        let [left, right] = [("left", &*self.left.layout.strides), ("right", &*self.right.layout.strides)];
        let bias = ("bias", self.bias.as_ref().map_or(&[][..], |bias| &bias.layout.strides));
        let out = ("out", out_strides);
        let steps = self
            .patches
            .iter()
            .flat_map(|patches| ["z", "y", "x"].into_iter().zip(patches.steps.iter().map(|steps| &**steps)));
        let walks: [(_, _, Vec<_>); 4] = [
            ("batch", "batches", vec![left, right, bias, out]),
            ("row", "rows", vec![left, bias, out]),
            ("column", "columns", steps.clone().chain([right, bias, out]).collect()),
            ("depth", "depth", steps.chain([left, right]).collect()),
        ];
        for ((name, size, mut operands), dims) in walks.into_iter().zip(self.groups()) {
            for (_, strides) in &mut operands {
                *strides = strides.get(dims.clone()).unwrap_or_default();
            }
            launch.walk(name, &self.shape[dims.clone()], &operands).count(size, self.shape[dims].iter().product());
        }
        let [left_runs_deep, right_runs_deep] = self.run_deep();
        launch
            .count("left_runs_deep", left_runs_deep.into())
            .count("right_runs_deep", right_runs_deep.into())
            .input_or("bias", self.bias.as_ref(), Scalar::Int(0));
        match self.patches {
            None => launch.define("RIGHT_COLUMN", "strided_column").define("RIGHT_AT", "strided_at"),
            Some(patches) => launch
                .define("RIGHT_COLUMN", "patch_column")
                .define("RIGHT_AT", "patch_at")
                .words("origin", &patches.origin)
                .counts("extent", &patches.image.shape()[2..])
                .counts("spread", &patches.spread)
                .flag("SPREAD", patches.spread != [1; 3]),
        };
    }
}

pub fn matmul(a: &Window, b: &Window, bias: Option<&Window>, out: &Window) -> Result<()> {
    if out.layout.numel() == 0 {
        return Ok(());
    }
    // The space is […batches, m, n, k].
    let m = out.layout.rank() - 2;
    let without_depth = |window| reshaped(window, |layout| layout.unsqueezed(m + 2));
    let left = reshaped(a, |layout| layout.unsqueezed(m + 1));
    let right = reshaped(b, |layout: Layout| layout.transposed(m, m + 1).unsqueezed(m));
    let (bias, out) = (bias.map(without_depth), without_depth(out));
    if out.shape()[m + 1] > 1 {
        return in_pieces(left, right, bias, out);
    }
    // The kernel for few rows wants the vector on the left.
    let turned = |window: &Window| reshaped(window, |layout| layout.transposed(m, m + 1));
    in_pieces(turned(&right), turned(&left), bias.as_ref().map(turned), turned(&out))
}

/// Halves a product of plain matrices until its windows, and the parts of a split sum, can be bound.
fn in_pieces(left: Window, right: Window, bias: Option<Window>, out: Window) -> Result<()> {
    let k = out.layout.rank() - 1;
    let mut shape = out.shape().clone();
    shape[k] = left.shape()[k];
    let product = Product { shape, starts: [k - 2, k - 1, k], left, right, bias, out, patches: None };
    let Product { left, right, bias, out, .. } = &product;

    let parts = product.plan()?.parts as u64;
    let partials_fit = parts == 1 || parts * 4 * out.layout.numel() as u64 <= Limits::of(out)?.binding_bytes;
    let windows: Vec<_> = [left, right, out].into_iter().chain(bias).collect();
    let Some(cut) = Cut::needed(&windows)?.or((!partials_fit).then_some(Cut { window: 0, dim: k })) else {
        return product.run();
    };
    let piece = |half, bias, out| in_pieces(cut.half(left, half), cut.half(right, half), bias, out);
    if cut.dim != k {
        let bias = |half| bias.as_ref().map(|bias| cut.half(bias, half));
        return (0..2).try_for_each(|half| piece(half, bias(half), cut.half(out, half)));
    }
    // The first half of the sum is the bias of the second.
    let first = if out.dtype == DType::Float32 { out.clone() } else { scratch(out.shape(), DType::Float32)? };
    piece(0, bias.clone(), first.clone())?;
    piece(1, Some(first), out.clone())
}
