//! Dot products with quantised rows, read where they lie. The input is rounded to 16-bit integers, because every
//! instruction set multiplies those and adds their pairs at once, and no weight need become a float.

#![allow(clippy::needless_range_loop, reason = "constant ranges unroll, which keeps the arrays in registers")]

use crate::{
    cpu::{
        Isa, opaque,
        vector::{self, Vector},
    },
    kernel::{BLOCK, SCALE_BYTES},
};

/// How many rows are read side by side. V8 has registers for few.
pub(super) const STREAMS: usize = if cfg!(target_family = "wasm") { 2 } else { 4 };
/// How many bytes ahead each row is asked for.
const AHEAD: usize = 512;

/// A block of the input.
pub(super) type Rounded = [i16; BLOCK];

/// The dot products of one row of the input with each of some quantised rows, which must have as many blocks.
pub(super) type Kernel = unsafe fn(&[Rounded], [*const u8; STREAMS]) -> [f32; STREAMS];

/// The fastest that this processor can run.
pub(super) fn kernel(has_nibbles: bool) -> Kernel {
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,fma")]
    unsafe fn avx2<const NIBBLES: bool>(input: &[Rounded], rows: [*const u8; STREAMS]) -> [f32; STREAMS] {
        // SAFETY: the caller's promise is passed on.
        unsafe { dots::<vector::Avx2, NIBBLES>(input, rows) }
    }
    let kernels: [Kernel; 2] = match Isa::best() {
        Isa::Baseline => [dots::<vector::Baseline, false>, dots::<vector::Baseline, true>],
        #[cfg(target_arch = "x86_64")]
        Isa::Avx2 | Isa::Avx512 => [avx2::<false>, avx2::<true>],
    };
    kernels[usize::from(has_nibbles)]
}

/// # Safety
/// It needs the vector's instruction set, and each of `rows` must have as many blocks as `input`.
#[inline(always)]
unsafe fn dots<V: Blocks, const NIBBLES: bool>(input: &[Rounded], rows: [*const u8; STREAMS]) -> [f32; STREAMS] {
    // SAFETY: the function's contract.
    unsafe {
        let (mut sums, tables) = ([V::zero(); STREAMS], V::tables());
        for number in 0..input.len() {
            let number = opaque::index(number);
            let (block, at) = (input.get_unchecked(number), number * (SCALE_BYTES + BLOCK / (1 + NIBBLES as usize)));
            for i in 0..STREAMS {
                V::prefetch(rows[i].wrapping_add(at + AHEAD).cast());
                let [products, scales] = V::products::<NIBBLES>(rows[i].add(at), block, tables);
                sums[i] = sums[i].add_product(products, scales);
            }
        }
        let mut totals = [0.0; STREAMS];
        for i in 0..STREAMS {
            let mut lanes = [0.0; 8];
            sums[i].store(lanes.as_mut_ptr());
            for lane in 0..V::LANES {
                totals[i] += lanes[lane];
            }
        }
        totals
    }
}

/// A vector of up to 8 lanes that can multiply blocks. Its methods are unsafe as those of [`Vector`] are.
trait Blocks: Vector<Element = f32> {
    /// Constants that are made once, before the loop.
    type Tables: Copy;

    unsafe fn tables() -> Self::Tables;

    /// Two vectors whose dot product is that of the blocks: sums of pairs of integer products, and their scales.
    unsafe fn products<const NIBBLES: bool>(weights: *const u8, input: &Rounded, tables: Self::Tables) -> [Self; 2];
}

#[cfg(target_arch = "x86_64")]
impl Blocks for vector::Avx2 {
    type Tables = ();

    unsafe fn tables() {}

    #[inline(always)]
    unsafe fn products<const NIBBLES: bool>(weights: *const u8, input: &Rounded, (): ()) -> [Self; 2] {
        use std::arch::x86_64::*;
        // SAFETY: the trait's contract.
        unsafe {
            let (codes, mut sums) = (weights.add(SCALE_BYTES).cast::<__m128i>(), _mm256_setzero_si256());
            for half in 0..2 {
                let levels = if NIBBLES {
                    let both = codes.read_unaligned();
                    let codes =
                        _mm_and_si128(if half == 0 { both } else { _mm_srli_epi16::<4>(both) }, _mm_set1_epi8(15));
                    _mm_shuffle_epi8(bytemuck::cast(crate::kernel::LEVELS), codes)
                } else {
                    codes.add(half).read_unaligned()
                };
                let values = input.as_ptr().cast::<__m256i>().add(half).read_unaligned();
                sums = _mm256_add_epi32(sums, _mm256_madd_epi16(_mm256_cvtepi8_epi16(levels), values));
            }
            let scales = _mm256_set1_epi32(weights.cast::<i32>().read_unaligned());
            let scales = _mm256_castsi256_ps(_mm256_unpacklo_epi16(_mm256_setzero_si256(), scales));
            [_mm256_cvtepi32_ps(sums), scales]
        }
    }
}

#[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
impl Blocks for vector::Baseline {
    /// The levels, the mask of a code, and zeros. V8 would build literals anew wherever they are used.
    type Tables = [Self; 3];

    #[inline(always)]
    unsafe fn tables() -> [Self; 3] {
        static TABLES: [[i8; 16]; 3] = [crate::kernel::LEVELS, [15; 16], [0; 16]];
        // SAFETY: any 16 bytes are a vector.
        unsafe { opaque::pointer(&raw const TABLES).cast::<[Self; 3]>().read_unaligned() }
    }

    #[inline(always)]
    unsafe fn products<const NIBBLES: bool>(weights: *const u8, input: &Rounded, tables: [Self; 3]) -> [Self; 2] {
        use std::arch::wasm32::*;
        // SAFETY: the trait's contract.
        unsafe {
            let ([table, mask, zero], codes, mut sums) = (tables, weights.add(SCALE_BYTES), i32x4_splat(0));
            for quarter in 0..4 {
                let levels = if NIBBLES {
                    let both = v128_load(codes.cast());
                    let levels =
                        i8x16_swizzle(table, v128_and(if quarter < 2 { both } else { u16x8_shr(both, 4) }, mask));
                    if quarter % 2 == 0 { i16x8_extend_low_i8x16(levels) } else { i16x8_extend_high_i8x16(levels) }
                } else {
                    i16x8_load_extend_i8x8(codes.add(8 * quarter).cast())
                };
                sums = i32x4_add(sums, i32x4_dot_i16x8(levels, v128_load(input.as_ptr().add(8 * quarter).cast())));
            }
            let scales = i16x8_shuffle::<0, 8, 1, 9, 2, 10, 3, 11>(zero, v128_load32_splat(weights.cast()));
            [f32x4_convert_i32x4(sums), scales]
        }
    }
}

/// Left to the auto-vectoriser.
#[cfg(not(all(target_arch = "wasm32", target_feature = "simd128")))]
impl Blocks for vector::Baseline {
    type Tables = ();

    unsafe fn tables() {}

    #[inline(always)]
    unsafe fn products<const NIBBLES: bool>(weights: *const u8, input: &Rounded, (): ()) -> [Self; 2] {
        use super::blocks::{levels, scales};
        // SAFETY: the trait's contract.
        unsafe {
            let block = std::slice::from_raw_parts(weights, SCALE_BYTES + if NIBBLES { BLOCK / 2 } else { BLOCK });
            let ([first, second], levels, mut sums) = (scales(block), levels(block, NIBBLES), [0; 4]);
            for at in 0..BLOCK {
                sums[at % 4] += i32::from(levels[at]) * i32::from(input[at]);
            }
            let scales = [first, first, second, second];
            [Self::load(sums.map(|sum| sum as f32).as_ptr()), Self::load(scales.as_ptr())]
        }
    }
}
