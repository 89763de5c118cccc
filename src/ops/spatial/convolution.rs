//! PyTorch's convolutions: their arguments, checked and turned into a geometry for the rows in `convolve`.

use super::geometry::{output_size, per_axis, slides, spatial_size, three};
use crate::{
    kernel::{Convolution, Slide},
    ops::prelude::*,
    table::{IntoArg, Kind, ParamType, Value, word_position},
};

/// A convolution's padding by name. In its place may stand the zeros on each side: one number, or one for each axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ConvPadding {
    /// None.
    Valid,
    /// As much as keeps the size. An odd zero goes at the end.
    Same,
}

impl ConvPadding {
    const NAMES: [&str; 2] = ["valid", "same"];
}

impl ParamType for ConvPadding {
    const KIND: Kind = Kind::one_of(&Self::NAMES).or(Ints::KIND.accepts);
    /// `None` stands for [`ConvPadding::Same`].
    type Seen<'a> = Option<&'a [i64]>;

    fn see(value: &Value) -> Option<&[i64]> {
        match value {
            Value::Word(_) => (word_position(value, &Self::NAMES) == Self::Valid as usize).then_some(&[0]),
            _ => Some(Ints::see(value)),
        }
    }
}

impl IntoArg<ConvPadding> for ConvPadding {
    fn into_arg(self) -> Value {
        Value::Word(Self::NAMES[self as usize].into())
    }
}

impl<T: IntoArg<Ints>> IntoArg<ConvPadding> for T {
    fn into_arg(self) -> Value {
        IntoArg::<Ints>::into_arg(self)
    }
}

/// Declares a convolution and its transpose for each number of axes.
macro_rules! convolutions {
    ($($axes:literal: #[doc = $doc:literal] $plain:ident #[doc = $transposed_doc:literal] $transposed:ident)+) => {
        ops! {$(
            #[doc = $doc]
            [at(Op::TORCH | Op::FUNCTIONAL), autocast(Autocast::Lower)]
            pub fn $plain(
                input: Tensor, weight: Tensor;
                bias: Option<Tensor>, stride: Ints = 1, padding: ConvPadding = 0, dilation: Ints = 1, groups: i64 = 1
            ) -> Tensor
            compute { Operands::new($axes, input, weight, bias, groups)?.convolve(stride, padding, dilation) }

            #[doc = $transposed_doc]
            [at(Op::TORCH | Op::FUNCTIONAL), autocast(Autocast::Lower)]
            pub fn $transposed(
                input: Tensor, weight: Tensor;
                bias: Option<Tensor>, stride: Ints = 1, padding: Ints = 0, output_padding: Ints = 0, groups: i64 = 1,
                dilation: Ints = 1
            ) -> Tensor
            compute {
                Operands::new($axes, input, weight, bias, groups)?.transpose(stride, padding, output_padding, dilation)
            }
        )+}
    };
}

convolutions! {
    1:
    /// Slides a weight `[out, in / groups, k]` along signals `[batch, in, length]`. The batch may be left out.
    conv1d
    /// The transpose of `conv1d`, which is its gradient for the input, with a weight `[in, out / groups, k]`.
    conv_transpose1d

    2:
    /// Slides a weight `[out, in / groups, kh, kw]` over images `[batch, in, h, w]`. The batch may be left out.
    conv2d
    /// The transpose of `conv2d`, which is its gradient for the input, with a weight `[in, out / groups, kh, kw]`.
    conv_transpose2d

    3:
    /// Slides a weight `[out, in / groups, kd, kh, kw]` through volumes `[batch, in, d, h, w]`, or one volume.
    conv3d
    /// The transpose of `conv3d`, which is its gradient for the input, with a weight `[in, out / groups, kd, kh, kw]`.
    conv_transpose3d
}

struct Operands<'a> {
    input: &'a Tensor,
    weight: &'a Tensor,
    bias: Option<&'a Tensor>,
    groups: usize,
    /// The input's size along each axis.
    size: Dims,
}

impl<'a> Operands<'a> {
    fn new(axes: usize, input: &'a Tensor, weight: &'a Tensor, bias: Option<&'a Tensor>, groups: i64) -> Result<Self> {
        let all = || [input, weight].into_iter().chain(bias);
        same_device(all())?;
        check_not_bool(same_dtype(all())?)?;
        let (size, shape, weights) = (spatial_size(input, axes)?, input.shape(), weight.shape());
        ensure!(weights.len() == axes + 2, Shape, "the weight must have {} dimensions, not shape {weights}", axes + 2);
        let has_no_planes = shape[..shape.len() - axes].contains(&0);
        ensure!(has_no_planes || !size.contains(&0), Shape, "the input has an empty axis, in shape {shape}");
        ensure!(groups > 0, Value, "the number of groups must be positive, not {groups}");
        let groups = to_size(groups, "the number of groups")?;
        ensure!(
            weights[0] > 0 && weights[0].is_multiple_of(groups),
            Shape,
            "the first size of the weight, {weights}, must be a positive multiple of the {groups} groups"
        );
        Ok(Self { input, weight, bias, groups, size })
    }

    fn convolve(&self, stride: &[i64], padding: Option<&[i64]>, dilation: &[i64]) -> Result<Tensor> {
        let weights = self.weight.shape();
        self.check_channels(weights[1] * self.groups, weights[0])?;
        let mut slides = slides(&weights[2..], stride, padding.unwrap_or(&[0]), dilation)?;
        let size = if padding.is_some() {
            output_size(&slides, &self.size, false)?
        } else {
            ensure!(
                stride.iter().all(|&step| step == 1),
                Value,
                "padding \"same\" needs a stride of 1, not {stride:?}"
            );
            slides.iter_mut().for_each(|slide| slide.padding = (slide.span() as usize - 1) / 2);
            self.size.clone()
        };
        self.with_batch(|input| input.convolve(self.weight, self.bias, self.geometry(&slides), size))
    }

    fn transpose(&self, stride: &[i64], padding: &[i64], output_padding: &[i64], dilation: &[i64]) -> Result<Tensor> {
        let weights = self.weight.shape();
        self.check_channels(weights[0], weights[1] * self.groups)?;
        let slides = slides(&weights[2..], stride, padding, dilation)?;
        let extras = per_axis(output_padding, slides.len(), 0, "the output padding")?;
        let length = |((slide, &extra), &inputs): ((&Slide, &usize), &usize)| {
            ensure!(
                extra < slide.stride.max(slide.dilation),
                Value,
                "the output padding, {extras}, must be less than the stride, {stride:?}, or the dilation, {dilation:?}"
            );
            Ok(slide.reach(inputs) + extra as i64 - 2 * slide.padding as i64)
        };
        let size = slides.iter().zip(extras.iter()).zip(self.size.iter()).map(length).collect::<Result<Vec<_>>>()?;
        ensure!(size.iter().all(|&size| size > 0), Shape, "an input of size {} would give size {size:?}", self.size);
        // This refuses sizes that are too large for the kernels.
        output_size(&slides, &to_shape(&size)?, false)?;
        self.with_batch(|input| input.convolve_transposed(self.weight, self.bias, self.geometry(&slides), size))
    }

    fn check_channels(&self, inputs: usize, outputs: usize) -> Result<()> {
        let (shape, weights, groups) = (self.input.shape(), self.weight.shape(), self.groups);
        let channels = shape[shape.len() - self.size.len() - 1];
        ensure!(
            channels == inputs,
            Shape,
            "a weight of shape {weights} in {groups} groups takes {inputs} channels, but {shape} has {channels}"
        );
        if let Some(shape) = self.bias.map(Tensor::shape) {
            ensure!(shape == [outputs], Shape, "the bias must have shape [{outputs}], not {shape}");
        }
        Ok(())
    }

    fn geometry(&self, slides: &[Slide]) -> Convolution {
        Convolution { axes: three(slides, Slide::UNIT), groups: self.groups }
    }

    fn with_batch(&self, convolve: impl FnOnce(&Tensor) -> Result<Tensor>) -> Result<Tensor> {
        match self.input.dim() == self.weight.dim() {
            true => convolve(self.input),
            false => convolve(&self.input.unsqueeze(0)?)?.squeeze_with(SqueezeOptions::new().dim(0)),
        }
    }
}
