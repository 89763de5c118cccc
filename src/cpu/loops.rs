//! The loops that a formula compiles to. There are hundreds of formulas, so what loops can share is kept out of them.

use std::hint::assert_unchecked;

use bytemuck::{bytes_of, bytes_of_mut};

use super::{access::MAX_WINDOWS, opaque};
use crate::DType;

pub(super) const MAX_OPERANDS: usize = MAX_WINDOWS - 1;

/// A loop takes whole groups of this many bytes. That is wasm's vector, so there it needs no scalar twin for a tail.
pub(super) const GROUP: usize = 16;

/// Where each operand's run starts. Only [`Loop::fill`] makes these, and so vouches for them.
pub(crate) struct Runs([*const u8; MAX_OPERANDS]);

impl Runs {
    #[inline(always)]
    pub fn starts(&self) -> [*const u8; MAX_OPERANDS] {
        self.0
    }
}

/// A formula for one arithmetic type.
#[derive(Clone, Copy)]
pub(crate) struct Loop(pub fn(&Runs, &mut [u8]));

impl Loop {
    /// Evaluates the formula for each element of `out`.
    ///
    /// # Safety
    /// `out` and each of the formula's operands must be aligned runs of the loop's type, of one length that is not 0.
    #[inline]
    pub(super) unsafe fn fill(self, operands: &[&[u8]; MAX_OPERANDS], out: &mut [u8]) {
        let runs = |start: usize| Runs(operands.map(|operand| operand.as_ptr().wrapping_add(start)));
        let len = out.len();
        if len < GROUP {
            return self.fill_short(operands, out);
        }
        self.0(&runs(0), &mut out[..len / GROUP * GROUP]);
        if !len.is_multiple_of(GROUP) {
            // No operand is in the output, so a few elements can be computed twice.
            self.0(&runs(len - GROUP), &mut out[len - GROUP..]);
        }
    }

    /// Like [`Loop::fill`], for operands that come from main memory, which serves two streams faster than one: it
    /// takes pieces from the two halves in turn.
    ///
    /// # Safety
    /// As for [`Loop::fill`].
    pub(super) unsafe fn fill_streamed(self, operands: &[&[u8]; MAX_OPERANDS], out: &mut [u8]) {
        const PIECE: usize = 1024;
        let half = out.len() / 2;
        if !out.len().is_multiple_of(2 * PIECE) {
            // SAFETY: the caller's promise.
            return unsafe { self.fill(operands, out) };
        }
        for piece in 0..out.len() / PIECE {
            let start = piece % 2 * half + piece / 2 * PIECE;
            self.0(&Runs(operands.map(|operand| operand.as_ptr().wrapping_add(start))), &mut out[start..][..PIECE]);
        }
    }

    /// Pads less than a group to a whole one.
    fn fill_short(self, operands: &[&[u8]; MAX_OPERANDS], out: &mut [u8]) {
        let (mut groups, mut result) = ([[0u64; 2]; MAX_OPERANDS], [0u64; 2]);
        for (group, operand) in groups.iter_mut().zip(operands) {
            opaque::copy(operand, bytes_of_mut(group));
        }
        self.0(&Runs(groups.each_ref().map(|group| group.as_ptr().cast())), bytes_of_mut(&mut result));
        opaque::copy(bytes_of(&result), out);
    }
}

/// The length and the start of a loop's output, in a form that tells the optimiser that it is whole groups.
///
/// # Safety
/// There must be at least one group.
#[inline(always)]
pub(crate) unsafe fn elements<T>(out: &mut [u8]) -> (usize, *mut T) {
    let len = out.len() / GROUP * GROUP / size_of::<T>();
    // SAFETY: the caller's promise.
    unsafe { assert_unchecked(len >= GROUP / size_of::<T>()) };
    (len, out.as_mut_ptr().cast())
}

/// `index + 1`. In wasm it keeps 64-bit loops as they are written: two lanes would gain little, for several times the
/// code.
#[inline(always)]
pub(crate) fn next<T>(index: usize) -> usize {
    if size_of::<T>() == 8 { opaque::index(index + 1) } else { index + 1 }
}

/// A formula, compiled.
pub(crate) struct Loops {
    pub operands: usize,
    /// For `f32` and `f64`.
    pub float: Option<[Loop; 2]>,
    pub int: Option<Loop>,
}

impl Loops {
    pub fn has_float(&self) -> bool {
        self.float.is_some()
    }

    pub fn has_int(&self) -> bool {
        self.int.is_some()
    }

    pub(super) fn get(&self, compute: DType) -> Option<Loop> {
        if compute.is_floating_point() { Some(self.float?[usize::from(compute == DType::Float64)]) } else { self.int }
    }
}

/// `cpu_loops!([a, b] [float expression] [integer expression])` is a [`Loops`]. Either expression may be left out.
macro_rules! cpu_loops {
    ([$($operand:ident),*] [$($float:expr)?] [$($int:expr)?]) => {{
        use $crate::cpu::loops::{Loop, Loops, Runs};
        Loops {
            operands: <[&str]>::len(&[$(stringify!($operand)),*]),
            float: cpu_loops!(@float [$($operand),*] $($float)?),
            int: cpu_loops!(@int [$($operand),*] $($int)?),
        }
    }};
    (@float $operands:tt) => { None };
    (@float $operands:tt $expression:expr) => {{
        vectorized! {
            fn single(runs: &Runs, out: &mut [u8]) {
                cpu_loops!(@loop f32 single runs out $operands $expression)
            }
        }
        Some([Loop(single), Loop(|runs, out| cpu_loops!(@loop f64 double runs out $operands $expression))])
    }};
    (@int $operands:tt) => { None };
    (@int $operands:tt $expression:expr) => {
        Some(Loop(|runs: &Runs, out| cpu_loops!(@loop i64 int runs out $operands $expression)))
    };
    (@loop $type:ident $vocabulary:ident $runs:ident $out:ident [$($operand:ident),*] $expression:expr) => {{
        // One expression serves two precisions, and WGSL too, which has no named constants or ranges.
        #[allow(unused, clippy::excessive_precision, clippy::approx_constant, clippy::manual_range_contains)]
        #[allow(clippy::too_many_arguments)]
        #[inline(always)]
        fn element($($operand: $type),*) -> $type {
            use $crate::cpu::math::$vocabulary::*;
            $expression
        }
        let [$($operand,)* ..] = $runs.starts();
        #[allow(unsafe_code)]
        // SAFETY: see `Loop::fill`. Nothing is checked here, since each check would be compiled for each formula.
        unsafe {
            let ((len, out), mut i) = ($crate::cpu::loops::elements::<$type>($out), 0);
            while i < len {
                *out.add(i) = element($(*$operand.cast::<$type>().add(i)),*);
                i = $crate::cpu::loops::next::<$type>(i);
            }
        }
    }};
}
