//! Flash attention and its gradients. `attention.wgsl` says what a pass is, and which operand has which role in each.

use super::{map::copy, pieces::Cut, scratch};
use crate::{
    DType, Result, Scalar,
    gpu::{
        context::Limits,
        launch::{LANES, Launch},
        shader::{Access, Name},
    },
    kernel::{Attention, Upstream},
    tensor::Window,
};

/// The owners, others and columns of a tile, as in `attention.wgsl`.
const TILE: usize = 64;
/// Up to this many queries, each gets workgroups of its own.
const FEW_QUERIES: usize = 8;
/// Up to this many keys, sharing out a query's is not worth the launch that merges the parts.
const UNSPLIT_KEYS: usize = 512;
/// How many workgroups the parts of all queries should come to.
const BUSY_GROUPS: usize = 512;

/// The operands' names in the shader. The constants after this are places in it.
const ROLES: [Name; 9] = ["left", "right", "terms", "left_flow", "right_flow", "delta", "mask", "stats", "out"];
const LEFT: usize = 0;
const RIGHT: usize = 1;
const LEFT_FLOW: usize = 3;
const MASK: usize = 6;
const STATS: usize = 7;
const OUT: usize = 8;

/// A pass, or a piece of one.
#[derive(Clone)]
struct Pass {
    /// By role, each as `[…batches, owners, others, columns]`, with size 1 and stride 0 where it is the same for all.
    windows: [Option<Window>; ROLES.len()],
    is_forward: bool,
    scale: f64,
    /// An owner sees the others from `reach[0]` places after its own to before `reach[1]`.
    reach: [i64; 2],
    /// Whether an earlier piece had the same owners.
    resumes: bool,
}

pub fn attend(attention: &Attention, out: &Window, statistics: &Window) -> Result<()> {
    let Attention { query, key, value, .. } = attention;
    let windows = [(query, true), (key, false), (value, false)];
    Pass::new(attention, true, &windows, statistics, out).run()
}

pub fn attend_grad(attention: &Attention, upstream: &Upstream, grads: [&Window; 3]) -> Result<()> {
    let Attention { query, key, value, .. } = attention;
    let (query, key, value) = ((query, true), (key, false), (value, false));
    let (grad, delta) = ((&upstream.grad, true), (&upstream.delta, true));
    // For the gradients of the query, the key and the value, each in the order of `ROLES`.
    let passes: [&[_]; 3] =
        [&[query, key, key, grad, value, delta], &[key, query, query, value, grad, delta], &[key, query, grad]];
    for (windows, out) in passes.into_iter().zip(grads) {
        Pass::new(attention, false, windows, &upstream.statistics, out).run()?;
    }
    Ok(())
}

impl Pass {
    /// `first` has the first roles, each with whether its rows are those of the queries. `left`'s rows are the owners.
    fn new(attention: &Attention, is_forward: bool, first: &[(&Window, bool)], stats: &Window, out: &Window) -> Self {
        let (queries_own, at) = (first[LEFT].1, out.layout.rank() - 2);
        // Windows become `[…, queries, keys, columns]` by gaining the one that they lack, and turn if the keys own.
        let with_unit = |window: &Window, dim: usize| {
            let mut layout = window.layout.clone().unsqueezed(dim);
            layout.strides[dim] = 0;
            window.with_layout(if queries_own { layout } else { layout.transposed(at, at + 1) })
        };
        let placed = |window, by_query| Some(with_unit(window, at + usize::from(by_query)));
        let mut windows = [const { None }; ROLES.len()];
        for (role, &(window, by_query)) in first.iter().enumerate() {
            windows[role] = placed(window, by_query);
        }
        windows[MASK] = attention.mask.as_ref().map(|mask| with_unit(mask, at + 2));
        (windows[STATS], windows[OUT]) = (placed(stats, true), placed(out, queries_own));
        let far = i64::MAX / 2;
        let reach = [
            if attention.causal && !queries_own { 0 } else { -far },
            if attention.causal && queries_own { 1 } else { far },
        ];
        Self { windows, is_forward, scale: attention.scale, reach, resumes: false }
    }

    fn window(&self, role: usize) -> &Window {
        self.windows[role].as_ref().expect("every pass has this role")
    }

    /// The dimension of the owners. Those of the others and the columns follow.
    fn owner_dim(&self) -> usize {
        self.window(OUT).layout.rank() - 3
    }

    /// How many batches, owners, others and columns there are.
    fn sizes(&self) -> [usize; 4] {
        let (at, out) = (self.owner_dim(), self.window(OUT).shape());
        [out[..at].iter().product(), out[at], self.window(RIGHT).shape()[at + 1], out[at + 2]]
    }

    /// The lengths of the dot products for a score and for a flow.
    fn widths(&self) -> [usize; 2] {
        [LEFT, LEFT_FLOW]
            .map(|role| self.windows[role].as_ref().map_or(0, |window| window.shape()[self.owner_dim() + 2]))
    }

    /// For the kernel of few queries, the most parts that their keys are cut into. It does not depend on the number of
    /// keys, so a growing cache needs no larger buffer for them.
    fn most_parts(&self) -> Option<usize> {
        let [batches, owners, ..] = self.sizes();
        (self.is_forward && owners <= FEW_QUERIES).then(|| (BUSY_GROUPS / (batches * owners)).clamp(1, TILE))
    }

    /// Halves the pass until it can be bound, and no thread loops for long. See Note [short loops].
    fn run(mut self) -> Result<()> {
        let (at, [_, _, others, _], limits) = (self.owner_dim(), self.sizes(), Limits::of(self.window(OUT))?);
        let tiles = limits.loop_turns / (self.widths().iter().sum::<usize>() + 2 * TILE);
        let is_long = others > tiles.max(1) * TILE * self.most_parts().unwrap_or(1);
        let windows: Vec<_> = self.windows.iter().flatten().collect();
        let Some(cut) = Cut::needed(&windows)?.or(is_long.then_some(Cut { window: RIGHT, dim: at + 1 })) else {
            return self.launch(limits);
        };
        if cut.dim == at + 2 {
            // A row cannot be cut, but one that is spread out can be gathered.
            let Some(window) =
                self.windows.iter_mut().flatten().nth(cut.window).filter(|it| it.layout.strides[cut.dim] > 1)
            else {
                return self.launch(limits);
            };
            let gathered = window.copied(window.dtype)?;
            *window = gathered;
            return self.run();
        }
        let out = self.window(OUT).clone();
        if cut.dim == at + 1 && out.dtype != DType::Float32 {
            // What one half hands to the next must not be rounded.
            let wide = scratch(out.shape(), DType::Float32)?;
            self.windows[OUT] = Some(wide.clone());
            return self.run().and_then(|()| copy(&wide, &out));
        }
        for half in 0..2 {
            let mut piece = self.clone();
            for window in piece.windows.iter_mut().flatten() {
                *window = cut.half(window, half);
            }
            // The second half counts its owners, or its others, from 0 again.
            let shift = match cut.dim.checked_sub(at) {
                Some(0) => (out.shape()[at] / 2 * half) as i64,
                Some(_) => -((others / 2 * half) as i64),
                None => 0,
            };
            piece.reach = self.reach.map(|reach| reach + shift);
            piece.resumes |= shift < 0;
            piece.run()?;
        }
        Ok(())
    }

    /// A launch for each band of as many columns as a workgroup holds.
    fn launch(&self, limits: Limits) -> Result<()> {
        let [batches, owners, others, columns] = self.sizes();
        let Some(most_parts) = self.most_parts() else {
            return (0..columns).step_by(TILE).try_for_each(|first| {
                self.describe("kernel_tiled_attention", first, TILE).run_groups(batches * owners.div_ceil(TILE))
            });
        };
        let (queries, band) = (batches * owners, columns.next_power_of_two().clamp(TILE, LANES));
        // A part leaves a record for each query: two statistics, and the band's sums.
        let records = queries * (2 + band);
        let most_parts = most_parts.min(limits.binding_bytes as usize / 4 / records).max(1);
        let spill = scratch(&[if most_parts > 1 { most_parts * records } else { 1 }], DType::Float32)?;
        let part_length = others.div_ceil(if others <= UNSPLIT_KEYS { 1 } else { most_parts }).next_multiple_of(LANES);
        let parts = others.div_ceil(part_length);
        for first in (0..columns).step_by(band) {
            // One launch does the parts, and if there are several, a second merges them.
            for merges in 0..parts.min(2) {
                self.describe("kernel_lone_attention", first, band)
                    .output("spill", &spill)
                    .count("queries", queries)
                    .count("column_lanes", band / 4)
                    .count("parts", parts)
                    .count("part_length", part_length)
                    .count("merges", merges)
                    // The whole workgroup is the team of `tree_total`.
                    .count("team", LANES)
                    .count("spacing", 1)
                    .define("SHARE", "vec2f")
                    .define("COMBINE", "merge_exponentials")
                    .run_groups(if merges == 0 { parts * queries } else { queries })?;
            }
        }
        Ok(())
    }

    /// A launch with what both kernels need, for `band` columns from `first_column` on.
    fn describe(&self, kernel: Name, first_column: usize, band: usize) -> Launch<'_> {
        let (at, [batches, owners, others, columns]) = (self.owner_dim(), self.sizes());
        let mut launch = Launch::new(kernel, DType::Float32);
        let mut mask_at = "float_mask";
        for (role, (name, window)) in ROLES.into_iter().zip(&self.windows).enumerate() {
            match window {
                Some(window) if role == OUT || (role == STATS && self.is_forward) => launch.output(name, window),
                Some(window) if window.dtype == DType::Bool => {
                    mask_at = "bool_mask";
                    launch.operand(name, window, DType::Bool, Access::Read)
                }
                _ => launch.input_or(name, window.as_ref(), Scalar::Int(0)),
            };
        }
        // A line's size only has to be more than 1 for its stride to be kept.
        let lines = [("owner", at), ("other", at + 1), ("column", at + 2)].map(|(name, dim)| (name, dim, &[2][..]));
        for (name, dim, shape) in [("batch", 0, &self.window(OUT).shape()[..at]), lines[0], lines[1], lines[2]] {
            let strides = |role: usize| self.windows[role].as_ref().map_or(&[][..], |it| &it.layout.strides[dim..]);
            launch.walk(
                name,
                shape,
                &std::array::from_fn::<_, { ROLES.len() }, _>(|role| (ROLES[role], strides(role))),
            );
        }
        let per_pair = self.widths().iter().sum::<usize>() + band;
        launch
            .effort((batches * owners) as u64 * others as u64 * per_pair as u64)
            .count("owners", owners)
            .count("others", others)
            .counts("widths", &self.widths())
            .counts("columns", &[first_column, columns.min(first_column + band), columns])
            .words("reach", &self.reach.map(|reach| reach.clamp(-(owners as i64), others as i64) as u32))
            .count("resumes", self.resumes.into())
            .float("scale", self.scale)
            .define("MASK_AT", mask_at)
            .define("BLEND", if self.is_forward { "softmax_blend" } else { "plain_blend" })
            .flag("FORWARD", self.is_forward)
            .flag("FLOWS", self.windows[LEFT_FLOW].is_some());
        launch
    }
}
