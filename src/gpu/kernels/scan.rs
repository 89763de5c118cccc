//! Running folds in linear work: total each short run, scan the totals, then scan each run from what came before it.

use super::{Lines, fold_function, pieces::in_batches, scratch};
use crate::{Result, Scalar, gpu::launch::Launch, kernel::Fold, tensor::Window};

/// How many values of a line one thread takes.
const RUN_LENGTH: usize = 32;

pub fn scan(fold: Fold, input: &Window, dim: usize, out: &Window) -> Result<()> {
    if out.layout.numel() == 0 {
        return Ok(());
    }
    in_batches(&[input, out], dim, &|batch| scan_lines(fold, batch[0], dim, batch[1]))
}

fn scan_lines(fold: Fold, input: &Window, dim: usize, out: &Window) -> Result<()> {
    let Lines { length, stride, others } = Lines::new(input, dim);
    let (lines, inner) = (others.iter().product::<usize>(), others.iter().skip(dim).product());
    let runs = length.div_ceil(RUN_LENGTH);
    let compute = input.dtype.widened();
    let pass = |kernel, carries: Option<&Window>, out: &Window| {
        Launch::new(kernel, compute)
            .input("input", input)
            .input_or("carries", carries, Scalar::Int(0))
            .output("out", out)
            .walk("lines", &others, &[("input", &input.layout.strides)])
            .count("length", length)
            .count("stride", stride)
            .count("inner", inner)
            .count("runs", runs)
            .count("run_length", RUN_LENGTH)
            .define("FOLD", fold_function(fold))
            .run(lines * runs)
    };
    if runs == 1 {
        return pass("kernel_scan", None, out);
    }
    let shape = [lines / inner, runs, inner];
    let (totals, carries) = (scratch(&shape, compute)?, scratch(&shape, compute)?);
    pass("kernel_scan_totals", None, &totals)?;
    scan(fold, &totals, 1, &carries)?;
    pass("kernel_scan", Some(&carries), out)
}
