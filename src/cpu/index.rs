//! Gather and scatter. Every index is checked before anything is written.

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::{
    access::with_bytes,
    adapt::converted,
    axes::{Axes, Axis, distinct},
    copy::copy,
    fold::{combine, fold_into},
    number::{Number, arithmetic},
    parallel::{self, Disjoint},
};
use crate::{
    DType, Result,
    kernel::{Fold, Negatives},
    tensor::{Layout, Window},
};

/// Calls a generic function for the unsigned integer of a dtype's size.
macro_rules! for_size {
    ($dtype:expr, $function:ident($($argument:expr),*)) => {
        match $dtype.itemsize() {
            1 => $function::<u8>($($argument),*),
            2 => $function::<u16>($($argument),*),
            4 => $function::<u32>($($argument),*),
            _ => $function::<u64>($($argument),*),
        }
    };
}

/// Pairs each element of a *plain* window, which has the shape of the index, with one of an *indexed* window.
struct Pairing<'a> {
    indices: &'a [i64],
    /// The size and stride of the dimension that is indexed.
    size: usize,
    stride: usize,
    /// Strides are those of the plain window, the indexed one and the index.
    columns: Axis<3>,
    rows: &'a Axes<3>,
}

impl Pairing<'_> {
    /// The offset in the indexed window that the index at `at` adds.
    fn pick(&self, at: usize) -> usize {
        let index = self.indices[at];
        (if index < 0 { index + self.size as i64 } else { index }) as usize * self.stride
    }

    /// Whether one index serves a whole row, which is dense on both sides.
    fn picks_rows(&self) -> bool {
        self.columns.strides == [1, 1, 0]
    }

    /// The plain and the indexed offset of each element in a row.
    fn pairs(&self, row: [usize; 3]) -> impl Iterator<Item = (usize, usize)> {
        (0..self.columns.size).map(move |column| {
            let [plain, indexed, at] = self.columns.advance(row, column);
            (plain, indexed + self.pick(at))
        })
    }
}

/// Fails on the first index that does not fit a dimension of `size`.
fn check(indices: &[i64], layout: &Layout, dim: usize, size: usize, negatives: Negatives) -> Result<()> {
    let valid = if negatives == Negatives::Wrap { -(size as i64) } else { 0 }..size as i64;
    let mut rows = Axes::new(distinct(layout).dims().map(|(size, stride)| Axis { size, strides: [stride] }));
    let Axis { size: width, strides: [step] } = rows.take(0);
    for [row] in rows.walk(0..rows.count()) {
        if let Some(index) = (0..width).map(|column| indices[row + column * step]).find(|index| !valid.contains(index))
        {
            bail!(Index, "index {index} is out of bounds for dimension {dim} with size {size}");
        }
    }
    Ok(())
}

/// What gather and scatter share: `dim`, `index` and `negatives` of the kernel contract.
pub(super) struct Indexing<'a> {
    pub dim: usize,
    pub index: &'a Window,
    pub negatives: Negatives,
}

type Kernel<'a> = dyn Fn(&Pairing, &[u8], &mut [u8]) -> Result<()> + 'a;

impl Indexing<'_> {
    fn run(&self, [plain, indexed]: [&Layout; 2], input: &Window, out: &Window, kernel: &Kernel) -> Result<()> {
        if plain.numel() == 0 {
            return Ok(());
        }
        let index = converted(self.index, DType::Int64)?;
        let (size, stride) = indexed.dims().nth(self.dim).unwrap_or((1, 0));
        let mut rows = Axes::new(plain.dims().enumerate().map(|(dim, (size, stride))| Axis {
            size,
            strides: [stride, if dim == self.dim { 0 } else { indexed.strides[dim] }, index.layout.strides[dim]],
        }));
        let columns = rows.take(0);
        with_bytes(&[Some(input), Some(&index)], &[out], &|[input, indices, _], [out, _]| {
            let indices = cast_slice(indices);
            check(indices, &index.layout, self.dim, size, self.negatives)?;
            kernel(&Pairing { indices, size, stride, columns, rows: &rows }, input, out)
        })
    }

    pub fn gather(&self, input: &Window, out: &Window) -> Result<()> {
        assert!(out.layout.is_contiguous());
        self.run([&out.layout, &input.layout], input, out, &|pairing, from, to| {
            for_size!(out.dtype, gather(pairing, cast_slice(from), cast_slice_mut(to)))
        })
    }

    pub fn scatter(&self, fold: Option<Fold>, source: &Window, out: &Window) -> Result<()> {
        let wide = arithmetic(out.dtype);
        if fold.is_some() && wide != out.dtype {
            let totals = out.copied(wide)?;
            self.scatter(fold, &source.copied(wide)?, &totals)?;
            return copy(&totals, out);
        }
        self.run([&source.layout, &out.layout], source, out, &|pairing, from, to| {
            match fold {
                Some(fold) => for_number!(wide, scatter_fold(fold, pairing, cast_slice(from), cast_slice_mut(to))),
                None => for_size!(out.dtype, scatter_over(pairing, cast_slice(from), cast_slice_mut(to))),
            }
            Ok(())
        })
    }
}

fn gather<T: Pod + Send + Sync>(pairing: &Pairing, input: &[T], out: &mut [T]) -> Result<()> {
    let (out, width) = (Disjoint::new(out), pairing.columns.size);
    parallel::for_ranges(pairing.rows.count(), width, &|rows| {
        for row @ [to, from, at] in pairing.rows.walk(rows) {
            // SAFETY: the output is contiguous, so its rows are dense and apart.
            let out = unsafe { out.part(to..to + width) };
            match pairing.picks_rows() {
                true => out.copy_from_slice(&input[from + pairing.pick(at)..][..width]),
                false => out.iter_mut().zip(pairing.pairs(row)).for_each(|(out, (_, from))| *out = input[from]),
            }
        }
        Ok(())
    })
}

/// Merges by `one` for an element, and by `run` for a whole row. It stays on one thread, since indices may repeat.
fn scatter<T: Pod>(
    pairing: &Pairing,
    source: &[T],
    out: &mut [T],
    one: impl Fn(T, T) -> T,
    run: impl Fn(&mut [T], &[T]),
) {
    let width = pairing.columns.size;
    for row @ [from, to, at] in pairing.rows.walk(0..pairing.rows.count()) {
        match pairing.picks_rows() {
            true => run(&mut out[to + pairing.pick(at)..][..width], &source[from..][..width]),
            false => pairing.pairs(row).for_each(|(from, to)| out[to] = one(out[to], source[from])),
        }
    }
}

fn scatter_over<T: Pod>(pairing: &Pairing, source: &[T], out: &mut [T]) {
    scatter(pairing, source, out, |_, new| new, <[T]>::copy_from_slice);
}

fn scatter_fold<T: Number>(fold: Fold, pairing: &Pairing, source: &[T], out: &mut [T]) {
    scatter(pairing, source, out, |old, new| combine(fold, old, new), |old, new| fold_into(fold, old, new));
}
