//! Outer, inner and cross products, and their kin.

use super::einsum::contract;
use crate::{
    ops::prelude::*,
    table::{CountOrLists, DimPairs},
};

ops! {
    /// The matrix of `input[i] * vec2[j]`.
    pub fn outer(input: Tensor, vec2: Tensor) -> Tensor
    compute {
        let (a, b) = (input.shape(), vec2.shape());
        ensure!(a.len() == 1 && b.len() == 1, Shape, "it takes two vectors, not {a} and {b}");
        input.unsqueeze(1)? * vec2
    }

    /// `beta * input + alpha * outer(vec1, vec2)`. If `beta` is 0, even NaN in `input` is ignored.
    [autocast(Autocast::Lower)]
    pub fn addr, addr_(input: Tensor, vec1: Tensor, vec2: Tensor;; beta: Scalar = 1, alpha: Scalar = 1) -> Tensor
    compute {
        let dtype = input.dtype().promote(vec1.dtype()).promote(vec2.dtype());
        for factor in [beta, alpha] {
            let fits = match factor {
                Scalar::Bool(_) => dtype == DType::Bool,
                Scalar::Int(_) => true,
                Scalar::Float(_) => dtype.is_floating_point(),
            };
            ensure!(fits, DType, "beta and alpha cannot be {factor} for {dtype}");
        }
        let product = vec1.to_dtype(dtype.widened())?.outer(vec2)?.mul(alpha)?;
        let input = input.to_dtype(dtype.widened())?.expand_as(&product)?;
        let is_ignored = Tensor::from_scalar((beta.to_f64() == 0.0).into(), DType::Bool)?;
        product.add(input.masked_fill(is_ignored, 0)?.mul(beta)?)?.to_dtype(dtype)
    }

    /// The sums of products along the last dimension of each, for all other indices of both. A 0-d tensor scales.
    [autocast(Autocast::Widest)]
    pub fn inner(input: Tensor, other: Tensor) -> Tensor
    compute {
        let (a, b) = (input.shape(), other.shape());
        let (Some(last), Some(same)) = (a.last(), b.last()) else { return input.mul(other) };
        ensure!(last == same, Shape, "cannot multiply {a} by {b}: last sizes {last} and {same} differ");
        contract(input, &other.movedim(-1, 0)?, 0, 1)
    }

    /// Sums products over the last `dims` dimensions of `a` and the first of `b`, or over two lists of dimensions.
    [autocast(Autocast::Widest)]
    pub fn tensordot(a: Tensor, b: Tensor; dims: DimPairs = 2) -> Tensor
    compute {
        match dims {
            CountOrLists::Lists(left, right) => tensordot(a, b, left, right),
            CountOrLists::Count(count) => {
                let most = a.dim().min(b.dim()) as i64;
                ensure!((0..=most).contains(&count), Value, "dims must be from 0 to {most}, not {count}");
                tensordot(a, b, &(-count..0).collect::<Vec<_>>(), &(0..count).collect::<Vec<_>>())
            }
        }
    }

    /// The Kronecker product: a copy of `other` for each element of `input`, scaled by that.
    pub fn kron(input: Tensor, other: Tensor) -> Tensor
    compute {
        let rank = input.dim().max(other.dim());
        let [a, b] = [input, other].map(|tensor| [&vec![1; rank - tensor.dim()], &*tensor.shape()].concat());
        let blocks = input.reshape(a.iter().flat_map(|&size| [size, 1]).collect::<Dims>())?;
        let within = other.reshape(b.iter().flat_map(|&size| [1, size]).collect::<Dims>())?;
        blocks.mul(within)?.reshape(a.iter().zip(b).map(|(a, b)| a * b).collect::<Dims>())
    }

    /// The cross products of the vectors along `dim`, which is by default the first dimension of size 3.
    [autocast(Autocast::Widest)]
    pub fn cross(input: Tensor, other: Tensor; dim: Option<i64>) -> Tensor
    compute {
        let shape = input.shape();
        let dim = dim.or(shape.iter().position(|&size| size == 3).map(|dim| dim as i64));
        cross(input, other, dim.ok_or_else(|| error!(Shape, "no dimension of {shape} has size 3"))?)
    }

    /// The cross products of the vectors along `dim`. The other dimensions broadcast.
    [named("cross"), at(Op::LINALG)]
    pub fn linalg_cross(input: Tensor, other: Tensor;; dim: i64 = -1) -> Tensor
    compute { cross(input, other, dim) }

    /// The dot products of the vectors along `dim`, after broadcasting.
    [at(Op::LINALG), autocast(Autocast::Lower)]
    pub fn vecdot(x: Tensor, y: Tensor;; dim: i64 = -1) -> Tensor
    compute {
        let dtype = same_dtype([x, y])?;
        check_float(dtype)?;
        let products = x.to_dtype(dtype.widened())?.mul(y.to_dtype(dtype.widened())?)?;
        products.sum_with(SumOptions::new().dim(dim))?.to_dtype(dtype)
    }
}

fn tensordot(a: &Tensor, b: &Tensor, left: &[i64], right: &[i64]) -> Result<Tensor> {
    ensure!(left.len() == right.len(), Value, "the lists of dimensions {left:?} and {right:?} differ in length");
    let (mut a_shape, mut b_shape) = (a.shape(), b.shape());
    for (&i, &j) in left.iter().zip(right) {
        let (i, j) = (existing_dim(i, a.dim())?, existing_dim(j, b.dim())?);
        let size = Dims::broadcast(&a_shape[i..=i], &b_shape[j..=j])?[0];
        (a_shape[i], b_shape[j]) = (size, size);
    }
    let count = left.len() as i64;
    let (last, first): (Vec<i64>, Vec<i64>) = ((-count..0).collect(), (0..count).collect());
    contract(&a.expand(a_shape)?.movedim(left, last)?, &b.expand(b_shape)?.movedim(right, first)?, 0, left.len())
}

fn cross(a: &Tensor, b: &Tensor, dim: i64) -> Result<Tensor> {
    let (dtype, left, right) = (same_dtype([a, b])?, a.shape(), b.shape());
    let dim = existing_dim(dim, left.len())?;
    ensure!(
        left.len() == right.len() && left[dim] == 3 && right[dim] == 3,
        Shape,
        "{left} and {right} must have one rank, and size 3 along dimension {dim}"
    );
    // The components in the orders y, z, x and z, x, y.
    let rotations = |vectors: &Tensor| -> Result<[Tensor; 2]> {
        let twice = Tensor::cat_with([vectors; 2], CatOptions::new().dim(dim))?.to_dtype(dtype.widened())?;
        Ok([twice.narrow(dim, 1, 3)?, twice.narrow(dim, 2, 3)?])
    };
    let (a, b) = (rotations(a)?, rotations(b)?);
    a[0].mul(&b[1])?.sub(a[1].mul(&b[0])?)?.to_dtype(dtype)
}
