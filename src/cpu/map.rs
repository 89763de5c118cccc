//! The pointwise kernel: feeds a formula's loop with dense runs of its operands.

use bytemuck::bytes_of;

use super::{
    access::{Locks, MAX_WINDOWS},
    driver::{CACHED, Tiling, Windows, only_tile},
    loops::{Loop, Loops, MAX_OPERANDS},
    number::arithmetic,
    tile::{Operand, Stage, Tile, convert},
};
use crate::{DType, Result, Scalar, kernel::Input, tensor::Window};

/// `len` copies of a scalar, converted to `compute` and from that to its arithmetic type.
pub(super) fn splat(scalar: Scalar, compute: DType, len: usize, stage: &mut Stage) -> &[u8] {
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

/// Where an operand's values come from.
#[derive(Clone, Copy)]
enum Source<'a> {
    Window(Operand<'a>),
    Scalar(&'a Scalar),
}

/// A formula with its operands and its output, all locked.
struct Evaluation<'a> {
    formula: Loop,
    compute: DType,
    sources: &'a [Source<'a>],
    target: Operand<'a>,
    /// Whether the operands are too large for the cache.
    is_streamed: bool,
}

impl Evaluation<'_> {
    /// `tile` gives each window's tile, counting the output as 0. `held` remembers the tile in each stage, so that
    /// scalars and broadcast operands are staged once for many tiles.
    ///
    /// # Safety
    /// No other thread may touch the output's tile or write the operands', and the stages must serve only this
    /// evaluation.
    #[inline(always)]
    unsafe fn evaluate(&self, tile: impl Fn(usize) -> Tile, stages: &mut [Stage], held: &mut [Option<Tile>]) {
        let (compute, wide) = (self.compute, arithmetic(self.compute));
        let mut values: [&[u8]; MAX_OPERANDS] = [&[]; _];
        for (index, ((source, stage), held)) in self.sources.iter().zip(stages).zip(held).enumerate() {
            let tile = tile(index + 1);
            values[index] = match source {
                // SAFETY: this stage was last filled with this very tile.
                _ if *held == Some(tile) => unsafe { stage.again(tile.len() * wide.itemsize()) },
                Source::Window(window) => {
                    *held = (!window.lends(&tile, compute)).then_some(tile);
                    // SAFETY: the caller's promise.
                    unsafe { window.read(&tile, compute, stage) }
                }
                Source::Scalar(scalar) => {
                    *held = Some(tile);
                    splat(**scalar, compute, tile.len(), stage)
                }
            };
        }
        // SAFETY: the caller's promise. Operands in the output's buffer were staged, and each is one tile of `wide`, as
        // `out` is.
        unsafe {
            self.target.write(&tile(0), wide, |out| match self.is_streamed && out.len() > size_of::<Stage>() {
                true => self.formula.fill_streamed(&values, out),
                false => self.formula.fill(&values, out),
            })
        };
    }

    #[inline(never)]
    fn evaluate_tiles(&self, out: &Window, windows: &Windows) -> Result<()> {
        let lends_dense_tiles = |source: &Source| match source {
            Source::Window(window) => window.lends(&Tile::run(0, 1, 1), self.compute),
            Source::Scalar(_) => false,
        };
        let unstaged = out.dtype == arithmetic(self.compute) && self.sources.iter().all(lends_dense_tiles);
        let tiling = Tiling::new(out.shape(), windows, unstaged);
        tiling.share(windows, &|tiles| {
            let (mut stages, mut held) = ([const { Stage::new() }; MAX_OPERANDS], [None; MAX_OPERANDS]);
            // SAFETY: tiles are on several threads only if they are independent.
            tiling.visit(tiles, &mut |place| unsafe {
                self.evaluate(|window| place.tile(window), &mut stages, &mut held)
            });
        })
    }
}

pub(super) fn map(loops: &Loops, compute: DType, inputs: &[Input], out: &Window) -> Result<()> {
    // Most formulas have few operands, and setting up room for eight would be a good part of a small op.
    if inputs.len() < 3 {
        map_windows::<3>(loops, compute, inputs, out)
    } else {
        map_windows::<MAX_WINDOWS>(loops, compute, inputs, out)
    }
}

/// `N` is room for the inputs and the output.
#[inline(never)]
fn map_windows<const N: usize>(loops: &Loops, compute: DType, inputs: &[Input], out: &Window) -> Result<()> {
    let Some(formula) = loops.get(compute) else { bail!(DType, "it is not defined for {compute}") };
    assert!(inputs.len() >= loops.operands, "a formula is given all its operands");
    let len = out.layout.numel();
    if len == 0 {
        return Ok(());
    }
    let mut windows = [Some(out); N];
    for (window, input) in windows[1..].iter_mut().zip(inputs) {
        *window = if let Input::Window(input) = input { Some(input) } else { None };
    }
    let windows = &windows[..=inputs.len()];
    let mut locks = Locks::<N>::new();
    locks.acquire(windows, 1);
    let mut sources = [Source::Scalar(&Scalar::Int(0)); N];
    for (index, input) in inputs.iter().enumerate() {
        sources[index] = match input {
            Input::Window(window) => Source::Window(Operand::new(&locks, index + 1, window)),
            Input::Scalar(scalar) => Source::Scalar(scalar),
        };
    }
    let (sources, target) = (&sources[..inputs.len()], Operand::new(&locks, 0, out));
    let evaluation = Evaluation { formula, compute, sources, target, is_streamed: len > CACHED };
    let Some(tile) = only_tile(len, windows) else { return evaluation.evaluate_tiles(out, windows) };
    // SAFETY: there is no other thread.
    unsafe { evaluation.evaluate(|_| tile, &mut [const { Stage::new() }; N], &mut [None; N]) };
    Ok(())
}
