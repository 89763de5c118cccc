//! Small workloads of awkward sizes, which between them reach each kernel that shapes can pick.

use crate::{
    seeded::InputSpec,
    workload::{Kind, Workload},
};

/// Each of `inputs` is a shape, and whether the operand is its transpose.
fn workload(name: String, kind: Kind, half: bool, inputs: &[(&[usize], bool)]) -> Workload {
    let input =
        |&(shape, transposed): &(&[usize], bool)| InputSpec { shape: shape.into(), transposed, ..InputSpec::default() };
    Workload { name, kind, half, inputs: inputs.iter().map(input).collect() }
}

/// The kernel, and the batches, rows, depth and columns.
const PRODUCTS: [(&str, [usize; 4]); 9] = [
    ("thin", [3, 2, 37, 5]),
    ("thin, split", [1, 1, 70_001, 1]),
    ("thin quads", [1, 1, 772, 132]),
    ("thin quads, several rows", [2, 4, 268, 260]),
    ("tiles", [2, 67, 131, 65]),
    ("tiles, split", [1, 33, 2101, 35]),
    ("quad tiles of 64", [2, 68, 132, 76]),
    ("quad tiles of 64, split", [1, 36, 2100, 44]),
    ("quad tiles of 128", [128, 68, 12, 72]),
];

/// The kernel, and the queries, keys and width.
const ATTENTIONS: [(&str, Kind, [usize; 3]); 4] = [
    ("one query", Kind::Attention, [1, 301, 24]),
    ("one query, split keys", Kind::Attention, [1, 1301, 72]),
    ("tiles", Kind::Attention, [131, 77, 72]),
    ("tiles, causal, backward", Kind::AttentionTrain, [131, 131, 24]),
];

pub fn all() -> Vec<Workload> {
    let mut all = Vec::new();
    for half in [false, true] {
        let dtype = if half { "float16" } else { "float32" };
        for (kernel, [batches, m, k, n]) in PRODUCTS {
            for (form, left, right) in
                [("nn", false, false), ("nt", false, true), ("tn", true, false), ("tt", true, true)]
            {
                let a = if left { [batches, k, m] } else { [batches, m, k] };
                let b = if right { [batches, n, k] } else { [batches, k, n] };
                let name = format!("matmul, {kernel}, {form}, {dtype}");
                all.push(workload(name, Kind::Matmul, half, &[(&a, left), (&b, right)]));
            }
        }
        for (kernel, kind, [queries, keys, width]) in ATTENTIONS {
            let (query, key) = ((&[2, queries, 3, width][..], false), (&[2, keys, 3, width][..], false));
            all.push(workload(format!("attention, {kernel}, {dtype}"), kind, half, &[query, key, key]));
        }
        let (image, filters) = ((&[3, 13, 19, 17][..], false), (&[35, 13, 3, 3][..], false));
        all.push(workload(format!("convolution, {dtype}"), Kind::Conv, half, &[image, filters]));
        for length in [5, 1031] {
            all.push(workload(format!("softmax of {length}, {dtype}"), Kind::Softmax, half, &[(&[67, length], false)]));
        }
    }
    all
}
