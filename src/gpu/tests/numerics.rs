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
    ($kind:ident $operands:tt: $($function:ident)*) => {
        [$((stringify!($function), calls!(@ $kind $operands $function))),*]
    };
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
    (0..50_000).map(|i| draw(i) as f32).collect()
}

/// How far a result may be from the true one.
#[derive(Clone, Copy)]
enum Bound {
    Rounded,
    /// A result smaller than `floor` has the ULP of `floor`.
    Ulps {
        most: f64,
        floor: f64,
    },
}

impl Bound {
    /// What the comment above the function says.
    fn stated(name: &str) -> Self {
        let (before, _) = MATHS.iter().find_map(|file| file.split_once(&format!("\nfn f32_{name}("))).expect(name);
        let comment = before.rsplit("\n\n").next().unwrap();
        let (_, claim) = comment.rsplit_once("Within ").unwrap_or_else(|| panic!("{name} states no bound"));
        let (most, rest) = claim.split_once(" ULP").expect(name);
        Self::Ulps { most: most.parse().expect(name), floor: rest.starts_with(", or as many of 1").into() }
    }

    fn admits(self, actual: f32, truth: f64) -> bool {
        if actual.to_bits() == (truth as f32).to_bits() || (actual.is_nan() && truth.is_nan()) {
            return true;
        }
        let Self::Ulps { most, floor } = self else { return false };
        let ulp = truth.abs().max(floor).log2().floor().exp2() * f64::from(f32::EPSILON);
        // A driver may flush subnormal results to zero.
        let is_close = (f64::from(actual) - truth).abs() <= (most * ulp).max(f32::MIN_POSITIVE.into());
        let zeros_differ = truth == 0.0 && actual == 0.0 && floor == 0.0;
        is_close && truth.is_finite() && !zeros_differ
    }
}

const MATHS: [&str; 4] = [
    include_str!("../../../shaders/prelude/exponential.wgsl"),
    include_str!("../../../shaders/prelude/special.wgsl"),
    include_str!("../../../shaders/prelude/trigonometric.wgsl"),
    include_str!("../../../shaders/prelude/float.wgsl"),
];

fn hold(functions: &[(&str, &'static Formula)], bound: Bound, columns: &[Vec<f32>]) {
    let wide: Vec<Vec<f64>> = columns.iter().map(|column| column.iter().map(|&x| x.into()).collect()).collect();
    for &(name, formula) in functions {
        let truth: Vec<f64> = read(&apply(&Rig::on(Device::Cpu), formula, Float64, &wide).unwrap()).unwrap();
        let actual: Vec<f32> = read(&apply(&Rig::on(Device::Gpu), formula, Float32, columns).unwrap()).unwrap();
        let wrong = (0..truth.len()).filter(|&at| !bound.admits(actual[at], truth[at])).map(|at| {
            let arguments: Vec<_> = columns.iter().map(|column| column[at]).collect();
            format!("{name}{arguments:?} = {:e}, not {:e}", actual[at], truth[at])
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
    hold(&calls!(float(a, b): min max), Bound::Ulps { most: 0.0, floor: 1.0 }, &pairs);
}

#[test]
fn every_maths_function_keeps_its_stated_bound() {
    let _device = device();
    let unary = calls!(float(x):
        exp exp2 expm1 log log2 log10 log1p sinh cosh tanh sigmoid asinh acosh atanh
        sin cos tan asin acos atan erf erfc erfinv lgamma digamma trigamma tetragamma
    );
    let binary = calls!(float(a, b): pow hypot atan2);
    // The rest of `float.wgsl` is exact.
    for declaration in MATHS[..3].iter().flat_map(|file| file.split("\nfn f32_").skip(1)) {
        let (name, _) = declaration.split_once('(').unwrap();
        assert!(unary.iter().chain(&binary).any(|&(tested, _)| tested == name), "{name} has no test");
    }
    for function @ (name, _) in unary {
        let [mut values] = singles();
        // At its poles PyTorch's trigamma is whatever sin(πx) rounds to.
        values.retain(|&x| name != "trigamma" || x >= 0.0 || x != x.trunc());
        hold(&[function], Bound::stated(name), &[values]);
    }
    for function @ (name, _) in binary {
        hold(&[function], Bound::stated(name), &pairs(&special_floats(), &ordinary_floats()));
    }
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
