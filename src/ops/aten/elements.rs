//! Activations, dropouts, norms and checks.

use crate::ops::prelude::*;

/// The magnitude that `selu` tends to below 0.
const SELU_FLOOR: f64 = 1.758_099_340_847_376_6;

ops! {
    /// `elu`, with a factor on the result and one on negative inputs. It serves `selu` and `celu` too.
    pub(crate) fn aten_elu(input: Tensor; alpha: f64 = 1.0, scale: f64 = 1.0, input_scale: f64 = 1.0) -> Tensor
    compute {
        let stretch = || input.leaky_relu_with(LeakyReluOptions::new().negative_slope(input_scale));
        ensure!(input_scale > 0.0, Unsupported, "the input's scale must be positive, not {input_scale}");
        let stretched = if input_scale == 1.0 { input.clone() } else { stretch()? };
        let plain = stretched.elu_with(EluOptions::new().alpha(alpha))?;
        if scale == 1.0 { Ok(plain) } else { plain * scale }
    }

    /// `leaky_relu`, whose slopes in training are drawn from `lower` to `upper`.
    pub(crate) fn aten_rrelu, aten_rrelu_(
        input: Tensor; lower: f64 = 0.125, upper: f64 = 0.333_333_333_333_333_3, training: bool = false
    ) -> Tensor
    compute {
        let draw = || input.rand_like()?.mul(upper - lower)?.add(lower);
        let slope = if training { draw()? } else { input.new_full(Dims::default(), (lower + upper) / 2.0)? };
        input.mul(Tensor::r#where(input.gt(0)?, 1, slope)?)
    }

    /// `dropout` of whole channels of `[N, C, …]`.
    pub(crate) fn aten_feature_dropout(input: Tensor, p: f64, train: bool; inplace: bool = false) -> Tensor
    compute { input.dropout2d_with(Dropout2dOptions::new().p(p).training(train).inplace(inplace)) }

    /// The `dropout` that keeps the mean and the variance of what `selu` gives.
    pub(crate) fn aten_alpha_dropout(
        input: Tensor, p: f64, train: bool; by_channel: bool = false, inplace: bool = false
    ) -> Tensor
    compute {
        if !train || p == 0.0 {
            return Ok(input.clone());
        }
        let gain = if p == 1.0 { 0.0 } else { ((SELU_FLOOR * SELU_FLOOR * p + 1.0) * (1.0 - p)).sqrt().recip() };
        let mut draws = input.shape();
        draws.iter_mut().skip(if by_channel { 2 } else { usize::MAX }).for_each(|size| *size = 1);
        let is_dropped = Tensor::rand_with(draws, RandOptions::new().device(input.device()))?.lt(p)?;
        let dropped = input.masked_fill(is_dropped, -SELU_FLOOR)?.add(SELU_FLOOR * p)?.mul(gain)?;
        if inplace { input.copy_(dropped) } else { Ok(dropped) }
    }

    /// `softmax`, but zeros for a row that is all -∞.
    pub(crate) fn aten_safe_softmax(input: Tensor, dim: i64; dtype: Option<DType>) -> Tensor
    compute {
        let is_hidden = input.isneginf()?.all_with(AllOptions::new().dim(dim).keepdim(true))?;
        let chances = input.masked_fill(&is_hidden, 0)?.softmax_with(dim, SoftmaxOptions::new().dtype(dtype))?;
        chances.masked_fill(is_hidden, 0)
    }

    /// `linalg.norm` of vectors, or the Frobenius norm.
    pub(crate) fn aten_linalg_norm(
        input: Tensor; ord: Option<f64>, dim: Option<Ints>, keepdim: bool = false, dtype: Option<DType>
    ) -> Tensor
    compute {
        let is_of_vectors = dim.map_or(input.dim(), <[i64]>::len) == 1;
        ensure!(is_of_vectors || ord.is_none(), Unsupported, "of matrix norms there is only the default");
        input.vector_norm_with(VectorNormOptions::new().ord(ord.unwrap_or(2.0)).dim(dim).keepdim(keepdim).dtype(dtype))
    }

    /// The distance between each two rows.
    pub(crate) fn aten_pdist(input: Tensor; p: f64 = 2.0) -> Tensor
    compute {
        let rows = input.size(0)?;
        let pairs = Tensor::triu_indices_with(rows, rows, TriuIndicesOptions::new().offset(1).device(input.device()))?;
        let side = |side: i64| input.index_select(0, pairs.select(0, side)?);
        side(0)?.sub(side(1)?)?.vector_norm_with(VectorNormOptions::new().ord(p).dim(1))
    }

    /// Fails unless the tensor's one element is true. On the GPU, the next read fails.
    pub(crate) fn aten_assert_async(input: Tensor; assert_msg: String = "a check failed") -> Tensor
    compute {
        let condition = input.bool()?.reshape(Dims::default())?;
        require(&condition, || error!(Value, "{assert_msg}")).map(|()| condition)
    }
}
