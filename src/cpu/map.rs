//! Pointwise formulas: the loops that a formula compiles to, and the kernel that feeds them.

use bytemuck::bytes_of;

use super::{
    access::{Locks, MAX_WINDOWS},
    driver::Tiling,
    number::arithmetic,
    tile::{Operand, Stage, Tile, convert},
};
use crate::{DType, Result, Scalar, kernel::Input, tensor::Window};

const MAX_OPERANDS: usize = MAX_WINDOWS - 1;

/// Fills a dense run from runs of the operands that are at least as long, all of one arithmetic type.
type Loop = fn(&[&[u8]; MAX_OPERANDS], &mut [u8]);

/// A formula, compiled.
pub(crate) struct Loops {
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

    fn get(&self, compute: DType) -> Option<Loop> {
        if compute.is_floating_point() { Some(self.float?[usize::from(compute == DType::Float64)]) } else { self.int }
    }
}

/// `cpu_loops!([a, b] [float expression] [integer expression])` is a [`Loops`]. Either expression may be left out.
macro_rules! cpu_loops {
    ($operands:tt [$($float:expr)?] [$($int:expr)?]) => {
        $crate::cpu::Loops { float: cpu_loops!(@float $operands $($float)?), int: cpu_loops!(@int $operands $($int)?) }
    };
    (@float $operands:tt) => { None };
    (@float $operands:tt $expression:expr) => {{
        vectorized! {
            fn run(inputs: &[&[u8]; 8], out: &mut [u8]) {
                cpu_loops!(@loop f32 single inputs out $operands $expression)
            }
        }
        Some([run, |inputs, out| cpu_loops!(@loop f64 double inputs out $operands $expression)])
    }};
    (@int $operands:tt) => { None };
    (@int $operands:tt $expression:expr) => {
        Some(|inputs, out| cpu_loops!(@loop i64 int inputs out $operands $expression))
    };
    (@loop $type:ident $vocabulary:ident $inputs:ident $out:ident [$($operand:ident),*] $expression:expr) => {{
        // One expression serves two precisions, and WGSL too, which has no named constants or ranges.
        #[allow(unused, clippy::excessive_precision, clippy::approx_constant, clippy::manual_range_contains)]
        #[inline(always)]
        fn element($($operand: $type),*) -> $type {
            use $crate::cpu::math::$vocabulary::*;
            $expression
        }
        let out: &mut [$type] = bytemuck::cast_slice_mut($out);
        let [$($operand,)* ..] = $inputs;
        $(let $operand: &[$type] = &bytemuck::cast_slice($operand)[..out.len()];)*
        // Indexing slices of one known length leaves no bounds check in the way of the vectoriser.
        let mut i = 0;
        while i < out.len() {
            out[i] = element($($operand[i]),*);
            i += 1;
        }
    }};
}

/// `len` copies of a scalar, converted to `compute` and from that to its arithmetic type.
fn splat(scalar: Scalar, compute: DType, len: usize, stage: &mut Stage) -> &[u8] {
    let (mut bits, mut dtype) = match scalar {
        Scalar::Float(value) => (value.to_bits(), DType::Float64),
        _ => (scalar.to_i64() as u64, DType::Int64),
    };
    for next in [compute, arithmetic(compute)] {
        if next != dtype {
            let previous = bits;
            convert(bytes_of(&previous), dtype, bytemuck::bytes_of_mut(&mut bits), next);
            dtype = next;
        }
    }
    stage.repeated(&bytes_of(&bits)[..dtype.itemsize()], len)
}

pub(super) fn map(loops: &Loops, compute: DType, inputs: &[Input], out: &Window) -> Result<()> {
    let Some(run) = loops.get(compute) else { bail!(DType, "it is not defined for {compute}") };
    let (len, wide) = (out.layout.numel(), arithmetic(compute));
    if len == 0 {
        return Ok(());
    }
    let mut windows = [None; MAX_WINDOWS];
    windows[0] = Some(out);
    for (window, input) in windows[1..].iter_mut().zip(inputs) {
        if let Input::Window(input) = input {
            *window = Some(input);
        }
    }
    let windows = &windows[..=inputs.len()];
    let mut locks = Locks::default();
    locks.acquire(windows, 1);
    let target = Operand { region: locks.region(out), dtype: out.dtype };
    let mut sources = [None; MAX_OPERANDS];
    for (source, window) in sources.iter_mut().zip(&windows[1..]) {
        *source = window.map(|window| Operand { region: locks.region(window), dtype: window.dtype });
    }
    let sources = &sources[..inputs.len()];

    // Most small ops are one dense tile, and skip the planning.
    if len <= super::tile::STAGE && windows.iter().flatten().all(|window| window.layout.is_contiguous()) {
        let tile = Tile::run(0, len, 1);
        let mut stages = [const { Stage::new() }; MAX_OPERANDS];
        let mut values: [&[u8]; MAX_OPERANDS] = [&[]; _];
        for (index, stage) in stages.iter_mut().enumerate().take(inputs.len()) {
            values[index] = match (&sources[index], &inputs[index]) {
                // SAFETY: there is no other thread.
                (Some(source), _) => unsafe { source.read(&tile, compute, stage) },
                (_, Input::Scalar(scalar)) => splat(*scalar, compute, len, stage),
                _ => unreachable!("each window has a source"),
            };
        }
        // SAFETY: there is no other thread, and inputs in the output's buffer were staged.
        unsafe { target.write(&tile, wide, &mut |out| run(&values, out)) };
        return Ok(());
    }

    let lent = |source: &Option<Operand>| source.is_some_and(|source| source.lends(&Tile::run(0, len, 1), compute));
    let tiling = Tiling::new(out.shape(), windows, out.dtype == wide && sources.iter().all(lent));
    tiling.share(windows, &|tiles| {
        let mut stages = [const { Stage::new() }; MAX_OPERANDS];
        // What each stage holds, so that scalars and broadcast operands are staged once for many tiles.
        let mut staged = [None; MAX_OPERANDS];
        tiling.visit(tiles, &mut |place| {
            let mut values: [&[u8]; MAX_OPERANDS] = [&[]; _];
            for (index, stage) in stages.iter_mut().enumerate().take(inputs.len()) {
                let tile = place.tile(index + 1);
                values[index] = match (&sources[index], &inputs[index]) {
                    // SAFETY: this stage was last filled with this very tile.
                    _ if staged[index] == Some(tile) => unsafe { stage.again(tile.len() * wide.itemsize()) },
                    (Some(source), _) => {
                        staged[index] = (!source.lends(&tile, compute)).then_some(tile);
                        // SAFETY: tiles are on several threads only if they are independent.
                        unsafe { source.read(&tile, compute, stage) }
                    }
                    (_, Input::Scalar(scalar)) => {
                        staged[index] = Some(tile);
                        splat(*scalar, compute, tile.len(), stage)
                    }
                    _ => unreachable!("each window has a source"),
                };
            }
            // SAFETY: as for the reads, and inputs in the output's buffer were staged.
            unsafe { target.write(&place.tile(0), wide, &mut |out| run(&values, out)) };
        })
    })
}
