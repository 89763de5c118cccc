//! Weights of 8 or 4 bits, which make a model smaller and its decoding faster. `docs/quantization.md` has the details.
//!
//! ```
//! use cresset::{Tensor, nn::{Forward, Linear}, quantization::{self, Scheme}};
//!
//! let layer = Linear::new(64, 10)?;
//! assert_eq!(quantization::quantize_(&layer, Scheme::Int8)?, ["weight"]);
//! assert_eq!(layer.forward(&Tensor::randn([64])?)?.shape(), [10]);
//!
//! let weight = quantization::quantize(&Tensor::randn([10, 64])?, Scheme::Int4)?;
//! assert_eq!(Tensor::randn([64])?.linear(&weight)?.shape(), [10]);
//! # Ok::<(), cresset::Error>(())
//! ```

use std::str::FromStr;

use crate::{
    DType, Error, Result, Tensor,
    kernel::on_behalf_of,
    nn::{Members, Module, Uses},
    ops,
};

/// How many bits a weight's code has. The scales add one more for each weight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Scheme {
    /// `"int8"`.
    Int8,
    /// `"int4"`. A weight with an odd number of columns gets 8 bits all the same.
    Int4,
}

impl FromStr for Scheme {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "int8" => Ok(Self::Int8),
            "int4" => Ok(Self::Int4),
            _ => bail!(Value, "the scheme must be int8 or int4, not {name:?}"),
        }
    }
}

/// Packs a matrix of `[out_features, in_features]` into a tensor of bytes, on the same device, which
/// [`Tensor::linear`] and [`Tensor::embedding`] take as their weight.
pub fn quantize(weight: &Tensor, scheme: Scheme) -> Result<Tensor> {
    on_behalf_of("quantize", || ops::quantized::quantize(&weight.detach()?, scheme == Scheme::Int4))
}

/// The `float32` matrix that a quantised weight stands for.
pub fn dequantize(weight: &Tensor) -> Result<Tensor> {
    on_behalf_of("dequantize", || ops::quantized::dequantize(weight))
}

/// Quantises and freezes the weights of a module's linear layers in place, and gives their names. An exported
/// program's are found from its graph. If it fails, nothing has changed.
///
/// A weight that is tied to an embedding gets 8 bits, and one that is also put to any other use is left as it is.
pub fn quantize_(module: &(impl Module + ?Sized), scheme: Scheme) -> Result<Vec<String>> {
    let members = Members::of(module);
    let mut changes = Vec::new();
    for (name, weight) in module.named_parameters() {
        if let Some(packed) = for_uses(&weight, members.uses_of(&weight), scheme)? {
            changes.push((name, weight, packed));
        }
    }
    let replace = |(name, weight, packed): (String, Tensor, Tensor)| {
        weight.set_grad(None)?;
        weight.requires_grad_(false)?.set_data(&packed).map(|()| name)
    };
    changes.into_iter().map(replace).collect()
}

/// What takes the place of a parameter that is put to `uses`, if anything can.
pub(crate) fn for_uses(weight: &Tensor, uses: Uses, scheme: Scheme) -> Result<Option<Tensor>> {
    match uses {
        _ if weight.dim() != 2 || !weight.is_floating_point() => return Ok(None),
        Uses::LINEAR => quantize(weight, scheme),
        Uses::TRANSPOSED => quantize(&weight.detach()?.t()?, scheme),
        // A lookup gives `float32`. And with 4 bits here, distilgpt2's perplexity more than doubles.
        Uses::TIED if weight.dtype() == DType::Float32 => quantize(weight, Scheme::Int8),
        _ => return Ok(None),
    }
    .map(Some)
}
