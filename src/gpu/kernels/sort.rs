//! A stable merge sort of indices, with a thread for each element in each pass.

use super::{Lines, pieces::in_batches, scratch};
use crate::{
    DType, Result,
    gpu::{launch::Launch, shader::Access},
    tensor::Window,
};

pub fn argsort(input: &Window, descending: bool, indices: &Window) -> Result<()> {
    let last = input.layout.rank().saturating_sub(1);
    in_batches(&[input, indices], last, &|batch| sort_lines(batch[0], last, descending, batch[1]))
}

fn sort_lines(input: &Window, last: usize, descending: bool, indices: &Window) -> Result<()> {
    let Lines { length, stride, others } = Lines::new(input, last);
    let count = indices.layout.numel();
    let mut order: Option<Window> = None;
    let mut run_length = 1usize;
    loop {
        // Searching a run of one is a single comparison, so the first pass can merge many.
        let ways = if order.is_none() { 32 } else { 4 };
        let merged_length = run_length.saturating_mul(ways);
        let target = if merged_length >= length { indices.clone() } else { scratch(&[count], DType::Int32)? };
        Launch::new("kernel_merge", input.dtype.widened())
            .input("input", input)
            .positions(order.as_ref())
            .operand("out", &target, DType::Int32, Access::Write)
            .walk("rows", &others, &[("input", &input.layout.strides)])
            .count("length", length)
            .count("stride", stride)
            .count("run_length", run_length)
            .count("ways", ways)
            .flag("DESCENDING", descending)
            .run(count)?;
        if merged_length >= length {
            return Ok(());
        }
        (run_length, order) = (merged_length, Some(target));
    }
}
