//! Padding.

use crate::ops::{indexing::counting, prelude::*};

choice! {
    /// What [`Tensor::pad`] puts beyond the edges.
    pub enum PadMode {
        /// One value.
        Constant = "constant",
        /// A mirror image, without the edge itself.
        Reflect = "reflect",
        /// The edge.
        Replicate = "replicate",
        /// The other end.
        Circular = "circular",
    }
}

ops! {
    /// Pads by pairs of amounts, before and after: the first pair is for the last dimension, the next for the one
    /// before it, and so on. Negative amounts crop.
    [at(Op::FUNCTIONAL)]
    pub fn pad(input: Tensor, pad: Ints; mode: PadMode = "constant", value: Option<Scalar>) -> Tensor
    compute {
        let value = value.unwrap_or(Scalar::Int(0));
        if mode == PadMode::Constant {
            return input.constant_pad(pad, value);
        }
        ensure!(value.to_f64() == 0.0, Value, "only constant padding takes a value, but {value} came");
        let margins = margins(&input.shape(), pad)?;
        ensure!(
            (1..=3).contains(&margins.len()) && (1..=2).contains(&(input.dim() - margins.len())),
            Shape,
            "this mode pads 1 to 3 dimensions that follow 1 or 2 others, but {pad:?} came for shape {}",
            input.shape()
        );
        margins.iter().try_fold(input.clone(), |padded, margin| {
            let is_unchanged = (margin.before, margin.after) == (0, 0) && !padded.is(input);
            if is_unchanged {
                return Ok(padded);
            }
            padded.index_select(margin.dim, margin.sources(mode, input.device())?)
        })
    }

    /// `pad` with one value.
    pub(crate) fn constant_pad(input: Tensor, pad: Ints, value: Scalar) -> Tensor
    compute {
        let mut source = input.window();
        let (margins, mut shape) = (margins(source.shape(), pad)?, source.shape().clone());
        margins.iter().for_each(|margin| shape[margin.dim] = margin.padded);
        let out = input.new_full(shape, value)?;
        let mut inside = out.window();
        for margin in &margins {
            let (start, length) = margin.kept()?;
            source.layout = source.layout.narrowed(margin.dim, start, length);
            inside.layout = inside.layout.narrowed(margin.dim, margin.before.max(0) as usize, length);
        }
        inside.backend()?.copy(&source, &inside).map(|()| out)
    }
    backward ConstantPadNdBackward0 { input: |grad| grad.constant_pad(pad.iter().map(|n| -n).collect::<Vec<_>>(), 0) }
}

/// The padding of one dimension.
struct Margin {
    dim: usize,
    size: i64,
    before: i64,
    after: i64,
    /// The size afterwards.
    padded: usize,
}

fn margins(shape: &Dims, pad: &[i64]) -> Result<Vec<Margin>> {
    let (pairs, []) = pad.as_chunks() else { bail!(Value, "the amounts {pad:?} must come in pairs") };
    ensure!(pairs.len() <= shape.len(), Shape, "the amounts {pad:?} are for more dimensions than {shape} has");
    let margin = |(dim, &[before, after]): (usize, &[i64; 2])| {
        let size = shape[dim] as i64;
        let padded = size.checked_add(before).and_then(|sum| sum.checked_add(after)?.try_into().ok());
        let padded =
            padded.ok_or_else(|| error!(Shape, "a size of {size} cannot be padded by {before} and {after}"))?;
        Ok(Margin { dim, size, before, after, padded })
    };
    (0..shape.len()).rev().zip(pairs).map(margin).collect()
}

impl Margin {
    /// The start and length of what is not cropped.
    fn kept(&self) -> Result<(usize, usize)> {
        let Self { size, before, after, .. } = *self;
        let length = (size + before.min(0)).saturating_add(after.min(0));
        ensure!(length >= 0, Shape, "a size of {size} cannot be padded by {before} and {after}");
        Ok((-before.min(0) as usize, length as usize))
    }

    /// The position that each padded position is a copy of.
    fn sources(&self, mode: PadMode, device: Device) -> Result<Tensor> {
        let Self { size, before, after, .. } = *self;
        let (start, period) = if mode == PadMode::Circular { self.kept()? } else { (0, size as usize) };
        let (start, period) = (start as i64, period as i64);
        let widest = match mode {
            PadMode::Reflect => size - 1,
            PadMode::Circular => period,
            _ => i64::MAX,
        };
        ensure!(
            before.max(after) <= widest && (mode == PadMode::Circular || (size > 0 && self.padded > 0)),
            Shape,
            "this mode cannot pad a size of {size} by {before} and {after}"
        );
        let (place, last) = (counting(self.padded, device)?, size - 1);
        match mode {
            PadMode::Reflect => {
                map!(Common, |place, before, last| int: sub(last, abs(sub(last, abs(sub(place, before))))))
            }
            PadMode::Circular => {
                let lead = period - before.max(0);
                map!(Common, |place, start, lead, period| int: add(start, rem(add(place, lead), period)))
            }
            _ => map!(Common, |place, before, last| int: min(max(sub(place, before), int(0)), last)),
        }?
        .evaluate()
    }
}
