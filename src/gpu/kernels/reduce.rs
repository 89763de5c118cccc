//! Tree reductions. A long one is cut into parts, whose results are reduced in their turn.

use super::{
    Lines, fold_function,
    index::{Direction, transfer},
    map::{copy, evaluate},
    memory_order, neutral,
    pieces::Cut,
    reshaped, scratch,
};
use crate::{
    DType, Dims, Result, Scalar,
    gpu::{
        context::Limits,
        launch::{Launch, Team},
        shader::Access,
    },
    kernel::{Extreme, Fold, Input, Negatives},
    tensor::Window,
};

/// The most values that one thread folds in a row, which also bounds the rounding error of a sum.
const VALUES_PER_THREAD: usize = 64;

/// Has `fill` write `[parts, …out's shape]`, dividing by the number that it is given, and folds the parts into `out`.
pub(super) fn in_parts(
    parts: usize,
    fold: Fold,
    divisor: f64,
    out: &Window,
    fill: &mut dyn FnMut(&Window, f64) -> Result<()>,
) -> Result<()> {
    let out = reshaped(out, |layout| layout.unsqueezed(0));
    if parts == 1 {
        return fill(&out, divisor);
    }
    let mut shape = out.shape().clone();
    shape[0] = parts;
    let partials = scratch(&shape, out.dtype.widened())?;
    fill(&partials, 1.0)?;
    reduce(fold, &partials, divisor, &out)
}

/// Has `fill` write the results of half 0 and of half 1, each in the shape of `out`, and folds the two into `out`.
pub(super) fn in_halves(
    fold: Fold,
    divisor: f64,
    out: &Window,
    fill: &dyn Fn(usize, &Window) -> Result<()>,
) -> Result<()> {
    in_parts(2, fold, divisor, out, &mut |halves, _| {
        (0..2).try_for_each(|half| fill(half, &reshaped(halves, |layout| layout.selected(0, half))))
    })
}

/// Where to halve a fold that cannot be bound at once.
///
/// Halving a folded dimension leaves two results for each output, to be folded in their turn. Until those are sure to
/// fit, it is the outputs that are halved.
fn cut_for_fold(input: &Window, out: &Window) -> Result<Option<Cut>> {
    let Some(cut) = Cut::needed(&[input, out])? else { return Ok(None) };
    if out.layout.numel() as u64 * 2 * size_of::<i64>() as u64 <= Limits::of(out)?.binding_bytes {
        return Ok(Some(cut));
    }
    Ok(Some(Cut::longest(1, out)))
}

/// As [`Backend::reduce`](crate::kernel::Backend::reduce), but `out` may have any strides.
pub fn reduce(fold: Fold, input: &Window, divisor: f64, out: &Window) -> Result<()> {
    let outputs = out.layout.numel();
    if outputs == 0 {
        return Ok(());
    }
    if let Some(cut) = cut_for_fold(input, out)? {
        if out.shape()[cut.dim] > 1 {
            return (0..2).try_for_each(|half| reduce(fold, &cut.half(input, half), divisor, &cut.half(out, half)));
        }
        return in_halves(fold, divisor, out, &|half, part| reduce(fold, &cut.half(input, half), 1.0, part));
    }

    let order = memory_order(&input.layout);
    let (source, kept) = (input.layout.permuted(&order), out.layout.permuted(&order).shape);
    let folded: Dims = source.shape.iter().zip(&*kept).map(|(&size, &kept)| if kept == 1 { size } else { 1 }).collect();
    let length: usize = folded.iter().product();
    let fastest = (0..source.rank()).rfind(|&dim| source.shape[dim] > 1 && source.strides[dim] > 0);
    let team =
        if fastest.is_some_and(|dim| kept[dim] > 1) { Team::across(length, outputs) } else { Team::along(length) };
    let part_length = team.size * VALUES_PER_THREAD;
    let parts = length.div_ceil(part_length).max(1);
    let compute = out.dtype.widened();
    in_parts(parts, fold, divisor, out, &mut |target, divisor| {
        let target_strides = target.layout.clone().selected(0, 0).permuted(&order).strides;
        Launch::new("kernel_reduce", compute)
            .input("input", input)
            .read_once()
            .result("out", target)
            .constant("neutral", neutral(fold, compute))
            .walk("kept", &kept, &[("input", &source.strides), ("out", &target_strides)])
            .walk("folded", &folded, &[("input", &source.strides)])
            .count("outputs", outputs)
            .count("length", length)
            .count("part_length", part_length)
            .float("divisor", divisor)
            .define("FINISH", if compute.is_floating_point() { "divided" } else { "T_same" })
            .run_teams(parts * outputs, team, "T", fold_function(fold))
    })
}

/// As [`Backend::arg_reduce`](crate::kernel::Backend::arg_reduce), but `indices` may have any strides.
pub fn arg_reduce(extreme: Extreme, input: &Window, dim: usize, indices: &Window) -> Result<()> {
    if let Some(cut) = cut_for_fold(input, indices)? {
        if cut.dim == dim {
            return arg_reduce_by_halves(extreme, input, cut, indices);
        }
        return (0..2).try_for_each(|half| arg_reduce(extreme, &cut.half(input, half), dim, &cut.half(indices, half)));
    }
    let Lines { mut length, stride, others } = Lines::new(input, dim);
    let outputs = indices.layout.numel();
    let mut winners: Option<Window> = None;
    loop {
        let team = if stride == 1 && winners.is_none() { Team::along(length) } else { Team::across(length, outputs) };
        let part_length = team.size * VALUES_PER_THREAD;
        let parts = length.div_ceil(part_length);
        let target = match parts {
            0 | 1 => reshaped(indices, |layout| layout.unsqueezed(0)),
            _ => scratch(&[&[parts], &*others].concat(), DType::Int32)?,
        };
        Launch::new("kernel_arg_reduce", input.dtype.widened())
            .input("input", input)
            .positions(winners.as_ref())
            .operand("out", &target, DType::Int32, Access::Write)
            .walk("kept", &others, &[("input", &input.layout.strides), ("out", &target.layout.strides[1..])])
            .count("outputs", outputs)
            .count("length", length)
            .count("part_length", part_length)
            .count("stride", stride)
            .flag("LAST_NAN", false)
            .define("BEATS", if extreme == Extreme::Max { "T_above" } else { "T_below" })
            .run_teams(parts * outputs, team, "Candidate", "better_candidate")?;
        if parts <= 1 {
            return Ok(());
        }
        (length, winners) = (parts, Some(target));
    }
}

/// Finds the winner of each half of every line, and then the better of the two.
fn arg_reduce_by_halves(extreme: Extreme, input: &Window, cut: Cut, indices: &Window) -> Result<()> {
    let pick = |table: &Window, index: &Window, out: &Window| {
        transfer(Direction::Gather, table, cut.dim, index, Negatives::Refuse, out)
    };
    let mut pairs = indices.shape().clone();
    pairs[cut.dim] = 2;
    let (finalists, values) = (scratch(&pairs, DType::Int32)?, scratch(&pairs, input.dtype)?);
    for half in 0..2 {
        arg_reduce(extreme, &cut.half(input, half), cut.dim, &cut.half(&finalists, half))?;
    }
    let (later, skipped) = (cut.half(&finalists, 1), cut.half(input, 0).shape()[cut.dim]);
    let terms = [Input::Window(later.clone()), Input::Scalar(Scalar::Int(skipped as i64))];
    evaluate(&["a", "b"], "add(a, b)", DType::Int32, &terms, &later)?;
    pick(input, &finalists, &values)?;

    let (better, winners) = (scratch(indices.shape(), DType::Int32)?, scratch(indices.shape(), DType::Int32)?);
    arg_reduce(extreme, &values, cut.dim, &better)?;
    pick(&finalists, &better, &winners)?;
    copy(&winners, indices)
}
