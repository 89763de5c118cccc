//! PyTorch's rules for the dtype of a result.

use half::{bf16, f16};

use super::{DType, Scalar};
use crate::Result;

impl DType {
    /// 0 for `bool`, 1 for integers, 2 for floats.
    fn category(self) -> u8 {
        u8::from(self != Self::Bool) + u8::from(self.is_floating_point())
    }

    /// The smallest dtype that is of the higher category of the two, and holds both if they are of one.
    pub fn promote(self, other: DType) -> DType {
        let (low, high) = if self as u8 <= other as u8 { (self, other) } else { (other, self) };
        match (low, high) {
            (Self::UInt8, Self::Int8) => Self::Int16,
            (Self::Float16, Self::BFloat16) => Self::Float32,
            _ => high,
        }
    }

    /// Whether an in-place op may store this type in `to`: never a float in an integer, nor a number in a `bool`.
    pub fn can_cast(self, to: DType) -> bool {
        self.category() <= to.category()
    }

    /// Itself if it is a float, else `float32`.
    pub(crate) fn or_float(self) -> DType {
        if self.is_floating_point() { self } else { Self::Float32 }
    }
}

impl Scalar {
    /// The dtype of a tensor made from it.
    pub(crate) fn dtype(self) -> DType {
        match self {
            Self::Bool(_) => DType::Bool,
            Self::Int(_) => DType::Int64,
            Self::Float(_) => DType::Float32,
        }
    }

    /// The nearest value of a 16-bit float type.
    pub(crate) fn rounded_to(self, dtype: DType) -> Scalar {
        let single = self.to_f64() as f32;
        Self::Float(if dtype == DType::Float16 { f16::from_f32(single).into() } else { bf16::from_f32(single).into() })
    }

    /// Refuses a value that `dtype` cannot hold, where PyTorch does: in a fill, but not as an operand.
    pub(crate) fn check_fits(self, dtype: DType) -> Result<()> {
        let fits = match (self, dtype.integer_range()) {
            _ if dtype == DType::Bool => true,
            // A negative integer wraps around in an unsigned type.
            (Self::Int(int), Some((0, max))) => (-max..=max).contains(&int),
            (Self::Int(int), Some((min, max))) => (min..=max).contains(&int),
            (_, Some((min, max))) => (min as f64..=max as f64).contains(&self.to_f64()),
            (_, None) => !self.to_f64().is_finite() || self.to_f64().abs() <= dtype.largest_float(),
        };
        ensure!(fits, Value, "{self} cannot be converted to {dtype} without overflow");
        Ok(())
    }
}

/// Finds `torch.result_type`. The operands are of three tiers: tensors with dimensions, 0-d tensors, and numbers.
/// A lower tier counts only if it is of a higher category.
#[derive(Default)]
pub(crate) struct Promotion {
    tiers: [Option<DType>; 3],
}

impl Promotion {
    pub fn tensor(&mut self, dtype: DType, rank: usize) {
        self.include(usize::from(rank == 0), dtype);
    }

    pub fn scalar(&mut self, scalar: Scalar) {
        self.include(2, scalar.dtype());
    }

    fn include(&mut self, tier: usize, dtype: DType) {
        self.tiers[tier] = Some(self.tiers[tier].map_or(dtype, |seen| seen.promote(dtype)));
    }

    pub fn result(&self) -> DType {
        let weigh = |high: Option<DType>, low: Option<DType>| match (high, low) {
            (Some(high), Some(low)) if low.category() > high.category() => Some(low),
            _ => high.or(low),
        };
        let [tensors, single_values, numbers] = self.tiers;
        weigh(weigh(tensors, single_values), numbers).unwrap_or(DType::Float32)
    }
}
