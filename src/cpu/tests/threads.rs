//! Results do not depend on the number of threads.

use super::support::*;
use crate::{
    DType::Float32,
    ErrorKind,
    cpu::{Cpu, access::buffer, num_threads, parallel, set_num_threads},
    kernel::{Backend, Convolution, Distribution, Fold, Philox, Slide},
    tensor::Window,
};

fn random(shape: &[usize]) -> Window {
    let out = empty(shape, Float32);
    Cpu.random(Distribution::Normal, Philox { seed: 1, counter: 0 }, &out).unwrap();
    out
}

/// The bytes that kernels give at sizes that are shared out.
fn results() -> [Vec<u8>; 8] {
    let (wide, image) = (random(&[350, 610]), random(&[20, 2, 1, 24, 24]));
    let tall = wide.with_layout(wide.layout.clone().transposed(0, 1));
    let same = Slide { size: 3, stride: 1, padding: 1, dilation: 1 };
    let geometry = Convolution { axes: [Slide::UNIT, same, same], groups: 1 };
    let shapes: [&[usize]; 8] =
        [&[610, 350], &[1, 1], &[1, 610], &[2, 610], &[2, 350], &[230, 150], &[20, 6, 1, 24, 24], &[6, 2, 1, 3, 3]];
    let outs = shapes.map(|shape| empty(shape, Float32));
    Cpu.copy(&tall, &outs[0]).unwrap();
    Cpu.reduce(Fold::Sum, &wide, 1.0, &outs[1]).unwrap();
    Cpu.reduce(Fold::Sum, &wide, 1.0, &outs[2]).unwrap();
    Cpu.matmul(&random(&[2, 350]), &wide, None, &outs[3]).unwrap();
    Cpu.matmul(&random(&[2, 610]), &tall, None, &outs[4]).unwrap();
    Cpu.matmul(&random(&[230, 90]), &random(&[90, 150]), None, &outs[5]).unwrap();
    Cpu.convolve(&geometry, &image, &random(shapes[7]), None, &outs[6]).unwrap();
    Cpu.convolve_weight_grad(&geometry, &outs[6], &image, &outs[7]).unwrap();
    outs.map(|out| buffer(&out.storage).with_bytes(<[u8]>::to_vec))
}

#[test]
fn any_number_of_threads_gives_the_same_bits() {
    let before = num_threads();
    let [alone, shared] = [1, 3].map(|threads| {
        set_num_threads(threads).unwrap();
        assert_eq!(num_threads(), threads);
        results()
    });
    assert!(alone == shared);
    let failed =
        parallel::for_ranges(100, 1 << 20, &|items| if items.contains(&70) { bail!(Value, "70") } else { Ok(()) });
    assert_eq!(failed.unwrap_err().to_string(), "70");
    assert_eq!(set_num_threads(0).unwrap_err().kind(), ErrorKind::Value);
    set_num_threads(before).unwrap();
}
