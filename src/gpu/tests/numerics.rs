//! Every function of the formula vocabulary. Floats are held to the CPU's `float64` answers, within each one's bound.

use super::{device, rig::*};
use crate::{
    DType::{self, *},
    Device, Result,
    kernel::{Formula, Input},
    tensor::Window,
};

/// `(name, formula)` for each function, called on the operands and then wrapped.
macro_rules! calls {
    ($kind:ident $operands:tt: $($function:ident)*) => { [$((stringify!($function), calls!(@ $kind $operands $function))),*] };
    (@ float($($x:ident),*) $function:ident) => { formula!(|$($x),*| float: $function($($x),*)) };
    (@ int($($x:ident),*) $function:ident) => { formula!(|$($x),*| int: $function($($x),*)) };
    (@ float_test($($x:ident),*) $function:ident) => { formula!(|$($x),*| float: truth($function($($x),*))) };
    (@ int_test($($x:ident),*) $function:ident) => { formula!(|$($x),*| int: truth($function($($x),*))) };
}

fn apply<T: bytemuck::Pod>(rig: &Rig, formula: &'static Formula, dtype: DType, columns: &[Vec<T>]) -> Result<Window> {
    let windows: Vec<_> = columns.iter().map(|column| rig.holding(column, &[column.len()], dtype)).collect();
    let out = windows[0].copied(dtype)?;
    rig.kernels.map(formula, dtype, &windows.into_iter().map(Input::Window).collect::<Vec<_>>(), &out).map(|()| out)
}

/// Every pair of `special`, and then each of `ordinary` with another.
fn pairs<T: Copy>(special: &[T], ordinary: &[T]) -> Vec<Vec<T>> {
    let all = special.iter().flat_map(|&a| special.iter().map(move |&b| (a, b)));
    let (a, b) = all.chain((0..ordinary.len()).map(|i| (ordinary[i], ordinary[i * 7919 % ordinary.len()]))).unzip();
    vec![a, b]
}

fn special_floats() -> Vec<f32> {
    let sizes =
        [0.0, 1e-30, 1e-9, 0.1, 0.5, 0.999_999, 1.0, 1.000_001, 1.5, 2.0, 2.5, 3.0, 10.0, 15.0, 88.5, 89.3, 1000.0];
    let huge = [8_388_607.5, 16_777_216.0, 1e20, f32::MAX, f32::INFINITY, f32::NAN];
    sizes.into_iter().chain(huge).flat_map(|size| [size, -size]).collect()
}

/// Dense where functions bend, and a sample of every normal magnitude.
fn ordinary_floats() -> Vec<f32> {
    let mut rig = Rig::on(Device::Cpu);
    let mut draw = |i: usize| match [1.0, 3.0, 12.0, 110.0].get(i % 5) {
        Some(range) => rig.real() * range,
        None => (rig.real() * 125.0).exp2().copysign(rig.real()),
    };
    (0..20_000).map(|i| draw(i) as f32).collect()
}

/// How far a result may be from the true one.
#[derive(Clone, Copy)]
enum Bound {
    Rounded,
    Ulps(f64),
    /// Of `1 + |result|`.
    Fraction(f64),
}

fn hold(functions: &[(&str, &'static Formula)], bound: Bound, columns: &[Vec<f32>]) {
    let wide: Vec<Vec<f64>> = columns.iter().map(|column| column.iter().map(|&x| x.into()).collect()).collect();
    for &(name, formula) in functions {
        let truth: Vec<f64> = read(&apply(&Rig::on(Device::Cpu), formula, Float64, &wide).unwrap()).unwrap();
        let actual: Vec<f32> = read(&apply(&Rig::on(Device::Gpu), formula, Float32, columns).unwrap()).unwrap();
        let wrong = truth.into_iter().zip(actual).enumerate().filter(|&(_, (truth, actual))| {
            let error = (f64::from(actual) - truth).abs();
            // A driver may flush subnormal results to zero.
            let close = match bound {
                Bound::Rounded => false,
                Bound::Ulps(ulps) => {
                    error <= (ulps * truth.abs() * f64::from(f32::EPSILON)).max(f32::MIN_POSITIVE.into())
                }
                Bound::Fraction(fraction) => error <= fraction * (1.0 + truth.abs()),
            };
            let same = actual.to_bits() == (truth as f32).to_bits() || (actual.is_nan() && truth.is_nan());
            let zeros_differ = truth == 0.0 && actual == 0.0 && matches!(bound, Bound::Ulps(_));
            !(same || (close && truth.is_finite() && !zeros_differ))
        });
        let wrong = wrong.map(|(at, (truth, actual))| {
            format!(
                "{name}{:?} = {actual:e}, not {truth:e}",
                columns.iter().map(|column| column[at]).collect::<Vec<_>>()
            )
        });
        assert_eq!(wrong.take(8).collect::<Vec<_>>(), [""; 0]);
    }
}

fn singles() -> [Vec<f32>; 1] {
    [[special_floats(), ordinary_floats()].concat()]
}

#[test]
fn exact_functions_are_exact() {
    let _device = device();
    hold(&calls!(float(x): abs floor ceil trunc round sqrt), Bound::Rounded, &singles());
    hold(&calls!(float_test(x): nonzero is_nan is_inf is_finite sign_bit), Bound::Rounded, &singles());
    let constants = formula!(|x| float: choose(lt(x, 1.0), -infinity(), nan()));
    hold(&[("constants", constants)], Bound::Rounded, &singles());
    let pairs = pairs(&[special_floats(), vec![1e-40, -3e-45]].concat(), &ordinary_floats());
    hold(&calls!(float(a, b): copysign quotient fmod), Bound::Rounded, &pairs);
    hold(&calls!(float_test(a, b): lt le gt ge eq ne), Bound::Rounded, &pairs);
    // Either zero may win a tie.
    hold(&calls!(float(a, b): min max), Bound::Fraction(0.0), &pairs);
}

#[test]
fn exponentials_keep_their_bounds() {
    let _device = device();
    hold(
        &calls!(float(x): exp exp2 expm1 log log2 log10 log1p sinh cosh tanh sigmoid asinh acosh atanh),
        Bound::Ulps(8.0),
        &singles(),
    );
    hold(&calls!(float(a, b): pow), Bound::Ulps(256.0), &pairs(&special_floats(), &ordinary_floats()));
    hold(&calls!(float(a, b): hypot), Bound::Ulps(2.0), &pairs(&special_floats(), &ordinary_floats()));
}

#[test]
fn whole_answers_are_whole() {
    let _device = device();
    let (bases, exponents) = (-15..=15).flat_map(|base| (0..=6).map(move |power| (base as f32, power as f32))).unzip();
    hold(&calls!(float(a, b): pow), Bound::Rounded, &[bases, exponents]);
    hold(&calls!(float(x): log10), Bound::Rounded, &[(0..=10).map(|power| 10f32.powi(power)).collect()]);
    hold(&calls!(float(x): log2), Bound::Rounded, &[(-126..=127).map(|power| 2f32.powi(power)).collect()]);
    hold(&calls!(float(x): exp2), Bound::Rounded, &[(-149..=128).map(|power| power as f32).collect()]);
}

#[test]
fn circular_functions_keep_their_bounds() {
    let _device = device();
    hold(&calls!(float(x): sin cos tan asin acos atan), Bound::Ulps(8.0), &singles());
    hold(&calls!(float(a, b): atan2), Bound::Ulps(8.0), &pairs(&special_floats(), &ordinary_floats()));
}

#[test]
fn error_functions_keep_their_bounds() {
    let _device = device();
    hold(&calls!(float(x): erf erfc erfinv), Bound::Ulps(16.0), &singles());
}

#[test]
fn gamma_functions_keep_their_bounds() {
    let _device = device();
    hold(&calls!(float(x): lgamma digamma tetragamma), Bound::Fraction(1e-5), &singles());
    // At its poles PyTorch's trigamma is whatever sin(πx) rounds to.
    let [mut values] = singles();
    values.retain(|&x| x >= 0.0 || x != x.trunc());
    hold(&calls!(float(x): trigamma), Bound::Fraction(1e-5), &[values]);
}

#[test]
fn integer_functions_are_exact() {
    let _device = device();
    let mut rig = Rig::on(Device::Cpu);
    let edges = [0, 1, 2, 3, 7, 31, 32, 33, 63, 64, 127, 1 << 31, (1 << 31) - 1, 1 << 32, i64::MAX, i64::MIN];
    let special: Vec<i64> = edges.into_iter().flat_map(|edge| [edge, edge.wrapping_neg()]).collect();
    let ordinary: Vec<i64> = (0..3000).map(|_| rig.bits() as i64 >> rig.below(64)).collect();
    let wide = pairs(&special, &ordinary);
    let narrow: Vec<Vec<i32>> = wide.iter().map(|column| column.iter().map(|&x| x as i32).collect()).collect();

    let binary = calls!(int(a, b): add sub mul min max div rem pow gcd and or xor shl shr);
    let tests = calls!(int_test(a, b): lt le gt ge eq ne);
    let constants = [("constants", formula!(|a| int: choose(nonzero(a), int(-7), int(2147483647))))];
    let unary = calls!(int(a): neg abs not);
    for (operands, functions) in [(2, &binary[..]), (2, &tests), (1, &unary), (1, &constants)] {
        for &(name, formula) in functions {
            compare((name, Int64), 0.0, |rig| apply(rig, formula, Int64, &wide[..operands]));
            compare((name, Int32), 0.0, |rig| apply(rig, formula, Int32, &narrow[..operands]));
        }
    }
}
