//! Variances and standard deviations.

use super::reduced::Reduced;
use crate::{kernel::Fold, ops::prelude::*};

/// Declares a measure of spread, the row that also gives the mean, and for each PyTorch's `name(input, unbiased)`.
macro_rules! spreads {
    ($(
        #[doc = $doc:literal] $name:ident, $node:ident, $with_mean:ident, is_root: $is_root:literal;
    )+) => { pastey::paste! { ops! {$(
        #[doc = $doc]
        /// The sum of squares is divided by the count minus `correction`, which is 1 unless `unbiased` is false.
        pub fn $name(
            input: Tensor; dim: Option<Ints>, unbiased: Option<bool>, keepdim: bool = false; correction: Option<f64>
        ) -> Tensor
        compute { Spread::new(&input.shape(), dim, keepdim, unbiased, correction)?.measure(input, $is_root) }
        backward $node {
            input: |grad, input| {
                Spread::new(&input.shape(), dim, keepdim, unbiased, correction)?.gradient(&grad, &input, $is_root)
            },
        }

        #[doc = $doc]
        /// The mean comes with it.
        [at(Op::TORCH)]
        pub fn $with_mean(
            input: Tensor; dim: Option<Ints>, unbiased: Option<bool>, keepdim: bool = false; correction: Option<f64>
        ) -> ($name, mean)
        compute {
            let options = [<$name:camel Options>]::new().dim(dim).unbiased(unbiased).keepdim(keepdim);
            let spread = input.[<$name _with>](options.correction(correction))?;
            Ok((spread, input.mean_with(MeanOptions::new().dim(dim).keepdim(keepdim))?))
        }

        /// Its value over all elements, for a call that gives only `unbiased`.
        [named(stringify!($name)), at(Op::TORCH | Op::METHOD)]
        pub(crate) fn [<$name _of_all>](input: Tensor, unbiased: bool) -> Tensor
        compute { input.[<$name _with>]([<$name:camel Options>]::new().unbiased(unbiased)) }

        /// Both values over all elements, for a call that gives only `unbiased`.
        [named(stringify!($with_mean)), at(Op::TORCH)]
        pub(crate) fn [<$with_mean _of_all>](input: Tensor, unbiased: bool) -> ($name, mean)
        compute { input.[<$with_mean _with>]([<$with_mean:camel Options>]::new().unbiased(unbiased)) }
    )+}}};
}

spreads! {
    /// The variance along `dim`, or of all elements.
    var, VarBackward0, var_mean, is_root: false;

    /// The standard deviation along `dim`, or of all elements.
    std, StdBackward0, std_mean, is_root: true;
}

struct Spread {
    reduced: Reduced,
    /// What the sum of squares is divided by.
    freedom: f64,
}

impl Spread {
    fn new(
        shape: &Dims,
        dim: Option<&[i64]>,
        keepdim: bool,
        unbiased: Option<bool>,
        correction: Option<f64>,
    ) -> Result<Self> {
        ensure!(unbiased.is_none() || correction.is_none(), Value, "give either unbiased or correction, not both");
        let reduced = Reduced::new(shape, dim, keepdim)?;
        let correction = correction.unwrap_or(if unbiased == Some(false) { 0.0 } else { 1.0 });
        Ok(Self { freedom: (reduced.count() as f64 - correction).max(0.0), reduced })
    }

    /// The values minus the first of their line, and the mean of that. A mean of the values themselves is rounded by
    /// more than their spread if they lie far from 0, and leaves equal values with a variance above 0.
    fn shifted(&self, input: &Tensor) -> Result<(Tensor, Tensor)> {
        let (input, mut first) = (widened(input)?, input.detach()?);
        for &dim in self.reduced.dims.iter() {
            first = first.slice(dim, 0, 1, 1)?;
        }
        let shifted = (input - first)?;
        let mean = shifted.mean_with(MeanOptions::new().dim(&self.reduced.dims).keepdim(true))?;
        Ok((shifted, mean))
    }

    fn measure(&self, input: &Tensor, is_root: bool) -> Result<Tensor> {
        let (dtype, (values, mean)) = (float_dtype(input)?, self.shifted(input)?);
        map!(Common, |values, mean| float: (values - mean) * (values - mean))?.evaluate_into(&values.window())?;
        let divisor = if self.reduced.count() == 0 { 0.0 } else { self.freedom };
        let variance = self.reduced.fold(Fold::Sum, &values, values.dtype(), divisor)?;
        if is_root { variance.sqrt()?.to_dtype(dtype) } else { variance.to_dtype(dtype) }
    }

    fn gradient(&self, grad: &Tensor, input: &Tensor, is_root: bool) -> Result<Tensor> {
        let (grad, (values, mean)) = (widened(&self.reduced.kept(grad)?)?, self.shifted(input)?);
        let deviations = (values - mean)?;
        if !is_root {
            return grad * (2.0 / self.freedom) * deviations;
        }
        // Where all values are equal the deviations are 0, and so is the gradient.
        let squares = self.reduced.kept_sum(&deviations.square()?)?;
        grad * (squares.masked_fill(squares.eq(0)?, f64::INFINITY)? * self.freedom)?.rsqrt()? * deviations
    }
}
