//! One SIMD register of floats, on each instruction set.

use crate::cpu::number::Float;

/// The most lanes that any [`Vector`] has.
pub const MAX_LANES: usize = 16;

/// # Safety
/// Every method needs the vector's instruction set, and pointers that are valid for the lanes that it touches.
pub trait Vector: Copy {
    type Element: Float;
    const LANES: usize = size_of::<Self>() / size_of::<Self::Element>();

    unsafe fn splat(value: Self::Element) -> Self;
    unsafe fn add(self, other: Self) -> Self;
    unsafe fn sub(self, other: Self) -> Self;
    /// `self + a * b`, fused where that is faster.
    unsafe fn add_product(self, a: Self, b: Self) -> Self;
    /// Lanes from each in turn: the first halves, then the second halves.
    unsafe fn zip(self, other: Self) -> [Self; 2];

    /// Asks for a cache line early. Any address will do.
    #[inline(always)]
    fn prefetch(_address: *const Self::Element) {
        // SAFETY: every x86-64 has SSE, and a prefetch never faults.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast())
        }
    }

    #[inline(always)]
    unsafe fn zero() -> Self {
        // SAFETY: a vector is only floats.
        unsafe { std::mem::zeroed() }
    }

    #[inline(always)]
    unsafe fn load(from: *const Self::Element) -> Self {
        // SAFETY: the trait's contract.
        unsafe { from.cast::<Self>().read_unaligned() }
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut Self::Element) {
        // SAFETY: the trait's contract.
        unsafe { to.cast::<Self>().write_unaligned(self) }
    }

    /// Loads `count` lanes, or all if that is more, and zeroes the rest.
    #[inline(always)]
    unsafe fn load_first(from: *const Self::Element, count: usize) -> Self {
        // SAFETY: the trait's contract.
        unsafe {
            if count >= Self::LANES {
                return Self::load(from);
            }
            let mut vector = Self::zero();
            copy_lanes(from, (&raw mut vector).cast(), count);
            vector
        }
    }

    /// Stores `count` lanes, or all if that is more.
    #[inline(always)]
    unsafe fn store_first(self, to: *mut Self::Element, count: usize) {
        // SAFETY: the trait's contract.
        unsafe { if count >= Self::LANES { self.store(to) } else { copy_lanes((&raw const self).cast(), to, count) } }
    }
}

/// Transposes the first `LANES` vectors, by as many perfect shuffles as an index has bits.
///
/// # Safety
/// It needs the vector's instruction set.
#[inline(always)]
pub unsafe fn transposed<V: Vector>(mut square: [V; MAX_LANES]) -> [V; MAX_LANES] {
    for _ in 0..V::LANES.ilog2() {
        let before = square;
        for i in 0..V::LANES / 2 {
            // SAFETY: the caller has the instruction set.
            [square[2 * i], square[2 * i + 1]] = unsafe { before[i].zip(before[i + V::LANES / 2]) };
        }
    }
    square
}

/// Volatile, so that it stays a short loop: `memcpy` is a slow call in wasm.
///
/// # Safety
/// Both pointers must be valid for `count` elements.
#[cold]
unsafe fn copy_lanes<T>(from: *const T, to: *mut T, count: usize) {
    // SAFETY: the caller's promise.
    (0..count).for_each(|lane| unsafe { to.add(lane).write(from.add(lane).read_volatile()) });
}

/// Methods of [`Vector`] that are one expression each.
macro_rules! methods {
    ($(fn $name:ident($($arguments:tt)*) -> $result:ty = $value:expr;)*) => {$(
        #[inline(always)]
        #[allow(unused_unsafe, reason = "some targets' intrinsics are safe")]
        unsafe fn $name($($arguments)*) -> $result {
            // SAFETY: the trait's contract.
            unsafe { $value }
        }
    )*};
}

/// Left to the auto-vectoriser.
impl Vector for [f64; 2] {
    type Element = f64;

    methods! {
        fn splat(value: f64) -> Self = [value; 2];
        fn add(self, other: Self) -> Self = [self[0] + other[0], self[1] + other[1]];
        fn sub(self, other: Self) -> Self = [self[0] - other[0], self[1] - other[1]];
        fn add_product(self, a: Self, b: Self) -> Self = self.add([a[0] * b[0], a[1] * b[1]]);
        fn zip(self, other: Self) -> [Self; 2] = [[self[0], other[0]], [self[1], other[1]]];
    }
}

pub use target::*;

#[cfg(target_arch = "x86_64")]
mod target {
    use std::arch::x86_64::*;

    use super::Vector;

    pub type Baseline = __m128;
    pub type Avx2 = __m256;
    pub type Avx2Double = __m256d;
    pub type Avx512 = __m512;

    impl Vector for Baseline {
        type Element = f32;

        methods! {
            fn splat(value: f32) -> Self = _mm_set1_ps(value);
            fn add(self, other: Self) -> Self = _mm_add_ps(self, other);
            fn sub(self, other: Self) -> Self = _mm_sub_ps(self, other);
            fn add_product(self, a: Self, b: Self) -> Self = self.add(_mm_mul_ps(a, b));
            fn zip(self, other: Self) -> [Self; 2] = [_mm_unpacklo_ps(self, other), _mm_unpackhi_ps(self, other)];
        }
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn first_of_8(count: usize) -> __m256i {
        _mm256_cmpgt_epi32(_mm256_set1_epi32(count as i32), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7))
    }

    impl Vector for Avx2 {
        type Element = f32;

        methods! {
            fn splat(value: f32) -> Self = _mm256_set1_ps(value);
            fn add(self, other: Self) -> Self = _mm256_add_ps(self, other);
            fn sub(self, other: Self) -> Self = _mm256_sub_ps(self, other);
            fn add_product(self, a: Self, b: Self) -> Self = _mm256_fmadd_ps(a, b, self);
            fn zip(self, other: Self) -> [Self; 2] = {
                let (low, high) = (_mm256_unpacklo_ps(self, other), _mm256_unpackhi_ps(self, other));
                [_mm256_permute2f128_ps::<0x20>(low, high), _mm256_permute2f128_ps::<0x31>(low, high)]
            };
            fn load_first(from: *const f32, count: usize) -> Self =
                if count >= 8 { Self::load(from) } else { _mm256_maskload_ps(from, first_of_8(count)) };
            fn store_first(self, to: *mut f32, count: usize) -> () =
                if count >= 8 { self.store(to) } else { _mm256_maskstore_ps(to, first_of_8(count), self) };
        }
    }

    impl Vector for Avx2Double {
        type Element = f64;

        methods! {
            fn splat(value: f64) -> Self = _mm256_set1_pd(value);
            fn add(self, other: Self) -> Self = _mm256_add_pd(self, other);
            fn sub(self, other: Self) -> Self = _mm256_sub_pd(self, other);
            fn add_product(self, a: Self, b: Self) -> Self = _mm256_fmadd_pd(a, b, self);
            fn zip(self, other: Self) -> [Self; 2] = {
                let (low, high) = (_mm256_unpacklo_pd(self, other), _mm256_unpackhi_pd(self, other));
                [_mm256_permute2f128_pd::<0x20>(low, high), _mm256_permute2f128_pd::<0x31>(low, high)]
            };
        }
    }

    #[inline(always)]
    fn first_of_16(count: usize) -> __mmask16 {
        ((1u32 << count.min(16)) - 1) as __mmask16
    }

    impl Vector for Avx512 {
        type Element = f32;

        methods! {
            fn splat(value: f32) -> Self = _mm512_set1_ps(value);
            fn add(self, other: Self) -> Self = _mm512_add_ps(self, other);
            fn sub(self, other: Self) -> Self = _mm512_sub_ps(self, other);
            fn add_product(self, a: Self, b: Self) -> Self = _mm512_fmadd_ps(a, b, self);
            fn zip(self, other: Self) -> [Self; 2] = {
                let low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
                let high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
                [_mm512_permutex2var_ps(self, low, other), _mm512_permutex2var_ps(self, high, other)]
            };
            fn load_first(from: *const f32, count: usize) -> Self = _mm512_maskz_loadu_ps(first_of_16(count), from);
            fn store_first(self, to: *mut f32, count: usize) -> () =
                _mm512_mask_storeu_ps(to, first_of_16(count), self);
        }
    }
}

#[cfg(target_arch = "aarch64")]
mod target {
    use std::arch::aarch64::*;

    pub type Baseline = float32x4_t;

    impl super::Vector for Baseline {
        type Element = f32;

        methods! {
            fn splat(value: f32) -> Self = vdupq_n_f32(value);
            fn add(self, other: Self) -> Self = vaddq_f32(self, other);
            fn sub(self, other: Self) -> Self = vsubq_f32(self, other);
            fn add_product(self, a: Self, b: Self) -> Self = vfmaq_f32(self, a, b);
            fn zip(self, other: Self) -> [Self; 2] = [vzip1q_f32(self, other), vzip2q_f32(self, other)];
        }
    }
}

#[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
mod target {
    use std::arch::wasm32::*;

    pub type Baseline = v128;

    impl super::Vector for Baseline {
        type Element = f32;

        methods! {
            fn splat(value: f32) -> Self = f32x4_splat(value);
            fn add(self, other: Self) -> Self = f32x4_add(self, other);
            fn sub(self, other: Self) -> Self = f32x4_sub(self, other);
            fn add_product(self, a: Self, b: Self) -> Self = if cfg!(target_feature = "relaxed-simd") {
                f32x4_relaxed_madd(a, b, self)
            } else {
                self.add(f32x4_mul(a, b))
            };
            fn zip(self, other: Self) -> [Self; 2] =
                [i32x4_shuffle::<0, 4, 1, 5>(self, other), i32x4_shuffle::<2, 6, 3, 7>(self, other)];
        }
    }
}

#[cfg(not(any(
    target_arch = "x86_64",
    target_arch = "aarch64",
    all(target_arch = "wasm32", target_feature = "simd128")
)))]
mod target {
    use std::array::from_fn;

    pub type Baseline = [f32; 4];

    impl super::Vector for Baseline {
        type Element = f32;

        methods! {
            fn splat(value: f32) -> Self = [value; 4];
            fn add(self, other: Self) -> Self = from_fn(|lane| self[lane] + other[lane]);
            fn sub(self, other: Self) -> Self = from_fn(|lane| self[lane] - other[lane]);
            fn add_product(self, a: Self, b: Self) -> Self = from_fn(|lane| self[lane] + a[lane] * b[lane]);
            fn zip(self, other: Self) -> [Self; 2] = [0, 2].map(|i| [self[i], other[i], self[i + 1], other[i + 1]]);
        }
    }
}
