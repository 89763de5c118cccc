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
    /// For each spatial axis, the coordinate is `(origin + Σ index × step) / spread`, and must be whole and in the image.
    pub steps: [Dims; 3],
    pub origin: [u32; 3],
    pub spread: [usize; 3],
    pub runs_deep: bool,
}

/// Which kernel runs, and on how deep a part of the sum.
struct Plan {
    /// For the thin kernel; the tiled one has none.
    team: Option<Team>,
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

    fn tiles(&self) -> usize {
        let [batches, rows, columns, _] = self.sizes();
        batches * rows.div_ceil(TILE) * columns.div_ceil(TILE)
    }

    fn plan(&self) -> Result<Plan> {
        let [batches, rows, columns, depth] = self.sizes();
        let is_small = self.out.layout.numel() as u64 * (depth as u64) < Limits::of(&self.out)?.least_tiled_terms;
        let is_thin = is_small || rows.min(columns) < 8 || rows * columns <= 256;
        let larger_runs_deep = self.run_deep()[usize::from(columns >= rows)];
        let team = if larger_runs_deep { Team::along(depth) } else { Team::across(depth, batches * rows * columns) };
        let part_depth = match is_thin {
            true => team.size * THIN_TERMS_PER_THREAD,
            false => depth.div_ceil(BUSY_GROUPS.div_ceil(self.tiles())).clamp(TILED_DEPTHS.start, TILED_DEPTHS.end),
        };
        Ok(Plan { team: is_thin.then_some(team), part_depth, parts: depth.div_ceil(part_depth).max(1) })
    }

    pub fn run(&self) -> Result<()> {
        let outputs = self.out.layout.numel();
        if outputs == 0 {
            return Ok(());
        }
        let Plan { team, part_depth, parts } = self.plan()?;
        in_parts(parts, Fold::Sum, 1.0, &self.out, &mut |target, _| {
            let mut launch =
                Launch::new(team.map_or("kernel_tiled_product", |_| "kernel_thin_product"), DType::Float32);
            self.describe(&mut launch, &target.layout.strides[1..]);
            launch.result("out", target).count("outputs", outputs).count("part_depth", part_depth);
            launch.effort(outputs as u64 * self.sizes()[3] as u64);
            match team {
                Some(team) => launch.run_teams(parts * outputs, team, "T", "T_add"),
                None => launch.run_groups(parts * self.tiles()),
            }
        })
    }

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
            .input("left", &self.left)
            .input_or("bias", self.bias.as_ref(), Scalar::Int(0));
        match self.patches {
            None => launch
                .input("right", &self.right)
                .define("RIGHT_COLUMN", "strided_column")
                .define("RIGHT_AT", "strided_at"),
            Some(patches) => launch
                .input("right", patches.image)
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
    in_pieces(left, right, bias.map(without_depth), without_depth(out))
}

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
