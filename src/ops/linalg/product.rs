//! The matrix products that are nodes of the graph, and the one call of the kernel that they share.

use crate::ops::prelude::*;

/// How many terms of an integer product are held at once.
const INTEGER_TERMS: usize = 1 << 22;

ops! {
    /// The product of two matrices.
    [autocast(Autocast::Lower)]
    pub fn mm(input: Tensor, mat2: Tensor) -> Tensor
    compute { check_ranks(input, mat2, [2, 2]).and_then(|()| multiply(input, mat2, None)) }
    backward MmBackward0 {
        input: |grad, mat2| product_like(input, &grad, &mat2.t()?),
        mat2: |grad, input| product_like(mat2, &input.t()?, &grad),
    }

    /// The products of two equally long batches of matrices.
    [autocast(Autocast::Lower)]
    pub fn bmm(input: Tensor, mat2: Tensor) -> Tensor
    compute { check_ranks(input, mat2, [3, 3]).and_then(|()| input.batched_product(mat2, None)) }

    /// `input @ other + bias`, where batch dimensions broadcast, and `bias` to the result. The caller
    /// checks that the inner sizes agree.
    pub(crate) fn batched_product(input: Tensor, other: Tensor, bias: Option<Tensor>) -> Tensor
    compute { multiply(input, other, bias) }
    backward BmmBackward0 {
        input: |grad, other| product_like(input, &grad, &other.mt()?),
        other: |grad, input| product_like(other, &input.mt()?, &grad),
        bias: |grad| grad,
    }

    /// The product of a matrix and a vector.
    [autocast(Autocast::Lower)]
    pub fn mv(input: Tensor, vec: Tensor) -> Tensor
    compute {
        check_ranks(input, vec, [2, 1])?;
        multiply(input, &vec.unsqueeze(1)?, None)?.view(input.shape()[0])
    }
    backward MvBackward0 { input: |grad, vec| grad.unsqueeze(1)? * vec, vec: |grad, input| input.t()?.mv(grad) }

    /// The sum of the products of two vectors' elements.
    [autocast(Autocast::Widest)]
    pub fn dot(input: Tensor, tensor: Tensor) -> Tensor
    compute {
        check_ranks(input, tensor, [1, 1])?;
        multiply(&input.unsqueeze(0)?, &tensor.unsqueeze(1)?, None)?.squeeze()
    }
    backward DotBackward0 { input: |grad, tensor| grad * tensor, tensor: |grad, input| grad * input }

    /// `beta * input + alpha * (mat1 @ mat2)`. If `beta` is 0, even NaN in `input` is ignored.
    [autocast(Autocast::Lower)]
    pub fn addmm, addmm_(input: Tensor, mat1: Tensor, mat2: Tensor;; beta: Scalar = 1, alpha: Scalar = 1) -> Tensor
    compute { check_ranks(mat1, mat2, [2, 2]).and_then(|()| multiply_add(input, mat1, mat2, beta, alpha)) }
    backward AddmmBackward0 {
        input: |grad| scaled(grad, beta),
        mat1: |grad, mat2| scaled(product_like(mat1, &grad, &mat2.t()?)?, alpha),
        mat2: |grad, mat1| scaled(product_like(mat2, &mat1.t()?, &grad)?, alpha),
    }

    /// `addmm` for batches of matrices.
    [autocast(Autocast::Lower)]
    pub fn baddbmm, baddbmm_(
        input: Tensor, batch1: Tensor, batch2: Tensor;; beta: Scalar = 1, alpha: Scalar = 1
    ) -> Tensor
    compute { check_ranks(batch1, batch2, [3, 3]).and_then(|()| multiply_add(input, batch1, batch2, beta, alpha)) }
    backward BaddbmmBackward0 {
        input: |grad| scaled(grad, beta),
        batch1: |grad, batch2| scaled(product_like(batch1, &grad, &batch2.mt()?)?, alpha),
        batch2: |grad, batch1| scaled(product_like(batch2, &batch1.mt()?, &grad)?, alpha),
    }
}

/// Refuses operands that lack the given numbers of dimensions, or that do not fit together without broadcasting.
pub(super) fn check_ranks(a: &Tensor, b: &Tensor, ranks: [usize; 2]) -> Result<()> {
    let (a, b) = (a.shape(), b.shape());
    ensure!(
        [a.len(), b.len()] == ranks,
        Shape,
        "cannot multiply {a} by {b}: they must have {} and {} dimensions",
        ranks[0],
        ranks[1]
    );
    ensure!(a.len() < 3 || a[0] == b[0], Shape, "cannot multiply {a} by {b}: batch sizes {} and {} differ", a[0], b[0]);
    check_inner_sizes(&a, &b)
}

/// Either shape may be a vector's.
pub(super) fn check_inner_sizes(a: &Dims, b: &Dims) -> Result<()> {
    let (columns, rows) = (a[a.len() - 1], b[b.len().saturating_sub(2)]);
    ensure!(columns == rows, Shape, "cannot multiply {a} by {b}: inner sizes {columns} and {rows} differ");
    Ok(())
}

/// `a @ b + bias` for operands of two dimensions or more, whose inner sizes agree. Nothing is copied.
fn multiply(a: &Tensor, b: &Tensor, bias: Option<&Tensor>) -> Result<Tensor> {
    let operands = || [a, b].into_iter().chain(bias);
    let (device, dtype) = (same_device(operands())?, same_dtype(operands())?);
    check_not_bool(dtype)?;
    let (a, b) = (a.window(), b.window());
    let ((a_batch, left), (b_batch, right)) =
        (a.shape().split_at(a.layout.rank() - 2), b.shape().split_at(b.layout.rank() - 2));
    let batch = Dims::broadcast(a_batch, b_batch)?;
    let shape = |matrix: &[usize]| batch.iter().chain(matrix).copied().collect::<Dims>();
    let spread = |window: &Window, matrix: &[usize]| -> Result<Window> {
        Ok(window.with_layout(window.layout.broadcast_to(&shape(matrix))?))
    };
    let result = [left[0], right[1]];
    let bias = bias.map(|bias| spread(&bias.window(), &result)).transpose()?;
    let (a, b, out) = (spread(&a, left)?, spread(&b, right)?, Window::empty(&shape(&result), dtype, device)?);
    if !dtype.is_floating_point() {
        return multiply_integers(a, b, bias, out);
    }
    out.backend()?.matmul(&a, &b, bias.as_ref(), &out)?;
    Ok(Tensor::from_window(out))
}

/// The kernel is for floats, so integers are multiplied pointwise and summed, a slab of the inner dimension at a time.
fn multiply_integers(a: Window, b: Window, bias: Option<Window>, out: Window) -> Result<Tensor> {
    let [a, b, out] = [a, b, out].map(Tensor::from_window);
    bias.map_or_else(|| out.zero_(), |bias| out.copy_(Tensor::from_window(bias)))?;
    let (inner, slab) = (a.size(-1)?, (INTEGER_TERMS / out.numel().max(1)).max(1));
    let (a, b) = (a.unsqueeze(-1)?, b.unsqueeze(-3)?);
    for start in (0..inner).step_by(slab) {
        let length = slab.min(inner - start);
        let terms = a.narrow(-2, start, length)?.mul(b.narrow(-2, start, length)?)?;
        out.add_(terms.sum_with(SumOptions::new().dim(-2).dtype(out.dtype()))?)?;
    }
    Ok(out)
}

fn multiply_add(input: &Tensor, a: &Tensor, b: &Tensor, beta: Scalar, alpha: Scalar) -> Result<Tensor> {
    if beta.to_f64() == 1.0 && alpha.to_f64() == 1.0 {
        return multiply(a, b, Some(input));
    }
    same_device([input, a, b])?;
    let dtype = same_dtype([input, a, b])?;
    // A product that `alpha` is to bring into range must not be rounded to 16 bits first.
    let product = multiply(&a.to_dtype(dtype.widened())?, &b.to_dtype(dtype.widened())?, None)?;
    let input = input.expand(product.shape())?;
    map!(Common, |input, product, beta, alpha|
        float: choose(beta == 0.0, 0.0, beta * input) + alpha * product,
        int: add(mul(beta, input), mul(alpha, product))
    )?
    .evaluate_as(dtype)?
    .contiguous()
}

/// `a @ b`, column-major if `operand` is, so that the gradient of a transposed weight lies as the weight does.
fn product_like(operand: &Meta, a: &Tensor, b: &Tensor) -> Result<Tensor> {
    let product = |a: &Tensor, b: &Tensor| if b.dim() + a.dim() == 4 { a.mm(b) } else { a.batched_product(b, None) };
    match *operand.layout().strides {
        [.., 1, column] if column > 1 => product(&b.mt()?, &a.mt()?)?.mt(),
        _ => product(a, b),
    }
}

fn scaled(grad: Tensor, factor: Scalar) -> Result<Tensor> {
    if factor.to_f64() == 1.0 { Ok(grad) } else { grad * factor }
}
