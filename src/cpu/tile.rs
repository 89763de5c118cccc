//! Moves small rectangles of elements between strided windows and the dense slices that loops work on.

use std::{mem::MaybeUninit, ptr, slice};

use super::{
    access::{Locks, Region},
    convert::conversion,
    number::arithmetic,
    vector::{Baseline, MAX_LANES, Vector, transposed},
};
use crate::{DType, tensor::Window};

/// The most elements in a tile that is staged. All of a formula's stages together fit in the first-level cache.
pub(super) const STAGE: usize = 512;

/// A rectangle of a window's elements, which is not empty. Its offset counts from the window's first element.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Tile {
    pub offset: usize,
    pub rows: usize,
    pub row_stride: usize,
    pub columns: usize,
    pub column_stride: usize,
}

impl Tile {
    /// One row.
    pub fn run(offset: usize, len: usize, stride: usize) -> Self {
        Self { offset, rows: 1, row_stride: 0, columns: len, column_stride: stride }
    }

    pub fn len(&self) -> usize {
        self.rows * self.columns
    }

    fn is_dense(&self) -> bool {
        (self.columns == 1 || self.column_stride == 1) && (self.rows == 1 || self.row_stride == self.columns)
    }

    /// A tile of this shape whose elements lie in row-major order, as they do in a stage.
    fn dense(&self) -> Self {
        Self { offset: 0, row_stride: self.columns, column_stride: 1, ..*self }
    }
}

/// Stack room for one tile of any dtype, which is never cleared: that would cost more than a small op does.
#[repr(align(64))]
pub(super) struct Stage {
    room: MaybeUninit<[u64; STAGE]>,
}

impl Stage {
    pub const fn new() -> Self {
        Self { room: MaybeUninit::uninit() }
    }

    fn start(&mut self, bytes: usize) -> *mut u8 {
        assert!(bytes <= size_of::<Self>());
        self.room.as_mut_ptr().cast()
    }

    pub fn zeroed(&mut self, bytes: usize) -> &mut [u8] {
        let start = self.start(bytes);
        // SAFETY: the stage has room for these bytes, which are initialised before they are lent.
        unsafe {
            start.write_bytes(0, bytes);
            slice::from_raw_parts_mut(start, bytes)
        }
    }

    /// `len` copies of one element.
    pub fn repeated(&mut self, element: &[u8], len: usize) -> &[u8] {
        let (tile, bytes) = (Tile::run(0, len, 0), len * element.len());
        let start = self.start(bytes);
        // SAFETY: the source tile is the one element, and the stage has room for the target, which fills the slice.
        unsafe {
            transfer(element.len(), element.as_ptr(), &tile, start, &tile.dense());
            slice::from_raw_parts(start, bytes)
        }
    }

    /// Lends what the last call left at the start of the stage.
    ///
    /// # Safety
    /// That call must have returned at least `bytes` from this stage.
    pub unsafe fn again(&mut self, bytes: usize) -> &[u8] {
        // SAFETY: the caller says that they are initialised.
        unsafe { slice::from_raw_parts(self.start(bytes), bytes) }
    }

    /// `values`, which are of dtype `from`, as `to`.
    pub fn converted(&mut self, values: &[u8], from: DType, to: DType) -> &[u8] {
        let converted = self.zeroed(values.len() / from.itemsize() * to.itemsize());
        convert(values, from, converted, to);
        converted
    }
}

/// Converts at most a stage of elements between any two dtypes.
pub(super) fn convert(values: &[u8], from: DType, out: &mut [u8], to: DType) {
    let middle = arithmetic(from);
    if from == middle || to == arithmetic(to) {
        conversion(from, to)(values, out);
    } else {
        conversion(middle, to)(Stage::new().converted(values, from, middle), out);
    }
}

/// A locked window, as a kernel reads or writes it.
#[derive(Clone, Copy)]
pub(super) struct Operand<'a> {
    region: Region<'a>,
    pub dtype: DType,
}

impl<'a> Operand<'a> {
    /// The `index`th of the windows that were locked.
    #[inline]
    pub fn new<const N: usize>(locks: &'a Locks<N>, index: usize, window: &Window) -> Self {
        Self { region: locks.region(index, window), dtype: window.dtype }
    }

    /// The address of a tile, which is checked to be inside the window's extent.
    fn locate(&self, tile: &Tile) -> *mut u8 {
        let last = tile.offset + (tile.rows - 1) * tile.row_stride + (tile.columns - 1) * tile.column_stride;
        assert!((last + 1) * self.dtype.itemsize() <= self.region.len);
        self.region.start.wrapping_add(tile.offset * self.dtype.itemsize())
    }

    /// Whether [`Operand::read`] lends `tile` where it lies, whatever its size, and leaves the stage alone.
    pub fn lends(&self, tile: &Tile, through: DType) -> bool {
        tile.is_dense() && !self.region.written && self.dtype == through && through == arithmetic(through)
    }

    /// A tile's elements in row-major order, converted to the dtype `through` and from that to its arithmetic type.
    ///
    /// # Safety
    /// No other thread may be writing the tile.
    #[inline]
    pub unsafe fn read<'s>(&'s self, tile: &Tile, through: DType, stage: &'s mut Stage) -> &'s [u8] {
        // SAFETY: the caller's promise is passed on.
        unsafe {
            match self.dtype == through && through == arithmetic(through) {
                true => self.gather(tile, stage),
                false => self.read_converted(tile, through, stage),
            }
        }
    }

    /// # Safety
    /// As for [`Operand::read`].
    #[inline(never)]
    unsafe fn read_converted<'s>(&self, tile: &Tile, through: DType, stage: &'s mut Stage) -> &'s [u8] {
        let (mut gathered, mut narrowed) = (Stage::new(), Stage::new());
        // SAFETY: the caller's promise is passed on.
        let (mut values, mut dtype) = (unsafe { self.gather(tile, &mut gathered) }, self.dtype);
        if dtype != through && through != arithmetic(through) {
            (values, dtype) = (narrowed.converted(values, dtype, through), through);
        }
        stage.converted(values, dtype, arithmetic(through))
    }

    /// A tile's elements in row-major order. What is lent in place is in a buffer that this kernel does not write.
    ///
    /// # Safety
    /// No other thread may be writing the tile.
    #[inline]
    pub unsafe fn gather<'s>(&'s self, tile: &Tile, stage: &'s mut Stage) -> &'s [u8] {
        let (source, size) = (self.locate(tile), self.dtype.itemsize());
        let bytes = tile.len() * size;
        // SAFETY: `locate` and `start` check both tiles' bounds, and the transfer fills the slice.
        unsafe {
            if tile.is_dense() && !self.region.written {
                return slice::from_raw_parts(source, bytes);
            }
            let start = stage.start(bytes);
            transfer(size, source, tile, start, &tile.dense());
            slice::from_raw_parts(start, bytes)
        }
    }

    /// Lets `fill` produce a tile's elements in row-major order as `dtype`, in place if they lie so.
    ///
    /// # Safety
    /// Nothing else may touch the tile meanwhile.
    #[inline]
    pub unsafe fn write(&self, tile: &Tile, dtype: DType, fill: impl Fn(&mut [u8])) {
        assert!(self.region.written);
        // SAFETY: the tile is in bounds, locked for writing, and the caller's alone.
        unsafe {
            match dtype == self.dtype && tile.is_dense() {
                true => fill(slice::from_raw_parts_mut(self.locate(tile), tile.len() * dtype.itemsize())),
                false => self.write_staged(tile, dtype, &fill),
            }
        }
    }

    /// # Safety
    /// As for [`Operand::write`], and the window must be locked for writing.
    #[inline(never)]
    unsafe fn write_staged(&self, tile: &Tile, dtype: DType, fill: &dyn Fn(&mut [u8])) {
        let (target, size) = (self.locate(tile), self.dtype.itemsize());
        let produce = |out: &mut [u8]| match dtype == self.dtype {
            true => fill(out),
            false => {
                let mut stage = Stage::new();
                let values = stage.zeroed(tile.len() * dtype.itemsize());
                fill(values);
                convert(values, dtype, out, self.dtype);
            }
        };
        if tile.is_dense() {
            // SAFETY: the tile is in bounds, locked for writing, and the caller's alone.
            return produce(unsafe { slice::from_raw_parts_mut(target, tile.len() * size) });
        }
        let mut stage = Stage::new();
        let values = stage.zeroed(tile.len() * size);
        produce(values);
        // SAFETY: as above, and `values` holds the dense tile.
        unsafe { transfer(size, values.as_ptr(), &tile.dense(), target, tile) }
    }

    /// Copies a tile of `source`, which has the same dtype, to one of the same shape here.
    ///
    /// # Safety
    /// Nothing else may touch `tile`, or write `from`, meanwhile.
    pub unsafe fn copy(&self, tile: &Tile, source: &Operand, from: &Tile) {
        assert!(self.region.written && self.dtype == source.dtype);
        assert!(tile.rows == from.rows && tile.columns == from.columns);
        // SAFETY: `locate` checks both tiles' bounds.
        unsafe { transfer(self.dtype.itemsize(), source.locate(from), from, self.locate(tile), tile) }
    }
}

/// Copies elements of `size` bytes between tiles of one shape, which start at the pointers whatever their offsets say.
///
/// # Safety
/// Both tiles must be in bounds, free of races, and aligned. Only a source whose strides are 0 may be unaligned.
unsafe fn transfer(size: usize, source: *const u8, from: &Tile, target: *mut u8, to: &Tile) {
    // SAFETY: the caller's promise is passed on.
    unsafe {
        match size {
            1 => transfer_as::<u8>(source, from, target, to),
            2 => transfer_as::<u16>(source.cast(), from, target.cast(), to),
            4 if from.row_stride == 1 && to.column_stride == 1 && (from.rows | from.columns).is_multiple_of(4) => {
                transpose(source.cast(), from, target.cast(), to)
            }
            4 => transfer_as::<u32>(source.cast(), from, target.cast(), to),
            _ => transfer_as::<u64>(source.cast(), from, target.cast(), to),
        }
    }
}

/// Moves squares of 4 × 4 from dense columns to dense rows. It only shuffles, so any bits survive.
///
/// # Safety
/// As for [`transfer`], and the tiles' sides must be multiples of 4.
unsafe fn transpose(source: *const f32, from: &Tile, target: *mut f32, to: &Tile) {
    for column in (0..from.columns).step_by(4) {
        for row in (0..from.rows).step_by(4) {
            // SAFETY: the squares cover the tiles exactly, and every build has the baseline vector.
            unsafe {
                let mut square = [Baseline::zero(); MAX_LANES];
                (0..4).for_each(|i| square[i] = Baseline::load(source.add((column + i) * from.column_stride + row)));
                let square = transposed(square);
                (0..4).for_each(|i| square[i].store(target.add((row + i) * to.row_stride + column)));
            }
        }
    }
}

/// # Safety
/// As for [`transfer`].
unsafe fn transfer_as<T: Copy>(source: *const T, from: &Tile, target: *mut T, to: &Tile) {
    /// Shorter rows are not worth a call.
    const LONG_ROW: usize = 16;
    let (columns, source_step, target_step) = (from.columns, from.column_stride, to.column_stride);
    for row in 0..from.rows {
        // SAFETY: every element touched is in one of the tiles, and raw accesses may overlap.
        unsafe {
            let (source, target) = (source.add(row * from.row_stride), target.add(row * to.row_stride));
            match (source_step, target_step) {
                (1, 1) if columns >= LONG_ROW => ptr::copy(source, target, columns),
                (0, 1) => {
                    let value = source.read_unaligned();
                    (0..columns).for_each(|i| target.add(i).write(value));
                }
                _ => (0..columns)
                    .for_each(|i| target.add(i * target_step).write(source.add(i * source_step).read_unaligned())),
            }
        }
    }
}
