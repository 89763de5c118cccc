//! Dropout, of single elements or of whole channels.

use super::{
    draw::Draw,
    sampling::{check_probability, successes},
};
use crate::ops::{pointwise::formulas::triple_product, prelude::*};

ops! {
    /// In training, zeroes each element with probability `p`, and scales the others by `1 / (1 - p)`.
    [at(Op::FUNCTIONAL)]
    pub fn dropout(
        input: Tensor; p: f64 = 0.5, training: bool = true, inplace: bool = false; generator: Option<Generator>
    ) -> Tensor
    compute { Dropout { p, training, inplace, generator }.apply(input, input.dim()) }

    /// `dropout` of whole channels of `[N, C, L]` or `[C, L]`.
    [at(Op::FUNCTIONAL)]
    pub fn dropout1d(
        input: Tensor; p: f64 = 0.5, training: bool = true, inplace: bool = false; generator: Option<Generator>
    ) -> Tensor
    compute {
        ensure!(matches!(input.dim(), 2 | 3), Shape, "the input must be [N, C, L] or [C, L], not {}", input.shape());
        Dropout { p, training, inplace, generator }.apply(input, input.dim() - 1)
    }

    /// `dropout` of whole channels of `[N, C, H, W]`.
    [at(Op::FUNCTIONAL)]
    pub fn dropout2d(
        input: Tensor; p: f64 = 0.5, training: bool = true, inplace: bool = false; generator: Option<Generator>
    ) -> Tensor
    compute { Dropout { p, training, inplace, generator }.apply(input, 2) }

    /// `dropout` of whole channels of `[N, C, D, H, W]` or `[C, D, H, W]`.
    [at(Op::FUNCTIONAL)]
    pub fn dropout3d(
        input: Tensor; p: f64 = 0.5, training: bool = true, inplace: bool = false; generator: Option<Generator>
    ) -> Tensor
    compute { Dropout { p, training, inplace, generator }.apply(input, if input.dim() == 5 { 2 } else { 1 }) }

    /// `scale * input` where the `bool` tensor `kept` is true, and 0 elsewhere.
    pub(crate) fn scale_kept, scale_kept_(input: Tensor, kept: Tensor, scale: f64) -> Tensor
    pointwise { triple_product(input, kept, scale) }
    backward NativeDropoutBackward0 { input: |grad, kept| grad.scale_kept(kept, scale) }
}

struct Dropout<'a> {
    p: f64,
    training: bool,
    inplace: bool,
    generator: Option<&'a Generator>,
}

impl Dropout<'_> {
    /// Draws once for each place in the first `leading` dimensions.
    fn apply(self, input: &Tensor, leading: usize) -> Result<Tensor> {
        check_probability(self.p)?;
        if !self.training || self.p == 0.0 || input.numel() == 0 {
            return Ok(input.clone());
        }
        float_dtype(input)?;
        let mut draw = Draw::like(input, self.generator);
        ensure!(leading <= input.dim() || self.p == 1.0, Shape, "a tensor of shape {} has no channels", draw.shape);
        draw.shape.iter_mut().skip(leading).for_each(|size| *size = 1);
        let kept = successes(&draw, TensorOrScalar::Scalar((1.0 - self.p).into()))?;
        let scale = if self.p == 1.0 { 0.0 } else { 1.0 / (1.0 - self.p) };
        if self.inplace { input.scale_kept_(kept, scale) } else { input.scale_kept(kept, scale) }
    }
}
