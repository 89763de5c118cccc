//! Softmax and normalisation: a few passes over each row while it is in the cache.

use super::{
    adapt::with_floats,
    fold::{fold_into, fold_lanes, fold_run, pairwise},
    number::Float,
    parallel,
};
use crate::{
    Result,
    kernel::{Fold, Normalization},
    tensor::Window,
};

vectorized! {
    /// Passes over NaN, which is faster than keeping it.
    pub(super) fn greatest_number<T: Float>(values: &[T]) -> T {
        fold_lanes(values, T::LEAST, |value| value, |best, value| if best < value { value } else { best })
    }
}

vectorized! {
    pub(super) fn exp_shifted<T: Float>(values: &[T], shift: T, out: &mut [T]) {
        #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
        if T::DTYPE == crate::DType::Float32 {
            let (values, out) = (bytemuck::cast_slice(values), bytemuck::cast_slice_mut(out));
            return super::exponential::exp_shifted(values, shift.into() as f32, out);
        }
        for (out, &value) in out.iter_mut().zip(values) {
            *out = (value - shift).exp_nonpositive();
        }
    }
}

vectorized! {
    /// `(value - first - second) * scale`. The shifts stay apart because the second may be below the first's last bit.
    pub(super) fn shift_and_scale<T: Float>(values: &[T], first: T, second: T, scale: T, out: &mut [T]) {
        for (out, &value) in out.iter_mut().zip(values) {
            *out = (value - first - second) * scale;
        }
    }
}

vectorized! {
    pub(super) fn scale<T: Float>(values: &mut [T], factor: T) {
        for value in values {
            *value = *value * factor;
        }
    }
}

vectorized! {
    fn sum_deviations<T: Float>(values: &[T], mean: T) -> T {
        fold_lanes(values, T::ZERO, |value| value - mean, T::plus)
    }
}

vectorized! {
    fn sum_squared_deviations<T: Float>(values: &[T], mean: T, drift: T) -> T {
        fold_lanes(values, T::ZERO, |value| (value - mean - drift) * (value - mean - drift), T::plus)
    }
}

pub(super) fn softmax<T: Float>(input: &Window, log: bool, out: &Window) -> Result<()> {
    let width = input.shape()[1];
    with_floats::<T, 1>([Some(input)], out, |[input], out| {
        parallel::for_rows(out, width, width.saturating_mul(4), &|row, out| {
            let values = &input[row * width..][..width];
            // A NaN still spreads to its whole row, through the sum.
            let max = greatest_number(values);
            exp_shifted(values, max, out);
            let sum = fold_run(Fold::Sum, out);
            match log {
                true => shift_and_scale(values, max, sum.log(), T::ONE, out),
                false => scale(out, T::ONE / sum),
            }
            Ok(())
        })
    })
}

pub(super) fn normalize<T: Float>(how: &Normalization, input: &Window, out: &Window) -> Result<()> {
    let (width, centered, eps) = (input.shape()[1], how.centered, T::from_f64(how.eps));
    with_floats::<T, 3>([Some(input), how.weight, how.bias], out, |[input, weight, bias], out| {
        parallel::for_rows(out, width, width.saturating_mul(3), &|row, out| {
            let values = &input[row * width..][..width];
            let average = |sum: &dyn Fn(&[T]) -> T| pairwise(Fold::Sum, values, sum).divided(width as f64);
            let center = |guess: T| if centered { average(&|block| sum_deviations(block, guess)) } else { T::ZERO };
            // The drift is what rounding took from the mean, which matters when the mean dwarfs the spread.
            let mean = center(T::ZERO);
            let drift = center(mean);
            let variance = average(&|block| sum_squared_deviations(block, mean, drift));
            shift_and_scale(values, mean, drift, T::ONE / (variance + eps).sqrt(), out);
            // A missing weight or bias is empty, and so changes nothing.
            fold_into(Fold::Product, out, weight);
            fold_into(Fold::Sum, out, bias);
            Ok(())
        })
    })
}
