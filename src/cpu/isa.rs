//! Picks the instruction set at run time, and compiles loops once for each.

/// The vector instructions that kernels may use, from the narrowest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Isa {
    /// What the build assumes: SSE2, NEON or wasm SIMD.
    Baseline,
    /// With FMA.
    #[cfg(target_arch = "x86_64")]
    Avx2,
    /// F, BW, DQ and VL.
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

#[cfg(test)]
thread_local! {
    static LIMIT: std::cell::Cell<Option<Isa>> = const { std::cell::Cell::new(None) };
}

impl Isa {
    /// The widest that this processor has.
    #[inline]
    pub fn best() -> Self {
        #[cfg(test)]
        if let Some(limit) = LIMIT.get() {
            return limit;
        }
        #[cfg(target_arch = "x86_64")]
        {
            use std::{is_x86_feature_detected as has, sync::LazyLock};
            static BEST: LazyLock<Isa> = LazyLock::new(|| match has!("avx2") && has!("fma") {
                true if has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl") => Isa::Avx512,
                true => Isa::Avx2,
                false => Isa::Baseline,
            });
            *BEST
        }
        #[cfg(not(target_arch = "x86_64"))]
        Self::Baseline
    }

    /// Runs `test` with each instruction set that this processor has as the best.
    #[cfg(test)]
    pub fn for_each(mut test: impl FnMut()) {
        #[cfg(target_arch = "x86_64")]
        let all = [Self::Baseline, Self::Avx2, Self::Avx512];
        #[cfg(not(target_arch = "x86_64"))]
        let all = [Self::Baseline];
        let best = Self::best();
        for isa in all.into_iter().filter(|&isa| isa <= best) {
            LIMIT.set(Some(isa));
            test();
        }
        LIMIT.set(None);
    }
}

/// Defines a function whose loops are auto-vectorised for [`Isa::best`]. What it calls must be `#[inline(always)]`.
///
/// rustc never fuses or reorders float arithmetic, so every version gives the same bits.
macro_rules! vectorized {
    (
        $(#[$meta:meta])*
        $vis:vis fn $name:ident $(<$($T:ident: $bound:path),*>)? ($($arg:ident: $type:ty),* $(,)?) $(-> $result:ty)?
        $body:block
    ) => {
        $(#[$meta])*
        #[inline(never)]
        #[allow(unsafe_code)]
        $vis fn $name $(<$($T: $bound),*>)? ($($arg: $type),*) $(-> $result)? {
            #[inline(always)]
            fn baseline $(<$($T: $bound),*>)? ($($arg: $type),*) $(-> $result)? $body

            #[cfg(target_arch = "x86_64")]
            #[target_feature(enable = "avx2,fma")]
            fn avx2 $(<$($T: $bound),*>)? ($($arg: $type),*) $(-> $result)? { baseline$(::<$($T),*>)?($($arg),*) }

            #[cfg(target_arch = "x86_64")]
            #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
            fn avx512 $(<$($T: $bound),*>)? ($($arg: $type),*) $(-> $result)? { baseline$(::<$($T),*>)?($($arg),*) }

            match $crate::cpu::Isa::best() {
                $crate::cpu::Isa::Baseline => baseline$(::<$($T),*>)?($($arg),*),
                // SAFETY: the processor has these features.
                #[cfg(target_arch = "x86_64")]
                $crate::cpu::Isa::Avx2 => unsafe { avx2$(::<$($T),*>)?($($arg),*) },
                // SAFETY: the processor has these features.
                #[cfg(target_arch = "x86_64")]
                $crate::cpu::Isa::Avx512 => unsafe { avx512$(::<$($T),*>)?($($arg),*) },
            }
        }
    };
}
