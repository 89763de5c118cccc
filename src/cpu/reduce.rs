//! Reductions over any dimensions. Sums are pairwise, along a tree that depends only on the layout.

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};

use super::{
    access::Locks,
    adapt::fill_as,
    allocator::try_with_capacity,
    axes::{Axes, Axis},
    fold::{BLOCK, combine, fold_block, fold_into, identity},
    number::Number,
    parallel::{self, Disjoint},
    tile::{Operand, STAGE, Stage, Tile},
};
use crate::{DType, Result, kernel::Fold, tensor::Window};

/// Steps that are folded one after another, at a leaf of the pairwise tree.
const LEAF: usize = 16;
/// An axis shorter than this does not fill vectors.
const SHORT: usize = 16;
/// With fewer groups of outputs than this, a long fold is cut into up to this many parts, for threads to share.
const PARTS: usize = 16;
/// The fewest elements in such a part.
const PART_LEN: usize = 1 << 15;

/// A reduction as groups of outputs, each of which folds a sequence of steps. A step reads one run of the input.
struct Plan<'a> {
    fold: Fold,
    source: Operand<'a>,
    /// The dtype that values are converted to, before its arithmetic type.
    through: DType,
    /// Whether a run has one value for each output of its group, and not many for a lone output.
    across: bool,
    /// The axis that runs lie along, with its strides in the input and the output.
    inner: Axis<2>,
    /// The most elements in a run.
    run: usize,
    /// The other axes: those that the output has, and those that it does not.
    kept: Axes<2>,
    folded: Axes<2>,
}

impl<'a> Plan<'a> {
    fn new(fold: Fold, source: Operand<'a>, through: DType, input: &Window, out: &Window) -> Self {
        let axes = |folded: bool| {
            let dims = input.layout.dims().zip(out.layout.dims()).filter(|(_, (size, _))| (*size == 1) == folded);
            Axes::new(dims.map(|((size, from), (_, to))| Axis { size, strides: [from, if folded { 0 } else { to }] }))
        };
        let (mut kept, mut folded) = (axes(false), axes(true));
        let (outputs, values) = (kept.fastest(), folded.fastest());
        let across = match outputs.size.min(values.size) < SHORT {
            true => outputs.size > values.size || (outputs.size >= SHORT / 2 && outputs.strides[0] == 1),
            false => outputs.strides[0] < values.strides[0],
        };
        let inner = if across { kept.take(0) } else { folded.take(0) };
        let lent = source.lends(&Tile::run(0, inner.size, inner.strides[0]), through);
        Self { fold, source, through, across, inner, run: if lent && !across { BLOCK } else { STAGE }, kept, folded }
    }

    fn runs(&self) -> usize {
        self.inner.size.div_ceil(self.run)
    }

    fn groups(&self) -> usize {
        self.kept.count() * if self.across { self.runs() } else { 1 }
    }

    fn steps(&self) -> usize {
        self.folded.count() * if self.across { 1 } else { self.runs() }
    }

    /// The `index`th run of the inner axis, from `offset`.
    fn read<'s, T: Number>(&'s self, offset: usize, index: usize, stage: &'s mut Stage) -> &'s [T] {
        let (start, stride) = (index * self.run, self.inner.strides[0]);
        let tile = Tile::run(offset + start * stride, self.run.min(self.inner.size - start), stride);
        // SAFETY: the input's buffer is not the output's, so nothing writes it.
        cast_slice(unsafe { self.source.read(&tile, self.through, stage) })
    }

    /// The total of `steps` for the lone output whose input begins at `offset`.
    fn fold_along<T: Number>(&self, offset: usize, steps: Range<usize>, stage: &mut Stage) -> T {
        if steps.len() > LEAF {
            let [left, right] = halves(steps).map(|half| self.fold_along(offset, half, stage));
            return combine(self.fold, left, right);
        }
        let runs = self.runs();
        steps.fold(identity(self.fold), |total, step| {
            let values = self.read(offset + self.folded.offsets(step / runs)[0], step % runs, stage);
            combine(self.fold, total, fold_block(self.fold, values))
        })
    }

    /// The totals of `steps` for the outputs of one run.
    fn fold_across<T: Number>(&self, offset: usize, run: usize, steps: Range<usize>, totals: &mut [T]) {
        let mut stage = Stage::new();
        if steps.len() > LEAF {
            let ([left, right], others) = (halves(steps), cast_slice_mut(stage.zeroed(size_of_val(totals))));
            self.fold_across(offset, run, left, totals);
            self.fold_across(offset, run, right, others);
            return fold_into(self.fold, totals, others);
        }
        totals.fill(identity(self.fold));
        for [step, _] in self.folded.walk(steps) {
            fold_into(self.fold, totals, self.read(offset + step, run, &mut stage));
        }
    }

    /// Folds `steps` for each output.
    fn fold_steps<T: Number>(&self, steps: Range<usize>, out: &mut [T]) -> Result<()> {
        let out = Disjoint::new(out);
        // SAFETY: the output is contiguous, so each of its elements is in one group.
        let store = |at: usize, total: T| unsafe { out.part(at..at + 1)[0] = total };
        parallel::for_ranges(self.groups(), steps.len() * self.run.min(self.inner.size), &|groups| {
            let mut stage = Stage::new();
            if !self.across {
                self.kept
                    .walk(groups)
                    .for_each(|[from, to]| store(to, self.fold_along(from, steps.clone(), &mut stage)));
                return Ok(());
            }
            for group in groups {
                let ([from, to], run) = (self.kept.offsets(group / self.runs()), group % self.runs());
                let columns = run * self.run..self.inner.size.min((run + 1) * self.run);
                let totals = cast_slice_mut(stage.zeroed(columns.len() * size_of::<T>()));
                self.fold_across(from, run, steps.clone(), totals);
                columns.zip(totals).for_each(|(column, total)| store(to + column * self.inner.strides[1], *total));
            }
            Ok(())
        })
    }

    /// Folds every step for each output. The input has `elements`.
    fn fold_all<T: Number>(&self, elements: usize, out: &mut [T]) -> Result<()> {
        let (steps, outputs) = (self.steps(), out.len());
        let parts = if self.groups() < PARTS { (elements / PART_LEN).min(PARTS).min(steps) } else { 1 };
        if parts <= 1 {
            return self.fold_steps(0..steps, out);
        }
        let part = steps.div_ceil(parts);
        let mut partials = try_with_capacity(parts * outputs)?;
        partials.resize(steps.div_ceil(part) * outputs, T::ZERO);
        parallel::for_rows(&mut partials, outputs, elements / parts, &|index, partial| {
            self.fold_steps(index * part..steps.min((index + 1) * part), partial)
        })?;
        out.fill(identity(self.fold));
        partials.chunks(outputs).for_each(|partial| fold_into(self.fold, out, partial));
        Ok(())
    }
}

fn halves(range: Range<usize>) -> [Range<usize>; 2] {
    let middle = range.start.midpoint(range.end);
    [range.start..middle, middle..range.end]
}

pub(super) fn reduce<T: Number>(fold: Fold, input: &Window, divisor: f64, out: &Window) -> Result<()> {
    let through = out.dtype.widened();
    let apart = if input.shares_storage(out) { Some(input.copied(input.dtype)?) } else { None };
    let input = apart.as_ref().unwrap_or(input);
    fill_as(T::DTYPE, out, &|out| {
        let mut locks = Locks::<2>::new();
        locks.acquire(&[Some(out), Some(input)], 1);
        let region = locks.region(0, out);
        // SAFETY: the buffer is locked for writing, and the input is in another.
        let totals: &mut [T] = cast_slice_mut(unsafe { std::slice::from_raw_parts_mut(region.start, region.len) });
        match input.layout.numel() {
            0 => totals.fill(identity(fold)),
            elements => {
                let source = Operand::new(&locks, 1, input);
                Plan::new(fold, source, through, input, out).fold_all(elements, totals)?;
            }
        }
        if divisor != 1.0 {
            totals.iter_mut().for_each(|total| *total = total.divided(divisor));
        }
        Ok(())
    })
}
