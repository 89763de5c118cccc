//! The geometry of convolution and pooling, always over three spatial axes: fewer are padded with leading 1s.

use std::ops::Range;

/// How a kernel slides along one axis. Output `o`, tap `t` reads input `o * stride + t * dilation - padding`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Slide {
    pub size: usize,
    pub stride: usize,
    /// Before the first element only. How far the kernel runs past the last follows from the output's size.
    pub padding: usize,
    pub dilation: usize,
}

impl Slide {
    /// The slide along an axis that was added to make three.
    pub const UNIT: Slide = Slide { size: 1, stride: 1, padding: 0, dilation: 1 };
}

/// Relates an input `[n, c, d, h, w]` and a weight `[o, c / groups, kd, kh, kw]` to an output `[n, o, od, oh, ow]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Convolution {
    pub axes: [Slide; 3],
    pub groups: usize,
}

/// Which inputs of `[planes, d, h, w]` each output of `[planes, od, oh, ow]` pools. Taps outside the input are skipped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pooling {
    Sliding([Slide; 3]),
    /// Along each axis, [`adaptive_range`].
    Adaptive,
}

/// The inputs that output `index` of an adaptive pool covers.
pub(crate) fn adaptive_range(index: usize, inputs: usize, outputs: usize) -> Range<usize> {
    let (index, inputs, outputs) = (index as u64, inputs as u64, outputs as u64);
    (index * inputs / outputs) as usize..((index + 1) * inputs).div_ceil(outputs) as usize
}
