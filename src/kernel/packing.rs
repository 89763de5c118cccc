//! How a quantised matrix lies in bytes.
//! Files hold this layout, so it can only gain versions: see `docs/quantization.md`.
//!
//! The tensor is `[rows, VERSION, bytes]`, of `int8` for 8-bit codes and of `uint8` for 4-bit ones. A row is a run of
//! blocks, each of two `bfloat16` scales and then the codes of [`BLOCK`] weights. Pairs of weights take the two scales
//! in turn, which suits vector instructions that add pairs of products. Zeros fill the last block, and one spare byte
//! follows for each byte's worth of them, so that the shape tells the number of columns.

use crate::{DType, tensor::Window};

const VERSION: usize = 1;
/// The weights in a block.
pub(crate) const BLOCK: usize = 32;
pub(crate) const SCALE_BYTES: usize = 4;

/// What each 4-bit code stands for. The levels come from Lloyd's algorithm on bell-shaped weights, with one held at 0.
/// Byte `i` of a block's codes has weight `i` in its low half, and weight `i + 16` in its high half.
pub(crate) const LEVELS: [i8; 16] = [-127, -101, -80, -63, -48, -34, -22, -11, 0, 11, 22, 34, 48, 63, 82, 107];

/// The layout of each row of a quantised matrix.
#[derive(Clone, Copy)]
pub(crate) struct Packing {
    /// Even, if the codes have 4 bits.
    pub columns: usize,
    pub has_nibbles: bool,
}

impl Packing {
    /// That of `window`, if it is a quantised matrix.
    pub fn of(window: &Window) -> Option<Self> {
        let (&[_, VERSION, bytes], DType::Int8 | DType::UInt8) = (&**window.shape(), window.dtype) else { return None };
        let empty = Self { columns: 0, has_nibbles: window.dtype == DType::UInt8 };
        let (blocks, spare) = (bytes / empty.block_bytes(), bytes % empty.block_bytes());
        let padding = Some(spare * empty.codes_per_byte()).filter(|&padding| padding < BLOCK)?;
        Some(Self { columns: blocks.checked_mul(BLOCK)?.checked_sub(padding)?, ..empty })
    }

    pub fn dtype(self) -> DType {
        if self.has_nibbles { DType::UInt8 } else { DType::Int8 }
    }

    pub fn shape(self, rows: usize) -> [usize; 3] {
        [rows, VERSION, self.row_bytes()]
    }

    pub fn blocks(self) -> usize {
        self.columns.div_ceil(BLOCK)
    }

    pub fn block_bytes(self) -> usize {
        SCALE_BYTES + BLOCK / self.codes_per_byte()
    }

    pub fn row_bytes(self) -> usize {
        self.blocks() * self.block_bytes() + (self.blocks() * BLOCK - self.columns) / self.codes_per_byte()
    }

    fn codes_per_byte(self) -> usize {
        1 + usize::from(self.has_nibbles)
    }
}
