//! The vocabulary of formulas: one module for each arithmetic type, so that literals and `truth` need no annotation.

#![allow(unused, reason = "the vocabulary is the same on every device, whichever words the formulas use")]

/// Functions of one expression each, inlined so that the loops around them vectorise.
macro_rules! words {
    ($($(#[$meta:meta])* fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty = $value:expr;)*) => {$(
        $(#[$meta])*
        #[inline(always)]
        pub fn $name($($argument: $type),*) -> $result {
            $value
        }
    )*};
}

/// The words that floats and integers share.
macro_rules! logic {
    ($T:ty) => {
        words! {
            fn choose(condition: bool, a: $T, b: $T) -> $T = if condition { a } else { b };
            fn truth(condition: bool) -> $T = <$T>::from(condition);
            fn nonzero(x: $T) -> bool = x != truth(false);
            fn lt(a: $T, b: $T) -> bool = a < b;
            fn le(a: $T, b: $T) -> bool = a <= b;
            fn gt(a: $T, b: $T) -> bool = a > b;
            fn ge(a: $T, b: $T) -> bool = a >= b;
            fn eq(a: $T, b: $T) -> bool = a == b;
            fn ne(a: $T, b: $T) -> bool = a != b;
        }
    };
}

mod float;
pub mod int;
mod special;
pub(super) mod vectorizable;

pub use float::{double, single};
