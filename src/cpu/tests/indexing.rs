//! Gather, scatter and pooling.

use super::support::*;
use crate::{
    DType::*,
    ErrorKind,
    cpu::Cpu,
    kernel::{Backend, Fold, Negatives, Pooling, Slide, adaptive_range},
    tensor::Window,
};

const SHAPE: [usize; 3] = [3, 5, 4];

/// Indices for dimension 1 of [`SHAPE`], some negative, with the place that each picks.
fn picks() -> impl Iterator<Item = (Window, Vec<usize>)> {
    let whole_rows = expanded(&seeded(5, &[7, 1], Int32), &[3, 7, 4]);
    layouts(5, &[2, 6, 3], Int64).into_iter().chain([whole_rows, seeded(5, &[3, 0, 4], Int64)]).map(|index| {
        let picked = indices(index.shape()).zip(values(&index));
        let places = picked.map(|(at, index)| flat(&[at[0], index.rem_euclid(5.0) as usize, at[2]], &SHAPE)).collect();
        (index, places)
    })
}

#[test]
fn gather_picks_elements_and_rows() {
    for ((index, places), dtype) in picks().zip([Int8, Float16, Int64, Float32, Float32]) {
        for input in layouts(1, &SHAPE, dtype) {
            let (out, all) = (empty(index.shape(), dtype), values(&input));
            Cpu.gather(&input, 1, &index, Negatives::Wrap, &out).unwrap();
            assert_eq!(values(&out), places.iter().map(|&place| all[place]).collect::<Vec<_>>());
        }
    }
}

#[test]
fn scatter_overwrites_and_folds() {
    for ((index, places), dtype) in picks().zip([Int16, Float16, Int64, Float32, Float32]) {
        for fold in [None, Some(Fold::Sum), Some(Fold::Max)] {
            for out in layouts(1, &SHAPE, dtype) {
                let (source, mut expected) = (seeded(2, index.shape(), dtype), values(&out));
                for (&place, value) in places.iter().zip(values(&source)) {
                    expected[place] = fold.map_or(value, |fold| folded(fold, expected[place], value));
                }
                Cpu.scatter(fold, &source, 1, &index, Negatives::Wrap, &out).unwrap();
                assert_eq!(values(&out), expected);
            }
        }
    }
}

#[test]
fn scatter_reads_its_own_storage_as_it_was() {
    let all = window(&[1.0, 2.0, 3.0, 4.0], &[2, 2], Float32);
    let [source, out] = [0, 1].map(|column| all.with_layout(all.layout.clone().selected(1, column)));
    Cpu.scatter(None, &source, 0, &window(&[1.0, 0.0], &[2], Int64), Negatives::Refuse, &out).unwrap();
    assert_eq!(values(&all), [1.0, 3.0, 3.0, 1.0]);
}

#[test]
fn a_bad_index_is_an_error_and_changes_nothing() {
    let (out, source) = (window(&[1.0; 3], &[3], Float32), window(&[9.0; 2], &[2], Float32));
    for (bad, negatives) in
        [(3.0, Negatives::Wrap), (-4.0, Negatives::Wrap), (-1.0, Negatives::Refuse), (4294967296.0, Negatives::Wrap)]
    {
        let index = window(&[0.0, bad], &[2], Int64);
        let error = Cpu.scatter(None, &source, 0, &index, negatives, &out).unwrap_err();
        assert_eq!(error.to_string(), format!("index {bad} is out of bounds for dimension 0 with size 3"));
        assert_eq!(Cpu.gather(&out, 0, &index, negatives, &source).unwrap_err().kind(), ErrorKind::Index);
        assert_eq!(values(&out), [1.0; 3]);
    }
}

#[test]
fn a_pool_of_nothing_but_padding_is_minus_infinity() {
    let straddling = Slide { size: 2, stride: 1, padding: 1, dilation: 2 };
    let (out, found) = (empty(&[1; 4], Float32), empty(&[1; 4], Int64));
    let pooling = Pooling::Sliding([Slide::UNIT, Slide::UNIT, straddling]);
    Cpu.max_pool(&pooling, &window(&[3.0], &[1; 4], Float32), &out, &found).unwrap();
    assert_eq!([values(&out), values(&found)], [[f64::NEG_INFINITY], [0.0]]);
}

#[test]
fn a_dilation_far_past_the_plane_does_not_wrap() {
    // So many rows of 4 come to the whole address space.
    let far = usize::MAX / 4 + 1;
    let input = seeded(1, &[1, 1, 4, 4], Float32);
    let first_row = values(&input)[..4].to_vec();
    for (size, padding, dilation, expected) in [(1, 0, far, first_row), (2, 1, far + 1, vec![f64::NEG_INFINITY; 4])] {
        let pooling = Pooling::Sliding([Slide::UNIT, Slide { size, stride: 1, padding, dilation }, Slide::UNIT]);
        let (out, found) = (empty(&[1, 1, 1, 4], Float32), empty(&[1, 1, 1, 4], Int64));
        Cpu.max_pool(&pooling, &input, &out, &found).unwrap();
        assert_eq!(values(&out), expected);
    }
}

#[test]
fn pools_slide_and_adapt() {
    let slides = [[2, 1, 0, 1], [3, 2, 1, 1], [3, 3, 1, 2]];
    let slides = slides.map(|[size, stride, padding, dilation]| Slide { size, stride, padding, dilation });
    let (inputs, outputs) = ([5, 3, 6, 8], [5, 2, 4, 3]);
    let plane = inputs[1..].iter().product::<usize>();
    let mut xs = values(&seeded(1, &inputs, Float32));
    (xs[10], xs[12]) = (f64::NAN, f64::NAN);
    xs[plane..2 * plane].fill(f64::NEG_INFINITY);
    for (pooling, dtype) in
        [(Pooling::Sliding(slides), Float32), (Pooling::Adaptive, Float16), (Pooling::Adaptive, Float64)]
    {
        let covers = |axis: usize, output: usize, input: usize| match (pooling, slides[axis]) {
            (Pooling::Adaptive, _) => adaptive_range(output, inputs[axis + 1], outputs[axis + 1]).contains(&input),
            (_, slide) => {
                (0..slide.size).any(|tap| output * slide.stride + tap * slide.dilation == input + slide.padding)
            }
        };
        let (input, grad) = (window(&xs, &inputs, dtype), seeded(2, &outputs, dtype));
        let (mut maxima, mut places, mut sums, mut grads) = (vec![], vec![], vec![], vec![0.0; xs.len()]);
        for (o, grad) in indices(&outputs).zip(values(&grad)) {
            let pool = indices(&inputs[1..]).filter(|i| (0..3).all(|axis| covers(axis, o[axis + 1], i[axis])));
            let pool: Vec<_> = pool.map(|i| o[0] * plane + flat(&i, &inputs[1..])).collect();
            let best =
                pool.iter().fold(pool[0], |best, &at| if xs[at] > xs[best] || xs[at].is_nan() { at } else { best });
            maxima.push(xs[best]);
            places.push((best % plane) as f64);
            sums.push(pool.iter().map(|&at| xs[at]).sum());
            pool.iter().for_each(|&at| grads[at] += grad);
        }
        let (out, found, back) = (empty(&outputs, dtype), empty(&outputs, Int64), empty(&inputs, dtype));
        Cpu.max_pool(&pooling, &input, &out, &found).unwrap();
        assert_close(&values(&out), &maxima, 0.0);
        Cpu.sum_pool(&pooling, &input, &out).unwrap();
        assert_close(&values(&out), &sums, 0.0);
        Cpu.sum_pool_grad(&pooling, &grad, &back).unwrap();
        assert_eq!((values(&found), values(&back)), (places, grads));
    }
}
