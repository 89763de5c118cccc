//! From PyTorch's arguments for one to three axes to the geometry that kernels take, which always has three.

use crate::{
    kernel::{Convolution, Pooling, Slide},
    ops::prelude::*,
    table::{IntoArg, Kind, ParamType, Value},
};

/// No size, step or padded length passes this, so that kernels can add two of them in 32 bits.
const LIMIT: i64 = i32::MAX as i64;

/// An argument that gives one number for all axes, or one for each.
pub(super) fn per_axis(values: &[i64], axes: usize, least: i64, what: &str) -> Result<Dims> {
    ensure!(
        values.len() == 1 || values.len() == axes,
        Value,
        "{what} takes one number for all {axes} axes or one for each, not {values:?}"
    );
    ensure!(
        values.iter().all(|value| (least..=LIMIT).contains(value)),
        Value,
        "{what} must be from {least} to {LIMIT}, not {values:?}"
    );
    Ok(values.iter().cycle().take(axes).map(|&value| value as usize).collect())
}

/// How a kernel of `size` slides along each axis.
pub(super) fn slides(size: &[usize], stride: &[i64], padding: &[i64], dilation: &[i64]) -> Result<Vec<Slide>> {
    let axes = size.len();
    let (stride, padding) = (per_axis(stride, axes, 1, "the stride")?, per_axis(padding, axes, 0, "the padding")?);
    let dilation = per_axis(dilation, axes, 1, "the dilation")?;
    let slide = |at: usize| Slide { size: size[at], stride: stride[at], padding: padding[at], dilation: dilation[at] };
    let slides: Vec<Slide> = (0..axes).map(slide).collect();
    ensure!(
        size.iter().all(|&size| (1..=LIMIT).contains(&(size as i64)))
            && slides.iter().all(|slide| slide.span() <= LIMIT),
        Shape,
        "a kernel of size {size:?} and dilation {dilation} is empty or too large"
    );
    Ok(slides)
}

impl Slide {
    /// From the first tap to the last, both included.
    pub(super) fn span(&self) -> i64 {
        (self.size as i64 - 1) * self.dilation as i64 + 1
    }

    /// From the start of the padding to the last tap of the last of `outputs`.
    pub(super) fn reach(&self, outputs: usize) -> i64 {
        (outputs as i64 - 1) * self.stride as i64 + self.span()
    }

    pub(super) fn padded(&self, inputs: usize) -> i64 {
        (inputs as i64).saturating_add(2 * self.padding as i64)
    }
}

/// How many places the kernel takes along each axis. In `ceil_mode` the last may run over the end, but not start there.
pub(super) fn output_size(slides: &[Slide], inputs: &[usize], ceil_mode: bool) -> Result<Dims> {
    let places = |(slide, &length): (&Slide, &usize)| {
        let (padded, span, stride) = (slide.padded(length), slide.span(), slide.stride as i64);
        ensure!(padded <= LIMIT, Shape, "a padded size of {padded} is over the limit of {LIMIT}");
        let last = (padded - span + if ceil_mode { stride - 1 } else { 0 }).div_euclid(stride);
        let count = last + i64::from(!ceil_mode || last * stride < padded - slide.padding as i64);
        ensure!(
            count > 0,
            Shape,
            "a kernel that spans {span} does not fit in a padded size of {padded}, in {inputs:?}"
        );
        Ok(count as usize)
    };
    slides.iter().zip(inputs).map(places).collect()
}

/// The sizes of the axes of an input that is `[channels, …]` or `[batch, channels, …]`.
pub(super) fn spatial_size(input: &Tensor, axes: usize) -> Result<Dims> {
    let shape = input.shape();
    ensure!(
        shape.len() == axes + 1 || shape.len() == axes + 2,
        Shape,
        "the input must have {} dimensions, or {} with a batch, not shape {shape}",
        axes + 1,
        axes + 2
    );
    Ok(shape[shape.len() - axes..].into())
}

/// Up to three values, after as many of `unit` as make three.
pub(super) fn three<T: Copy>(values: &[T], unit: T) -> [T; 3] {
    let mut all = [unit; 3];
    all[3 - values.len()..].copy_from_slice(values);
    all
}

/// A contiguous window with three axes for the last `axes` dimensions, and the others merged into `leading` ones.
pub(super) fn lifted(window: &Window, leading: usize, axes: usize) -> Result<Window> {
    let window = window.packed(window.dtype)?;
    let (outer, size) = window.shape().split_at(window.layout.rank() - axes);
    let (kept, merged) = outer.split_at(leading - 1);
    let shape = [kept, &[merged.iter().product()], &three(size, 1)].concat();
    Ok(window.with_layout(Layout { offset: window.layout.offset, ..Layout::contiguous(&shape)? }))
}

/// The sliding pools of PyTorch's arguments, and the size of their output. Without a stride they lie side by side.
pub(super) fn sliding_pools(
    input: &Tensor,
    axes: usize,
    [size, stride, padding, dilation]: [&[i64]; 4],
    ceil_mode: bool,
) -> Result<(Vec<Slide>, Dims)> {
    let stride = if stride.is_empty() { size } else { stride };
    let slides = slides(&per_axis(size, axes, 1, "the kernel size")?, stride, padding, dilation)?;
    let is_small = |slide: &Slide| slide.padding <= slide.size / 2;
    ensure!(slides.iter().all(is_small), Value, "a padding of {padding:?} is more than half the kernel size, {size:?}");
    let (inputs, shape) = (spatial_size(input, axes)?, input.shape());
    ensure!(!shape[shape.len() - axes - 1..].contains(&0), Shape, "only the batch may be empty, in shape {shape}");
    output_size(&slides, &inputs, ceil_mode).map(|outputs| (slides, outputs))
}

/// The size of an adaptive pool's output along each axis.
pub(super) fn adaptive_size(input: &Tensor, axes: usize, wanted: &[Option<i64>]) -> Result<Dims> {
    let inputs = spatial_size(input, axes)?;
    ensure!(!inputs.contains(&0), Shape, "the input has an empty axis, in shape {}", input.shape());
    let or_kept = |(axis, size): (usize, &Option<i64>)| size.unwrap_or(inputs[axis % axes] as i64);
    let count = if wanted.len() == 1 { axes } else { wanted.len() };
    let wanted: Vec<i64> = wanted.iter().cycle().take(count).enumerate().map(or_kept).collect();
    per_axis(&wanted, axes, 0, "the output size")
}

// Internal rows take a geometry as one argument, which travels as a list of integers.

fn encoded(slides: &[Slide], rest: Option<usize>) -> Value {
    let numbers = slides.iter().flat_map(|slide| [slide.size, slide.stride, slide.padding, slide.dilation]);
    Value::Ints(numbers.chain(rest).map(|number| number as i64).collect())
}

fn decoded(numbers: &[i64]) -> [Slide; 3] {
    std::array::from_fn(|axis| {
        let [size, stride, padding, dilation] = std::array::from_fn(|at| numbers[4 * axis + at] as usize);
        Slide { size, stride, padding, dilation }
    })
}

plain!(Convolution, Pooling);

impl IntoArg<Convolution> for Convolution {
    fn into_arg(self) -> Value {
        encoded(&self.axes, Some(self.groups))
    }
}

impl ParamType for Convolution {
    const KIND: Kind = Kind::of(Kind::INTS);
    type Seen<'a> = Self;

    fn see(value: &Value) -> Self {
        let numbers = Ints::see(value);
        Self { axes: decoded(numbers), groups: numbers[numbers.len() - 1] as usize }
    }
}

impl IntoArg<Pooling> for Pooling {
    fn into_arg(self) -> Value {
        encoded(if let Self::Sliding(slides) = &self { slides } else { &[] }, None)
    }
}

impl ParamType for Pooling {
    const KIND: Kind = Kind::of(Kind::INTS);
    type Seen<'a> = Self;

    fn see(value: &Value) -> Self {
        match Ints::see(value) {
            [] => Self::Adaptive,
            numbers => Self::Sliding(decoded(numbers)),
        }
    }
}
