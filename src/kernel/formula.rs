//! One expression that serves as both the CPU loop and the WGSL of a pointwise kernel.

use crate::cpu;

/// A pointwise function of a few operands, all of one type, for floats, integers or both.
///
/// Each expression is written in what Rust and WGSL have in common, so rustc checks it, the CPU runs it as an
/// auto-vectorised loop, and the GPU splices its text into a shader:
///
/// - **Either:** operand names; calls of the vocabulary in `cpu::math` and `shaders/`; `!`, `&&` and `||` on truth
///   values, with brackets where the last two meet;
///   `{ let a = …; let b = …; result }` at the top level. `choose(condition, a, b)` picks a value, and
///   `truth(condition)` is 1 or 0.
/// - **Floats** also have literals with a point, `+ - * /` and `< <= > >= == !=`. A GPU may assume that there is no
///   NaN, so where NaN matters use `is_nan`, or the comparisons `lt`, `le`, `gt`, `ge`, `eq` and `ne`.
/// - **Integers** have calls only, with `int(3)` for a constant: WGSL has no 64-bit operators.
pub(crate) struct Formula {
    #[cfg(feature = "gpu")]
    pub source: Source,
    pub cpu: cpu::Loops,
}

/// A formula's text.
#[cfg(feature = "gpu")]
pub(crate) struct Source {
    pub operands: &'static [&'static str],
    pub float: Option<&'static str>,
    pub int: Option<&'static str>,
}

/// `formula!(|a, b| float: a + b, int: add(a, b))` is a `&'static Formula`. Either expression may be left out.
macro_rules! formula {
    (|$($operand:ident),*| int: $int:expr $(,)?) => {
        formula!(@build [$($operand),*] [] [$int])
    };
    (|$($operand:ident),*| float: $float:expr $(, int: $int:expr)? $(,)?) => {
        formula!(@build [$($operand),*] [$float] [$($int)?])
    };
    (@build [$($operand:ident),*] $float:tt $int:tt) => {{
        static FORMULA: $crate::kernel::Formula = $crate::kernel::Formula {
            #[cfg(feature = "gpu")]
            source: $crate::kernel::Source {
                operands: &[$(stringify!($operand)),*],
                float: formula!(@text $float),
                int: formula!(@text $int),
            },
            cpu: cpu_loops!([$($operand),*] $float $int),
        };
        &FORMULA
    }};
    (@text []) => { None };
    (@text [$expression:expr]) => { Some(stringify!($expression)) };
}
