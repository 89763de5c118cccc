//! The rules of type promotion. A dtype crosses as its position in [`DType::ALL`].

use wasm_bindgen::prelude::*;

use crate::{DType, Scalar, tensor::Promotion};

#[wasm_bindgen(js_name = promoteTypes)]
pub fn promote_types(first: usize, second: usize) -> u8 {
    DType::ALL[first].promote(DType::ALL[second]) as u8
}

#[wasm_bindgen(js_name = canCast)]
pub fn can_cast(from: usize, to: usize) -> bool {
    DType::ALL[from].can_cast(DType::ALL[to])
}

/// Each operand is a dtype and a rank, which for a number is negative.
#[wasm_bindgen(js_name = resultType)]
pub fn result_type(first: usize, first_rank: i32, second: usize, second_rank: i32) -> u8 {
    let mut promotion = Promotion::default();
    for (dtype, rank) in [(first, first_rank), (second, second_rank)] {
        match (DType::ALL[dtype], usize::try_from(rank)) {
            (dtype, Ok(rank)) => promotion.tensor(dtype, rank),
            (DType::Bool, _) => promotion.scalar(Scalar::Bool(false)),
            (DType::Int64, _) => promotion.scalar(Scalar::Int(0)),
            _ => promotion.scalar(Scalar::Float(0.0)),
        }
    }
    promotion.result() as u8
}
