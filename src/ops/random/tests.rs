//! Holds each random op to its distribution, on each device. The seeds are fixed, and a sound op would pass each
//! check for all but about one seed in 100,000.

use std::f64::consts::SQRT_2;

use crate::{DType, Device, Generator, Result, Tensor, options::*};

const SAMPLES: usize = 20_000;

/// Where a test draws from.
struct Source {
    device: Device,
    generator: Generator,
}

impl Source {
    fn new(device: Device, seed: u64) -> Self {
        Self { device, generator: Generator::new(seed) }
    }

    fn ones(&self, shape: &[usize], dtype: DType) -> Result<Tensor> {
        Tensor::ones_with(shape, OnesOptions::new().dtype(dtype).device(self.device))
    }

    fn floats(&self) -> Result<Tensor> {
        self.ones(&[SAMPLES], DType::Float32)
    }

    /// [`SAMPLES`] rows that each hold `row`.
    fn rows(&self, row: &[f32]) -> Result<Tensor> {
        Tensor::from_slice(row, [row.len()])?.to(self.device)?.expand([SAMPLES, row.len()])
    }
}

/// `drawn!(source, Tensor::rand_with(size), RandOptions.dtype(…))` is that call with the source's generator.
macro_rules! drawn {
    ($source:ident, $op:ident($($argument:expr),*), $options:ident $(.$option:ident($value:expr))*) => {
        Tensor::$op($($argument,)* $options::new().generator(&$source.generator)$(.$option($value))*)?
    };
}

fn on_each_device(test: fn(&Source) -> Result<()>) {
    test(&Source::new(Device::Cpu, 1)).unwrap();
    #[cfg(feature = "gpu")]
    {
        let _device = crate::gpu::tests::plain_device();
        test(&Source::new(Device::Gpu, 2)).unwrap();
    }
}

fn values(tensor: &Tensor) -> Vec<f64> {
    tensor.to_vec_blocking().unwrap()
}

fn normal_cdf(x: f64) -> f64 {
    0.5 * libm::erfc(-x / SQRT_2)
}

/// The Kolmogorov–Smirnov test, and that no sample says anything of the next.
#[track_caller]
fn assert_follows(samples: &Tensor, cdf: impl Fn(f64) -> f64) {
    let mut shares: Vec<_> = values(samples).into_iter().map(cdf).collect();
    let count = shares.len() as f64;
    let correlation = 12.0 * shares.windows(2).map(|pair| (pair[0] - 0.5) * (pair[1] - 0.5)).sum::<f64>() / count;
    assert!(correlation.abs() < 4.5 / count.sqrt(), "neighbours have a correlation of {correlation}");
    shares.sort_by(f64::total_cmp);
    let gap = shares.iter().zip(0..).map(|(share, at)| (share - f64::from(at) / count).abs()).fold(0.0, f64::max);
    assert!(gap < 2.5 / count.sqrt(), "the distribution function is off by {gap}");
}

/// That the samples are whole numbers from 0 up, each as frequent as its weight says. A weight of 0 allows none.
#[track_caller]
fn assert_weighted(samples: &Tensor, weights: &[f64]) {
    let (samples, total) = (values(samples), weights.iter().sum::<f64>());
    let counts: Vec<_> = (0..weights.len()).map(|at| samples.iter().filter(|&&x| x == at as f64).count()).collect();
    assert_eq!(counts.iter().sum::<usize>(), samples.len(), "some samples are out of range");
    for (&count, weight) in counts.iter().zip(weights) {
        let mean = samples.len() as f64 * weight / total;
        let deviation = (mean * (1.0 - weight / total)).sqrt();
        assert!((count as f64 - mean).abs() <= 4.5 * deviation, "the counts {counts:?} do not follow {weights:?}");
    }
}

#[test]
fn uniform_values() {
    on_each_device(|source| {
        assert_follows(&drawn!(source, rand_with(SAMPLES), RandOptions.device(source.device)), |x| x);
        assert_follows(&drawn!(source, rand_like_with(&source.floats()?), RandLikeOptions), |x| x);
        let stretched = drawn!(source, uniform__with(&source.floats()?), UniformOptions.from(-3.0).to(5.0));
        assert_follows(&stretched, |x| (x + 3.0) / 8.0);
        Ok(())
    });
}

#[test]
fn rounding_never_reaches_the_end_of_a_uniform_range() {
    on_each_device(|source| {
        for dtype in [DType::Float16, DType::BFloat16] {
            let samples = drawn!(source, rand_with(SAMPLES), RandOptions.dtype(dtype).device(source.device));
            assert!(values(&samples).iter().all(|x| (0.0..1.0).contains(x)));
            assert_follows(&samples, |x| x);
        }
        let narrow = drawn!(source, uniform__with(&source.floats()?), UniformOptions.from(1e6).to(1e6 + 1.0));
        assert!(values(&narrow).iter().all(|x| (1e6..1e6 + 1.0).contains(x)));
        Ok(())
    });
}

#[test]
fn normal_and_exponential_values() {
    on_each_device(|source| {
        assert_follows(&drawn!(source, randn_with(SAMPLES), RandnOptions.device(source.device)), normal_cdf);
        let halves = drawn!(source, randn_like_with(&source.floats()?), RandnLikeOptions.dtype(DType::Float16));
        assert_follows(&halves, normal_cdf);
        for samples in [
            drawn!(source, normal__with(&source.floats()?), NormalOptions.mean(1.0).std(3.0)),
            drawn!(source, normal_sized_with(1.0, 3.0, SAMPLES), NormalSizedOptions.device(source.device)),
            drawn!(source, normal_each_with(source.floats()?), NormalEachOptions.std(3.0)),
            drawn!(source, normal_each_with(1.0), NormalEachOptions.std(source.rows(&[3.0])?)),
        ] {
            assert_follows(&samples, |x| normal_cdf((x - 1.0) / 3.0));
        }
        let waits = drawn!(source, exponential__with(&source.floats()?), ExponentialOptions.lambd(4.0));
        assert_follows(&waits, |x| -(-4.0 * x).exp_m1());
        Ok(())
    });
}

#[test]
fn uniform_integers() {
    on_each_device(|source| {
        let like = |dtype| source.ones(&[SAMPLES], dtype);
        assert_weighted(&drawn!(source, randint_with(7, SAMPLES), RandintOptions.device(source.device)), &[1.0; 7]);
        assert_weighted(&drawn!(source, randint_like_with(&source.floats()?, 3), RandintLikeOptions), &[1.0; 3]);
        let shifted = drawn!(source, randint_like_from_with(&like(DType::Int8)?, -3, 2), RandintLikeFromOptions);
        assert_weighted(&(shifted + 3)?, &[1.0; 5]);
        assert_weighted(&drawn!(source, random__with(&like(DType::Bool)?), RandomOptions), &[1.0; 2]);
        assert_weighted(&drawn!(source, random__with(&like(DType::UInt8)?), RandomOptions), &[1.0; 256]);
        Ok(())
    });
}

#[test]
fn wide_ranges_of_integers_use_every_bit() {
    on_each_device(|source| {
        for (low, high) in [(0, 1 << 40), (-5, 3 << 50), (0, i64::MAX), (i64::MIN, i64::MAX)] {
            let samples =
                drawn!(source, randint_from_with(low, high, SAMPLES), RandintFromOptions.device(source.device));
            assert_follows(&samples, |x| (x - low as f64) / (high as f64 - low as f64));
            assert_weighted(&samples.bitwise_and(3)?, &[1.0; 4]);
        }
        Ok(())
    });
}

#[test]
fn permutations() {
    on_each_device(|source| {
        let order = drawn!(source, randperm_with(SAMPLES), RandpermOptions.device(source.device));
        assert!(values(&order.sort()?.0).into_iter().eq((0..SAMPLES).map(|at| at as f64)));
        // Any stretch of it is a fair sample of the whole.
        assert_follows(&order.narrow(0, 0, SAMPLES / 10)?, |x| x / SAMPLES as f64);
        Ok(())
    });
}

#[test]
fn coin_flips() {
    on_each_device(|source| {
        assert_weighted(&drawn!(source, bernoulli__with(&source.floats()?), BernoulliOptions.p(0.2)), &[0.8, 0.2]);
        let chances = [0.0, 0.01, 0.7, 1.0];
        let flips = drawn!(source, bernoulli_each_with(&source.rows(&chances)?), BernoulliEachOptions);
        for (column, chance) in chances.map(f64::from).into_iter().enumerate() {
            assert_weighted(&flips.select(1, column)?, &[1.0 - chance, chance]);
        }
        Ok(())
    });
}

#[test]
fn weighted_choices() {
    on_each_device(|source| {
        let weights = [0.0, 1.0, 0.0, 2.0, 5.0, 0.0];
        let (rows, weights) = (source.rows(&weights)?, weights.map(f64::from));
        assert_weighted(&drawn!(source, multinomial_with(&rows, 1), MultinomialOptions), &weights);
        let repeated =
            drawn!(source, multinomial_with(&rows.select(0, 0)?, SAMPLES), MultinomialOptions.replacement(true));
        assert_weighted(&repeated, &weights);

        // The second of two is drawn from what the first leaves.
        let pairs = drawn!(source, multinomial_with(&rows, 2), MultinomialOptions);
        let chance = |first: usize, second: usize| match first == second {
            true => 0.0,
            false => weights[first] * weights[second] / (8.0 - weights[first]),
        };
        let chances: Vec<_> = (0..36).map(|pair| chance(pair / 6, pair % 6)).collect();
        assert_weighted(&(pairs.select(1, 0)? * 6 + pairs.select(1, 1)?)?, &chances);
        Ok(())
    });
}

#[test]
fn dropout_scales_what_it_keeps_and_so_does_its_gradient() {
    on_each_device(|source| {
        let input = source.floats()?;
        input.set_requires_grad(true)?;
        let output = drawn!(source, dropout_with(&input), DropoutOptions.p(0.75));
        assert_weighted(&output, &[0.75, 0.0, 0.0, 0.0, 0.25]);
        output.sum()?.backward()?;
        assert_eq!(values(&input.grad().unwrap()), values(&output));

        let target = source.floats()?;
        drawn!(source, dropout_with(&target), DropoutOptions.inplace(true));
        assert_weighted(&target, &[0.5, 0.0, 0.5]);
        Ok(())
    });
}

#[test]
fn channels_are_dropped_whole_and_apart_from_each_other() {
    on_each_device(|source| {
        let ones = |shape: &[usize]| source.ones(shape, DType::Float32);
        for output in [
            drawn!(source, dropout1d_with(&ones(&[500, 2, 4])?), Dropout1dOptions),
            drawn!(source, dropout1d_with(&ones(&[1000, 4])?), Dropout1dOptions),
            drawn!(source, dropout2d_with(&ones(&[500, 2, 2, 2])?), Dropout2dOptions),
            drawn!(source, dropout3d_with(&ones(&[500, 2, 2, 1, 2])?), Dropout3dOptions),
            drawn!(source, dropout3d_with(&ones(&[1000, 2, 2, 1])?), Dropout3dOptions),
        ] {
            let kept_of_two = (output.view([500, 8])?.sum_with(SumOptions::new().dim(1))? / 8)?;
            assert_weighted(&kept_of_two, &[1.0, 2.0, 1.0]);
        }
        Ok(())
    });
}

/// A few values of each kind of draw, one after another.
fn medley(source: &Source) -> Result<Vec<f64>> {
    let weights = Tensor::from_slice(&[1.0f32, 4.0, 2.0, 1.0], [4])?.to(source.device)?;
    let draws = [
        drawn!(source, rand_with(7), RandOptions.device(source.device)),
        drawn!(source, randn_with(1001), RandnOptions.device(source.device)),
        drawn!(source, randint_with(1000, 9), RandintOptions.device(source.device)),
        drawn!(source, randperm_with(50), RandpermOptions.device(source.device)),
        drawn!(source, multinomial_with(&weights, 3), MultinomialOptions),
        drawn!(source, multinomial_with(&weights, 30), MultinomialOptions.replacement(true)),
        drawn!(source, dropout_with(&source.ones(&[33], DType::Float16)?), DropoutOptions),
    ];
    Ok(draws.iter().flat_map(values).collect())
}

#[test]
fn a_seed_names_a_stream() -> Result<()> {
    let source = Source::new(Device::Cpu, 7);
    let first = medley(&source)?;
    assert_ne!(medley(&source)?, first);
    assert_ne!(medley(&Source::new(Device::Cpu, 7 + (1 << 32)))?, first);
    source.generator.manual_seed(7);
    Tensor::rand(3)?;
    assert_eq!(medley(&source)?, first, "the default generator is another stream");
    Ok(())
}

#[cfg(feature = "gpu")]
#[test]
fn both_devices_draw_the_same_stream() -> Result<()> {
    let _device = crate::gpu::tests::plain_device();
    let (on_cpu, on_gpu) = (medley(&Source::new(Device::Cpu, 7))?, medley(&Source::new(Device::Gpu, 7))?);
    // Only normal values differ, by the rounding of their logarithms and sines.
    assert!(on_cpu.iter().zip(&on_gpu).all(|(a, b)| (a - b).abs() < 1e-5));
    Ok(())
}
