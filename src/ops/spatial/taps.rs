//! Which inputs each output of a resized axis reads, and with what weights. The host works these short tables out.

use crate::Result;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Filter {
    Nearest,
    NearestExact,
    Linear,
    Cubic,
}

/// The slope of the cubic filter at a distance of 1. With antialiasing PyTorch follows Pillow, and else OpenCV.
pub(super) const CUBIC_SLOPE: f64 = -0.75;
const ANTIALIASED_CUBIC_SLOPE: f64 = -0.5;
/// The most bits that a fixed-point weight has after its point, so that a weighted sum of bytes fits in 32.
const MAX_FRACTION_BITS: i64 = 22;

impl Filter {
    /// How far it reaches to each side.
    fn radius(self) -> usize {
        if self == Self::Cubic { 2 } else { 1 }
    }

    fn weight(self, offset: f64, slope: f64) -> f64 {
        match (self, offset.abs()) {
            (Self::Cubic, x @ ..1.0) => ((slope + 2.0) * x - (slope + 3.0)) * x * x + 1.0,
            (Self::Cubic, x @ ..2.0) => (((x - 5.0) * x + 8.0) * x - 4.0) * slope,
            (Self::Linear, x @ ..1.0) => 1.0 - x,
            _ => 0.0,
        }
    }
}

/// One axis of a resizing.
pub(super) struct Resizing {
    pub inputs: usize,
    pub outputs: usize,
    /// The scale factor that was asked for, which counts instead of the ratio of the sizes.
    pub factor: Option<f64>,
    pub align_corners: bool,
    /// Whether PyTorch finds the positions in `float64`, and not in `float32`.
    pub is_double: bool,
}

/// Two tables of `[taps, outputs]`.
pub(super) struct Taps {
    pub positions: Vec<i64>,
    pub weights: Vec<f64>,
}

impl Resizing {
    pub fn taps(&self, filter: Filter, antialias: bool) -> Result<Taps> {
        let (step, inputs) = (self.step(), self.inputs as f64);
        let stretch = step.max(1.0);
        let reach = filter.radius() as f64 * stretch;
        let count = match filter {
            Filter::Nearest | Filter::NearestExact => 1,
            _ if antialias => (2.0 * reach.ceil() + 1.0).min(inputs) as usize,
            _ => 2 * filter.radius(),
        };
        let length = count.saturating_mul(self.outputs);
        let mut taps = Taps { positions: zeros(length)?, weights: zeros(length)? };
        for output in 0..self.outputs {
            let (start, center) = (self.rounded(step * output as f64), self.rounded(step * (output as f64 + 0.5)));
            let source = if self.align_corners { start } else { self.rounded(center - 0.5) };
            let source = if filter == Filter::Linear { source.max(0.0) } else { source };
            let first = match filter {
                Filter::Nearest => start.floor(),
                Filter::NearestExact => center.floor(),
                _ if antialias => (center - reach + 0.5).floor().max(0.0),
                _ => source.floor() + 1.0 - filter.radius() as f64,
            };
            // Spare taps repeat the last one in reach, since even a weight of 0 would let in a NaN from beyond.
            let last = if antialias { (center + reach + 0.5).floor().min(inputs) } else { inputs } - 1.0;
            let weight = |position: f64| match antialias {
                true if position > last => 0.0,
                true => filter.weight((position + 0.5 - center) / stretch, ANTIALIASED_CUBIC_SLOPE),
                false => filter.weight(position - source, CUBIC_SLOPE),
            };
            let positions = (0..count).map(|tap| first + tap as f64);
            let total = if antialias { positions.clone().map(weight).sum() } else { 1.0 };
            for (at, position) in (output..).step_by(self.outputs).zip(positions) {
                taps.positions[at] = position.clamp(0.0, last) as i64;
                taps.weights[at] = if total == 0.0 { 0.0 } else { weight(position) / total };
            }
        }
        Ok(taps)
    }

    pub fn keeps_or_doubles(&self) -> bool {
        self.outputs == self.inputs || self.outputs == self.inputs.saturating_mul(2)
    }

    /// The distance between outputs, in inputs.
    fn step(&self) -> f64 {
        self.rounded(match self.factor {
            _ if self.align_corners && self.outputs == 1 => 0.0,
            _ if self.align_corners => (self.inputs - 1) as f64 / (self.outputs - 1) as f64,
            Some(factor) => 1.0 / factor,
            None => self.inputs as f64 / self.outputs as f64,
        })
    }

    fn rounded(&self, value: f64) -> f64 {
        if self.is_double { value } else { (value as f32).into() }
    }
}

impl Taps {
    /// Turns the weights into the 16-bit fixed-point numbers with which PyTorch resizes `uint8`, and gives the number
    /// of bits after their point. Taps that the border has moved to one position are merged first.
    pub fn quantize(&mut self, outputs: usize) -> i64 {
        let mut greatest = 0f64;
        for at in 0..self.weights.len() {
            if let Some(previous) =
                at.checked_sub(outputs).filter(|&previous| self.positions[previous] == self.positions[at])
            {
                self.weights[at] += std::mem::take(&mut self.weights[previous]);
            }
            greatest = greatest.max(self.weights[at]);
        }
        let scaled = |weight: f64, bits: i64| (weight * f64::from(1 << bits)).round();
        let bits = (0..MAX_FRACTION_BITS)
            .find(|&bits| scaled(greatest, bits + 1) > i16::MAX.into())
            .unwrap_or(MAX_FRACTION_BITS);
        self.weights.iter_mut().for_each(|weight| *weight = scaled(*weight, bits));
        bits
    }
}

/// The user chooses the length, so running out of memory must be an error.
fn zeros<T: Clone + Default>(length: usize) -> Result<Vec<T>> {
    let mut values = Vec::new();
    ensure!(values.try_reserve_exact(length).is_ok(), OutOfMemory, "there is no room for {length} sampling positions");
    values.resize(length, T::default());
    Ok(values)
}
