//! Sums and products.

use super::formulas::{numeric, product};
use crate::ops::prelude::*;

ops! {
    /// `input + alpha * other`.
    pub fn add, add_(input: Operand, other: Operand;; alpha: Scalar = 1) -> Tensor
    pointwise {
        match alpha {
            Scalar::Int(1) => map!(Common, |input, other| float: input + other, int: add(input, other)),
            _ => add_scaled(input, other, alpha),
        }
    }
    backward AddBackward0 { input: |grad| grad, other: |grad| scaled(grad, alpha.to_f64()) }

    /// `input - alpha * other`.
    pub fn sub, sub_(input: Operand, other: Operand;; alpha: Scalar = 1) -> Tensor
    pointwise { difference(input, other, alpha) }
    backward SubBackward0 { input: |grad| grad, other: |grad| scaled(grad, -alpha.to_f64()) }

    /// `other - alpha * input`.
    [at(Op::TORCH)]
    pub fn rsub(input: Tensor, other: Operand; alpha: Scalar = 1) -> Tensor
    pointwise { difference(other, TensorOrScalar::Tensor(input), alpha) }
    backward RsubBackward1 { input: |grad| scaled(grad, -alpha.to_f64()), other: |grad| grad }

    /// `input * other`.
    pub fn mul, mul_(input: Operand, other: Operand) -> Tensor
    pointwise { product(input, other) }
    backward MulBackward0 { input: |grad, other| grad * other, other: |grad, input| grad * input }

    /// `input + value * tensor1 * tensor2`.
    pub fn addcmul, addcmul_(input: Tensor, tensor1: Tensor, tensor2: Tensor;; value: Scalar = 1) -> Tensor
    pointwise {
        let map = numeric(map!(Common, |input, tensor1, tensor2, value|
            float: input + value * tensor1 * tensor2,
            int: add(input, mul(mul(value, tensor1), tensor2))
        ))?;
        value.check_fits(map.common_dtype().widened()).map(|()| map)
    }
    backward AddcmulBackward0 {
        input: |grad| grad,
        tensor1: |grad, tensor2| grad * scaled(tensor2, value.to_f64()),
        tensor2: |grad, tensor1| grad * scaled(tensor1, value.to_f64()),
    }

    /// `input + value * tensor1 / tensor2`.
    pub fn addcdiv, addcdiv_(input: Tensor, tensor1: Tensor, tensor2: Tensor;; value: Scalar = 1) -> Tensor
    pointwise {
        float_dtype(tensor1).or_else(|_| float_dtype(tensor2))?;
        map!(Common, |input, tensor1, tensor2, value| float: input + quotient(value * tensor1, tensor2))
    }
    backward AddcdivBackward0 {
        input: |grad| grad,
        tensor1: |grad, tensor2| scaled(grad, value.to_f64()) / tensor2,
        tensor2: |grad, tensor1, tensor2| scaled(grad, -value.to_f64()) * (tensor1 / &tensor2 / &tensor2)?,
    }

    /// `input + weight * (end - input)`, which is exact at the weights 0 and 1.
    pub fn lerp, lerp_(input: Tensor, end: Tensor, weight: Operand) -> Tensor
    pointwise {
        float_dtype(input)?;
        same_dtype([input, end].into_iter().chain(weight.tensor().filter(|weight| weight.dim() > 0)))?;
        map!(Common, |input, end, weight| float: {
            let span = end - input;
            choose(lt(abs(weight), 0.5), input + weight * span, end - span * (1.0 - weight))
        })
    }
    backward LerpBackward0 {
        input: |grad, weight| grad * (1.0 - weight),
        end: |grad, weight| grad * weight,
        weight: |grad, input, end| grad * (end - input),
    }
}

fn difference(input: TensorOrScalar, other: TensorOrScalar, alpha: Scalar) -> Result<Map> {
    ensure!(
        ![input.dtype(), other.dtype(), alpha.dtype()].contains(&DType::Bool),
        DType,
        "it is not defined for bool; use logical_xor or logical_not"
    );
    match alpha {
        Scalar::Int(1) => map!(Common, |input, other| float: input - other, int: sub(input, other)),
        Scalar::Int(alpha) => add_scaled(input, other, alpha.wrapping_neg().into()),
        _ => add_scaled(input, other, (-alpha.to_f64()).into()),
    }
}

fn add_scaled(input: TensorOrScalar, other: TensorOrScalar, alpha: Scalar) -> Result<Map> {
    let map = map!(Common, |input, other, alpha| float: input + alpha * other, int: add(input, mul(alpha, other)))?;
    let dtype = map.common_dtype();
    let suits = match alpha {
        Scalar::Bool(_) => dtype == DType::Bool,
        Scalar::Int(_) => true,
        Scalar::Float(_) => dtype.is_floating_point(),
    };
    ensure!(suits, DType, "alpha cannot be {alpha} for {dtype}");
    Ok(map)
}

fn scaled(tensor: Tensor, factor: f64) -> Result<Tensor> {
    if factor == 1.0 { Ok(tensor) } else { tensor * factor }
}
