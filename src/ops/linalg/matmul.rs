//! Products of operands of any rank, arranged as matrix products.

use super::product::{check_inner_sizes, check_ranks};
use crate::{kernel::Packing, ops::prelude::*};

ops! {
    /// The matrix product. A vector stands for a row on the left and a column on the right; batch dimensions broadcast.
    [also(Op::LINALG), autocast(Autocast::Lower)]
    pub fn matmul(input: Tensor, other: Tensor) -> Tensor
    compute {
        let (a, b) = (input.shape(), other.shape());
        ensure!(!a.is_empty() && !b.is_empty(), Shape, "cannot multiply {a} by {b}: each needs a dimension");
        check_inner_sizes(&a, &b)?;
        match (a.len(), b.len()) {
            (1, 1) => input.dot(other),
            (2, 1) => input.mv(other),
            (2, 2) => input.mm(other),
            (_, 1) => on_rows(input, |rows| rows.mv(other)),
            (_, 2) => on_rows(input, |rows| rows.mm(other)),
            (1, _) => input.unsqueeze(0)?.batched_product(other, None)?.squeeze_with(SqueezeOptions::new().dim(-2)),
            _ => input.batched_product(other, None),
        }
    }

    /// `input @ weight.T + bias`. The weight may be quantised.
    [at(Op::FUNCTIONAL), autocast(Autocast::Lower)]
    pub fn linear(input: Tensor, weight: Tensor; bias: Option<Tensor>) -> Tensor
    compute {
        let (shape, mut weights, packing) = (input.shape(), weight.shape(), Packing::of(&weight.window()));
        if let Some(packing) = packing {
            weights = [weights[0], packing.columns].into_iter().collect();
        }
        ensure!(
            matches!(weights.len(), 1 | 2) && shape.last() == weights.last(),
            Shape,
            "cannot apply a weight of shape {weights} to {shape}: it must be a matrix or a vector of the same last size"
        );
        if packing.is_some() {
            let (inner, outer) = (bias.filter(|bias| bias.dim() <= 1), bias.filter(|bias| bias.dim() > 1));
            let product = on_rows(input, |rows| rows.quantized_product(weight, inner, false))?;
            return outer.map_or_else(|| Ok(product.clone()), |bias| product.add_(bias));
        }
        let weight = weight.t()?;
        match bias {
            None => input.matmul(weight),
            Some(bias) if weights.len() == 2 && shape.len() == 2 => bias.addmm(input, weight),
            Some(bias) if weights.len() == 2 && bias.dim() <= 1 => on_rows(input, |rows| bias.addmm(rows, &weight)),
            Some(bias) => input.matmul(weight)?.add_(bias),
        }
    }

    /// `input1 @ weight[i] @ input2 + bias[i]` for each output feature `i`.
    [at(Op::TORCH | Op::FUNCTIONAL), autocast(Autocast::Widest)]
    pub fn bilinear(input1: Tensor, input2: Tensor, weight: Tensor; bias: Option<Tensor>) -> Tensor
    compute { bilinear(input1, input2, weight, bias) }

    /// `dot`, as there are no complex numbers.
    pub fn vdot(input: Tensor, other: Tensor) -> Tensor
    compute { input.dot(other) }

    /// `beta * input + alpha * (mat @ vec)`.
    [autocast(Autocast::Lower)]
    pub fn addmv, addmv_(input: Tensor, mat: Tensor, vec: Tensor;; beta: Scalar = 1, alpha: Scalar = 1) -> Tensor
    compute {
        check_ranks(mat, vec, [2, 1])?;
        let (rows, factors) = (mat.shape()[0], AddmmOptions::new().beta(beta).alpha(alpha));
        input.expand(rows)?.unsqueeze(1)?.addmm_with(mat, vec.unsqueeze(1)?, factors)?.view(rows)
    }

    /// `beta * input + alpha * (batch1 @ batch2).sum(0)`.
    [autocast(Autocast::Lower), grows_in_place()]
    pub fn addbmm, addbmm_(
        input: Tensor, batch1: Tensor, batch2: Tensor;; beta: Scalar = 1, alpha: Scalar = 1
    ) -> Tensor
    compute {
        check_ranks(batch1, batch2, [3, 3])?;
        let (side_by_side, stacked) = (as_rows(&batch1.mt()?)?.t()?, as_rows(batch2)?);
        input.addmm_with(side_by_side, stacked, AddmmOptions::new().beta(beta).alpha(alpha))
    }
}

/// A matrix with one row for each vector in the last dimension.
fn as_rows(input: &Tensor) -> Result<Tensor> {
    let shape = input.shape();
    let (batch, width) = shape.split_at(shape.len() - 1);
    input.reshape([batch.iter().product(), width[0]])
}

/// Folds all batches into the rows of one product, whose weight gradient then needs no sum over them.
fn on_rows(input: &Tensor, product: impl FnOnce(Tensor) -> Result<Tensor>) -> Result<Tensor> {
    let result = product(as_rows(input)?)?;
    result.view([&input.shape()[..input.dim() - 1], &result.shape()[1..]].concat())
}

fn bilinear(first: &Tensor, second: &Tensor, weight: &Tensor, bias: Option<&Tensor>) -> Result<Tensor> {
    let (a, b, weights) = (first.shape(), second.shape(), weight.shape());
    let outputs = match (&*a, &*b, &*weights) {
        ([batch @ .., i], [others @ .., j], [outputs, rest @ ..]) if batch == others && *rest == [*i, *j] => *outputs,
        _ => bail!(Shape, "the inputs {a} and {b} and the weight {weights} must be […, i], […, j] and [outputs, i, j]"),
    };
    if let Some(shape) = bias.map(Tensor::shape) {
        ensure!(shape == [outputs], Shape, "the bias must have shape [{outputs}], not {shape}");
    }
    on_rows(first, |rows| {
        let applied = as_rows(second)?.mm(as_rows(weight)?.t()?)?.view([rows.shape()[0], outputs, weights[1]])?;
        let bias = bias.map(|bias| bias.unsqueeze(1)).transpose()?;
        applied.batched_product(rows.unsqueeze(2)?, bias.as_ref())?.view(&applied.shape()[..2])
    })
}
