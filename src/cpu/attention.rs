//! Attention by blocks of queries against blocks of keys, whose scores never leave the cache.

use std::ops::Range;

use bytemuck::cast_slice;

use super::{
    access::Locks,
    adapt::{converted, fill_as},
    axes::distinct,
    fold::{fold_into, fold_run},
    gemm::{Base, Lines, Matrix, blocks, even_size, gemm},
    number::Float,
    parallel::{self, Disjoint},
    rows::{exp_shifted, greatest_number, scale, shift_and_scale},
    workspace::Workspace,
};
use crate::{
    DType::{self, Bool, Float32},
    Result,
    kernel::{Attention, Fold, Upstream},
    tensor::{Layout, Window},
};

/// The most queries in a block: enough to repay packing the keys, and few enough that causality hides whole blocks.
const QUERIES: usize = 96;
/// The most keys in a block, whose scores must fit in the second-level cache.
const KEYS: usize = 512;

// The windows of a pass, by number. The outputs come first: those of the forward pass, or those of the backward pass.
const OUT: usize = 0;
const OUT_STATISTICS: usize = 1;
const QUERY_GRAD: usize = 0;
const KEY_GRAD: usize = 1;
const VALUE_GRAD: usize = 2;
const OUTPUTS: usize = 3;
const QUERY: usize = 3;
const KEY: usize = 4;
const VALUE: usize = 5;
const MASK: usize = 6;
const GRAD: usize = 7;
const STATISTICS: usize = 8;
const DELTA: usize = 9;
const WINDOWS: usize = 10;

vectorized! {
    /// Applies a `bool` mask.
    fn hide(scores: &mut [f32], visible: &[u8]) {
        for (score, &visible) in scores.iter_mut().zip(visible) {
            *score += if visible == 0 { f32::NEG_INFINITY } else { 0.0 };
        }
    }
}

/// Where one head of a window of `[…, rows, columns]` lies.
#[derive(Default)]
struct Head {
    start: usize,
    rows: usize,
    row_stride: usize,
    columns: usize,
    column_stride: usize,
}

#[inline(never)]
fn head(layout: &Layout, mut number: usize) -> Head {
    let (mut dims, mut start) = (layout.dims().rev(), 0);
    let (columns, column_stride) = dims.next().unwrap_or_default();
    let (rows, row_stride) = dims.next().unwrap_or_default();
    for (size, stride) in dims {
        (start, number) = (start + number % size * stride, number / size);
    }
    Head { start, rows, row_stride, columns, column_stride }
}

/// Is given a row's number in its block and its scores, and writes its weights.
type Weigh<'a> = dyn FnMut(usize, &[f32], &mut [f32]) + 'a;

/// The locked operands of one pass. All are `float32`, but for a `bool` mask.
struct Pass<'a> {
    layouts: [Option<&'a Layout>; WINDOWS],
    mask: Option<DType>,
    scale: f32,
    causal: bool,
    inputs: [&'a [u8]; WINDOWS],
    outputs: [Disjoint<'a, f32>; OUTPUTS],
    heads: usize,
    targets: usize,
    sources: usize,
}

impl Pass<'_> {
    /// Widens and locks the operands, and lends them to `kernel`.
    #[inline(never)]
    fn run(
        attention: &Attention,
        upstream: Option<&Upstream>,
        outputs: [Option<&Window>; OUTPUTS],
        kernel: &dyn Fn(&Pass) -> Result<()>,
    ) -> Result<()> {
        let Attention { query, key, value, mask, .. } = attention;
        let mask = mask.as_ref().map(with_dense_rows).transpose()?;
        let mut wide = Vec::new();
        for input in [query, key, value].into_iter().chain(upstream.map(|upstream| &upstream.grad)) {
            wide.push(converted(input, Float32)?);
        }
        let mut windows = [None; WINDOWS];
        windows[..OUTPUTS].copy_from_slice(&outputs);
        for (number, input) in [QUERY, KEY, VALUE, GRAD].into_iter().zip(&wide) {
            windows[number] = Some(&**input);
        }
        windows[MASK] = mask.as_ref();
        windows[STATISTICS] = upstream.map(|upstream| &upstream.statistics);
        windows[DELTA] = upstream.map(|upstream| &upstream.delta);

        let mut locks = Locks::<WINDOWS>::new();
        locks.acquire(&windows, OUTPUTS);
        let Head { rows: targets, columns: width, .. } = head(&query.layout, 0);
        let mut pass = Pass {
            layouts: windows.map(|window| window.map(|window| &window.layout)),
            mask: mask.as_ref().map(|mask| mask.dtype),
            scale: attention.scale as f32,
            causal: attention.causal,
            inputs: [&[]; WINDOWS],
            outputs: [(); OUTPUTS].map(|()| Disjoint::new(&mut [])),
            heads: query.layout.numel() / (targets * width),
            targets,
            sources: head(&key.layout, 0).rows,
        };
        for (number, window) in windows.iter().enumerate() {
            let Some(region) = window.map(|window| locks.region(number, window)) else { continue };
            // SAFETY: the regions are locked and aligned, and each output has a storage of its own.
            unsafe {
                match pass.outputs.get_mut(number) {
                    Some(out) => {
                        *out = Disjoint::new(std::slice::from_raw_parts_mut(region.start.cast(), region.len / 4));
                    }
                    None => pass.inputs[number] = std::slice::from_raw_parts(region.start, region.len),
                }
            }
        }
        kernel(&pass)
    }

    fn head(&self, window: usize, number: usize) -> Head {
        self.layouts[window].map_or_else(Default::default, |layout| head(layout, number))
    }

    fn width(&self, window: usize) -> usize {
        self.head(window, 0).columns
    }

    /// Some rows of one head of an input.
    #[inline(never)]
    fn block(&self, window: usize, head: usize, rows: &Range<usize>) -> Matrix<'_, f32> {
        let Head { start, row_stride, columns, column_stride, .. } = self.head(window, head);
        let data = &cast_slice(self.inputs[window])[start + rows.start * row_stride..];
        let rows = Lines::Even { count: rows.len(), stride: row_stride };
        Matrix::new(data, rows, Lines::Even { count: columns, stride: column_stride })
    }

    /// The blocks of keys that some of `queries` can see.
    fn visible(&self, queries: &Range<usize>) -> impl Iterator<Item = Range<usize>> {
        blocks(0..if self.causal { self.sources.min(queries.end) } else { self.sources }, KEYS)
    }

    /// The units of work in `queries` rows of one head, whose keys and values are read once.
    fn cost(&self, queries: usize) -> usize {
        let width = self.width(KEY) + self.width(VALUE);
        (queries * (width / 16 + 4) + width / 2).saturating_mul(self.sources)
    }

    /// Finds the scaled and masked scores of `queries` against `keys`, and has `weigh` turn each row of them into a row
    /// of `block`, which needs room for one row more.
    #[inline(never)]
    fn weigh(
        &self,
        head: usize,
        [queries, keys]: [&Range<usize>; 2],
        block: &mut [f32],
        weigh: &mut Weigh,
    ) -> Result<()> {
        let (block, scores) = block.split_at_mut(queries.len() * keys.len());
        let scores = &mut scores[..keys.len()];
        gemm(
            self.block(QUERY, head, queries),
            self.block(KEY, head, keys).transposed(),
            Base::Zero,
            block,
            keys.len(),
        )?;
        let mask = self.head(MASK, head);
        for (query, row) in queries.clone().zip(block.chunks_mut(keys.len())) {
            shift_and_scale(row, 0.0, 0.0, self.scale, scores);
            let at = mask.start + query * mask.row_stride + keys.start;
            match self.mask {
                Some(Bool) => hide(scores, &self.inputs[MASK][at..]),
                Some(_) => fold_into(Fold::Sum, scores, &cast_slice(self.inputs[MASK])[at..]),
                None => {}
            }
            if self.causal {
                scores[(query + 1).clamp(keys.start, keys.end) - keys.start..].fill(f32::NEG_INFINITY);
            }
            weigh(query - queries.start, scores, row);
        }
        Ok(())
    }

    /// Rows of one head of a contiguous output.
    ///
    /// # Safety
    /// Nothing else may touch them while the result lives.
    #[expect(clippy::mut_from_ref, reason = "the caller has these rows alone")]
    #[inline(never)]
    unsafe fn rows(&self, output: usize, head: usize, rows: Range<usize>) -> &mut [f32] {
        let Head { start, columns: width, .. } = self.head(output, head);
        // SAFETY: the caller's promise is passed on.
        unsafe { self.outputs[output].part(start + rows.start * width..start + rows.end * width) }
    }
}

/// A mask as `bool` or `float32`, with neighbouring keys side by side. It is copied only if it is not so already.
fn with_dense_rows(mask: &Window) -> Result<Window> {
    let (dtype, last) = (if mask.dtype == Bool { Bool } else { Float32 }, mask.layout.rank() - 1);
    if mask.dtype == dtype && mask.layout.strides[last] == 1 {
        return Ok(mask.clone());
    }
    let mut layout = distinct(&mask.layout);
    layout.shape[last] = mask.shape()[last];
    let copy = mask.with_layout(layout).copied(dtype)?;
    Ok(copy.with_layout(copy.layout.broadcast_to(mask.shape())?))
}

/// What turns a row's exponentials into weights. They are all 0 if it sees no key.
fn inverse(total: f32) -> f32 {
    if total == 0.0 { 0.0 } else { 1.0 / total }
}

pub(super) fn attend(attention: &Attention, out: &Window, statistics: &Window) -> Result<()> {
    fill_as(Float32, out, &|out| {
        Pass::run(attention, None, [Some(out), Some(statistics), None], &|pass| {
            let (height, width) = (even_size(pass.targets, QUERIES), pass.width(VALUE));
            let per_head = pass.targets.div_ceil(height);
            parallel::for_ranges(pass.heads * per_head, pass.cost(height), &|mut tasks| {
                let mut room = Workspace::new(height * width + (height + 1) * KEYS)?;
                let (sums, weights) = room.split_at_mut(height * width);
                tasks.try_for_each(|task| {
                    let first = task % per_head * height;
                    attend_block(pass, task / per_head, first..pass.targets.min(first + height), sums, weights)
                })
            })
        })
    })
}

/// Each row keeps the greatest of its scores so far. When that rises, what it has summed fades to match.
fn attend_block(pass: &Pass, head: usize, queries: Range<usize>, sums: &mut [f32], weights: &mut [f32]) -> Result<()> {
    let Head { start, row_stride, columns: width, .. } = pass.head(OUT, head);
    // SAFETY: each block of queries is one task's.
    let statistics = unsafe { pass.rows(OUT_STATISTICS, head, queries.clone()) }.as_chunks_mut().0;
    statistics.fill([f32::MIN, 0.0]);
    for keys in pass.visible(&queries) {
        pass.weigh(head, [&queries, &keys], weights, &mut |row, scores, weights| {
            let [top, total] = &mut statistics[row];
            // A NaN is passed over here, and spreads through the sums.
            let peak = top.max(greatest_number(scores));
            if keys.start > 0 {
                let fade = (*top - peak).exp_nonpositive();
                scale(&mut sums[row * width..][..width], fade);
                *total *= fade;
            }
            exp_shifted(scores, peak, weights);
            (*top, *total) = (peak, *total + fold_run(Fold::Sum, weights));
        })?;
        let base = if keys.start > 0 { Base::Output } else { Base::Zero };
        let weights = Matrix::row_major(weights, queries.len(), keys.len(), keys.len());
        gemm(weights, pass.block(VALUE, head, &keys), base, sums, width)?;
    }
    for ((query, sums), [_, total]) in queries.zip(sums.chunks(width)).zip(statistics) {
        let at = start + query * row_stride;
        // SAFETY: as above.
        shift_and_scale(sums, 0.0, 0.0, inverse(*total), unsafe { pass.outputs[OUT].part(at..at + width) });
    }
    Ok(())
}

pub(super) fn attend_grad(attention: &Attention, upstream: &Upstream, grads: [&Window; 3]) -> Result<()> {
    Pass::run(attention, Some(upstream), grads.map(Some), &|pass| {
        parallel::for_ranges(pass.heads, pass.cost(pass.targets).saturating_mul(3), &|mut heads| {
            let mut room = Workspace::new(2 * (QUERIES + 1) * KEYS)?;
            let (weights, flows) = room.split_at_mut((QUERIES + 1) * KEYS);
            heads.try_for_each(|head| head_grads(pass, head, weights, flows))
        })
    })
}

/// The weights are found again. A weight's gradient is its *flow*, and that of its score, the *slope*, is
/// `weight × (flow - delta)`.
fn head_grads(pass: &Pass, head: usize, weights: &mut [f32], flows: &mut [f32]) -> Result<()> {
    let add = |output: usize, rows: &Range<usize>, left: Matrix<f32>, right: Matrix<f32>| {
        // SAFETY: each head is one task's.
        gemm(left, right, Base::Output, unsafe { pass.rows(output, head, rows.clone()) }, right.columns().count())
    };
    for (output, count) in [(QUERY_GRAD, pass.targets), (KEY_GRAD, pass.sources), (VALUE_GRAD, pass.sources)] {
        // SAFETY: as above.
        unsafe { pass.rows(output, head, 0..count) }.fill(0.0);
    }
    let floats = |window: usize| &cast_slice::<_, f32>(pass.inputs[window])[pass.head(window, head).start..];
    let (statistics, deltas) = (floats(STATISTICS).as_chunks().0, floats(DELTA));
    for queries in blocks(0..pass.targets, even_size(pass.targets, QUERIES)) {
        let grad = pass.block(GRAD, head, &queries);
        for keys in pass.visible(&queries) {
            let (height, width) = (queries.len(), keys.len());
            let (flows, spare) = flows.split_at_mut(height * width);
            gemm(grad, pass.block(VALUE, head, &keys).transposed(), Base::Zero, flows, width)?;
            pass.weigh(head, [&queries, &keys], weights, &mut |row, scores, weights| {
                let ([top, total], delta) = (statistics[queries.start + row], deltas[queries.start + row]);
                let (flows, spare) = (&mut flows[row * width..][..width], &mut spare[..width]);
                exp_shifted(scores, top, weights);
                scale(weights, inverse(total));
                shift_and_scale(flows, delta, 0.0, pass.scale, spare);
                fold_into(Fold::Product, spare, weights);
                flows.copy_from_slice(spare);
            })?;
            let slopes = Matrix::row_major(flows, height, width, width);
            add(QUERY_GRAD, &queries, slopes, pass.block(KEY, head, &keys))?;
            add(KEY_GRAD, &keys, slopes.transposed(), pass.block(QUERY, head, &queries))?;
            add(VALUE_GRAD, &keys, Matrix::row_major(weights, height, width, width).transposed(), grad)?;
        }
    }
    Ok(())
}
