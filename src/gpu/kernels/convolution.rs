//! Convolution and its two gradients, each as a product with a matrix of patches that is never stored.
//!
//! All three sum over the same ten axes. They differ in which axes are the product's rows, columns and depth.

use super::{
    matmul::{Patches, Product},
    pieces::{Cut, in_batches},
    reduce::in_halves,
};
use crate::{
    Dims, Result,
    kernel::{Convolution, Fold},
    tensor::{Layout, Window},
};

// The axes. Channels are counted within a group.
const GROUP: usize = 0;
const OUT_CHANNEL: usize = 1;
const IN_CHANNEL: usize = 2;
const SAMPLE: usize = 3;
/// The first of three: the position in whichever image is not read in patches.
const POSITION: usize = 4;
/// The first of three.
const TAP: usize = 7;

/// The size of each axis.
struct Space([usize; 10]);

impl Space {
    fn new(geometry: &Convolution, weight: &Window, unpatched: &Window) -> Self {
        let (w, image) = (weight.shape(), unpatched.shape());
        let groups = geometry.groups;
        Self([groups, w[0] / groups, w[1], image[0], image[2], image[3], image[4], w[2], w[3], w[4]])
    }

    /// A contiguous window that runs over `axes`, from the slowest to the fastest, in steps of `unit` elements.
    fn view(&self, window: &Window, axes: &[usize], unit: usize) -> Window {
        let mut layout = Layout { shape: Dims::filled(1, 10), strides: Dims::filled(0, 10), ..window.layout };
        let mut stride = unit;
        for &axis in axes.iter().rev() {
            (layout.shape[axis], layout.strides[axis]) = (self.0[axis], stride);
            stride *= self.0[axis];
        }
        window.with_layout(layout)
    }

    fn weight(&self, weight: &Window) -> Window {
        self.view(weight, &[GROUP, OUT_CHANNEL, IN_CHANNEL, TAP, TAP + 1, TAP + 2], 1)
    }

    fn image(&self, image: &Window, channel: usize) -> Window {
        self.view(image, &[SAMPLE, GROUP, channel, POSITION, POSITION + 1, POSITION + 2], 1)
    }

    /// Runs the product whose right factor is patches of `image`. The other windows are views over the axes.
    fn multiply(
        &self,
        geometry: &Convolution,
        pass: Pass,
        [left, image, out]: [&Window; 3],
        bias: Option<Window>,
    ) -> Result<()> {
        let (row, channel) =
            if pass == Pass::InputGrad { (IN_CHANNEL, OUT_CHANNEL) } else { (OUT_CHANNEL, IN_CHANNEL) };
        let (places, taps) = ([SAMPLE, POSITION, POSITION + 1, POSITION + 2], [channel, TAP, TAP + 1, TAP + 2]);
        let (columns, depth) = if pass == Pass::WeightGrad { (taps, places) } else { (places, taps) };
        let order = [&[GROUP, row][..], &columns, &depth].concat();
        let ordered = |values: [usize; 10]| order.iter().map(|&axis| values[axis]).collect::<Dims>();
        let arranged = |window: &Window| window.with_layout(window.layout.permuted(&order));

        let mut patches = Patches {
            image,
            steps: Default::default(),
            origin: [0; 3],
            spread: [1; 3],
            runs_deep: pass == Pass::WeightGrad,
        };
        for (axis, slide) in geometry.axes.iter().enumerate() {
            let mut steps = [0; 10];
            // input = output × stride + tap × dilation - padding, which the input's gradient solves for the output.
            if pass == Pass::InputGrad {
                (steps[POSITION + axis], steps[TAP + axis]) = (1, slide.dilation.wrapping_neg());
                (patches.origin[axis], patches.spread[axis]) = (slide.padding as u32, slide.stride);
            } else {
                (steps[POSITION + axis], steps[TAP + axis]) = (slide.stride, slide.dilation);
                patches.origin[axis] = slide.padding.wrapping_neg() as u32;
            }
            patches.steps[axis] = ordered(steps);
        }
        let planes = self.view(image, &[SAMPLE, GROUP, channel], image.shape()[2..].iter().product());
        Product {
            shape: ordered(self.0),
            // One axis of batches, one of rows, four of columns and four of depth.
            starts: [1, 2, 6],
            left: arranged(left),
            right: arranged(&planes),
            bias: bias.as_ref().map(arranged),
            out: arranged(out),
            patches: Some(&patches),
        }
        .run()
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Pass {
    Forward,
    InputGrad,
    WeightGrad,
}

pub fn forward(
    geometry: &Convolution,
    input: &Window,
    weight: &Window,
    bias: Option<&Window>,
    out: &Window,
) -> Result<()> {
    in_batches(&[input, out], 1, &|samples| {
        let (input, out) = (samples[0], samples[1]);
        let space = Space::new(geometry, weight, out);
        let bias = bias.map(|bias| space.view(bias, &[GROUP, OUT_CHANNEL], 1));
        space.multiply(geometry, Pass::Forward, [&space.weight(weight), input, &space.image(out, OUT_CHANNEL)], bias)
    })
}

pub fn input_grad(geometry: &Convolution, grad: &Window, weight: &Window, out: &Window) -> Result<()> {
    in_batches(&[grad, out], 1, &|samples| {
        let (grad, out) = (samples[0], samples[1]);
        let space = Space::new(geometry, weight, out);
        space.multiply(geometry, Pass::InputGrad, [&space.weight(weight), grad, &space.image(out, IN_CHANNEL)], None)
    })
}

pub fn weight_grad(geometry: &Convolution, grad: &Window, input: &Window, out: &Window) -> Result<()> {
    if let Some(cut) = Cut::leading(&[grad, input], 1)? {
        return in_halves(Fold::Sum, 1.0, out, &|half, part| {
            weight_grad(geometry, &cut.half(grad, half), &cut.half(input, half), part)
        });
    }
    let space = Space::new(geometry, out, grad);
    space.multiply(geometry, Pass::WeightGrad, [&space.image(grad, OUT_CHANNEL), input, &space.weight(out)], None)
}
