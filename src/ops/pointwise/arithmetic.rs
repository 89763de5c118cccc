//! Sums, products and quotients.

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
    pointwise {
        ensure!(!is_bool(input) && !is_bool(other), DType, "it is not defined for bool; use logical_xor or logical_not");
        match alpha {
            Scalar::Int(1) => map!(Common, |input, other| float: input - other, int: sub(input, other)),
            Scalar::Int(alpha) => add_scaled(input, other, alpha.wrapping_neg().into()),
            _ => add_scaled(input, other, (-alpha.to_f64()).into()),
        }
    }
    backward SubBackward0 { input: |grad| grad, other: |grad| scaled(grad, -alpha.to_f64()) }

    /// `input * other`.
    pub fn mul, mul_(input: Operand, other: Operand) -> Tensor
    pointwise { map!(Common, |input, other| float: input * other, int: mul(input, other)) }
    backward MulBackward0 { input: |grad, other| grad * other, other: |grad, input| grad * input }

    /// `input / other`.
    pub fn div, div_(input: Operand, other: Operand) -> Tensor
    pointwise { map!(Float, |input, other| float: quotient(input, other)) }
    backward DivBackward0 {
        input: |grad, other| grad / other,
        other: |grad, input, other| -grad * (input / &other / &other)?,
    }

    /// `-input`.
    pub fn neg, neg_(input: Tensor) -> Tensor
    pointwise {
        ensure!(input.dtype() != DType::Bool, DType, "it is not defined for bool; use logical_not");
        map!(Common, |input| float: -input, int: neg(input))
    }
    backward NegBackward0 { input: |grad| -grad }
}

fn is_bool(operand: TensorOrScalar) -> bool {
    match operand {
        TensorOrScalar::Tensor(tensor) => tensor.dtype() == DType::Bool,
        TensorOrScalar::Scalar(scalar) => matches!(scalar, Scalar::Bool(_)),
    }
}

fn add_scaled(input: TensorOrScalar, other: TensorOrScalar, alpha: Scalar) -> Result<Map> {
    let map = map!(Common, |input, other, alpha| float: input + alpha * other, int: add(input, mul(alpha, other)))?;
    let dtype = map.common_dtype();
    ensure!(
        alpha.dtype().can_cast(dtype) || matches!(alpha, Scalar::Int(_)),
        DType,
        "alpha cannot be {alpha} for {dtype}"
    );
    Ok(map)
}

fn scaled(grad: Tensor, factor: f64) -> Result<Tensor> {
    if factor == 1.0 { Ok(grad) } else { grad * factor }
}
