//! Sorting. It is always stable, and NaN is the greatest value.

use crate::ops::{
    prelude::*,
    reduction::{picked_gradient, positions},
};

/// `topk` sorts the whole of a line that is less than this many times as long as `k`.
const SPARSE_CHOICE: usize = 32;
/// It also sorts the whole of a line that is shorter than this.
const SHORT_LINE: usize = 1024;

ops! {
    /// The values in order along `dim`, and their indices. Equal values keep their order, whatever `stable` says.
    pub fn sort(input: Tensor; dim: i64 = -1, descending: bool = false; stable: bool = false) -> (values, indices)
    compute {
        let indices = input.argsort_with(ArgsortOptions::new().dim(dim).descending(descending).stable(stable))?;
        Ok((input.gather(dim, &indices)?, indices))
    }
    backward SortBackward0 { input: |grad, indices| picked_gradient(&grad, input, dim, &indices) }

    /// The indices that put the values in order along `dim`. Equal values keep their order, whatever `stable` says.
    pub fn argsort(input: Tensor; dim: i64 = -1, descending: bool = false; stable: bool = false) -> Tensor
    compute {
        let _ = stable;
        order(&input.detach()?.transpose(dim, -1)?, descending)?.transpose(dim, -1)?.contiguous()
    }

    /// The values in order along the first dimension.
    pub fn msort(input: Tensor) -> Tensor
    compute { Ok(input.sort_with(SortOptions::new().dim(0))?.0) }

    /// The `k` greatest or least values along `dim`, and their indices. They are in order, whatever `sorted` says.
    pub fn topk(input: Tensor, k: i64; dim: i64 = -1, largest: bool = true, sorted: bool = true) -> (values, indices)
    compute {
        let _ = sorted;
        let lines = input.transpose(dim, -1)?;
        let size = lines.shape().last().copied().unwrap_or(1);
        ensure!((0..=size as i64).contains(&k), Index, "cannot choose {k} of the {size} values along dimension {dim}");
        let indices = match input.dim() {
            0 => order(&lines, largest)?,
            _ => {
                let first = first_in_order(&lines, k as usize, largest)?.transpose(dim, -1)?;
                Tensor::from_window(first.window().copied(DType::Int64)?)
            }
        };
        Ok((input.gather(dim, &indices)?, indices))
    }
    backward TopkBackward0 { input: |grad, indices| picked_gradient(&grad, input, dim, &indices) }
}

/// The indices that sort the last dimension.
pub(super) fn order(lines: &Tensor, descending: bool) -> Result<Tensor> {
    let indices = Window::empty(&lines.shape(), DType::Int64, lines.device())?;
    indices.backend()?.argsort(&lines.window(), descending, &indices)?;
    Ok(Tensor::from_window(indices))
}

/// The first `k` indices of [`order`], in linear time for a small `k`.
///
/// A long line is cut into blocks. Its `k` best values lie in the `k` blocks whose own best are best, or in what is
/// left over after the last block, so only those are sorted.
fn first_in_order(lines: &Tensor, k: usize, largest: bool) -> Result<Tensor> {
    let size = lines.size(-1)?;
    if k == 0 || size < SHORT_LINE || size / k < SPARSE_CHOICE {
        return order(lines, largest)?.narrow(-1, 0, k);
    }
    let block = (size / k).isqrt();
    let (all, left_over) = (positions(lines, -1)?, size % block);
    let bests = best_of_each(&lines.unfold(-1, block, block)?, largest)?;
    // In their own order, so that ties go to the earlier value.
    let (chosen, _) = order(&bests, largest)?.narrow(-1, 0, k)?.sort()?;
    let inside = all.narrow(-1, 0, block)?.add_with(chosen.unsqueeze(-1)?, AddOptions::new().alpha(block))?;
    let mut shape = lines.shape();
    shape[lines.dim() - 1] = left_over;
    let rest = all.narrow(-1, size - left_over, left_over)?.expand(shape)?;
    let inside = inside.flatten_with(FlattenOptions::new().start_dim(-2))?;
    let candidates = Tensor::cat_with([inside, rest], CatOptions::new().dim(-1))?;
    candidates.gather(-1, order(&lines.gather(-1, &candidates)?, largest)?.narrow(-1, 0, k)?)
}

/// The value that would come first along the last dimension.
fn best_of_each(blocks: &Tensor, largest: bool) -> Result<Tensor> {
    let least = |values: &Tensor| values.amin_with(AminOptions::new().dim(-1));
    match largest {
        true => blocks.amax_with(AmaxOptions::new().dim(-1)),
        false if !blocks.is_floating_point() => least(blocks),
        // NaN wins in `amin`, but comes last in an order.
        false => {
            let nans = blocks.isnan()?;
            least(&blocks.masked_fill(&nans, f64::INFINITY)?)?.masked_fill(least(&nans)?, f64::NAN)
        }
    }
}
