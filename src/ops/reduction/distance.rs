//! How far apart vectors are.

use super::norm::kept_norm;
use crate::ops::prelude::*;

/// With more rows than this, PyTorch finds Euclidean distances from a matrix product.
const FEW_ROWS: usize = 25;

choice! {
    /// Whether `cdist` finds Euclidean distances from a matrix product, which is faster, but blurs those near 0.
    pub enum ComputeMode {
        /// If either matrix has more than 25 rows.
        ProductIfLarge = "use_mm_for_euclid_dist_if_necessary",
        /// Always.
        Product = "use_mm_for_euclid_dist",
        /// Never.
        Differences = "donot_use_mm_for_euclid_dist",
    }
}

ops! {
    /// The `p`-norm of `input - other`.
    [autocast(Autocast::Float32)]
    pub fn dist(input: Tensor, other: Tensor; p: f64 = 2) -> Tensor
    compute { (input - other)?.vector_norm_with(VectorNormOptions::new().ord(p)) }

    /// The `p`-norm of `x1 - x2 + eps` along the last dimension.
    [also(Op::FUNCTIONAL)]
    pub fn pairwise_distance(x1: Tensor, x2: Tensor; p: f64 = 2, eps: f64 = 1e-6, keepdim: bool = false) -> Tensor
    compute { ((x1 - x2)? + eps)?.vector_norm_with(VectorNormOptions::new().ord(p).dim(-1).keepdim(keepdim)) }

    /// The cosine of the angle between the vectors along `dim`, whose lengths count as at least `eps`.
    [also(Op::FUNCTIONAL), autocast(Autocast::Float32)]
    pub fn cosine_similarity(x1: Tensor, x2: Tensor; dim: i64 = 1, eps: f64 = 1e-8) -> Tensor
    compute {
        let (shape, dtype) = (Dims::broadcast(&x1.shape(), &x2.shape())?, x1.dtype().promote(x2.dtype()));
        check_float(dtype)?;
        ensure!(eps >= 0.0, Value, "eps cannot be negative, but is {eps}");
        let along = wrap_dim(dim, shape.len())?;
        let direction = |vectors: &Tensor| {
            // Broadcasting along `dim` changes a length, and along the others only repeats it.
            let mut own = Dims::broadcast(&vectors.shape(), &Dims::filled(1, shape.len()))?;
            if let Some(size) = own.get_mut(along) {
                *size = shape[along];
            }
            let vectors = vectors.to_dtype(dtype.widened())?.expand(own)?;
            &vectors / kept_norm(&vectors, 2.0, &[dim])?.at_least(eps)
        };
        (direction(x1)? * direction(x2))?.sum_with(SumOptions::new().dim(dim))?.to_dtype(dtype)
    }

    /// `clamp_min`, but the gradient passes as if nothing had been raised.
    pub(crate) fn at_least(input: Tensor, floor: f64) -> Tensor
    compute { input.clamp_min(floor) }
    backward CloneBackward0 { input: |grad| grad }

    /// The `p`-norm distance from each row of `x1` to each row of `x2`. Batch dimensions broadcast.
    [autocast(Autocast::Float32)]
    pub fn cdist(
        x1: Tensor, x2: Tensor; p: f64 = 2, compute_mode: ComputeMode = "use_mm_for_euclid_dist_if_necessary"
    ) -> Tensor
    compute {
        let (dtype, (a, b)) = (same_dtype([x1, x2]).and(float_dtype(x1))?, (x1.shape(), x2.shape()));
        ensure!(a.len() >= 2 && b.len() >= 2 && a.last() == b.last(), Shape, "{a} and {b} are not rows of one length");
        ensure!(p >= 0.0, Value, "p cannot be negative, but is {p}");
        let by_product = match compute_mode {
            ComputeMode::ProductIfLarge => x1.size(-2)?.max(x2.size(-2)?) > FEW_ROWS,
            mode => mode == ComputeMode::Product,
        };
        let (x1, x2) = (widened(x1)?, widened(x2)?);
        if p == 2.0 && by_product {
            return euclidean_by_product(&x1, &x2)?.to_dtype(dtype);
        }
        // Rows of no length are 0 apart under any norm.
        let options = VectorNormOptions::new().ord(if a.last() == Some(&0) { 1.0 } else { p }).dim(-1);
        (x1.unsqueeze(-2)? - x2.unsqueeze(-3))?.vector_norm_with(options)?.to_dtype(dtype)
    }
}

fn euclidean_by_product(x1: &Tensor, x2: &Tensor) -> Result<Tensor> {
    let squared_lengths = |rows: &Tensor| rows.square()?.sum_with(SumOptions::new().dim(-1).keepdim(true));
    let lengths = (squared_lengths(x1)? + squared_lengths(x2)?.mt())?;
    let squares = lengths.sub_with(x1.matmul(x2.mt()?)?, SubOptions::new().alpha(2))?;
    // Filling, unlike clamping, keeps the root's infinite slope at 0 from the gradient.
    let coincide = squares.le(0)?;
    squares.masked_fill(&coincide, 1)?.sqrt()?.masked_fill(&coincide, 0)
}
