//! Rust's operators. Each gives a `Result`, and takes one beside a tensor, so that `(&a * &b + &c)?` needs one `?`.

use std::{
    mem::ManuallyDrop,
    ops::{Add, Div, Mul, Neg, Sub},
};

use super::{
    arithmetic::{ROW_ADD, ROW_MUL, ROW_SUB},
    division::ROW_DIV,
};
use crate::{
    Result, Tensor, dispatch,
    table::{IntoArg, Op, Operand},
};

fn binary(row: &'static Op, left: impl IntoArg<Operand>, right: impl IntoArg<Operand>) -> Result<Tensor> {
    dispatch::call(row, false, None, &mut *ManuallyDrop::new([left.into_arg(), right.into_arg()]), &mut [])
}

macro_rules! operators {
    ($($operator:ident $method:ident $row:ident),+) => {$(
        operators!(@tensor $operator $method $row Tensor);
        operators!(@tensor $operator $method $row &Tensor);
    )+};
    (@tensor $operator:ident $method:ident $row:ident $tensor:ty) => {
        operators!(@impl $operator $method [R: IntoArg<Operand>] |a: $tensor, b: R| binary(&$row, a, b));
        operators!(@impl $operator $method [] |a: $tensor, b: Result<Tensor>| binary(&$row, a, b?));
        operators!(@impl $operator $method [] |a: Result<Tensor>, b: $tensor| binary(&$row, a?, b));
        operators!(@impl $operator $method [] |a: f64, b: $tensor| binary(&$row, a, b));
        operators!(@impl $operator $method [] |a: i64, b: $tensor| binary(&$row, a, b));
    };
    (@impl $operator:ident $method:ident [$($generics:tt)*] |$a:ident: $left:ty, $b:ident: $right:ty| $result:expr) => {
        impl<$($generics)*> $operator<$right> for $left {
            type Output = Result<Tensor>;

            fn $method(self, $b: $right) -> Result<Tensor> {
                let $a = self;
                $result
            }
        }
    };
}

operators!(Add add ROW_ADD, Sub sub ROW_SUB, Mul mul ROW_MUL, Div div ROW_DIV);

impl Neg for &Tensor {
    type Output = Result<Tensor>;

    fn neg(self) -> Result<Tensor> {
        Tensor::neg(self)
    }
}

impl Neg for Tensor {
    type Output = Result<Tensor>;

    fn neg(self) -> Result<Tensor> {
        -&self
    }
}
