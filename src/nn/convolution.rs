//! Convolutions over one, two or three axes.

use super::{Forward, Parameter, init::default_parameter};
use crate::{
    Dims, Result, Tensor,
    options::{self as op, ConvPadding, PadMode, PadOptions},
};

/// A size for each axis. It converts from one number, which stands for all, or from an array.
#[derive(Clone, Debug)]
pub struct PerAxis(pub(super) Dims);

impl From<usize> for PerAxis {
    fn from(size: usize) -> Self {
        [size].into()
    }
}

impl<const N: usize> From<[usize; N]> for PerAxis {
    fn from(sizes: [usize; N]) -> Self {
        Self(sizes.into_iter().collect())
    }
}

impl PerAxis {
    fn spread<const N: usize>(&self, what: &str) -> Result<[usize; N]> {
        ensure!([1, N].contains(&self.0.len()), Value, "Conv{N}d: {what} must be 1 or {N} numbers, not {}", self.0);
        Ok(std::array::from_fn(|axis| self.0[axis % self.0.len()]))
    }
}

/// A convolution's padding. It converts from what [`PerAxis`] does, or from a [`ConvPadding`].
#[derive(Clone, Debug)]
pub struct Padding {
    /// `None` keeps the input's size.
    each_side: Option<PerAxis>,
}

impl<T: Into<PerAxis>> From<T> for Padding {
    fn from(each_side: T) -> Self {
        Self { each_side: Some(each_side.into()) }
    }
}

impl From<ConvPadding> for Padding {
    fn from(name: ConvPadding) -> Self {
        Self { each_side: (name == ConvPadding::Valid).then(|| 0.into()) }
    }
}

builder! {
    /// The optional arguments of [`Conv`].
    pub struct ConvOptions {
        /// The distance between the windows.
        stride[into]: PerAxis = 1.into(),
        /// What is added on each side.
        padding[into]: Padding = 0.into(),
        /// The distance between a window's taps.
        dilation[into]: PerAxis = 1.into(),
        /// How many runs of channels are convolved apart.
        groups: usize = 1,
        /// Whether it adds a bias.
        bias: bool = true,
        /// What the padding holds: zeros, by default.
        padding_mode: PadMode = PadMode::Constant,
    }
}

/// A convolution over `N` axes, from 1 to 3.
///
/// ```
/// use cresset::{Tensor, nn::{Conv2d, ConvOptions, Forward}};
///
/// let layer = Conv2d::new_with(3, 8, 3, ConvOptions::new().stride(2).padding(1))?;
/// assert_eq!(layer.forward(&Tensor::randn([1, 3, 32, 32])?)?.shape(), [1, 8, 16, 16]);
/// # Ok::<(), cresset::Error>(())
/// ```
#[derive(Debug)]
pub struct Conv<const N: usize> {
    /// `[out_channels, in_channels / groups, kernel…]`.
    pub weight: Parameter,
    /// `[out_channels]`.
    pub bias: Option<Parameter>,
    stride: [usize; N],
    dilation: [usize; N],
    groups: usize,
    /// Before and after each axis.
    margins: [[usize; 2]; N],
    padding_mode: PadMode,
}

/// A convolution along signals.
pub type Conv1d = Conv<1>;
/// A convolution over images.
pub type Conv2d = Conv<2>;
/// A convolution through volumes.
pub type Conv3d = Conv<3>;

impl<const N: usize> Conv<N> {
    /// With PyTorch's initialisation.
    pub fn new(in_channels: usize, out_channels: usize, kernel_size: impl Into<PerAxis>) -> Result<Self> {
        Self::new_with(in_channels, out_channels, kernel_size, ConvOptions::new())
    }

    /// [`Conv::new`] with its optional arguments.
    pub fn new_with(
        in_channels: usize,
        out_channels: usize,
        kernel_size: impl Into<PerAxis>,
        options: ConvOptions,
    ) -> Result<Self> {
        let ConvOptions { stride, padding, dilation, groups, bias, padding_mode } = options;
        let kernel = kernel_size.into().spread::<N>("the kernel size")?;
        let (stride, dilation) = (stride.spread("the stride")?, dilation.spread("the dilation")?);
        let margins = match padding.each_side {
            Some(each_side) => each_side.spread("the padding")?.map(|margin| [margin; 2]),
            None => {
                ensure!(stride == [1; N], Value, "Conv{N}d: padding \"same\" needs a stride of 1, not {stride:?}");
                let lost = |axis: usize| dilation[axis].saturating_mul(kernel[axis].saturating_sub(1));
                std::array::from_fn(|axis| [lost(axis) / 2, lost(axis).div_ceil(2)])
            }
        };
        let (weight, bias) = parameters([out_channels, in_channels], kernel, groups, bias.then_some(out_channels))?;
        Ok(Self { weight, bias, stride, dilation, groups, margins, padding_mode })
    }
}

impl<const N: usize> Forward for Conv<N> {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        let op_can_pad = self.padding_mode == PadMode::Constant && self.margins.iter().all(|[a, b]| a == b);
        let (input, padding) = if op_can_pad {
            (input.clone(), self.margins.map(|[before, _]| before))
        } else {
            let last_first: Vec<_> = self.margins.into_iter().rev().flatten().collect();
            (input.pad_with(last_first, PadOptions::new().mode(self.padding_mode))?, [0; N])
        };
        macro_rules! convolve {
            ($op:ident, $options:ident) => {{
                let options = op::$options::new().bias(self.bias.as_deref()).groups(self.groups);
                input.$op(&self.weight, options.stride(self.stride).padding(padding).dilation(self.dilation))
            }};
        }
        match N {
            1 => convolve!(conv1d_with, Conv1dOptions),
            2 => convolve!(conv2d_with, Conv2dOptions),
            _ => convolve!(conv3d_with, Conv3dOptions),
        }
    }
}

builder! {
    /// The optional arguments of [`ConvTranspose`].
    pub struct ConvTransposeOptions {
        /// The distance between the windows of the output.
        stride[into]: PerAxis = 1.into(),
        /// What is cut from each side of the output.
        padding[into]: PerAxis = 0.into(),
        /// What is added to the end of the output.
        output_padding[into]: PerAxis = 0.into(),
        /// The distance between a window's taps.
        dilation[into]: PerAxis = 1.into(),
        /// How many runs of channels are convolved apart.
        groups: usize = 1,
        /// Whether it adds a bias.
        bias: bool = true,
    }
}

/// A transposed convolution over `N` axes, from 1 to 3.
#[derive(Debug)]
pub struct ConvTranspose<const N: usize> {
    /// `[in_channels, out_channels / groups, kernel…]`.
    pub weight: Parameter,
    /// `[out_channels]`.
    pub bias: Option<Parameter>,
    options: ConvTransposeOptions,
}

/// A transposed convolution along signals.
pub type ConvTranspose1d = ConvTranspose<1>;
/// A transposed convolution over images.
pub type ConvTranspose2d = ConvTranspose<2>;
/// A transposed convolution through volumes.
pub type ConvTranspose3d = ConvTranspose<3>;

impl<const N: usize> ConvTranspose<N> {
    /// With PyTorch's initialisation.
    pub fn new(in_channels: usize, out_channels: usize, kernel_size: impl Into<PerAxis>) -> Result<Self> {
        Self::new_with(in_channels, out_channels, kernel_size, ConvTransposeOptions::new())
    }

    /// [`ConvTranspose::new`] with its optional arguments.
    pub fn new_with(
        in_channels: usize,
        out_channels: usize,
        kernel_size: impl Into<PerAxis>,
        options: ConvTransposeOptions,
    ) -> Result<Self> {
        let kernel = kernel_size.into().spread::<N>("the kernel size")?;
        let biases = options.bias.then_some(out_channels);
        let (weight, bias) = parameters([in_channels, out_channels], kernel, options.groups, biases)?;
        Ok(Self { weight, bias, options })
    }
}

impl<const N: usize> Forward for ConvTranspose<N> {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        let ConvTransposeOptions { stride, padding, output_padding, dilation, groups, .. } = &self.options;
        macro_rules! convolve {
            ($op:ident, $options:ident) => {{
                let options = op::$options::new().bias(self.bias.as_deref()).groups(*groups).stride(&stride.0);
                input.$op(
                    &self.weight,
                    options.padding(&padding.0).output_padding(&output_padding.0).dilation(&dilation.0),
                )
            }};
        }
        match N {
            1 => convolve!(conv_transpose1d_with, ConvTranspose1dOptions),
            2 => convolve!(conv_transpose2d_with, ConvTranspose2dOptions),
            _ => convolve!(conv_transpose3d_with, ConvTranspose3dOptions),
        }
    }
}

crate::module!([const N: usize] Conv<N> { weight, bias });
crate::module!([const N: usize] ConvTranspose<N> { weight, bias });

/// A weight `[whole, grouped / groups, kernel…]`, and a bias of the given length.
fn parameters<const N: usize>(
    [whole, grouped]: [usize; 2],
    kernel: [usize; N],
    groups: usize,
    biases: Option<usize>,
) -> Result<(Parameter, Option<Parameter>)> {
    const { assert!(1 <= N && N <= 3, "a convolution has 1, 2 or 3 axes") };
    ensure!(
        groups > 0 && whole.is_multiple_of(groups) && grouped.is_multiple_of(groups),
        Value,
        "Conv{N}d: {whole} and {grouped} channels do not both make {groups} equal groups"
    );
    let shape = [&[whole, grouped / groups][..], &kernel].concat();
    let fan_in = shape[1..].iter().copied().fold(1, usize::saturating_mul);
    Ok((default_parameter(&shape, fan_in)?, biases.map(|count| default_parameter(&[count], fan_in)).transpose()?))
}
